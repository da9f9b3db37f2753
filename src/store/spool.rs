//! Writes that a hook could not make, kept as files for the next writer.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::config::Paths;
use crate::model::journal::{Event, Surface};
use crate::model::{Time, new_ulid};
use crate::sys::files;

/// A store that stays broken must not fill the disk.
const MAX_FILES: usize = 20_000;
/// Keeps the transaction that applies them short.
const FILES_AT_ONCE: usize = 500;

/// Applying one twice changes nothing, since a writer may die before it removes the file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pending {
    Event(Event),
    Shown(Surface),
    Compacted { session: String, at: Time },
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
        ensure!(self.files().len() < MAX_FILES, "{} is full", self.folder.display());
        let name = self.folder.join(new_ulid());
        let write = || -> Result<()> {
            files::open_private(&name)?.write_all(&serde_json::to_vec(writes)?)?;
            Ok(std::fs::rename(&name, name.with_extension("json"))?)
        };
        let written = write().inspect_err(|_| drop(std::fs::remove_file(&name)));
        written.with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    /// Oldest first.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = files::walk(&self.folder);
        files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
        files.sort();
        files
    }
}

impl Store {
    pub fn apply(&self, writes: &[Pending]) -> Result<()> {
        writes.iter().try_for_each(|write| match write {
            Pending::Event(event) => self.add_event(event),
            Pending::Shown(surface) => self.add_surface(surface),
            Pending::Compacted { session, at } => self.clear_context(session, *at),
        })
    }

    /// Returns the files to remove after the commit. One that a power cut left unreadable goes too.
    pub(super) fn apply_spool(&self) -> Result<Vec<PathBuf>> {
        let mut files = self.spool.files();
        files.truncate(FILES_AT_ONCE);
        for file in &files {
            let bytes = std::fs::read(file).unwrap_or_default();
            self.apply(&serde_json::from_slice::<Vec<Pending>>(&bytes).unwrap_or_default())?;
        }
        Ok(files)
    }

    pub fn drain_spool(&self) -> Result<()> {
        (0..self.spool.files().len().div_ceil(FILES_AT_ONCE)).try_for_each(|_| self.write(|| Ok(())))
    }
}
