//! Listing, showing, changing and deleting the summaries of sessions.

use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::engine::Place;
use crate::model::{Kind, Memory, Provenance};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::record;
use crate::record::Checked;
use crate::session::summary;
use crate::session::summary::{Ending, Summary};
use crate::store::{Checkpoint, Filter};

#[derive(Serialize)]
pub struct SessionView {
    #[serde(flatten)]
    pub view: MemoryView,
    pub branch: Option<String>,
    pub host: Option<String>,
    pub request: String,
    pub outcome: Ending,
}

impl SessionView {
    pub fn new(context: &Context, memory: &Memory) -> Self {
        let summary = Summary::of(memory);
        Self {
            view: MemoryView {
                session: Some(session_of(memory).to_owned()),
                ..MemoryView::new(context, memory)
            },
            branch: memory.provenance.branch.clone(),
            host: memory.provenance.host.clone(),
            request: summary.request,
            outcome: summary.outcome,
        }
    }
}

#[derive(Serialize)]
pub struct SessionDetails {
    #[serde(flatten)]
    pub summary: SessionView,
    pub checkpoint: Option<Checkpoint>,
}

pub fn session_of(memory: &Memory) -> &str {
    memory.provenance.session.as_deref().unwrap_or_default()
}

/// Finds a summary by the host's id or its start, or by the summary's own id.
pub fn session_named(context: &Context, name: &str) -> Result<Memory> {
    let store = context.engine.store()?;
    let mut found = store.memories_with_ref_start(&summary::reference(name))?;
    if let Some(exact) =
        found.iter().position(|memory| session_of(memory) == name).or((found.len() == 1).then_some(0))
    {
        return Ok(found.swap_remove(exact));
    }
    match store.memory_named(name) {
        Ok(memory) if memory.kind == Kind::Session => Ok(memory),
        _ => bail!("no one session is called {name:?}; `pmb sessions` lists them"),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSessions {
    #[serde(default = "defaults::number::<20>")]
    pub limit: usize,
    #[serde(default)]
    pub all_projects: bool,
}

impl Operation for ListSessions {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<SessionView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let filter = Filter::new(&context.scope(self.all_projects)?, &[Kind::Session]);
        let sessions = context.engine.store()?.list(&filter, check_limit("limit", self.limit)?)?;
        Ok(sessions.iter().map(|memory| SessionView::new(context, memory)).collect())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowSession {
    pub session: String,
}

impl Operation for ShowSession {
    const EFFECT: Effect = Effect::Read;
    type Output = SessionDetails;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let memory = session_named(context, &self.session)?;
        let checkpoint = context
            .engine
            .store()?
            .checkpoints()?
            .into_iter()
            .find(|kept| kept.session == session_of(&memory));
        Ok(SessionDetails { summary: SessionView::new(context, &memory), checkpoint })
    }
}

pub struct EditSession {
    pub session: String,
    pub text: Option<String>,
    pub outcome: Option<Ending>,
    pub topics: Vec<String>,
}

impl Operation for EditSession {
    const EFFECT: Effect = Effect::Write;
    type Output = SessionView;

    fn run(self, context: &Context) -> Result<Self::Output> {
        ensure!(
            self.text.is_some() || self.outcome.is_some() || !self.topics.is_empty(),
            "nothing to change; give --text, --outcome or --topics"
        );
        let saved = record::update(
            &context.engine,
            context.actor(),
            &session_named(context, &self.session)?,
            |memory| {
                memory.provenance.source.clone_from(&context.provenance.source);
                if let Some(text) = self.text {
                    memory.text = text;
                    memory.origin = context.origin;
                } else if let Some(outcome) = self.outcome {
                    memory.text = memory.text.replace(
                        &format!("Outcome: {}", Summary::of(memory).outcome),
                        &format!("Outcome: {outcome}"),
                    );
                }
                if let Some(outcome) = self.outcome {
                    memory.metadata.insert("outcome".to_owned(), json!(outcome));
                }
                if !self.topics.is_empty() {
                    memory.metadata.insert("topics".to_owned(), json!(self.topics));
                }
            },
        )?;
        Ok(SessionView::new(context, &saved.memory))
    }
}

/// The summary that an agent wrote of its own session, in place of ours. `None` if the session is not known.
pub fn agents_summary(context: &Context, place: &Place, written: &Memory) -> Result<Option<Checked>> {
    let Some(session) = &context.provenance.session else { return Ok(None) };
    serde_json::from_value::<Summary>(Value::Object(written.metadata.clone())).context("bad summary")?;
    let old = context.engine.store()?.memory_by_ref(&summary::reference(session))?;
    let mut metadata: Map<_, _> = old.iter().flat_map(|old| old.metadata.clone()).collect();
    // A session that the agent could sum up was not abandoned.
    metadata.insert(
        "outcome".to_owned(),
        json!(
            old.as_ref()
                .map(Summary::of)
                .filter(|old| old.outcome == Ending::Partial)
                .map_or(Ending::Success, |old| old.outcome)
        ),
    );
    metadata.extend(written.metadata.clone());
    let memory = Memory {
        kind: Kind::Session,
        reference: Some(summary::reference(session)),
        project: place.project_id(),
        created_at: old.as_ref().map_or(written.created_at, |old| old.created_at),
        provenance: Provenance { turn: None, ..written.provenance.clone() },
        metadata,
        ..written.clone()
    };
    Checked::new(&context.engine, memory).map(Some)
}

/// Archives the summary, and deletes the checkpoint.
pub struct DeleteSession(pub String);

impl Operation for DeleteSession {
    const EFFECT: Effect = Effect::Destructive;
    type Output = SessionView;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let memory = session_named(context, &self.0)?;
        store.write(|| {
            store.delete_checkpoint(session_of(&memory))?;
            Ok(SessionView::new(context, &record::archive(&context.engine, context.actor(), &memory)?.memory))
        })
    }
}
