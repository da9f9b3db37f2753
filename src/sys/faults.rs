//! The bounded log of what went wrong in hooks and in the background, which cannot fail aloud.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::files;
use super::names::{self, TOLD, UNLOGGED};
use crate::model::time::DAY;
use crate::model::{Time, stable_hash};

const MAX_LOG_BYTES: u64 = 64 << 10;

crate::model::named_enum! {
    FaultKind "kind of fault" {
        /// A tool call was not checked against the enforced rules.
        MissedCheck = "missed check",
        Timeout = "timeout",
        /// The host's payload was empty or unreadable, or never came.
        Payload = "bad payload",
        /// A hook crashed or met an error, or a write failed.
        Failure = "failure",
        Spool = "bad spool file",
        /// Work that is tried again, or that pmb can do without, has failed. An example is a background sync.
        Setback = "setback",
    }
}

#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub at: Time,
    #[serde(default = "kind_in_older_logs")]
    pub kind: FaultKind,
    pub place: String,
    pub message: String,
}

fn kind_in_older_logs() -> FaultKind {
    FaultKind::Setback
}

impl Fault {
    pub fn new(kind: FaultKind, place: &str, message: &str) -> Self {
        Self { at: Time::now(), kind, place: place.to_owned(), message: message.to_owned() }
    }

    /// The fault as a line of the log.
    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    /// Whether the fault is from the last day, and may have cost the user something.
    pub fn is_pressing(&self) -> bool {
        self.kind != FaultKind::Setback && is_of_last_day(self.at)
    }
}

fn is_of_last_day(time: Time) -> bool {
    time > Time::now().minus(DAY)
}

pub struct FaultLog {
    folder: PathBuf,
}

impl FaultLog {
    pub fn new(workspace: &Path) -> Self {
        Self { folder: workspace.to_owned() }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(names::FAULT_LOG)
    }

    fn older_path(&self) -> PathBuf {
        self.folder.join(names::OLDER_FAULT_LOG)
    }

    /// Logs a [`FaultKind::Setback`]. `message` must be redacted.
    pub fn add(&self, place: &str, message: &str) {
        self.add_as(FaultKind::Setback, place, message);
    }

    /// `message` must be redacted. If the log cannot be written, an empty file still shows that it happened.
    pub fn add_as(&self, kind: FaultKind, place: &str, message: &str) {
        self.rotate_if_full();
        let line = Fault::new(kind, place, message).line();
        if files::append_private(&self.path()).and_then(|mut log| log.write_all(line.as_bytes())).is_err() {
            self.set_mark(UNLOGGED);
        }
    }

    pub fn rotate_if_full(&self) {
        if files::size(&self.path()) > MAX_LOG_BYTES {
            let _ = std::fs::rename(self.path(), self.older_path());
        }
    }

    /// Lists the faults that have not been cleared, oldest first.
    pub fn since(&self, start: Time) -> Vec<Fault> {
        let mut faults: Vec<Fault> = Vec::new();
        for log in [self.older_path(), self.path()] {
            let bytes = std::fs::read(log).unwrap_or_default();
            let lines = bytes.split(|byte| *byte == b'\n');
            faults.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
        }
        if let Some(at) = self.marked_at(UNLOGGED) {
            let message = "a fault could not be logged, as when the disk is full or the home is read-only";
            faults.push(Fault { at, ..Fault::new(FaultKind::Failure, names::FAULT_LOG, message) });
        }
        faults.retain(|fault| fault.at >= start);
        faults.sort_by_key(|fault| fault.at);
        faults
    }

    /// Starts afresh. The latest lines stay in a file that pmb does not read.
    pub fn clear(&self) -> Result<()> {
        if self.path().exists() {
            std::fs::rename(self.path(), self.folder.join(names::CLEARED_FAULT_LOG))
                .with_context(|| format!("cannot rename {}", self.path().display()))?;
        }
        for file in self.marks(UNLOGGED).into_iter().chain(self.marks(TOLD)).chain([self.older_path()]) {
            if file.is_file() {
                files::remove_if_present(&file)?;
            }
        }
        Ok(())
    }

    /// Claims the day's notice for the last pressing fault, if there is one. With no recent log, this costs
    /// one look at the file.
    pub fn claim_notice_of_last(&self) -> Option<Fault> {
        if !files::modified(&self.path()).is_some_and(is_of_last_day) || self.has_told_today() {
            return None;
        }
        let last = self.since(Time(0)).into_iter().rfind(Fault::is_pressing)?;
        self.claim_notice().then_some(last)
    }

    /// True at most once a day.
    pub fn claim_notice(&self) -> bool {
        !self.has_told_today() && self.set_mark(TOLD)
    }

    fn has_told_today(&self) -> bool {
        self.marked_at(TOLD).is_some_and(is_of_last_day)
    }

    /// A mark is an empty file. Where the home is read-only or full, the temporary folder takes it.
    fn marks(&self, name: &str) -> [PathBuf; 2] {
        let shared_name = format!("pmb-{name}-{:x}", stable_hash(&self.folder.to_string_lossy()));
        [self.folder.join(name), std::env::temp_dir().join(shared_name)]
    }

    fn marked_at(&self, name: &str) -> Option<Time> {
        self.marks(name).iter().filter_map(|mark| files::modified(mark)).max()
    }

    fn set_mark(&self, name: &str) -> bool {
        self.marks(name).iter().any(|mark| {
            let _ = std::fs::remove_file(mark);
            // `create_new` never follows a link that someone left in the shared folder.
            mark.parent().is_some_and(|folder| files::create_private_dir(folder).is_ok())
                && std::fs::File::create_new(mark).is_ok()
        })
    }
}
