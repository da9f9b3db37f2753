//! Changing a goal's status or progress.

use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{GoalStatus, Kind, Memory, Time};
use crate::ops::{Context, Effect, Operation};
use crate::record;

#[derive(Serialize)]
pub struct UpdatedGoal {
    pub goal_ulid: String,
    /// The ULID of the activity that records the change.
    pub update_ulid: String,
    pub status: GoalStatus,
    pub progress: u8,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateGoal {
    pub goal_ulid: String,
    /// pending, in_progress, blocked, done or cancelled
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub status: Option<GoalStatus>,
    /// 0 to 100
    #[serde(default)]
    pub progress: Option<u8>,
    #[serde(default)]
    pub note: Option<String>,
    #[serde(skip)]
    pub due_at: Option<Time>,
}

impl Operation for UpdateGoal {
    const EFFECT: Effect = Effect::Write;
    type Output = UpdatedGoal;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let engine = &context.engine;
        let store = context.engine.store()?;
        let has_change =
            self.status.is_some() || self.progress.is_some() || self.note.is_some() || self.due_at.is_some();
        ensure!(has_change, "nothing to change; give a status, a progress or a note");
        store.write(|| {
            let old = store.memory_named(&self.goal_ulid)?;
            let mut goal =
                old.goal.clone().with_context(|| format!("{} is a {}, not a goal", old.ulid, old.kind))?;
            goal.status = match (self.status, self.progress) {
                (Some(status), _) => status,
                (None, Some(100)) => GoalStatus::Done,
                (None, Some(1..)) if matches!(goal.status, GoalStatus::Pending | GoalStatus::Done) => {
                    GoalStatus::InProgress
                }
                _ => goal.status,
            };
            goal.progress =
                self.progress.unwrap_or(if goal.status == GoalStatus::Done { 100 } else { goal.progress });
            goal.due_at = self.due_at.or(goal.due_at);
            record::update(engine, context.actor(), &old, |memory| memory.goal = Some(goal.clone()))?;

            let note = self.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
            let text = format!(
                "Goal {}, {}%: {}{note}",
                goal.status,
                goal.progress,
                crate::text::shorten(&old.text, 300)
            );
            let update = context.new_memory(Kind::Activity, text, &context.place("")?);
            let update = record::save(
                engine,
                Memory { project: old.project.clone(), parent: Some(old.ulid.clone()), ..update },
            )?;
            Ok(UpdatedGoal {
                goal_ulid: old.ulid,
                update_ulid: update.memory.ulid,
                status: goal.status,
                progress: goal.progress,
            })
        })
    }
}
