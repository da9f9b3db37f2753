//! Checkpoints, checks and wiping of the database file.

use anyhow::{Result, ensure};

use super::Store;
use crate::model::Time;
use crate::sys::files;

/// Every process that opens the store alone reads the whole WAL, at about 1 ms a megabyte.
const LONG_WAL_BYTES: u64 = 256 << 10;

impl Store {
    pub fn wal_size(&self) -> u64 {
        files::size(&self.path.with_extension("db-wal"))
    }

    pub fn has_long_wal(&self) -> bool {
        self.wal_size() > LONG_WAL_BYTES
    }

    fn truncate_wal(&self) -> Result<bool> {
        Ok(self.value::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", [])? == Some(false))
    }

    /// Empties the WAL, unless that means waiting for another process.
    pub fn checkpoint(&self) -> Result<()> {
        let patience: u32 = self.value("PRAGMA busy_timeout", [])?.unwrap_or(0);
        self.value::<bool>("PRAGMA wal_checkpoint(PASSIVE)", [])?;
        self.db.busy_timeout(std::time::Duration::from_millis(10))?;
        // The first write to an empty WAL syncs its header. That write is made here, so that no hook pays for
        // it.
        let outcome = match self.truncate_wal() {
            Ok(true) => self.run("INSERT OR REPLACE INTO meta VALUES ('checkpointed_at', ?)", [Time::now()]),
            Ok(false) => Ok(0),
            Err(error) => Err(error),
        };
        self.db.busy_timeout(std::time::Duration::from_millis(patience.into()))?;
        match outcome {
            Err(error) if !super::is_busy(&error) => Err(error),
            _ => Ok(()),
        }
    }

    /// Rewrites the file, so that no free page or WAL frame holds deleted text.
    pub fn wipe_deleted(&self) -> Result<()> {
        self.write(|| self.delete_references_to_erased())?;
        self.db.execute_batch("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; VACUUM")?;
        // SQLite does not wait for another process's checkpoint.
        let deadline = crate::sys::deadline::Deadline::after(std::time::Duration::from_secs(5));
        while !self.truncate_wal()? {
            std::thread::sleep(std::time::Duration::from_millis(20));
            ensure!(
                !deadline.has_passed(),
                "the memory is deleted, but another program is reading the store, so its text is still in the file; \
             close that program and run `pmb forget --hard` with no id"
            );
        }
        Ok(())
    }

    /// Gives the free pages back to the system.
    pub fn shrink(&self) -> Result<()> {
        self.db.execute_batch("VACUUM").map_err(|error| super::explain(error.into(), &self.path))?;
        self.checkpoint()
    }

    pub fn check_integrity(&self) -> Result<()> {
        let verdict: String = self.value("PRAGMA quick_check(1)", [])?.unwrap_or_default();
        ensure!(
            verdict == "ok",
            "the store {} is damaged ({verdict}); run `pmb doctor --repair`",
            self.path.display()
        );
        Ok(())
    }

    /// A slower check that compares SQLite's indexes too. Damage is reported as SQLite's own error.
    pub fn check_fully(&self) -> Result<()> {
        let damage =
            rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT), None);
        if self.value::<String>("PRAGMA integrity_check(1)", [])?.is_some_and(|verdict| verdict == "ok") {
            Ok(())
        } else {
            Err(damage.into())
        }
    }

    /// Takes the write lock and changes a page, then undoes the change.
    pub fn check_writable(&self) -> Result<()> {
        let tried = self.db.execute_batch("BEGIN IMMEDIATE; INSERT OR REPLACE INTO meta VALUES ('probe', 1)");
        let _ = self.db.execute_batch("ROLLBACK");
        tried.map_err(|error| super::explain(error.into(), &self.path))
    }
}

pub fn last_write(paths: &crate::config::Paths) -> Option<Time> {
    files::modified(&paths.store()).max(files::modified(&paths.store().with_extension("db-wal")))
}
