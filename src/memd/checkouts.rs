//! What this device last saw in the MEMD.md of each checkout. None of it is synced.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::Place;
use crate::record::ENTRY_RECEIVED;
use crate::store::Store;

const VISITS: &str = "memd";
const CONTENTS: &str = "contents";

/// While this stays the same, there is nothing to take in.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    pub project: Option<String>,
    pub stamp: String,
    /// This changes whenever sync brings what may be an entry.
    pub received: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Intake {
    Done,
    /// The work is left to the background run.
    Waiting,
    /// The file cannot be taken in, for this reason.
    Refused(String),
}

#[derive(Serialize, Deserialize)]
pub struct Visit {
    pub sight: Sight,
    pub intake: Intake,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    pub key: String,
    pub section: String,
    pub ulid: String,
}

/// The stored entries of a file, as of the last time that it was taken in.
#[derive(Default, Serialize, Deserialize)]
pub struct Contents {
    pub sight: Sight,
    pub branch: Option<String>,
    pub lines: Vec<Line>,
}

impl Sight {
    /// Returns `None` if the project has no MEMD.md.
    pub fn of(store: &Store, place: &Place) -> Result<Option<Self>> {
        let Some(file) = super::metadata(place) else { return Ok(None) };
        let stamp = format!("{} {}", crate::sys::stamp::of_time(file.modified().ok()), file.len());
        // A file that is moved or copied into place may keep its size and time.
        #[cfg(unix)]
        let stamp = {
            use std::os::unix::fs::MetadataExt;
            format!("{stamp} {} {}.{}", file.ino(), file.ctime(), file.ctime_nsec())
        };
        Ok(Some(Self { project: place.project_id(), stamp, received: store.meta(ENTRY_RECEIVED)? }))
    }

    /// What came of the file when it last looked like this.
    pub fn intake(&self, store: &Store, top: &Path) -> Result<Option<Intake>> {
        let visit: Option<Visit> = part(store, VISITS, &top.to_string_lossy())?;
        Ok(visit.filter(|visit| visit.sight == *self).map(|visit| visit.intake))
    }

    pub fn note(&self, store: &Store, top: &Path, intake: Intake) -> Result<()> {
        let visit = serde_json::to_string(&Visit { sight: self.clone(), intake })?;
        store.write(|| store.set_source_part(VISITS, &top.to_string_lossy(), Some(&visit)))
    }
}

fn part<T: DeserializeOwned>(store: &Store, source: &str, part: &str) -> Result<Option<T>> {
    Ok(store.source_parts(source)?.get(part).and_then(|json| serde_json::from_str(json).ok()))
}

fn source_of(top: &Path) -> String {
    format!("memd:{}", top.display())
}

/// Lists the root folder of every checkout whose file has been seen.
pub fn visits(store: &Store) -> Result<Vec<(PathBuf, Visit)>> {
    let rows = store.source_parts(VISITS)?.into_iter();
    Ok(rows.filter_map(|(top, json)| Some((top.into(), serde_json::from_str(&json).ok()?))).collect())
}

pub fn contents(store: &Store, top: &Path) -> Result<Option<Contents>> {
    part(store, &source_of(top), CONTENTS)
}

pub fn set_contents(store: &Store, top: &Path, contents: &Contents) -> Result<()> {
    store.set_source_part(&source_of(top), CONTENTS, Some(&serde_json::to_string(contents)?))?;
    contents.sight.note(store, top, Intake::Done)
}

pub fn remove(store: &Store, top: &Path) -> Result<()> {
    store.set_source_part(&source_of(top), CONTENTS, None)?;
    store.set_source_part(VISITS, &top.to_string_lossy(), None)
}
