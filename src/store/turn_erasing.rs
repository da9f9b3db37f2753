//! Erasing turns, and the marks that keep a transcript, an import or a snapshot from bringing them back.

use anyhow::Result;
use rusqlite::params;

use super::{Store, open};
use crate::model::Time;
use crate::model::conversation::KeptTurn;

/// A transcript may date a prompt this many milliseconds before the hook does.
const HOOK_LAG: i64 = 2000;

impl Store {
    /// Lists a session's turns, erased ones included, oldest first.
    pub fn all_turns_of(&self, session: &str) -> Result<Vec<KeptTurn>> {
        self.turns("session = ? ORDER BY started_at, name", [session])
    }

    /// Leaves the turn's row without any text.
    pub fn erase_turn(&self, turn: &KeptTurn) -> Result<()> {
        let lag = if turn.is_from_transcript { 0 } else { HOOK_LAG };
        self.add_mark(&turn.session, &turn.name, &turn.ulid, (turn.started_at.minus(lag), turn.ended_at))?;
        // A hook may have given the turn a new row since it was read.
        let same = "session = ? AND ulid = ?";
        let pieces =
            self.value(&format!("SELECT sum(pieces) FROM turns WHERE {same}"), [&turn.session, &turn.ulid])?;
        let blank = "UPDATE turns SET pieces = 0, branch = NULL, files = '[]', messages = '[]'";
        self.run(&format!("{blank} WHERE {same}"), [&turn.session, &turn.ulid])?;
        self.add_dead_pieces(pieces.unwrap_or(0))
    }

    /// Erases all of a session's turns up to now, also those that only its transcript has.
    pub(super) fn erase_turns_of(&self, session: &str) -> Result<()> {
        for turn in self.all_turns_of(session)?.iter().filter(|turn| !turn.is_erased()) {
            self.erase_turn(turn)?;
        }
        self.add_mark(session, "", "", (Time(i64::MIN), Time::now()))
    }

    /// Marks a turn as erased that the store does not have, but that a transcript may.
    pub fn note_erased_turn(&self, session: &str, name: &str, (start, end): (Time, Time)) -> Result<()> {
        self.add_mark(session, name, "", (start.minus(HOOK_LAG), end))
    }

    fn add_mark(&self, session: &str, name: &str, ulid: &str, (start, end): (Time, Time)) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO erased_turns VALUES (?, ?, ?, ?, ?)";
        self.run(sql, params![session, name, ulid, start, end]).map(drop)
    }

    /// Tells whether the turn that begins at this time was erased. Not every host names its turns. A fork of
    /// a session repeats its turns under another session's id, but with their names and times.
    pub fn was_turn_erased(&self, session: &str, name: &str, start: Time) -> Result<bool> {
        if open::version(&self.db)? < open::CONVERSATIONS_FORMAT {
            return Ok(false);
        }
        let sql = "SELECT 1 FROM erased_turns WHERE session = ?1 AND (name = ?2 OR ?3 BETWEEN started_at AND ended_at) \
            UNION ALL SELECT 1 FROM erased_turns WHERE started_at = ?3 AND name = ?2";
        Ok(self.value::<bool>(sql, params![session, name, start])?.is_some())
    }

    /// Lists the erased turns that a snapshot has brought back.
    pub fn returned_turns(&self) -> Result<Vec<KeptTurn>> {
        let condition = "pieces > 0 AND EXISTS (SELECT 1 FROM erased_turns AS mark \
            WHERE mark.session = turns.session AND (mark.ulid = turns.ulid OR mark.name = turns.name \
            OR mark.name = '' AND turns.started_at <= mark.ended_at))";
        self.turns(condition, [])
    }

    /// Lists the ULID and the session of each turn whose messages pass a test. The test reads them as JSON.
    pub fn turns_whose_text(&self, passes: impl Fn(&[u8]) -> bool) -> Result<Vec<(String, String)>> {
        if !self.may_have_turns()? {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        let mut query = self.db.prepare("SELECT ulid, session, messages FROM turns")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            if passes(row.get_ref(2)?.as_bytes()?) {
                found.push((row.get(0)?, row.get(1)?));
            }
        }
        Ok(found)
    }
}
