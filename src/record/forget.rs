//! Archiving, restoring and erasing.

use std::path::PathBuf;

use aho_corasick::AhoCorasick;
use anyhow::Result;

use super::{Actor, Change, Saved, commit, objection, save, update};
use crate::engine::Engine;
use crate::model::memory::AUTOWRITE;
use crate::model::{Kind, Memory, Time, new_ulid};
use crate::store::Store;
use crate::sys::files;

/// Shorter text turns up by chance in what has nothing to do with the memory.
const MIN_QUOTE_BYTES: usize = 12;

pub fn archive(engine: &Engine, actor: Actor, memory: &Memory) -> Result<Saved> {
    // An entry that is only set aside would come back with its line.
    let earlier = memory.archived_at.filter(|_| !memory.is_set_aside());
    update(engine, actor, memory, |memory| memory.archived_at = earlier.or(Some(Time::now())))
}

/// Archives what its source no longer has, unless the user has made it their own since. Either way it gives
/// up its ref, so that the source can bring it in again.
pub fn retire(engine: &Engine, actor: Actor, memory: &Memory) -> Result<()> {
    let mut retired = Memory { reference: None, ..memory.clone() };
    retired.archived_at.get_or_insert(Time::now());
    if objection(actor, Some(memory), Some(&retired)).is_some() {
        retired.archived_at = memory.archived_at;
    }
    update(engine, actor, memory, |memory| *memory = retired).map(drop)
}

/// Deletes a passage that its source may give again.
pub fn drop_passage(store: &Store, actor: Actor, passage: &Memory) -> Result<()> {
    commit(store, actor, Change::Drop(passage)).map(drop)
}

/// A keyed fact's old value comes back as its newest, so that the history stays true.
pub fn restore(engine: &Engine, actor: Actor, memory: &Memory) -> Result<Saved> {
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
    update(engine, actor, memory, |memory| *memory = live)
}

/// Deletes a memory and its traces in the journal. The store's file and the indexes still hold its text.
pub fn erase_one(store: &Store, actor: Actor, memory: &Memory) -> Result<()> {
    if !commit(store, actor, Change::Erase(memory))? {
        return Ok(());
    }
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

/// The memories that were archived in favour of a merged one.
fn merged_into(store: &Store, merged: &Memory) -> Result<Vec<Memory>> {
    let mut sources = Vec::new();
    for ulid in merged.ledger.sources() {
        sources.extend(
            store.memory_by_ulid(ulid)?.filter(|source| source.superseded_by.as_ref() == Some(&merged.ulid)),
        );
    }
    Ok(sources)
}

/// Adds to `memories` what pmb itself wrote from them, and returns the ULIDs of others that quote them.
pub fn add_derived(store: &Store, actor: Actor, memories: &mut Vec<Memory>) -> Result<Vec<String>> {
    let (mut quoting, named) = (Vec::new(), memories.len());
    // A merged memory's sources say what it says.
    let mut next = 0;
    while let Some(merged) = memories.get(next).cloned() {
        memories.extend(merged_into(store, &merged)?);
        memories.extend(store.versions_of(&merged.ulid)?);
        next += 1;
    }
    for memory in memories.clone() {
        for other in store.quoting(&memory, memory.text.len() >= MIN_QUOTE_BYTES)? {
            let is_derived = other.provenance.source.as_deref() == Some(AUTOWRITE)
                || other.ledger.sources.is_some()
                || other.draft
                || matches!(other.kind, Kind::Session | Kind::Fix | Kind::Evidence)
                || other.kind == Kind::Activity && other.parent.as_ref() == Some(&memory.ulid);
            if is_derived { memories.push(other) } else { quoting.push(other.ulid) }
        }
    }
    for derived in memories.split_off(named) {
        if objection(Actor::Writing(actor.origin()), Some(&derived), None).is_none() {
            memories.push(derived);
        } else {
            quoting.push(derived.ulid);
        }
    }
    memories.sort_by_key(|memory| memory.id);
    memories.dedup();
    quoting.retain(|ulid| memories.iter().all(|memory| memory.ulid != *ulid));
    Ok(quoting)
}

/// Leaves no trace of the memories, or of what [`add_derived`] adds, in the store, its WAL, the journal or the indexes.
pub fn erase(engine: &Engine, actor: Actor, memories: &mut Vec<Memory>) -> Result<Vec<String>> {
    let store = engine.store()?;
    store.drain_spool()?;
    let quoting = add_derived(store, actor, memories)?;
    store.write(|| {
        for memory in memories.iter() {
            erase_one(store, actor, memory)?;
            // The other sources of a merge that goes stand by themselves again.
            for source in merged_into(store, memory)? {
                if memories.iter().all(|gone| gone.id != source.id) {
                    restore(engine, actor, &source)?;
                }
            }
        }
        Ok(())
    })?;
    wipe(engine)?;
    Ok(quoting)
}

/// Erases sessions' summaries, each given with its session's id, together with their journals and checkpoints.
pub fn erase_sessions(engine: &Engine, actor: Actor, sessions: &[(&Memory, &str)]) -> Result<()> {
    let store = engine.store()?;
    for (summary, session) in sessions {
        store.write(|| {
            commit(store, actor, Change::Erase(summary))?;
            store.erase_session(session)
        })?;
    }
    if sessions.is_empty() { Ok(()) } else { wipe(engine) }
}

/// Removes deleted text from the indexes, the store's free pages and its WAL.
fn wipe(engine: &Engine) -> Result<()> {
    engine.indexes()?.purge()?;
    engine.store()?.wipe_deleted()
}

/// Lists the other files that still hold an erased memory: its source, and backups and exports under the home.
pub fn copies_of(engine: &Engine, erased: &[Memory]) -> Result<Vec<PathBuf>> {
    let starts = erased.iter().map(|memory| crate::text::head(&memory.text, 200));
    let quotes = starts.filter(|start| start.len() >= MIN_QUOTE_BYTES);
    let marks = AhoCorasick::new(quotes.chain(erased.iter().map(|memory| memory.ulid.as_str())))?;
    let store = engine.paths.store();
    let mut candidates = files::walk(&engine.paths.home);
    // Closing the store's own files would drop this process's locks on them.
    let is_open = |file: &PathBuf| {
        ["db", "db-wal", "db-shm"].iter().any(|ending| *file == store.with_extension(ending))
    };
    candidates.retain(|file| !is_open(file) && !file.starts_with(engine.paths.indexes()) && file.is_file());
    // The files are streamed, since another process may cut one short, which would end a mapping's reader.
    let has_match = |file: &PathBuf| {
        std::fs::File::open(file)
            .is_ok_and(|file| marks.stream_find_iter(file).next().is_some_and(|found| found.is_ok()))
    };
    candidates.retain(has_match);
    let sources = erased.iter().filter_map(|memory| memory.ledger.source_file());
    candidates.extend(sources.filter(|file| file.exists()));
    candidates.dedup();
    Ok(candidates)
}
