//! Lessons and their follow-through.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::search::{five, search};
use super::view::MemoryView;
use super::{Context, Effect, Operation, check_limit};
use crate::model::memory::Verdict;
use crate::model::{Kind, Memory, Scope};
use crate::store::{Filter, Order};

pub(super) fn standing_lessons(scope: &Scope) -> Filter {
    Filter { order: Order::Standing, ..Filter::new(scope, &[Kind::Lesson, Kind::Failure]) }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindLessons {
    #[serde(default)]
    query: String,
    #[serde(default = "five")]
    limit: usize,
    /// Another project's name or folder
    #[serde(default)]
    project: String,
}

impl Operation for FindLessons {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let (filter, limit) =
            (standing_lessons(&context.place(&self.project)?.scope()), check_limit("limit", self.limit)?);
        let lessons: Vec<Memory> = match self.query.trim() {
            "" => context.engine.store()?.list(&filter, limit)?,
            query => {
                search(context, query, &filter, limit)?.iter().map(|hit| (*hit.memory).clone()).collect()
            }
        };
        Ok(context.show(&lessons))
    }
}

fn yes() -> bool {
    true
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkLessonFollowed {
    surface_id: i64,
    #[serde(default = "yes")]
    followed: bool,
    #[serde(default)]
    note: Option<String>,
    /// False if the lesson had nothing to do with the task
    #[serde(default = "yes")]
    applicable: bool,
}

impl Operation for MarkLessonFollowed {
    const EFFECT: Effect = Effect::Write;
    type Output = Value;

    fn run(self, context: &Context) -> Result<Value> {
        let verdict = match (self.applicable, self.followed) {
            (false, _) => Verdict::NotApplicable,
            (true, true) => Verdict::Followed,
            (true, false) => Verdict::Ignored,
        };
        let (store, redactor) = (context.engine.store()?, context.engine.redactor()?);
        let note = self.note.map(|note| redactor.clean_and_shorten(&note, 1000));
        store
            .surface_project(self.surface_id)?
            .map(|project| store.check_may_write(project.as_deref()))
            .transpose()?;
        let is_known = store.write(|| store.judge(self.surface_id, verdict, true, note.as_deref()))?;
        ensure!(
            is_known,
            "no lesson was shown with the surface_id {}; copy it from the lesson's label",
            self.surface_id
        );
        Ok(json!({"ok": true, "surface_id": self.surface_id, "followed": self.followed}))
    }
}

/// Each lesson with how often it was shown, followed and ignored.
pub struct Lessons {
    pub all_projects: bool,
    pub limit: usize,
}

impl Operation for Lessons {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let scope = context.scope(self.all_projects)?;
        let (lessons, totals) = (store.list(&standing_lessons(&scope), self.limit)?, store.follow_through()?);
        let views = lessons.iter().map(|lesson| {
            let counts = totals.get(&lesson.ulid).copied().unwrap_or_default();
            let view = MemoryView::new(context, lesson).with("state", counts.state());
            view.with("shown", counts.shown).with("followed", counts.followed).with("ignored", counts.ignored)
        });
        Ok(views.collect())
    }
}
