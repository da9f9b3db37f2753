//! Counts and sizes.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::health::Conversations;
use crate::model::Scope;
use crate::ops::{Context, Effect, Operation};
use crate::store::{Filter, Shelf};
use crate::sys::files;

#[derive(Serialize)]
pub struct Totals {
    pub workspace: String,
    pub memories: usize,
    pub archived: usize,
    pub journal_events: u32,
    pub conversations: Conversations,
    pub llm_calls_today: u32,
    #[serde(flatten)]
    pub counts: Counts,
    pub bytes: Sizes,
}

/// How many live memories there are under each name.
#[derive(Serialize)]
pub struct Counts {
    pub kinds: Map<String, Value>,
    pub projects: Map<String, Value>,
    pub tags: Map<String, Value>,
}

#[derive(Serialize)]
pub struct Sizes {
    pub store: u64,
    pub indexes: u64,
    pub models: u64,
}

pub struct Stats;

impl Operation for Stats {
    const EFFECT: Effect = Effect::Read;
    type Output = Totals;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let paths = &context.engine.paths;
        let table = |counts: Vec<(String, u32)>| {
            Map::from_iter(counts.into_iter().map(|(name, count)| (name, count.into())))
        };
        let live = Filter::new(&Scope::All, &[]);
        Ok(Totals {
            workspace: paths.workspace_name.clone(),
            memories: store.count(&live)?,
            archived: store.count(&Filter { shelf: Shelf::Archived, ..live })?,
            journal_events: store.journal_size()?,
            conversations: Conversations::of(&context.engine, &Scope::All)?,
            llm_calls_today: crate::llm::calls_today(&context.engine)?,
            counts: Counts {
                kinds: table(store.counts_by_kind()?),
                projects: table(store.counts_by_project()?),
                tags: table(store.counts_by_tag()?),
            },
            bytes: Sizes {
                store: files::size(&paths.store()) + store.wal_size(),
                indexes: files::size(&paths.indexes()),
                models: files::size(&paths.models),
            },
        })
    }
}
