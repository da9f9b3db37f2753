//! How much of the conversations is kept.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use super::turns::PRESENT_PROJECT;
use crate::model::{Scope, Time};

/// This key of `meta` is there from the upgrade that brought conversations until the user has been told of them.
pub(super) const IS_UNTOLD: &str = "turns:untold";

/// A session that has turns which are not erased.
pub struct KeptSession {
    pub session: String,
    pub project: Option<String>,
    pub last_active: Time,
    pub turns: usize,
}

impl Store {
    /// Counts the turns of exactly one project, or of all.
    pub fn count_turns(&self, scope: &Scope) -> Result<u32> {
        if !self.may_have_turns()? {
            return Ok(0);
        }
        let sql = format!("SELECT count(*) FROM turns WHERE pieces > 0 AND (? OR {PRESENT_PROJECT} = ?)");
        Ok(self.value(&sql, params![*scope == Scope::All, scope.project().unwrap_or_default()])?.unwrap_or(0))
    }

    /// Lists the sessions that have turns, the one that was last active first.
    pub fn kept_sessions(&self) -> Result<Vec<KeptSession>> {
        if !self.may_have_turns()? {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT session, nullif({PRESENT_PROJECT}, ''), max(ended_at), count(*) FROM turns WHERE pieces > 0 \
            GROUP BY session ORDER BY 3 DESC"
        );
        self.all(&sql, [], |row| {
            Ok(KeptSession {
                session: row.get(0)?,
                project: row.get(1)?,
                last_active: row.get(2)?,
                turns: row.get::<_, u32>(3)? as usize,
            })
        })
    }

    pub fn are_conversations_untold(&self) -> Result<bool> {
        Ok(self.meta(IS_UNTOLD)?.unwrap_or(false))
    }

    /// Returns false if another process was first to tell the user.
    pub fn set_conversations_told(&self) -> Result<bool> {
        Ok(self.run("DELETE FROM meta WHERE key = ?", [IS_UNTOLD])? > 0)
    }
}
