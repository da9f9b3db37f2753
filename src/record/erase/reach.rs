//! Which memories an erasure takes besides those that were named.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::model::memory::{CONSOLIDATE, PROFILE};
use crate::model::{Kind, Memory};
use crate::record::{Actor, objection};
use crate::store::{PairState, Store};
use crate::text::quotes::have_same_words;

pub struct Reach {
    /// The named memories and their own copies, which hold nothing else that would be lost.
    pub own: Vec<Memory>,
    /// What was made from those, but says more. It goes only with the user's consent.
    pub further: Vec<Memory>,
}

/// The memories that were archived in favour of a merged one.
pub(super) fn merged_into(store: &Store, merged: &Memory) -> Result<Vec<Memory>> {
    let mut sources = Vec::new();
    for ulid in merged.ledger.sources() {
        sources.extend(
            store.memory_by_ulid(ulid)?.filter(|source| source.superseded_by.as_ref() == Some(&merged.ulid)),
        );
    }
    Ok(sources)
}

/// Whether the memory only repeats its sources, so that pmb can make it again from those that are left.
fn is_compilation(memory: &Memory) -> bool {
    // A merge inherits the time of a source's edit, and only a later time is an edit of its own.
    let made_at = ulid::Ulid::from_string(&memory.ulid).map_or(0, |ulid| ulid.timestamp_ms().cast_signed());
    let is_edited = memory.ledger.edited_at.is_some_and(|edited_at| edited_at > made_at);
    matches!(memory.provenance.source.as_deref(), Some(CONSOLIDATE | PROFILE)) && !is_edited && !memory.pinned
}

/// A memory that goes with another.
struct Link {
    memory: Memory,
    is_copy: bool,
    /// It was made from the other memory, so its further sources have nothing to do with the erasure.
    is_derived: bool,
}

/// The recorded links between memories, read once for the whole erasure.
struct Links<'a> {
    store: &'a Store,
    /// The ULIDs of the memories that were made from a memory, by its ULID.
    derived: HashMap<String, Vec<String>>,
    /// The ULIDs of the duplicates that were merged into a memory, by its ULID.
    twins: HashMap<String, Vec<String>>,
}

impl<'a> Links<'a> {
    fn read(store: &'a Store) -> Result<Self> {
        let mut links = Self { store, derived: HashMap::new(), twins: HashMap::new() };
        for memory in store.memories_with_sources()? {
            let goal = memory.parent.iter().filter(|_| memory.kind == Kind::Activity);
            for source in memory.ledger.sources().iter().chain(goal) {
                links.derived.entry(source.clone()).or_default().push(memory.ulid.clone());
            }
        }
        for pair in store.pairs()? {
            // A note that gave way to a new value says something else than its successor.
            if pair.state == PairState::Merged && !pair.relation.ends_with("value") {
                links.twins.entry(pair.kept).or_default().push(pair.other);
            }
        }
        Ok(links)
    }

    fn stored(&self, ulids: Option<&Vec<String>>) -> Result<Vec<Memory>> {
        let mut memories = Vec::new();
        for ulid in ulids.into_iter().flatten() {
            memories.extend(self.store.memory_by_ulid(ulid)?);
        }
        Ok(memories)
    }

    fn of(&self, link: &Link) -> Result<Vec<Link>> {
        let (origin, mut links) = (&link.memory, Vec::new());
        for version in self.store.versions_of(&origin.ulid)? {
            links.push(Link { is_copy: version.archived_at.is_some(), memory: version, is_derived: false });
        }
        for derived in self.stored(self.derived.get(&origin.ulid))? {
            links.push(Link { is_copy: is_compilation(&derived), memory: derived, is_derived: true });
        }
        if link.is_derived {
            return Ok(links);
        }
        for source in merged_into(self.store, origin)? {
            links.push(Link { memory: source, is_copy: true, is_derived: false });
        }
        for twin in self.stored(self.twins.get(&origin.ulid))? {
            if twin.superseded_by.as_ref() == Some(&origin.ulid) {
                let is_copy = have_same_words(&twin.text, &origin.text);
                links.push(Link { memory: twin, is_copy, is_derived: false });
            }
        }
        Ok(links)
    }

    /// Returns the named memories and all that their links lead to, each once.
    fn follow(&self, actor: Actor, named: &[Memory], only_copies: bool) -> Result<Vec<Memory>> {
        let mut seen = HashSet::new();
        let distinct = named.iter().filter(|memory| seen.insert(memory.id));
        let mut found: Vec<Link> = distinct
            .map(|memory| Link { memory: memory.clone(), is_copy: true, is_derived: false })
            .collect();
        let mut next = 0;
        while let Some(origin) = found.get(next) {
            for link in self.of(origin)? {
                let may_go = objection(Actor::Writing(actor.origin()), Some(&link.memory), None).is_none();
                if (link.is_copy || !only_copies) && may_go && seen.insert(link.memory.id) {
                    found.push(link);
                }
            }
            next += 1;
        }
        Ok(found.into_iter().map(|link| link.memory).collect())
    }
}

impl Reach {
    pub fn of(store: &Store, actor: Actor, named: &[Memory]) -> Result<Self> {
        let links = Links::read(store)?;
        let own = links.follow(actor, named, true)?;
        let own_ids: HashSet<_> = own.iter().map(|memory| memory.id).collect();
        let mut further = links.follow(actor, named, false)?;
        further.retain(|memory| !own_ids.contains(&memory.id));
        Ok(Self { own, further })
    }

    /// Adds memories that go only with the user's consent.
    pub fn offer(&mut self, memories: Vec<Memory>) {
        let known: HashSet<_> = self.own.iter().chain(&self.further).map(|memory| memory.id).collect();
        self.further.extend(memories.into_iter().filter(|memory| !known.contains(&memory.id)));
    }

    /// Takes the further memories too, as the user has agreed.
    pub fn widen(&mut self) {
        self.own.append(&mut self.further);
    }
}
