//! Which version of each imported file or conversation the store holds.

use std::collections::HashMap;

use anyhow::Result;

use super::Store;
use super::memories::NEXT_SEQ;
use crate::model::Time;

impl Store {
    /// Maps each part of a source to its *stamp*, a string that changes whenever the part does.
    pub fn source_parts(&self, source: &str) -> Result<HashMap<String, String>> {
        let sql = "SELECT part, stamp FROM sources WHERE source = ?";
        Ok(self.all(sql, [source], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    pub fn source_part(&self, source: &str, part: &str) -> Result<Option<String>> {
        self.value("SELECT stamp FROM sources WHERE source = ? AND part = ?", [source, part])
    }

    /// Records a part's stamp. `None` means that the part is gone.
    pub fn set_source_part(&self, source: &str, part: &str, stamp: Option<&str>) -> Result<()> {
        match stamp {
            Some(stamp) => self.run("INSERT OR REPLACE INTO sources VALUES (?, ?, ?)", [source, part, stamp]),
            None => self.run("DELETE FROM sources WHERE source = ? AND part = ?", [source, part]),
        }
        .map(drop)
    }

    /// The ids of the passages that their source no longer has.
    pub fn retired_passages(&self) -> Result<Vec<u32>> {
        let sql = "SELECT id FROM memories WHERE archived_at IS NOT NULL AND ref IS NULL \
            AND kind IN ('code', 'document') AND NOT pinned AND metadata ->> 'cite' IS NOT NULL";
        self.all(sql, [], |row| row.get(0))
    }

    /// Deletes a passage. Unlike an erasure, this lets the same text come in again.
    pub fn drop_passage(&self, id: u32) -> Result<()> {
        let sql =
            format!("INSERT INTO tombstones SELECT ({NEXT_SEQ}), id, ulid, '', ? FROM memories WHERE id = ?");
        self.run(&sql, rusqlite::params![Time::now(), id])?;
        self.run("DELETE FROM memories WHERE id = ?", [id]).map(drop)
    }
}
