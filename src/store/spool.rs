//! Writes that a hook could not make, or may not live to make, kept as files for the next writer.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Store, WaitingTranscript};
use crate::config::Paths;
use crate::model::given::Given;
use crate::model::journal::{Event, Surface};
use crate::model::{Time, new_ulid};
use crate::sys::faults::{FaultKind, FaultLog};
use crate::sys::files;

/// A store that stays broken must not fill the disk.
const MAX_FILES: usize = 20_000;
/// A transaction applies at most this many files, so that it stays short.
const FILES_AT_ONCE: usize = 500;
/// A file that cannot be applied gets this extension, which takes it out of the queue.
const SET_ASIDE: &str = "unread";

/// Applying a write twice must change nothing, because a writer may die before it removes the file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pending {
    Event(Event),
    Shown(Surface),
    Given(Given),
    Compacted {
        session: String,
        at: Time,
    },
    Ended {
        session: String,
        at: Time,
    },
    Marked {
        session: String,
        name: String,
        at: Time,
    },
    /// Removes the session's marks whose names start with the prefix.
    Unmarked {
        session: String,
        prefix: String,
    },
    Transcript(WaitingTranscript),
    /// A prompt's event, with the redacted request that has yet to be read for rules and facts.
    Unread {
        prompt: Event,
        request: String,
    },
}

/// A spool file that writers pass over until this is dropped, or its process ends in whatever way.
pub struct Held {
    path: PathBuf,
    _lock: File,
}

impl Held {
    /// Removes the file, since its writes have been made. If it stays, they are made again to no effect.
    pub fn discard(self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Returns `None` for a file that a running hook holds.
fn read_unless_held(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    let mut file = File::open(path)?;
    if matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)) {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// The default spool is always empty.
#[derive(Default)]
pub struct Spool {
    folder: PathBuf,
}

impl Spool {
    pub fn new(paths: &Paths) -> Self {
        Self { folder: paths.spool() }
    }

    pub fn add(&self, writes: &[Pending]) -> Result<()> {
        self.hold(writes).map(drop)
    }

    /// Spools writes that the caller means to make itself.
    pub fn hold(&self, writes: &[Pending]) -> Result<Held> {
        ensure!(self.files().len() < MAX_FILES, "{} is full", self.folder.display());
        let name = self.folder.join(new_ulid());
        let write = || -> Result<Held> {
            let mut file = files::open_private(&name)?;
            // Where files cannot be locked, the writes are merely applied early.
            let _ = file.try_lock();
            file.write_all(&serde_json::to_vec(writes)?)?;
            let path = name.with_extension("json");
            std::fs::rename(&name, &path)?;
            Ok(Held { path, _lock: file })
        };
        let written = write();
        if written.is_err() {
            let _ = std::fs::remove_file(&name);
        }
        written.with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    /// Lists the files that wait, oldest first.
    pub fn files(&self) -> Vec<PathBuf> {
        self.files_ending_in("json")
    }

    /// Whether a mark of this session waits to be applied.
    pub fn has_mark(&self, of_session: &str, wanted: &str) -> bool {
        let mut writes = self.files().into_iter().flat_map(|file| self.read(&file).unwrap_or_default());
        writes.any(|write| matches!(write, Pending::Marked { session, name, .. } if session == of_session && name == wanted))
    }

    fn files_ending_in(&self, ending: &str) -> Vec<PathBuf> {
        let mut files = files::walk(&self.folder);
        files.retain(|file| file.extension().is_some_and(|extension| extension == ending));
        files.sort();
        files
    }

    /// Takes the files that cannot be applied out of the queue, and lists all that have been set aside.
    pub fn sift(&self) -> Vec<PathBuf> {
        for file in self.files() {
            self.read(&file);
        }
        self.files_ending_in(SET_ASIDE)
    }

    /// Reads the writes in a file. A file that yields none leaves the queue, so its fault is logged once.
    fn read(&self, file: &Path) -> Option<Vec<Pending>> {
        let bytes = match read_unless_held(file) {
            Ok(bytes) => bytes?,
            // The previous writer removes the files that it has applied after it releases the store.
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => {
                self.set_aside(file, &format!("cannot be read ({error})"));
                return None;
            }
        };
        // After a power cut, some file systems fill the unwritten end of a file with zeros.
        let length = bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        match serde_json::from_slice(&bytes[..length]) {
            Ok(writes) => return Some(writes),
            Err(error) if error.is_eof() => self.remove_cut(file),
            // The parser's message is left out of the log, because it may quote the file.
            Err(_) => self.set_aside(file, "has a form that this pmb does not know"),
        }
        None
    }

    fn remove_cut(&self, file: &Path) {
        if std::fs::remove_file(file).is_ok() {
            self.log(file, "was cut short, so it has been removed");
        }
    }

    fn set_aside(&self, file: &Path, problem: &str) {
        if std::fs::rename(file, file.with_extension(SET_ASIDE)).is_ok() {
            let advice = format!("it now ends in .{SET_ASIDE}; rename it back to try again");
            self.log(file, &format!("{problem}, so {advice}"));
        }
    }

    fn log(&self, file: &Path, what_happened: &str) {
        if let (Some(workspace), Some(name)) = (self.folder.parent(), file.file_name()) {
            FaultLog::new(workspace).add_as(
                FaultKind::Spool,
                "spool",
                &format!("spool/{} {what_happened}", name.display()),
            );
        }
    }
}

impl Store {
    pub fn apply(&self, writes: &[Pending]) -> Result<()> {
        for write in writes {
            match write {
                Pending::Event(event) => self.add_event(event)?,
                Pending::Shown(surface) => self.add_surface(surface)?,
                Pending::Given(given) => self.add_given(given)?,
                Pending::Compacted { session, at } => self.clear_context(session, *at)?,
                Pending::Ended { session, at } => self.mark_ended(session, *at)?,
                Pending::Marked { session, name, at } => self.set_session_mark(session, name, *at)?,
                Pending::Unmarked { session, prefix } => self.clear_session_marks_below(session, prefix)?,
                Pending::Transcript(transcript) => self.add_waiting_transcript(transcript)?,
                Pending::Unread { prompt, request } => self.add_unread_request(prompt, request)?,
            }
        }
        Ok(())
    }

    /// Applies the oldest files, and returns those that the caller must remove after the commit.
    pub(super) fn apply_spool(&self) -> Result<Vec<PathBuf>> {
        let mut applied = Vec::new();
        for file in self.spool.files().into_iter().take(FILES_AT_ONCE) {
            if let Some(writes) = self.spool.read(&file) {
                self.apply(&writes)?;
                applied.push(file);
            }
        }
        Ok(applied)
    }

    pub fn drain_spool(&self) -> Result<()> {
        // Every transaction starts by applying some files, so empty transactions are enough.
        for _ in 0..self.spool.files().len().div_ceil(FILES_AT_ONCE) {
            self.write(|| Ok(()))?;
        }
        Ok(())
    }
}
