//! Carries into the file what a caller has done to an entry's memory.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::catalog::Catalog;
use super::checkouts;
use super::document::{Document, Piece};
use super::entry::Entry;
use super::pass::Written;
use crate::engine::{Engine, Place};
use crate::model::Memory;
use crate::model::memory::MEMD;
use crate::sys::deadline::Deadline;
use crate::sys::git::Checkout;

const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Reworded,
    /// The memories were forgotten or erased.
    Removed,
    Restored,
}

/// Changes the lines of these memories, and returns the files that now agree about all of them. `folder` is
/// the caller's.
///
/// A file that cannot be changed is no failure, because its stale lines are never shown or taken in again.
pub fn follow(engine: &Engine, folder: &Path, change: Change, memories: &[Memory]) -> Vec<PathBuf> {
    let entries: Vec<&Memory> = memories.iter().filter(|memory| memory.is_file_entry()).collect();
    let projects: BTreeSet<&String> = entries.iter().filter_map(|memory| memory.project.as_ref()).collect();
    let mut files = Vec::new();
    for project in projects {
        let Ok(Some(place)) = checkout_of(engine, folder, project) else { continue };
        let own: Vec<&Memory> =
            entries.iter().copied().filter(|memory| memory.project.as_ref() == Some(project)).collect();
        if let Ok(true) = change_file(engine, &place, change, &own) {
            files.push(super::file(&place));
        }
    }
    files
}

/// Finds the caller's checkout of the project or, for a caller from elsewhere, its only one.
fn checkout_of(engine: &Engine, folder: &Path, project: &str) -> Result<Option<Place>> {
    let store = engine.store()?;
    // A token's holder never reaches the server's files.
    if store.grant().is_some() {
        return Ok(None);
    }
    let mut visits = checkouts::visits(store)?;
    visits.retain(|(top, visit)| visit.sight.project.as_deref() == Some(project) && top.exists());
    let here = engine.place(folder)?;
    match &visits[..] {
        _ if here.project_id().as_deref() == Some(project) => Ok(Some(here)),
        [(top, _)] => Ok(Some(engine.place(top)?)),
        _ => Ok(None),
    }
}

fn is_tracked(place: &Place) -> bool {
    Checkout::at(&place.top).is_some_and(|git| git.tracked().iter().any(|(path, _)| path == super::NAME))
}

/// Returns whether the file now agrees about all of the memories.
fn change_file(engine: &Engine, place: &Place, change: Change, memories: &[&Memory]) -> Result<bool> {
    // What one person forgets is no change to the team's file, and a changed file would block `git checkout`.
    if change != Change::Reworded && is_tracked(place) {
        return Ok(false);
    }
    let Some(_lock) = super::lock(engine, Deadline::after(PATIENCE))? else { return Ok(false) };
    let Some(text) = super::read_text(place)? else { return Ok(false) };
    super::ensure_merged(&text)?;
    let catalog = Catalog::new(engine, place)?;
    let by_ulid: HashMap<&str, &Memory> = memories.iter().map(|memory| (&*memory.ulid, *memory)).collect();
    let (mut document, visible) = (Document::parse(&text), Document::parse(&text).without_private());
    let (mut found, mut agrees) = (HashSet::new(), true);
    for (section, seen) in document.sections.iter_mut().zip(&visible.sections) {
        for (piece, seen_piece) in section.pieces.iter_mut().zip(&seen.pieces) {
            let Some(entry) = Entry::new(&seen.name, seen_piece) else { continue };
            let Some(wording) = catalog.wording(&entry.key)? else { continue };
            let Some(memory) = by_ulid.get(&*wording.ulid) else { continue };
            found.insert(memory.id);
            // The store lacks a line's secrets and private words, so it could never put them back.
            if engine.redactor()?.clean(&piece.raw) != piece.raw || piece.raw != seen_piece.raw {
                agrees = false;
            } else if change == Change::Removed {
                piece.raw.clear();
            } else if change == Change::Reworded {
                *piece = piece.reworded(&memory.text);
                bind(&catalog, piece, memory)?;
            }
        }
    }
    if change == Change::Restored {
        let is_missing = |memory: &&&Memory| {
            !found.contains(&memory.id)
                && memory.superseded_by.is_none()
                && memory.provenance.source.as_deref() == Some(MEMD)
        };
        for memory in memories.iter().filter(is_missing) {
            let section = match memory.metadata_text("section").filter(|name| !name.is_empty()) {
                Some(name) => document.section(name),
                None => &mut document.sections[0],
            };
            let date = super::date_prefix(engine, &section.name, memory.created_at);
            bind(&catalog, section.append(&format!("{date}{}", memory.text)), memory)?;
        }
    }
    if document.text() != text {
        super::save(engine, place, &document, &Written::default())?;
    }
    Ok(agrees && !found.is_empty())
}

/// Ties a line that pmb has written to its memory, so that the next pass does not take it for a new one.
fn bind(catalog: &Catalog, piece: &Piece, memory: &Memory) -> Result<()> {
    let Some(entry) = Entry::new("", piece) else { return Ok(()) };
    catalog.store.write(|| catalog.set_wording(&entry.key, &memory.ulid, memory.trust()))
}
