//! Listing goals.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{GoalStatus, Kind, Memory};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::Filter;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListGoals {
    /// pending, in_progress, blocked, done or cancelled
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub status: Option<GoalStatus>,
    #[serde(default = "defaults::number::<50>")]
    pub limit: usize,
}

impl Operation for ListGoals {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let mut goals = context
            .engine
            .store()?
            .list(&Filter::new(&context.place("")?.scope(), &[Kind::Goal]), usize::MAX)?;
        let status = |memory: &Memory| memory.goal.as_ref().map(|goal| goal.status);
        goals.retain(|goal| self.status.is_none() || status(goal) == self.status);
        goals.sort_by_key(|goal| !status(goal).is_some_and(GoalStatus::is_open));
        Ok(MemoryView::all(context, goals.iter().take(check_limit("limit", self.limit)?)))
    }
}
