//! The workspace, the current session, and their counts.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{Scope, Time};
use crate::ops::pmb_ai::chains::Wrapped;
use crate::ops::workspace::stats::{Counts, Sizes, Stats, Totals};
use crate::ops::{Context, Effect, Operation};
use crate::store::{Filter, Shelf};

#[derive(Serialize)]
pub struct Workspace {
    pub id: String,
    pub name: String,
    pub project: String,
    pub root: PathBuf,
    pub source: &'static str,
    pub db_path: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceInfo {}

impl Operation for WorkspaceInfo {
    const EFFECT: Effect = Effect::Read;
    type Output = Workspace;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let paths = &context.engine.paths;
        let place = context.place("")?;
        let source = if place.top.join(".git").exists() { "git" } else { "cwd" };
        Ok(Workspace {
            id: paths.workspace_name.clone(),
            name: paths.workspace_name.clone(),
            project: place.project_name().to_owned(),
            root: place.top,
            source,
            db_path: paths.store(),
        })
    }
}

#[derive(Serialize)]
pub struct CurrentSession {
    pub id: String,
    pub name: String,
    pub started_at: f64,
    pub last_activity: f64,
}

fn current_session(context: &Context) -> Result<Option<CurrentSession>> {
    let Some(session) = &context.provenance.session else { return Ok(None) };
    let events = context.engine.store()?.session_events(session, 10_000)?;
    let seconds =
        |row: Option<&crate::store::JournalRow>| row.map_or(Time::now(), |row| row.event.at).epoch_seconds();
    Ok(Some(CurrentSession {
        id: session.clone(),
        name: context.place("")?.project_name().to_owned(),
        started_at: seconds(events.first()),
        last_activity: seconds(events.last()),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionCurrent {}

impl Operation for SessionCurrent {
    const EFFECT: Effect = Effect::Read;
    type Output = Wrapped<CurrentSession>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(Wrapped { result: current_session(context)? })
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Statistics {
    Local(Box<LocalStatistics>),
    Remote(Box<RemoteStatistics>),
}

/// The holder of a token sees only the counts of what it may read.
#[derive(Serialize)]
pub struct RemoteStatistics {
    pub memories: usize,
    pub archived: usize,
    #[serde(flatten)]
    pub counts: Counts,
    pub token: String,
}

#[derive(Serialize)]
pub struct LocalStatistics {
    pub workspace: DatedWorkspace,
    pub memories: usize,
    pub archived: usize,
    pub journal_events: u32,
    pub llm_calls_today: u32,
    #[serde(flatten)]
    pub counts: Counts,
    pub bytes: Sizes,
    pub events: EventCounts,
    pub search_index_size: usize,
    pub current_session: Option<CurrentSession>,
}

#[derive(Serialize)]
pub struct DatedWorkspace {
    #[serde(flatten)]
    pub workspace: Workspace,
    pub created_at: Option<Time>,
}

#[derive(Serialize)]
pub struct EventCounts {
    pub total: usize,
    pub active: usize,
    pub archived: usize,
    pub by_type: Map<String, Value>,
    pub oldest_timestamp: Option<f64>,
    pub newest_timestamp: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceStats {}

impl Operation for WorkspaceStats {
    const EFFECT: Effect = Effect::Read;
    type Output = Statistics;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let Totals { memories, archived, journal_events, llm_calls_today, counts, bytes, .. } =
            Stats.run(context)?;
        if let Some(grant) = store.grant() {
            return Ok(Statistics::Remote(Box::new(RemoteStatistics {
                memories,
                archived,
                counts,
                token: grant.name,
            })));
        }
        let all = Filter { shelf: Shelf::Any, ..Filter::new(&Scope::All, &[]) };
        let span = store.span(&all)?;
        let events = EventCounts {
            total: store.count(&all)?,
            active: memories,
            archived,
            by_type: counts.kinds.clone(),
            oldest_timestamp: span.map(|span| span.0.epoch_seconds()),
            newest_timestamp: span.map(|span| span.1.epoch_seconds()),
        };
        let workspace =
            DatedWorkspace { workspace: WorkspaceInfo {}.run(context)?, created_at: span.map(|span| span.0) };
        Ok(Statistics::Local(Box::new(LocalStatistics {
            workspace,
            memories,
            archived,
            journal_events,
            llm_calls_today,
            counts,
            bytes,
            events,
            search_index_size: memories,
            current_session: current_session(context)?,
        })))
    }
}
