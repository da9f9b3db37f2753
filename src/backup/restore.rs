//! Replacing the store with a snapshot, or with a copy of a store, a workspace or a whole home.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{local, uploaded};
use crate::config::Paths;
use crate::engine::Engine;
use crate::model::{Kind, Origin, Refusal, Scope};
use crate::store::{self, Access, Filter, Newer, Restorable, Spool, Taken};
use crate::sync::Remote;
use crate::sys::names::STORE;
use crate::sys::{deadline::Deadline, files, lock};
use crate::{hosts, record};

const NO_SUCH_SNAPSHOT: &str = "there is no such snapshot; see `pmb snapshot list`";

/// Picks the snapshot that has this name, or else the newest that `name` can mean. The list is oldest first.
fn pick<'a, T>(snapshots: &'a [T], name: &str, describe: impl Fn(&T) -> (String, Taken)) -> Option<&'a T> {
    let newest = |fits: &dyn Fn(&str, Taken) -> bool| {
        snapshots.iter().rfind(|snapshot| {
            let (own, taken) = describe(snapshot);
            fits(&own, taken)
        })
    };
    match name {
        "" => None,
        "latest" => newest(&|_, taken| taken.may_be_latest()),
        _ => newest(&|own, _| own == name).or_else(|| newest(&|own, _| own.starts_with(name))),
    }
}

/// Finds the store in a copy of a workspace, of pmb's home, or of the user's.
fn store_in(paths: &Paths, folder: &Path) -> Result<PathBuf> {
    if folder.join(STORE).is_file() {
        return Ok(folder.join(STORE));
    }
    let home = if folder.join(".pmb").is_dir() { folder.join(".pmb") } else { folder.to_owned() };
    let namesake = home.join(&paths.workspace_name).join(STORE);
    if namesake.is_file() {
        return Ok(namesake);
    }
    let entries = std::fs::read_dir(&home).with_context(|| format!("cannot read {}", home.display()))?;
    let mut stores: Vec<PathBuf> = entries.flatten().map(|entry| entry.path().join(STORE)).collect();
    stores.retain(|store| store.is_file());
    match &stores[..] {
        [only] => Ok(only.clone()),
        [] => {
            bail!("{} holds no {STORE}; name a snapshot's file, or see `pmb snapshot list`", folder.display())
        }
        _ => bail!(
            "{} holds several workspaces, and none is called {}; name the folder of one",
            home.display(),
            paths.workspace_name
        ),
    }
}

/// Finds the file that `name` means on this machine. A path wins over the mere start of a snapshot's name.
fn find_file(paths: &Paths, name: &str) -> Result<PathBuf> {
    let snapshots = local::list(paths);
    let named = pick(&snapshots, name, |snapshot| (snapshot.name.clone(), snapshot.taken));
    let path = paths.expand(name);
    match named {
        Some(snapshot) if name == "latest" || name == snapshot.name => Ok(snapshot.file.clone()),
        _ if path.is_file() => Ok(path),
        Some(snapshot) => Ok(store_in(paths, &path).unwrap_or_else(|_| snapshot.file.clone())),
        None if path.is_dir() && !name.is_empty() => store_in(paths, &path),
        None => {
            let by_file_name = snapshots.iter().find(|snapshot| format!("{}.db", snapshot.name) == name);
            Ok(by_file_name.context(NO_SUCH_SNAPSHOT)?.file.clone())
        }
    }
}

/// Replaces the store with a snapshot, and returns the path at which the replaced store is kept. `name` is
/// a snapshot's name, the start of one, `latest`, a file or a folder.
pub fn restore(paths: &Paths, name: &str, remote: Option<&Remote>) -> Result<PathBuf> {
    if let Some(remote) = remote {
        let snapshots = uploaded::list(remote)?;
        if let Some(snapshot) = pick(&snapshots, name, |snapshot| (snapshot.name(), snapshot.taken)) {
            let mut download = tempfile::Builder::new().prefix(files::DRAFT).tempfile_in(&paths.workspace)?;
            snapshot.download(remote, &mut download)?;
            let snapshot = Restorable::open(download.path(), &paths.workspace)?;
            return replace_store(paths, &snapshot, Newer::SetAside, &[]);
        }
        ensure!(paths.expand(name).is_file(), NO_SUCH_SNAPSHOT);
    }
    let file = if remote.is_some() { paths.expand(name) } else { find_file(paths, name)? };
    files::create_private_dir(&paths.workspace)?;
    let snapshot = Restorable::open(&files::resolve(&file), &paths.workspace)?;
    replace_store(paths, &snapshot, Newer::SetAside, &spooled_beside(paths, &file))
}

/// Lists the hooks' writes that were still waiting when a live workspace was copied.
fn spooled_beside(paths: &Paths, file: &Path) -> Vec<PathBuf> {
    let Some(folder) = file.parent().filter(|_| file.ends_with(STORE)) else { return Vec::new() };
    if files::resolve(folder) == files::resolve(&paths.workspace) {
        return Vec::new();
    }
    let mut copied = paths.clone();
    copied.workspace = folder.to_owned();
    Spool::new(&copied).files()
}

pub(super) fn replace_store(
    paths: &Paths,
    snapshot: &Restorable,
    newer: Newer,
    spooled: &[PathBuf],
) -> Result<PathBuf> {
    let _lock = lock_out_syncs(paths)?;
    check_may_set_store_aside(paths)?;
    let damaged_file = put_aside_if_damaged(paths)?;
    let engine = Engine::new(paths.clone(), Access::Write)?;
    let store = engine.store()?;
    // What hooks spool from now on waits for the restored store. A damaged store's spool waits for it too.
    let keep_in = damaged_file.is_none().then(|| paths.snapshots());
    if keep_in.is_some() && !store.may_have_lost_memories()? {
        store.drain_spool()?;
    }
    let saved = store.restore_from(snapshot, newer, keep_in.as_deref())?;
    for file in spooled {
        let copy = paths.spool().join(file.file_name().unwrap_or_default());
        if let Ok(writes) = std::fs::read(file) {
            files::write_atomic(&copy, &writes)?;
        }
    }
    record::erase_again(&engine)?;
    saved.or(damaged_file).context("the former store was not kept")
}

/// The lock also keeps two restores or repairs apart.
pub(super) fn lock_out_syncs(paths: &Paths) -> Result<Option<lock::Lock>> {
    lock::acquire(&paths.sync_lock(), Deadline::NONE)
}

/// Moves a damaged store's files to a folder of their own, and returns the store's new path.
pub(super) fn put_aside_if_damaged(paths: &Paths) -> Result<Option<PathBuf>> {
    let checked = Engine::new(paths.clone(), Access::Read)?.store().and_then(store::Store::check_fully);
    match checked {
        Ok(()) => Ok(None),
        Err(error) if store::is_damage(&error) => {
            Ok(Some(store::put_aside(&paths.store(), &["db-shm", "db-wal", "db"])?.join(STORE)))
        }
        Err(error) => Err(error),
    }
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
