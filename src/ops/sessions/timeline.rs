//! What happened, newest first.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::time::DAY;
use crate::model::{Kind, Memory, Time};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::Filter;

#[derive(Serialize)]
pub struct TimelineEntry {
    #[serde(flatten)]
    pub view: MemoryView,
    pub time: String,
    /// The timeline gives `session` as null where the view leaves that key out.
    #[serde(rename = "session")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_session: Option<()>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Timeline {
    #[serde(default)]
    pub days: Option<u32>,
    #[serde(default = "defaults::number::<20>")]
    pub limit: usize,
    #[serde(default)]
    pub all_projects: bool,
}

impl Operation for Timeline {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<TimelineEntry>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let kinds: Vec<Kind> = Kind::ALL.iter().copied().filter(|kind| *kind != Kind::Message).collect();
        let from = self.days.map(|days| Time::now().minus(i64::from(days) * DAY));
        let filter = Filter { from, ..Filter::new(&context.scope(self.all_projects)?, &kinds) };
        let memories = context.engine.store()?.list(&filter, check_limit("limit", self.limit)?)?;
        let time = |memory: &Memory| {
            context.engine.zone().to_datetime(memory.created_at.timestamp()).strftime("%H:%M").to_string()
        };
        Ok(memories
            .iter()
            .map(|memory| TimelineEntry {
                view: MemoryView::new(context, memory),
                time: time(memory),
                no_session: memory.provenance.session.is_none().then_some(()),
            })
            .collect())
    }
}
