//! Erasing for good, and the preview of it.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::{Serialize, Serializer};

use crate::memd::Change;
use crate::model::Memory;
use crate::model::conversation::KeptTurn;
use crate::ops::memories::forget::{memories_named, turn_named};
use crate::ops::memories::sharing::TeamLoss;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::record::{self, Cuts, MadeInTurns, Mentions, Reach, Targets};

/// What some ids name, and what goes with that.
struct Named {
    /// How many memories the ids name, counting every value that a named key has had.
    memories: usize,
    turns: Vec<KeptTurn>,
    reach: Reach,
    /// The notes that were made in the turns.
    staying: Vec<Memory>,
}

impl Named {
    fn find(context: &Context, ids: &[String]) -> Result<Self> {
        let (store, scope) = (context.engine.store()?, context.place("")?.scope());
        let (mut turns, mut memory_ids) = (Vec::new(), Vec::new());
        for id in ids {
            if let Some(turn) = turn_named(store, id)? {
                ensure!(!turn.is_erased(), "the turn {id} has already been erased");
                turns.push(turn);
            } else {
                memory_ids.push(id.clone());
            }
        }
        let mut memories = memories_named(context, &memory_ids)?;
        for key in &memory_ids {
            memories.extend(record::history(store, key, &scope)?);
        }
        let count = memories.iter().map(|memory| memory.id).collect::<HashSet<_>>().len();
        let made = MadeInTurns::find(store, context.actor(), &turns)?;
        memories.extend(made.entries);
        let mut reach = Reach::of(store, context.actor(), &memories)?;
        reach.offer(made.lasting);
        Ok(Self { memories: count, turns, reach, staying: made.staying })
    }
}

/// Shows each turn by its first message.
fn turn_views(context: &Context, turns: &[KeptTurn]) -> Vec<MemoryView> {
    let view = |turn: &KeptTurn| {
        Some(MemoryView::new(context, &turn.as_memory(turn.messages.first()?.text.clone())))
    };
    turns.iter().filter_map(view).collect()
}

/// Finds what [`Erase`] would take if the user agreed to all of it.
pub struct PreviewErasure(pub Vec<String>);

/// As JSON, this is one list of the memories and the turns.
pub struct Erasure {
    pub memories: Vec<MemoryView>,
    pub turns: Vec<MemoryView>,
    /// Whether anything besides the named memories goes or changes.
    pub takes_more: bool,
    /// The entries, summaries and passages that only lose the erased words.
    pub cut_from: Vec<MemoryView>,
    pub cut_from_turns: Vec<MemoryView>,
    pub cut_from_sessions: Vec<String>,
    pub team_loss: Option<TeamLoss>,
}

impl Serialize for Erasure {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.memories.iter().chain(&self.turns))
    }
}

impl Operation for PreviewErasure {
    const EFFECT: Effect = Effect::Read;
    type Output = Erasure;

    fn run(self, context: &Context) -> Result<Erasure> {
        let mut named = Named::find(context, &self.0)?;
        named.reach.widen();
        let own: Vec<&Memory> = named.reach.own.iter().collect();
        let cuts = Cuts::find(context.engine.store()?, context.actor(), &own, &named.turns)?;
        let memories = [named.reach.own, cuts.emptied].concat();
        Ok(Erasure {
            takes_more: memories.len() > named.memories
                || !cuts.memories.is_empty()
                || !cuts.sessions.is_empty()
                || !cuts.erased_turns.is_empty()
                || !cuts.cut_turns.is_empty(),
            team_loss: TeamLoss::by_erasing(context, &memories)?,
            memories: MemoryView::all(context, &memories),
            turns: turn_views(context, &cuts.erased_turns),
            cut_from: MemoryView::all(context, cuts.memories.iter().map(|(old, _)| old)),
            cut_from_turns: turn_views(context, &cuts.cut_turns),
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
    /// The ULIDs of the erased turns of conversations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub erased_turns: Vec<String>,
    #[serde(flatten)]
    pub mentions: Mentions,
    /// The entries, summaries and passages that have lost the erased words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cut_from: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cut_from_turns: Vec<String>,
    /// What was made from the erased memories, and stays because the user has not agreed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<MemoryView>,
}

impl Operation for Erase {
    const EFFECT: Effect = Effect::Destructive;
    type Output = Erased;

    fn run(self, context: &Context) -> Result<Erased> {
        let engine = &context.engine;
        let Named { turns, mut reach, staying, .. } = Named::find(context, &self.ids)?;
        if self.takes_derived {
            reach.widen();
        }
        let targets = Targets { memories: &reach.own, turns: &turns, ..Targets::default() };
        let cuts = record::erase_exactly(engine, context.actor(), targets)?;
        crate::reminders::write_pending(engine)?;
        let mut erased = [reach.own, cuts.emptied].concat();
        erased.sort_by_key(|memory| memory.id);
        let cleared = context.tell_memd(Change::Removed, &erased);
        let mut mentions = Mentions::of(engine, &erased, &cuts.erased_turns)?;
        for note in staying {
            if !mentions.quoted_in.contains(&note.ulid) && engine.store()?.memory(note.id)?.is_some() {
                mentions.quoted_in.push(note.ulid);
            }
        }
        mentions.copies.retain(|file| !cleared.contains(file));
        Ok(Erased {
            mentions,
            erased: erased.into_iter().map(|memory| memory.ulid).collect(),
            erased_turns: cuts.erased_turns.into_iter().map(|turn| turn.ulid).collect(),
            cut_from_turns: cuts.cut_turns.into_iter().map(|turn| turn.ulid).collect(),
            cut_from: cuts.memories.into_iter().map(|(old, _)| old.ulid).collect(),
            left: MemoryView::all(context, &reach.further),
        })
    }
}
