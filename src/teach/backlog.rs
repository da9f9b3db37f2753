//! What waits for the agent or the optional LLM: drafts to settle, and notes without cues.

use anyhow::{Result, ensure};

use crate::engine::Engine;
use crate::model::annotations::MAX_CUES;
use crate::model::{Kind, Memory, Origin, Scope};
use crate::recall::junk;
use crate::record::{self, Actor, Saved};
use crate::store::{Filter, Order, Shelf};

/// The backlog is worked through by an agent, or by the optional LLM with an agent's trust.
const AGENT: Actor = Actor::Naming(Origin::Agent);
const KINDS: [Kind; 4] = [Kind::Lesson, Kind::Failure, Kind::Decision, Kind::Fact];

pub struct Backlog {
    /// The drafts, newest first.
    pub drafts: Vec<Memory>,
    /// The notes that have no cues yet, the most important first.
    pub without_cues: Vec<Memory>,
}

pub fn of(engine: &Engine, scope: &Scope) -> Result<Backlog> {
    let store = engine.store()?;
    let notes = Filter::new(scope, &KINDS).without_repository_notes();
    let mut drafts = store.list(&Filter { shelf: Shelf::Drafts, ..notes.clone() }, usize::MAX)?;
    // Only the user decides whether notes are joined.
    drafts.retain(|draft| !draft.is_joined());
    let mut without_cues = store.list(&Filter { order: Order::Standing, ..notes }, usize::MAX)?;
    // A note with paths is shown when its files come up, so cues would do nothing for it.
    without_cues.retain(|note| {
        note.annotations.cues.is_empty() && note.annotations.paths.is_empty() && !junk::is_junk(engine, note)
    });
    Ok(Backlog { drafts, without_cues })
}

/// Adds cues to a note. Anyone may do this to any note, since cues change neither its words nor its trust.
pub fn add_cues(engine: &Engine, note: &Memory, cues: &[String]) -> Result<Saved> {
    ensure!(note.archived_at.is_none(), "{} is archived, so it takes no cues", note.short_id());
    ensure!((1..=MAX_CUES).contains(&cues.len()), "give from 1 to {MAX_CUES} cues; about four are enough");
    record::update(engine, AGENT, note, |note| note.annotations.add_cues(cues))
}

/// Moves a draft to the archive, from which the user can restore it.
pub fn dismiss(engine: &Engine, draft: &Memory) -> Result<Saved> {
    ensure!(
        draft.draft,
        "{} is no draft; to propose its end, store the note that should hold instead, with replaces",
        draft.short_id()
    );
    record::archive(engine, AGENT, draft)
}
