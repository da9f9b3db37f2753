//! An entry of the file, and the memory that it gives.

use std::collections::HashSet;

use jiff::civil::Date;
use sha2::{Digest, Sha256};

use super::document::{Document, Piece};
use crate::engine::{Engine, Place};
use crate::model::memory::MEMD;
use crate::model::{Kind, Memory, Origin, Time, hex, stable_hash};
use crate::record::Checked;

/// Every entry's memory repeats its section's name, so a longer one is cut.
const MAX_SECTION_BYTES: usize = 200;

pub struct Entry<'a> {
    pub section: &'a str,
    date: Option<Date>,
    /// The text without its bullet and date, as it stands in the file.
    pub text: &'a str,
    /// The key follows from the text alone, so it is the same in any section, position and branch.
    pub key: String,
}

fn unindented(text: &str) -> String {
    text.replace("\n  ", "\n")
}

/// The key of the entry that would hold this text of a memory.
pub fn key_of(text: &str) -> String {
    hex(&Sha256::digest(text)[..16])
}

pub fn kind_of(section: &str) -> Kind {
    let name = section.to_lowercase();
    let kinds = [("decision", Kind::Decision), ("pattern", Kind::Lesson), ("changelog", Kind::Activity)];
    kinds.iter().find(|(word, _)| name.contains(word)).map_or(Kind::Fact, |(_, kind)| *kind)
}

/// The ref of an entry names the checkout in which it was first seen.
pub fn reference_start(place: &Place) -> String {
    let project = stable_hash(&place.project_id().unwrap_or_default()) >> 32;
    format!("{MEMD}:{project:08x}:{:016x}:", stable_hash(&place.top.to_string_lossy()))
}

impl<'a> Entry<'a> {
    pub fn new(section: &'a str, piece: &'a Piece) -> Option<Self> {
        let (date, text) = piece.dated();
        let section = crate::text::head(section, MAX_SECTION_BYTES);
        (!text.is_empty()).then(|| Self { section, date, text, key: key_of(&unindented(text)) })
    }

    /// Lists the entries in their order. A text that is repeated counts once.
    pub fn all(document: &'a Document) -> Vec<Self> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        for section in &document.sections {
            let own = section.pieces.iter().filter_map(|piece| Self::new(&section.name, piece));
            entries.extend(own.filter(|entry| seen.insert(entry.key.clone())));
        }
        entries
    }

    pub fn reference(&self, place: &Place) -> String {
        format!("{}{:016x}", reference_start(place), stable_hash(self.text))
    }

    /// Makes the redacted memory of an entry that is new. Returns `None` if nothing of it can be stored.
    pub fn to_memory(&self, engine: &Engine, place: &Place) -> Option<Memory> {
        // The file may have come with a clone, so its words count as imported.
        let mut memory = Memory::new(kind_of(self.section), unindented(self.text), Origin::Import);
        if let Some(date) = self.date
            && date < memory.created_at.date(engine.zone())
            && let Ok((day_start, _)) = Time::span(&date.to_string(), engine.zone())
        {
            memory.created_at = day_start;
        }
        memory.reference = Some(self.reference(place));
        memory.project = place.project_id();
        memory.provenance.source = Some(MEMD.to_owned());
        memory.metadata.insert("section".to_owned(), self.section.into());
        memory.ledger.source_path = Some(super::file(place).to_string_lossy().into_owned());
        Some(Checked::unruled(engine, memory).ok()?.memory().clone())
    }
}
