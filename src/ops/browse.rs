//! Lists, single memories, a key's history and totals.

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::view::MemoryView;
use super::{Context, Effect, Operation};
use crate::engine::Place;
use crate::model::{Kind, Scope, Time};
use crate::record;
use crate::store::{Filter, Shelf};
use crate::sys::files;

/// Narrows a search or a list.
#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    pub all_projects: bool,
    #[schemars(with = "Vec<String>")]
    pub kinds: Vec<Kind>,
    pub category: Option<String>,
    #[schemars(with = "Option<String>")]
    pub phase: Option<crate::model::memory::Phase>,
    pub tag: Option<String>,
    pub source: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Selection {
    pub fn filter(self, context: &Context, place: &Place) -> Result<Filter> {
        let span =
            |text: Option<String>| text.map(|text| Time::span(&text, context.engine.zone())).transpose();
        let (from, to) = (span(self.from)?.map(|span| span.0), span(self.to)?.map(|span| span.1));
        let scope = if self.all_projects { Scope::All } else { place.scope() };
        Ok(Filter {
            category: self.category,
            phase: self.phase,
            tag: self.tag,
            source: self.source,
            from,
            to,
            ..Filter::new(&scope, &self.kinds)
        })
    }
}

pub struct List {
    pub project: String,
    pub selection: Selection,
    pub archived: bool,
    pub limit: usize,
}

impl Operation for List {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let shelf = if self.archived { Shelf::Archived } else { Shelf::Live };
        let filter = Filter { shelf, ..self.selection.filter(context, &context.place(&self.project)?)? };
        Ok(MemoryView::all(context, &context.engine.store()?.list(&filter, self.limit)?))
    }
}

/// One memory by its id, or a keyed fact by its key.
pub struct Show {
    pub name: String,
    pub as_of: Option<String>,
}

impl Operation for Show {
    const EFFECT: Effect = Effect::Read;
    type Output = MemoryView;

    fn run(self, context: &Context) -> Result<MemoryView> {
        let store = context.engine.store()?;
        let mut history = record::history(store, &self.name, &context.place("")?.scope())?;
        let mut memory = history.last().cloned().map_or_else(|| store.memory_named(&self.name), Ok)?;
        if let (true, Some(keyed)) = (history.is_empty(), &memory.keyed) {
            history = record::history(store, &keyed.key(), &Scope::Project(memory.project.clone()))?;
        }
        if let Some(when) = &self.as_of {
            let time = Time::span(when, context.engine.zone())?.1;
            ensure!(!history.is_empty(), "--as-of needs a keyed fact, such as user.city");
            let held = history.iter().rfind(|value| value.created_at <= time).cloned();
            memory = held.ok_or_else(|| anyhow::anyhow!("{} had no value yet at {time}", self.name))?;
        }
        let (from, versions) = (&memory.provenance, store.versions_of(&memory.ulid)?);
        if history.is_empty() && !versions.is_empty() {
            history = versions.into_iter().chain([memory.clone()]).collect();
        }
        Ok(MemoryView::new(context, &memory)
            .with("created_at", memory.created_at)
            .with_some("host", from.host.as_ref())
            .with_some("session", from.session.as_ref())
            .with_some("turn", from.turn.as_ref())
            .with_some("branch", from.branch.as_ref())
            .with_some("superseded_by", memory.superseded_by.as_ref())
            .with_some("history", (!history.is_empty()).then(|| MemoryView::all(context, &history))))
    }
}

pub struct Stats;

impl Operation for Stats {
    const EFFECT: Effect = Effect::Read;
    type Output = Value;

    fn run(self, context: &Context) -> Result<Value> {
        let (store, paths) = (context.engine.store()?, &context.engine.paths);
        let table = |counts: Vec<(String, u32)>| {
            Map::from_iter(counts.into_iter().map(|(name, count)| (name, count.into())))
        };
        let live = Filter::new(&Scope::All, &[]);
        Ok(json!({
            "workspace": paths.workspace_name,
            "memories": store.count(&live)?,
            "archived": store.count(&Filter { shelf: Shelf::Archived, ..live })?,
            "journal_events": store.journal_size()?,
            "llm_calls_today": crate::llm::calls_today(&context.engine)?,
            "kinds": table(store.counts_by_kind()?),
            "projects": table(store.counts_by_project()?),
            "tags": table(store.counts_by_tag()?),
            "bytes": {
                "store": files::size(&paths.store()) + store.wal_size(),
                "indexes": files::size(&paths.indexes()),
                "models": files::size(&paths.models),
            },
        }))
    }
}
