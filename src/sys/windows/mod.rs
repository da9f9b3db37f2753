//! What Windows has in place of process groups, resource limits and the parent's id.

pub mod job;
pub mod parent;
#[cfg(test)]
mod tests;

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

/// Takes charge of a handle, or gives the error of the call that failed to make it.
///
/// # Safety
/// `handle` must be what a system call has just returned, and have no other owner.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller hands over an open handle.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn checked(has_succeeded: windows_sys::core::BOOL) -> io::Result<()> {
    if has_succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
