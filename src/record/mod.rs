//! The one write path for memories. It redacts, validates, deduplicates and supersedes them, and it checks
//! that whoever writes is trusted enough.

mod clean;
mod commit;
mod erase;
mod forget;
mod keyed;
pub mod policy;
pub mod succession;
#[cfg(test)]
mod tests;
mod trust;

use anyhow::Result;

pub use clean::MAX_PATHS;
pub use erase::{Cuts, MadeInTurns, Mentions, Reach, Targets, erase_again, erase_exactly, erase_one};
pub use forget::{archive, drop_passage, restore, retire, take_back};
pub use trust::{Actor, objection};

use commit::{Change, commit};
pub use keyed::{history, merge_projects, settle_key};

use crate::engine::Engine;
use crate::model::annotations::MAX_CUES;
use crate::model::{Kind, Memory};
use crate::store::Store;

/// An entry of work that is written again within this time is a retry. Later, it is another event.
const RETRY_WINDOW: i64 = 10 * crate::model::time::MINUTE;

/// The value under this key of the store changes whenever sync brings what may be an entry of MEMD.md.
pub const ENTRY_RECEIVED: &str = "memd:received";

crate::model::named_enum! {
    Effect "effect" {
        Created = "created",
        Updated = "updated",
        Unchanged = "unchanged",
    }
}

pub struct Saved {
    pub memory: Memory,
    pub effect: Effect,
    /// The ULIDs of the values that it replaced.
    pub superseded: Vec<String>,
}

/// A memory that has been redacted and validated. Making one is a step of its own, so that a caller can tell
/// a bad memory from a failed write.
pub struct Checked(Memory);

impl Checked {
    pub fn new(engine: &Engine, memory: Memory) -> Result<Self> {
        let mut checked = Self::unruled(engine, memory)?;
        policy::apply(engine, &mut checked.0)?;
        Ok(checked)
    }

    /// Skips the governance rules, for a memory that has passed them before, here or on another device.
    pub fn unruled(engine: &Engine, mut memory: Memory) -> Result<Self> {
        let stored = if memory.id == 0 { None } else { engine.store()?.memory(memory.id)? };
        clean::redact(engine.redactor()?, &mut memory, stored.as_ref());
        clean::validate(&memory)?;
        Ok(Self(memory))
    }

    pub fn memory(&self) -> &Memory {
        &self.0
    }

    /// Keeps what has happened to `old` since its source last gave it: what was forgotten stays so.
    pub fn inherit(&mut self, old: &Memory, keeps_date: bool) {
        let memory = &mut self.0;
        memory.created_at = if keeps_date { old.created_at } else { memory.created_at };
        memory.archived_at = memory.archived_at.or(old.archived_at);
        memory.superseded_by = memory.superseded_by.take().or_else(|| old.superseded_by.clone());
        memory.pinned |= old.pinned;
        memory.enforced |= old.enforced && memory.text == old.text;
        if memory.text == old.text && old.metadata.contains_key("phase") {
            let filed = ["category", "phase", "entities"]
                .into_iter()
                .filter_map(|key| old.metadata.get_key_value(key));
            for (key, value) in filed {
                memory.metadata.entry(key).or_insert(value.clone());
            }
            memory.tags =
                if memory.tags.is_empty() { old.tags.clone() } else { std::mem::take(&mut memory.tags) };
        }
        if memory.text == old.text {
            // An agent may have added cues since, and the source knows nothing of them.
            if memory.annotations.cues.is_empty() {
                memory.annotations.cues.clone_from(&old.annotations.cues);
            }
            memory.annotations.vetted |= old.annotations.vetted;
        }
        if memory.text == old.text && old.trust() < memory.trust() {
            (memory.origin, memory.unvouched) = (old.origin, old.unvouched);
        }
    }

    /// Stores the memory. If a stored one has the same wording, that one gains its tags, weight and trust instead.
    /// A memory with a ref replaces the one that has that ref.
    pub fn save(self, engine: &Engine) -> Result<Saved> {
        let actor = Actor::Writing(self.0.trust());
        engine.store()?.write(|| match twin(engine, &self.0)? {
            Some(old) if self.0.reference.is_some() => self.replace(engine, actor, Some(&old)),
            Some(twin) => Self(merged(twin.clone(), self.0)).replace(engine, actor, Some(&twin)),
            None => Self(keyed::dated_last(engine.store()?, self.0)?).replace(engine, actor, None),
        })
    }

    pub fn set_ulid(&mut self, ulid: String) {
        self.0.ulid = ulid;
    }

    /// What [`Self::replace`] would do.
    pub fn effect_on(&self, old: Option<&Memory>) -> Effect {
        match old {
            None => Effect::Created,
            Some(old) if *old == (Memory { id: old.id, ulid: old.ulid.clone(), ..self.0.clone() }) => {
                Effect::Unchanged
            }
            Some(_) => Effect::Updated,
        }
    }

    /// Stores the memory in place of `old`, whose ids it takes, or else as a new one. A side effect that the
    /// actor is not trusted with leaves `old` unchanged.
    pub fn replace(self, engine: &Engine, actor: Actor, old: Option<&Memory>) -> Result<Saved> {
        // Redaction may have changed the ref since the caller looked for its memory.
        let has_the_ref = match (old, &self.0.reference) {
            (None, Some(reference)) => engine.store()?.memory_by_ref(reference)?,
            _ => None,
        };
        let old = old.or(has_the_ref.as_ref());
        let (store, effect, mut memory) = (engine.store()?, self.effect_on(old), self.0);
        if let Some(old) = old {
            (memory.id, memory.ulid) = (old.id, old.ulid.clone());
        }
        if effect == Effect::Unchanged {
            store.check_may_write(memory.project.as_deref())?;
            return Ok(Saved { memory, effect, superseded: Vec::new() });
        }
        store.write(|| {
            if !commit(store, actor, Change::Put { old, new: &mut memory })? {
                let memory = old.cloned().unwrap_or(memory);
                return Ok(Saved { memory, effect: Effect::Unchanged, superseded: Vec::new() });
            }
            let superseded = match old {
                Some(_) => keyed::supersede(store, actor, &memory)?,
                None => keyed::supersede_by_new(store, actor, &memory)?,
            };
            Ok(Saved { memory, effect, superseded })
        })
    }
}

/// Stores what another device has sent, in place of the memory with the same id. It has passed the
/// governance rules there, and its history comes in records of its own.
pub fn apply_remote(store: &Store, actor: Actor, memory: &mut Memory) -> Result<()> {
    if memory.is_file_entry() || memory.origin == crate::model::Origin::Teammate {
        store.set_meta(ENTRY_RECEIVED, crate::model::new_ulid())?;
    }
    let old = store.memory(memory.id)?;
    commit(store, actor, Change::Put { old: old.as_ref(), new: memory }).map(drop)
}

/// Stores a memory in the name of whoever wrote it.
pub fn save(engine: &Engine, memory: Memory) -> Result<Saved> {
    Checked::new(engine, memory)?.save(engine)
}

/// Changes a stored memory.
pub fn update(
    engine: &Engine,
    actor: Actor,
    old: &Memory,
    change: impl FnOnce(&mut Memory),
) -> Result<Saved> {
    let mut memory = old.clone();
    change(&mut memory);
    let is_reworded = (&memory.text, &memory.tags, memory.draft, memory.kind)
        != (&old.text, &old.tags, old.draft, old.kind);
    let checked = if is_reworded { Checked::new(engine, memory)? } else { Checked::unruled(engine, memory)? };
    checked.replace(engine, actor, Some(old))
}

/// The stored memory that `memory` repeats, if there is one.
fn twin(engine: &Engine, memory: &Memory) -> Result<Option<Memory>> {
    if let Some(reference) = &memory.reference {
        return engine.store()?.memory_by_ref(reference);
    } else if memory.kind == Kind::Message {
        return Ok(None);
    }
    let is_twin = |other: &Memory| {
        // A less trusted writer cannot make a note live or keep it so, so its words are stored apart.
        let could_hide_it =
            memory.trust() > other.trust() && (!other.is_searchable() || memory.outlives(other));
        other.archived_at.is_none()
            && !could_hide_it
            && other.annotations.paths == memory.annotations.paths
            && (memory.parent.is_none() || other.parent == memory.parent)
            && other.keyed.as_ref().map(|keyed| keyed.key()) == memory.keyed.as_ref().map(|keyed| keyed.key())
            && other.goal.as_ref().is_none_or(|goal| goal.status.is_open())
            && ["chain_name", "state", "due_at"]
                .iter()
                .all(|name| other.metadata.get(*name) == memory.metadata.get(*name))
            && (!memory.kind.is_bulk() || (memory.created_at.0 - other.created_at.0).abs() < RETRY_WINDOW)
    };
    Ok(engine.store()?.same_text(memory)?.into_iter().find(is_twin))
}

/// Whether [`absorb`] would find room in `kept` for every tag and cue of `other`.
pub fn has_room_for(kept: &Memory, other: &Memory) -> bool {
    let together =
        |own: &[String], more: &[String]| own.len() + more.iter().filter(|item| !own.contains(item)).count();
    together(&kept.tags, &other.tags) <= clean::MAX_TAGS
        && together(&kept.annotations.cues, &other.annotations.cues) <= MAX_CUES
}

/// Gives a memory the weight of one that says the same, and its tags and cues as far as there is room.
pub fn absorb(kept: &mut Memory, other: &Memory) {
    kept.importance = kept.importance.max(other.importance);
    kept.pinned |= other.pinned;
    kept.enforced |= other.is_enforced();
    let new_tags: Vec<_> = other.tags.iter().filter(|tag| !kept.tags.contains(tag)).cloned().collect();
    kept.tags.extend(new_tags);
    kept.tags.truncate(clean::MAX_TAGS);
    kept.annotations.add_cues(&other.annotations.cues);
}

/// What a stored memory becomes when someone says it again.
fn merged(mut kept: Memory, again: Memory) -> Memory {
    absorb(&mut kept, &again);
    if again.trust() <= kept.trust() && !again.draft {
        // A draft is nobody's word yet, so whoever says it again answers for it.
        if again.trust() < kept.trust() || kept.draft {
            (kept.origin, kept.unvouched) = (again.origin, again.unvouched);
        }
        kept.annotations.vetted |= kept.is_captured();
        let replaces = again.annotations.replaces.clone().filter(|old| *old != kept.ulid);
        kept.annotations.replaces = replaces.or(kept.annotations.replaces);
        if kept.draft || again.outlives(&kept) {
            kept.expires_at = again.expires_at;
        }
        kept.draft = false;
        kept.metadata.extend(again.metadata);
    }
    if let (Some(goal), Some(again)) = (&mut kept.goal, again.goal) {
        goal.status = goal.status.max(again.status);
        goal.progress = goal.progress.max(again.progress);
        goal.due_at = again.due_at.or(goal.due_at);
    }
    kept
}
