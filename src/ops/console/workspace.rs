//! What every page needs: whether anything has changed, the projects, and the time zone.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Kind, Scope, Time};
use crate::ops::view::project_label;
use crate::ops::{Context, Effect, Operation};
use crate::store;
use crate::sys::{files, names, zone};

#[derive(Serialize)]
pub struct Version {
    pub version: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pulse {}

impl Operation for Pulse {
    const EFFECT: Effect = Effect::Read;
    type Output = Version;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let paths = &context.engine.paths;
        // A hook that writes nothing to the store still leaves a timing or a fault.
        let watched = [
            paths.settings_file(false),
            paths.settings_file(true),
            paths.pause_mark(),
            paths.workspace.join(names::TIMINGS),
            paths.workspace.join(names::FAULT_LOG),
        ];
        let stamps = watched.map(|file| (files::modified(&file).map(|time| time.0), files::size(&file)));
        let (seq, written) = (context.engine.store()?.last_seq()?, store::last_write(paths));
        Ok(Version { version: format!("{seq} {written:?} {stamps:?}") })
    }
}

#[derive(Serialize)]
pub struct ProjectChoices {
    pub workspace: String,
    pub projects: Vec<ProjectChoice>,
    /// The project of the caller's folder, if it is among `projects`.
    pub current: Option<String>,
    /// That project, even if nothing is remembered of it yet.
    pub here: Option<ProjectChoice>,
    pub kinds: &'static [Kind],
    /// The zone of all dates in results, by its name if it has one, and by its present offset from UTC.
    pub zone: Option<String>,
    pub offset_minutes: i32,
    /// Why the hooks do nothing, if they are switched off.
    pub off: Option<&'static str>,
}

#[derive(Clone, Serialize)]
pub struct ProjectChoice {
    pub id: String,
    pub name: String,
    /// The name, with what tells the project from its namesakes.
    pub label: String,
    pub memories: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChooseProject {}

impl Operation for ChooseProject {
    const EFFECT: Effect = Effect::Read;
    type Output = ProjectChoices;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let engine = &context.engine;
        let store = engine.store()?;
        let counts = store.counts_by_project_id()?;
        let choice = |project: store::Project| -> Result<ProjectChoice> {
            let (label, memories) = (project_label(engine, &project)?, counts.get(&project.id).copied());
            Ok(ProjectChoice { id: project.id, name: project.name, label, memories: memories.unwrap_or(0) })
        };
        let mut projects = Vec::new();
        for project in store.projects()? {
            let scope = Scope::Project(Some(project.id.clone()));
            if counts.contains_key(&project.id) || !store.conversations(&scope)?.is_empty() {
                projects.push(choice(project)?);
            }
        }
        projects.sort_by_key(|project| std::cmp::Reverse(project.memories));
        let here = engine.place(&context.folder)?.project.map(choice).transpose()?;
        let current = here.as_ref().filter(|here| projects.iter().any(|project| project.id == here.id));
        Ok(ProjectChoices {
            workspace: engine.paths.workspace_name.clone(),
            current: current.map(|here| here.id.clone()),
            here,
            projects,
            kinds: Kind::ALL,
            zone: zone::name(&engine.config.get(crate::config::keys::TIME_ZONE)),
            offset_minutes: engine.zone().to_offset(Time::now().timestamp()).seconds() / 60,
            off: engine.paths.switched_off(),
        })
    }
}
