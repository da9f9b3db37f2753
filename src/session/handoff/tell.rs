//! Gives a session the last work: in its start block, when it asks, or as its first prompt.

use anyhow::Result;

use super::find::{self, Handoff, Relevant};
use super::wording::INJECTED_CHARS;
use crate::engine::{Engine, Place};
use crate::model::{Kind, Memory};
use crate::recall::block::Block;
use crate::recall::standing::{self, ELSEWHERE, LAST_WORK};
use crate::store::Filter;

/// An agent that `pmb handoff --to` starts has the handoff's key in this variable, so its hooks do not repeat it.
pub const HANDED_OVER: &str = "PMB_HANDED_OVER";
/// A hook looks for its branch among this many of the project's latest sessions.
const REACH: u32 = 100;

/// Adds the last work on the place's branch to a block, and a line on later work elsewhere.
pub fn add_last_work(engine: &Engine, place: &Place, block: &mut Block) -> Result<()> {
    let branch = place.branch.as_deref();
    let relevant = Relevant::among(find::latest(engine, place, branch, REACH)?, branch);
    let audience = block.audience();
    let is_own = |handoff: &Handoff| {
        audience.remembers_since.is_some() && audience.session.as_ref() == Some(&handoff.session)
    };
    match &relevant.here {
        Some(handoff) if !is_own(handoff) => add_handoff(engine, place, block, handoff)?,
        _ => standing::add_entries(engine, place, block, relevant.elsewhere.is_none())?,
    }
    let others = [(LAST_WORK, "At the same time, ", &relevant.beside), (ELSEWHERE, "", &relevant.elsewhere)];
    for (title, opening, handoff) in others {
        if let Some(handoff) = handoff
            && !is_own(handoff)
            && block.is_first_showing(&handoff.key())
        {
            block.add_line(title, &format!("{opening}{}", handoff.in_short()));
        }
    }
    Ok(())
}

fn add_handoff(engine: &Engine, place: &Place, block: &mut Block, handoff: &Handoff) -> Result<()> {
    let is_handed_over = block.audience().remembers_since.is_some()
        && std::env::var(HANDED_OVER).is_ok_and(|key| key == handoff.key());
    if !block.is_first_showing(&handoff.key()) || is_handed_over {
        return Ok(());
    }
    // An earlier turn's entry may tell of a state that the work has left behind.
    let is_current = |entry: &Memory| {
        let since = if entry.is_entry() { handoff.worked_at() } else { handoff.started_at };
        entry.created_at >= since && standing::is_on_branch(entry, place)
    };
    let mut entries = engine.store()?.list(&Filter::new(&place.scope(), &[Kind::Activity]), 1)?;
    entries.retain(|entry| is_current(entry) && block.wants(entry));
    let (mut lines, mut shown_entry) = (handoff.lines(INJECTED_CHARS, ""), None);
    // The entry stands for the lines that it covers, unless the rest would then not fit.
    if let Some(entry) = entries.first() {
        let told = block.shortened(&entry.text);
        let rest = handoff.lines(usize::MAX, &told);
        if rest.iter().chain([&told]).map(|text| text.chars().count()).sum::<usize>() <= INJECTED_CHARS {
            (lines, shown_entry) = (rest, Some(entry));
        }
    }
    // An entry that says it all needs no heading.
    if !lines.is_empty() || handoff.is_old() || handoff.state.is_cut_off {
        block.add_line(LAST_WORK, &handoff.heading());
    }
    if let Some(entry) = shown_entry {
        block.add(LAST_WORK, entry);
    }
    for line in lines {
        block.add_line(LAST_WORK, &line);
    }
    Ok(())
}

/// The prompt that starts an agent with a handoff. All of it is in pmb's tags, so none is read as the user's words.
pub fn first_prompt(text: &str) -> String {
    format!(
        "<pmb-request>\nThe user ran `pmb handoff` to have you take over the work below. Check how it stands now, \
         and go on with what is open. If nothing is, or if a question waits for the user, ask them.\n</pmb-request>\n\
         <pmb-memory>\n{text}\n</pmb-memory>"
    )
}
