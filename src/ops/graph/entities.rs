//! The files, symbols and people that memories name.

use std::collections::HashSet;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::catalog::{Catalog, Listed};
use crate::graph::entity::Entity;
use crate::model::Scope;
use crate::ops::paging::{self, Paging};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::store::Filter;

#[derive(Serialize)]
pub struct Mentioned {
    #[serde(flatten)]
    pub entity: Entity,
    pub n_mentions: usize,
}

impl From<&Listed> for Mentioned {
    fn from(listed: &Listed) -> Self {
        Self { entity: listed.entity.clone(), n_mentions: listed.ids.len() }
    }
}

pub fn top_entities(context: &Context, scope: &Scope, limit: usize) -> Result<Vec<Mentioned>> {
    Ok(Catalog::read(context, scope)?.entities.iter().take(limit).map(Mentioned::from).collect())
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
    let catalog = Catalog::read(context, scope)?;
    let own = catalog.find(name);
    let own =
        own.with_context(|| format!("no memory here names {name:?}; `pmb graph` lists the entities"))?;
    let ids: HashSet<_> = own.ids.iter().collect();
    let mut entities = Vec::new();
    for other in catalog.entities.iter().filter(|other| other.entity.name != own.entity.name) {
        let n_mentions = other.ids.iter().filter(|id| ids.contains(id)).count();
        if n_mentions > 0 {
            entities.push(Mentioned { entity: other.entity.clone(), n_mentions });
        }
    }
    entities.sort_by(|a, b| b.n_mentions.cmp(&a.n_mentions).then_with(|| a.entity.name.cmp(&b.entity.name)));
    entities.truncate(limit);
    let dated = store.dated_among(&Filter::new(scope, &[]), &own.ids)?;
    let (memories, paging) = paging::newest_first(store, dated, cursor, limit)?;
    let backlinks = MemoryView::all(context, &memories);
    Ok((Neighbourhood { entity: Some(own.into()), backlinks, entities }, paging))
}
