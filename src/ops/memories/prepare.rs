//! The lessons, goals and recent work that bear on a message.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Kind;
use crate::ops::graph::arcs::{ArcView, Arcs};
use crate::ops::lessons::find::{ShownLesson, show_lessons};
use crate::ops::view::{EventView, MemoryView};
use crate::ops::{Context, Effect, Operation};
use crate::recall::prompt;
use crate::store::Filter;
use crate::text::shorten;

#[derive(Serialize)]
pub struct Prepared {
    pub message_excerpt: String,
    pub project_context: ProjectContext,
    pub lessons: Vec<ShownLesson>,
    pub recent_activity: Vec<EventView>,
    pub open_goals: Vec<MemoryView>,
    pub active_arcs: Vec<ArcView>,
    pub empty: bool,
}

#[derive(Serialize)]
pub struct ProjectContext {
    pub name: String,
    pub branch: Option<String>,
    pub memories: Vec<MemoryView>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prepare {
    message: String,
}

impl Operation for Prepare {
    const EFFECT: Effect = Effect::Read;
    type Output = Prepared;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let engine = &context.engine;
        let place = context.place("")?;
        let judged = prompt::judge(engine, &self.message, &place.scope())?;
        let chosen =
            prompt::chosen(engine, &self.message, &judged).into_iter().map(|judged| (*judged.memory).clone());
        let (lessons, others): (Vec<_>, Vec<_>) = chosen.partition(|memory| memory.kind.is_rule());
        let list = |filter: Filter| engine.store()?.list(&filter, 5);
        let work = list(Filter::new(&place.scope(), &[Kind::Activity]))?;
        let goals = list(Filter::open_goals(&place.scope()))?;
        Ok(Prepared {
            message_excerpt: shorten(&self.message, 120),
            project_context: ProjectContext {
                name: place.project_name().to_owned(),
                branch: place.branch,
                memories: MemoryView::all(context, &others),
            },
            lessons: show_lessons(context, &lessons),
            recent_activity: EventView::all(context, &work),
            open_goals: MemoryView::all(context, &goals),
            active_arcs: Arcs { active_only: true, limit: 3 }.run(context)?,
            empty: lessons.len() + others.len() + work.len() + goals.len() == 0,
        })
    }
}
