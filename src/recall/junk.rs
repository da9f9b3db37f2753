//! Notes that the first release took from prompts too eagerly.
//!
//! They are judged as they are read, so the store is not rewritten. Such a note is not injected until the
//! user approves it, and `pmb lessons sweep` retires it.

use anyhow::Result;

use crate::engine::Engine;
use crate::model::memory::PROMPT;
use crate::model::{Kind, Memory, Scope};
use crate::store::{Filter, Shelf};
use crate::text::lasting::{self, Wording};
use crate::text::{marks, typed};

/// A captured sentence is kept from this chance on, judged by its words alone. The bar is lower for a
/// sentence whose wording marks it as lasting.
const MARKED: f32 = 0.3;
const UNMARKED: f32 = 0.7;
/// The first release dropped the "remember:" in front of a note, so a short fact may well have had one.
const SHORT_FACT_CHARS: usize = 60;

/// Whether today's reader of prompts would also keep this note.
fn holds(memory: &Memory) -> bool {
    let lines = typed::lines(&memory.text);
    let [line] = lines.as_slice() else { return false };
    let pieces = typed::pieces(line.text);
    let is_short_fact = memory.kind == Kind::Fact && memory.text.chars().count() <= SHORT_FACT_CHARS;
    let lasts = |piece: &&str| {
        let bar = if lasting::wording(piece) == Wording::Unmarked { UNMARKED } else { MARKED };
        lasting::may_go_live(piece) && (is_short_fact || lasting::by_words(piece).stands_alone() >= bar)
    };
    !line.is_doubtful && line.text == memory.text && pieces.iter().any(lasts)
}

/// Whether the journal still shows that the user explicitly asked pmb to remember this note.
fn was_requested(engine: &Engine, memory: &Memory) -> bool {
    let Some(session) = &memory.provenance.session else { return false };
    let prompts = engine.store().and_then(|store| store.session_prompts(session)).unwrap_or_default();
    let mut lines = prompts.iter().filter_map(|row| row.event.prompt()).flat_map(typed::lines);
    lines.any(|line| !line.is_doubtful && marks::after_request(line.text) == Some(&memory.text))
}

/// Whether a memory is an unconfirmed capture that today's reader of prompts would not keep.
pub fn is_junk(engine: &Engine, memory: &Memory) -> bool {
    let is_confirmed = memory.annotations.vetted || memory.pinned || memory.enforced || memory.was_reworded();
    let is_judged =
        memory.is_captured() && !is_confirmed && memory.keyed.is_none() && memory.project.is_some();
    is_judged && !holds(memory) && !was_requested(engine, memory)
}

/// Lists the junk on one shelf of the store, newest first.
pub fn all(engine: &Engine, scope: &Scope, shelf: Shelf) -> Result<Vec<Memory>> {
    let captured =
        Filter { shelf, source: Some(PROMPT.to_owned()), ..Filter::new(scope, &[Kind::Lesson, Kind::Fact]) };
    let mut notes = engine.store()?.list(&captured, usize::MAX)?;
    notes.retain(|note| is_junk(engine, note));
    Ok(notes)
}
