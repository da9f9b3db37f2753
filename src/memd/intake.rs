//! When the file is taken in: by a hook if that is quick, and otherwise by a command or in the background.

use std::time::Duration;

use anyhow::Result;

use super::catalog::Catalog;
pub use super::checkouts::Intake;
use super::checkouts::{self, Sight};
use super::document::Document;
use super::pass::{self, Written};
use crate::engine::{Engine, Place};
use crate::hosts::Edit;
use crate::sys::deadline::Deadline;

/// A hook takes in a file of at most this size, with at most this many changed entries.
const QUICK_BYTES: usize = 128 << 10;
const QUICK_CHANGES: usize = 100;

/// Reads the file, or notes why it cannot be taken in.
fn merged_text(engine: &Engine, place: &Place, sight: &Sight) -> Result<String, Intake> {
    let read = || -> Result<Option<String>> {
        let text = super::read_text(place)?;
        super::ensure_merged(text.as_deref().unwrap_or_default())?;
        Ok(text)
    };
    match read() {
        Ok(Some(text)) => Ok(text),
        Ok(None) => Err(Intake::Done),
        Err(error) => {
            let refused = Intake::Refused(format!("{error:#}"));
            // The note only saves reading the file again, so a locked store does not matter.
            let _ = engine.store().and_then(|store| sight.note(store, &place.top, refused.clone()));
            Err(refused)
        }
    }
}

/// Takes in the edits that were made by hand or by git, if that is quick. The caller starts the background
/// run for a file that is left waiting.
pub fn sync(engine: &Engine, place: &Place) -> Result<Intake> {
    let store = engine.store()?;
    let Some(sight) = Sight::of(store, place)? else { return Ok(Intake::Done) };
    if let Some(known) = sight.intake(store, &place.top)? {
        return Ok(known);
    }
    let lock = super::lock(engine, Deadline::after(Duration::ZERO))?;
    let text = match merged_text(engine, place, &sight) {
        Ok(text) => text,
        Err(intake) => return Ok(intake),
    };
    if lock.is_some() && text.len() <= QUICK_BYTES {
        let catalog = Catalog::new(engine, place)?;
        if pass::run(&catalog, &sight, &text, &Written::default(), QUICK_CHANGES)? {
            return Ok(Intake::Done);
        }
    }
    sight.note(store, &place.top, Intake::Waiting)?;
    Ok(Intake::Waiting)
}

/// Takes in the whole file, however long that takes, unless it is refused. The caller holds the lock.
pub fn take_in(engine: &Engine, place: &Place, written: &Written) -> Result<()> {
    let store = engine.store()?;
    let Some(sight) = Sight::of(store, place)? else { return Ok(()) };
    if written.is_empty() && sight.intake(store, &place.top)? == Some(Intake::Done) {
        return Ok(());
    }
    if let Ok(text) = merged_text(engine, place, &sight) {
        pass::run(&Catalog::new(engine, place)?, &sight, &text, written, usize::MAX)?;
    }
    Ok(())
}

/// Takes in the files that hooks have left waiting.
pub fn take_in_waiting(engine: &Engine) -> Result<()> {
    for (top, visit) in checkouts::visits(engine.store()?)? {
        if visit.intake == Intake::Waiting && top.join(super::NAME).exists() {
            // The patience outlasts a hook. A longer holder is another run that does this very work.
            let Some(_lock) = super::lock(engine, Deadline::after(Duration::from_secs(1)))? else { break };
            take_in(engine, &engine.place(&top)?, &Written::default())?;
        }
    }
    Ok(())
}

/// Saves the document in the file's own encoding and line ends, and takes it in. The caller holds the lock.
pub fn save(engine: &Engine, place: &Place, document: &Document, written: &Written) -> Result<()> {
    Edit::open(super::file(place))?.then(|_| Ok(document.text()))?.write()?;
    take_in(engine, place, written)
}
