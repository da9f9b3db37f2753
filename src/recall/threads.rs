//! In a conversation the answer is often next to the turn that has the query's words.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::corpus::Corpus;
use super::lexical;
use super::relevance::Relevance;
use crate::model::memory::MemoryId;
use crate::model::{Kind, Memory};

/// A turn gains this share of the relevance of the turn at each offset. The turn just before it counts most.
const NEIGHBOURS: [(isize, f32); 4] = [(-1, 0.27), (-2, 0.2), (1, 0.12), (2, 0.08)];
/// A turn gains this share of the relevance of the best turn in its session.
const SESSION_SHARE: f32 = 0.67;
const REACH: usize = 2;
/// The neighbours of this many of the best turns become candidates.
const BEST_TURNS: usize = 40;

#[derive(Default)]
pub struct Threads {
    /// For each turn near a candidate: its gain from its neighbours, and its gain from its session.
    contexts: HashMap<MemoryId, (f32, f32)>,
    near_best: Vec<MemoryId>,
}

impl Threads {
    pub fn around(corpus: &Corpus, relevance: &Relevance, candidates: &[Rc<Memory>]) -> Result<Self> {
        let mut sessions: HashMap<_, HashSet<MemoryId>> = HashMap::new();
        let mut strengths: HashMap<MemoryId, f32> = HashMap::new();
        for memory in candidates.iter().filter(|memory| memory.kind == Kind::Message) {
            if let Some(session) = &memory.provenance.session {
                sessions.entry((session, &memory.project)).or_default().insert(memory.id);
                strengths.insert(memory.id, relevance.of(memory.id).total.max(0.0));
            }
        }
        let best = lexical::best(strengths.clone(), BEST_TURNS);
        let mut strength =
            |id: MemoryId| *strengths.entry(id).or_insert_with(|| relevance.of(id).total.max(0.0));
        let mut threads = Self::default();
        for ((session, project), members) in sessions {
            let turns = corpus.engine.store()?.session_messages(session, project.as_deref())?;
            let peak = members.iter().map(|id| strength(*id)).fold(0.0, f32::max);
            for (at, id) in turns.iter().enumerate().filter(|(_, id)| members.contains(id)) {
                let reach = if best.contains(id) { REACH } else { 0 };
                for near in at.saturating_sub(reach)..turns.len().min(at + reach + 1) {
                    let beside = |offset: isize| near.checked_add_signed(offset).and_then(|at| turns.get(at));
                    let given = NEIGHBOURS
                        .iter()
                        .filter_map(|(offset, share)| Some(share * strength(*beside(*offset)?)));
                    threads.contexts.insert(turns[near], (given.sum(), SESSION_SHARE * peak));
                    threads.near_best.push(turns[near]);
                }
            }
        }
        Ok(threads)
    }

    pub fn neighbours_of_best(&self) -> impl Iterator<Item = MemoryId> {
        self.near_best.iter().copied()
    }

    /// A turn's gains from its neighbours and from its session, or `None` outside a conversation.
    pub fn context(&self, id: MemoryId) -> Option<(f32, f32)> {
        self.contexts.get(&id).copied()
    }
}
