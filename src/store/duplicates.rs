//! Pairs of notes that resemble each other.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use crate::model::Time;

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

impl Store {
    /// Inserts a pair or, once it has an id, replaces it.
    pub fn put_pair(&self, pair: &Pair) -> Result<()> {
        let Pair { id, kept, other, relation, cosine, state, at } = pair;
        let sql = "INSERT OR REPLACE INTO duplicates VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?)";
        self.run(sql, params![id, kept, other, relation, cosine, state, at]).map(drop)
    }

    /// All pairs, the most recently changed first.
    pub fn pairs(&self) -> Result<Vec<Pair>> {
        self.all(
            "SELECT id, kept, other, relation, cosine, state, at FROM duplicates ORDER BY at DESC, id DESC",
            [],
            |row| {
                Ok(Pair {
                    id: row.get(0)?,
                    kept: row.get(1)?,
                    other: row.get(2)?,
                    relation: row.get(3)?,
                    cosine: row.get(4)?,
                    state: row.get(5)?,
                    at: row.get(6)?,
                })
            },
        )
    }

    /// Whether the user has said that this note stands by itself.
    pub fn is_kept_apart(&self, ulid: &str) -> Result<bool> {
        Ok(self
            .value::<bool>("SELECT 1 FROM duplicates WHERE state = 'apart' AND ? IN (kept, other)", [ulid])?
            .is_some())
    }

    pub fn has_pair(&self, a: &str, b: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM duplicates WHERE kept IN (?1, ?2) AND other IN (?1, ?2)";
        Ok(self.value::<bool>(sql, [a, b])?.is_some())
    }
}
