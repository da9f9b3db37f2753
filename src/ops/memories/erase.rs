//! Erasing for good, and the preview of it.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use crate::memd::Change;
use crate::model::Memory;
use crate::ops::memories::forget::memories_named;
use crate::ops::memories::sharing::TeamLoss;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::record::{self, Cuts, Mentions, Reach};

/// The named memories, with every value that a named key has had.
fn named_with_history(context: &Context, ids: &[String]) -> Result<Vec<Memory>> {
    let mut memories = memories_named(context, ids)?;
    let scope = context.place("")?.scope();
    for key in ids {
        memories.extend(record::history(context.engine.store()?, key, &scope)?);
    }
    Ok(memories)
}

/// Finds what [`Erase`] would take if the user agreed to all of it.
pub struct PreviewErasure(pub Vec<String>);

#[derive(Serialize)]
#[serde(transparent)]
pub struct Erasure {
    pub memories: Vec<MemoryView>,
    /// Whether anything besides the named memories goes or changes.
    #[serde(skip)]
    pub takes_more: bool,
    /// The entries, summaries and passages that only lose the erased words.
    #[serde(skip)]
    pub cut_from: Vec<MemoryView>,
    #[serde(skip)]
    pub cut_from_sessions: Vec<String>,
    #[serde(skip)]
    pub team_loss: Option<TeamLoss>,
}

impl Operation for PreviewErasure {
    const EFFECT: Effect = Effect::Read;
    type Output = Erasure;

    fn run(self, context: &Context) -> Result<Erasure> {
        let store = context.engine.store()?;
        let named = named_with_history(context, &self.0)?;
        let mut reach = Reach::of(store, context.actor(), &named)?;
        reach.widen();
        let cuts = Cuts::find(store, context.actor(), &reach.own.iter().collect::<Vec<_>>())?;
        let memories = [reach.own, cuts.emptied].concat();
        let named_ids: HashSet<_> = named.iter().map(|memory| memory.id).collect();
        Ok(Erasure {
            takes_more: memories.len() > named_ids.len()
                || !cuts.memories.is_empty()
                || !cuts.sessions.is_empty(),
            team_loss: TeamLoss::by_erasing(context, &memories)?,
            memories: MemoryView::all(context, &memories),
            cut_from: MemoryView::all(context, cuts.memories.iter().map(|(old, _)| old)),
            cut_from_sessions: cuts.sessions,
        })
    }
}

pub struct Erase {
    pub ids: Vec<String>,
    /// The user has agreed that what was made from the memories goes too.
    pub takes_derived: bool,
}

#[derive(Serialize)]
pub struct Erased {
    pub erased: Vec<String>,
    #[serde(flatten)]
    pub mentions: Mentions,
    /// The entries, summaries and passages that have lost the erased words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cut_from: Vec<String>,
    /// What was made from the erased memories, and stays because the user has not agreed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<MemoryView>,
}

impl Operation for Erase {
    const EFFECT: Effect = Effect::Destructive;
    type Output = Erased;

    fn run(self, context: &Context) -> Result<Erased> {
        let engine = &context.engine;
        let mut reach =
            Reach::of(engine.store()?, context.actor(), &named_with_history(context, &self.ids)?)?;
        if self.takes_derived {
            reach.widen();
        }
        let cuts = record::erase_exactly(engine, context.actor(), &reach.own, &[])?;
        crate::reminders::write_pending(engine)?;
        let mut erased = [reach.own, cuts.emptied].concat();
        erased.sort_by_key(|memory| memory.id);
        let cleared = context.tell_memd(Change::Removed, &erased);
        let mut mentions = Mentions::of(engine, &erased)?;
        mentions.copies.retain(|file| !cleared.contains(file));
        Ok(Erased {
            mentions,
            erased: erased.into_iter().map(|memory| memory.ulid).collect(),
            cut_from: cuts.memories.into_iter().map(|(old, _)| old.ulid).collect(),
            left: MemoryView::all(context, &reach.further),
        })
    }
}
