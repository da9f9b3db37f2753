//! The queries for OpenCode's database, which holds all of its sessions.

use std::path::Path;

use anyhow::Result;
use rusqlite::types::FromSql;

use super::foreign::{Foreign, foreign};

/// The messages of session `?1`. A fork starts with copies of its parent's messages, which are older than
/// itself, and the messages from `revert` on are those that the user has undone.
const OWN_MESSAGES: &str = "session s JOIN message m ON m.session_id = s.id \
    WHERE s.id = ?1 AND m.time_created >= s.time_created AND NOT EXISTS (SELECT 1 FROM message undone \
    WHERE undone.id = s.revert ->> 'messageID' AND undone.time_created <= m.time_created)";

pub struct OpencodeDatabase(Foreign);

impl OpencodeDatabase {
    pub fn open(file: &Path) -> Result<Self> {
        Foreign::open_in_place(file).map(Self)
    }

    fn column<T: FromSql>(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<Vec<T>> {
        let mut query = self.0.db.prepare(sql).map_err(foreign)?;
        let rows = query.query_map(parameters, |row| row.get(0)).map_err(foreign)?;
        rows.collect::<Result<_, _>>().map_err(foreign)
    }

    /// The ids of the sessions, oldest first and without those of subagents.
    pub fn sessions(&self) -> Result<Vec<String>> {
        self.column("SELECT id FROM session WHERE parent_id IS NULL ORDER BY time_created", [])
    }

    /// The bytes in the parts of a session's messages.
    pub fn size(&self, session: &str) -> Result<u64> {
        let sql = format!(
            "SELECT coalesce(sum(octet_length(data)), 0) FROM part \
            WHERE message_id IN (SELECT m.id FROM {OWN_MESSAGES})"
        );
        Ok(self.column::<i64>(&sql, [session])?.pop().unwrap_or_default() as u64)
    }

    /// Each message of a session as a JSON object, with its texts and calls. Only commands keep their output.
    pub fn messages(&self, session: &str) -> Result<Vec<String>> {
        let parts = "SELECT json_group_array(json(iif(p.data ->> 'tool' IN ('bash', 'shell'), \
            json_remove(p.data, '$.state.metadata.output'), \
            json_remove(p.data, '$.state.output', '$.state.metadata', '$.state.attachments'))) ORDER BY p.id) \
            FROM part p WHERE p.message_id = m.id AND p.data ->> 'type' IN ('text', 'tool')";
        let sql = format!(
            "SELECT json_object('id', m.id, 'folder', s.directory, 'role', m.data ->> 'role', \
            'is_summary', m.data ->> 'summary' IS 1, \
            'at', coalesce(m.data ->> '$.time.completed', m.time_created), 'parts', json(({parts}))) \
            FROM {OWN_MESSAGES} ORDER BY m.time_created, m.id"
        );
        self.column(&sql, [session])
    }

    /// Tells whether a session has messages in the table that takes the place of `message` and `part`.
    pub fn has_newer_messages(&self, session: &str) -> bool {
        let sql = "SELECT 1 FROM session_message WHERE session_id = ? AND type = 'user' LIMIT 1";
        self.column::<i64>(sql, [session]).is_ok_and(|rows| !rows.is_empty())
    }
}
