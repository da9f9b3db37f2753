//! What every hook needs to show notes and to save what it has seen.

use std::cell::Cell;

use anyhow::Result;

use super::reply;
use crate::chores::catch_up;
use crate::engine::Engine;
use crate::hosts::{HookEvent, loaded};
use crate::model::Time;
use crate::model::given::Given;
use crate::recall::audience::Audience;
use crate::recall::block::Injection;
use crate::session::capture::Source;
use crate::store::Pending;

/// Makes the text ready for the host, and returns the writes that note what it shows.
pub fn inject(given: Given, injection: Injection) -> Vec<Pending> {
    reply::add_context(&injection.text);
    if reply::is_heard() {
        records_of(given, injection)
    } else {
        injection.surfaces.into_iter().map(Pending::Shown).collect()
    }
}

/// The writes that note a text which the model has been given, and each memory in it.
pub fn records_of(given: Given, Injection { text, surfaces, project }: Injection) -> Vec<Pending> {
    let ulids = surfaces.iter().map(|surface| surface.ulid.clone()).collect();
    let mut writes: Vec<Pending> = surfaces.into_iter().map(Pending::Shown).collect();
    if !text.is_empty() {
        writes.push(Pending::Given(Given { project, ulids, ..given.with_text(text) }));
    }
    writes
}

/// Makes one write durable, in a transaction of its own. Returns false if the store was locked, so that the
/// write went to the spool.
pub fn save(engine: &Engine, write: Pending) -> Result<bool> {
    let is_applied = Cell::new(false);
    engine.write_or_spool(&[write], || {
        is_applied.set(true);
        Ok(())
    })?;
    Ok(is_applied.get())
}

pub fn write(engine: &Engine, writes: &[Pending], needs_catch_up: bool) -> Result<()> {
    if !writes.is_empty() {
        engine.write_or_spool(writes, || Ok(()))?;
    }
    if needs_catch_up || engine.store()?.has_long_wal() { catch_up::start(&engine.paths) } else { Ok(()) }
}

/// The session, with what it has in its context.
pub fn audience(engine: &Engine, source: &Source, event: &HookEvent) -> Result<Audience> {
    let transcript = event.transcript.as_deref();
    Audience::with_context(
        engine,
        &source.session,
        loaded::files(&engine.paths, source.host, &source.folder, transcript),
    )
}

/// The write that leaves a mark for a later hook of the session.
pub fn session_mark(source: &Source, name: String, at: Time) -> Pending {
    Pending::Marked { session: source.session.clone(), name, at }
}
