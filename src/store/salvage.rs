//! Copying what can still be read of a damaged store.

use std::path::Path;

use anyhow::Result;
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, params_from_iter};

use super::Store;
use super::erasing::IS_FINGERPRINT;

/// A salvage takes a table to have ended after this many row ids in a row that are unreadable or unused.
const MAX_GAP: i64 = 200_000;

/// The rows of these tables quote a session. A snapshot may still have those that were erased since.
const QUOTING_TABLES: [&str; 4] = ["journal", "checkpoints", "checkpoint_pages", "runs"];

impl Store {
    /// A condition that holds for the rows of the sessions from which nothing is known here to be erased.
    fn has_no_erasure(&self) -> Result<String> {
        let mut sessions: Vec<String> =
            self.all("SELECT DISTINCT session FROM erased_turns", [], |row| row.get(0))?;
        sessions.extend(self.sessions_with_erased_quotes()?);
        let sessions: Vec<String> = sessions.iter().map(|session| super::fence::quoted(session)).collect();
        Ok(format!("session NOT IN ({})", sessions.join(", ")))
    }

    /// Adds all that can be read of another store and is missing here.
    pub fn salvage(&self, file: &Path) -> Result<()> {
        let Ok(source) = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY) else {
            return Ok(());
        };
        // This pragma lets SQLite read a file that was cut short.
        let _ = source.execute_batch("PRAGMA writable_schema = ON");
        let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('meta', 'sqlite_sequence', 'synced', 'sources', 'turns', 'given')";
        self.write(|| {
            let is_not_erased = self.has_no_erasure()?;
            for table in self.all(tables, [], |row| row.get::<_, String>(0))? {
                let condition = if QUOTING_TABLES.contains(&table.as_str()) { &is_not_erased } else { "1" };
                let has_rowids = || source.prepare(&format!("SELECT rowid FROM {table}")).is_ok();
                if copy_rows(&source, &self.db, &table, condition).is_err() && has_rowids() {
                    copy_row_by_row(&source, &self.db, &table, condition);
                }
            }
            let _ = copy_rows(&source, &self.db, "meta", IS_FINGERPRINT);
            self.add_missing_turns(&source)?;
            // The next import reads every transcript again, and so adds the turns that were lost.
            self.run("DELETE FROM backfill WHERE file GLOB 'conversation:*'", [])?;
            self.run("DELETE FROM memories WHERE ulid IN (SELECT ulid FROM tombstones WHERE digest = '')", [])?;
            // A project whose row is lost still has its id.
            let projects = "SELECT project FROM memories UNION SELECT project FROM turns EXCEPT SELECT former FROM former_projects";
            self.run(&format!("INSERT OR IGNORE INTO projects SELECT project, project FROM ({projects}) WHERE project <> ''"), []).map(drop)
        })
    }
}

/// Copies what can be read of a damaged table, skipping the rows that fail.
fn copy_row_by_row(from: &Connection, to: &Connection, table: &str, condition: &str) {
    let mut id = 0;
    let mut last_found = 0;
    while id - last_found < MAX_GAP {
        id += 1;
        if copy_rows(from, to, table, &format!("rowid = {id} AND {condition}")).unwrap_or(0) > 0 {
            last_found = id;
        }
    }
}

/// Copies the rows that meet `condition`, and returns how many it read.
pub(super) fn copy_rows(
    from: &Connection,
    to: &Connection,
    table: &str,
    condition: &str,
) -> rusqlite::Result<usize> {
    let mut query = from.prepare(&format!("SELECT * FROM {table} WHERE {condition}"))?;
    let width = query.column_count();
    let mut count = 0;
    let mut insert =
        to.prepare_cached(&format!("INSERT OR IGNORE INTO {table} VALUES (?{})", ", ?".repeat(width - 1)))?;
    for row in
        query.query_map([], |row| (0..width).map(|n| row.get(n)).collect::<rusqlite::Result<Vec<Value>>>())?
    {
        insert.execute(params_from_iter(row?))?;
        count += 1;
    }
    Ok(count)
}
