//! The runs of each project's commands, from which its habits are read.

use anyhow::Result;
use rusqlite::params;

use super::{JournalRow, Json, Store};
use crate::model::{Time, stable_hash};

/// A project keeps this many runs, so that a hook can read them all.
const MAX_RUNS: u32 = 3000;
/// This key of `meta` has the id and the time of the last event whose runs are in the table. The time tells
/// whether the id still means that event, since the ids of erased events are used again.
const JOURNAL_MARK: &str = "runs:journal";

pub struct Run {
    pub at: Time,
    /// The command is redacted, and starts from the project's root.
    pub command: String,
    pub has_passed: bool,
    pub session: String,
    pub is_from_transcript: bool,
}

/// The keys of `meta` that start with this hold the spans of time in which a session's runs were erased.
fn erasure_key(session: &str) -> String {
    format!("runs:erased:{:016x}:", stable_hash(session))
}

impl Store {
    /// Lists a project's runs, oldest first. A team's token reads none, and a store that could not be migrated
    /// has none.
    pub fn runs(&self, project: Option<&str>) -> Result<Vec<Run>> {
        let has_table = self.value::<bool>("SELECT 1 FROM sqlite_schema WHERE name = 'runs'", [])?.is_some();
        if !has_table || self.outsider().is_some() {
            return Ok(Vec::new());
        }
        let sql = "SELECT at, command, has_passed, session, is_from_transcript FROM runs WHERE project = ? ORDER BY at";
        self.all(sql, [project.unwrap_or_default()], |row| {
            Ok(Run {
                at: row.get(0)?,
                command: row.get(1)?,
                has_passed: row.get(2)?,
                session: row.get(3)?,
                is_from_transcript: row.get(4)?,
            })
        })
    }

    /// Adds the runs that are neither known nor erased, and drops the project's oldest ones.
    pub fn add_runs(&self, project: Option<&str>, runs: &[Run]) -> Result<()> {
        let project = project.unwrap_or_default();
        for of_session in runs.chunk_by(|a, b| a.session == b.session) {
            let session = &of_session[0].session;
            let sql = "SELECT value FROM meta WHERE key > ?1 AND key < ?1 || char(1114111)";
            let erased: Vec<Json<(i64, i64)>> = self.all(sql, [erasure_key(session)], |row| row.get(0))?;
            let quotes = self.erased_quotes(session)?;
            for run in of_session {
                let is_erased = erased.iter().any(|Json((from, to))| (*from..=*to).contains(&run.at.0));
                if !is_erased && !quotes.cut(&mut run.command.clone()) {
                    let values = params![
                        project,
                        run.at,
                        run.command,
                        run.has_passed,
                        session,
                        run.is_from_transcript
                    ];
                    self.run("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?)", values)?;
                }
            }
        }
        let sql = "DELETE FROM runs WHERE project = ?1 \
            AND at < (SELECT at FROM runs WHERE project = ?1 ORDER BY at DESC LIMIT 1 OFFSET ?2)";
        self.run(sql, params![project, MAX_RUNS]).map(drop)
    }

    /// Deletes a session's runs in a span of time, so that no transcript brings them back.
    pub fn erase_runs(&self, session: &str, from: Time, to: Time) -> Result<()> {
        self.run("DELETE FROM runs WHERE session = ? AND at BETWEEN ? AND ?", params![session, from, to])?;
        self.set_meta(&format!("{}{}", erasure_key(session), to.0), Json((from.0, to.0)))
    }

    /// Deletes those of a session's runs that have words which were erased from it.
    pub fn erase_quoting_runs(&self, session: &str) -> Result<()> {
        let quotes = self.erased_quotes(session)?;
        let sql = "SELECT DISTINCT command FROM runs WHERE session = ?";
        for command in self.all(sql, [session], |row| row.get::<_, String>(0))? {
            if quotes.cut(&mut command.clone()) {
                self.run("DELETE FROM runs WHERE session = ? AND command = ?", [session, &command])?;
            }
        }
        Ok(())
    }

    pub(super) fn move_runs(&self, from: &str, into: &str) -> Result<()> {
        self.run("UPDATE OR REPLACE runs SET project = ? WHERE project = ?", [into, from]).map(drop)
    }

    fn last_event_in_runs(&self) -> Result<i64> {
        let Some(Json((id, at))) = self.meta::<Json<(i64, i64)>>(JOURNAL_MARK)? else { return Ok(0) };
        Ok(self.value("SELECT id FROM journal WHERE id = ? AND at = ?", [id, at])?.unwrap_or(0))
    }

    /// The oldest events of the journal whose runs are not in the table yet.
    pub fn first_events_not_in_runs(&self, limit: u32) -> Result<Vec<JournalRow>> {
        self.events("WHERE id > ? ORDER BY id LIMIT ?", params![self.last_event_in_runs()?, limit])
    }

    /// The newest of those events, oldest first.
    pub fn last_events_not_in_runs(&self, limit: u32) -> Result<Vec<JournalRow>> {
        self.events("WHERE id > ? ORDER BY id DESC LIMIT ?", params![self.last_event_in_runs()?, limit])
    }

    pub fn mark_runs_kept_until(&self, row: &JournalRow) -> Result<()> {
        self.set_meta(JOURNAL_MARK, Json((row.id, row.event.at.0)))
    }
}
