//! A memory as it travels. Projects go by their repository, and a team gets less than one's own devices.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::remote::Team;
use crate::engine::Engine;
use crate::model::line::{self, Line};
use crate::model::{Annotations, Memory, Origin, stable_hash};
use crate::store::Project;

/// What a team gets of a memory's line, and of its metadata. Pins and enforcement are each person's own.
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
    let mut line = match team {
        Some(_) => line::write(memory, None, None),
        // In the metadata, the annotations also survive an edit on a device with the first release.
        None => {
            let metadata = memory.annotations.folded_into(&memory.metadata);
            line::write(
                &Memory { metadata, annotations: Annotations::default(), ..memory.clone() },
                None,
                None,
            )
        }
    };
    match (team, line.as_object_mut()) {
        (Some(team), Some(fields)) => {
            fields.retain(|name, _| FOR_TEAM.contains(&&**name));
            let author = memory.provenance.author.as_ref().filter(|_| memory.origin == Origin::Teammate);
            line["author"] = author.unwrap_or(&team.author).clone().into();
            line["ref"] = memory
                .reference
                .clone()
                .filter(|reference| reference.starts_with(crate::store::VERSION_REF))
                .into();
            line["imported"] = (memory.trust() == Origin::Import).into();
            line[KNOWS_ANNOTATIONS] = true.into();
        }
        _ => line["unvouched"] = memory.unvouched.into(),
    }
    line
}

/// Changes when what the remote gets of it does.
pub fn hash(memory: &Memory, team: Option<&Team>) -> i64 {
    let mut line = line_of(memory, team);
    // Approving a teammate's lesson does not make it one's own.
    team.inspect(|_| (line["author"], line["imported"]) = (Value::Null, Value::Null));
    if let Some(fields) = line.as_object_mut() {
        fields.shift_remove(KNOWS_ANNOTATIONS);
    }
    stable_hash(&format!("{line} {:?}", memory.project)).cast_signed()
}

/// `old` is the memory as it is here.
pub fn memory_of(
    mut line: Value,
    project: Option<String>,
    old: Option<&Memory>,
    team: Option<&Team>,
) -> Result<Memory> {
    let fields = line.as_object_mut().context("a record has no memory")?;
    let [unvouched, is_imported, knows_annotations] = ["unvouched", "imported", KNOWS_ANNOTATIONS]
        .map(|name| fields.shift_remove(name) == Some(true.into()));
    team.inspect(|_| {
        fields.retain(|name, _| FOR_TEAM.contains(&&**name) || name == "author" || name == "ref")
    });
    let mut memory = Memory { project, unvouched, ..Line::read(line)?.memory };
    let Some(team) = team else { return Ok(memory) };
    ensure!(memory.project.is_some(), "a team's memory must belong to a project");
    memory.reference = memory.reference.filter(|reference| reference.starts_with(crate::store::VERSION_REF));
    let is_own = memory.provenance.author.as_ref() == Some(&team.author);
    (memory.origin, memory.unvouched) = (if is_own { Origin::Agent } else { Origin::Teammate }, is_imported);
    if let Some(old) = old {
        (memory.pinned, memory.metadata, memory.parent) =
            (old.pinned, old.metadata.clone(), old.parent.clone());
        memory.reference.clone_from(&old.reference);
        memory.ledger = old.ledger.clone();
        if !knows_annotations {
            memory.annotations = old.annotations.clone();
        }
        memory.annotations.vetted = old.annotations.vetted;
        if old.text == memory.text {
            (memory.origin, memory.unvouched, memory.enforced) = (old.origin, old.unvouched, old.enforced);
            memory.provenance = old.provenance.clone();
        }
    }
    Ok(memory)
}

#[derive(Default)]
pub struct Projects {
    shared: HashMap<String, SharedProject>,
    local: HashMap<SharedProject, String>,
}

impl Projects {
    pub fn shared(&mut self, engine: &Engine, id: &str, is_for_team: bool) -> Result<SharedProject> {
        if !self.shared.contains_key(id) {
            let (store, starts) = (engine.store()?, ["git:", "root:", "name:", "path:"]);
            let keys = store.project_keys(id)?;
            let starts = &starts[..if is_for_team
                || keys.iter().any(|key| key.starts_with("git:") || key.starts_with("root:"))
            {
                3
            } else {
                4
            }];
            let keys = starts
                .iter()
                .flat_map(|start| keys.iter().filter(move |key| key.starts_with(start)))
                .cloned()
                .collect();
            self.shared.insert(
                id.to_owned(),
                SharedProject {
                    name: store.project(id)?.map_or(id.to_owned(), |project| project.name),
                    keys,
                },
            );
        }
        Ok(self.shared[id].clone())
    }

    /// The project here that is the same repository, or for a plain folder has the same name. It is made if need be.
    pub fn local(&mut self, engine: &Engine, shared: &SharedProject) -> Result<String> {
        if let Some(id) = self.local.get(shared) {
            return Ok(id.clone());
        }
        let (store, has) =
            (engine.store()?, |keys: &[String], start: &str| keys.iter().any(|key| key.starts_with(start)));
        let is_plain = |keys: &[String]| !has(keys, "git:") && !has(keys, "root:");
        let mut candidates = Vec::new();
        for project in store.projects()? {
            let keys = store.project_keys(&project.id)?;
            // A template and its copies share a first commit, and differ in their remotes.
            let fits = |key: &String| {
                keys.contains(key)
                    && (key.starts_with("git:") || !has(&keys, "git:") || !has(&shared.keys, "git:"))
            };
            let is_namesake = is_plain(&keys) && is_plain(&shared.keys) && project.name == shared.name;
            candidates.extend(
                shared
                    .keys
                    .iter()
                    .position(fits)
                    .or(is_namesake.then_some(usize::MAX))
                    .map(|rank| (rank, project.id)),
            );
        }
        let id = match candidates.into_iter().min() {
            Some((_, id)) => id,
            None => {
                let mut keys = shared.keys.clone();
                keys.extend(keys.is_empty().then(|| crate::engine::name_key(&shared.name)));
                let project = Project {
                    id: keys[0].clone(),
                    name: engine.redactor()?.clean_and_shorten(&shared.name, 100),
                };
                keys.iter()
                    .try_for_each(|key| store.add_project_key(&project, key, None))
                    .map(|()| project.id)?
            }
        };
        Ok(self.local.entry(shared.clone()).or_insert(id).clone())
    }
}
