//! Moments in a session that later hooks need to know. They are rows of `meta`, and expire with the journal.

use anyhow::Result;

use super::Store;
use crate::model::{Time, stable_hash};

fn told_key(session: &str, notice: &str) -> String {
    format!("session:{session}:told:{:016x}", stable_hash(notice))
}

impl Store {
    pub(super) fn mark_compacted(&self, session: &str, at: Time) -> Result<()> {
        self.set_meta(&format!("session:{session}:compacted"), at)
    }

    pub fn compacted_at(&self, session: &str) -> Result<Option<Time>> {
        self.meta(&format!("session:{session}:compacted"))
    }

    pub(super) fn mark_ended(&self, session: &str, at: Time) -> Result<()> {
        self.set_meta(&format!("session:{session}:ended"), at)
    }

    /// When the session last ended. It may have been resumed since.
    pub fn ended_at(&self, session: &str) -> Result<Option<Time>> {
        self.meta(&format!("session:{session}:ended"))
    }

    /// Notes that the agent was asked to store something.
    pub fn mark_asked(&self, session: &str, at: Time) -> Result<()> {
        self.set_meta(&format!("session:{session}:asked:{}", at.0), at)
    }

    pub fn times_asked(&self, session: &str) -> Result<u32> {
        let sql = "SELECT count(*) FROM meta WHERE key > ?1 AND key < ?1 || char(1114111)";
        Ok(self.value(sql, [format!("session:{session}:asked:")])?.unwrap_or(0))
    }

    /// Notes that the session's user has been given this notice.
    pub fn mark_told(&self, session: &str, notice: &str) -> Result<()> {
        self.set_meta(&told_key(session, notice), Time::now())
    }

    pub fn was_told(&self, session: &str, notice: &str) -> Result<bool> {
        Ok(self.meta::<Time>(&told_key(session, notice))?.is_some())
    }

    /// Sets a mark whose name only the hooks give a meaning.
    pub(super) fn set_session_mark(&self, session: &str, name: &str, at: Time) -> Result<()> {
        self.set_meta(&format!("session:{session}:{name}"), at)
    }

    /// The time of the mark that [`Self::set_session_mark`] has set, if it has.
    pub fn session_mark_time(&self, session: &str, name: &str) -> Result<Option<Time>> {
        self.meta(&format!("session:{session}:{name}"))
    }

    /// The marks whose names start with `prefix`, each with the rest of its name, the latest first.
    pub fn session_marks_below(&self, session: &str, prefix: &str) -> Result<Vec<(String, Time)>> {
        let sql = "SELECT substr(key, length(?1) + 1), CAST(value AS INTEGER) FROM meta \
            WHERE key >= ?1 AND key < ?1 || char(1114111) ORDER BY 2 DESC";
        self.all(sql, [format!("session:{session}:{prefix}")], |row| row.try_into())
    }

    pub(super) fn clear_session_marks_below(&self, session: &str, prefix: &str) -> Result<()> {
        let sql = "DELETE FROM meta WHERE key >= ?1 AND key < ?1 || char(1114111)";
        self.run(sql, [format!("session:{session}:{prefix}")]).map(drop)
    }

    pub(super) fn expire_session_marks(&self, before: Time) -> Result<()> {
        self.run("DELETE FROM meta WHERE key GLOB 'session:*' AND value < ?", [before]).map(drop)
    }
}
