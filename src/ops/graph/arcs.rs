//! Arcs, which are threads of related work.

use anyhow::Result;
use serde::Serialize;

use crate::graph::arcs;
use crate::model::memory::MemoryId;
use crate::model::{Kind, Time};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::store::Filter;
use crate::text::shorten;

/// Arcs are drawn from so many memories at a time, of these kinds.
pub const DEPTH: usize = 500;
pub const WORK: [Kind; 4] = [Kind::Activity, Kind::Decision, Kind::Failure, Kind::Goal];

#[derive(Serialize)]
pub struct ArcView {
    pub id: Option<MemoryId>,
    pub status: &'static str,
    pub title: String,
    pub active: bool,
    pub from: String,
    pub to: String,
    pub n_events: usize,
    pub latest: Option<String>,
    /// The latest steps, newest first.
    pub ulids: Vec<String>,
}

impl ArcView {
    pub fn new(context: &Context, arc: &arcs::Arc) -> Self {
        let day = |time: Time| time.date(context.engine.zone()).to_string();
        Self {
            id: arc.steps.first().map(|step| step.id),
            status: if arc.is_active() { "active" } else { "closed" },
            title: arc.topics.join(", "),
            active: arc.is_active(),
            from: day(arc.span().0),
            to: day(arc.span().1),
            n_events: arc.steps.len(),
            latest: arc.steps.last().map(|step| shorten(&step.text, 200)),
            ulids: arc.steps.iter().rev().take(10).map(|step| step.ulid.clone()).collect(),
        }
    }

    pub fn steps(&self, context: &Context) -> Result<Vec<MemoryView>> {
        let store = context.engine.store()?;
        self.ulids.iter().map(|ulid| Ok(MemoryView::new(context, &store.memory_named(ulid)?))).collect()
    }
}

pub struct Arcs {
    pub active_only: bool,
    pub limit: usize,
}

impl Operation for Arcs {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<ArcView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let work = context.engine.store()?.list(&Filter::new(&context.scope(false)?, &WORK), DEPTH)?;
        let wanted = arcs::find(&work).into_iter().filter(|arc| arc.is_active() || !self.active_only);
        Ok(wanted.take(self.limit).map(|arc| ArcView::new(context, &arc)).collect())
    }
}
