//! This store as one copy of what a remote holds: noting its own changes, and taking in those of others.
//!
//! Every method runs inside a write transaction.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::{self, Projects, SharedProject};
use super::remote::{Remote, Team};
use super::version::{State, Version};
use crate::engine::Engine;
use crate::model::{Memory, Origin, Time, stable_hash};
use crate::record::{self, Actor, Checked};
use crate::store::{Changed, Store, Synced, VERSION_REF};

/// Set while erased text is still in the file and the indexes.
pub const MUST_WIPE: &str = "sync_must_wipe";
const STAGED_AT_ONCE: u32 = 1000;

#[derive(Serialize, Deserialize)]
pub struct Record {
    ulid: String,
    version: Version,
    project: Option<SharedProject>,
    /// Null unless it is present.
    memory: Value,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Known {
    version: Version,
    /// The project in which a team has it.
    project: Option<String>,
}

pub struct Replica<'a> {
    engine: &'a Engine,
    store: &'a Store,
    remote: &'a Remote,
    /// A restored store is another device, since it has lost track of its own changes.
    device: String,
    projects: Projects,
    pub conflicts: usize,
}

impl<'a> Replica<'a> {
    pub fn new(engine: &'a Engine, remote: &'a Remote) -> Result<Self> {
        // So is a copy of the home.
        let place = std::fs::metadata(engine.paths.store()).and_then(|meta| meta.created()).ok();
        let device = format!("{:016x}", stable_hash(&format!("{} {place:?}", engine.store()?.id()?)));
        Ok(Self {
            engine,
            store: engine.store()?,
            remote,
            device,
            projects: Projects::default(),
            conflicts: 0,
        })
    }

    fn team(&self) -> Option<&'a Team> {
        self.remote.team.as_ref()
    }

    /// A personal remote holds the user's own changes. Anyone in a team may have written to a team's.
    fn actor(&self) -> Actor {
        Actor::Naming(if self.team().is_some() { Origin::Teammate } else { Origin::User })
    }

    /// Stores a memory that came from the remote or from settling a conflict. What trust it has was decided
    /// when it was read, so it is stored with that trust.
    fn store(&self, memory: &mut Memory) -> Result<()> {
        record::apply_remote(self.store, Actor::Naming(self.actor().origin().min(memory.trust())), memory)
    }

    /// For after a transaction that was rolled back, and may have made some.
    pub fn forget_projects(&mut self) {
        self.projects = Projects::default();
    }

    pub fn staged_key(remote: &Remote) -> String {
        format!("sync:{}:staged", remote.name)
    }

    fn known(&self, ulid: &str) -> Result<Option<Synced<Known>>> {
        self.store.synced(&self.remote.name, ulid)
    }

    fn is_shared(&self, memory: &Memory, known: Option<&Known>) -> bool {
        let is_there = known
            .is_some_and(|known| known.version.state == State::Present && known.project == memory.project);
        self.team().is_none_or(|team| {
            let is_chosen = team.kinds.contains(&memory.kind)
                && team.projects.iter().any(|id| Some(id) == memory.project.as_ref());
            // A teammate's memory is passed on only to the team that it came from.
            let is_new = is_chosen
                && memory.origin != Origin::Teammate
                && (known.is_some() || memory.archived_at.is_none());
            team.may_have(memory) && (is_there || is_new)
        })
    }

    /// Gives some of the local changes their versions. False once none is left.
    pub fn stage(&mut self) -> Result<bool> {
        let key = Self::staged_key(self.remote);
        let changes = self.store.changed_after(self.store.meta(&key)?.unwrap_or(0), STAGED_AT_ONCE)?;
        for (_, change) in &changes {
            let ulid = match change {
                Changed::Stored(memory) => &memory.ulid,
                Changed::Deleted(ulid, _) => ulid,
            };
            let old = self.known(ulid)?;
            let known = old.as_ref().map(|old| &old.version);
            let (state, hash, project) = match change {
                Changed::Stored(memory) if self.is_shared(memory, known) => {
                    (State::Present, content::hash(memory, self.team()), memory.project.clone())
                }
                Changed::Stored(_) => (State::Withdrawn, 0, None),
                Changed::Deleted(_, for_good) => {
                    (if *for_good { State::Erased } else { State::Dropped }, 0, None)
                }
            };
            let is_change = |old: &Synced<Known>| {
                let is_as_withdrawn = old.version.version.state == State::Withdrawn
                    && matches!(change, Changed::Stored(memory) if memory.archived_at.is_some());
                !old.version.version.is_deleted()
                    && !is_as_withdrawn
                    && (old.hash, old.version.version.state) != (hash, state)
            };
            if old.as_ref().map_or(state == State::Present, is_change) {
                let version =
                    known.cloned().unwrap_or_default().version.next(&self.device, Time::now(), state);
                let project = project.filter(|_| self.team().is_some());
                self.store.set_synced(
                    &self.remote.name,
                    ulid,
                    &Synced { version: Known { version, project }, hash, dirty: true },
                )?;
            }
        }
        changes.last().map(|(seq, _)| self.store.set_meta(&key, seq)).transpose()?;
        Ok(changes.len() == STAGED_AT_ONCE as usize)
    }

    pub fn stage_all(&mut self) -> Result<()> {
        while self.stage()? {}
        Ok(())
    }

    /// Its present state. Everything must be staged.
    pub fn record(&mut self, ulid: String) -> Result<Record> {
        let version = self.known(&ulid)?.map(|known| known.version.version).unwrap_or_default();
        let memory = self.store.memory_by_ulid(&ulid)?.filter(|_| version.state == State::Present);
        let (engine, team) = (self.engine, self.team());
        let project = memory
            .as_ref()
            .and_then(|memory| memory.project.as_ref())
            .map(|id| self.projects.shared(engine, id, team.is_some()));
        Ok(Record {
            project: project.transpose()?,
            memory: memory.map(|memory| content::line_of(&memory, team)).unwrap_or_default(),
            ulid,
            version,
        })
    }

    pub fn mark_sent(&self, record: &Record) -> Result<()> {
        let unchanged = self.known(&record.ulid)?.filter(|known| known.version.version == record.version);
        unchanged.map_or(Ok(()), |known| {
            self.store.set_synced(&self.remote.name, &record.ulid, &Synced { dirty: false, ..known })
        })
    }

    /// Every device that sees the conflict gives the losing text the same id.
    fn keep_in_history(&mut self, loser: &Memory) -> Result<()> {
        let mark = stable_hash(&loser.text);
        let id = ulid::Ulid::from_string(&loser.ulid)?;
        let ulid = ulid::Ulid::from_parts(id.timestamp_ms(), id.random() ^ u128::from(mark | 1)).to_string();
        if self.known(&ulid)?.is_none() && self.store.memory_by_ulid(&ulid)?.is_none() {
            let (reference, superseded_by) =
                (Some(format!("{VERSION_REF}{}:{mark:016x}", loser.ulid)), Some(loser.ulid.clone()));
            let mut copy = Memory {
                id: 0,
                ulid,
                reference,
                superseded_by,
                archived_at: Some(loser.created_at),
                keyed: None,
                enforced: false,
                ..loser.clone()
            };
            self.store(&mut copy)?;
            if self.team().is_some() {
                let version = Version::default().next(&self.device, Time::now(), State::Present);
                let state = Synced {
                    version: Known { version, project: copy.project.clone() },
                    hash: content::hash(&copy, self.team()),
                    dirty: true,
                };
                self.store.set_synced(&self.remote.name, &copy.ulid, &state)?;
            }
            self.conflicts += 1;
        }
        Ok(())
    }

    fn delete(&self, memory: &Memory, state: State) -> Result<()> {
        self.store.versions_of(&memory.ulid)?.iter().try_for_each(|version| self.delete(version, state))?;
        if state == State::Dropped {
            return record::drop_passage(self.store, self.actor(), memory);
        }
        record::erase_one(self.store, self.actor(), memory)
            .and_then(|()| self.store.set_meta(MUST_WIPE, true))
    }

    /// Where two devices imported the same thing, the older copy keeps the ref and the other is archived.
    fn put(&self, mut memory: Memory) -> Result<()> {
        let rival = memory
            .reference
            .as_ref()
            .map(|reference| self.store.memory_by_ref(reference))
            .transpose()?
            .flatten();
        if let Some(mut rival) = rival.filter(|rival| rival.ulid != memory.ulid) {
            let (loser, winner) = if rival.ulid < memory.ulid {
                (&mut memory, &rival.ulid)
            } else {
                (&mut rival, &memory.ulid)
            };
            (loser.reference, loser.superseded_by) = (None, Some(winner.clone()));
            loser.archived_at.get_or_insert(loser.created_at);
            self.store(&mut rival)?;
        }
        self.store(&mut memory)?;
        let original = memory
            .reference
            .as_ref()
            .and_then(|reference| reference.strip_prefix(VERSION_REF)?.split(':').next());
        match original.map(|ulid| self.known(ulid)).transpose()?.flatten().map(|known| known.version.version)
        {
            Some(version) if version.is_deleted() => self.delete(&memory, version.state),
            _ => record::settle_key(self.store, self.actor(), &memory),
        }
    }

    /// True if it changed anything. Everything must be staged.
    pub fn take(&mut self, record: Record) -> Result<bool> {
        let Synced { version: mut known, mut hash, dirty } =
            self.known(&record.ulid)?.unwrap_or(Synced { version: Known::default(), hash: 0, dirty: false });
        let Some(merged) = known.version.merge(&record.version) else { return Ok(false) };
        let old = self.store.memory_by_ulid(&record.ulid)?;
        // A team cannot reach a memory that it was never given.
        let is_private = |old: &Memory| {
            known.project.is_none()
                && !self.is_shared(old, None)
                && (known.version == Version::default() || old.archived_at.is_none())
        };
        if old.as_ref().is_some_and(is_private) {
            return Ok(false);
        }
        let mut theirs = None;
        if record.version.state == State::Present && !merged.version.is_deleted() {
            let project =
                record.project.map(|project| self.projects.local(self.engine, &project)).transpose()?;
            let memory = content::memory_of(record.memory, project, old.as_ref(), self.team())?;
            ensure!(memory.ulid == record.ulid, "a record has two ids");
            theirs = Some(
                Checked::unruled(self.engine, Memory { id: old.as_ref().map_or(0, |old| old.id), ..memory })?
                    .memory()
                    .clone(),
            );
        }
        // A teammate cannot lift a rule that the user enforces. The rule stays here as it is, and is not sent again.
        if let Some(old) = old.as_ref().filter(|old| old.is_enforced() && merged.takes_theirs)
            && record::objection(self.actor(), Some(old), theirs.as_ref()).is_some()
        {
            if let Some(theirs) = theirs.filter(|theirs| theirs.text != old.text) {
                self.keep_in_history(&theirs)?;
            }
            known.version = merged.version;
            self.store.set_synced(
                &self.remote.name,
                &record.ulid,
                &Synced { version: known, hash, dirty },
            )?;
            return Ok(false);
        }
        if let Some((old, theirs)) = old
            .as_ref()
            .zip(theirs.as_ref())
            .filter(|(old, theirs)| merged.is_conflict && old.text != theirs.text)
        {
            self.keep_in_history(if merged.takes_theirs { old } else { theirs })?;
        }
        match (theirs, &old) {
            _ if !merged.takes_theirs => {}
            (Some(theirs), _) => {
                (hash, known.project) = (
                    content::hash(&theirs, self.team()),
                    theirs.project.clone().filter(|_| self.team().is_some()),
                );
                (old.as_ref() != Some(&theirs)).then(|| self.put(theirs)).transpose()?;
            }
            (None, Some(old)) if merged.version.is_deleted() => self.delete(old, merged.version.state)?,
            (None, Some(old)) => hash = record::archive(self.engine, self.actor(), old).map(|_| 0)?,
            (None, None) => {}
        }
        known.version = merged.version;
        self.store.set_synced(&self.remote.name, &record.ulid, &Synced { version: known, hash, dirty })?;
        Ok(merged.takes_theirs)
    }
}
