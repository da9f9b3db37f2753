//! A memory as results show it. The keys include all of pmb-ai's.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Context;
use crate::model::{Kind, Memory};

#[derive(Serialize)]
pub struct MemoryView {
    #[serde(skip)]
    pub memory: Memory,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

impl MemoryView {
    pub fn new(context: &Context, memory: &Memory) -> Self {
        let (event_type, kind_key) = match memory.kind {
            Kind::Lesson | Kind::Failure => ("fact", Some("kind")),
            Kind::Decision => ("activity", Some("activity_kind")),
            kind => (kind.name(), None),
        };
        let mut metadata = memory.ledger.shown_with(&memory.metadata);
        metadata.shift_remove(crate::recall::freshness::KEY);
        metadata.extend(kind_key.map(|key| (key.to_owned(), memory.kind.name().into())));
        let project = memory.project.as_ref().map(|id| {
            let known = context.engine.store().and_then(|store| store.project(id)).ok().flatten();
            known.map_or_else(|| id.clone(), |project| project.name)
        });
        let view = Self { memory: memory.clone(), fields: Map::new() }
            .with("ulid", &memory.ulid)
            .with("ref", &memory.reference)
            .with("kind", memory.kind)
            .with("event_type", event_type)
            .with("content", &memory.text)
            .with("project", project)
            .with("origin", memory.trust())
            .with("date", memory.created_at.date(context.engine.zone()).to_string())
            .with("timestamp", memory.created_at.epoch_seconds())
            .with("importance", memory.importance)
            .with("metadata", metadata)
            .with_some("tags", Some(&memory.tags).filter(|tags| !tags.is_empty()))
            .with_some("cues", Some(&memory.annotations.cues).filter(|cues| !cues.is_empty()))
            .with_some("paths", Some(&memory.annotations.paths).filter(|paths| !paths.is_empty()))
            .with_some("replaces", memory.annotations.replaces.as_ref())
            .with_some("session", memory.provenance.session.as_ref())
            .with_some("source", memory.provenance.source.as_ref())
            .with_some("cite", memory.ledger.cite.as_ref())
            .with_some("author", memory.provenance.author.as_ref())
            .with_some("key", memory.keyed.as_ref().map(|keyed| keyed.key()))
            .with_some("value", memory.keyed.as_ref().map(|keyed| &keyed.value))
            .with_some("draft", memory.draft.then_some(true))
            .with_some("enforced", memory.is_enforced().then_some(true))
            .with_some("pinned", memory.pinned.then_some(true))
            .with_some("expires_at", memory.expires_at)
            .with_some("archived_at", memory.archived_at);
        match &memory.goal {
            Some(goal) => view
                .with("title", &memory.text)
                .with("status", goal.status)
                .with("progress", goal.progress)
                .with("parent_goal_ulid", &memory.parent)
                .with("due_at", goal.due_at.map(|due| due.epoch_seconds())),
            None => view,
        }
    }

    pub fn all<'a>(context: &Context, memories: impl IntoIterator<Item = &'a Memory>) -> Vec<Self> {
        memories.into_iter().map(|memory| Self::new(context, memory)).collect()
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.fields.insert(key.to_owned(), json!(value));
        self
    }

    pub fn with_some(self, key: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Empty if there is no such field.
    pub fn text(&self, key: &str) -> &str {
        self.fields.get(key).and_then(Value::as_str).unwrap_or_default()
    }
}

/// Three decimals say all that a score can.
pub fn rounded(value: f32) -> f64 {
    (f64::from(value) * 1000.0).round() / 1000.0
}
