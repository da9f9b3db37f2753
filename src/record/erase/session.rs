//! What the store has of one session, and how its kept turns, its journal and its memories belong together.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use crate::model::conversation::{KeptTurn, SAME_END_WITHIN};
use crate::model::ledger::Saying;
use crate::model::{Memory, Time};
use crate::store::{JournalRow, Store};

/// Some of a session's turns. Not every host names its turns, so they are also known by their time.
#[derive(Default)]
pub struct Turns {
    names: HashSet<String>,
    /// The last moment of each turn, by its first.
    spans: BTreeMap<Time, Time>,
}

impl Turns {
    pub fn have(&self, name: Option<&String>, at: Time) -> bool {
        name.is_some_and(|name| self.names.contains(name))
            || self.spans.range(..=at).next_back().is_some_and(|(_, end)| at <= *end)
    }
}

pub struct Session {
    pub name: String,
    pub rows: Vec<JournalRow>,
    pub memories: Vec<Memory>,
    /// The turns of its conversation, erased ones included.
    pub kept: Vec<KeptTurn>,
    /// The time and the text of each prompt, oldest first.
    prompts: Vec<(Time, String)>,
    /// The times at which the turns that have an entry ended, oldest first.
    turn_ends: Vec<Time>,
}

impl Session {
    pub fn read(store: &Store, name: String) -> Result<Self> {
        let (rows, memories) = (store.session_events(&name, u32::MAX)?, store.session_memories(&name)?);
        let mut prompts: Vec<_> =
            rows.iter().filter_map(|row| Some((row.event.at, row.event.prompt()?.to_owned()))).collect();
        prompts.sort();
        let turn_ends =
            memories.iter().filter(|memory| memory.is_entry()).map(|entry| entry.created_at).collect();
        Ok(Self { kept: store.all_turns_of(&name)?, name, rows, memories, prompts, turn_ends })
    }

    /// The earliest time at which the turn that ended at `end` can have begun.
    pub fn start_of_turn(&self, end: Time) -> Time {
        let earlier = self.prompts.iter().map(|(at, _)| at).chain(&self.turn_ends);
        earlier.filter(|at| **at < end).max().copied().unwrap_or(Time(i64::MIN))
    }

    /// Adds the turn of a saying to `turns`, and returns its prompt if the journal has that.
    pub fn add_turn(&self, saying: &Saying, turns: &mut Turns) -> Option<&str> {
        turns.names.extend(saying.turn.clone());
        let next = self.prompts.partition_point(|(at, _)| *at <= saying.at);
        let before_next = self.prompts.get(next).map_or(Time(i64::MAX), |(at, _)| at.minus(1));
        if let Some((start, prompt)) = self.prompts[..next].last() {
            turns.spans.insert(*start, before_next);
            return Some(prompt);
        }
        let end = self.turn_ends.get(self.turn_ends.partition_point(|end| *end < saying.at));
        turns.spans.insert(saying.at, end.map_or(saying.at, |end| before_next.min(*end)));
        None
    }

    /// Gives each kept turn, in their order, the *key* by which the journal and the entries know it. That is
    /// its name, unless a transcript has renamed it. `gone` are entries that have just left the store.
    pub fn keys(&self, gone: &[&Memory]) -> Vec<String> {
        let mut ends = HashMap::new();
        for entry in self.memories.iter().chain(gone.iter().copied()).filter(|memory| memory.is_entry()) {
            ends.extend(entry.provenance.turn.as_ref().map(|key| (key, entry.created_at)));
        }
        for row in &self.rows {
            ends.extend(row.entry.as_ref().map(|key| (key, row.event.at)));
        }
        let mut keys: Vec<String> = self.kept.iter().map(|turn| turn.name.clone()).collect();
        let renamed: Vec<usize> = (0..keys.len())
            .filter(|number| ends.remove(&keys[*number]).is_none() && self.kept[*number].is_from_transcript)
            .collect();
        let mut pairs = Vec::new();
        for number in renamed {
            for (key, end) in &ends {
                let distance = end.0.saturating_sub(self.kept[number].ended_at.0).saturating_abs();
                if distance <= SAME_END_WITHIN {
                    pairs.push((distance, number, *key));
                }
            }
        }
        // The nearest ends are paired first.
        pairs.sort();
        for (_, number, key) in pairs {
            if keys[number] == self.kept[number].name && ends.remove(key).is_some() {
                keys[number].clone_from(key);
            }
        }
        keys
    }
}
