//! Archiving, restoring and erasing.

use std::path::PathBuf;

use aho_corasick::AhoCorasick;
use anyhow::Result;

use super::{Saved, save, update};
use crate::engine::Engine;
use crate::model::memory::AUTOWRITE;
use crate::model::{Kind, Memory, Time, new_ulid};
use crate::store::Store;
use crate::sys::files;

/// Shorter text turns up by chance in what has nothing to do with the memory.
const MIN_QUOTE_BYTES: usize = 12;

pub fn archive(engine: &Engine, memory: &Memory) -> Result<Saved> {
    update(engine, memory, |memory| memory.archived_at = memory.archived_at.or(Some(Time::now())))
}

/// Archives what its source no longer has. It gives up its ref, so that it can come in again.
/// An enforced rule stays in force, since an agent may have edited the source.
pub fn retire(engine: &Engine, memory: &Memory) -> Result<()> {
    let now = (!memory.is_enforced()).then(Time::now);
    update(engine, memory, |gone| (gone.reference, gone.archived_at) = (None, gone.archived_at.or(now)))
        .map(drop)
}

/// A keyed fact's old value comes back as its newest, so that the history stays true.
pub fn restore(engine: &Engine, memory: &Memory) -> Result<Saved> {
    let live = Memory {
        expires_at: memory.expires_at.filter(|end| *end > Time::now()),
        archived_at: None,
        superseded_by: None,
        ..memory.clone()
    };
    if memory.keyed.is_some() && memory.superseded_by.is_some() {
        return save(
            engine,
            Memory { id: 0, ulid: new_ulid(), reference: None, created_at: Time::now(), ..live },
        );
    }
    update(engine, memory, |memory| *memory = live)
}

/// Deletes it and its traces in the journal. The file and the indexes still hold its text.
pub fn erase_one(store: &Store, memory: &Memory) -> Result<()> {
    store.erase(memory)?;
    if memory.text.len() >= MIN_QUOTE_BYTES {
        store.erase_quotes(memory.text.trim_end_matches('.'))?;
    }
    let from = &memory.provenance;
    if let (Some(AUTOWRITE), Some(session), Some(turn)) = (from.source.as_deref(), &from.session, &from.turn)
    {
        store.erase_turn(session, turn)?;
    }
    Ok(())
}

/// Adds to `memories` what pmb itself wrote from them, and returns the ULIDs of others that quote them.
pub fn add_derived(store: &Store, memories: &mut Vec<Memory>) -> Result<Vec<String>> {
    let mut quoting = Vec::new();
    // A merged memory's sources say what it says.
    let mut next = 0;
    while let Some(merged) = memories.get(next).cloned() {
        let sources =
            merged.metadata_list("sources").filter_map(|ulid| store.memory_by_ulid(ulid).transpose());
        memories.extend(
            sources
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .filter(|source| source.superseded_by.as_ref() == Some(&merged.ulid)),
        );
        memories.extend(store.versions_of(&merged.ulid)?);
        next += 1;
    }
    for memory in memories.clone() {
        for other in store.quoting(&memory, memory.text.len() >= MIN_QUOTE_BYTES)? {
            let is_derived = other.provenance.source.as_deref() == Some(AUTOWRITE)
                || other.metadata.contains_key("sources")
                || other.draft
                || matches!(other.kind, Kind::Session | Kind::Fix | Kind::Evidence)
                || other.kind == Kind::Activity && other.parent.as_ref() == Some(&memory.ulid);
            if is_derived { memories.push(other) } else { quoting.push(other.ulid) }
        }
    }
    memories.sort_by_key(|memory| memory.id);
    memories.dedup();
    quoting.retain(|ulid| memories.iter().all(|memory| memory.ulid != *ulid));
    Ok(quoting)
}

/// Leaves no trace of the memories, or of what [`add_derived`] adds, in the store, its WAL, the journal or the indexes.
pub fn erase(engine: &Engine, memories: &mut Vec<Memory>) -> Result<Vec<String>> {
    let store = engine.store()?;
    store.drain_spool()?;
    let quoting = add_derived(store, memories)?;
    store.write(|| {
        for memory in memories.iter() {
            erase_one(store, memory)?;
            // The other sources of a merge that goes stand by themselves again.
            for source in
                memory.metadata_list("sources").filter_map(|ulid| store.memory_by_ulid(ulid).transpose())
            {
                let source = source?;
                if source.superseded_by.as_ref() == Some(&memory.ulid)
                    && memories.iter().all(|gone| gone.id != source.id)
                {
                    restore(engine, &source)?;
                }
            }
        }
        Ok(())
    })?;
    engine.indexes()?.purge()?;
    store.wipe_deleted()?;
    Ok(quoting)
}

/// Other files that still hold one of the erased memories: its source, and backups and exports under the home.
pub fn copies_of(engine: &Engine, erased: &[Memory]) -> Result<Vec<PathBuf>> {
    let starts = erased.iter().map(|memory| crate::text::head(&memory.text, 200));
    let quotes = AhoCorasick::new(starts.filter(|start| start.len() >= MIN_QUOTE_BYTES))?;
    let ulids = AhoCorasick::new(erased.iter().map(|memory| &memory.ulid))?;
    let store = engine.paths.store();
    let mut candidates = files::walk(&engine.paths.home);
    // Closing the store's own files would drop this process's locks on them.
    let is_open = |file: &PathBuf| {
        ["db", "db-wal", "db-shm"].iter().any(|ending| *file == store.with_extension(ending))
    };
    candidates.retain(|file| !is_open(file) && !file.starts_with(engine.paths.indexes()) && file.is_file());
    candidates.retain(|file| {
        files::map(file).is_ok_and(|bytes| quotes.is_match(&bytes[..]) || ulids.is_match(&bytes[..]))
    });
    let sources = erased.iter().filter_map(|memory| memory.metadata_text("source_path")).map(PathBuf::from);
    candidates.extend(sources.filter(|file| file.exists()));
    candidates.dedup();
    Ok(candidates)
}
