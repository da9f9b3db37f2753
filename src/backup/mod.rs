//! Snapshots of the store, here or on a personal remote, and the repair of a damaged store.

pub mod export;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::config::{Paths, keys};
use crate::engine::Engine;
use crate::model::time::HOUR;
use crate::model::{Kind, Origin, Refusal, Scope, Time, stable_hash};
use crate::store::{self, Access, Filter, Restorable, Shelf};
use crate::sync::Remote;
use crate::sys::{deadline::Deadline, files, lock};
use crate::{hosts, record};

const SNAPSHOTS: &str = "snapshots";
const PIECE_BYTES: u64 = 16 << 20;
/// A remote snapshot's last piece is written last, and has this ending.
const LAST: &str = ".last";

/// This ends the name of the copy that a restore takes first. `latest` never means such a copy.
const BEFORE_RESTORE: &str = "-before-restore";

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
        let mut found = files::walk(&paths.snapshots());
        found.sort();
        let snapshot = |file: &PathBuf| {
            Some(Snapshot {
                name: file.file_name()?.to_str()?.strip_suffix(".db")?.to_owned(),
                place: file.display().to_string(),
            })
        };
        return Ok(found.iter().filter_map(snapshot).collect());
    };
    let name = |piece: &String| {
        Some(piece.strip_suffix(LAST)?.rsplit_once('_')?.0[SNAPSHOTS.len() + 1..].to_owned())
    };
    Ok(remote
        .objects
        .list(SNAPSHOTS)?
        .iter()
        .filter_map(name)
        .map(|name| Snapshot { name, place: remote.name.clone() })
        .collect())
}

fn find(paths: &Paths, name: &str, remote: Option<&Remote>) -> Result<Option<Snapshot>> {
    let fits =
        |own: &str| if name == "latest" { !own.ends_with(BEFORE_RESTORE) } else { own.starts_with(name) };
    Ok(list(paths, remote)?.into_iter().rfind(|snapshot| fits(&snapshot.name)))
}

fn pieces(remote: &Remote, name: &str) -> Result<Vec<String>> {
    Ok(remote
        .objects
        .list(SNAPSHOTS)?
        .into_iter()
        .filter(|piece| piece.starts_with(&format!("{SNAPSHOTS}/{name}_")))
        .collect())
}

fn upload(remote: &Remote, file: &Path, name: &str) -> Result<()> {
    let mut reader = std::fs::File::open(file)?;
    let count = files::size(file).div_ceil(PIECE_BYTES);
    for number in 1..=count {
        let ending = if number == count { LAST } else { "" };
        let piece = format!("{SNAPSHOTS}/{name}_{number:06}{ending}");
        let mut bytes = Vec::new();
        (&mut reader).take(PIECE_BYTES).read_to_end(&mut bytes)?;
        remote.objects.put(&piece, &remote.key.seal(&piece, &bytes)?)?;
    }
    Ok(())
}

/// The names of this device's snapshots on a remote end with this mark, so that it deletes only its own.
fn device_mark(paths: &Paths) -> String {
    let created = std::fs::metadata(&paths.workspace).and_then(|meta| meta.created()).ok();
    let created = crate::sys::stamp::of_time(created);
    format!("-{:08x}", stable_hash(&format!("{} {created}", paths.workspace.display())) >> 32)
}

/// Takes a snapshot, and deletes the oldest beyond `backup.keep`. One that goes to a remote is kept here too.
pub fn create(engine: &Engine, remote: Option<&Remote>) -> Result<Snapshot> {
    let paths = &engine.paths;
    let keep = engine.config.get(keys::BACKUP_KEEP);
    ensure!(paths.store().exists(), "there is no store yet");
    engine.store()?.drain_spool()?;
    let file = engine.store()?.snapshot(&paths.snapshots(), "")?;
    let mut name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    for old in list(paths, None)?.iter().rev().skip(keep) {
        files::remove_if_present(old.place.as_ref())?;
    }
    if let Some(remote) = remote {
        let mark = device_mark(paths);
        name += &mark;
        upload(remote, &file, &name)?;
        for old in list(paths, Some(remote))?.iter().filter(|old| old.name.ends_with(&mark)).rev().skip(keep)
        {
            // The last piece goes first, so that a half-deleted snapshot is no longer listed.
            for piece in pieces(remote, &old.name)?.iter().rev() {
                remote.objects.delete(piece)?;
            }
        }
    }
    Ok(Snapshot { name, place: remote.map_or(file.display().to_string(), |remote| remote.name.clone()) })
}

pub fn is_due(engine: &Engine) -> bool {
    let hours = engine.config.get(keys::BACKUP_HOURS);
    if hours <= 0 {
        return false;
    }
    let newest = list(&engine.paths, None).unwrap_or_default().pop();
    let taken_at = newest.and_then(|newest| files::modified(newest.place.as_ref()));
    taken_at.is_none_or(|at| (Time::now().0 - at.0).abs() >= hours * HOUR)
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

fn is_damaged(paths: &Paths) -> Result<bool> {
    match Engine::new(paths.clone(), Access::Read)?.store().and_then(store::Store::check_fully) {
        Err(error) if !store::is_damage(&error) => Err(error),
        outcome => Ok(outcome.is_err()),
    }
}

/// Moves the store's files to a folder of their own, and returns the store's new path.
fn put_aside(paths: &Paths) -> Result<PathBuf> {
    let folder =
        paths.workspace.join(format!("damaged-{}", Time::now().timestamp().strftime("%Y%m%d-%H%M%S%.3f")));
    files::create_private_dir(&folder)?;
    for ending in ["db-shm", "db-wal", "db"] {
        let file = paths.store().with_extension(ending);
        if file.exists() {
            std::fs::rename(&file, folder.join(file.file_name().unwrap_or_default()))?;
        }
    }
    Ok(folder.join("memory.db"))
}

fn has_enforced_rule(paths: &Paths) -> Result<bool> {
    let engine = Engine::new(paths.clone(), Access::Read)?;
    let rule_kinds: Vec<Kind> = Kind::ALL.iter().copied().filter(|kind| kind.is_rule()).collect();
    let live_rules = engine.store()?.list(&Filter::new(&Scope::All, &rule_kinds), usize::MAX)?;
    Ok(live_rules.iter().any(|rule| rule.is_enforced()))
}

/// Restoring a snapshot or leaving a workspace sets every memory aside without passing through `record`, so it
/// could lift an enforced rule.
pub fn check_may_set_store_aside(paths: &Paths) -> Result<()> {
    if hosts::shell::origin() == Origin::User {
        return Ok(());
    }
    match has_enforced_rule(paths) {
        Ok(false) => Ok(()),
        Ok(true) => {
            let message = "that could lift a rule that the user enforces, so only the user can do it, in their own terminal";
            Err(Refusal::Forbidden(message.to_owned()).into())
        }
        // Rules that cannot be read are not being enforced, and a restore is the way to get them back.
        Err(error) if store::is_damage(&error) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Replaces the store with a snapshot, and returns the path at which the replaced store is kept. `name` is
/// a snapshot's name, the start of one, `latest` or a file.
pub fn restore(paths: &Paths, name: &str, remote: Option<&Remote>) -> Result<PathBuf> {
    let found = find(paths, name, remote)?;
    let _lock = lock::acquire(&paths.workspace.join("sync.lock"), Deadline::NONE)?;
    let mut download = tempfile::Builder::new().prefix(files::DRAFT).tempfile_in(&paths.workspace)?;
    let file = match (found, remote) {
        (Some(found), Some(remote)) => {
            for piece in pieces(remote, &found.name)? {
                let plain = remote.objects.get(&piece)?.and_then(|sealed| remote.key.open(&piece, &sealed));
                download.write_all(
                    &plain.with_context(|| format!("{piece} is damaged; try an older snapshot"))?,
                )?;
            }
            download.path().to_owned()
        }
        (Some(found), None) => found.place.into(),
        (None, _) => {
            let file = paths.expand(name);
            ensure!(file.is_file(), "there is no such snapshot; see `pmb snapshot list`");
            file
        }
    };
    let snapshot = Restorable::open(&file, &paths.workspace)?;
    check_may_set_store_aside(paths)?;
    let damaged_file = if is_damaged(paths)? { Some(put_aside(paths)?) } else { None };
    let engine = Engine::new(paths.clone(), Access::Write)?;
    let store = engine.store()?;
    let before = match damaged_file {
        Some(file) => file,
        None => store.snapshot(&paths.snapshots(), BEFORE_RESTORE)?,
    };
    store.restore_from(&snapshot)?;
    erase_again(&engine)?;
    Ok(before)
}

/// What was erased since a snapshot stays erased, with its traces.
fn erase_again(engine: &Engine) -> Result<()> {
    let store = engine.store()?;
    let mut returned = Vec::new();
    for ulid in store.erased_for_good()? {
        returned.extend(store.memory_by_ulid(&ulid)?);
    }
    if !returned.is_empty() {
        record::erase(engine, record::Actor::Naming(Origin::User), &returned)?;
    }
    Ok(())
}

#[derive(Serialize)]
pub struct Salvage {
    pub damaged_file: PathBuf,
    pub memories: usize,
    /// How many of those memories only the newest snapshot had.
    pub from_snapshot: usize,
}

/// Builds a new store from what is left of a damaged one. The result is `None` if the store is sound.
pub fn salvage(paths: &Paths) -> Result<Option<Salvage>> {
    if !is_damaged(paths)? {
        return Ok(None);
    }
    let damaged_file = put_aside(paths)?;
    let engine = Engine::new(paths.clone(), Access::Write)?;
    let store = engine.store()?;
    let count = || store.count(&Filter { shelf: Shelf::Any, ..Filter::new(&Scope::All, &[]) });
    store.salvage(&damaged_file)?;
    let salvaged = count()?;
    if let Some(newest) = find(paths, "latest", None)? {
        store.salvage(newest.place.as_ref())?;
    }
    erase_again(&engine)?;
    Ok(Some(Salvage { damaged_file, memories: count()?, from_snapshot: count()?.saturating_sub(salvaged) }))
}
