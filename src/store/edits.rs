//! The record of who changed each field of a memory. It is kept among the sources, with a part for each ULID.

use anyhow::Result;
use rusqlite::params;

use super::{Json, Store};
use crate::model::edits::{Edits, Hand, Mark};
use crate::model::fields::Fields;
use crate::model::{Memory, Time};

const SOURCE: &str = "edits";

impl Store {
    /// For a memory that has never been edited, the record begins at its present sequence number.
    pub fn edits(&self, ulid: &str) -> Result<Edits> {
        let sql = "SELECT stamp FROM sources WHERE source = ? AND part = ?";
        if let Some(Json(edits)) = self.value(sql, [SOURCE, ulid])? {
            return Ok(edits);
        }
        let mut edits = Edits::default();
        edits.began_at_seq = self.value("SELECT seq FROM memories WHERE ulid = ?", [ulid])?.unwrap_or(0);
        Ok(edits)
    }

    pub fn set_edits(&self, ulid: &str, edits: &Edits) -> Result<()> {
        self.run("INSERT OR REPLACE INTO sources VALUES (?, ?, ?)", params![SOURCE, ulid, Json(edits)])
            .map(drop)
    }

    /// Records the fields in which `new` differs. Call this before `new` is stored.
    pub fn note_edits(&self, old: &Memory, new: &Memory, hand: Hand) -> Result<()> {
        let mut edits = self.edits(&old.ulid)?;
        let (before, after, now) = (Fields::of(old), Fields::of(new), Time::now());
        for name in before.differences(&after) {
            edits.add(name, hand, Mark(now.0, after.hash(name)));
        }
        self.set_edits(&old.ulid, &edits)
    }

    pub fn forget_edits(&self, ulid: &str) -> Result<()> {
        self.set_source_part(SOURCE, ulid, None)
    }
}
