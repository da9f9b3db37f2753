//! MEMD.md: a project's memory as one file that people read and edit. A project opts in by having the file.

pub mod document;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::config::keys;
use crate::engine::{Engine, Place};
use crate::model::{Kind, Memory, Origin, Time, stable_hash};
use crate::recall::block::Block;
use crate::record::{self, Actor};
use crate::store::Filter;
use crate::sys::files;
use document::{Document, Piece, Section};

pub const NAME: &str = "MEMD.md";
const MAX_FILE_BYTES: u64 = 4 << 20;
const TITLE: &str = "MEMD.md, the project's memory file:";
const OUTLINE_TITLE: &str = "MEMD.md, the project's memory file, in outline (pmb's memd tool reads it):";

pub fn file(place: &Place) -> PathBuf {
    place.top.join(NAME)
}

/// Returns `None` if the project has no MEMD.md.
pub fn read(place: &Place) -> Result<Option<Document>> {
    // A link in a cloned repository could point at any file of the user's.
    let file = file(place);
    if !place.top.is_absolute() || !file.is_file() || !files::resolve(&file).starts_with(&place.top) {
        return Ok(None);
    }
    ensure!(
        files::size(&file) <= MAX_FILE_BYTES,
        "{} is over the limit of 4 MB; shorten it by hand",
        file.display()
    );
    Ok(files::read_text(&file)?.map(|text| Document::parse(&crate::text::with_unix_lines(&text))))
}

fn project_start(place: &Place) -> String {
    format!("memd:{:08x}:", stable_hash(&place.project_id().unwrap_or_default()) >> 32)
}

/// The references name the checkout too, because each checkout of a project has a file of its own.
fn reference_start(place: &Place) -> String {
    format!("{}{:016x}:", project_start(place), stable_hash(&place.top.to_string_lossy()))
}

/// Takes over the entries of the project's files that are gone, as after the folder has moved.
fn adopt_orphans(engine: &Engine, place: &Place, document: &Document) -> Result<()> {
    let store = engine.store()?;
    let entries = document.sections.iter().flat_map(Section::entries);
    let present: HashSet<String> = entries.map(|piece| reference(place, piece)).collect();
    for old in store.memories_with_ref_start(&project_start(place))? {
        let own =
            old.reference.as_deref().and_then(|reference| reference.rsplit(':').next()).unwrap_or_default();
        let reference = format!("{}{own}", reference_start(place));
        if old.ledger.source_file().is_some_and(|file| !file.exists())
            && present.contains(&reference)
            && !store.has_ref(&reference)?
        {
            record::update(engine, Actor::CHORE, &old, |memory| {
                memory.reference = Some(reference);
                memory.ledger.source_path = Some(file(place).to_string_lossy().into_owned());
            })?;
        }
    }
    Ok(())
}

pub fn reference(place: &Place, piece: &Piece) -> String {
    format!("{}{:016x}", reference_start(place), stable_hash(piece.dated().1))
}

fn memory_of(engine: &Engine, place: &Place, section: &Section, piece: &Piece, origin: Origin) -> Memory {
    let name = section.name.to_lowercase();
    let (date, text) = piece.dated();
    let kinds = [("decision", Kind::Decision), ("pattern", Kind::Lesson), ("changelog", Kind::Activity)];
    let kind = kinds.iter().find(|(word, _)| name.contains(word)).map_or(Kind::Fact, |(_, kind)| *kind);
    let mut memory = Memory::new(kind, text.replace("\n  ", "\n"), origin);
    if let Some(date) = date
        && date < memory.created_at.date(engine.zone())
        && let Ok((day_start, _)) = Time::span(&date.to_string(), engine.zone())
    {
        memory.created_at = day_start;
    }
    memory.reference = Some(reference(place, piece));
    memory.project = place.project_id();
    memory.provenance.source = Some("memd".to_owned());
    memory.metadata.insert("section".to_owned(), section.name.clone().into());
    memory.ledger.source_path = Some(file(place).to_string_lossy().into_owned());
    memory
}

/// Stores the new entries as words of `origin`, and archives those that are gone.
pub fn take_in(engine: &Engine, place: &Place, document: &Document, origin: Origin) -> Result<()> {
    let store = engine.store()?;
    store.write(|| {
        adopt_orphans(engine, place, document)?;
        let known = store.memories_with_ref_start(&reference_start(place))?;
        let mut present = HashSet::new();
        for section in &document.sections {
            for piece in section.entries() {
                let memory = memory_of(engine, place, section, piece, origin);
                let is_new = present.insert(memory.reference.clone())
                    && known.iter().all(|old| old.reference != memory.reference);
                if !is_new || store.was_erased_after(&memory, Time(0))? {
                    continue;
                }
                // An entry that the checks refuse stays in the file, and does not hold up the others.
                if let Ok(checked) = record::Checked::new(engine, memory) {
                    checked.save(engine)?;
                }
            }
        }
        for gone in known.iter().filter(|old| !present.contains(&old.reference)) {
            // An entry that has left the file is retired whoever wrote it, so this acts with the entry's own trust.
            record::retire(engine, Actor::Upkeep(gone.trust()), gone)?;
        }
        store.set_meta(&reference_start(place), stamp(place))
    })
}

fn stamp(place: &Place) -> String {
    let modified = std::fs::metadata(file(place)).and_then(|meta| meta.modified()).ok();
    format!("{} {}", crate::sys::stamp::of_time(modified), files::size(&file(place)))
}

/// Takes in the edits that were made by hand. The file may have come with a clone, so they count as imported.
pub fn sync(engine: &Engine, place: &Place) -> Result<()> {
    if !file(place).is_file()
        || engine.store()?.meta::<String>(&reference_start(place))? == Some(stamp(place))
    {
        return Ok(());
    }
    match read(place)? {
        Some(document) => take_in(engine, place, &document, Origin::Import),
        None => Ok(()),
    }
}

/// Adds the whole file to the block if it is small enough, or else each section's latest entries.
pub fn inject(engine: &Engine, place: &Place, block: &mut Block) -> Result<()> {
    let Some(mut document) = read(place)? else { return Ok(()) };
    // What the user has forgotten stays in the file, and is not shown.
    if engine.store()?.meta::<String>(&reference_start(place))? == Some(stamp(place)) {
        let known = engine.store()?.memories_with_ref_start(&reference_start(place))?.into_iter();
        let live: HashSet<String> =
            known.filter(Memory::is_searchable).filter_map(|memory| memory.reference).collect();
        for section in &mut document.sections {
            section.pieces.retain(|piece| piece.entry().is_none() || live.contains(&reference(place, piece)));
        }
    }
    let room = engine.config.get(keys::MEMD_INJECT);
    let document = Document::parse(&engine.redactor()?.clean(&document.text()));
    let sections: Vec<&Section> =
        document.sections.iter().filter(|section| section.entries().next().is_some()).collect();
    let is_whole = sections
        .iter()
        .flat_map(|section| section.entries().map(|piece| piece.raw.len() + section.name.len() + 2))
        .sum::<usize>()
        <= room;
    block.widen(room);
    for section in &sections {
        let entries: Vec<&str> = section.entries().filter_map(Piece::entry).collect();
        if is_whole {
            for entry in entries {
                block.add_line(TITLE, format!("{}: {entry}", section.name).trim_start_matches(": "));
            }
        } else {
            let latest: Vec<_> =
                entries.iter().rev().take(3).map(|entry| crate::text::shorten(entry, 120)).collect();
            let line = format!(
                "{} ({}), latest: {}",
                section.name,
                crate::text::count(entries.len(), "entry", "entries"),
                latest.join(" | ")
            );
            block.add_line(OUTLINE_TITLE, &crate::text::shorten(&line, room / sections.len()));
        }
    }
    if is_whole {
        let own = Filter { source: Some("memd".to_owned()), ..Filter::new(&place.scope(), Kind::ALL) };
        for memory in &engine.store()?.list(&own, 200)? {
            block.count_as_shown(memory);
        }
    }
    Ok(())
}
