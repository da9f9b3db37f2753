//! Passages as results show them, and a search for passages alone.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pages::PIECES_A_PAGE;
use crate::model::conversation::{self, KeptTurn};
use crate::model::journal::Host;
use crate::ops::memories::recall::search_with_passages;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::recall::Hit;
use crate::recall::conversation::Passage;
use crate::store::Filter;
use crate::text::pieces;

/// Where a passage of a conversation comes from.
#[derive(Serialize)]
pub struct PassageView {
    pub turn: String,
    pub host: Host,
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The page of `read_conversation` that has the passage, unless that is the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<usize>,
    /// Which of the turn's messages has most of the part that matched, counted from 0.
    pub message: usize,
    /// The part of the passage that matched.
    #[serde(skip)]
    pub matched: String,
}

impl PassageView {
    /// Returns `None` if the hit is a memory.
    pub fn of(hit: &Hit) -> Option<Self> {
        let Passage { turn, piece, matched, .. } = hit.passage.as_deref()?;
        let pieces = pieces::of(&turn.messages);
        let index = pieces.len().saturating_sub((turn.id - piece) as usize + 1);
        let piece = pieces.get(index).map_or(&[][..], Vec::as_slice);
        let longest = piece.iter().max_by_key(|part| part.text.len());
        let message =
            longest.and_then(|part| turn.messages.iter().position(|own| std::ptr::eq(own, part.message)));
        Some(Self {
            turn: turn.name.clone(),
            host: turn.host,
            branch: turn.branch.clone(),
            files: turn.files.clone(),
            page: Some(index / PIECES_A_PAGE + 1).filter(|page| *page > 1),
            message: message.unwrap_or(0),
            matched: matched.clone(),
        })
    }
}

/// All of a turn, with the speaker in front of each message.
pub fn whole_text(turn: &KeptTurn) -> String {
    let lines = turn.messages.iter().map(|message| format!("{}: {}", message.label(), message.text));
    lines.collect::<Vec<_>>().join("\n")
}

/// A whole turn as the one result of a search for its id.
pub fn whole_hit(turn: KeptTurn) -> Hit {
    let (text, pieces) = (whole_text(&turn), pieces::of(&turn.messages).len() as u32);
    let piece = turn.id + 1 - pieces;
    let passage = Passage { turn, matched: text.clone(), text, piece, score: 1.0, words: 1.0, meaning: 0.0 };
    Hit { signals: Vec::new(), ..passage.into() }
}

#[derive(Serialize)]
pub struct FoundPassage {
    #[serde(flatten)]
    pub view: MemoryView,
    #[serde(flatten)]
    pub passage: PassageView,
    pub matched: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchPassages {
    pub query: String,
    #[serde(default = "defaults::number::<30>")]
    pub limit: usize,
}

impl Operation for SearchPassages {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<FoundPassage>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let hits = best(context, &self.query, check_limit("limit", self.limit)?)?;
        Ok(hits.iter().filter_map(|hit| FoundPassage::of(context, hit)).collect())
    }
}

pub fn best(context: &Context, query: &str, limit: usize) -> Result<Vec<Hit>> {
    let source = Some(conversation::SOURCE.to_owned());
    let filter = Filter { source, ..Filter::new(&context.scope(false)?, &[]) };
    search_with_passages(context, query, &filter, limit)
}

impl FoundPassage {
    pub fn of(context: &Context, hit: &Hit) -> Option<Self> {
        let passage = PassageView::of(hit)?;
        Some(Self { view: MemoryView::new(context, &hit.memory), matched: passage.matched.clone(), passage })
    }
}
