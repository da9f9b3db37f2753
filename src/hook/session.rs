//! The hooks of a session's start, of its turns' ends, of a compaction and of its end.

use std::collections::HashSet;

use anyhow::Result;

use super::writes::{audience, inject, save, session_mark, write};
use super::{notices, prompts, reply};
use crate::backup;
use crate::chores::{catch_up, slow};
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts::{self, HookEvent, Start};
use crate::model::Time;
use crate::model::given::Trigger;
use crate::session::capture::Source;
use crate::session::restore::{self, Past};
use crate::session::summary::{self, Summary};
use crate::session::{checkpoint, turns};
use crate::store::{self, Pending, WaitingTranscript};
use crate::sys::{files, heap, timer};

/// This mark has the time of the last start block, in a host that cannot always be given one when it is due.
const RESTORED: &str = "restored";

/// Notes that the session has lost its context. That is dated just before now, so that what this hook shows
/// counts as still known.
pub fn save_loss_of_context(engine: &Engine, source: &Source) -> Result<()> {
    save(engine, Pending::Compacted { session: source.session.clone(), at: Time::now().minus(1) }).map(drop)
}

pub fn start(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    heap::expect_growth(heap::FOR_SUMMARIES);
    let mut writes = Vec::new();
    if event.start != Start::Forked && hosts::agent(source.host).dialect.hears_at_start {
        writes = give_start_block(engine, source, event, event.start)?;
    }
    write(engine, &writes, slow::syncs(engine) || engine.store()?.has_unread_requests()?)?;
    let transcripts = hosts::agent(source.host).transcripts;
    if event.start == Start::Compacted
        && transcripts.is_some_and(|transcripts| transcripts.lags_at_compaction)
    {
        save_checkpoint(engine, source, event)?;
    }
    notices::tell_of_junk_once(engine)?;
    notices::ask_about_broken_rule(engine, || Ok(engine.place(&source.folder)?.scope()))
}

/// Gives the start block that an earlier hook could not, because the host drops its reply or has no such hook.
pub fn start_if_owed(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    let dialect = hosts::agent(source.host).dialect;
    if !dialect.may_owe_start_block() || event.is_from_subagent {
        return Ok(());
    }
    let store = engine.store()?;
    let restored_at = store.session_mark_time(&source.session, RESTORED)?;
    let start = if store.compacted_at(&source.session)? > restored_at {
        Start::Compacted
    } else if restored_at.is_none() && !dialect.hears_at_start {
        Start::Opened
    } else {
        return Ok(());
    };
    write(engine, &give_start_block(engine, source, event, start)?, false)
}

/// Tells a session what it needs when it starts, or starts again without its context. Returns the writes that
/// note this.
fn give_start_block(
    engine: &Engine,
    source: &Source,
    event: &HookEvent,
    start: Start,
) -> Result<Vec<Pending>> {
    if !engine.config.get(keys::RESTORE) {
        return Ok(Vec::new());
    }
    let past = if start == Start::Compacted { Past::Session(&source.session) } else { Past::Nothing };
    let mut audience = audience(engine, source, event)?;
    if start.has_lost_context() {
        audience.shown = HashSet::new();
        audience.remembers_since = None;
    }
    let place = engine.place(&source.folder)?;
    let budget = engine.config.get(keys::RESTORE_BUDGET);
    let mut writes =
        inject(source.given(Trigger::Start), restore::restore(engine, &place, &past, &audience, budget)?);
    if hosts::agent(source.host).dialect.may_owe_start_block() {
        writes.push(session_mark(source, RESTORED.to_owned(), Time::now()));
    }
    Ok(writes)
}

/// Saves the end of a turn or of the session, and then settles the turns that are over. A background process
/// takes over if the store is locked or the time runs out. Returns how many entries were written, or `None`
/// if that process is needed.
fn end_turns(engine: &Engine, source: &Source, event: &HookEvent, end: Pending) -> Result<Option<usize>> {
    let is_in_store = save(engine, end)?;
    reply::finish_in_background_if_late(&engine.paths, None);
    // Only this hook reads the interjections, so the deadline waits for them.
    let interjections = prompts::interjections(source, event);
    if interjections.is_empty() {
        timer::end_vital_work();
    }
    let settled = is_in_store.then(|| turns::settle(engine, &source.session)).transpose();
    prompts::learn_from_interjections(engine, source, interjections)?;
    timer::end_vital_work();
    match settled {
        Err(error) if store::is_busy(&error) => Ok(None),
        settled => settled,
    }
}

pub fn stop(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    heap::expect_growth(heap::FOR_SUMMARIES);
    // A turn that was cut off has no answer. It is settled without a Stop, so that the handoff tells of that.
    let end = if event.is_cut_off {
        Pending::Ended { session: source.session.clone(), at: Time::now() }
    } else {
        Pending::Event(source.stop(engine, &event.answer, event.is_continued)?)
    };
    let entries = end_turns(engine, source, event, end)?;
    let has_leftovers = entries != Some(0) || engine.store()?.has_unread_requests()?;
    write(engine, &[], has_leftovers || slow::syncs(engine) || backup::is_due(engine))?;
    notices::ask_about_broken_rule(engine, || Ok(engine.place(&source.folder)?.scope()))?;
    // A session that began before the hooks were there has its request in the transcript only.
    let Some(file) = &event.transcript else { return Ok(()) };
    let summary = engine.store()?.memory_by_ref(&summary::reference(&source.session))?;
    if summary.is_none_or(|summary| Summary::of(&summary).request.is_empty()) {
        summary::add_transcript(engine, &source.stop(engine, "", false)?, file)?;
    }
    Ok(())
}

pub fn end(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    let finish = || -> Result<()> {
        end_turns(
            engine,
            source,
            event,
            Pending::Ended { session: source.session.clone(), at: Time::now() },
        )?;
        let Some(file) = &event.transcript else { return Ok(()) };
        if hosts::agent(source.host).transcripts.is_some() {
            let waiting =
                WaitingTranscript { host: source.host, session: source.session.clone(), file: file.clone() };
            save(engine, Pending::Transcript(waiting))?;
        }
        summary::add_transcript(engine, &source.stop(engine, "", false)?, file)
    };
    // The background process starts whatever happened, since no later hook of this session will.
    finish().and(catch_up::start(&engine.paths))
}

pub fn save_checkpoint(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    /// A larger transcript is left to a child, which has no deadline.
    const QUICK_BYTES: u64 = 1 << 20;

    let Some(file) = &event.transcript else { return Ok(()) };
    if !engine.config.get(keys::CHECKPOINTS) || !file.is_file() {
        return Ok(());
    }
    if files::size(file) <= QUICK_BYTES {
        let saved = checkpoint::save(engine, source, file);
        if !saved.as_ref().is_err_and(store::is_busy) {
            return saved;
        }
    }
    let folder = source.folder.to_string_lossy();
    let arguments =
        ["save-checkpoint", "--", source.host.name(), &source.session, &folder, &file.to_string_lossy()];
    catch_up::start_child(&engine.paths, &arguments)
}
