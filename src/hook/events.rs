//! Hands each hook its work, and does that of a session's start, turns and end.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{actions, notices, prompts, reply};
use crate::backup;
use crate::chores::catch_up;
use crate::chores::slow;
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts::payload::Payload;
use crate::hosts::{Hook, loaded};
use crate::memd;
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

pub fn handle(engine: &Engine, hook: Hook, host: Host, payload: &Payload) -> Result<()> {
    let Some(folder) = payload.text("cwd").map(PathBuf::from).or_else(|| std::env::current_dir().ok()) else {
        return Ok(());
    };
    let started_in =
        std::env::var_os("CLAUDE_PROJECT_DIR").filter(|_| host == Host::ClaudeCode).map(PathBuf::from);
    if [Some(&folder), started_in.as_ref()]
        .into_iter()
        .flatten()
        .any(|folder| engine.config.excludes(&engine.paths, folder))
    {
        return Ok(());
    }
    let _ = files::touch(&engine.paths.last_seen(host.name(), hook.name()));
    let session = payload.id("session_id").unwrap_or_else(crate::model::new_ulid);
    let source = Source::new(host, session, payload.turn(), folder).started_in(engine, started_in);
    let may_inject = !payload.is_from_subagent() || engine.config.get(keys::AUTO_RECALL_SUBAGENTS);
    // A MEMD.md that cannot be read or stored now is tried again next time.
    let has_memd = || source.folder.ancestors().any(|folder| folder.join(memd::NAME).is_file());
    if matches!(hook, Hook::SessionRestore | Hook::AutoRecall) && has_memd() {
        let _ = engine.place(&source.folder).and_then(|place| memd::sync(engine, &place));
    }
    match hook {
        Hook::AutoRecall if may_inject => prompts::auto_recall(engine, &source, payload),
        Hook::SessionRestore if may_inject => session_restore(engine, &source, payload),
        Hook::Guard => actions::guard(engine, &source, payload, false),
        Hook::TrackAction => actions::track(engine, &source, payload),
        Hook::Checkpoint if !payload.is_from_subagent() => save_checkpoint(engine, &source, payload),
        Hook::SessionEnd if !payload.is_from_subagent() => session_end(engine, &source, payload),
        Hook::Stop if !payload.is_from_subagent() => stop(engine, &source, payload),
        _ => Ok(()),
    }
}

/// Makes the text ready for the host, and returns the writes that note what it shows.
pub(super) fn inject(event: &str, injection: Injection) -> Vec<Pending> {
    reply::add_context(event, &injection.text);
    injection.surfaces.into_iter().map(Pending::Shown).collect()
}

pub(super) fn write(engine: &Engine, writes: &[Pending], needs_catch_up: bool) -> Result<()> {
    if !writes.is_empty() {
        engine.write_or_spool(writes, || Ok(()))?;
    }
    if needs_catch_up || engine.store()?.has_long_wal() { catch_up::start(&engine.paths) } else { Ok(()) }
}

/// The session, with what it has in its context.
pub(super) fn audience(engine: &Engine, source: &Source, payload: &Payload) -> Result<Audience> {
    let transcript = payload.text("transcript_path").map(Path::new);
    Audience::with_context(
        engine,
        &source.session,
        loaded::files(&engine.paths, source.host, &source.folder, transcript),
    )
}

fn session_restore(engine: &Engine, source: &Source, payload: &Payload) -> Result<()> {
    heap::expect_growth(heap::FOR_READING);
    let (session, cause) = (source.session.as_str(), payload.text("source").unwrap_or_default());
    let has_lost_context = matches!(cause, "compact" | "clear");
    // Just before now, so that what this hook shows stays in the context.
    let compacted = Pending::Compacted { session: session.to_owned(), at: Time::now().minus(1) };
    let mut writes = Vec::from_iter(has_lost_context.then_some(compacted));
    let restored = (engine.config.get(keys::RESTORE)).then(|| -> Result<()> {
        let past = if cause == "compact" { Past::Session(session) } else { Past::Nothing };
        let mut audience = audience(engine, source, payload)?;
        if has_lost_context {
            (audience.shown, audience.remembers_since) = (HashSet::new(), None);
        }
        let (place, budget) = (engine.place(&source.folder)?, engine.config.get(keys::RESTORE_BUDGET));
        writes.extend(inject("SessionStart", restore::restore(engine, &place, &past, &audience, budget)?));
        Ok(())
    });
    restored.unwrap_or(Ok(())).and(write(engine, &writes, slow::syncs(engine)))?;
    // Before the compaction, Claude Code had not yet written its last steps down.
    if cause == "compact" && source.host == Host::ClaudeCode {
        save_checkpoint(engine, source, payload)?;
    }
    notices::tell_of_junk_once(engine)?;
    notices::ask_about_broken_rule(engine, || Ok(engine.place(&source.folder)?.scope()))
}

fn stop(engine: &Engine, source: &Source, payload: &Payload) -> Result<()> {
    heap::expect_growth(heap::FOR_READING);
    let answer = payload.text("last_assistant_message").unwrap_or_default();
    let event = source.stop(engine, answer, payload.flag("stop_hook_active"))?;
    let entries = Cell::new(None);
    let settle = || turns::settle(engine, &source.session, false).map(|written| entries.set(Some(written)));
    engine.write_or_spool(&[Pending::Event(event)], settle)?;
    // With the store locked, the child settles the turn once it is free.
    write(engine, &[], entries.get() != Some(0) || slow::syncs(engine) || backup::is_due(engine))?;
    notices::ask_about_broken_rule(engine, || Ok(engine.place(&source.folder)?.scope()))?;
    prompts::learn_from_interjections(engine, source, payload)?;
    // A session that began before the hooks were there has its request in the transcript only.
    let summary = engine.store()?.memory_by_ref(&summary::reference(&source.session))?;
    match payload
        .text("transcript_path")
        .filter(|_| summary.is_none_or(|summary| Summary::of(&summary).request.is_empty()))
    {
        Some(file) => summary::add_transcript(engine, &source.stop(engine, "", false)?, file.as_ref()),
        None => Ok(()),
    }
}

fn session_end(engine: &Engine, source: &Source, payload: &Payload) -> Result<()> {
    turns::settle(engine, &source.session, true)?;
    prompts::learn_from_interjections(engine, source, payload)?;
    if let Some(file) = payload.text("transcript_path") {
        summary::add_transcript(engine, &source.stop(engine, "", false)?, file.as_ref())?;
    }
    catch_up::start(&engine.paths)
}

fn save_checkpoint(engine: &Engine, source: &Source, payload: &Payload) -> Result<()> {
    /// A larger transcript is left to a child, which has no deadline.
    const QUICK_BYTES: u64 = 1 << 20;

    let file = payload.text("transcript_path").filter(|file| Path::new(file).is_file());
    let Some(file) = file.filter(|_| engine.config.get(keys::CHECKPOINTS)) else { return Ok(()) };
    match (files::size(file.as_ref()) <= QUICK_BYTES).then(|| checkpoint::save(engine, source, file.as_ref()))
    {
        Some(saved) if !saved.as_ref().is_err_and(store::is_busy) => saved,
        _ => catch_up::start_child(
            &engine.paths,
            &[
                "save-checkpoint",
                "--",
                source.host.name(),
                &source.session,
                &source.folder.to_string_lossy(),
                file,
            ],
        ),
    }
}
