//! What the store notes about a former store in its place, whose memories it may lack.

use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;

use super::Store;
use crate::sys::names;

/// This is true in a store that began where another had been, and false once that has been looked into.
const IS_SUSPECTED: &str = "loss:suspected";
const IS_TOLD: &str = "loss:told";
/// How many memories the former store's index held. The number outlives that index.
const INDEXED: &str = "loss:indexed";

/// Marks a new store if a former one has left snapshots or indexes beside it.
pub(super) fn note_if_successor(db: &Connection, path: &Path) -> Result<()> {
    let has_files =
        |name| std::fs::read_dir(path.with_file_name(name)).is_ok_and(|mut all| all.next().is_some());
    if has_files(names::SNAPSHOTS) || has_files(names::INDEXES) {
        db.execute("INSERT INTO meta VALUES (?, true)", [IS_SUSPECTED])?;
    }
    Ok(())
}

impl Store {
    /// A quick first test. A store whose memories were all erased fails it, since erasures are changes too.
    pub fn may_have_lost_memories(&self) -> Result<bool> {
        match self.meta(IS_SUSPECTED)? {
            Some(is_suspected) => Ok(is_suspected),
            None => Ok(self.last_seq()? == 0),
        }
    }

    /// Tells whether the store has this memory, or has deleted it.
    pub fn has_known(&self, ulid: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM memories WHERE ulid = ?1 UNION ALL SELECT 1 FROM tombstones WHERE ulid = ?1";
        Ok(self.value::<bool>(sql, [ulid])?.is_some())
    }

    pub fn formerly_indexed(&self) -> Result<u32> {
        Ok(self.meta(INDEXED)?.unwrap_or(0))
    }

    pub fn set_formerly_indexed(&self, memories: u32) -> Result<()> {
        self.set_meta(IS_SUSPECTED, true)?;
        self.set_meta(INDEXED, memories)
    }

    pub fn is_loss_told(&self) -> Result<bool> {
        Ok(self.meta(IS_TOLD)?.unwrap_or(false))
    }

    pub fn set_loss_told(&self) -> Result<()> {
        self.set_meta(IS_SUSPECTED, true)?;
        self.set_meta(IS_TOLD, true)
    }

    /// Accepts the store as it is, even if it is empty.
    pub fn settle_loss(&self) -> Result<()> {
        self.run("DELETE FROM meta WHERE key IN (?, ?, ?)", [IS_SUSPECTED, IS_TOLD, INDEXED])?;
        if self.last_seq()? == 0 { self.set_meta(IS_SUSPECTED, false) } else { Ok(()) }
    }
}
