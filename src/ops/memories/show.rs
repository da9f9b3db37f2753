//! One memory in full, with its history.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Scope, Time};
use crate::ops::conversations::open::turn_with_id;
use crate::ops::conversations::passages::whole_text;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::record;

#[derive(Serialize)]
pub struct Details {
    #[serde(flatten)]
    pub view: MemoryView,
    pub created_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<MemoryView>,
}

/// One memory or turn of a conversation by its id, or a keyed fact by its key.
pub struct Show {
    pub name: String,
    pub as_of: Option<String>,
}

impl Operation for Show {
    const EFFECT: Effect = Effect::Read;
    type Output = Details;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let mut history = record::history(store, &self.name, &context.place("")?.scope())?;
        let mut memory = match (history.last(), turn_with_id(context, &self.name)?) {
            (Some(newest), _) => newest.clone(),
            (None, Some(turn)) => turn.as_memory(whole_text(&turn)),
            (None, None) => store.memory_named(&self.name)?,
        };
        if history.is_empty()
            && let Some(keyed) = &memory.keyed
        {
            history = record::history(store, &keyed.key(), &Scope::Project(memory.project.clone()))?;
        }
        if let Some(when) = &self.as_of {
            let time = Time::span(when, context.engine.zone())?.1;
            ensure!(!history.is_empty(), "--as-of needs a keyed fact, such as user.city");
            let held = history.iter().rfind(|value| value.created_at <= time).cloned();
            memory = held.ok_or_else(|| anyhow::anyhow!("{} had no value yet at {time}", self.name))?;
        }
        let versions = store.versions_of(&memory.ulid)?;
        if history.is_empty() && !versions.is_empty() {
            history = versions.into_iter().chain([memory.clone()]).collect();
        }
        Ok(Details {
            view: MemoryView::new(context, &memory),
            created_at: memory.created_at,
            host: memory.provenance.host,
            turn: memory.provenance.turn,
            branch: memory.provenance.branch,
            superseded_by: memory.superseded_by,
            history: MemoryView::all(context, &history),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyedFactAsOf {
    pub subject: String,
    pub attribute: String,
    pub at: String,
}

impl Operation for KeyedFactAsOf {
    const EFFECT: Effect = Effect::Read;
    type Output = Details;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { subject, attribute, at } = self;
        Show { name: format!("{subject}.{attribute}"), as_of: Some(at) }.run(context)
    }
}
