//! Checkpoints: each holds one session's conversation, in pages.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use crate::model::Time;

/// Each prompt in a page follows this line.
pub const PROMPT_HEADING: &str = "[user]\n";

#[derive(Clone, serde::Serialize)]
pub struct Checkpoint {
    pub session: String,
    #[serde(skip)]
    pub project: Option<String>,
    pub at: Time,
    pub pages: u32,
}

impl Store {
    /// The pages must be redacted.
    pub fn put_checkpoint<'a>(
        &self,
        checkpoint: &Checkpoint,
        pages: impl Iterator<Item = &'a String>,
    ) -> Result<()> {
        let Checkpoint { session, project, at, pages: count } = checkpoint;
        self.delete_checkpoint(session)?;
        self.run("INSERT INTO checkpoints VALUES (?, ?, ?, ?)", params![session, project, at, count])?;
        for (number, text) in (1..).zip(pages) {
            self.run("INSERT INTO checkpoint_pages VALUES (?, ?, ?)", params![session, number, text])?;
        }
        Ok(())
    }

    /// All checkpoints, newest first.
    pub fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        self.all("SELECT session, project, at, pages FROM checkpoints ORDER BY at DESC", [], |row| {
            Ok(Checkpoint { session: row.get(0)?, project: row.get(1)?, at: row.get(2)?, pages: row.get(3)? })
        })
    }

    pub fn checkpoint_page(&self, session: &str, number: u32) -> Result<Option<String>> {
        self.value(
            "SELECT text FROM checkpoint_pages WHERE session = ? AND number = ?",
            params![session, number],
        )
    }

    pub fn delete_checkpoint(&self, session: &str) -> Result<()> {
        self.run("DELETE FROM checkpoint_pages WHERE session = ?", [session])?;
        self.run("DELETE FROM checkpoints WHERE session = ?", [session]).map(drop)
    }
}
