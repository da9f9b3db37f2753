//! The chores that hooks leave for later.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::{Paths, keys};
use crate::engine::Engine;
use crate::index::Progress;
use crate::ingest::repo::follow;
use crate::model::Time;
use crate::model::time::DAY;
use crate::record::{self, Actor};
use crate::session::{conversation, runs, turns};
use crate::store::{self, Access, Service};
use crate::sys::faults::{FaultKind, FaultLog};
use crate::sys::{deadline::Deadline, files, process};
use crate::teach::{repeats, unread};
use crate::tidy::dedupe;

/// A command indexes this many changes itself, and leaves more to a child.
const QUICK_BACKLOG: i64 = 100;
/// An agent counts as at work for this long after its last event.
const AT_WORK_MINUTES: u32 = 2;
/// A turn of a session that goes on gets its vectors after this long.
const MAX_WAIT_MINUTES: u32 = 60;

/// Tends the journal and updates the indexes. If another process is indexing, this one waits until
/// `patience` ends and then leaves the work to the other.
pub fn run(engine: &Engine, patience: Deadline, progress: Progress) -> Result<()> {
    let store = engine.store()?;
    // Trouble with the journal must not keep the indexes behind.
    let tended = tend_journal(engine);
    let indexes = engine.indexes()?;
    let indexed = indexes.catch_up(patience, progress);
    let noted = note_outage(engine, indexed.as_ref().err());
    indexed.and(noted)?;
    // The check reads the new notes' vectors, so it is left to whoever finishes indexing.
    if engine.config.get(keys::DEDUP) && indexes.backlog()? == (0, 0) && dedupe::check_new(engine)? {
        indexes.catch_up(patience, progress)?;
    }
    store.checkpoint().and(tended)
}

/// Keeps why the embedding provider failed, for `pmb doctor` and the dashboard, until the vectors have caught up.
fn note_outage(engine: &Engine, error: Option<&anyhow::Error>) -> Result<()> {
    if engine.encoders().service().is_none() {
        return Ok(());
    }
    match error {
        Some(error) if !store::is_fault(error) => {
            let problem = engine.redactor()?.clean_and_shorten(&format!("{error:#}"), 500);
            engine.store()?.set_outage(Service::Embedding, Some(&problem))
        }
        None if engine.indexes()?.backlog()?.1 == 0 => engine.store()?.set_outage(Service::Embedding, None),
        _ => Ok(()),
    }
}

fn tend_journal(engine: &Engine) -> Result<()> {
    let store = engine.store()?;
    store.drain_spool()?;
    store.index_notes_with_paths()?;
    store.add_lookups()?;
    unread::learn_from_all(engine)?;
    turns::settle_overdue(engine)?;
    conversation::complete_ended_sessions(engine)?;
    runs::keep_from_journal(engine)?;
    repeats::propose_from_journal(engine)?;
    for memory in store.expired()? {
        record::archive(engine, Actor::CHORE, &memory)?;
    }
    crate::reminders::write_pending(engine)?;
    remove_old_drafts(&engine.paths);
    let oldest = Time::now().minus(engine.config.get(keys::JOURNAL_DAYS) * DAY);
    while store.write(|| store.expire_journal(oldest))? {}
    let oldest = Time::now().minus(engine.config.get(keys::CONVERSATION_DAYS) * DAY);
    while store.may_have_turns()? && store.write(|| store.expire_turns(oldest))? {}
    if store.has_long_wal() { store.checkpoint() } else { Ok(()) }
}

/// Removes the files that killed processes have left half written.
fn remove_old_drafts(paths: &Paths) {
    let folders = [paths.workspace.clone(), paths.snapshots(), paths.spool()];
    for entry in folders.iter().flat_map(std::fs::read_dir).flatten().flatten() {
        let path = entry.path();
        let is_draft = entry.file_name().to_string_lossy().starts_with(files::DRAFT)
            || (path.starts_with(paths.spool())
                && path.extension().is_none()
                && crate::config::own_files::is_workspace_file(&paths.workspace, &path));
        if is_draft && files::age(&path).is_some_and(|age| age > Duration::from_hours(24)) {
            let _ = files::remove_if_present(&path);
        }
    }
}

pub fn run_if_free(engine: &Engine) -> Result<()> {
    run(engine, Deadline::after(Duration::ZERO), &|_, _| ())
}

/// Does the chores away from the user. Nobody reads the output, so a failure goes to the fault log.
pub fn run_as_child(paths: &Paths) -> Result<()> {
    logging_faults(paths, |engine| {
        // The slow chores run even if the quick ones have failed.
        let quick =
            crate::memd::take_in_waiting(engine).and(follow::read_changed(engine)).and(run_if_free(engine));
        quick.and(sort_vectors(engine)).and(run_slow_chores(engine))
    })
}

/// The background process runs this function. It alone has the time for the conversations' vectors.
pub fn run_detached(paths: &Paths) -> Result<()> {
    run_as_child(paths)?;
    logging_faults(paths, |engine| {
        let indexes = engine.indexes()?;
        if may_vectors_wait(engine)? {
            return Ok(());
        }
        indexes.shrink_turn_indexes()?;
        indexes.catch_up_turn_vectors(Deadline::after(Duration::ZERO), &|_, _| ())
    })
}

/// While an agent is at work, its turns are found by their words, and the cores are left to it. The end of the
/// session replaces those turns with its transcript's, so their vectors would be made twice.
fn may_vectors_wait(engine: &Engine) -> Result<bool> {
    let store = engine.store()?;
    let Some(last) = store.events_since(Time::minutes_ago(AT_WORK_MINUTES), 1)?.pop() else {
        return Ok(false);
    };
    if store.ended_at(&last.event.session)? >= Some(last.event.at) {
        return Ok(false);
    }
    let first_without = engine.indexes()?.first_turn_without_vectors()?;
    Ok(first_without.is_some_and(|turn| turn.started_at > Time::minutes_ago(MAX_WAIT_MINUTES)))
}

fn logging_faults(paths: &Paths, chores: impl FnOnce(&Engine) -> Result<()>) -> Result<()> {
    // The home may have been deleted since the hook ran, and must not come back.
    if !paths.workspace.exists() {
        return Ok(());
    }
    let engine = Engine::new(paths.clone(), Access::Write)?;
    if let Err(error) = chores(&engine)
        && !store::is_busy(&error)
        && paths.workspace.exists()
    {
        let kind = if store::is_fault(&error) { FaultKind::Failure } else { FaultKind::Setback };
        FaultLog::new(&paths.workspace).add_as(
            kind,
            "catch-up",
            &engine.redactor()?.clean_and_shorten(&format!("{error:#}"), 400),
        );
    }
    Ok(())
}

fn sort_vectors(engine: &Engine) -> Result<()> {
    if engine.indexes()?.sort_vectors(Deadline::after(Duration::ZERO))? {
        // A writer that found the lock taken has left its changes to this process.
        run_if_free(engine)?;
    }
    Ok(())
}

fn run_slow_chores(engine: &Engine) -> Result<()> {
    if super::slow::run(engine)? {
        // The slow chores may have written memories, which the indexes must follow.
        run_if_free(engine)?;
    }
    Ok(())
}

/// Starts a detached, low-priority child that does the chores and exits.
pub fn start(paths: &Paths) -> Result<()> {
    start_child(paths, &["catch-up"]).context("cannot start the indexer")
}

pub fn start_child(paths: &Paths, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new(process::own_program()?);
    command
        .args(paths.as_flags())
        .args(arguments)
        .env("PMB_HOME", &paths.home)
        .env("PMB_MODEL_DIR", &paths.models);
    Ok(process::spawn_detached(&mut command)?)
}

/// Has the indexes rebuilt if a search met those of a store that has been replaced. The search was answered
/// from the store, so a failure here is no reason to fail it.
pub fn after_search(engine: &Engine) {
    if engine.indexes().and_then(|indexes| indexes.are_of_another_store()).unwrap_or(false) {
        let _ = start(&engine.paths);
    }
}

/// Updates the indexes after a command has written, and leaves anything slow to a background process.
pub fn after_write(engine: &Engine) -> Result<()> {
    let (words, vectors) = engine.indexes()?.backlog()?;
    let is_remote = engine.encoders().service().is_some() && vectors > 0;
    if words.max(vectors) > QUICK_BACKLOG || is_remote {
        engine.indexes()?.catch_up_words(Deadline::after(Duration::ZERO))?;
    } else {
        run_if_free(engine)?;
    }
    let has_new_turns = engine.indexes()?.turn_backlog()?.1 > 0;
    let has_slow_index_work = has_new_turns || engine.indexes()?.has_unsorted_vectors()?;
    if vectors > QUICK_BACKLOG || is_remote || has_slow_index_work || super::slow::is_wanted(engine) {
        start(&engine.paths)
    } else {
        Ok(())
    }
}
