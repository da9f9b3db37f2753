//! Named chains of milestones.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{Kind, Memory};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::Filter;

#[derive(Serialize)]
pub struct Milestone {
    #[serde(flatten)]
    pub view: MemoryView,
    pub title: String,
    pub state: Map<String, Value>,
    pub triggered_by_ulid: Option<Value>,
    pub previous_milestone_ulid: Option<String>,
}

/// pmb-ai puts a result that may be null under the key `result`.
#[derive(Serialize)]
pub struct Wrapped<T> {
    pub result: Option<T>,
}

/// A chain's milestones, oldest first.
fn chain(context: &Context, name: &str) -> Result<Vec<Milestone>> {
    let filter = Filter {
        tag: Some("milestone".to_owned()),
        ..Filter::new(&context.place("")?.scope(), &[Kind::Activity])
    };
    let mut steps = context.engine.store()?.list(&filter, usize::MAX)?;
    steps.retain(|step| step.metadata_text("chain_name") == Some(name));
    steps.sort_by_key(|step| (step.created_at, step.id));
    let view = |(n, step): (usize, &Memory)| Milestone {
        view: MemoryView::new(context, step),
        title: step.text.clone(),
        state: step.metadata.get("state").and_then(Value::as_object).cloned().unwrap_or_default(),
        triggered_by_ulid: step.metadata.get("triggered_by_ulid").cloned(),
        previous_milestone_ulid: n.checked_sub(1).map(|n| steps[n].ulid.clone()),
    };
    Ok(steps.iter().enumerate().map(view).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChainHistory {
    pub chain_name: String,
    #[serde(default = "defaults::number::<100>")]
    pub limit: usize,
}

impl Operation for ChainHistory {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<Milestone>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let mut steps = chain(context, &self.chain_name)?;
        Ok(steps.split_off(steps.len().saturating_sub(check_limit("limit", self.limit)?)))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChainCurrent {
    pub chain_name: String,
}

impl Operation for ChainCurrent {
    const EFFECT: Effect = Effect::Read;
    type Output = Wrapped<Milestone>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(Wrapped { result: chain(context, &self.chain_name)?.pop() })
    }
}
