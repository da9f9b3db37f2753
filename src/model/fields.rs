//! A memory as a set of fields that can change independently. Sync merges by these.
//!
//! The names are part of a remote's format. A name that stands for a tag, a cue or a metadata key holds only
//! a hash of it, because the name outlives the removal of the item.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::annotations::MAX_CUES;
use super::{Annotations, Goal, GoalStatus, Kind, Ledger, Memory, Provenance, Time, stable_hash};

/// The text, with the key and value that it states.
pub const TEXT: &str = "text";
/// Whose words the text is.
pub const TRUST: &str = "trust";
/// When the memory was archived, and what took its place.
pub const ARCHIVED: &str = "archived";
/// The hash of a field that has no value.
pub const ABSENT: u32 = 0;

/// A list whose items are each a field. One more field holds their order.
pub struct List {
    pub order: &'static str,
    pub item: &'static str,
}

pub const TAGS: List = List { order: "tags", item: "tag" };
pub const CUES: List = List { order: "cues", item: "cue" };
const METADATA: &str = "metadata";
const LEDGER: &str = "ledger";
const ANNOTATION: &str = "annotation";

/// The part of a field's name that is the same for all tags, or for all metadata keys.
pub fn family(name: &str) -> &str {
    name.split_once(':').map_or(name, |(family, _)| family)
}

/// Tells whether pmb keeps the field for its own use, so that nobody chooses its value.
pub fn is_bookkeeping(name: &str) -> bool {
    [TAGS.order, CUES.order, LEDGER, TRUST, "provenance", "ref"].contains(&family(name))
        || name == "annotation:vetted"
}

fn hashed_name(family: &str, item: &str) -> String {
    format!("{family}:{:016x}", stable_hash(item))
}

/// A field that is null or false is left out.
#[derive(Clone, Default)]
pub struct Fields(BTreeMap<String, Value>);

impl Fields {
    pub fn of(memory: &Memory) -> Self {
        let Memory { provenance: from, goal, .. } = memory;
        let is_put_away = memory.archived_at.is_some() || memory.superseded_by.is_some();
        let archived = (memory.archived_at.map(|at| at.0), &memory.superseded_by);
        let mut fields = Self::default();
        for (name, value) in [
            (TEXT, json!([memory.text, memory.keyed, memory.ledger.edited_at])),
            (TRUST, json!([memory.origin, memory.unvouched, from.author])),
            (ARCHIVED, json!(is_put_away.then_some(archived))),
            ("provenance", json!([from.source, from.host, from.session, from.turn, from.branch])),
            ("kind", json!(memory.kind)),
            ("project", json!(memory.project)),
            ("ref", json!(memory.reference)),
            ("created_at", json!(memory.created_at.0)),
            ("expires_at", json!(memory.expires_at.map(|at| at.0))),
            ("importance", json!(memory.importance)),
            ("pinned", json!(memory.pinned)),
            ("draft", json!(memory.draft)),
            ("enforced", json!(memory.enforced)),
            ("parent", json!(memory.parent)),
            ("status", json!(goal.as_ref().map(|goal| goal.status))),
            ("progress", json!(goal.as_ref().map(|goal| goal.progress))),
            ("due_at", json!(goal.as_ref().and_then(|goal| goal.due_at).map(|at| at.0))),
        ] {
            fields.set(name, Some(value));
        }
        fields.add_list(&TAGS, &memory.tags);
        fields.add_list(&CUES, &memory.annotations.cues);
        for (key, value) in &memory.metadata {
            fields.0.insert(hashed_name(METADATA, key), json!([key, value]));
        }
        fields.add_members(ANNOTATION, json!(Annotations { cues: Vec::new(), ..memory.annotations.clone() }));
        fields.add_members(LEDGER, json!(Ledger { edited_at: None, ..memory.ledger.clone() }));
        fields
    }

    fn add_list(&mut self, list: &List, items: &[String]) {
        if !items.is_empty() {
            self.0.insert(list.order.to_owned(), json!(items));
        }
        for item in items {
            self.0.insert(hashed_name(list.item, item), json!(item));
        }
    }

    fn add_members(&mut self, family: &str, object: Value) {
        if let Value::Object(members) = object {
            self.0.extend(members.into_iter().map(|(key, value)| (format!("{family}:{key}"), value)));
        }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn set(&mut self, name: &str, value: Option<Value>) {
        match value {
            None | Some(Value::Null | Value::Bool(false)) => self.0.remove(name),
            Some(value) => self.0.insert(name.to_owned(), value),
        };
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn hash(&self, name: &str) -> u32 {
        let Some(value) = self.get(name) else { return ABSENT };
        let hash = stable_hash(&value.to_string());
        ((hash ^ (hash >> 32)) as u32).max(ABSENT + 1)
    }

    /// The names of the fields in which the two differ.
    pub fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        self.names().chain(other.names()).filter(|name| self.get(name) != other.get(name)).collect()
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        T::deserialize(self.get(name).unwrap_or(&Value::Null)).with_context(|| format!("bad {name}"))
    }

    fn time(&self, name: &str) -> Result<Option<Time>> {
        Ok(self.read::<Option<i64>>(name)?.map(Time))
    }

    fn of_family<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0
            .iter()
            .filter_map(move |(name, value)| Some((name.strip_prefix(wanted)?.strip_prefix(':')?, value)))
    }

    fn members(&self, family: &str) -> Map<String, Value> {
        self.of_family(family).map(|(key, value)| (key.to_owned(), value.clone())).collect()
    }

    /// Items that the order does not mention come last.
    fn list(&self, list: &List) -> Result<Vec<String>> {
        let mut rest: BTreeSet<&str> =
            self.of_family(list.item).filter_map(|(_, item)| item.as_str()).collect();
        let mut items: Vec<String> = self.read::<Option<_>>(list.order)?.unwrap_or_default();
        items.retain(|item| rest.remove(item.as_str()));
        items.extend(rest.into_iter().map(str::to_owned));
        Ok(items)
    }

    /// Makes a memory of the fields, with the ids of `identity`.
    pub fn to_memory(&self, identity: &Memory) -> Result<Memory> {
        let (text, keyed, edited_at) = self.read(TEXT)?;
        let (origin, unvouched, author) = self.read(TRUST)?;
        let (source, host, session, turn, branch) = self.read("provenance")?;
        let (archived_at, superseded_by): (Option<i64>, _) =
            self.read::<Option<_>>(ARCHIVED)?.unwrap_or_default();
        let kind = self.read("kind")?;
        let goal = Goal {
            status: self.read::<Option<_>>("status")?.unwrap_or(GoalStatus::Pending),
            progress: self.read::<Option<_>>("progress")?.unwrap_or(0),
            due_at: self.time("due_at")?,
        };
        let mut annotations: Annotations = serde_json::from_value(self.members(ANNOTATION).into())?;
        annotations.cues = self.list(&CUES)?;
        annotations.cues.truncate(MAX_CUES);
        let metadata = self.of_family(METADATA).map(|(_, entry)| serde_json::from_value(entry.clone()));
        Ok(Memory {
            id: identity.id,
            ulid: identity.ulid.clone(),
            reference: self.read("ref")?,
            kind,
            text,
            project: self.read("project")?,
            created_at: Time(self.read("created_at")?),
            archived_at: archived_at.map(Time),
            expires_at: self.time("expires_at")?,
            superseded_by,
            importance: self.read("importance")?,
            pinned: self.get("pinned").is_some(),
            draft: self.get("draft").is_some(),
            enforced: self.get("enforced").is_some(),
            origin,
            unvouched,
            tags: self.list(&TAGS)?,
            provenance: Provenance { source, host, session, turn, branch, author },
            keyed,
            goal: (kind == Kind::Goal).then_some(goal),
            parent: self.read("parent")?,
            annotations,
            ledger: Ledger { edited_at, ..Ledger::take_from(&mut self.members(LEDGER)) },
            metadata: metadata.collect::<Result<_, _>>()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::line::Line;

    #[test]
    fn a_memory_comes_back_whole_from_its_fields() {
        let released = include_str!("../../fixtures/releases/0.1.0/export.jsonl");
        let annotated =
            r#"{"text": "a", "tags": ["b", "a"], "cues": ["c"], "paths": ["d"], "metadata": {"e": false}}"#;
        for line in released.lines().chain([annotated]) {
            let memory = Line::read(serde_json::from_str(line).unwrap()).unwrap().memory;
            assert_eq!(Fields::of(&memory).to_memory(&memory).unwrap(), memory);
        }
    }
}
