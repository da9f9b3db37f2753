//! What an erasure reads and deletes besides the memories themselves. Nothing here scans a table once for
//! each memory.

use anyhow::Result;
use rusqlite::params;

use super::{JournalRow, Json, Store};
use crate::model::{Memory, Time};
use crate::text::quotes::{Fingerprint, Quotes};

const ERASURES: &str = "erasures";

/// This condition selects the rows of `meta` that hold the fingerprints of erased words.
pub(super) const IS_FINGERPRINT: &str = "key GLOB 'erased:*'";

/// A session of which the store has a journal or a checkpoint.
pub struct RecordedSession {
    pub session: String,
    pub last_active: Time,
    /// The folder of its last event, if the journal still has one.
    pub folder: Option<String>,
    /// The project of its checkpoint.
    pub project: Option<String>,
}

impl Store {
    /// Lists the memories that record another as their source, or as the goal that they are work on.
    pub fn memories_with_sources(&self) -> Result<Vec<Memory>> {
        self.memories(r#"instr(metadata, '"sources":') OR parent IS NOT NULL AND kind = 'activity'"#, [])
    }

    /// Lists the memories of a session, archived ones included, oldest first.
    pub fn session_memories(&self, session: &str) -> Result<Vec<Memory>> {
        self.memories("session = ? ORDER BY created_at", [session])
    }

    pub fn recorded_sessions(&self) -> Result<Vec<RecordedSession>> {
        let sql = "SELECT session, max(at), folder, NULL FROM journal GROUP BY session UNION ALL \
            SELECT session, at, NULL, project FROM checkpoints WHERE session NOT IN (SELECT session FROM journal)";
        self.all(sql, [], |row| {
            Ok(RecordedSession {
                session: row.get(0)?,
                last_active: row.get(1)?,
                folder: row.get(2)?,
                project: row.get(3)?,
            })
        })
    }

    pub fn checkpoint_pages(&self, session: &str) -> Result<Vec<(u32, String)>> {
        self.all(
            "SELECT number, text FROM checkpoint_pages WHERE session = ? ORDER BY number",
            [session],
            |row| row.try_into(),
        )
    }

    pub fn rewrite_checkpoint_page(&self, session: &str, number: u32, text: &str) -> Result<()> {
        let sql = "UPDATE checkpoint_pages SET text = ? WHERE session = ? AND number = ?";
        self.run(sql, params![text, session, number]).map(drop)
    }

    pub fn rewrite_event(&self, row: &JournalRow) -> Result<()> {
        self.run("UPDATE journal SET what = ? WHERE id = ?", params![Json(&row.event.what), row.id]).map(drop)
    }

    pub fn delete_event(&self, id: i64) -> Result<()> {
        self.run("DELETE FROM journal WHERE id = ?", [id]).map(drop)
    }

    /// Deletes the feedback that has this prompt as its query.
    pub fn delete_feedback_on(&self, prompt: &str) -> Result<()> {
        self.run("DELETE FROM feedback WHERE query = ?", [prompt]).map(drop)
    }

    /// Deletes a session's journal, its turns, its checkpoint and the record of what it was shown.
    pub fn erase_session(&self, session: &str) -> Result<()> {
        for table in ["journal", "surfaces", "given"] {
            self.run(&format!("DELETE FROM {table} WHERE session = ?"), [session])?;
        }
        self.erase_runs(session, Time(i64::MIN), Time::now())?;
        self.erase_turns_of(session)?;
        self.delete_checkpoint(session)
    }

    /// Notes a text that was erased from a session. The host's transcript still has it, and is read again.
    pub fn note_erased_quote(&self, session: &str, quote: Fingerprint) -> Result<()> {
        let numbers = serde_json::to_string(&(quote.words, quote.hash))?;
        self.set_meta(&format!("erased:{session}:{:016x}", quote.hash), numbers)
    }

    pub fn erased_quotes(&self, session: &str) -> Result<Quotes> {
        let sql = "SELECT value FROM meta WHERE key > ?1 AND key < ?1 || char(1114111)";
        let fingerprints = self.all(sql, [format!("erased:{session}:")], |row| {
            let Json((words, hash)) = row.get(0)?;
            Ok(Fingerprint { words, hash })
        })?;
        Ok(Quotes::from_fingerprints(fingerprints))
    }

    /// Lists the sessions from which words were erased.
    pub fn sessions_with_erased_quotes(&self) -> Result<Vec<String>> {
        // The session stands between the prefix and the hash, which have fixed lengths.
        let sql =
            format!("SELECT DISTINCT substr(key, 8, length(key) - 24) FROM meta WHERE {IS_FINGERPRINT}");
        self.all(&sql, [], |row| row.get(0))
    }

    pub fn delete_pairs_with(&self, ulids: &[&str]) -> Result<()> {
        let erased = "(SELECT value FROM json_each(?1))";
        self.run(
            &format!("DELETE FROM duplicates WHERE kept IN {erased} OR other IN {erased}"),
            [Json(ulids)],
        )
        .map(drop)
    }

    /// Deletes the rows that refer to erased memories. Their tables have no index of ULIDs, so this is done
    /// once for all of them.
    pub fn delete_references_to_erased(&self) -> Result<()> {
        let erased = "SELECT ulid FROM tombstones WHERE digest <> '' \
            AND NOT EXISTS (SELECT 1 FROM memories WHERE memories.ulid = tombstones.ulid)";
        for table in ["surfaces", "feedback", "undo"] {
            self.run(&format!("DELETE FROM {table} WHERE ulid IN ({erased})"), [])?;
        }
        self.set_meta(ERASURES, self.erasures()? + 1)?;
        self.drop_given_texts()
    }

    /// A number that grows with every erasure.
    pub(super) fn erasures(&self) -> Result<i64> {
        Ok(self.meta(ERASURES)?.unwrap_or(0))
    }

    /// Lists the ULIDs of the memories whose text or metadata passes a test.
    pub fn memories_whose_text(&self, passes: impl Fn(&[u8]) -> bool) -> Result<Vec<String>> {
        self.names_whose_text("SELECT ulid, text || ' ' || coalesce(metadata, '') FROM memories", passes)
    }

    /// Lists the sessions that have an event or a page of a checkpoint that passes a test.
    pub fn sessions_whose_text(&self, passes: impl Fn(&[u8]) -> bool) -> Result<Vec<String>> {
        let sql = "SELECT session, what FROM journal UNION ALL SELECT session, text FROM checkpoint_pages";
        self.names_whose_text(sql, passes)
    }

    fn names_whose_text(&self, sql: &str, passes: impl Fn(&[u8]) -> bool) -> Result<Vec<String>> {
        let mut names = std::collections::BTreeSet::new();
        let mut query = self.db.prepare(sql)?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            if passes(row.get_ref(1)?.as_bytes()?) {
                names.insert(row.get(0)?);
            }
        }
        Ok(names.into_iter().collect())
    }
}
