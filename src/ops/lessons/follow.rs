//! An agent's report on whether it followed a lesson.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::memory::Verdict;
use crate::ops::{Context, Effect, Operation, defaults};

#[derive(Serialize)]
pub struct Marked {
    pub ok: bool,
    pub surface_id: i64,
    pub followed: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkLessonFollowed {
    surface_id: i64,
    #[serde(default = "defaults::yes")]
    followed: bool,
    #[serde(default)]
    note: Option<String>,
    /// False if the lesson had nothing to do with the task
    #[serde(default = "defaults::yes")]
    applicable: bool,
}

impl Operation for MarkLessonFollowed {
    const EFFECT: Effect = Effect::Write;
    type Output = Marked;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let verdict = match (self.applicable, self.followed) {
            (false, _) => Verdict::NotApplicable,
            (true, true) => Verdict::Followed,
            (true, false) => Verdict::Ignored,
        };
        let store = context.engine.store()?;
        let redactor = context.engine.redactor()?;
        let note = self.note.map(|note| redactor.clean_and_shorten(&note, 1000));
        let is_known = store.write(|| {
            let Some(project) = store.surface_project(self.surface_id)? else { return Ok(false) };
            store.check_may_write(project.as_deref())?;
            store.judge(self.surface_id, verdict, true, note.as_deref())
        })?;
        ensure!(
            is_known,
            "no lesson was shown with the surface_id {}; copy it from the lesson's label",
            self.surface_id
        );
        Ok(Marked { ok: true, surface_id: self.surface_id, followed: self.followed })
    }
}
