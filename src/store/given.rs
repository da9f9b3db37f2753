//! The texts that hooks gave agents.

use anyhow::Result;
use rusqlite::params;

use super::{Json, Store, open};
use crate::model::given::Given;
use crate::model::{Scope, Time};

/// The first format that has the table. A reader in a read-only home may meet an earlier one.
const FORMAT: usize = 3;

impl Store {
    /// `given` must be redacted.
    pub(super) fn add_given(&self, given: &Given) -> Result<()> {
        let Given { id, session, host, project, at, trigger, bytes, ulids, subject, text } = given;
        let project = project.as_deref().unwrap_or_default();
        let values = params![id, session, host, project, at, trigger, bytes, Json(ulids), subject, text];
        self.run("INSERT OR IGNORE INTO given VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    fn given(&self, texts: &str, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Given>> {
        // Like the journal, this is the owner's alone.
        if self.outsider().is_some() || (self.path.exists() && open::version(&self.db)? < FORMAT) {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT id, session, host, nullif(project, ''), at, moment, bytes, ulids, {texts} \
            FROM given WHERE {condition} ORDER BY id"
        );
        self.all(&sql, params, |row| {
            Ok(Given {
                id: row.get(0)?,
                session: row.get(1)?,
                host: row.get(2)?,
                project: row.get(3)?,
                at: row.get(4)?,
                trigger: row.get(5)?,
                bytes: row.get(6)?,
                ulids: row.get::<_, Json<_>>(7)?.0,
                subject: row.get(8)?,
                text: row.get(9)?,
            })
        })
    }

    /// What a session was given, oldest first.
    pub fn given_to(&self, session: &str) -> Result<Vec<Given>> {
        self.given("subject, text", "session = ?", [session])
    }

    /// What the sessions of one project, or of all, were given since `start`, without the texts.
    pub fn given_since(&self, scope: &Scope, start: Time) -> Result<Vec<Given>> {
        let values = params![start, *scope == Scope::All, scope.project().unwrap_or_default()];
        self.given("NULL, NULL", "at >= ? AND (? OR project = ?)", values)
    }

    /// A text may quote any note, turn or summary of any session, so an erasure drops them all.
    pub(super) fn drop_given_texts(&self) -> Result<()> {
        self.run("UPDATE given SET subject = NULL, text = NULL WHERE text IS NOT NULL", []).map(drop)
    }
}
