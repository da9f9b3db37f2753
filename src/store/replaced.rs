//! Coping with a store whose file was replaced behind pmb's back, as by `cp`.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use rusqlite::{Connection, ffi};

use super::snapshots::{BECOME_A_STORE, TIME_IN_NAME};
use super::{Store, open};
use crate::model::Time;
use crate::sys::files;
use crate::sys::in_use;

/// The start of SQLite's file header, up to the end of the `user_version`.
type Header = [u8; 64];

const MAGIC: &[u8] = b"SQLite format 3\0";
/// Two bytes at this offset of the header say whether the database has a WAL.
const JOURNAL_MODE_AT: usize = 18;
const WITHOUT_WAL: [u8; 2] = [1, 1];
const WITH_WAL: [u8; 2] = [2, 2];
const USER_VERSION_AT: usize = 60;

/// A stamp of the store's files. It changes when they are replaced or overwritten, and at a checkpoint.
#[derive(Clone, Default, PartialEq)]
pub struct FileStamp {
    /// The inodes of the database and of its WAL, on systems that have inodes.
    inodes: [Option<u64>; 2],
    modified: Option<SystemTime>,
    bytes: Option<u64>,
}

impl FileStamp {
    pub fn of(store: &Path) -> Self {
        let [db, wal] = [store, &store.with_extension("db-wal")].map(|file| std::fs::metadata(file).ok());
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino;
        #[cfg(not(unix))]
        let inode = |_: &std::fs::Metadata| 0;
        Self {
            inodes: [db.as_ref().map(inode), wal.as_ref().map(inode)],
            modified: db.as_ref().and_then(|db| db.modified().ok()),
            bytes: db.map(|db| db.len()),
        }
    }
}

impl Store {
    /// Tells whether the database that was opened is still the one at the store's path.
    pub fn is_in_place(&self) -> bool {
        FileStamp::of(&self.path).inodes[0] == self.opened.inodes[0]
    }

    /// SQLite does not notice that its files were replaced: it would go on reading its cache, and writing to
    /// a deleted WAL. So a store that is kept between requests must be opened again when this is true.
    pub fn may_have_been_replaced(&self) -> bool {
        FileStamp::of(&self.path) != self.opened
    }
}

/// Makes a store of a snapshot that was copied into the store's place. This must come before `db` first
/// reads, because SQLite would lay the former store's WAL over the snapshot.
pub(super) fn adopt_if_snapshot(db: &Connection, path: &Path, patience: Duration) -> Result<()> {
    // A rollback journal means that another program is writing to the file, or died while it was.
    let is_due = || is_snapshot(db) && !path.with_extension("db-journal").exists();
    if !is_due() || db.is_readonly(rusqlite::MAIN_DB)? {
        return Ok(());
    }
    let _lock = open::migration_lock(path, patience)?;
    if !is_due() {
        return Ok(());
    }
    clear_former_wal(path)?;
    turn_wal_on(db)?;
    Ok(db.execute_batch(BECOME_A_STORE)?)
}

/// Takes away a WAL whose database is gone. One that holds anything is kept, for whoever finds that database.
pub(super) fn clear_former_wal(path: &Path) -> Result<()> {
    if files::size(&path.with_extension("db-wal")) > 0 {
        put_aside(path, &["db-wal"])?;
    }
    for ending in ["db-wal", "db-shm"] {
        files::remove_if_present(&path.with_extension(ending))?;
    }
    Ok(())
}

/// Removes a store that was cut to nothing. A server may still have a lock on that file, and no new store
/// could be set up in it.
pub(super) fn remove_if_emptied(path: &Path, patience: Duration) -> Result<()> {
    // A store that is only just being created is empty too, but has no WAL yet.
    let is_empty = || std::fs::symlink_metadata(path).is_ok_and(|meta| meta.is_file() && meta.len() == 0);
    let is_due = || is_empty() && path.with_extension("db-wal").exists();
    if is_due() {
        let _lock = open::migration_lock(path, patience)?;
        if is_due() {
            files::remove_if_present(path)?;
            clear_former_wal(path)?;
        }
    }
    Ok(())
}

/// A store always has a WAL, and a snapshot never has.
fn is_snapshot(db: &Connection) -> bool {
    let Some(header) = read_header(db) else { return false };
    let version = header[USER_VERSION_AT..].try_into().map_or(0, u32::from_be_bytes);
    header.starts_with(MAGIC)
        && header[JOURNAL_MODE_AT..].starts_with(&WITHOUT_WAL)
        && (1..=open::MIGRATIONS.len()).contains(&(version as usize))
}

/// Returns SQLite's own handle of the file. Closing a second handle would drop this process's locks on it.
fn main_file(db: &Connection) -> Option<(*mut ffi::sqlite3_file, &ffi::sqlite3_io_methods)> {
    let mut file: *mut ffi::sqlite3_file = std::ptr::null_mut();
    // SAFETY: this call stores a pointer in `file`. That file and its methods live as long as `db` does.
    unsafe {
        let answer = (&raw mut file).cast::<c_void>();
        ffi::sqlite3_file_control(db.handle(), c"main".as_ptr(), ffi::SQLITE_FCNTL_FILE_POINTER, answer);
        Some((file, file.as_ref()?.pMethods.as_ref()?))
    }
}

fn read_header(db: &Connection) -> Option<Header> {
    let (file, methods) = main_file(db)?;
    let mut header: Header = [0; _];
    // SAFETY: the file is open, and the buffer has the length that is given.
    let code = unsafe { methods.xRead?(file, header.as_mut_ptr().cast(), size_of::<Header>() as i32, 0) };
    (code == ffi::SQLITE_OK).then_some(header)
}

/// `PRAGMA journal_mode` sets the same two bytes, but it waits until no server has the former store open.
fn turn_wal_on(db: &Connection) -> Result<()> {
    let write = || {
        let (file, methods) = main_file(db)?;
        // SAFETY: the file is open, and the buffer has the length that is given.
        Some(unsafe {
            methods.xWrite?(file, WITH_WAL.as_ptr().cast(), WITH_WAL.len() as i32, JOURNAL_MODE_AT as i64)
        })
    };
    match write().unwrap_or(ffi::SQLITE_IOERR) {
        ffi::SQLITE_OK => Ok(()),
        code => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None).into()),
    }
}

/// Moves those of the store's files that exist to a new folder beside them, and returns that folder.
pub fn put_aside(store: &Path, endings: &[&str]) -> Result<PathBuf> {
    let folder = store.with_file_name(format!("damaged-{}", Time::now().timestamp().strftime(TIME_IN_NAME)));
    files::create_private_dir(&folder)?;
    let aside = |file: &Path| folder.join(file.file_name().unwrap_or_default());
    let mut present: Vec<PathBuf> = endings.iter().map(|ending| store.with_extension(ending)).collect();
    present.retain(|file| file.exists());
    for (moved, file) in present.iter().enumerate() {
        if let Err(error) = std::fs::rename(file, aside(file)) {
            // A store that stays needs its WAL, which has its newest writes.
            for file in &present[..moved] {
                std::fs::rename(aside(file), file)
                    .map_err(|error| in_use::explain(error, "move back", &aside(file)))?;
            }
            let _ = std::fs::remove_dir(&folder);
            return Err(in_use::explain(error, "move", file));
        }
    }
    Ok(folder)
}
