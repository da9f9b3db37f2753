//! A project's memories, in groups.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{GoalStatus, Kind, Memory, Time};
use crate::ops::graph::entities::{Mentioned, top_entities};
use crate::ops::lessons::find::{ShownLesson, show_lessons, standing_lessons};
use crate::ops::memories::recall::near_projects;
use crate::ops::sources::structure::{IndexedFile, ProjectStructure, Structure};
use crate::ops::view::{EventView, MemoryView};
use crate::ops::{Context, Effect, Operation};
use crate::store::Filter;

const GROUP_SIZE: usize = 10;

#[derive(Serialize)]
pub struct ProjectDigest {
    pub entity: ProjectEntity,
    pub span: ProjectSpan,
    pub key_facts: Vec<MemoryView>,
    pub lessons: Vec<ShownLesson>,
    pub decisions: Vec<MemoryView>,
    pub open_goals: Vec<MemoryView>,
    pub completed_goals: Vec<MemoryView>,
    pub recent_completed: Vec<EventView>,
    pub recent_activity: Vec<EventView>,
    pub other: Vec<MemoryView>,
    pub related_entities: Vec<Mentioned>,
    pub n_total: usize,
    pub empty: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<CodeSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Serialize)]
pub struct ProjectEntity {
    /// This is always null, because pmb does not number entities as pmb-ai did.
    pub id: (),
    pub name: String,
    pub kind: &'static str,
    pub n_mentions: usize,
}

#[derive(Serialize)]
pub struct ProjectSpan {
    pub from: Option<String>,
    pub to: Option<String>,
    pub n_events: usize,
}

#[derive(Serialize)]
pub struct CodeSummary {
    pub n_files: usize,
    pub languages: BTreeMap<String, usize>,
    pub key_modules: Vec<IndexedFile>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectOverview {
    /// A project's name or folder; empty for this one
    name: String,
}

impl Operation for ProjectOverview {
    const EFFECT: Effect = Effect::Read;
    type Output = ProjectDigest;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let place = context.place(&self.name)?;
        let own = |filter: Filter| Filter { without_global: place.project.is_some(), ..filter };
        let of_kind = |kind: Kind| own(Filter::new(&place.scope(), &[kind]));
        let views =
            |filter: Filter| -> Result<_> { Ok(MemoryView::all(context, &store.list(&filter, GROUP_SIZE)?)) };
        let all = own(Filter::new(&place.scope(), Kind::ALL));
        let total = store.count(&all)?;
        let span = store.span(&all)?;
        let day = |time: Time| time.date(context.engine.zone()).to_string();
        let mut done = store.list(&of_kind(Kind::Goal), usize::MAX)?;
        done.retain(|memory| memory.goal.as_ref().is_some_and(|goal| goal.status == GoalStatus::Done));
        let is_finished =
            |memory: &Memory| memory.metadata.get("kind").is_none_or(|kind| kind == "completed");
        let (finished, other_work): (Vec<_>, Vec<_>) =
            store.list(&of_kind(Kind::Activity), GROUP_SIZE)?.into_iter().partition(is_finished);
        let code = match (ProjectStructure { name: self.name, max_files: 1 }).run(context)? {
            Structure::Indexed(code) => Some(CodeSummary {
                n_files: code.n_files,
                languages: code.languages,
                key_modules: code.key_modules,
            }),
            Structure::Empty { .. } => None,
        };
        Ok(ProjectDigest {
            entity: ProjectEntity {
                id: (),
                name: place.project_name().to_owned(),
                kind: "project",
                n_mentions: total,
            },
            span: ProjectSpan {
                from: span.map(|span| day(span.0)),
                to: span.map(|span| day(span.1)),
                n_events: total,
            },
            key_facts: views(of_kind(Kind::Fact))?,
            lessons: show_lessons(context, &store.list(&own(standing_lessons(&place.scope())), GROUP_SIZE)?),
            decisions: views(of_kind(Kind::Decision))?,
            open_goals: views(own(Filter::open_goals(&place.scope())))?,
            completed_goals: MemoryView::all(context, done.iter().take(GROUP_SIZE)),
            recent_completed: EventView::all(context, &finished),
            recent_activity: EventView::all(context, &other_work),
            other: views(of_kind(Kind::Message))?,
            related_entities: top_entities(context, &place.scope(), GROUP_SIZE)?,
            n_total: total,
            empty: total == 0,
            code,
            hint: if total == 0 { near_projects(context, place.project_name())? } else { None },
        })
    }
}
