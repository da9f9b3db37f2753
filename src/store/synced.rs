//! What sync knows of each memory.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::memories::{self, COLUMNS};
use super::{Json, Store};
use crate::model::Memory;

pub struct Synced<V> {
    pub version: V,
    pub hash: i64,
    pub dirty: bool,
}

pub enum Changed {
    Stored(Box<Memory>),
    /// The memory's ULID, and whether it was erased for good, so that its text must never come in again.
    Deleted(String, bool),
}

impl Store {
    /// Whether any remote has the memory, or is about to get it.
    pub fn is_synced(&self, ulid: &str) -> Result<bool> {
        Ok(self.value::<bool>("SELECT 1 FROM synced WHERE ulid = ?", [ulid])?.is_some())
    }

    pub fn synced<V: DeserializeOwned>(&self, remote: &str, ulid: &str) -> Result<Option<Synced<V>>> {
        self.one(
            "SELECT version, hash, dirty FROM synced WHERE remote = ? AND ulid = ?",
            [remote, ulid],
            |row| Ok(Synced { version: row.get::<_, Json<V>>(0)?.0, hash: row.get(1)?, dirty: row.get(2)? }),
        )
    }

    pub fn set_synced(&self, remote: &str, ulid: &str, state: &Synced<impl Serialize>) -> Result<()> {
        let values = params![remote, ulid, Json(&state.version), state.hash, state.dirty];
        self.run("INSERT OR REPLACE INTO synced VALUES (?, ?, ?, ?, ?)", values).map(drop)
    }

    pub fn dirty_ulids(&self, remote: &str, limit: u32) -> Result<Vec<String>> {
        let sql = "SELECT ulid FROM synced INDEXED BY synced_dirty WHERE remote = ? AND dirty LIMIT ?";
        self.all(sql, params![remote, limit], |row| row.get(0))
    }

    /// Tells whether a memory was erased on another device, even if it was never stored on this one.
    pub fn is_erased_on_a_remote(&self, ulid: &str) -> Result<bool> {
        // The query steps from remote to remote, since the table's key starts with the remote's name.
        let sql = "WITH RECURSIVE remotes (name) AS (SELECT min(remote) FROM synced UNION ALL \
            SELECT (SELECT min(remote) FROM synced WHERE remote > name) FROM remotes WHERE name IS NOT NULL) \
            SELECT 1 FROM remotes CROSS JOIN synced ON remote = name AND ulid = ? \
            WHERE version ->> '$.version.state' = 'erased'";
        Ok(self.value::<bool>(sql, [ulid])?.is_some())
    }

    pub fn mark_all_dirty(&self, remote: &str) -> Result<()> {
        self.run("UPDATE synced SET dirty = 1 WHERE remote = ?", [remote]).map(drop)
    }

    /// Marks each memory that depends on a batch which `source` no longer lists, and returns their number. The
    /// first release did not note a memory's batches, so any loss may concern what it synced.
    pub fn mark_lost_dirty(&self, remote: &str, source: &str) -> Result<usize> {
        let sql = "UPDATE synced SET dirty = 1 WHERE remote = ? AND NOT dirty \
            AND (coalesce(json_array_length(version, '$.batches'), 0) = 0 \
                OR EXISTS (SELECT 1 FROM json_each(version, '$.batches') AS batch \
                    WHERE NOT EXISTS (SELECT 1 FROM sources WHERE source = ? AND part = batch.value)))";
        self.run(sql, [remote, source])
    }

    /// Pairs of a project's id and one of its keys, with the most recently seen keys first.
    pub fn all_project_keys(&self) -> Result<Vec<(String, String)>> {
        self.all("SELECT project, key FROM project_keys ORDER BY stamp DESC, key", [], |row| row.try_into())
    }

    pub fn forget_remote(&self, remote: &str) -> Result<()> {
        self.run("DELETE FROM synced WHERE remote = ?", [remote])?;
        self.run("DELETE FROM sources WHERE source = 'sync:' || ?", [remote])?;
        self.run("DELETE FROM meta WHERE key GLOB 'sync:' || ? || ':*'", [remote]).map(drop)
    }

    /// The changes after `seq` in their order, those of archived memories included. Call this in a
    /// transaction.
    pub fn changed_after(&self, seq: i64, limit: u32) -> Result<Vec<(i64, Changed)>> {
        let range = "WHERE seq > ? ORDER BY seq LIMIT ?";
        let bounds = params![seq, limit];
        let stored = |row: &rusqlite::Row| Ok((row.get(31)?, Changed::Stored(memories::read(row)?.into())));
        let mut changes =
            self.all(&format!("SELECT {COLUMNS}, seq FROM memories {range}"), bounds, stored)?;
        let deleted = |row: &rusqlite::Row| Ok((row.get(0)?, Changed::Deleted(row.get(1)?, row.get(2)?)));
        changes.extend(self.all(
            &format!("SELECT seq, ulid, digest <> '' FROM tombstones {range}"),
            bounds,
            deleted,
        )?);
        changes.sort_by_key(|(seq, _)| *seq);
        changes.truncate(limit as usize);
        Ok(changes)
    }

    /// The other versions of a memory that conflicts have left.
    pub fn versions_of(&self, ulid: &str) -> Result<Vec<Memory>> {
        let (start, end) =
            (format!("{}{ulid}:", super::VERSION_REF), format!("{}{ulid};", super::VERSION_REF));
        self.memories("ref > ? AND ref < ?", [start, end])
    }
}
