//! The turns of conversations.

use std::ops::RangeInclusive;

use anyhow::Result;
use rusqlite::{Params, params};

use super::{Json, Store};
use crate::model::conversation::{KeptTurn, PieceId};
use crate::model::{Scope, Time};
use crate::text::pieces;

/// This key of `meta` counts the pieces that have left the store since the indexes were last rewritten.
const DEAD_PIECES: &str = "turns:dead_pieces";
/// The project of a row of `turns`, after any merges.
pub(super) const PRESENT_PROJECT: &str =
    "coalesce((SELECT project FROM former_projects WHERE former = turns.project), turns.project)";

/// A turn as the indexes take it in.
pub struct FiledTurn {
    /// The project that the turn was written in, even if that has been merged into another since.
    pub filed_under: Option<String>,
    pub turn: KeptTurn,
}

impl Store {
    /// The number of the last piece that the store has ever taken in.
    pub fn last_piece(&self) -> Result<PieceId> {
        Ok(self.value("SELECT seq FROM sqlite_sequence WHERE name = 'turns'", [])?.unwrap_or(0))
    }

    /// A team's token reads no conversation. A store that could not be migrated has no table of them.
    pub fn may_have_turns(&self) -> Result<bool> {
        Ok(self.outsider().is_none() && self.last_piece()? > 0)
    }

    fn filed_turns(&self, condition: &str, params: impl Params) -> Result<Vec<FiledTurn>> {
        if !self.may_have_turns()? {
            return Ok(Vec::new());
        }
        let project = |id: String| Some(id).filter(|id| !id.is_empty());
        let sql = format!(
            "SELECT id, ulid, {PRESENT_PROJECT}, session, name, host, branch, started_at, ended_at, \
            is_from_transcript, files, messages, project FROM turns WHERE {condition}"
        );
        let mut found = self.all(&sql, params, |row| {
            let turn = KeptTurn {
                id: row.get(0)?,
                ulid: row.get(1)?,
                project: project(row.get(2)?),
                session: row.get(3)?,
                name: row.get(4)?,
                host: row.get(5)?,
                branch: row.get(6)?,
                started_at: row.get(7)?,
                ended_at: row.get(8)?,
                is_from_transcript: row.get(9)?,
                files: row.get::<_, Json<_>>(10)?.0,
                messages: row.get::<_, Json<_>>(11)?.0,
            };
            Ok(FiledTurn { filed_under: project(row.get(12)?), turn })
        })?;
        found.retain(|filed| self.may_read(filed.turn.project.as_deref()));
        Ok(found)
    }

    pub(super) fn turns(&self, condition: &str, params: impl Params) -> Result<Vec<KeptTurn>> {
        Ok(self.filed_turns(condition, params)?.into_iter().map(|filed| filed.turn).collect())
    }

    /// The next turns whose pieces come after this one, in the order of their numbers.
    pub fn turns_after(&self, piece: PieceId, limit: u32) -> Result<Vec<FiledTurn>> {
        self.filed_turns("id > ? ORDER BY id LIMIT ?", [piece, limit])
    }

    /// Visits every turn that is not erased, without holding them all.
    pub fn each_turn(&self, mut visit: impl FnMut(KeptTurn) -> Result<()>) -> Result<()> {
        let mut after = 0;
        loop {
            let turns = self.turns("id > ? AND pieces > 0 ORDER BY id LIMIT 200", [after])?;
            let Some(last) = turns.last() else { return Ok(()) };
            after = last.id;
            turns.into_iter().try_for_each(&mut visit)?;
        }
    }

    /// Finds the turn that has a piece. An index may still list the pieces of a turn that is gone.
    pub fn turn_with_piece(&self, piece: PieceId) -> Result<Option<FiledTurn>> {
        let condition = "id = (SELECT min(id) FROM turns WHERE id >= ?1) AND id - pieces < ?1";
        Ok(self.filed_turns(condition, [piece])?.pop())
    }

    /// Finds a turn by the name that it has in its session. It may be an erased one.
    pub fn turn_named(&self, session: &str, name: &str) -> Result<Option<KeptTurn>> {
        Ok(self.turns("session = ? AND name = ?", [session, name])?.pop())
    }

    /// Finds the turn that the hooks saw end nearest to a time, within so many milliseconds.
    pub fn hooked_turn_near(&self, session: &str, end: Time, within: i64) -> Result<Option<KeptTurn>> {
        let condition = "session = ?1 AND abs(ended_at - ?2) <= ?3 AND NOT is_from_transcript \
            ORDER BY abs(ended_at - ?2) LIMIT 1";
        Ok(self.turns(condition, params![session, end, within])?.pop())
    }

    /// Lists a turn with up to `before` earlier and `after` later ones of its session, oldest first.
    pub fn turns_around(&self, turn: KeptTurn, before: u32, after: u32) -> Result<Vec<KeptTurn>> {
        let side = |test: &str, order: &str, limit: u32| {
            let condition = format!(
                "session = ? AND (started_at, name) {test} (?, ?) AND pieces > 0 \
                ORDER BY started_at {order}, name {order} LIMIT ?"
            );
            self.turns(&condition, params![turn.session, turn.started_at, turn.name, limit])
        };
        let (mut turns, later) = (side("<", "DESC", before)?, side(">", "ASC", after)?);
        turns.reverse();
        turns.push(turn);
        turns.extend(later);
        Ok(turns)
    }

    /// The pieces of each turn that began in a span of time, the newest turn first.
    pub fn pieces_between(&self, from: Time, to: Time) -> Result<Vec<RangeInclusive<PieceId>>> {
        let sql = "SELECT id - pieces + 1, id FROM turns WHERE started_at BETWEEN ? AND ? AND pieces > 0 \
            ORDER BY started_at DESC";
        self.all(sql, [from, to], |row| Ok(row.get(0)?..=row.get(1)?))
    }

    /// The newest turns of a scope that began in a span of time, the newest first.
    pub fn turns_between(&self, scope: &Scope, from: Time, to: Time, limit: u32) -> Result<Vec<KeptTurn>> {
        let condition = "started_at BETWEEN ?1 AND ?2 AND pieces > 0 \
            AND (?3 OR project = ?4 OR project IN (SELECT former FROM former_projects WHERE project = ?4)) \
            ORDER BY started_at DESC LIMIT ?5";
        self.turns(
            condition,
            params![from, to, *scope == Scope::All, scope.project().unwrap_or_default(), limit],
        )
    }

    /// The projects that were merged into those of a scope.
    pub fn former_projects(&self, scope: &Scope) -> Result<Vec<String>> {
        let sql = "SELECT former FROM former_projects WHERE project = ? OR ?";
        self.all(sql, params![scope.project(), *scope == Scope::All], |row| row.get(0))
    }

    pub(super) fn move_turns(&self, from: &str, into: &str) -> Result<()> {
        self.run("UPDATE former_projects SET project = ? WHERE project = ?", [into, from])?;
        self.run("INSERT OR REPLACE INTO former_projects VALUES (?, ?)", [from, into]).map(drop)
    }

    /// Stores a turn, in place of the row with its id if it has one. Its messages must be redacted.
    pub fn put_turn(&self, turn: &KeptTurn) -> Result<()> {
        let mut kept_at = Time::now();
        if turn.id > 0 {
            let sql = "DELETE FROM turns WHERE id = ? RETURNING pieces, kept_at";
            if let Some((pieces, since)) = self.one(sql, [turn.id], |row| row.try_into())? {
                self.add_dead_pieces(pieces)?;
                kept_at = since;
            }
        }
        let count = pieces::of(&turn.messages).len() as u32;
        let values = params![
            self.last_piece()? + count.max(1),
            count,
            turn.ulid,
            turn.project.as_deref().unwrap_or_default(),
            turn.session,
            turn.name,
            turn.host,
            turn.branch,
            turn.started_at,
            turn.ended_at,
            kept_at,
            turn.is_from_transcript,
            Json(&turn.files),
            Json(&turn.messages),
        ];
        self.run("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Deletes a bounded batch of the turns that were taken in before a time. Returns true if more may be left.
    pub fn expire_turns(&self, kept_before: Time) -> Result<bool> {
        let sql = "DELETE FROM turns WHERE id IN (SELECT id FROM turns WHERE kept_at < ? LIMIT 200) RETURNING pieces";
        let pieces: Vec<u32> = self.all(sql, [kept_before], |row| row.get(0))?;
        if !pieces.is_empty() {
            self.add_dead_pieces(pieces.iter().sum())?;
            self.drop_marks_of_lost_turns()?;
        }
        Ok(!pieces.is_empty())
    }

    /// How many pieces the indexes may still have that the store no longer has.
    pub fn dead_pieces(&self) -> Result<u32> {
        Ok(self.meta(DEAD_PIECES)?.unwrap_or(0))
    }

    pub(super) fn add_dead_pieces(&self, count: u32) -> Result<()> {
        self.set_meta(DEAD_PIECES, self.dead_pieces()? + count)
    }

    /// Notes that the indexes have been rid of so many pieces.
    pub fn clear_dead_pieces(&self, count: u32) -> Result<()> {
        self.set_meta(DEAD_PIECES, self.dead_pieces()?.saturating_sub(count))
    }
}
