//! Which turns of conversations the backlog has offered, and which of those have been read.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use super::turns::PRESENT_PROJECT;
use crate::model::conversation::KeptTurn;
use crate::model::{Scope, Time};

/// The marks are rows of `sources` under this name. A turn is known by its ULID, which outlasts a rewrite.
const SOURCE: &str = "pmb:scribed-turns";
const OFFERED: &str = "offered";
const READ: &str = "read";
/// This condition on `turns` takes [`SOURCE`] and [`READ`] as its first two parameters.
const IS_UNREAD: &str = "pieces > 0 AND NOT EXISTS (SELECT 1 FROM sources WHERE source = ?1 AND part = turns.ulid AND stamp = ?2)";

/// A session that has unread turns in a project.
pub struct UnreadSession {
    pub session: String,
    pub project: Option<String>,
    /// When the last of those turns ended.
    pub ended_at: Time,
}

impl Store {
    /// Lists the newest first. A project's list has no session from outside all projects.
    pub fn unread_sessions(&self, scope: &Scope) -> Result<Vec<UnreadSession>> {
        if !self.may_have_turns()? {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT session, nullif({PRESENT_PROJECT}, ''), max(ended_at) FROM turns \
            WHERE (?3 OR {PRESENT_PROJECT} = ?4) AND {IS_UNREAD} GROUP BY 1, 2 ORDER BY 3 DESC"
        );
        let values = params![SOURCE, READ, *scope == Scope::All, scope.project().unwrap_or_default()];
        self.all(&sql, values, |row| {
            Ok(UnreadSession { session: row.get(0)?, project: row.get(1)?, ended_at: row.get(2)? })
        })
    }

    /// Lists a session's unread turns, oldest first, from the one at `offset`.
    pub fn unread_turns(&self, unread: &UnreadSession, offset: u32, limit: u32) -> Result<Vec<KeptTurn>> {
        let condition = format!(
            "session = ?3 AND {PRESENT_PROJECT} = ?4 AND {IS_UNREAD} ORDER BY started_at, name LIMIT ?5 OFFSET ?6"
        );
        let project = unread.project.as_deref().unwrap_or_default();
        self.turns(&condition, params![SOURCE, READ, unread.session, project, limit, offset])
    }

    /// A turn that has been read stays so.
    pub fn mark_offered(&self, ulid: &str) -> Result<()> {
        self.run("INSERT OR IGNORE INTO sources VALUES (?, ?, ?)", [SOURCE, ulid, OFFERED]).map(drop)
    }

    /// Finds a turn that has been offered, by the last eight characters of its ULID.
    pub fn offered_turn(&self, short_id: &str) -> Result<Option<KeptTurn>> {
        let condition = "substr(ulid, -8) = ? AND pieces > 0 \
            AND EXISTS (SELECT 1 FROM sources WHERE source = ? AND part = turns.ulid)";
        Ok(self.turns(condition, [short_id, SOURCE])?.pop())
    }

    /// Marks a turn as read, and with it the earlier ones of its session and project that have been offered.
    pub fn mark_read_to(&self, last: &KeptTurn) -> Result<()> {
        let sql = format!(
            "UPDATE sources SET stamp = ? WHERE source = ? AND part IN (SELECT ulid FROM turns \
            WHERE session = ? AND {PRESENT_PROJECT} = ? AND (started_at, name) <= (?, ?))"
        );
        let project = last.project.as_deref().unwrap_or_default();
        self.run(&sql, params![READ, SOURCE, last.session, project, last.started_at, last.name]).map(drop)
    }

    /// Deletes the marks of the turns that have expired.
    pub(super) fn drop_marks_of_lost_turns(&self) -> Result<()> {
        let sql = "DELETE FROM sources WHERE source = ? \
            AND NOT EXISTS (SELECT 1 FROM turns WHERE substr(ulid, -8) = substr(part, -8))";
        self.run(sql, [SOURCE]).map(drop)
    }
}
