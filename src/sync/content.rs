//! The form in which a memory travels. A team gets fewer fields than the user's own devices do.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::remote::Team;
use crate::model::fields::{self, ARCHIVED, CUES, TAGS};
use crate::model::line::{self, Line};
use crate::model::{Annotations, Memory, Origin, stable_hash};
use crate::store::VERSION_REF;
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

/// Tells whether the remote gets a field, which is named as in [`fields`].
pub fn is_sent(field: &str, is_team: bool) -> bool {
    let name = field.strip_prefix("annotation:").unwrap_or(fields::family(field));
    !is_team || FOR_TEAM.contains(&name) || [ARCHIVED, TAGS.item, CUES.item, "project"].contains(&name)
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

/// The hash by which the first release noticed a change. Its stores hold it, so the way in which it is
/// computed must not change.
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
