//! The files, symbols and people that memories name.

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::catalog::{self, Catalog, Listed};
use crate::graph::entity::{self, Entity};
use crate::graph::{entities, paths};
use crate::index::Holders;
use crate::model::Scope;
use crate::ops::paging::{self, Paging};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::store::Filter;

/// An entity's neighbours are those that so many of its newest memories name.
const DEPTH: usize = 500;

#[derive(Serialize)]
pub struct Mentioned {
    #[serde(flatten)]
    pub entity: Entity,
    pub n_mentions: usize,
}

impl From<&Listed<'_>> for Mentioned {
    fn from(listed: &Listed) -> Self {
        Self { entity: listed.spelling.into(), n_mentions: listed.ids.len() }
    }
}

pub fn top_entities(context: &Context, scope: &Scope, limit: usize) -> Result<Vec<Mentioned>> {
    let terms = catalog::terms(context, scope, |_| true)?;
    Ok(Catalog::new(context, scope, &terms)?.entities.iter().take(limit).map(Mentioned::from).collect())
}

pub struct Graph {
    pub entity: Option<String>,
    pub all_projects: bool,
    pub limit: usize,
}

impl Operation for Graph {
    const EFFECT: Effect = Effect::Read;
    type Output = Neighbourhood;

    fn run(self, context: &Context) -> Result<Neighbourhood> {
        let scope = context.scope(self.all_projects)?;
        match self.entity {
            Some(name) => Ok(neighbourhood(context, &scope, &name, "", self.limit)?.0),
            None => {
                let entities = top_entities(context, &scope, self.limit)?;
                Ok(Neighbourhood { entity: None, backlinks: Vec::new(), entities })
            }
        }
    }
}

#[derive(Serialize)]
pub struct Neighbourhood {
    pub entity: Option<Mentioned>,
    /// The memories that name the entity, newest first.
    pub backlinks: Vec<MemoryView>,
    /// The other entities that those memories name. If no entity was asked for, the most named of all.
    pub entities: Vec<Mentioned>,
}

/// An entity with its neighbours, and one page of its memories.
pub fn neighbourhood(
    context: &Context,
    scope: &Scope,
    name: &str,
    cursor: &str,
    limit: usize,
) -> Result<(Neighbourhood, Paging)> {
    let store = context.engine.store()?;
    // All spellings of a file end alike.
    let wanted = entity::name_of(name);
    let end = entity::end_of_names(paths::last_part(&wanted));
    let terms = catalog::terms(context, scope, |term| term.contains(&end))?;
    let catalog = Catalog::new(context, scope, &terms)?;
    let own = catalog.find(name);
    let own =
        own.with_context(|| format!("no memory here names {name:?}; `pmb graph` lists the entities"))?;
    let dated = store.dated_among(&Filter::new(scope, &[]), &own.ids)?;
    let mut named = Holders::default();
    for memory in paging::newest_first(store, dated.clone(), "", DEPTH)?.0 {
        for other in
            entities::of(&memory).iter().filter(|other| catalog.name_of(&other.name) != own.spelling.name)
        {
            named.add(&other.term(), [memory.id]);
        }
    }
    let named = named.sorted();
    let entities =
        Catalog::new(context, scope, &named)?.entities.iter().take(limit).map(Mentioned::from).collect();
    let (memories, paging) = paging::newest_first(store, dated, cursor, limit)?;
    let backlinks = MemoryView::all(context, &memories);
    Ok((Neighbourhood { entity: Some(own.into()), backlinks, entities }, paging))
}
