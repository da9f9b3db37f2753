//! The bounded log of what went wrong in hooks, which cannot fail aloud.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{files, process};
use crate::model::time::DAY;
use crate::model::{Time, stable_hash};

const MAX_LOG_BYTES: u64 = 64 << 10;

#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub at: Time,
    pub place: String,
    pub message: String,
}

fn line(place: &str, message: &str) -> String {
    let fault = Fault { at: Time::now(), place: place.to_owned(), message: message.to_owned() };
    serde_json::to_string(&fault).unwrap_or_default() + "\n"
}

pub struct FaultLog {
    folder: PathBuf,
}

impl FaultLog {
    pub fn new(workspace: &Path) -> Self {
        Self { folder: workspace.to_owned() }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("faults.log")
    }

    /// `message` must be redacted. A log that cannot be written is no further fault.
    pub fn add(&self, place: &str, message: &str) {
        self.rotate_if_full();
        if let Ok(mut log) = files::append_private(&self.path()) {
            let _ = log.write_all(line(place, message).as_bytes());
        }
    }

    /// Makes ready the faults that a signal's handler logs if the timer or a crash ends this process. The
    /// handler cannot create the workspace's folder, so it logs nothing before the first write.
    pub fn prepare_last_words(&self, place: &str, at_timer: &str, at_crash: &str) {
        self.rotate_if_full();
        process::set_last_words(self.path(), line(place, at_timer), line(place, at_crash));
    }

    fn rotate_if_full(&self) {
        if files::size(&self.path()) > MAX_LOG_BYTES {
            let _ = std::fs::rename(self.path(), self.folder.join("faults.old.log"));
        }
    }

    pub fn since(&self, start: Time) -> Vec<Fault> {
        let text = files::read_text(&self.path()).ok().flatten().unwrap_or_default();
        let faults = text.lines().filter_map(|line| serde_json::from_str::<Fault>(line).ok());
        faults.filter(|fault| fault.at >= start).collect()
    }

    /// True at most once a day. Where the home is read-only, the temporary folder remembers.
    pub fn claim_notice(&self) -> bool {
        let name = format!("pmb-told-{:x}", stable_hash(&self.folder.to_string_lossy()));
        let marks = [self.folder.join("told"), std::env::temp_dir().join(name)];
        let yesterday = Time::now().minus(DAY);
        if marks.iter().any(|mark| files::modified(mark) > Some(yesterday)) {
            return false;
        }
        marks.iter().any(|mark| {
            let _ = std::fs::remove_file(mark);
            // `create_new` never follows a link that someone left in the shared folder.
            mark.parent().is_some_and(|folder| files::create_private_dir(folder).is_ok())
                && std::fs::File::create_new(mark).is_ok()
        })
    }
}
