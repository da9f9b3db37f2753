//! A memory as results show it. A result that adds fields wraps the view with `#[serde(flatten)]`.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::engine::{Engine, name_key};
use crate::model::{GoalStatus, Keyed, Kind, Memory, Origin, Time};
use crate::ops::Context;
use crate::store::Project;
use crate::sys::files;

/// The keys include all of pmb-ai's.
#[derive(Serialize)]
pub struct MemoryView {
    #[serde(skip)]
    pub memory: Memory,
    pub ulid: String,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub kind: Kind,
    /// pmb-ai's name for the kind.
    pub event_type: &'static str,
    pub content: String,
    /// The project's name; a global memory has none.
    pub project: Option<String>,
    pub origin: Origin,
    pub date: String,
    pub timestamp: f64,
    pub importance: f64,
    pub metadata: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cues: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cite: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub draft: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub enforced: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archived_at: Option<Time>,
    #[serde(flatten)]
    pub goal: Option<GoalView>,
}

#[derive(Serialize)]
pub struct GoalView {
    pub title: String,
    pub status: GoalStatus,
    pub progress: u8,
    pub parent_goal_ulid: Option<String>,
    pub due_at: Option<f64>,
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
        if let Some(key) = kind_key {
            metadata.insert(key.to_owned(), memory.kind.name().into());
        }
        let project = memory.project.as_deref().map(|id| project_name(context, id));
        let goal = memory.goal.as_ref().map(|goal| GoalView {
            title: memory.text.clone(),
            status: goal.status,
            progress: goal.progress,
            parent_goal_ulid: memory.parent.clone(),
            due_at: goal.due_at.map(Time::epoch_seconds),
        });
        Self {
            memory: memory.clone(),
            ulid: memory.ulid.clone(),
            reference: memory.reference.clone(),
            kind: memory.kind,
            event_type,
            content: memory.text.clone(),
            project,
            origin: memory.trust(),
            date: memory.created_at.date(context.engine.zone()).to_string(),
            timestamp: memory.created_at.epoch_seconds(),
            importance: memory.importance,
            metadata,
            tags: memory.tags.clone(),
            cues: memory.annotations.cues.clone(),
            paths: memory.annotations.paths.clone(),
            replaces: memory.annotations.replaces.clone(),
            session: memory.provenance.session.clone(),
            source: memory.provenance.source.clone(),
            cite: memory.ledger.cite.clone(),
            author: memory.provenance.author.clone(),
            key: memory.keyed.as_ref().map(Keyed::key),
            value: memory.keyed.as_ref().map(|keyed| keyed.value.clone()),
            draft: memory.draft,
            enforced: memory.is_enforced(),
            pinned: memory.pinned,
            expires_at: memory.expires_at,
            archived_at: memory.archived_at,
            goal,
        }
    }

    pub fn all<'a>(context: &Context, memories: impl IntoIterator<Item = &'a Memory>) -> Vec<Self> {
        memories.into_iter().map(|memory| Self::new(context, memory)).collect()
    }
}

/// A caller who chooses among all projects gets their labels.
pub fn project_name(context: &Context, id: &str) -> String {
    let Ok(store) = context.engine.store() else { return id.to_owned() };
    let Ok(Some(project)) = store.project(id) else { return id.to_owned() };
    let is_choosing = context.view.is_some() && store.grant().is_none();
    is_choosing.then(|| project_label(&context.engine, &project).ok()).flatten().unwrap_or(project.name)
}

/// A project's name. If others share it, enough of its folder or address follows to tell it from them.
pub fn project_label(engine: &Engine, project: &Project) -> Result<String> {
    let mut namesakes = engine.store()?.projects_named_like(&project.name)?;
    namesakes.retain(|other| other.id != project.id && name_key(&other.name) == name_key(&project.name));
    if namesakes.is_empty() {
        return Ok(project.name.clone());
    }
    let whereabouts = |project: &Project| -> Result<String> {
        let folder = engine.folder_of(&project.id)?.map(|folder| files::slashed(&folder));
        folder.map_or_else(|| engine.identity(&project.id), Ok)
    };
    let (own, others) =
        (whereabouts(project)?, namesakes.iter().map(whereabouts).collect::<Result<Vec<_>>>()?);
    let mut ends = own.rmatch_indices('/').skip(1).map(|(at, _)| &own[at..]);
    let telling = ends.find(|end| others.iter().all(|other| !other.ends_with(end)));
    Ok(format!("{} ({})", project.name, telling.map_or(&*own, |end| &end[1..])))
}

/// Three decimals say all that a score can.
pub fn rounded(value: f32) -> f64 {
    (f64::from(value) * 1000.0).round() / 1000.0
}

/// A memory of an event, with whoever acted in it.
#[derive(Serialize)]
pub struct EventView {
    #[serde(flatten)]
    pub view: MemoryView,
    /// The `actor` that the writer gave, or else the memory's origin.
    pub actor: Value,
}

impl EventView {
    pub fn new(context: &Context, memory: &Memory) -> Self {
        let actor = memory.metadata.get("actor").cloned().unwrap_or_else(|| memory.trust().name().into());
        Self { view: MemoryView::new(context, memory), actor }
    }

    pub fn all<'a>(context: &Context, memories: impl IntoIterator<Item = &'a Memory>) -> Vec<Self> {
        memories.into_iter().map(|memory| Self::new(context, memory)).collect()
    }
}

/// Named scores, rounded, in the order given.
pub fn scores<N: ToString>(named: impl IntoIterator<Item = (N, f32)>) -> Map<String, Value> {
    named.into_iter().map(|(name, score)| (name.to_string(), rounded(score).into())).collect()
}
