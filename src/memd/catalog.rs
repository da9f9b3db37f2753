//! Which memory an entry stands for. The answer is the same in every checkout of a project.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::entry::Entry;
use crate::engine::{Engine, Place, name_key};
use crate::model::{Memory, Origin, stable_hash};
use crate::store::{Store, VERSION_REF};

/// A text that an entry has had in a file. It outlives the line, and holds none of its words.
#[derive(Serialize, Deserialize)]
pub struct Wording {
    pub ulid: String,
    /// The trust that these very words had, which they get back when the line returns to them.
    pub trust: Origin,
}

pub enum Found {
    Stored(Box<Memory>),
    Erased,
    Nothing,
}

pub struct Catalog<'a> {
    pub engine: &'a Engine,
    pub store: &'a Store,
    pub place: &'a Place,
    /// What the project is called on every device.
    shared_name: String,
}

/// Whether someone archived the memory, and not just its line's absence or another note.
pub fn is_forgotten(memory: &Memory) -> bool {
    memory.archived_at.is_some() && memory.superseded_by.is_none() && !memory.is_set_aside()
}

/// The first release archived an entry that left its file, and took its ref away.
fn was_retired(memory: &Memory) -> bool {
    is_forgotten(memory) && memory.reference.is_none() && !memory.has_derived_ulid()
}

impl<'a> Catalog<'a> {
    pub fn new(engine: &'a Engine, place: &'a Place) -> Result<Self> {
        let identity = engine.identity(&place.project_id().unwrap_or_default())?;
        let is_repository = identity.starts_with("git:") || identity.starts_with("root:");
        let shared_name = if is_repository { identity } else { name_key(place.project_name()) };
        Ok(Self { engine, store: engine.store()?, place, shared_name })
    }

    fn wording_key(&self, key: &str) -> String {
        format!("memd:{:016x}:{key}", stable_hash(&self.place.project_id().unwrap_or_default()))
    }

    pub fn wording(&self, key: &str) -> Result<Option<Wording>> {
        let stored = self.store.meta::<String>(&self.wording_key(key))?;
        Ok(stored.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub fn set_wording(&self, key: &str, ulid: &str, trust: Origin) -> Result<()> {
        let wording = Wording { ulid: ulid.to_owned(), trust };
        self.store.set_meta(&self.wording_key(key), serde_json::to_string(&wording)?)
    }

    /// Every device derives the same ULID for an entry, so sync sees one memory.
    fn derived_ulid(&self, text: &str, attempt: u32) -> String {
        let digest = Sha256::digest(format!("{}\n{attempt}\n{text}", self.shared_name));
        let bits = digest[..10].iter().fold(0, |bits, byte| (bits << 8) | u128::from(*byte));
        ulid::Ulid::from_parts(0, bits).to_string()
    }

    /// The first derived ULID may belong to an entry that has been reworded or moved since.
    pub fn free_ulid(&self, text: &str) -> Result<String> {
        let mut attempt = 0;
        while self.store.memory_by_ulid(&self.derived_ulid(text, attempt))?.is_some() {
            attempt += 1;
        }
        Ok(self.derived_ulid(text, attempt))
    }

    fn same_entries(&self, memory: &Memory) -> Result<Vec<Memory>> {
        let mut same = self.store.same_text(memory)?;
        same.retain(|other| {
            let is_history = other.superseded_by.is_some()
                || other.reference.as_ref().is_some_and(|reference| reference.starts_with(VERSION_REF));
            // A team is not told which of its notes came from a file.
            let may_be_entry =
                other.is_file_entry() || (other.origin == Origin::Teammate && other.is_searchable());
            other.text == memory.text && may_be_entry && !is_history
        });
        Ok(same)
    }

    /// Lists the memories that hold the same entry, with the one that should stay first. Every device sorts
    /// them alike, so no two devices archive each other's choice.
    pub fn copies(&self, memory: &Memory) -> Result<Vec<Memory>> {
        let mut copies = self.same_entries(memory)?;
        copies.retain(|copy| !was_retired(copy));
        copies.sort_by_key(|copy| (copy.has_derived_ulid(), is_forgotten(copy), copy.ulid.clone()));
        Ok(copies)
    }

    /// Finds the memory that the entry had before the first release retired it.
    pub fn retired(&self, fresh: &Memory) -> Result<Option<Memory>> {
        Ok(self.same_entries(fresh)?.into_iter().filter(was_retired).min_by_key(|memory| memory.id))
    }

    /// `fresh` is what [`Entry::to_memory`] made of the entry.
    pub fn find(&self, entry: &Entry, fresh: &Memory) -> Result<Found> {
        let stored = |memory| Found::Stored(Box::new(memory));
        if let Some(wording) = self.wording(&entry.key)? {
            return Ok(self.store.memory_by_ulid(&wording.ulid)?.map_or(Found::Erased, stored));
        }
        if let Some(memory) = self.store.memory_by_ref(&entry.reference(self.place))? {
            return Ok(stored(memory));
        }
        if let Some(copy) = self.copies(fresh)?.into_iter().next() {
            return Ok(stored(copy));
        }
        let ulid = self.derived_ulid(&fresh.text, 0);
        if let Some(memory) = self.store.memory_by_ulid(&ulid)?
            && memory.project == fresh.project
        {
            return Ok(stored(memory));
        }
        let is_erased = self.store.was_erased_after(fresh, crate::model::Time(0))?
            || self.store.is_erased_on_a_remote(&ulid)?;
        Ok(if is_erased { Found::Erased } else { Found::Nothing })
    }
}
