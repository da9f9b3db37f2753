//! Mending a store that is damaged, or that has lost its memories.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::local::{self, Local};
use super::loss::{Loss, find_loss};
use super::restore::{lock_out_syncs, put_aside_if_damaged, replace_store};
use crate::config::Paths;
use crate::engine::Engine;
use crate::model::Scope;
use crate::store::{Access, Filter, Newer, Restorable, Shelf};

pub enum Repair {
    Salvaged {
        damaged_file: PathBuf,
        memories: usize,
        /// How many of those memories only the newest snapshot had.
        from_snapshot: usize,
    },
    Restored {
        snapshot: String,
    },
    /// The store had this many memories, and there was nothing to restore them from.
    GaveUp {
        memories: u32,
    },
}

/// The result is `None` if nothing was wrong with the store.
pub fn repair(paths: &Paths) -> Result<Option<Repair>> {
    if !paths.workspace.exists() {
        return Ok(None);
    }
    if let Some(salvaged) = salvage(paths)? {
        return Ok(Some(salvaged));
    }
    let loss = find_loss(&Engine::new(paths.clone(), Access::Read)?)?;
    match loss {
        None => Ok(None),
        Some(Loss::Restorable(snapshots)) => restore_first_sound(paths, snapshots).map(Some),
        Some(Loss::Indexed(memories)) => {
            let engine = Engine::new(paths.clone(), Access::Write)?;
            let store = engine.store()?;
            store.write(|| store.settle_loss())?;
            Ok(Some(Repair::GaveUp { memories }))
        }
    }
}

fn restore_first_sound(paths: &Paths, snapshots: Vec<Local>) -> Result<Repair> {
    let mut problems = Vec::new();
    for snapshot in snapshots {
        match Restorable::open(&snapshot.file, &paths.workspace) {
            Ok(sound) => {
                replace_store(paths, &sound, Newer::Keep, &[])?;
                return Ok(Repair::Restored { snapshot: snapshot.name });
            }
            Err(error) => problems.push(format!("{error:#}")),
        }
    }
    Err(anyhow!("no snapshot could be restored: {}", problems.join("; ")))
}

/// Builds a new store from what is left of a damaged one.
fn salvage(paths: &Paths) -> Result<Option<Repair>> {
    let _lock = lock_out_syncs(paths)?;
    let Some(damaged_file) = put_aside_if_damaged(paths)? else { return Ok(None) };
    let engine = Engine::new(paths.clone(), Access::Write)?;
    let store = engine.store()?;
    let count = || store.count(&Filter { shelf: Shelf::Any, ..Filter::new(&Scope::All, &[]) });
    store.salvage(&damaged_file)?;
    let salvaged = count()?;
    let is_usable = |snapshot: &Local| snapshot.taken.may_be_latest() && snapshot.contents.is_some();
    if let Some(newest) = local::list(paths).into_iter().rfind(is_usable) {
        store.salvage(&newest.file)?;
        if let Some(lineage) = newest.contents.and_then(|contents| contents.lineage) {
            store.set_lineage(&lineage)?;
        }
    }
    store.write(|| store.settle_loss())?;
    crate::record::erase_again(&engine)?;
    let memories = count()?;
    Ok(Some(Repair::Salvaged { damaged_file, memories, from_snapshot: memories.saturating_sub(salvaged) }))
}
