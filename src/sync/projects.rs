//! Translates between local project ids and projects as they travel.
//!
//! A git remote identifies a project anywhere. A first commit or a name is only a hint, so each device also gives
//! each of its projects a `peer:` key. Others keep that key on the project that they matched, and send it back.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::remote::Team;
use crate::engine::{Engine, PEER_KEY, common_key, name_key};
use crate::model::hex;
use crate::store::{Project, Store};
use crate::sys::secret;

/// Under this key the store keeps the secret from which its `peer:` keys are made. A restore keeps it.
const PEER_SECRET: &str = "sync_peer_secret";
const MAX_PEERS: usize = 32;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SharedProject {
    name: String,
    keys: Vec<String>,
    /// Keys of the form `peer:DEVICE:PROJECT`. The sender's own comes first.
    #[serde(default)]
    peers: Vec<String>,
    /// The sender has another project with the same first commit, or another plain folder of the same name.
    #[serde(default)]
    has_twin: bool,
}

fn has_key(keys: &[String], prefix: &str) -> bool {
    keys.iter().any(|key| key.starts_with(prefix))
}

fn is_repository(keys: &[String]) -> bool {
    has_key(keys, "git:") || has_key(keys, "root:")
}

fn peer_key(device: &str, project: &str) -> String {
    let digest = |text: &str| hex(&Sha256::digest(text)[..8]);
    format!("{PEER_KEY}{}:{}", digest(device), digest(&format!("{device} {project}")))
}

fn peer_secret(store: &Store) -> Result<String> {
    if let Some(known) = store.meta(PEER_SECRET)? {
        return Ok(known);
    }
    let made = secret::new_token()?;
    store.set_meta(PEER_SECRET, &made)?;
    Ok(made)
}

/// The store's projects and keys, read once so that no look-up scans them.
#[derive(Default)]
struct Directory {
    names: HashMap<String, String>,
    keys: HashMap<String, Vec<String>>,
    holders: HashMap<String, BTreeSet<String>>,
    /// The projects that are no repository, by their name.
    folders: HashMap<String, BTreeSet<String>>,
}

impl Directory {
    fn read(store: &Store) -> Result<Self> {
        let mut directory = Self::default();
        for (id, key) in store.all_project_keys()? {
            directory.note_key(&id, key);
        }
        for project in store.projects()? {
            directory.note_project(project);
        }
        Ok(directory)
    }

    fn note_key(&mut self, id: &str, key: String) {
        for spelling in [common_key(&key), key.clone()] {
            self.holders.entry(spelling).or_default().insert(id.to_owned());
        }
        self.keys.entry(id.to_owned()).or_default().push(key);
    }

    /// The project's keys must have been noted.
    fn note_project(&mut self, Project { id, name }: Project) {
        if !is_repository(self.keys_of(&id)) {
            self.folders.entry(name.clone()).or_default().insert(id.clone());
        }
        self.names.insert(id, name);
    }

    fn keys_of(&self, id: &str) -> &[String] {
        self.keys.get(id).map_or(&[], Vec::as_slice)
    }

    fn project(&self, id: &str) -> Project {
        Project { id: id.to_owned(), name: self.names.get(id).map_or(id, String::as_str).to_owned() }
    }

    /// A key that another project holds stays that project's, except for a first commit, which many may share.
    fn add_key(&mut self, store: &Store, project: &Project, key: &str) -> Result<()> {
        if self.holders.get(key).is_none_or(|ids| key.starts_with("root:") && !ids.contains(&project.id)) {
            store.add_project_key(project, key, None)?;
            self.note_key(&project.id, key.to_owned());
        }
        Ok(())
    }
}

pub struct Projects<'a> {
    engine: &'a Engine,
    team: Option<&'a Team>,
    directory: Directory,
    shared: HashMap<String, SharedProject>,
    local: HashMap<SharedProject, String>,
}

impl<'a> Projects<'a> {
    pub fn new(engine: &'a Engine, team: Option<&'a Team>) -> Self {
        Self { engine, team, directory: Directory::default(), shared: HashMap::new(), local: HashMap::new() }
    }

    pub fn shared(&mut self, id: &str) -> Result<SharedProject> {
        if let Some(shared) = self.shared.get(id) {
            return Ok(shared.clone());
        }
        let store = self.engine.store()?;
        if !self.directory.names.contains_key(id) {
            self.directory = Directory::read(store)?;
        }
        let project = self.directory.project(id);
        let own_key = peer_key(&peer_secret(store)?, id);
        self.directory.add_key(store, &project, &own_key)?;

        let all_keys = self.directory.keys_of(id);
        let starting =
            |prefix: &'static str| all_keys.iter().filter(move |key| key.starts_with(prefix)).cloned();
        // The best keys come first. A path is sent only to the user's own devices, and only for a plain folder.
        let mut keys: Vec<String> = ["git:", "root:", "name:"].into_iter().flat_map(starting).collect();
        if self.team.is_none() && !is_repository(all_keys) {
            keys.extend(starting("path:"));
        }
        let mut peers = vec![own_key.clone()];
        peers.extend(starting(PEER_KEY).filter(|key| *key != own_key).take(MAX_PEERS));
        let shared = SharedProject { has_twin: self.has_twin(&project), name: project.name, keys, peers };
        self.shared.insert(id.to_owned(), shared.clone());
        Ok(shared)
    }

    fn is_chosen(&self, id: &String) -> bool {
        self.team.is_none_or(|team| team.projects.contains(id))
    }

    fn has_twin(&self, project: &Project) -> bool {
        let keys = self.directory.keys_of(&project.id);
        let has_other = |ids: Option<&BTreeSet<String>>| {
            ids.into_iter().flatten().any(|id| *id != project.id && self.is_chosen(id))
        };
        if !is_repository(keys) {
            return has_other(self.directory.folders.get(&project.name));
        }
        keys.iter().any(|key| key.starts_with("root:") && has_other(self.directory.holders.get(key)))
    }

    /// Returns the id of the local project that matches `shared`, and creates the project if none does.
    /// `device` stands in for the sender of a record in format 1, which has no `peer:` key.
    pub fn local(&mut self, mut shared: SharedProject, device: &str) -> Result<String> {
        shared.peers.retain(|key| key.starts_with(PEER_KEY));
        shared.peers.truncate(MAX_PEERS + 1);
        if shared.peers.is_empty() {
            shared.peers.push(peer_key(device, &format!("{} {}", shared.name, shared.keys.join(" "))));
        }
        if let Some(id) = self.local.get(&shared) {
            return Ok(id.clone());
        }
        let store = self.engine.store()?;
        if self.directory.names.is_empty() {
            self.directory = Directory::read(store)?;
        }
        let project = match self.best_match(&shared) {
            Some(id) => self.directory.project(id),
            None => self.create(&shared)?,
        };
        for key in &shared.peers {
            self.directory.add_key(store, &project, key)?;
        }
        self.shared.remove(&project.id);
        self.local.insert(shared, project.id.clone());
        Ok(project.id)
    }

    fn best_match(&self, shared: &SharedProject) -> Option<&String> {
        let directory = &self.directory;
        let holders = |key: &String| directory.holders.get(key).into_iter().flatten();
        let starting = |prefix: &'static str| shared.keys.iter().filter(move |key| key.starts_with(prefix));
        let respelled: Vec<String> = starting("git:").map(|key| common_key(key)).collect();
        let has_this_spelling =
            |id: &&String| starting("git:").any(|key| directory.keys_of(id).contains(key));
        let same_remote = || respelled.iter().flat_map(holders);
        if let Some(id) = same_remote().find(has_this_spelling).or_else(|| same_remote().next()) {
            return Some(id);
        }
        // Two projects with different git remotes are never the same.
        let may_be_same =
            |id: &&String| !has_key(&shared.keys, "git:") || !has_key(directory.keys_of(id), "git:");
        if let Some(id) = shared.peers.iter().flat_map(holders).find(may_be_same) {
            return Some(id);
        }
        // None of the `peer:` keys is known here, so a project that has a key from one of those devices is
        // another project of that device.
        let devices: Vec<&str> = shared.peers.iter().filter_map(|key| key.get(..=key.rfind(':')?)).collect();
        let is_free = |id: &&String| {
            may_be_same(id) && !devices.iter().any(|device| has_key(directory.keys_of(id), device))
        };
        if let Some(id) = starting("path:").flat_map(holders).find(is_free) {
            return Some(id);
        }
        if shared.has_twin {
            return None;
        }
        let mut alike: BTreeSet<&String> = starting("root:").flat_map(holders).collect();
        if alike.is_empty() {
            alike.extend(starting("name:").flat_map(holders));
        }
        if alike.is_empty() && !is_repository(&shared.keys) {
            alike.extend(directory.folders.get(&shared.name).into_iter().flatten());
        }
        alike.retain(is_free);
        if alike.len() > 1 {
            alike.retain(|id| self.is_chosen(id));
        }
        // Between several projects, pmb does not guess.
        if alike.len() == 1 { alike.pop_first() } else { None }
    }

    fn create(&mut self, shared: &SharedProject) -> Result<Project> {
        let mut keys = shared.keys.clone();
        if keys.is_empty() {
            keys.push(name_key(&shared.name));
        }
        let is_unused = |key: &&String| {
            !self.directory.names.contains_key(*key) && !self.directory.holders.contains_key(*key)
        };
        let id = match keys.iter().chain(&shared.peers).find(is_unused) {
            Some(key) => key.clone(),
            None => peer_key(&secret::new_token()?, ""),
        };
        let project = Project { id, name: self.engine.redactor()?.clean_and_shorten(&shared.name, 100) };
        for key in keys.iter().chain([&project.id]) {
            self.directory.add_key(self.engine.store()?, &project, key)?;
        }
        self.directory.note_project(project.clone());
        Ok(project)
    }
}
