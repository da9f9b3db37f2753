//! Locks between processes. The system releases a lock when its holder dies.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{deadline::Deadline, files};

pub struct Lock {
    _file: File,
}

/// Takes the lock, or gives `None` if someone else still holds it at the deadline.
pub fn acquire(path: &Path, deadline: Deadline) -> Result<Option<Lock>> {
    let failed = || format!("cannot lock {}", path.display());
    let file = files::open_private(path).with_context(failed)?;
    loop {
        match fs2::FileExt::try_lock_exclusive(&file) {
            Ok(()) => return Ok(Some(Lock { _file: file })),
            Err(error) if error.kind() != fs2::lock_contended_error().kind() => {
                return Err(error).with_context(failed);
            }
            Err(_) if deadline.has_passed() => return Ok(None),
            Err(_) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

/// Takes the lock only if it is free now.
pub fn try_acquire(path: &Path) -> Result<Option<Lock>> {
    acquire(path, Deadline::after(Duration::ZERO))
}

pub fn free_space(folder: &Path) -> Option<u64> {
    fs2::available_space(folder).ok()
}
