//! The process that started this one.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{FILETIME, HANDLE, WAIT_OBJECT_0};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessTimes, INFINITE, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

use super::{checked, owned};

pub struct Parent(OwnedHandle);

impl Parent {
    /// Gives `None` if the parent has ended already, or may not be watched.
    pub fn find() -> Option<Self> {
        let access = PROCESS_SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION;
        // SAFETY: the new handle gets one owner, and the handle of this process needs none.
        let (parent, own) =
            unsafe { (owned(OpenProcess(access, 0, parent_id().ok()?)).ok()?, GetCurrentProcess()) };
        // The id of a parent that has ended may belong to a younger process by now.
        (started_at(parent.as_raw_handle()).ok()? <= started_at(own).ok()?).then_some(Self(parent))
    }

    /// Returns false if the wait itself fails.
    pub fn wait_for_end(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.0.as_raw_handle(), INFINITE) == WAIT_OBJECT_0 }
    }
}

fn parent_id() -> io::Result<u32> {
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the new handle gets one owner, and `entry` states its own size.
    unsafe {
        let processes = owned(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0))?;
        checked(Process32FirstW(processes.as_raw_handle(), &raw mut entry))?;
        while entry.th32ProcessID != std::process::id() {
            checked(Process32NextW(processes.as_raw_handle(), &raw mut entry))?;
        }
    }
    Ok(entry.th32ParentProcessID)
}

fn started_at(process: HANDLE) -> io::Result<(u32, u32)> {
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: each pointer leads to a time of its own.
    checked(unsafe {
        GetProcessTimes(process, &raw mut start, &raw mut end, &raw mut kernel, &raw mut user)
    })?;
    Ok((start.dwHighDateTime, start.dwLowDateTime))
}
