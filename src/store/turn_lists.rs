//! Finds turns by what a person calls them, and lists conversations.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use crate::model::conversation::KeptTurn;
use crate::model::{Scope, Time};

/// The turns of one session within a scope.
pub struct Conversation {
    pub session: String,
    pub turns: usize,
    pub ended_at: Time,
}

impl Store {
    /// Finds a turn, which may be an erased one, by its ULID or by at least the last eight characters of that.
    pub fn turn_by_ulid_end(&self, id: &str) -> Result<Option<KeptTurn>> {
        let condition = "substr(ulid, -8) = substr(?1, -8) AND substr(ulid, -length(?1)) = ?1 LIMIT 2";
        let mut found = self.turns(condition, [id.trim().to_uppercase()])?;
        anyhow::ensure!(
            found.len() < 2,
            "several ids end in {id:?}; give the whole one from `pmb recall --json`"
        );
        Ok(found.pop())
    }

    /// As [`Self::turn_by_ulid_end`], but this finds no erased turn.
    pub fn turn_with_id(&self, id: &str) -> Result<Option<KeptTurn>> {
        Ok(self.turn_by_ulid_end(id)?.filter(|turn| !turn.is_erased()))
    }

    pub fn first_turn(&self, session: &str) -> Result<Option<KeptTurn>> {
        Ok(self.turns("session = ? AND pieces > 0 ORDER BY started_at, name LIMIT 1", [session])?.pop())
    }

    /// Finds the last turn of a session that had begun at a time.
    pub fn turn_at(&self, session: &str, time: Time) -> Result<Option<KeptTurn>> {
        let condition =
            "session = ? AND started_at <= ? AND pieces > 0 ORDER BY started_at DESC, name DESC LIMIT 1";
        Ok(self.turns(condition, params![session, time])?.pop())
    }

    /// The ULIDs of a session's turns, oldest first.
    pub fn turn_ulids(&self, session: &str) -> Result<Vec<String>> {
        let sql = "SELECT ulid FROM turns WHERE session = ? AND pieces > 0 ORDER BY started_at, name";
        self.all(sql, [session], |row| row.get(0))
    }

    /// The first two sessions whose ids start so. One whose id is just that comes first.
    pub fn sessions_starting(&self, start: &str) -> Result<Vec<String>> {
        if !self.may_have_turns()? {
            return Ok(Vec::new());
        }
        let sql = "SELECT DISTINCT session FROM turns WHERE session >= ?1 AND session < ?1 || char(1114111) \
            AND pieces > 0 ORDER BY session LIMIT 2";
        self.all(sql, [start], |row| row.get(0))
    }

    /// Lists a project's own conversations, or all of them. The one that ended last comes first.
    pub fn conversations(&self, scope: &Scope) -> Result<Vec<Conversation>> {
        if !self.may_have_turns()? {
            return Ok(Vec::new());
        }
        let in_scope = match scope {
            Scope::All => "?1 = ''",
            Scope::Project(_) => {
                "project IN (SELECT ?1 UNION SELECT former FROM former_projects WHERE project = ?1)"
            }
        };
        // The plus sign makes SQLite choose the index that has all these columns, and so read no turn.
        let sql = format!(
            "SELECT session, count(*), max(ended_at) FROM turns \
            WHERE {in_scope} AND pieces > 0 GROUP BY +session ORDER BY 3 DESC, session"
        );
        self.all(&sql, [scope.project().unwrap_or_default()], |row| {
            Ok(Conversation {
                session: row.get(0)?,
                turns: row.get::<_, u32>(1)? as usize,
                ended_at: row.get(2)?,
            })
        })
    }
}
