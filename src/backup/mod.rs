//! Snapshots of the store, here or on a personal remote. This file takes them and limits their number.

pub mod export;
mod local;
mod loss;
mod repair;
mod restore;
mod uploaded;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde::Serialize;

pub use loss::find_loss;
pub use repair::{Repair, repair};
pub use restore::{check_may_set_store_aside, restore};

use crate::config::{Paths, keys};
use crate::engine::Engine;
use crate::model::Time;
use crate::model::time::HOUR;
use crate::store::{Occasion, Taken};
use crate::sync::Remote;
use crate::sys::files;

#[derive(Serialize)]
pub struct Snapshot {
    pub name: String,
    /// The snapshot's file, or the name of the remote that holds it.
    pub place: String,
}

pub fn remote(paths: &Paths, name: &str) -> Result<Remote> {
    let remote = Remote::named(paths, Some(name))?;
    ensure!(remote.team.is_none(), "a snapshot holds all your memories, so it cannot go to a team's remote");
    remote.check()?;
    Ok(remote)
}

/// Lists the snapshots here or on a remote, oldest first.
pub fn list(paths: &Paths, remote: Option<&Remote>) -> Result<Vec<Snapshot>> {
    let Some(remote) = remote else {
        let row =
            |found: local::Local| Snapshot { name: found.name, place: found.file.display().to_string() };
        return Ok(local::list(paths).into_iter().map(row).collect());
    };
    let row = |found: &uploaded::Uploaded| Snapshot { name: found.name(), place: remote.name.clone() };
    Ok(uploaded::list(remote)?.iter().map(row).collect())
}

/// Picks the snapshots to delete from a list that is oldest first. Each occasion has its own `keep`, so that
/// copies of a bad state never push the good ones out. The new snapshot stays, whatever the clock said.
fn beyond_limit<T>(snapshots: &[T], taken: impl Fn(&T) -> Taken, new: Taken, keep: usize) -> Vec<&T> {
    let mut counts = HashMap::from([(new.occasion, 1)]);
    let mut old = Vec::new();
    for snapshot in snapshots.iter().rev().filter(|snapshot| taken(snapshot) != new) {
        let count = counts.entry(taken(snapshot).occasion).or_insert(0);
        *count += 1;
        let is_needed =
            new.occasion == Occasion::AfterLoss && taken(snapshot).occasion != Occasion::AfterLoss;
        if *count > keep && !is_needed {
            old.push(snapshot);
        }
    }
    old
}

/// Takes a snapshot, and deletes the oldest beyond `backup.keep`. One that goes to a remote is kept here too.
pub fn create(engine: &Engine, remote: Option<&Remote>) -> Result<Snapshot> {
    let paths = &engine.paths;
    let keep = engine.config.get(keys::BACKUP_KEEP);
    ensure!(paths.store().exists(), "there is no store yet");
    let store = engine.store()?;
    store.drain_spool()?;
    let occasion = if find_loss(engine)?.is_some() { Occasion::AfterLoss } else { Occasion::Ordinary };
    let (file, taken) = store.snapshot(&paths.snapshots(), occasion)?;
    local::delete_old(paths, &store.lineage()?, taken, keep)?;
    let Some(remote) = remote else {
        return Ok(Snapshot { name: taken.name(), place: file.display().to_string() });
    };
    let new = uploaded::upload(paths, remote, &file, taken)?;
    uploaded::delete_old(remote, &new, keep)?;
    Ok(Snapshot { name: new.name(), place: remote.name.clone() })
}

pub fn is_due(engine: &Engine) -> bool {
    let hours = engine.config.get(keys::BACKUP_HOURS);
    // A store that has never had a memory is not worth a snapshot, which would be the latest on the remote.
    if hours <= 0 || engine.store().and_then(|store| store.last_seq()).is_ok_and(|last| last == 0) {
        return false;
    }
    let is_recent = |at: Time| (Time::now().0 - at.0).abs() < hours * HOUR;
    !local::scheduled_files(&engine.paths).iter().any(|file| files::modified(file).is_some_and(is_recent))
}

/// Takes the scheduled snapshot. A remote that cannot be reached does not stop the local copy.
pub fn create_scheduled(engine: &Engine) -> Result<()> {
    let name = engine.config.get(keys::BACKUP_REMOTE);
    let chosen = if name.is_empty() { Ok(None) } else { remote(&engine.paths, &name).map(Some) };
    match chosen {
        Ok(remote) => create(engine, remote.as_ref()).map(drop),
        Err(unreachable) => {
            create(engine, None)?;
            Err(unreachable)
        }
    }
}
