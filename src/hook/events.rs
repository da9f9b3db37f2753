//! Hands each hook its work, and does that of a session's start, turns and end.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::{actions, memd, notices, prompts, reply};
use crate::backup;
use crate::chores::catch_up;
use crate::chores::slow;
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts::{self, Hook, HookEvent, Moment, Start, loaded};
use crate::model::Time;
use crate::model::journal::Host;
use crate::recall::audience::Audience;
use crate::recall::block::Injection;
use crate::session::capture::Source;
use crate::session::restore::{self, Past};
use crate::session::summary::{self, Summary};
use crate::session::{checkpoint, turns};
use crate::store::{self, Pending};
use crate::sys::{files, heap};

pub fn handle(engine: &Engine, hook: Hook, host: Host, mut event: HookEvent) -> Result<()> {
    let Some(folder) = event.folder.clone().or_else(|| std::env::current_dir().ok()) else {
        return Ok(());
    };
    let started_in = hosts::agent(host).project_variable.and_then(std::env::var_os).map(PathBuf::from);
    if [Some(&folder), started_in.as_ref()]
        .into_iter()
        .flatten()
        .any(|folder| engine.config.excludes(&engine.paths, folder))
    {
        return Ok(());
    }
    let _ = files::touch(&engine.paths.last_seen(host.name(), hook.name()));
    let session = event.session.clone().unwrap_or_else(crate::model::new_ulid);
    let source = Source::new(host, session, event.turn.clone(), folder).started_in(engine, started_in);
    let may_inject = !event.is_from_subagent || engine.config.get(keys::AUTO_RECALL_SUBAGENTS);
    // A MEMD.md that cannot be read or stored now is tried again next time.
    if matches!(hook, Hook::SessionRestore | Hook::AutoRecall) {
        let _ = memd::sync(engine, &source.folder, &source.session);
    }
    match hook {
        Hook::AutoRecall if may_inject => prompts::auto_recall(engine, &source, &event),
        Hook::SessionRestore if may_inject => session_restore(engine, &source, &event),
        Hook::Guard => actions::guard(engine, &source, &event, false),
        Hook::TrackAction => {
            event.look_up_outcome();
            actions::track(engine, &source, &event)
        }
        Hook::Checkpoint if !event.is_from_subagent => save_checkpoint(engine, &source, &event),
        Hook::SessionEnd if !event.is_from_subagent => session_end(engine, &source, &event),
        Hook::Stop if !event.is_from_subagent => stop(engine, &source, &event),
        _ => Ok(()),
    }
}

/// Makes the text ready for the host, and returns the writes that note what it shows.
pub(super) fn inject(moment: Moment, injection: Injection) -> Vec<Pending> {
    reply::add_context(moment, &injection.text);
    injection.surfaces.into_iter().map(Pending::Shown).collect()
}

pub(super) fn write(engine: &Engine, writes: &[Pending], needs_catch_up: bool) -> Result<()> {
    if !writes.is_empty() {
        engine.write_or_spool(writes, || Ok(()))?;
    }
    if needs_catch_up || engine.store()?.has_long_wal() { catch_up::start(&engine.paths) } else { Ok(()) }
}

/// The session, with what it has in its context.
pub(super) fn audience(engine: &Engine, source: &Source, event: &HookEvent) -> Result<Audience> {
    let transcript = event.transcript.as_deref();
    Audience::with_context(
        engine,
        &source.session,
        loaded::files(&engine.paths, source.host, &source.folder, transcript),
    )
}

fn session_restore(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    heap::expect_growth(heap::FOR_READING);
    let mut writes = Vec::new();
    if event.start != Start::Opened {
        // The loss of context is dated just before now, so that what this hook shows counts as still known.
        writes.push(Pending::Compacted { session: source.session.clone(), at: Time::now().minus(1) });
    }
    // The loss of context is noted even if the look-up fails, so the error waits until then.
    let mut outcome = Ok(());
    if engine.config.get(keys::RESTORE) {
        match start_block(engine, source, event) {
            Ok(injection) => writes.extend(inject(Moment::SessionStart, injection)),
            Err(error) => outcome = Err(error),
        }
    }
    outcome.and(write(engine, &writes, slow::syncs(engine)))?;
    let transcripts = hosts::agent(source.host).transcripts;
    if event.start == Start::Compacted
        && transcripts.is_some_and(|transcripts| transcripts.lags_at_compaction)
    {
        save_checkpoint(engine, source, event)?;
    }
    notices::tell_of_junk_once(engine)?;
    notices::ask_about_broken_rule(engine, || Ok(engine.place(&source.folder)?.scope()))
}

/// What a session is told when it starts, or starts again without its context.
fn start_block(engine: &Engine, source: &Source, event: &HookEvent) -> Result<Injection> {
    let past = if event.start == Start::Compacted { Past::Session(&source.session) } else { Past::Nothing };
    let mut audience = audience(engine, source, event)?;
    if event.start != Start::Opened {
        audience.shown = HashSet::new();
        audience.remembers_since = None;
    }
    let place = engine.place(&source.folder)?;
    restore::restore(engine, &place, &past, &audience, engine.config.get(keys::RESTORE_BUDGET))
}

fn stop(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    heap::expect_growth(heap::FOR_READING);
    let end_of_turn = source.stop(engine, &event.answer, event.is_continued)?;
    let entries = Cell::new(None);
    let settle = || turns::settle(engine, &source.session, false).map(|written| entries.set(Some(written)));
    engine.write_or_spool(&[Pending::Event(end_of_turn)], settle)?;
    // With the store locked, the child settles the turn once it is free.
    write(engine, &[], entries.get() != Some(0) || slow::syncs(engine) || backup::is_due(engine))?;
    notices::ask_about_broken_rule(engine, || Ok(engine.place(&source.folder)?.scope()))?;
    prompts::learn_from_interjections(engine, source, event)?;
    // A session that began before the hooks were there has its request in the transcript only.
    let Some(file) = &event.transcript else { return Ok(()) };
    let summary = engine.store()?.memory_by_ref(&summary::reference(&source.session))?;
    if summary.is_none_or(|summary| Summary::of(&summary).request.is_empty()) {
        summary::add_transcript(engine, &source.stop(engine, "", false)?, file)?;
    }
    Ok(())
}

fn session_end(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    turns::settle(engine, &source.session, true)?;
    prompts::learn_from_interjections(engine, source, event)?;
    if let Some(file) = &event.transcript {
        summary::add_transcript(engine, &source.stop(engine, "", false)?, file)?;
    }
    catch_up::start(&engine.paths)
}

fn save_checkpoint(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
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
