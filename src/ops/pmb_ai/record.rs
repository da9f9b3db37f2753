//! The tools that store one kind of memory each. Each builds an item as `record_batch` takes them.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::model::Kind;
use crate::ops::memories::batch::store_item;
use crate::ops::memories::record::ulids;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};

#[derive(Serialize)]
pub struct Stored {
    pub ulid: String,
    pub stored: bool,
}

fn stored(context: &Context, item: Value) -> Result<Stored> {
    Ok(Stored { ulid: store_item(context, item)?.swap_remove(0).ulid, stored: true })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordFact {
    pub fact: String,
    #[serde(default = "record_fact_importance")]
    pub importance: f64,
}

fn record_fact_importance() -> f64 {
    0.7
}

impl Operation for RecordFact {
    const EFFECT: Effect = Effect::Write;
    type Output = Stored;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { fact, importance } = self;
        stored(context, json!({"type": "fact", "content": fact, "importance": importance}))
    }
}

#[derive(Serialize)]
pub struct StoredTree {
    pub main_ulid: String,
    pub subfact_ulids: Vec<String>,
    pub n_subfacts: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordFactTree {
    pub main: String,
    pub subfacts: Vec<String>,
    #[serde(default = "record_fact_tree_importance")]
    pub importance: f64,
}

fn record_fact_tree_importance() -> f64 {
    0.7
}

impl Operation for RecordFactTree {
    const EFFECT: Effect = Effect::Write;
    type Output = StoredTree;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { main, subfacts, importance } = self;
        let saved = store_item(
            context,
            json!({"type": "fact", "content": main, "subfacts": subfacts, "importance": importance}),
        )?;
        Ok(StoredTree {
            main_ulid: saved[0].ulid.clone(),
            subfact_ulids: ulids(&saved[1..]),
            n_subfacts: saved.len() - 1,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordGoal {
    pub title: String,
    #[serde(default = "record_goal_status")]
    pub status: String,
    #[serde(default)]
    pub parent_goal_ulid: Option<String>,
    #[serde(default)]
    pub due_at: Option<f64>,
    #[serde(default = "record_goal_importance")]
    pub importance: f64,
}

fn record_goal_status() -> String {
    "pending".to_owned()
}

fn record_goal_importance() -> f64 {
    0.7
}

impl Operation for RecordGoal {
    const EFFECT: Effect = Effect::Write;
    type Output = Stored;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { title, status, parent_goal_ulid, due_at, importance } = self;
        let item = json!({
            "type": "goal",
            "title": title,
            "status": status,
            "parent_goal_ulid": parent_goal_ulid,
            "due_at": due_at,
            "importance": importance,
        });
        stored(context, item)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordActivity {
    pub summary: String,
    #[serde(default = "record_activity_actor")]
    pub actor: String,
    #[serde(default = "record_activity_kind")]
    pub kind: String,
    #[serde(default = "record_activity_importance")]
    pub importance: f64,
}

fn record_activity_actor() -> String {
    "agent".to_owned()
}

fn record_activity_kind() -> String {
    "action".to_owned()
}

fn record_activity_importance() -> f64 {
    0.4
}

impl Operation for RecordActivity {
    const EFFECT: Effect = Effect::Write;
    type Output = Stored;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { summary, actor, kind, importance } = self;
        let importance =
            if kind == "decision" { importance.max(Kind::Decision.default_importance()) } else { importance };
        let item = json!({
            "type": "activity",
            "content": summary,
            "actor": actor,
            "kind": kind,
            "importance": importance,
        });
        stored(context, item)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordMilestone {
    pub chain_name: String,
    pub title: String,
    #[serde(default)]
    pub state: Option<Map<String, Value>>,
    #[serde(default)]
    pub triggered_by_ulid: Option<String>,
    #[serde(default = "record_milestone_importance")]
    pub importance: f64,
}

fn record_milestone_importance() -> f64 {
    0.6
}

impl Operation for RecordMilestone {
    const EFFECT: Effect = Effect::Write;
    type Output = Stored;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { chain_name, title, state, triggered_by_ulid, importance } = self;
        let item = json!({
            "type": "milestone",
            "title": title,
            "chain_name": chain_name,
            "state": state,
            "triggered_by_ulid": triggered_by_ulid,
            "importance": importance,
        });
        stored(context, item)
    }
}

#[derive(Serialize)]
pub struct StoredCode {
    pub ulid: String,
    pub language: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordCode {
    pub content: String,
    #[serde(default = "record_code_language")]
    pub language: String,
}

fn record_code_language() -> String {
    "python".to_owned()
}

impl Operation for RecordCode {
    const EFFECT: Effect = Effect::Write;
    type Output = StoredCode;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { content, language } = self;
        let saved = stored(context, json!({"type": "code", "content": content, "language": language}))?;
        Ok(StoredCode { ulid: saved.ulid, language })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remember {
    pub query: String,
    pub response: String,
    #[serde(default = "remember_importance")]
    pub importance: f64,
    #[serde(default)]
    pub session_id: Option<String>,
}

fn remember_importance() -> f64 {
    0.5
}

impl Operation for Remember {
    const EFFECT: Effect = Effect::Write;
    type Output = Stored;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { query, response, importance, session_id } = self;
        let content = format!("{query}\n{response}");
        stored(
            context,
            json!({"type": "fact", "content": content, "importance": importance, "session_id": session_id}),
        )
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoreMemory {
    pub summary: String,
    pub text: String,
    #[serde(default = "store_memory_kind")]
    pub kind: String,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default)]
    pub project: String,
}

fn store_memory_kind() -> String {
    "fact".to_owned()
}

impl Operation for StoreMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Stored;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { summary, text, kind, tags, project } = self;
        // The summary comes first, because an injection or a short hit shows only the start.
        let content = format!("{}\n\n{text}", summary.trim());
        stored(context, json!({"type": kind, "content": content, "tags": tags, "project": project}))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetSubfacts {
    pub parent_ulid: String,
}

impl Operation for GetSubfacts {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { parent_ulid } = self;
        let store = context.engine.store()?;
        Ok(MemoryView::all(context, &store.children(&store.memory_named(&parent_ulid)?.ulid)?))
    }
}
