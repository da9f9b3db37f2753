//! The user's verdicts on what recall found.

use anyhow::Result;
use rusqlite::params;

use super::Store;

#[derive(Clone, serde::Serialize)]
pub struct Feedback {
    /// The query, already redacted.
    pub query: String,
    pub ulid: String,
    #[serde(skip)]
    pub project: Option<String>,
    pub is_right: bool,
}

impl Store {
    pub fn put_feedback(&self, feedback: &Feedback) -> Result<()> {
        let Feedback { query, ulid, project, is_right } = feedback;
        self.remove_feedback(query, ulid)?;
        self.run("INSERT INTO feedback VALUES (?, ?, ?, ?)", params![query, ulid, project, is_right])
            .map(drop)
    }

    pub fn remove_feedback(&self, query: &str, ulid: &str) -> Result<()> {
        self.tape_rows(
            "feedback",
            "query = ? AND ulid = ?",
            &[query, ulid].map(|key| key.to_owned().into()),
        )?;
        self.run("DELETE FROM feedback WHERE query = ? AND ulid = ?", [query, ulid]).map(drop)
    }

    pub fn feedback(&self) -> Result<Vec<Feedback>> {
        self.all("SELECT query, ulid, project, is_right FROM feedback", [], |row| {
            Ok(Feedback {
                query: row.get(0)?,
                ulid: row.get(1)?,
                project: row.get(2)?,
                is_right: row.get(3)?,
            })
        })
    }
}
