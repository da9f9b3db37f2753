//! What each run of `consolidate`, and each merge of a pair, did to each memory.
//!
//! A run is filed under its time. A merge is filed under its pair's id with a minus, so the two never meet.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Json, Pair, Store};
use crate::model::{Memory, Origin, Time};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Done {
    pub created: bool,
    /// The run created the memory as a draft.
    pub draft: bool,
    pub archived: bool,
    pub tags: Vec<String>,
    /// The metadata keys that the run set.
    pub keys: Vec<String>,
    /// The values that some of those keys had before.
    pub overwritten: serde_json::Map<String, serde_json::Value>,
}

/// The fields of a note that a merge can change, and when its text was last changed.
#[derive(Serialize, Deserialize)]
pub struct Traits {
    pub importance: f64,
    pub pinned: bool,
    pub enforced: bool,
    pub origin: Origin,
    pub unvouched: bool,
    pub expires_at: Option<Time>,
    pub edited_at: Option<i64>,
    pub tags: Vec<String>,
    pub cues: Vec<String>,
    pub paths: Vec<String>,
}

impl Traits {
    pub fn of(note: &Memory) -> Self {
        Self {
            importance: note.importance,
            pinned: note.pinned,
            enforced: note.enforced,
            origin: note.origin,
            unvouched: note.unvouched,
            expires_at: note.expires_at,
            edited_at: note.ledger.edited_at,
            tags: note.tags.clone(),
            cues: note.annotations.cues.clone(),
            paths: note.annotations.paths.clone(),
        }
    }
}

/// The kept note of a pair, before and after the merge.
#[derive(Serialize, Deserialize)]
pub struct Absorbed {
    pub before: Traits,
    pub after: Traits,
}

impl Store {
    pub fn note_done(&self, run: Time, ulid: &str, done: &Done) -> Result<()> {
        self.run("INSERT INTO undo VALUES (?, ?, ?)", rusqlite::params![run, ulid, Json(done)]).map(drop)
    }

    /// Removes the record of the latest run, and returns it.
    pub fn take_last_run(&self) -> Result<Vec<(String, Done)>> {
        let sql =
            "DELETE FROM undo WHERE run = (SELECT max(run) FROM undo WHERE run > 0) RETURNING ulid, done";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get::<_, Json<Done>>(1)?.0)))
    }

    pub fn keep_last_runs(&self, count: u32) -> Result<()> {
        let kept = "SELECT DISTINCT run FROM undo ORDER BY run DESC LIMIT ?";
        self.run(&format!("DELETE FROM undo WHERE run > 0 AND run NOT IN ({kept})"), [count]).map(drop)
    }

    pub fn note_merge(&self, pair: &Pair, absorbed: &Absorbed) -> Result<()> {
        self.tape_rows("undo", "run = ?", &[(-pair.id).into()])?;
        let sql = "INSERT INTO undo VALUES (?, ?, ?)";
        self.run(sql, rusqlite::params![-pair.id, pair.kept, Json(absorbed)]).map(drop)
    }

    /// Removes the record of a pair's latest merge, and returns it. The first release kept no such record.
    pub fn take_merge(&self, pair: &Pair) -> Result<Option<Absorbed>> {
        self.tape_rows("undo", "run = ?", &[(-pair.id).into()])?;
        let sql = "DELETE FROM undo WHERE rowid = (SELECT max(rowid) FROM undo WHERE run = ? AND ulid = ?) RETURNING done";
        let found: Option<Json<Absorbed>> = self.value(sql, rusqlite::params![-pair.id, pair.kept])?;
        Ok(found.map(|json| json.0))
    }
}
