//! Whole copies of the store: taking one, putting one back, and salvaging a damaged one.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, params_from_iter};

use super::memories::NEXT_SEQ;
use super::{Store, explain, open};
use crate::model::Time;
use crate::sys::files;

/// A salvage takes a table to have ended after this many row ids in a row that are unreadable or unused.
const MAX_GAP: i64 = 200_000;

/// Copies the store consistently, even while others write. The file appears only once it is whole.
pub(super) fn snapshot(db: &Connection, folder: &Path, label: &str) -> Result<std::path::PathBuf> {
    files::create_private_dir(folder)?;
    let draft = tempfile::Builder::new().prefix(files::DRAFT).tempfile_in(folder)?;
    db.execute("VACUUM INTO ?", [draft.path().to_string_lossy()])?;
    let file = folder.join(format!("{}{label}.db", Time::now().timestamp().strftime("%Y%m%d-%H%M%S%.3f")));
    draft.as_file().sync_all()?;
    draft.persist(&file)?;
    Ok(file)
}

fn open_existing(file: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

/// A checked working copy of a snapshot, in this version's format.
pub struct Restorable {
    db: Connection,
    _folder: tempfile::TempDir,
}

impl Restorable {
    pub fn open(file: &Path, scratch: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix(files::DRAFT).tempdir_in(scratch)?;
        let path = folder.path().join("memory.db");
        std::fs::copy(file, &path)?;
        let usable = || -> Result<Connection> {
            ensure!(open::version(&Connection::open(&path)?)? > 0, "it holds no store of pmb's");
            let db = open::connect(&path, super::Access::Write, std::time::Duration::ZERO)?;
            ensure!(
                db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? == "ok",
                "it is damaged"
            );
            // A new store id makes the indexes rebuild themselves.
            db.execute_batch("UPDATE meta SET value = lower(hex(randomblob(8))) WHERE key = 'store_id'")?;
            Ok(db)
        };
        let db =
            usable().map_err(|error| anyhow::anyhow!("{} is no usable snapshot: {error}", file.display()))?;
        Ok(Self { db, _folder: folder })
    }
}

impl Store {
    pub fn snapshot(&self, folder: &Path, label: &str) -> Result<std::path::PathBuf> {
        snapshot(&self.db, folder, label).map_err(|error| explain(error, &self.path))
    }

    /// Copies the tombstones of erased memories, so that no later import or restore brings those back.
    fn copy_erasures(&self, to: &Connection) -> Result<()> {
        let insert = format!(
            "INSERT INTO tombstones SELECT ({NEXT_SEQ}), (SELECT 1 + coalesce(max(id), 0) FROM memories), ?1, ?2, ?3 \
             WHERE ?1 NOT IN (SELECT ulid FROM tombstones WHERE digest = ?2)"
        );
        let erasures: Vec<(String, String, i64)> =
            self.all("SELECT ulid, digest, at FROM tombstones WHERE digest <> ''", [], |row| row.try_into())?;
        for erasure in erasures {
            to.prepare_cached(&insert)?.execute(erasure)?;
        }
        Ok(())
    }

    /// Replaces all that the store holds with the snapshot, in one step that other processes see.
    pub fn restore_from(&self, snapshot: &Restorable) -> Result<()> {
        let source = &snapshot.db;
        self.copy_erasures(source)?;
        // If this store has lost its tokens, the snapshot's are kept as revoked. With no token at all, a
        // server on loopback would let anyone in.
        if self.grants()?.is_empty() {
            source.execute("UPDATE tokens SET revoked_at = coalesce(revoked_at, ?)", [Time::now().0])?;
        } else {
            source.execute("DELETE FROM tokens", [])?;
        }
        // A token that was revoked after the snapshot must not come back.
        copy_rows(&self.db, source, "tokens", "1")?;
        let mut target = open::connect(&self.path, super::Access::Write, std::time::Duration::from_secs(10))?;
        ensure!(
            matches!(Backup::new(source, &mut target)?.step(-1)?, StepResult::Done),
            "the store is busy; try again"
        );
        Ok(())
    }

    /// Adds all that can be read of another store and is missing here.
    pub fn salvage(&self, file: &Path) -> Result<()> {
        let Ok(source) = open_existing(file) else { return Ok(()) };
        // This pragma lets SQLite read a file that was cut short.
        let _ = source.execute_batch("PRAGMA writable_schema = ON");
        let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('meta', 'sqlite_sequence', 'synced', 'sources')";
        self.write(|| {
            for table in self.all(tables, [], |row| row.get::<_, String>(0))? {
                let has_rowids = || source.prepare(&format!("SELECT rowid FROM {table}")).is_ok();
                if copy_rows(&source, &self.db, &table, "1").is_err() && has_rowids() {
                    copy_row_by_row(&source, &self.db, &table);
                }
            }
            self.run("DELETE FROM memories WHERE ulid IN (SELECT ulid FROM tombstones WHERE digest = '')", [])?;
            // A project whose row is lost still has its id.
            self.run("INSERT OR IGNORE INTO projects SELECT DISTINCT project, project FROM memories WHERE project <> ''", []).map(drop)
        })
    }
}

/// Copies what can be read of a damaged table, skipping the rows that fail.
fn copy_row_by_row(from: &Connection, to: &Connection, table: &str) {
    let mut id = 0;
    let mut last_found = 0;
    while id - last_found < MAX_GAP {
        id += 1;
        if copy_rows(from, to, table, &format!("rowid = {id}")).unwrap_or(0) > 0 {
            last_found = id;
        }
    }
}

/// Copies the rows that meet `condition`, and returns how many it read.
fn copy_rows(from: &Connection, to: &Connection, table: &str, condition: &str) -> rusqlite::Result<usize> {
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
