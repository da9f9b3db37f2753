//! Carrying turns from one store into another, in a salvage or a repair.

use anyhow::Result;
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, params_from_iter};

use super::Store;

/// The table is taken to have ended after this many failures in a row.
const MAX_FAILURES: i64 = 200_000;
/// The step over unreadable ids grows by one after this many failures.
const FAILURES_FOR_EACH_STEP: i64 = 1000;

impl Store {
    /// Adds the readable turns of another store that this one lacks. They get new numbers, since a changed
    /// turn has another number in each store, and one number may mean two turns.
    pub(super) fn add_missing_turns(&self, source: &Connection) -> Result<()> {
        // A store of the first format has no such table.
        let Ok(mut next) = source.prepare("SELECT * FROM turns WHERE id > ? ORDER BY id LIMIT 1") else {
            return Ok(());
        };
        let width = next.column_count();
        let (mut after, mut failures) = (0_i64, 0);
        while failures < MAX_FAILURES {
            let read = next.query_row([after], |row| {
                let values: rusqlite::Result<Vec<Value>> = (1..width).map(|column| row.get(column)).collect();
                Ok((row.get::<_, i64>(0)?, values?))
            });
            match read.optional() {
                Ok(None) => break,
                Ok(Some((id, values))) if id > after => {
                    self.add_turn_if_missing(values)?;
                    (after, failures) = (id, 0);
                }
                _ => {
                    after += 1 + failures / FAILURES_FOR_EACH_STEP;
                    failures += 1;
                }
            }
        }
        Ok(())
    }

    /// `values` are the columns that follow the id: pieces, ULID, project, session, name and the rest.
    fn add_turn_if_missing(&self, values: Vec<Value>) -> Result<()> {
        let columns: Vec<String> = (1..=values.len()).map(|number| format!("?{number}")).collect();
        let sql = format!(
            "INSERT OR IGNORE INTO turns \
            SELECT max(?1, 1) + coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'turns'), 0), {} \
            WHERE NOT EXISTS (SELECT 1 FROM turns WHERE session = ?4 AND (ulid = ?2 OR name = ?5))",
            columns.join(", ")
        );
        self.run(&sql, params_from_iter(values)).map(drop)
    }
}
