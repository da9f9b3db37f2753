//! What a session is told when it starts, resumes or has been compacted.

use std::collections::HashSet;

use anyhow::Result;

use super::handoff::{find, tell};
use super::work::Work;
use crate::engine::{Engine, Place};
use crate::model::journal::{ActionClass, Event};
use crate::model::time::MINUTE;
use crate::model::{Kind, Memory, Time};
use crate::recall::audience::Audience;
use crate::recall::block::{Block, Injection};
use crate::recall::standing;
use crate::store::Filter;

const LEFT_OFF: &str = "Where this session left off:";
const MAX_EVENTS: u32 = 500;
const MAX_OF_A_KIND: usize = 6;

/// The work that a restore looks back on.
pub enum Past<'a> {
    /// A new session has no earlier work, and a resumed session still has its work in its context.
    Nothing,
    Session(&'a str),
    /// The work of every session of the project since this time.
    Since(Time),
}

/// Reads the journal's events of that past work.
pub fn events(engine: &Engine, place: &Place, past: &Past) -> Result<Vec<Event>> {
    let rows = match past {
        Past::Nothing => Vec::new(),
        Past::Session(session) => engine.store()?.session_events(session, MAX_EVENTS)?,
        Past::Since(start) => engine.store()?.events_since(*start, 20 * MAX_EVENTS)?,
    };
    let mut events: Vec<Event> = rows.into_iter().map(|row| row.event).collect();
    if let Past::Since(_) = past {
        let mut folders: HashSet<_> = events.iter().map(|event| event.folder.clone()).collect();
        folders.retain(|folder| engine.place(folder).is_ok_and(|other| other.project == place.project));
        events.retain(|event| folders.contains(&event.folder));
    }
    Ok(events)
}

/// Reads the memories that were stored during that past work, newest first.
pub fn memories(engine: &Engine, place: &Place, past: &Past, events: &[Event]) -> Result<Vec<Memory>> {
    let store = engine.store()?;
    let all = Filter::new(&place.scope(), Kind::ALL);
    let session = match past {
        Past::Nothing => return Ok(Vec::new()),
        Past::Since(start) => return store.list(&Filter { from: Some(*start), ..all }, 200),
        Past::Session(session) => session,
    };
    let mut found = store.list(&Filter { session: Some((*session).to_owned()), ..all.clone() }, 200)?;
    // An MCP server is not always told the session, but the hook saw each of its calls.
    let is_record = |event: &&Event| event.actions().iter().any(|action| action.class == ActionClass::Record);
    for call in events.iter().rev().filter(is_record).take(20) {
        let around = Filter { from: Some(call.at.minus(MINUTE / 6)), to: Some(call.at), ..all.clone() };
        let mut recorded = store.list(&around, 50)?;
        recorded.retain(|memory| found.iter().all(|known| known.id != memory.id));
        found.extend(recorded);
    }
    found.sort_by_key(|memory| std::cmp::Reverse(memory.created_at));
    Ok(found)
}

/// Builds the injection for the start of a session. This records nothing: the caller stores the surfaces.
pub fn restore(
    engine: &Engine,
    place: &Place,
    past: &Past,
    audience: &Audience,
    budget: usize,
) -> Result<Injection> {
    let mut block = Block::new(engine, place, budget, audience);
    let events = events(engine, place, past)?;
    if let Some(request) = events.iter().rev().find_map(Event::prompt) {
        block.add_line(LEFT_OFF, &format!("Last request: {request}"));
    }

    if let Past::Session(session) = past
        && engine.store()?.checkpoint_page(session, 1)?.is_some()
    {
        block.add_line(
            LEFT_OFF,
            "pmb's load_checkpoint tool has the conversation from before the compaction.",
        );
    }
    let work = Work::of(&events);
    for check in work.checks.iter().rev().filter(|check| check.is_failing()).take(3) {
        block.add_line(LEFT_OFF, &check.sentence());
    }
    if let Past::Session(session) = past
        && let Some(own) = find::of_session(engine, session)?
    {
        for step in own.state.open_steps().iter().take(MAX_OF_A_KIND) {
            block.add_line(LEFT_OFF, &format!("Next step: {step}"));
        }
    }
    if !work.files.is_empty() {
        block.add_line(LEFT_OFF, &format!("Files changed: {}", work.file_list(&place.top, 15)));
    }
    let stored = memories(engine, place, past, &events)?;
    for kind in [Kind::Decision, Kind::Lesson, Kind::Failure, Kind::Activity, Kind::Fact] {
        for memory in stored.iter().filter(|memory| memory.kind == kind).take(MAX_OF_A_KIND) {
            block.add(LEFT_OFF, memory);
        }
    }
    // A turn that is compacted midway has no activity entry yet, so its commits and checks are added here.
    let is_told = |text: &str| stored.iter().any(|memory| memory.text.contains(text));
    for commit in work.commits.iter().rev().take(3) {
        if !commit.detail.is_empty() && !is_told(&commit.detail) {
            block.add_line(LEFT_OFF, &format!("Committed: {}", commit.detail));
        }
    }
    for check in work.checks.iter().rev().filter(|check| !check.is_failing()).take(2) {
        let sentence = check.sentence();
        if !is_told(&sentence) {
            block.add_line(LEFT_OFF, &sentence);
        }
    }

    if let Err(error) = crate::memd::view::inject(engine, place, &mut block) {
        block.add_line("", &format!("{error:#}"));
    }
    let add_last_work: standing::AddLastWork = match past {
        Past::Nothing => tell::add_last_work,
        // The lines above already tell where the work stands.
        _ => |engine, place, block| standing::add_entries(engine, place, block, false),
    };
    standing::add(engine, place, &mut block, add_last_work)?;
    Ok(block.finish())
}
