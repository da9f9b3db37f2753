//! Grows a piece into a passage.

use std::collections::HashSet;

use crate::model::conversation::{KeptTurn, PieceId};
use crate::text::pieces::{self, Piece};

/// Five passages of this length are a few thousand tokens for the agent.
const MAX_CHARS: usize = 1500;

pub struct Grown {
    pub text: String,
    pub matched: String,
}

/// Adds the better of the two neighbouring pieces for as long as one fits. `turns` follow each other in one
/// session. The pieces in `shown` are passed over, and those of this passage are added to it.
pub fn grow(
    turns: &[KeptTurn],
    matched: PieceId,
    shown: &mut HashSet<PieceId>,
    mut score: impl FnMut(PieceId) -> f32,
) -> Option<Grown> {
    let mut all: Vec<(PieceId, Piece)> = Vec::new();
    for turn in turns {
        let own = pieces::of(&turn.messages);
        all.extend((turn.id + 1 - own.len() as u32..).zip(own));
    }
    let render =
        |first: usize, last: usize| pieces::render(all[first..=last].iter().flat_map(|(_, piece)| piece));
    let middle = all.iter().position(|(id, _)| *id == matched)?;
    let (mut first, mut last) = (middle, middle);
    loop {
        let mut best: Option<(usize, f32)> = None;
        for next in [Some(last + 1), first.checked_sub(1)].into_iter().flatten() {
            let Some((id, _)) = all.get(next) else { continue };
            if shown.contains(id) || render(first.min(next), last.max(next)).chars().count() > MAX_CHARS {
                continue;
            }
            let its_score = score(*id);
            if best.is_none_or(|(_, best_score)| its_score > best_score) {
                best = Some((next, its_score));
            }
        }
        let Some((next, _)) = best else { break };
        (first, last) = (first.min(next), last.max(next));
    }
    shown.extend(all[first..=last].iter().map(|(id, _)| id));
    Some(Grown { text: render(first, last), matched: render(middle, middle) })
}
