//! Finds the passages of past conversations that answer a query.
//!
//! Small pieces are ranked, because one vector cannot stand for a long text. Each of the best then grows by
//! its neighbours into a passage, since the answer is often just beside the words that match.

mod growing;
mod ranking;

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;

use super::corpus::Lens;
use super::search::Hit;
use crate::config::keys;
use crate::embed::Encoded;
use crate::engine::Engine;
use crate::model::Kind;
use crate::model::conversation::{self, KeptTurn, PieceId};
use crate::store::{Filter, Shelf};
use ranking::ByWords;

/// This puts a passage's score on the scale of the memories', somewhat below a note that matches as well.
const SCALE: f32 = 0.12;

pub struct Passage {
    /// The turn of the piece that matched. The text may reach into the turns beside it.
    pub turn: KeptTurn,
    pub text: String,
    /// The piece that matched, and its text.
    pub piece: PieceId,
    pub matched: String,
    pub score: f32,
    /// The share of the query's words that the piece and its two neighbours have, the rare ones counting most.
    pub words: f32,
    /// This is about 1 for a piece that is far nearer in meaning than the others, and 0 without a vector.
    pub meaning: f32,
}

impl From<Passage> for Hit {
    fn from(passage: Passage) -> Self {
        Self {
            memory: Rc::new(passage.turn.as_memory(passage.text.clone())),
            score: passage.score,
            signals: vec![("bm25", passage.words), ("vector", passage.meaning)],
            shares: vec![("conversation", passage.score)],
            passage: Some(Box::new(passage)),
        }
    }
}

/// Whether a filter asks for something that only memories have.
pub fn excludes_passages(filter: &Filter) -> bool {
    filter.shelf != Shelf::Live
        || !(filter.kinds.is_empty() || filter.kinds.contains(&Kind::Message))
        || filter.source.as_ref().is_some_and(|source| source != conversation::SOURCE)
        || filter.tag.is_some()
        || filter.category.is_some()
        || filter.phase.is_some()
        || filter.pinned
}

/// A search whose words have been looked up. The caller embeds the query meanwhile.
pub struct Search<'a> {
    engine: &'a Engine,
    filter: &'a Filter,
    by_words: ByWords<'a>,
    lens: Option<Lens<'a>>,
}

impl<'a> Search<'a> {
    pub fn is_possible(engine: &Engine, filter: &Filter) -> Result<bool> {
        Ok(engine.config.get(keys::CONVERSATIONS)
            && !excludes_passages(filter)
            && engine.store()?.may_have_turns()?)
    }

    /// Call this only if the search [is possible](Self::is_possible).
    pub fn start(engine: &'a Engine, query: &str, filter: &'a Filter) -> Result<Self> {
        let by_words = ByWords::find(engine, query, filter)?;
        Ok(Self { engine, filter, lens: by_words.lens()?, by_words })
    }

    /// Returns the best passages, best first. No two of them overlap.
    pub fn finish(self, query: Option<&Encoded>, limit: usize) -> Result<Vec<Passage>> {
        let store = self.engine.store()?;
        let mut ranking = self.by_words.with_meaning(self.lens.as_ref().zip(query));
        let (mut passages, mut shown) = (Vec::new(), HashSet::new());
        for piece in ranking.best(limit) {
            if passages.len() == limit {
                break;
            }
            if shown.contains(&piece) {
                continue;
            }
            let Some(filed) = store.turn_with_piece(piece)? else { continue };
            let turn = filed.turn;
            let is_of_other_session =
                self.filter.session.as_ref().is_some_and(|wanted| *wanted != turn.session);
            if is_of_other_session || !self.filter.scope.sees_project(turn.project.as_deref()) {
                continue;
            }
            let mut around = store.turns_around(turn.clone(), 1, 1)?;
            around.retain(|other| other.project == turn.project);
            let Some(grown) = growing::grow(&around, piece, &mut shown, |id| ranking.score(id)) else {
                continue;
            };
            let own = ranking.own(piece);
            passages.push(Passage {
                turn,
                text: grown.text,
                piece,
                matched: grown.matched,
                score: SCALE * ranking.score(piece),
                words: own.words,
                meaning: own.meaning,
            });
        }
        Ok(passages)
    }
}
