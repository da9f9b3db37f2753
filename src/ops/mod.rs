//! The operation table. MCP's tools and the commands' `--json` both come from it.

pub mod browse;
pub mod code;
pub mod digest;
pub mod duplicates;
pub mod explain;
pub mod forget;
pub mod goals;
pub mod graph;
pub mod lessons;
pub mod review;
pub mod search;
pub mod sessions;
pub mod view;
pub mod write;

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::engine::{Engine, Place};
use crate::model::journal::Surface;
use crate::model::{Kind, Memory, Origin, Provenance, Scope};
use crate::store::{Access, Pending};

pub const MAX_RESULTS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// At most it notes which lessons it showed.
    Read,
    Write,
    Destructive,
}

impl Effect {
    pub fn access(self) -> Access {
        if self == Self::Read { Access::Read } else { Access::Write }
    }
}

/// An operation is its input.
pub trait Operation {
    const EFFECT: Effect;
    type Output: Serialize;

    fn run(self, context: &Context) -> Result<Self::Output>;
}

/// Who calls, and from where.
pub struct Context {
    pub engine: Engine,
    pub folder: PathBuf,
    pub origin: Origin,
    pub provenance: Provenance,
}

impl Context {
    /// The caller's own project, or the one that it names.
    pub fn place(&self, project: &str) -> Result<Place> {
        let here = self.engine.place(&self.folder)?;
        if project.trim().is_empty() {
            return Ok(here);
        }
        ensure!(project.len() <= 4096, "the project's name is over the limit of 4096 bytes");
        let project = self.engine.project_named(&self.engine.redactor()?.clean(project), &here)?;
        Ok(if project == here.project { here } else { Place { project, ..Place::default() } })
    }

    /// As [`Self::place`], for a write.
    pub fn own_place(&self, project: &str) -> Result<Place> {
        let place = self.place(project)?;
        let is_allowed =
            place.project.is_some() || self.origin == Origin::User || self.place("")?.project.is_none();
        ensure!(is_allowed, "only the user can make a memory global, with `pmb learn --global`");
        Ok(place)
    }

    pub fn scope(&self, all_projects: bool) -> Result<Scope> {
        if all_projects { Ok(Scope::All) } else { Ok(self.place("")?.scope()) }
    }

    pub fn new_memory(&self, kind: Kind, text: impl Into<String>, place: &Place) -> Memory {
        self.placed(Memory::new(kind, text, self.origin), place)
    }

    pub fn placed(&self, memory: Memory, place: &Place) -> Memory {
        let provenance = Provenance { branch: place.branch.clone(), ..self.provenance.clone() };
        crate::recall::freshness::tied(
            Memory { project: place.project_id(), provenance, ..memory },
            place,
            &[],
        )
    }

    /// Notes that lessons were shown, and gives each its `surface_id`. A read never fails over this.
    pub fn show(&self, lessons: &[Memory]) -> Vec<view::MemoryView> {
        let surfaces: Vec<_> = lessons
            .iter()
            .map(|lesson| Surface::new(&lesson.ulid, self.provenance.session.as_deref()))
            .collect();
        let views = lessons
            .iter()
            .zip(&surfaces)
            .map(|(lesson, surface)| view::MemoryView::new(self, lesson).with("surface_id", surface.id));
        let views = views.collect();
        if !lessons.is_empty() {
            let writes: Vec<_> = surfaces.into_iter().map(Pending::Shown).collect();
            let _ = Engine::new(self.engine.paths.clone(), Access::Hook)
                .and_then(|quick| quick.write_or_spool(&writes, || Ok(())));
        }
        views
    }
}

fn check_limit(name: &str, limit: usize) -> Result<usize> {
    ensure!((1..=MAX_RESULTS).contains(&limit), "{name} is {limit}; it goes from 1 to {MAX_RESULTS}");
    Ok(limit)
}

/// An operation that agents may call.
pub struct Tool {
    pub name: &'static str,
    pub help: &'static str,
    pub effect: Effect,
    pub schema: fn() -> Map<String, Value>,
    run: fn(&Context, Value) -> Result<Value>,
}

pub const TOOLS: &[Tool] = &[
    tool::<search::Recall>(
        "recall",
        "Search this project's and the global memories by words and meaning, in any language.",
    ),
    tool::<digest::ProjectOverview>(
        "project_overview",
        "A project's facts, lessons, decisions, goals and recent work.",
    ),
    tool::<digest::Prepare>("prepare", "The lessons, open goals and recent work that bear on a message."),
    tool::<write::RecordKeyedFact>(
        "record_keyed_fact",
        "Set a value that can change, such as user.city. The old value becomes history.",
    ),
    tool::<lessons::FindLessons>(
        "find_lessons",
        "Search lessons and failures only. Without a query, list the main ones.",
    ),
    tool::<lessons::MarkLessonFollowed>(
        "mark_lesson_followed",
        "Report whether you followed a lesson that you were shown.",
    ),
    tool::<digest::SessionBrief>(
        "session_brief",
        "What this session, or the last minutes, decided, finished and learned.",
    ),
    tool::<write::RecordBatch>(
        "record_batch",
        "Store memories, each one self-contained sentence. Reports every item that it rejects.",
    ),
    tool::<goals::UpdateGoal>("update_goal", "Change a goal's status or progress."),
    tool::<goals::ListGoals>("list_goals", "List this project's goals."),
    tool::<sessions::LoadCheckpoint>(
        "load_checkpoint",
        "Read the conversation from before a compaction, a page at a time.",
    ),
    tool::<code::RecordExploration>(
        "record_exploration",
        "Keep a conclusion with the files that it rests on.",
    ),
    tool::<code::RecallExploration>(
        "recall_exploration",
        "Find earlier conclusions, and whether their files have changed since.",
    ),
];

const fn tool<O: Operation + DeserializeOwned + JsonSchema>(name: &'static str, help: &'static str) -> Tool {
    Tool {
        name,
        help,
        effect: O::EFFECT,
        schema: || {
            let settings = SchemaSettings::default()
                .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
            let mut schema = settings
                .into_generator()
                .into_root_schema_for::<O>()
                .as_object()
                .cloned()
                .unwrap_or_default();
            schema.retain(|key, _| key != "title" && key != "description");
            for property in schema
                .get_mut("properties")
                .and_then(Value::as_object_mut)
                .into_iter()
                .flat_map(Map::values_mut)
            {
                // Rust's number types mean nothing to a model, and some clients refuse them.
                property.as_object_mut().map(|property| property.shift_remove("format"));
            }
            schema
        },
        run: |context, arguments| {
            let operation: O = serde_json::from_value(arguments).context("bad arguments")?;
            Ok(serde_json::to_value(operation.run(context)?)?)
        },
    }
}

impl Tool {
    /// The user's own commands always work; an agent's tools are off wherever the hooks are.
    pub fn call(&self, context: &Context, arguments: Value) -> Result<Value> {
        if let Some(reason) = context.engine.why_off(&context.folder) {
            bail!("pmb stores and recalls nothing here, because {reason}; carry on without it");
        }
        (self.run)(context, arguments)
    }
}
