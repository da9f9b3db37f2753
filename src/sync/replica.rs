//! The local store as one copy of what a remote holds. A replica gives versions to local changes
//! ("staging"), turns them into records, and takes in the records of other devices.
//!
//! Every method that changes something must run inside a write transaction.

use std::time::SystemTime;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::{self, Projects, SharedProject};
use super::remote::{Remote, Team};
use super::version::{Merged, State, Version};
use crate::engine::Engine;
use crate::model::{Memory, Origin, Time, stable_hash};
use crate::record::{self, Actor, Checked};
use crate::store::{Changed, Store, Synced, VERSION_REF};
use crate::sys::stamp;

/// This key of the store is true while erased text is still in the file and the indexes.
pub const MUST_WIPE: &str = "sync_must_wipe";
const STAGED_AT_ONCE: u32 = 1000;

#[derive(Serialize, Deserialize)]
pub struct Record {
    ulid: String,
    version: Version,
    project: Option<SharedProject>,
    /// The memory is null unless the version's state is `Present`.
    memory: Value,
}

/// What this device knows about one memory on one remote.
#[derive(Default)]
struct Known {
    version: Version,
    /// The project under which a team has the memory. A personal remote leaves this empty.
    team_project: Option<String>,
    /// The hash of the content at that version, by which a local change is noticed.
    hash: i64,
    is_unsent: bool,
}

/// The part of [`Known`] that the store keeps as JSON.
#[derive(Serialize, Deserialize)]
struct StoredVersion {
    version: Version,
    project: Option<String>,
}

pub struct Replica<'a> {
    engine: &'a Engine,
    store: &'a Store,
    remote: &'a Remote,
    device: String,
    projects: Projects,
    pub conflicts: usize,
}

/// A restored or copied store has lost track of its own changes, so it must sync as a new device. A restored
/// store has a new id, and a copied file has a new creation time.
pub(super) fn device_id(store_id: &str, file_created: Option<SystemTime>) -> String {
    format!("{:016x}", stable_hash(&format!("{store_id} {}", stamp::of_time(file_created))))
}

impl<'a> Replica<'a> {
    pub fn new(engine: &'a Engine, remote: &'a Remote) -> Result<Self> {
        let store = engine.store()?;
        let created = std::fs::metadata(engine.paths.store()).and_then(|meta| meta.created()).ok();
        let device = device_id(&store.id()?, created);
        Ok(Self { engine, store, remote, device, projects: Projects::default(), conflicts: 0 })
    }

    fn team(&self) -> Option<&'a Team> {
        self.remote.team.as_ref()
    }

    /// A personal remote holds the user's own changes. Anyone in a team may have written to a team's.
    fn actor(&self) -> Actor {
        Actor::Naming(if self.team().is_some() { Origin::Teammate } else { Origin::User })
    }

    /// Tells whether a teammate would lift a rule that the user enforces, by turning `old` into `new` or,
    /// without `new`, by removing it.
    fn would_lift_rule(&self, old: &Memory, new: Option<&Memory>) -> bool {
        // A rule that had been given a key would be archived by the key's next value.
        let changes_key = self.team().is_some() && new.is_some_and(|new| new.keyed != old.keyed);
        old.is_enforced() && (changes_key || record::objection(self.actor(), Some(old), new).is_some())
    }

    /// Stores a memory that came from the remote or from settling a conflict. Its trust was decided when it
    /// was read, and it is written with that trust. So callers must ask [`Self::would_lift_rule`] first.
    fn save(&self, memory: &mut Memory) -> Result<()> {
        record::apply_remote(self.store, Actor::Naming(self.actor().origin().min(memory.trust())), memory)
    }

    /// Empties the cache of projects. A transaction that was rolled back may have created some of them.
    pub fn forget_projects(&mut self) {
        self.projects = Projects::default();
    }

    /// Under this key, the store keeps the sequence number up to which changes are staged.
    pub fn staged_key(remote: &Remote) -> String {
        format!("sync:{}:staged", remote.name)
    }

    fn known(&self, ulid: &str) -> Result<Option<Known>> {
        let row = self.store.synced::<StoredVersion>(&self.remote.name, ulid)?;
        Ok(row.map(|Synced { version: stored, hash, dirty }| Known {
            version: stored.version,
            team_project: stored.project,
            hash,
            is_unsent: dirty,
        }))
    }

    fn set_known(&self, ulid: &str, known: Known) -> Result<()> {
        let version = StoredVersion { version: known.version, project: known.team_project };
        let row = Synced { version, hash: known.hash, dirty: known.is_unsent };
        self.store.set_synced(&self.remote.name, ulid, &row)
    }

    fn team_project_of(&self, memory: &Memory) -> Option<String> {
        if self.team().is_some() { memory.project.clone() } else { None }
    }

    fn is_shared(&self, memory: &Memory, known: Option<&Known>) -> bool {
        let Some(team) = self.team() else { return true };
        let is_there_already = known.is_some_and(|known| {
            known.version.state == State::Present && known.team_project == memory.project
        });
        let is_chosen = team.kinds.contains(&memory.kind)
            && team.projects.iter().any(|id| Some(id) == memory.project.as_ref());
        // A teammate's memory is passed on only to the team that it came from.
        let may_be_added = is_chosen
            && memory.origin != Origin::Teammate
            && (known.is_some() || memory.archived_at.is_none());
        team.may_have(memory) && (is_there_already || may_be_added)
    }

    /// Gives versions to the next local changes, and returns whether more may be left.
    pub fn stage(&mut self) -> Result<bool> {
        let key = Self::staged_key(self.remote);
        let changes = self.store.changed_after(self.store.meta(&key)?.unwrap_or(0), STAGED_AT_ONCE)?;
        for (_, change) in &changes {
            match change {
                Changed::Stored(memory) => self.stage_stored(memory)?,
                Changed::Deleted(ulid, for_good) => {
                    self.stage_removal(ulid, if *for_good { State::Erased } else { State::Dropped })?;
                }
            }
        }
        if let Some((last_seq, _)) = changes.last() {
            self.store.set_meta(&key, last_seq)?;
        }
        Ok(changes.len() == STAGED_AT_ONCE as usize)
    }

    fn stage_stored(&self, memory: &Memory) -> Result<()> {
        let known = self.known(&memory.ulid)?;
        if !self.is_shared(memory, known.as_ref()) {
            return self.stage_removal(&memory.ulid, State::Withdrawn);
        }
        let hash = content::hash(memory, self.team());
        let is_news = known.as_ref().is_none_or(|known| match known.version.state {
            State::Present => known.hash != hash,
            // Taking a withdrawal archives the memory here, and that must not share it again.
            State::Withdrawn => memory.archived_at.is_none(),
            State::Dropped | State::Erased => false,
        });
        if is_news {
            self.stage_content(memory, hash, &known.unwrap_or_default().version)?;
        }
        Ok(())
    }

    fn stage_content(&self, memory: &Memory, hash: i64, previous: &Version) -> Result<()> {
        let version = previous.next(&self.device, Time::now(), State::Present);
        let team_project = self.team_project_of(memory);
        self.set_known(&memory.ulid, Known { version, team_project, hash, is_unsent: true })
    }

    /// The remote is not told about the removal of a memory that it never had.
    fn stage_removal(&self, ulid: &str, state: State) -> Result<()> {
        let Some(Known { version: previous, .. }) = self.known(ulid)? else { return Ok(()) };
        if previous.is_deleted() || previous.state == state {
            return Ok(());
        }
        let version = previous.next(&self.device, Time::now(), state);
        self.set_known(ulid, Known { version, team_project: None, hash: 0, is_unsent: true })
    }

    pub fn stage_all(&mut self) -> Result<()> {
        while self.stage()? {}
        Ok(())
    }

    /// Makes the record of a memory's present state. All local changes must be staged.
    pub fn record(&mut self, ulid: String) -> Result<Record> {
        let version = self.known(&ulid)?.unwrap_or_default().version;
        let mut record = Record { ulid, version, project: None, memory: Value::Null };
        if record.version.state == State::Present
            && let Some(memory) = self.store.memory_by_ulid(&record.ulid)?
        {
            record.memory = content::line_of(&memory, self.team());
            if let Some(id) = &memory.project {
                record.project = Some(self.projects.shared(self.engine, id, self.team().is_some())?);
            }
        }
        Ok(record)
    }

    /// A memory that has changed again since its record was made stays unsent.
    pub fn mark_sent(&self, record: &Record) -> Result<()> {
        if let Some(known) = self.known(&record.ulid)?
            && known.version == record.version
        {
            self.set_known(&record.ulid, Known { is_unsent: false, ..known })?;
        }
        Ok(())
    }

    /// Takes in another device's record, and returns whether its version now holds here.
    /// All local changes must be staged.
    pub fn take(&mut self, record: Record) -> Result<bool> {
        let ulid = record.ulid.clone();
        let mut known = self.known(&ulid)?.unwrap_or_default();
        let Some(merged) = known.version.merge(&record.version) else { return Ok(false) };
        let ours = self.store.memory_by_ulid(&ulid)?;
        if ours.as_ref().is_some_and(|ours| self.is_private(ours, &known)) {
            return Ok(false);
        }
        let has_content = record.version.state == State::Present && !merged.version.is_deleted();
        let theirs = if has_content { Some(self.read_memory(record, ours.as_ref())?) } else { None };

        // An enforced rule stays here as it is. Its version still moves on, so the rule is not sent again
        // and the teammate's change holds for the rest of the team.
        let is_refused = merged.takes_theirs
            && ours.as_ref().is_some_and(|ours| self.would_lift_rule(ours, theirs.as_ref()));
        let takes_theirs = merged.takes_theirs && !is_refused;

        if let (Some(ours), Some(theirs)) = (&ours, &theirs)
            && (merged.is_conflict || is_refused)
            && ours.text != theirs.text
        {
            self.keep_in_history(if takes_theirs { ours } else { theirs })?;
        }
        if takes_theirs {
            self.apply(ours, theirs, &merged, &mut known)?;
        }
        self.set_known(&ulid, Known { version: merged.version, ..known })?;
        Ok(takes_theirs)
    }

    /// A team cannot reach a memory that it was never given, or one that was withdrawn and is in use here.
    fn is_private(&self, ours: &Memory, known: &Known) -> bool {
        let was_never_synced = known.version == Version::default();
        known.team_project.is_none()
            && !self.is_shared(ours, None)
            && (was_never_synced || ours.archived_at.is_none())
    }

    /// Reads the memory in a record as it would be stored here, in place of `ours`.
    fn read_memory(&mut self, record: Record, ours: Option<&Memory>) -> Result<Memory> {
        let project = match &record.project {
            Some(shared) => Some(self.projects.local(self.engine, shared)?),
            None => None,
        };
        let mut memory = content::memory_of(record.memory, project, ours, self.team())?;
        ensure!(memory.ulid == record.ulid, "a record has two ids");
        memory.id = ours.map_or(0, |ours| ours.id);
        Ok(Checked::unruled(self.engine, memory)?.memory().clone())
    }

    /// Makes the store match the other device's version, and notes the resulting content in `known`.
    fn apply(
        &self,
        ours: Option<Memory>,
        theirs: Option<Memory>,
        merged: &Merged,
        known: &mut Known,
    ) -> Result<()> {
        match (ours, theirs) {
            (ours, Some(theirs)) => {
                known.hash = content::hash(&theirs, self.team());
                known.team_project = self.team_project_of(&theirs);
                if ours.as_ref() != Some(&theirs) {
                    self.put(theirs)?;
                }
            }
            (Some(ours), None) if merged.version.is_deleted() => self.delete(&ours, merged.version.state)?,
            (Some(withdrawn), None) => {
                record::archive(self.engine, self.actor(), &withdrawn)?;
                known.hash = 0;
            }
            (None, None) => {}
        }
        Ok(())
    }

    /// Archives a copy of the text that lost a conflict. Every device that sees the conflict gives the copy
    /// the same ULID.
    fn keep_in_history(&mut self, loser: &Memory) -> Result<()> {
        let text_hash = stable_hash(&loser.text);
        let id = ulid::Ulid::from_string(&loser.ulid)?;
        let random = id.random() ^ u128::from(text_hash | 1);
        let ulid = ulid::Ulid::from_parts(id.timestamp_ms(), random).to_string();
        if self.known(&ulid)?.is_some() || self.store.memory_by_ulid(&ulid)?.is_some() {
            return Ok(());
        }
        self.conflicts += 1;
        let reference = format!("{VERSION_REF}{}:{text_hash:016x}", loser.ulid);
        // `record` keeps the user's text under the same ref when an agent edits it.
        if self.store.has_ref(&reference)? {
            return Ok(());
        }
        let mut copy = Memory {
            id: 0,
            ulid,
            reference: Some(reference),
            superseded_by: Some(loser.ulid.clone()),
            archived_at: Some(loser.created_at),
            keyed: None,
            enforced: false,
            ..loser.clone()
        };
        self.save(&mut copy)?;
        // Staging would not offer an archived memory to a team.
        if self.team().is_some() {
            self.stage_content(&copy, content::hash(&copy, self.team()), &Version::default())?;
        }
        Ok(())
    }

    /// Deletes a memory together with the texts that lost conflicts over it.
    fn delete(&self, memory: &Memory, state: State) -> Result<()> {
        // The user may have restored one of those texts, and may now enforce it.
        if self.would_lift_rule(memory, None) {
            return Ok(());
        }
        for version in self.store.versions_of(&memory.ulid)? {
            self.delete(&version, state)?;
        }
        if state == State::Dropped {
            return record::drop_passage(self.store, self.actor(), memory);
        }
        record::erase_one(self.store, self.actor(), memory)?;
        self.store.set_meta(MUST_WIPE, true)
    }

    fn put(&self, mut memory: Memory) -> Result<()> {
        self.settle_ref(&mut memory)?;
        self.save(&mut memory)?;
        // A text that lost a conflict may arrive after its memory was deleted, and must then go too.
        if let Some(original) = original_of(&memory)
            && let Some(known) = self.known(original)?
            && known.version.is_deleted()
        {
            return self.delete(&memory, known.version.state);
        }
        record::settle_key(self.store, self.actor(), &memory)
    }

    /// Where two devices have stored something under one ref, the older copy keeps the ref and the other is
    /// archived. Against a teammate's copy, an enforced rule keeps the ref whatever its age.
    fn settle_ref(&self, incoming: &mut Memory) -> Result<()> {
        let Some(reference) = &incoming.reference else { return Ok(()) };
        let Some(mut rival) = self.store.memory_by_ref(reference)? else { return Ok(()) };
        if rival.ulid == incoming.ulid {
            return Ok(());
        }
        if rival.ulid < incoming.ulid || self.would_lift_rule(&rival, None) {
            give_up_ref(incoming, &rival);
            return Ok(());
        }
        give_up_ref(&mut rival, incoming);
        self.save(&mut rival)
    }
}

fn give_up_ref(loser: &mut Memory, winner: &Memory) {
    loser.reference = None;
    loser.superseded_by = Some(winner.ulid.clone());
    loser.archived_at.get_or_insert(loser.created_at);
}

/// For a text that lost a conflict, returns the ULID of the memory that it belonged to.
fn original_of(memory: &Memory) -> Option<&str> {
    memory.reference.as_ref()?.strip_prefix(VERSION_REF)?.split(':').next()
}
