//! Erasing for good. What goes with a memory is known from what pmb recorded about its making, and never from
//! a phrase that two texts share.

mod cuts;
mod mentions;
mod reach;

use std::collections::HashSet;

use anyhow::Result;

pub use cuts::Cuts;
pub use mentions::Mentions;
pub use reach::Reach;

use super::{Actor, Change, commit, restore};
use crate::engine::Engine;
use crate::model::Memory;
use crate::store::Store;
use crate::sys::files;

/// Deletes memories, and cuts their words out of the turns in which they were said.
fn delete(store: &Store, actor: Actor, memories: &[Memory]) -> Result<Cuts> {
    let mut deleted = Vec::new();
    for memory in memories {
        if commit(store, actor, Change::Erase(memory))? {
            deleted.push(memory);
        }
    }
    let cuts = Cuts::find(store, actor, &deleted)?;
    cuts.apply(store, actor)?;
    let ulids: Vec<&str> = deleted.into_iter().chain(&cuts.emptied).map(|memory| &*memory.ulid).collect();
    store.delete_pairs_with(&ulids)?;
    Ok(cuts)
}

/// Deletes a memory that another device has erased. The store's file and the indexes still hold its text.
pub fn erase_one(store: &Store, actor: Actor, memory: &Memory) -> Result<()> {
    delete(store, actor, std::slice::from_ref(memory)).map(drop)
}

/// Leaves no trace of the memories or of their own copies in the store, its WAL or the indexes.
pub fn erase(engine: &Engine, actor: Actor, memories: &[Memory]) -> Result<()> {
    erase_exactly(engine, actor, &Reach::of(engine.store()?, actor, memories)?.own, &[]).map(drop)
}

/// Erases these memories and no others, and the journals and checkpoints of these sessions.
pub fn erase_exactly(
    engine: &Engine,
    actor: Actor,
    memories: &[Memory],
    sessions: &[String],
) -> Result<Cuts> {
    let store = engine.store()?;
    store.drain_spool()?;
    let mut texts: Vec<String> = memories.iter().map(|memory| memory.text.clone()).collect();
    let cuts = store.write(|| {
        for session in sessions {
            for row in store.session_prompts(session)? {
                let prompt = row.event.prompt().unwrap_or_default();
                store.delete_feedback_on(prompt)?;
                texts.push(prompt.to_owned());
            }
            store.erase_session(session)?;
        }
        let cuts = delete(store, actor, memories)?;
        // The other sources of a merge that has gone stand by themselves again.
        for merged in memories {
            for source in reach::merged_into(store, merged)? {
                restore(engine, actor, &source)?;
            }
        }
        store.delete_references_to_erased()?;
        Ok(cuts)
    })?;
    clear_spool_of(engine, sessions)?;
    mentions::clear_fault_logs(engine, &texts)?;
    engine.indexes()?.purge()?;
    store.wipe_deleted()?;
    Ok(cuts)
}

/// Removes the sessions' files that draining has left in the spool, which are half written or set aside.
fn clear_spool_of(engine: &Engine, sessions: &[String]) -> Result<()> {
    let sessions: HashSet<&str> = sessions.iter().map(String::as_str).collect();
    for file in files::walk(&engine.paths.spool()) {
        let bytes = std::fs::read(&file).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let session = text.split_once(r#""session":""#).and_then(|(_, rest)| rest.split('"').next());
        if session.is_some_and(|session| sessions.contains(session)) {
            files::remove_if_present(&file)?;
        }
    }
    Ok(())
}
