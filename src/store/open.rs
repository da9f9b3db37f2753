//! Opening, creating and migrating the store.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

use super::{FileStamp, Occasion, Spool, Store, error_code, explain, is_busy, loss, replaced, snapshots};
use crate::config::Paths;
use crate::sys::{deadline::Deadline, files, lock, names};

/// Only ever append to this list, because a store's `user_version` counts the migrations that it has had.
pub(super) const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_store.sql"),
    include_str!("migrations/002_conversations.sql"),
    include_str!("migrations/003_given.sql"),
];
/// The migrations up to this format only add empty tables. They take no snapshot first, because a hook may be
/// the one to run them and has no time to copy a large store.
const LAST_ADDITIVE_FORMAT: usize = 3;
/// This format is the first that has conversations.
pub(super) const CONVERSATIONS_FORMAT: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// A hook waits for a lock only a moment.
    Hook,
    Write,
    /// A reader creates nothing: a store that does not exist reads as an empty one.
    Read,
}

pub(super) const COMMAND_PATIENCE: Duration = Duration::from_secs(10);
/// A hook waits for a lock for this fraction of its deadline: 40 ms by default.
const HOOK_PATIENCE_SHARE: f32 = 0.08;

impl Store {
    pub fn open(paths: &Paths, access: Access, hook_deadline: Duration) -> Result<Self> {
        let patience = if access == Access::Hook {
            hook_deadline.mul_f32(HOOK_PATIENCE_SHARE)
        } else {
            COMMAND_PATIENCE
        };
        let path = paths.store();
        replaced::remove_if_emptied(&path, patience)?;
        let db = if path.exists() {
            connect(&path, access, patience)
        } else if access == Access::Read {
            let db = Connection::open_in_memory()?;
            db.execute_batch(&MIGRATIONS.concat())?;
            return Ok(Self::new(db, path, Spool::default()));
        } else {
            let name = &paths.workspace_name;
            ensure!(
                !paths.archived_workspaces().join(name).exists(),
                "the workspace {name} is archived; run `pmb workspace restore {name}`"
            );
            if let Some(file) = crate::config::own_files::foreign_file_in_spool(&paths.workspace) {
                anyhow::bail!("{} is not pmb's; move it, or give the workspace another name", file.display());
            }
            create(&path, patience).and_then(|()| connect(&path, access, patience))
        };
        let db = db.map_err(|error| explain(error, &path))?;
        Ok(Self::new(db, path, Spool::new(paths)))
    }

    pub(super) fn new(db: Connection, path: PathBuf, spool: Spool) -> Self {
        Self {
            db,
            opened: FileStamp::of(&path),
            path,
            spool,
            grant: None.into(),
            running_counts: Default::default(),
            tape: None.into(),
        }
    }
}

/// Stops SQLite from counting its allocations under a lock, which is a twentieth of a hook's work. This must be
/// called while the process has one thread, and before it opens a database.
pub fn stop_counting_memory() {
    // SAFETY: no other thread can be in SQLite, and the option takes one integer.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
}

pub(super) fn migration_lock(path: &Path, patience: Duration) -> Result<lock::Lock> {
    let busy = || rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), None).into();
    lock::acquire(&path.with_extension("lock"), Deadline::after(patience))?.ok_or_else(busy)
}

/// Creates the file under the migration lock, because closing any other handle of a database drops this
/// process's locks on it.
fn create(path: &Path, patience: Duration) -> Result<()> {
    let failed = || format!("cannot create the store {}; set PMB_HOME to a writable folder", path.display());
    let _lock = migration_lock(path, patience)
        .map_err(|error| if is_busy(&error) { error } else { error.context(failed()) })?;
    if !path.exists() {
        replaced::clear_former_wal(path)?;
        files::open_private(path).with_context(failed)?;
    }
    Ok(())
}

pub(super) fn connect(path: &Path, access: Access, patience: Duration) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(patience)?;
    // A checkpoint on closing would double a hook's time. Without one, the WAL's files also stay, and a
    // read-only home needs them.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    replaced::adopt_if_snapshot(&db, path, patience)?;
    let version = match version(&db) {
        Err(error) if matches!(error_code(&error), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) => {
            db = connect_immutable(path)?;
            version(&db)?
        }
        version => version?,
    };
    ensure!(
        version <= MIGRATIONS.len(),
        "the store {} has format {version}, from a newer pmb; this one reads up to {}: upgrade pmb",
        path.display(),
        MIGRATIONS.len()
    );
    if version < MIGRATIONS.len()
        && let Err(error) = migrate(&db, path, patience, MIGRATIONS)
    {
        // A reader, as in an agent's sandbox, can do without tables that would be empty.
        let only_reads = access == Access::Read || db.is_readonly(rusqlite::MAIN_DB)?;
        let can_do_without = only_reads && version > 0 && MIGRATIONS.len() <= LAST_ADDITIVE_FORMAT;
        if !can_do_without {
            return Err(error);
        }
        let _ = db.execute_batch("ROLLBACK");
    }
    db.execute_batch("PRAGMA synchronous = NORMAL")?;
    if access == Access::Hook {
        db.execute_batch("PRAGMA wal_autocheckpoint = 0")?;
    }
    Ok(db)
}

/// Opens a database without the WAL's files, which SQLite cannot create in a read-only folder.
pub(super) fn connect_immutable(path: &Path) -> Result<Connection> {
    let escaped = path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Ok(Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)?)
}

pub(super) fn version(db: &Connection) -> Result<usize> {
    Ok(db.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0))? as usize)
}

fn migrate(db: &Connection, path: &Path, patience: Duration, migrations: &[&str]) -> Result<()> {
    let _lock = migration_lock(path, patience)?;
    let done = version(db)?;
    if done == 0 {
        let tables: u32 = db.query_row("SELECT count(*) FROM sqlite_schema", [], |row| row.get(0))?;
        ensure!(tables == 0, "{} is not a pmb store; move it aside", path.display());
        // This switch does not use the busy handler, and another process may be reading the version.
        let deadline = Deadline::after(patience);
        while let Err(error) = db.execute_batch("PRAGMA journal_mode = WAL").map_err(anyhow::Error::from) {
            if !is_busy(&error) || deadline.has_passed() {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    if (1..migrations.len()).contains(&done) && migrations.len() > LAST_ADDITIVE_FORMAT {
        snapshots::take(db, &path.with_file_name(names::SNAPSHOTS), Occasion::BeforeMigration(done))?;
    }
    if (1..CONVERSATIONS_FORMAT).contains(&done) {
        db.execute("INSERT OR IGNORE INTO meta VALUES (?, true)", [super::turn_counts::IS_UNTOLD])?;
    }
    for (index, sql) in migrations.iter().enumerate().skip(done) {
        db.execute_batch(&format!("BEGIN IMMEDIATE; {sql}; PRAGMA user_version = {}; COMMIT", index + 1))?;
    }
    if done == 0 {
        loss::note_if_successor(db, path)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_comes_before_a_migration() {
        let folder = tempfile::tempdir().unwrap();
        let (path, patience) = (folder.path().join("memory.db"), Duration::from_secs(10));
        let db = Connection::open(&path).unwrap();
        migrate(&db, &path, patience, MIGRATIONS).unwrap();
        migrate(&db, &path, patience, &[MIGRATIONS, &["DROP TABLE feedback"]].concat()).unwrap();
        let [copy] = &files::walk(&folder.path().join("snapshots"))[..] else { panic!("not one snapshot") };
        assert_eq!(version(&Connection::open(copy).unwrap()).unwrap(), MIGRATIONS.len());
        assert_eq!(version(&db).unwrap(), MIGRATIONS.len() + 1);
    }
}
