//! Archiving, restoring and taking a change back.

use anyhow::{Result, ensure};

use super::{Actor, Change, Saved, commit, objection, save, update};
use crate::engine::Engine;
use crate::model::{Memory, Time, new_ulid};
use crate::store::{Revision, Store, Tape};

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

/// Puts back all that a taped piece of work changed, unless one of its memories has been changed again.
pub fn take_back(store: &Store, actor: Actor, tape: &Tape) -> Result<()> {
    store.write(|| {
        ensure!(!store.has_erased_since(tape)?, "something has been erased since, so nothing was undone");
        for Revision { before, after } in tape.memories() {
            ensure!(
                store.memory(after.id)?.as_ref() == Some(&after),
                "the memory {} has been changed since, so nothing was undone",
                after.short_id()
            );
            // Other devices never hear of a dropped memory, so one that they may have is archived instead.
            let archived = || Memory { archived_at: Some(Time::now()), ..after.clone() };
            match before.or(store.is_synced(&after.ulid)?.then(archived)) {
                Some(mut before) => {
                    commit(store, actor, Change::Put { old: Some(&after), new: &mut before })?
                }
                None => {
                    store.delete_pairs_with(&[&after.ulid])?;
                    commit(store, actor, Change::Drop(&after))?
                }
            };
        }
        store.rewind_rows(tape)
    })
}
