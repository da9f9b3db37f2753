//! The file as it is shown: without what is private or forgotten, and with the edits that only the store has.

use std::collections::HashSet;

use anyhow::Result;

use super::catalog::{Catalog, Found, is_forgotten};
use super::checkouts::{Intake, Sight};
use super::document::{Document, Piece, Section};
use super::entry::Entry;
use crate::config::keys;
use crate::engine::{Engine, Place};
use crate::model::{Memory, Origin};
use crate::recall::block::Block;
use crate::text::redact::strip_private;
use crate::text::{count, shorten};

const TITLE: &str = "MEMD.md, the project's memory file:";
const OUTLINE_TITLE: &str = "MEMD.md, the project's memory file, in outline (pmb's memd tool reads it):";
/// Of a file with more entries than this, a hook looks only at the end of the first sections.
const MAX_LOOK_UPS: usize = 300;
const MAX_OUTLINED_SECTIONS: usize = 30;
const LATEST: usize = 3;

/// An entry that is neither forgotten nor erased.
pub struct Shown {
    /// The piece is not redacted yet.
    pub piece: Piece,
    /// The memory is `None` if the entry is not stored.
    pub memory: Option<Memory>,
}

pub struct View<'a>(Catalog<'a>);

impl<'a> View<'a> {
    pub fn new(engine: &'a Engine, place: &'a Place) -> Result<Self> {
        Ok(Self(Catalog::new(engine, place)?))
    }

    /// The piece must come from a document without its private passages.
    pub fn show(&self, section: &str, piece: &Piece) -> Result<Option<Shown>> {
        let Self(catalog) = self;
        // A tag that is never closed hides the rest of its own piece, and no more.
        let mut shown = Shown { piece: Piece { raw: strip_private(&piece.raw).into_owned() }, memory: None };
        if piece.raw.ends_with('\n') && !shown.piece.raw.ends_with('\n') {
            shown.piece.raw.push('\n');
        }
        let Some(entry) = Entry::new(section, piece) else { return Ok(Some(shown)) };
        let Some(fresh) = entry.to_memory(catalog.engine, catalog.place) else { return Ok(Some(shown)) };
        match catalog.find(&entry, &fresh)? {
            Found::Nothing => {}
            Found::Erased => return Ok(None),
            Found::Stored(memory) if is_forgotten(&memory) => return Ok(None),
            Found::Stored(memory) => {
                // Imported words come from another branch's file, and this one keeps its own.
                if memory.text != fresh.text && memory.trust() != Origin::Import {
                    shown.piece = piece.reworded(&memory.text);
                }
                shown.memory = Some(*memory);
            }
        }
        Ok(Some(shown))
    }

    /// The whole file, redacted.
    pub fn document(&self, document: Document) -> Result<Document> {
        let mut document = document.without_private();
        for section in &mut document.sections {
            for piece in std::mem::take(&mut section.pieces) {
                section.pieces.extend(self.show(&section.name, &piece)?.map(|shown| shown.piece));
            }
            if strip_private(&section.heading) != section.heading {
                section.heading = format!("{}\n", strip_private(&section.heading).trim_end());
            }
        }
        Ok(Document::parse(&self.0.engine.redactor()?.clean(&document.text())))
    }
}

/// What a session is told of one section.
struct Told {
    name: String,
    /// The number of entries, of which `entries` may be only the last.
    count: usize,
    entries: Vec<String>,
}

/// Adds the whole file to the block if it is small enough, or else each section's latest entries.
pub fn inject(engine: &Engine, place: &Place, block: &mut Block) -> Result<()> {
    let store = engine.store()?;
    let Some(sight) = Sight::of(store, place)? else { return Ok(()) };
    let Some(text) = super::read_text(place)? else { return Ok(()) };
    // An entry without a memory has either been refused, or is still to be taken in.
    let shows_unstored =
        sight.intake(store, &place.top)? != Some(Intake::Done) && super::ensure_merged(&text).is_ok();
    let document = Document::parse(&text).without_private();
    let (view, redactor) = (View::new(engine, place)?, engine.redactor()?);
    let is_long = document.sections.iter().flat_map(Section::entries).nth(MAX_LOOK_UPS).is_some();
    let (most_sections, most_entries) = if is_long {
        (MAX_OUTLINED_SECTIONS, MAX_LOOK_UPS / MAX_OUTLINED_SECTIONS)
    } else {
        (usize::MAX, usize::MAX)
    };
    let (mut sections, mut memories, mut size) = (Vec::new(), Vec::new(), 0);
    let filled = document.sections.iter().filter(|section| section.entries().next().is_some());
    for section in filled.take(most_sections) {
        let pieces: Vec<&Piece> = section.entries().collect();
        let skipped = pieces.len().saturating_sub(most_entries);
        let (name, mut entries) = (redactor.clean_and_shorten(&section.name, 100), Vec::new());
        for piece in &pieces[skipped..] {
            let Some(Shown { piece, memory }) = view.show(&section.name, piece)? else { continue };
            let is_in_force = |memory: &Memory| memory.is_searchable() || memory.is_set_aside();
            if let Some(entry) = piece.entry().filter(|_| memory.as_ref().map_or(shows_unstored, is_in_force))
            {
                size += piece.raw.len() + name.len() + 2;
                entries.push(redactor.clean_and_shorten(entry, 1000));
                memories.extend(memory);
            }
        }
        if !entries.is_empty() {
            sections.push(Told { name, count: skipped + entries.len(), entries });
        }
    }

    let room = engine.config.get(keys::MEMD_INJECT);
    block.widen(room);
    if is_long || size > room {
        add_outline(block, &sections, room);
        return Ok(());
    }
    let mut added = HashSet::new();
    for Told { name, entries, .. } in &sections {
        for entry in entries.iter().filter(|entry| added.insert(*entry)) {
            block.add_line(TITLE, format!("{name}: {entry}").trim_start_matches(": "));
        }
    }
    for memory in &memories {
        block.count_as_shown(memory);
    }
    Ok(())
}

fn add_outline(block: &mut Block, sections: &[Told], room: usize) {
    for section in sections {
        let latest: Vec<_> =
            section.entries.iter().rev().take(LATEST).map(|entry| shorten(entry, 120)).collect();
        let number = count(section.count, "entry", "entries");
        let line = format!("{} ({number}), latest: {}", section.name, latest.join(" | "));
        block.add_line(OUTLINE_TITLE, &shorten(&line, room / sections.len()));
    }
}
