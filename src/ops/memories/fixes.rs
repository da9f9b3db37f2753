//! What fixed an error before.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Kind, Memory};
use crate::ops::memories::recall::search;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::session::fixes;
use crate::store::Filter;
use crate::text::signature::signatures;

#[derive(Serialize)]
pub struct KnownFix {
    #[serde(flatten)]
    pub view: MemoryView,
    /// False if the fix is only for a similar error.
    pub same_error: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindFix {
    /// The error as it was printed
    pub error: String,
    #[serde(default)]
    pub all_projects: bool,
}

impl Operation for FindFix {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<KnownFix>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let scope = context.scope(self.all_projects)?;
        let mut fixes = fixes::known(&context.engine, &signatures(&self.error), &scope)?;
        let is_exact = !fixes.is_empty();
        if !is_exact {
            let hits = search(context, &self.error, &Filter::new(&scope, &[Kind::Fix]), 3)?;
            // Some fix is always the nearest, so it must have most of the error's words.
            let terms = crate::text::analyze::terms(crate::text::head(&self.error, 300));
            let is_alike = |fix: &Memory| {
                let held = crate::text::analyze::terms(&fix.text);
                2 * terms.iter().filter(|term| held.contains(term)).count() > terms.len()
            };
            fixes = hits.iter().map(|hit| (*hit.memory).clone()).filter(is_alike).collect();
        }
        Ok(fixes
            .iter()
            .map(|fix| KnownFix { view: MemoryView::new(context, fix), same_error: is_exact })
            .collect())
    }
}
