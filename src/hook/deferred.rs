//! Notes that one hook finds, and that a later hook gives to the model. Only their ULIDs wait in the store, so a
//! note that is forgotten or erased meanwhile is not shown.

use anyhow::Result;

use super::writes::{inject, session_mark, write};
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts;
use crate::model::Time;
use crate::model::given::{Given, Trigger};
use crate::recall::audience::Audience;
use crate::recall::block::{Block, Injection};
use crate::session::capture::Source;
use crate::store::Pending;

/// A mark with this prefix names a note about a tool call, which waits for the next prompt.
const ABOUT_CALL: &str = "about_call:";
const MAX_ABOUT_CALLS: usize = 5;

/// The writes that keep the notes of an injection under a prefix, in place of showing them.
pub fn keep(source: &Source, prefix: &str, injection: &Injection) -> Vec<Pending> {
    let at = Time::now();
    injection
        .surfaces
        .iter()
        .map(|surface| session_mark(source, format!("{prefix}{}", surface.ulid), at))
        .collect()
}

/// Builds the injection of those of the kept notes that are still live.
pub fn injection_of(
    engine: &Engine,
    source: &Source,
    audience: &Audience,
    title: &'static str,
    kept: &[(String, Time)],
) -> Result<Injection> {
    let place = engine.place(&source.folder)?;
    let mut block = Block::new(engine, &place, engine.config.get(keys::AUTO_RECALL_BUDGET), audience);
    for (ulid, _) in kept {
        if let Some(note) = engine.store()?.memory_by_ulid(ulid)?
            && note.is_searchable()
        {
            block.add(title, &note);
        }
    }
    Ok(block.finish())
}

/// Shows notes beside a tool call, or keeps them for the next prompt where the model would not hear them.
pub fn show_beside_call(source: &Source, given: Given, injection: Injection) -> Vec<Pending> {
    let dialect = hosts::agent(source.host).dialect;
    if dialect.hears_after_tools { inject(given, injection) } else { keep(source, ABOUT_CALL, &injection) }
}

/// Shows, at a prompt, the notes that were kept from the calls before it.
pub fn deliver(engine: &Engine, source: &Source) -> Result<()> {
    if hosts::agent(source.host).dialect.hears_after_tools {
        return Ok(());
    }
    let mut kept = engine.store()?.session_marks_below(&source.session, ABOUT_CALL)?;
    if kept.is_empty() {
        return Ok(());
    }
    kept.truncate(MAX_ABOUT_CALLS);
    let title = "These concern the calls and errors of your last turn:";
    let injection = injection_of(engine, source, &Audience::new(&source.session), title, &kept)?;
    let mut writes = inject(source.given(Trigger::AfterCall), injection.beside_call());
    writes.push(Pending::Unmarked { session: source.session.clone(), prefix: ABOUT_CALL.to_owned() });
    write(engine, &writes, false)
}
