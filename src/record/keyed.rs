//! Keyed facts: the newest value holds and the older ones are its history.

use anyhow::Result;

use super::{Actor, Change, commit};
use crate::model::{Keyed, Memory, Scope, Time};
use crate::store::Store;

/// Archives each value of the key as of the next, whatever order they came in.
/// Returns those that held until now. Whoever sets a key names its older values by that.
pub fn supersede(store: &Store, actor: Actor, memory: &Memory) -> Result<Vec<String>> {
    let Some(keyed) = &memory.keyed else { return Ok(Vec::new()) };
    chain(store, actor, memory, store.key_history(&keyed.key(), memory.project.as_deref())?)
}

/// As [`supersede`] for a value that was just created, without reading all of a long history.
pub fn supersede_by_new(store: &Store, actor: Actor, memory: &Memory) -> Result<Vec<String>> {
    let Some(keyed) = &memory.keyed else { return Ok(Vec::new()) };
    chain(store, actor, memory, store.key_history_around(&keyed.key(), memory)?)
}

fn chain(store: &Store, actor: Actor, memory: &Memory, mut values: Vec<Memory>) -> Result<Vec<String>> {
    values.retain(|value| !value.draft);
    // A token's value never ends one that is withheld from it. In its own calls, the fence sees to that.
    if store.grant().is_none() {
        values.retain(|value| {
            let (older, newer) =
                if value.created_at <= memory.created_at { (value, memory) } else { (memory, value) };
            !newer.is_blind_to(older)
        });
    }
    let mut ended = Vec::new();
    for (n, value) in values.iter().enumerate() {
        let mut settled = value.clone();
        match values.get(n + 1) {
            Some(next) if value.superseded_by.as_ref() != Some(&next.ulid) => {
                settled.superseded_by = Some(next.ulid.clone());
                settled.archived_at =
                    Some(value.archived_at.map_or(next.created_at, |at| at.min(next.created_at)));
            }
            // A corrected date has made it the newest.
            None if values.iter().any(|older| value.superseded_by.as_ref() == Some(&older.ulid)) => {
                (settled.superseded_by, settled.archived_at) = (None, None);
            }
            _ => continue,
        }
        if value.archived_at.is_none() && value.id != memory.id {
            ended.push(value.ulid.clone());
        }
        commit(store, Actor::Naming(actor.origin()), Change::Put { old: Some(value), new: &mut settled })?;
    }
    Ok(ended)
}

/// A value that is given now comes after all the others, also if a wrong clock has dated them later.
pub fn dated_last(store: &Store, mut memory: Memory) -> Result<Memory> {
    if let Some(keyed) = memory.keyed.as_ref().filter(|_| memory.created_at >= Time::minutes_ago(1)) {
        let last =
            store.key_history(&keyed.key(), memory.project.as_deref())?.pop().map(|last| last.created_at);
        memory.created_at = last
            .filter(|last| *last > Time::now())
            .map_or(memory.created_at, |last| last.minus(-1).max(memory.created_at));
    }
    Ok(memory)
}

/// For a value from another device: where two are current now, the newer holds.
pub fn settle_key(store: &Store, actor: Actor, memory: &Memory) -> Result<()> {
    let Some(keyed) = &memory.keyed else { return Ok(()) };
    let mut current = store.unarchived_values(&keyed.key(), memory.project.as_deref())?;
    current.retain(|value| !value.draft);
    current.sort_by(|a, b| (a.created_at, &a.ulid).cmp(&(b.created_at, &b.ulid)));
    for pair in current.windows(2).filter(|pair| !pair[1].is_blind_to(&pair[0])) {
        let mut ended = Memory {
            superseded_by: Some(pair[1].ulid.clone()),
            archived_at: Some(pair[1].created_at),
            ..pair[0].clone()
        };
        commit(store, actor, Change::Put { old: Some(&pair[0]), new: &mut ended })?;
    }
    Ok(())
}

/// The values of a key that a scope sees, oldest first.
pub fn history(store: &Store, key: &str, scope: &Scope) -> Result<Vec<Memory>> {
    let key = Keyed::normal_key(key);
    let mut values = store.key_history(&key, None)?;
    if let Some(project) = scope.project() {
        values.extend(store.key_history(&key, Some(project))?);
    }
    values.retain(|value| !value.draft);
    values.sort_by_key(|value| (value.created_at, value.id));
    Ok(values)
}

/// Where both have a key, its values become one history.
pub fn merge_projects(store: &Store, actor: Actor, from: &str, into: &str) -> Result<()> {
    store.merge_projects(from, into)?;
    let facts = store.list(
        &crate::store::Filter::new(&Scope::Project(Some(into.to_owned())), &[crate::model::Kind::Fact]),
        usize::MAX,
    )?;
    for fact in &facts {
        supersede(store, actor, fact)?;
    }
    Ok(())
}
