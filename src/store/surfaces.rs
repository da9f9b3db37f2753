//! What was shown to agents, and what they did about it. A *surface* is one showing of one memory.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rusqlite::params;

use super::Store;
use crate::model::journal::Surface;
use crate::model::memory::{FollowThrough, Verdict};
use crate::model::{Memory, Scope, Time};

/// A lesson shown in a session, on which the agent has given no verdict of its own.
pub struct OpenSurface {
    pub id: i64,
    pub ulid: String,
    pub text: String,
    pub at: Time,
    pub verdict: Option<Verdict>,
}

impl Store {
    pub(super) fn add_surface(&self, surface: &Surface) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO surfaces (id, ulid, session, at, by_guard) VALUES (?, ?, ?, ?, ?)";
        if self.run(sql, params![surface.id, surface.ulid, surface.session, surface.at, surface.by_guard])?
            == 1
        {
            let sql = "INSERT INTO follow_through (ulid, shown) VALUES (?, 1) ON CONFLICT DO UPDATE SET shown = shown + 1";
            self.run(sql, [&surface.ulid])?;
        }
        Ok(())
    }

    pub(super) fn clear_context(&self, session: &str, at: Time) -> Result<()> {
        self.mark_compacted(session, at)?;
        self.run("UPDATE surfaces SET in_context = 0 WHERE session = ? AND at <= ?", params![session, at])
            .map(drop)
    }

    /// The ULIDs that the session was shown since its last compaction.
    pub fn in_context(&self, session: &str) -> Result<HashSet<String>> {
        let ulids =
            self.all("SELECT ulid FROM surfaces WHERE session = ? AND in_context", [session], |row| {
                row.get(0)
            });
        Ok(ulids?.into_iter().collect())
    }

    pub fn shown_by_guard(&self, session: &str) -> Result<HashSet<String>> {
        let sql = "SELECT ulid FROM surfaces WHERE session = ? AND in_context AND by_guard";
        Ok(self.all(sql, [session], |row| row.get(0))?.into_iter().collect())
    }

    /// The rules that agents keep ignoring, each with how often it was ignored. The user is asked about a
    /// rule again once that count has doubled.
    pub fn broken_rules_to_ask_about(&self) -> Result<Vec<(Memory, u32)>> {
        let sql = "SELECT ulid, ignored FROM follow_through WHERE ignored >= 2 AND ignored > followed AND ignored >= 2 * coalesce(asked_at, 0)";
        let mut rules = Vec::new();
        for (ulid, times) in self.all(sql, [], |row| Ok((row.get::<_, String>(0)?, row.get(1)?)))? {
            if let Some(rule) = self.memory_by_ulid(&ulid)?
                && rule.is_searchable()
                && !rule.is_enforced()
            {
                rules.push((rule, times));
            }
        }
        Ok(rules)
    }

    /// The ULID and the session of each showing since `start`, without repeats.
    pub fn shown_since(&self, start: Time) -> Result<Vec<(String, String)>> {
        self.all(
            "SELECT DISTINCT ulid, session FROM surfaces WHERE at >= ? AND session IS NOT NULL",
            [start],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    pub fn note_asked(&self, ulid: &str) -> Result<()> {
        self.run("UPDATE follow_through SET asked_at = ignored WHERE ulid = ?", [ulid]).map(drop)
    }

    /// The last showing of each lesson in the session, unless the agent has given its own verdict on it.
    pub fn open_surfaces(&self, session: &str) -> Result<Vec<OpenSurface>> {
        let sql = "SELECT s.id, ulid, text, at, verdict FROM surfaces s JOIN memories USING (ulid) \
            WHERE s.id IN (SELECT max(id) FROM surfaces WHERE session = ? GROUP BY ulid) \
            AND kind IN ('lesson', 'failure') AND NOT reported";
        self.all(sql, [session], |row| {
            Ok(OpenSurface {
                id: row.get(0)?,
                ulid: row.get(1)?,
                text: row.get(2)?,
                at: row.get(3)?,
                verdict: row.get(4)?,
            })
        })
    }

    /// Replaces any earlier verdict on that showing. Returns false if there is no such surface.
    pub fn judge(&self, id: i64, verdict: Verdict, reported: bool, note: Option<&str>) -> Result<bool> {
        let earlier = self.one("SELECT ulid, verdict FROM surfaces WHERE id = ?", [id], |row| {
            Ok((row.get::<_, String>(0)?, row.get::<_, Option<Verdict>>(1)?))
        })?;
        let Some((ulid, earlier)) = earlier else { return Ok(false) };
        let sql = "UPDATE surfaces SET verdict = ?, reported = ?, note = ? WHERE id = ?";
        self.run(sql, params![verdict, reported, note, id])?;
        let change = |kind| i32::from(verdict == kind) - i32::from(earlier == Some(kind));
        let sql = "UPDATE follow_through SET followed = max(0, followed + ?), ignored = max(0, ignored + ?) WHERE ulid = ?";
        self.run(sql, params![change(Verdict::Followed), change(Verdict::Ignored), ulid])?;
        Ok(true)
    }

    pub fn follow_through(&self) -> Result<HashMap<String, FollowThrough>> {
        let rows = self.all("SELECT ulid, shown, followed, ignored FROM follow_through", [], |row| {
            Ok((
                row.get(0)?,
                FollowThrough { shown: row.get(1)?, followed: row.get(2)?, ignored: row.get(3)? },
            ))
        });
        Ok(rows?.into_iter().collect())
    }

    /// How often the lessons that a scope sees were followed since `start`, and how often ignored.
    pub fn verdicts_since(&self, scope: &Scope, start: Time) -> Result<(u32, u32)> {
        let sql = "SELECT count(*) FILTER (WHERE verdict = 'followed'), count(*) FILTER (WHERE verdict = 'ignored') \
            FROM surfaces CROSS JOIN memories USING (ulid) WHERE verdict IS NOT NULL AND at >= ? AND (? OR project IN (?, ''))";
        let values = params![start, *scope == Scope::All, scope.project().unwrap_or_default()];
        Ok(self.one(sql, values, |row| row.try_into())?.unwrap_or_default())
    }

    pub fn lessons_in_use(&self) -> Result<HashSet<String>> {
        let ulids =
            self.all("SELECT ulid FROM follow_through WHERE followed > ignored", [], |row| row.get(0));
        Ok(ulids?.into_iter().collect())
    }

    /// The project of the lesson that was shown. The outer `None` means that there is no such surface.
    pub fn surface_project(&self, id: i64) -> Result<Option<Option<String>>> {
        let sql = format!(
            "SELECT nullif(project, '') FROM surfaces s JOIN memories USING (ulid) WHERE s.id = ? AND {}",
            self.fence()
        );
        self.one(&sql, [id], |row| row.get(0))
    }

    pub fn verdict(&self, surface: i64) -> Result<Option<Verdict>> {
        self.value("SELECT verdict FROM surfaces WHERE id = ?", [surface])
    }

    pub fn clear_follow_through(&self, ulid: &str) -> Result<()> {
        self.tape_rows("follow_through", "ulid = ?", &[ulid.to_owned().into()])?;
        self.run("DELETE FROM follow_through WHERE ulid = ?", [ulid]).map(drop)
    }

    pub fn set_follow_through(&self, ulid: &str, counts: FollowThrough) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO follow_through VALUES (?, ?, ?, ?, NULL)";
        self.run(sql, params![ulid, counts.shown, counts.followed, counts.ignored]).map(drop)
    }
}
