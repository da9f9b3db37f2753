//! Finding and listing lessons.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::journal::Surface;
use crate::model::memory::{FollowThrough, LessonState};
use crate::model::{Kind, Memory, Scope};
use crate::ops::memories::recall::search;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::{Filter, Order, Pending};

pub fn standing_lessons(scope: &Scope) -> Filter {
    Filter { order: Order::Standing, ..Filter::new(scope, &[Kind::Lesson, Kind::Failure]) }
}

#[derive(Serialize)]
pub struct ShownLesson {
    #[serde(flatten)]
    pub view: MemoryView,
    /// The id by which the agent reports whether it followed the lesson.
    pub surface_id: i64,
}

/// Notes that the lessons were shown, and gives each its `surface_id`. A read never fails over this note.
pub fn show_lessons(context: &Context, lessons: &[Memory]) -> Vec<ShownLesson> {
    let mut shown = Vec::new();
    let mut writes = Vec::new();
    for lesson in lessons {
        let surface = Surface::new(&lesson.ulid, context.provenance.session.as_deref());
        shown.push(ShownLesson { view: MemoryView::new(context, lesson), surface_id: surface.id });
        writes.push(Pending::Shown(surface));
    }
    if !writes.is_empty()
        && let Ok(quick) = context.engine.without_waiting()
    {
        let _ = quick.write_or_spool(&writes, || Ok(()));
    }
    shown
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindLessons {
    #[serde(default)]
    query: String,
    #[serde(default = "defaults::number::<5>")]
    limit: usize,
    /// Another project's name or folder
    #[serde(default)]
    project: String,
}

impl Operation for FindLessons {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<ShownLesson>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let filter = standing_lessons(&context.place(&self.project)?.scope());
        let limit = check_limit("limit", self.limit)?;
        let lessons: Vec<Memory> = match self.query.trim() {
            "" => context.engine.store()?.list(&Filter { without_hindsight: true, ..filter }, limit)?,
            query => {
                search(context, query, &filter, limit)?.iter().map(|hit| (*hit.memory).clone()).collect()
            }
        };
        Ok(show_lessons(context, &lessons))
    }
}

#[derive(Serialize)]
pub struct CountedLesson {
    #[serde(flatten)]
    pub view: MemoryView,
    pub state: LessonState,
    pub shown: u32,
    pub followed: u32,
    pub ignored: u32,
}

impl CountedLesson {
    pub fn new(view: MemoryView, counts: FollowThrough) -> Self {
        let FollowThrough { shown, followed, ignored } = counts;
        Self { view, state: counts.state(), shown, followed, ignored }
    }
}

/// Each lesson with how often it was shown, followed and ignored.
pub struct Lessons {
    pub all_projects: bool,
    pub limit: usize,
}

impl Operation for Lessons {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<CountedLesson>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let scope = context.scope(self.all_projects)?;
        let lessons = store.list(&standing_lessons(&scope), self.limit)?;
        let totals = store.follow_through()?;
        let views = lessons.iter().map(|lesson| {
            CountedLesson::new(
                MemoryView::new(context, lesson),
                totals.get(&lesson.ulid).copied().unwrap_or_default(),
            )
        });
        Ok(views.collect())
    }
}
