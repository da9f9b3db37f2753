//! Lists of memories, newest first.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Place;
use crate::model::{Kind, Scope, Time};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::{Filter, Shelf};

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
        let from = span(self.from)?.map(|span| span.0);
        let to = span(self.to)?.map(|span| span.1);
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

#[derive(Serialize)]
pub struct Page {
    pub total: usize,
    pub next_offset: Option<usize>,
    pub results: Vec<MemoryView>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListMemories {
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub filter: Selection,
    #[serde(default)]
    pub project: String,
    #[serde(default)]
    pub archived: bool,
    #[serde(default = "defaults::number::<20>")]
    pub limit: usize,
    #[serde(default)]
    pub offset: usize,
}

impl Operation for ListMemories {
    const EFFECT: Effect = Effect::Read;
    type Output = Page;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { filter, project, archived, limit, offset } = self;
        let filter = Filter {
            shelf: if archived { Shelf::Archived } else { Shelf::Live },
            ..filter.filter(context, &context.place(&project)?)?
        };
        let store = context.engine.store()?;
        let end = offset.saturating_add(check_limit("limit", limit)?);
        let total = store.count(&filter)?;
        let results = MemoryView::all(context, &store.page(&filter, offset, limit)?);
        Ok(Page { total, next_offset: (end < total).then_some(end), results })
    }
}
