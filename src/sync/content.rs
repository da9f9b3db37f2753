//! The form in which a memory travels. A project is identified by its repository, and a team gets fewer
//! fields than the user's own devices do.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::remote::Team;
use crate::engine::Engine;
use crate::model::line::{self, Line};
use crate::model::{Annotations, Memory, Origin, stable_hash};
use crate::store::{Project, VERSION_REF};
use crate::sys::stamp;

/// A team gets these fields of a memory's line. Pins and enforcement are each person's own.
const FOR_TEAM: [&str; 18] = [
    "ulid",
    "kind",
    "text",
    "created_at",
    "archived_at",
    "expires_at",
    "superseded_by",
    "importance",
    "tags",
    "subject",
    "attribute",
    "value",
    "status",
    "progress",
    "due_at",
    "cues",
    "paths",
    "replaces",
];

/// A teammate on the first release sends a line without this key, and says nothing of cues or paths.
const KNOWS_ANNOTATIONS: &str = "annotated";

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SharedProject {
    name: String,
    keys: Vec<String>,
}

pub fn line_of(memory: &Memory, team: Option<&Team>) -> Value {
    match team {
        Some(team) => team_line(memory, team),
        None => personal_line(memory),
    }
}

fn personal_line(memory: &Memory) -> Value {
    // Inside the metadata, the annotations also survive an edit on a device with the first release.
    let metadata = memory.annotations.folded_into(&memory.metadata);
    let folded = Memory { metadata, annotations: Annotations::default(), ..memory.clone() };
    let mut line = line::write(&folded, None, None);
    line["unvouched"] = memory.unvouched.into();
    line
}

fn team_line(memory: &Memory, team: &Team) -> Value {
    let mut line = line::write(memory, None, None);
    if let Some(fields) = line.as_object_mut() {
        fields.retain(|name, _| FOR_TEAM.contains(&name.as_str()));
    }
    let author = match &memory.provenance.author {
        Some(teammate) if memory.origin == Origin::Teammate => teammate,
        _ => &team.author,
    };
    line["author"] = author.clone().into();
    line["ref"] = memory.reference.clone().filter(|reference| reference.starts_with(VERSION_REF)).into();
    line["imported"] = (memory.trust() == Origin::Import).into();
    line[KNOWS_ANNOTATIONS] = true.into();
    line
}

/// The hash changes whenever the remote must be sent the memory again. It is stored, so the way in which it
/// is computed must not change.
pub fn hash(memory: &Memory, team: Option<&Team>) -> i64 {
    let mut line = line_of(memory, team);
    // Approving a teammate's lesson changes its origin here, which is no news for the team.
    if team.is_some() {
        line["author"] = Value::Null;
        line["imported"] = Value::Null;
    }
    if let Some(fields) = line.as_object_mut() {
        fields.shift_remove(KNOWS_ANNOTATIONS);
    }
    stable_hash(&format!("{line} {}", stamp::of_text(memory.project.as_deref()))).cast_signed()
}

/// Reads a line from the remote. `old` is the same memory as it is stored here, if it is.
pub fn memory_of(
    mut line: Value,
    project: Option<String>,
    old: Option<&Memory>,
    team: Option<&Team>,
) -> Result<Memory> {
    let fields = line.as_object_mut().context("a record has no memory")?;
    let [unvouched, is_imported, knows_annotations] = ["unvouched", "imported", KNOWS_ANNOTATIONS]
        .map(|name| fields.shift_remove(name) == Some(true.into()));
    if team.is_some() {
        fields.retain(|name, _| FOR_TEAM.contains(&name.as_str()) || name == "author" || name == "ref");
    }
    let mut memory = Memory { project, unvouched, ..Line::read(line)?.memory };
    let Some(team) = team else { return Ok(memory) };
    ensure!(memory.project.is_some(), "a team's memory must belong to a project");
    memory.reference = memory.reference.filter(|reference| reference.starts_with(VERSION_REF));
    let is_own = memory.provenance.author.as_ref() == Some(&team.author);
    memory.origin = if is_own { Origin::Agent } else { Origin::Teammate };
    memory.unvouched = is_imported;
    if let Some(old) = old {
        if !knows_annotations {
            memory.annotations = old.annotations.clone();
        }
        keep_local_fields(&mut memory, old);
    }
    Ok(memory)
}

/// Copies what a team never gets. Trust and enforcement belong to the words, so new words lose them.
fn keep_local_fields(memory: &mut Memory, old: &Memory) {
    memory.pinned = old.pinned;
    memory.metadata = old.metadata.clone();
    memory.parent = old.parent.clone();
    memory.reference = old.reference.clone();
    memory.ledger = old.ledger.clone();
    memory.annotations.vetted = old.annotations.vetted;
    if old.text == memory.text {
        memory.origin = old.origin;
        memory.unvouched = old.unvouched;
        memory.enforced = old.enforced;
        memory.provenance = old.provenance.clone();
    }
}

fn has_key(keys: &[String], prefix: &str) -> bool {
    keys.iter().any(|key| key.starts_with(prefix))
}

fn is_repository(keys: &[String]) -> bool {
    has_key(keys, "git:") || has_key(keys, "root:")
}

/// Translates between local project ids and projects as they travel, and caches both directions.
#[derive(Default)]
pub struct Projects {
    shared: HashMap<String, SharedProject>,
    local: HashMap<SharedProject, String>,
}

impl Projects {
    pub fn shared(&mut self, engine: &Engine, id: &str, is_for_team: bool) -> Result<SharedProject> {
        if let Some(shared) = self.shared.get(id) {
            return Ok(shared.clone());
        }
        let store = engine.store()?;
        let all_keys = store.project_keys(id)?;
        // The best keys come first. A path is sent only to the user's own devices, and only for a plain folder.
        let mut prefixes = vec!["git:", "root:", "name:"];
        if !is_for_team && !is_repository(&all_keys) {
            prefixes.push("path:");
        }
        let mut keys = Vec::new();
        for prefix in prefixes {
            keys.extend(all_keys.iter().filter(|key| key.starts_with(prefix)).cloned());
        }
        let name = store.project(id)?.map_or(id.to_owned(), |project| project.name);
        let shared = SharedProject { name, keys };
        self.shared.insert(id.to_owned(), shared.clone());
        Ok(shared)
    }

    /// Returns the id of the local project that matches `shared`, and creates the project if none does.
    pub fn local(&mut self, engine: &Engine, shared: &SharedProject) -> Result<String> {
        if let Some(id) = self.local.get(shared) {
            return Ok(id.clone());
        }
        let id = match best_match(engine, shared)? {
            Some(id) => id,
            None => create_project(engine, shared)?,
        };
        self.local.insert(shared.clone(), id.clone());
        Ok(id)
    }
}

/// Finds the project that is the same repository or, for a plain folder, has the same name.
fn best_match(engine: &Engine, shared: &SharedProject) -> Result<Option<String>> {
    let store = engine.store()?;
    let mut candidates = Vec::new();
    for project in store.projects()? {
        let keys = store.project_keys(&project.id)?;
        // A template and its copies share a first commit, so only the git remote can tell them apart.
        let both_have_remotes = has_key(&keys, "git:") && has_key(&shared.keys, "git:");
        let fits = |key: &String| keys.contains(key) && (key.starts_with("git:") || !both_have_remotes);
        if let Some(rank) = shared.keys.iter().position(fits) {
            candidates.push((rank, project.id));
        } else if !is_repository(&keys) && !is_repository(&shared.keys) && project.name == shared.name {
            candidates.push((usize::MAX, project.id));
        }
    }
    Ok(candidates.into_iter().min().map(|(_, id)| id))
}

fn create_project(engine: &Engine, shared: &SharedProject) -> Result<String> {
    let mut keys = shared.keys.clone();
    if keys.is_empty() {
        keys.push(crate::engine::name_key(&shared.name));
    }
    let name = engine.redactor()?.clean_and_shorten(&shared.name, 100);
    let project = Project { id: keys[0].clone(), name };
    for key in &keys {
        engine.store()?.add_project_key(&project, key, None)?;
    }
    Ok(project.id)
}
