//! Makes the store agree with a reading of the repository.

use std::collections::HashMap;

use anyhow::Result;

use super::reading::Reading;
use crate::engine::Engine;
use crate::ingest::sink::{Ready, Report, Sink};
use crate::model::repository::SOURCE;
use crate::model::{Kind, Memory, Origin, Scope, stable_hash};
use crate::record::{self, Actor, Checked};
use crate::store::{Filter, Shelf};

const FILE: Actor = Actor::Writing(Origin::Import);

/// The project's notes from earlier readings by their keys, archived ones included. A key has several after
/// two projects were merged.
fn known_notes(engine: &Engine, project: &str) -> Result<HashMap<String, Vec<Memory>>> {
    let filter = Filter {
        shelf: Shelf::Any,
        source: Some(SOURCE.to_owned()),
        without_global: true,
        ..Filter::new(&Scope::Project(Some(project.to_owned())), &[Kind::Lesson, Kind::Decision])
    };
    let mut known: HashMap<String, Vec<Memory>> = HashMap::new();
    engine.store()?.each(&filter, |memory| {
        let reference = memory.reference.as_deref().filter(|reference| reference.starts_with(SOURCE));
        if let Some((_, key)) = reference.and_then(|reference| reference.rsplit_once(':')) {
            known.entry(key.to_owned()).or_default().push(memory);
        }
        Ok(())
    })?;
    Ok(known)
}

/// Whether the user or an agent has stored the same words.
fn is_said_already(engine: &Engine, memory: &Memory, claim: &str) -> Result<bool> {
    let same = engine.store()?.same_text(&Memory { text: claim.to_owned(), ..memory.clone() })?;
    let covers = |other: &Memory| {
        other.annotations.paths.is_empty() || other.annotations.paths == memory.annotations.paths
    };
    Ok(same.iter().any(|other| other.is_searchable() && !other.is_repository_note() && covers(other)))
}

/// Changes a note as it is now, since someone may have forgotten it while the files were read.
fn change_if(
    engine: &Engine,
    note: &Memory,
    holds: fn(&Memory) -> bool,
    change: fn(&mut Memory),
) -> Result<()> {
    let store = engine.store()?;
    store.write(|| match store.memory(note.id)?.filter(holds) {
        Some(note) => record::update(engine, FILE, &note, change).map(drop),
        None => Ok(()),
    })
}

fn is_live(note: &Memory) -> bool {
    note.archived_at.is_none() && note.is_repository_note()
}

/// A note whose line is gone is set aside, and comes back with its line. One that was forgotten does not,
/// and one that the user has made their own no longer follows the files.
pub fn store(engine: &Engine, project: &str, reading: Reading, dry_run: bool) -> Result<Report> {
    let mut sink = Sink::new(engine, dry_run)?;
    let mut known = known_notes(engine, project)?;
    let mut gone = Vec::new();
    let (mut left_alone, mut returned) = (0, 0);
    for (key, note) in &reading.notes {
        let mut copies = known.remove(key).unwrap_or_default();
        copies.sort_by_key(|copy| is_live(copy) || copy.is_set_aside());
        let mut copies = copies.into_iter();
        let earlier = copies.next();
        gone.extend(copies);
        let memory = match earlier {
            Some(mut memory) if memory.is_repository_note() => {
                if memory.is_set_aside() {
                    returned += 1;
                    if dry_run {
                        continue;
                    }
                    change_if(engine, &memory, Memory::is_set_aside, |note| note.archived_at = None)?;
                    memory.archived_at = None;
                }
                note.write_into(&mut memory);
                memory
            }
            Some(_) => {
                left_alone += 1;
                continue;
            }
            None => note.new_memory(project, format!("{SOURCE}:{:016x}:{key}", stable_hash(project))),
        };
        // A note that the user has moved to another project, or made global, still has its ref.
        let is_elsewhere = || engine.store()?.has_ref(memory.reference.as_deref().unwrap_or_default());
        if memory.id == 0 && (is_elsewhere()? || is_said_already(engine, &memory, &note.claim)?) {
            left_alone += 1;
            continue;
        }
        match Checked::new(engine, memory) {
            Ok(checked) => sink.add(Ready::new(checked))?,
            Err(error) => sink.skip(&format!("{}:{}", note.files[0], note.line), error)?,
        }
    }
    gone.extend(known.into_values().flatten());
    // A file that cannot be read now keeps the notes that it had.
    let is_unread = |file: &str| reading.unread.iter().any(|(name, _)| name == file);
    gone.retain(|note| is_live(note) && !note.rule_files().any(is_unread));
    for (name, error) in reading.unread {
        sink.skip(&name, error)?;
    }
    let mut report = sink.finish()?;
    if !dry_run {
        for note in &gone {
            change_if(engine, note, is_live, Memory::set_aside)?;
        }
    }
    report.retired = gone.len();
    report.added += returned;
    report.unchanged = (report.unchanged + left_alone).saturating_sub(if dry_run { 0 } else { returned });
    Ok(report)
}
