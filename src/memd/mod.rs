//! MEMD.md: a project's memory as one file that people read and edit. A project opts in by having the file.

mod catalog;
mod checkouts;
pub mod document;
mod entry;
mod follow;
mod intake;
mod pass;
mod private;
pub mod view;

use std::fs::Metadata;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

pub use follow::{Change, follow};
pub use intake::{Intake, save, sync, take_in, take_in_waiting};
pub use pass::{Written, keep_without_line};

use crate::config::keys;
use crate::engine::{Engine, Place};
use crate::model::Time;
use crate::sys::deadline::Deadline;
use crate::sys::{files, lock};
use crate::text::analyze::padded_words;
use document::Document;

pub const NAME: &str = "MEMD.md";
const MAX_FILE_BYTES: u64 = 4 << 20;

pub fn file(place: &Place) -> PathBuf {
    place.top.join(NAME)
}

/// Whoever writes the file or takes it in holds this lock.
pub fn lock(engine: &Engine, patience: Deadline) -> Result<Option<lock::Lock>> {
    lock::acquire(&engine.paths.workspace.join("memd.lock"), patience)
}

/// Describes the file itself, and never what a link points at.
fn metadata(place: &Place) -> Option<Metadata> {
    if place.top.is_absolute() { file(place).symlink_metadata().ok() } else { None }
}

fn is_link(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    if metadata.is_file() && std::os::unix::fs::MetadataExt::nlink(metadata) > 1 {
        return true;
    }
    metadata.is_symlink()
}

/// Returns `None` if the project has no MEMD.md.
fn read_text(place: &Place) -> Result<Option<String>> {
    let Some(metadata) = metadata(place) else { return Ok(None) };
    let file = file(place);
    let name = file.display();
    // A link in a cloned repository could point at any file of the user's.
    ensure!(
        !is_link(&metadata),
        "{name} is a link, which pmb neither reads nor writes; put a copy in its place"
    );
    ensure!(metadata.is_file(), "{name} is not a plain file; move it aside");
    ensure!(metadata.len() <= MAX_FILE_BYTES, "{name} is over the limit of 4 MB; shorten it by hand");
    Ok(files::read_text(&file)?.map(|text| crate::text::with_unix_lines(&text)))
}

/// Returns `None` if the project has no MEMD.md.
pub fn read(place: &Place) -> Result<Option<Document>> {
    Ok(read_text(place)?.map(|text| Document::parse(&text)))
}

/// Fails while the text has git's conflict markers, since nobody knows yet which side will stay.
pub fn ensure_merged(text: &str) -> Result<()> {
    if let Some(at) = text.lines().position(document::marks_conflict) {
        bail!(
            "{NAME} has a merge conflict at line {}, and is left alone until you resolve it (or indent the \
             marker, if it is an example)",
            at + 1
        );
    }
    Ok(())
}

/// Splits a setting that lists sections.
pub fn section_names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty())
}

/// What an entry from that time starts with, which is nothing in a section without dates.
pub fn date_prefix(engine: &Engine, section: &str, time: Time) -> String {
    let is_dated = section_names(&engine.config.get(keys::MEMD_DATED))
        .any(|dated| padded_words(section).contains(&padded_words(dated)));
    if is_dated { format!("[{}] ", time.date(engine.zone())) } else { String::new() }
}
