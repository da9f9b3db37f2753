//! What each run of `consolidate` did to each memory.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Json, Store};
use crate::model::Time;

#[derive(Default, Serialize, Deserialize)]
pub struct Done {
    pub created: bool,
    pub archived: bool,
    pub tags: Vec<String>,
    /// The metadata keys that the run set.
    pub keys: Vec<String>,
}

impl Store {
    pub fn note_done(&self, run: Time, ulid: &str, done: &Done) -> Result<()> {
        self.run("INSERT INTO undo VALUES (?, ?, ?)", rusqlite::params![run, ulid, Json(done)]).map(drop)
    }

    /// Removes the record of the latest run, and returns it.
    pub fn take_last_run(&self) -> Result<Vec<(String, Done)>> {
        let sql = "DELETE FROM undo WHERE run = (SELECT max(run) FROM undo) RETURNING ulid, done";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get::<_, Json<Done>>(1)?.0)))
    }

    pub fn keep_last_runs(&self, count: u32) -> Result<()> {
        let kept = "SELECT DISTINCT run FROM undo ORDER BY run DESC LIMIT ?";
        self.run(&format!("DELETE FROM undo WHERE run NOT IN ({kept})"), [count]).map(drop)
    }
}
