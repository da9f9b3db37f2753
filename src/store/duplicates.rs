//! Pairs of notes that resemble each other.

use anyhow::Result;
use rusqlite::params;

use super::{Json, Store};
use crate::model::{Memory, Time};

crate::model::named_enum! {
    PairState "state" {
        /// Both notes are live, and the pair waits for the user's decision.
        Pending = "pending",
        /// The note in `other` is archived.
        Merged = "merged",
        /// The user keeps both.
        Apart = "apart",
    }
}

#[derive(Clone)]
pub struct Pair {
    pub id: i64,
    pub kept: String,
    pub other: String,
    pub relation: String,
    pub cosine: Option<f32>,
    pub state: PairState,
    pub at: Time,
}

impl Pair {
    /// Whether the pair is of these two notes, and neither has been reworded since.
    pub fn is_about(&self, a: &Memory, b: &Memory) -> bool {
        [a, b].iter().all(|note| {
            (note.ulid == self.kept || note.ulid == self.other)
                && note.ledger.edited_at.is_none_or(|edited| edited <= self.at.0)
        })
    }

    /// Whether an agent or the LLM has said what should become of the pair.
    pub fn has_proposal(&self) -> bool {
        self.relation.contains(PROPOSAL)
    }

    /// Adds a proposal to the relation, in place of any earlier one.
    pub fn propose(&mut self, proposal: &str) {
        self.drop_proposal();
        self.relation += &format!("{PROPOSAL}{proposal}");
    }

    /// A proposal names the notes by their order, so it does not survive this.
    pub fn swap_notes(&mut self) {
        std::mem::swap(&mut self.kept, &mut self.other);
        self.drop_proposal();
    }

    fn drop_proposal(&mut self) {
        self.relation.truncate(self.relation.find(PROPOSAL).unwrap_or(self.relation.len()));
    }
}

/// This stands between a pair's relation and a proposal, which share one column.
const PROPOSAL: &str = "; proposed: ";

impl Store {
    /// Inserts a pair or, once it has an id, replaces it.
    pub fn put_pair(&self, pair: &mut Pair) -> Result<()> {
        // The indexes only save time and are no part of the store's format, so they need no migration.
        self.run("CREATE INDEX IF NOT EXISTS duplicates_kept ON duplicates (kept)", [])?;
        self.run("CREATE INDEX IF NOT EXISTS duplicates_other ON duplicates (other)", [])?;
        self.tape_rows("duplicates", "id = ?", &[pair.id.into()])?;
        let Pair { id, kept, other, relation, cosine, state, at } = &*pair;
        let sql = "INSERT OR REPLACE INTO duplicates VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?)";
        self.run(sql, params![id, kept, other, relation, cosine, state, at])?;
        pair.id = self.db.last_insert_rowid();
        Ok(())
    }

    fn pairs_where(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Pair>> {
        let sql = format!(
            "SELECT id, kept, other, relation, cosine, state, at FROM duplicates WHERE {condition} \
             ORDER BY at DESC, id DESC"
        );
        self.all(&sql, params, |row| {
            Ok(Pair {
                id: row.get(0)?,
                kept: row.get(1)?,
                other: row.get(2)?,
                relation: row.get(3)?,
                cosine: row.get(4)?,
                state: row.get(5)?,
                at: row.get(6)?,
            })
        })
    }

    /// All pairs, the most recently changed first.
    pub fn pairs(&self) -> Result<Vec<Pair>> {
        self.pairs_where("1", [])
    }

    pub fn pairs_changed_after(&self, time: Time) -> Result<Vec<Pair>> {
        self.pairs_where("at > ?", [time])
    }

    /// The pairs that have one of these notes.
    pub fn pairs_with(&self, ulids: &[&str]) -> Result<Vec<Pair>> {
        let listed = "(SELECT value FROM json_each(?1))";
        self.pairs_where(&format!("kept IN {listed} OR other IN {listed}"), [Json(ulids)])
    }

    pub fn pair_of(&self, a: &str, b: &str) -> Result<Option<Pair>> {
        Ok(self.pairs_where("kept IN (?1, ?2) AND other IN (?1, ?2)", [a, b])?.pop())
    }
}
