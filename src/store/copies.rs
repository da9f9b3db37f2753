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

/// After so many ids in a row that cannot be read or are unused, there are no more.
const MAX_GAP: i64 = 200_000;

/// Consistent whoever writes meanwhile. The file appears only once it is whole.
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
            // Another id, so that the indexes are built anew.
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

    /// So that no later import or restore brings back what was erased here.
    fn copy_erasures(&self, to: &Connection) -> Result<()> {
        let insert = format!(
            "INSERT INTO tombstones SELECT ({NEXT_SEQ}), (SELECT 1 + coalesce(max(id), 0) FROM memories), ?1, ?2, ?3 \
             WHERE ?1 NOT IN (SELECT ulid FROM tombstones WHERE digest = ?2)"
        );
        let erasures: Vec<(String, String, i64)> =
            self.all("SELECT ulid, digest, at FROM tombstones WHERE digest <> ''", [], |row| row.try_into())?;
        erasures
            .into_iter()
            .try_for_each(|erasure| Ok(to.prepare_cached(&insert)?.execute(erasure).map(drop)?))
    }

    /// Takes the place of all that the store holds, in one step that other processes follow.
    pub fn restore_from(&self, snapshot: &Restorable) -> Result<()> {
        let source = &snapshot.db;
        self.copy_erasures(source)?;
        // Where the tokens are lost, the old ones stay as revoked, or a server on loopback would ask for none.
        match self.grants()?.is_empty() {
            true => {
                source.execute("UPDATE tokens SET revoked_at = coalesce(revoked_at, ?)", [Time::now().0])?
            }
            false => source.execute("DELETE FROM tokens", [])?,
        };
        // A token that was revoked since must not come back.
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
        // Lets a file that was cut short be read.
        let _ = source.execute_batch("PRAGMA writable_schema = ON");
        let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('meta', 'sqlite_sequence', 'synced', 'sources')";
        self.write(|| {
            for table in self.all(tables, [], |row| row.get::<_, String>(0))? {
                if copy_rows(&source, &self.db, &table, "1").is_err() && source.prepare(&format!("SELECT rowid FROM {table}")).is_ok() {
                    let (mut id, mut last_found) = (0, 0);
                    while id - last_found < MAX_GAP {
                        id += 1;
                        last_found = if copy_rows(&source, &self.db, &table, &format!("rowid = {id}")).unwrap_or(0) > 0 { id } else { last_found };
                    }
                }
            }
            self.run("DELETE FROM memories WHERE ulid IN (SELECT ulid FROM tombstones WHERE digest = '')", [])?;
            // A project whose row is lost still has its id.
            self.run("INSERT OR IGNORE INTO projects SELECT DISTINCT project, project FROM memories WHERE project <> ''", []).map(drop)
        })
    }
}

/// Returns how many rows it read.
fn copy_rows(from: &Connection, to: &Connection, table: &str, condition: &str) -> rusqlite::Result<usize> {
    let mut query = from.prepare(&format!("SELECT * FROM {table} WHERE {condition}"))?;
    let (width, mut count) = (query.column_count(), 0);
    let mut insert =
        to.prepare_cached(&format!("INSERT OR IGNORE INTO {table} VALUES (?{})", ", ?".repeat(width - 1)))?;
    for row in
        query.query_map([], |row| (0..width).map(|n| row.get(n)).collect::<rusqlite::Result<Vec<Value>>>())?
    {
        count += insert.execute(params_from_iter(row?)).map(|_| 1)?;
    }
    Ok(count)
}
