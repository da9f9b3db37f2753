//! Windows neither moves nor deletes a store that another process has open.

use std::io;
use std::path::Path;

use anyhow::Result;

const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;

/// Explains why `path` could not be moved or deleted. A folder with an open file in it is only "denied".
pub fn explain(error: io::Error, verb: &str, path: &Path) -> anyhow::Error {
    let mut message = format!("cannot {verb} {}", path.display());
    if cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) {
        message += ", probably because another program has it open; close the agents and editors that use pmb, \
            and any `pmb dashboard` or `pmb serve`, then try again";
    }
    anyhow::Error::new(error).context(message)
}

/// Fails if another process keeps a file from being deleted. It changes nothing.
pub fn check_deletable(file: &Path) -> Result<()> {
    if !cfg!(windows) {
        return Ok(());
    }
    let mut options = std::fs::OpenOptions::new();
    #[cfg(windows)]
    {
        const DELETE: u32 = 0x1_0000;
        std::os::windows::fs::OpenOptionsExt::access_mode(&mut options, DELETE);
    }
    match options.read(true).open(file) {
        Err(error) if error.raw_os_error() == Some(SHARING_VIOLATION) => Err(explain(error, "delete", file)),
        _ => Ok(()),
    }
}
