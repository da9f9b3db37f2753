//! The journal of prompts, tool calls and stops.

use anyhow::Result;
use rusqlite::params;

use super::{Json, Store};
use crate::model::Time;
use crate::model::journal::Event;

#[derive(Clone)]
pub struct JournalRow {
    pub id: i64,
    /// The turn that the event belongs to, once that turn is *settled*, which means written up.
    pub entry: Option<String>,
    pub event: Event,
}

impl Store {
    /// `event` must be redacted.
    pub(super) fn add_event(&self, event: &Event) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO journal (session, call, host, turn, at, folder, what) VALUES (?, ?, ?, ?, ?, ?, ?)";
        let folder = event.folder.to_string_lossy();
        self.run(
            sql,
            params![event.session, event.call, event.host, event.turn, event.at, folder, Json(&event.what)],
        )?;
        Ok(())
    }

    pub(super) fn events(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<JournalRow>> {
        // The journal holds the owner's prompts.
        if self.outsider().is_some() {
            return Ok(Vec::new());
        }
        let sql =
            format!("SELECT id, entry, host, session, turn, call, at, folder, what FROM journal {condition}");
        let mut rows = self.all(&sql, params, |row| {
            let event = Event {
                host: row.get(2)?,
                session: row.get(3)?,
                turn: row.get(4)?,
                call: row.get(5)?,
                at: row.get(6)?,
                folder: row.get::<_, String>(7)?.into(),
                what: row.get::<_, Json<_>>(8)?.0,
            };
            Ok(JournalRow { id: row.get(0)?, entry: row.get(1)?, event })
        })?;
        rows.sort_by_key(|row| row.id);
        Ok(rows)
    }

    pub fn unsettled_events(&self, session: &str) -> Result<Vec<JournalRow>> {
        self.events("INDEXED BY journal_open WHERE session = ? AND entry IS NULL", [session])
    }

    /// The last `limit` events of a session, oldest first.
    pub fn session_events(&self, session: &str, limit: u32) -> Result<Vec<JournalRow>> {
        let newest = "WHERE id IN (SELECT id FROM journal WHERE session = ? ORDER BY id DESC LIMIT ?)";
        self.events(newest, params![session, limit])
    }

    /// The session's last prompt or stop, which tells whether a turn is under way.
    pub fn last_word(&self, session: &str) -> Result<Option<Event>> {
        let condition = r#"WHERE id = (SELECT max(id) FROM journal WHERE session = ? AND (call GLOB 'prompt:*' OR call GLOB 'stop:*' OR (what NOT GLOB '{"actions"*' AND what NOT GLOB '{"todos"*')))"#;
        Ok(self.events(condition, [session])?.pop().map(|row| row.event))
    }

    /// The last `limit` events of all sessions, if they came after `start`; oldest first.
    pub fn events_since(&self, start: Time, limit: u32) -> Result<Vec<JournalRow>> {
        self.events("WHERE id > (SELECT max(id) FROM journal) - ? AND at >= ?", params![limit, start])
    }

    /// The last `limit` prompts of all sessions, oldest first.
    pub fn recent_prompts(&self, limit: u32) -> Result<Vec<JournalRow>> {
        self.events(r#"WHERE what GLOB '{"prompt"*' ORDER BY id DESC LIMIT ?"#, [limit])
    }

    /// The session's prompts that the journal still has, oldest first.
    pub fn session_prompts(&self, session: &str) -> Result<Vec<JournalRow>> {
        self.events(r#"WHERE session = ? AND what GLOB '{"prompt"*'"#, [session])
    }

    /// When the agent stored memories in a session.
    pub fn record_calls(&self, session: &str) -> Result<Vec<Time>> {
        let sql =
            r#"SELECT at FROM journal WHERE session = ? AND what GLOB '{"actions":[[]{"class":"record"*'"#;
        self.all(sql, [session], |row| row.get(0))
    }

    /// Whether a command of the session failed with a known error in its last `limit` events.
    pub fn has_recent_failure(&self, session: &str, limit: u32) -> Result<bool> {
        let sql = r#"SELECT max(id) FROM journal INDEXED BY journal_failed WHERE session = ? AND instr(what, '"signature":')"#;
        let Some(last) = self.value::<i64>(sql, [session])? else { return Ok(false) };
        let sql =
            "SELECT count(*) < ?3 FROM (SELECT 1 FROM journal WHERE +session = ?1 AND id > ?2 LIMIT ?3)";
        Ok(self.value(sql, params![session, last, limit])? == Some(true))
    }

    /// The size that a transcript had when it was last imported, and the time of its last item.
    pub fn backfill_mark(&self, file: &str) -> Result<Option<(u64, Time)>> {
        self.one("SELECT size, done_until FROM backfill WHERE file = ?", [file], |row| {
            Ok((row.get::<_, i64>(0)? as u64, row.get(1)?))
        })
    }

    pub fn set_backfill_mark(&self, file: &str, size: u64, done_until: Time) -> Result<()> {
        self.run("INSERT OR REPLACE INTO backfill VALUES (?, ?, ?)", params![file, size as i64, done_until])
            .map(drop)
    }

    pub fn has_event(&self, session: &str, call: &str) -> Result<bool> {
        Ok(self
            .value::<bool>("SELECT 1 FROM journal WHERE session = ? AND call = ?", [session, call])?
            .is_some())
    }

    pub fn unsettled_sessions(&self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT session FROM journal WHERE entry IS NULL", [], |row| row.get(0))
    }

    /// The first event of each turn that is under way, or was never finished.
    pub fn first_unsettled_events(&self) -> Result<Vec<JournalRow>> {
        let firsts =
            "SELECT min(id) FROM journal INDEXED BY journal_open WHERE entry IS NULL GROUP BY session";
        self.events(&format!("WHERE id IN ({firsts})"), [])
    }

    pub fn settle_event(&self, id: i64, entry: &str) -> Result<()> {
        // The conversation has the whole texts by now.
        let sql = r#"UPDATE journal SET entry = ?,
            what = iif(instr(what, '"whole":'), json_remove(what, '$.prompt.whole', '$.stop.whole'), what) WHERE id = ?"#;
        self.run(sql, params![entry, id]).map(drop)
    }

    pub fn journal_size(&self) -> Result<u32> {
        Ok(self.value("SELECT count(*) FROM journal", [])?.unwrap_or(0))
    }

    /// Drops a bounded batch, so that the write lock is held briefly. Returns true if more may be left.
    pub fn expire_journal(&self, before: Time) -> Result<bool> {
        self.expire_session_marks(before)?;
        let mut deleted = 0;
        for table in ["journal", "surfaces", "given"] {
            let oldest = format!("SELECT id FROM {table} ORDER BY id LIMIT 1000");
            deleted +=
                self.run(&format!("DELETE FROM {table} WHERE id IN ({oldest}) AND at < ?"), [before])?;
        }
        Ok(deleted > 0)
    }
}
