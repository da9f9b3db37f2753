//! Sync through a place that only stores objects. Each device adds immutable batches of records, and reads
//! those that it has not read yet. docs/team.md describes the format.

mod cipher;
mod content;
mod history;
mod merge;
#[cfg(test)]
mod model_tests;
mod projects;
mod receiving;
pub mod remote;
mod replica;
mod sending;
mod session;
#[cfg(test)]
mod tests;
mod version;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

pub use remote::Remote;
pub use session::Report;

use crate::engine::Engine;
use crate::model::Time;
use crate::sys::{deadline::Deadline, faults::FaultLog, files, lock, names};
use replica::{MUST_WIPE, Replica};
use session::Session;

/// This file exists while a background sync has been asked for and has not started.
fn request_file(engine: &Engine) -> PathBuf {
    engine.paths.workspace.join(names::SYNC_REQUEST)
}

/// Sends and receives, after waiting for any other sync to end. With `compacts` it also purges the remote of
/// old versions and of what was erased.
pub fn run(engine: &Engine, remote: &Remote, compacts: bool) -> Result<Report> {
    let lock = lock::acquire(&engine.paths.sync_lock(), Deadline::NONE)?;
    // After a failure the user gets the error at once, and any request is left for the next sync.
    let report = exchange(engine, remote, compacts)?;
    drop(lock);
    serve_requests(engine)?;
    Ok(report)
}

/// Syncs with every remote, and never waits for the lock. If another process is syncing, that process goes
/// again when it has finished, however many requests it got meanwhile.
pub fn run_in_background(engine: &Engine) -> Result<()> {
    let request = request_file(engine);
    files::touch(&request).with_context(|| format!("cannot write {}", request.display()))?;
    serve_requests(engine)
}

/// A request is written before the lock is tried, and looked for after the lock is released. In that order,
/// either the process that asked or the one that held the lock is sure to see it.
fn serve_requests(engine: &Engine) -> Result<()> {
    while request_file(engine).exists() {
        let Some(_lock) = lock::try_acquire(&engine.paths.sync_lock())? else { break };
        files::remove_if_present(&request_file(engine))?;
        for remote in Remote::all(&engine.paths)? {
            if let Err(error) = exchange(engine, &remote, false) {
                FaultLog::new(&engine.paths.workspace).add("sync", &redacted(engine, &error)?);
            }
        }
    }
    Ok(())
}

fn exchange_and_wipe(engine: &Engine, remote: &Remote, compacts: bool) -> Result<Report> {
    let store = engine.store()?;
    let report = Session::open(engine, remote)?.run(compacts)?;
    if store.meta(MUST_WIPE)? == Some(true) {
        engine.indexes()?.purge()?;
        store.wipe_deleted()?;
        store.write(|| store.set_meta(MUST_WIPE, false))?;
    }
    ensure!(
        report.problems.is_empty(),
        "all is in step except {}. If that lasts, run `pmb sync compact` on the device that wrote it",
        crate::text::shorten(&report.problems.join("; "), 600)
    );
    store.write(|| {
        store.set_meta(&problem_key(remote), "")?;
        store.set_meta(&format!("sync:{}:at", remote.name), Time::now())
    })?;
    Ok(report)
}

/// Keeps a failure for `pmb sync status` to show. The caller holds the sync lock.
fn exchange(engine: &Engine, remote: &Remote, compacts: bool) -> Result<Report> {
    let outcome = exchange_and_wipe(engine, remote, compacts);
    if let Err(error) = &outcome {
        let store = engine.store()?;
        let problem = redacted(engine, error)?;
        // This write may fail too, because the store itself may be what failed.
        let _ = store.write(|| store.set_meta(&problem_key(remote), &problem));
    }
    outcome.with_context(|| format!("sync with {} ({})", remote.name, remote.objects))
}

fn redacted(engine: &Engine, error: &anyhow::Error) -> Result<String> {
    Ok(engine.redactor()?.clean_and_shorten(&format!("{error:#}"), 400))
}

fn problem_key(remote: &Remote) -> String {
    format!("sync:{}:problem", remote.name)
}

/// Tells why the last sync failed, if it did.
pub fn last_problem(engine: &Engine, remote: &Remote) -> Result<Option<String>> {
    Ok(engine.store()?.meta::<String>(&problem_key(remote))?.filter(|problem| !problem.is_empty()))
}

pub fn last_run(engine: &Engine, remote: &Remote) -> Result<Option<Time>> {
    engine.store()?.meta(&format!("sync:{}:at", remote.name))
}

/// Saves the remote, and has every memory staged again, because the choice of what to share may be new.
pub fn adopt(engine: &Engine, remote: &Remote, is_new_place: bool) -> Result<()> {
    let store = engine.store()?;
    let _lock = lock::acquire(&engine.paths.sync_lock(), Deadline::NONE)?;
    store.write(|| {
        if is_new_place {
            store.forget_remote(&remote.name)
        } else {
            store.set_meta(&Replica::staged_key(remote), 0)
        }
    })?;
    remote.save(&engine.paths)
}
