//! Entities and arcs.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ops::graph::arcs::{ArcView, Arcs};
use crate::ops::graph::entities::{Graph, Mentioned, top_entities};
use crate::ops::pmb_ai::chains::Wrapped;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, MAX_RESULTS, Operation, check_limit, defaults};
use crate::text::shorten;

fn is_of_kind(named: &Mentioned, kind: Option<&str>) -> bool {
    kind.is_none_or(|kind| named.entity.kind.name() == kind)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GraphTopEntities {
    #[serde(default)]
    pub kind: Option<String>,
    #[serde(default = "defaults::number::<20>")]
    pub limit: usize,
}

impl Operation for GraphTopEntities {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<Mentioned>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { kind, limit } = self;
        let considered = if kind.is_some() { MAX_RESULTS } else { check_limit("limit", limit)? };
        let entities = top_entities(context, &context.scope(false)?, considered)?;
        Ok(entities.into_iter().filter(|named| is_of_kind(named, kind.as_deref())).take(limit).collect())
    }
}

#[derive(Serialize)]
pub struct GraphCounts {
    pub n_entities: usize,
    pub n_edges: usize,
    pub by_kind: BTreeMap<&'static str, usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GraphStats {}

impl Operation for GraphStats {
    const EFFECT: Effect = Effect::Read;
    type Output = GraphCounts;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let entities = top_entities(context, &context.scope(false)?, usize::MAX)?;
        let mut by_kind = BTreeMap::new();
        for named in &entities {
            *by_kind.entry(named.entity.kind.name()).or_default() += 1;
        }
        Ok(GraphCounts {
            n_entities: entities.len(),
            n_edges: entities.iter().map(|named| named.n_mentions).sum(),
            by_kind,
        })
    }
}

#[derive(Serialize)]
pub struct Neighbors {
    pub entity: Option<Mentioned>,
    pub neighbors: Vec<Neighbor>,
}

#[derive(Serialize)]
pub struct Neighbor {
    pub entity: Mentioned,
    pub weight: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GraphNeighbors {
    pub name: String,
    #[serde(default)]
    pub kind: Option<String>,
    #[serde(default = "defaults::number::<10>")]
    pub top_k: usize,
}

impl Operation for GraphNeighbors {
    const EFFECT: Effect = Effect::Read;
    type Output = Neighbors;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { name, kind, top_k } = self;
        let found = Graph { entity: Some(name), all_projects: false, limit: MAX_RESULTS }.run(context)?;
        let wanted =
            found.entities.into_iter().filter(|named| is_of_kind(named, kind.as_deref())).take(top_k);
        let neighbors = wanted.map(|entity| Neighbor { weight: entity.n_mentions, entity }).collect();
        Ok(Neighbors { entity: found.entity, neighbors })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListArcs {
    #[serde(default = "list_arcs_status")]
    pub status: String,
    #[serde(default = "defaults::number::<50>")]
    pub limit: usize,
}

fn list_arcs_status() -> String {
    "active".to_owned()
}

impl Operation for ListArcs {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<ArcView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { status, limit } = self;
        let mut arcs = Arcs { active_only: false, limit: MAX_RESULTS }.run(context)?;
        if status == "active" || status == "closed" {
            arcs.retain(|arc| arc.status == status);
        }
        arcs.truncate(limit);
        Ok(arcs)
    }
}

#[derive(Serialize)]
pub struct ArcWithEvents {
    #[serde(flatten)]
    pub arc: ArcView,
    pub events: Vec<ArcEvent>,
}

#[derive(Serialize)]
pub struct ArcEvent {
    #[serde(flatten)]
    pub view: MemoryView,
    pub preview: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArcDetail {
    pub arc_id: u32,
}

impl Operation for ArcDetail {
    const EFFECT: Effect = Effect::Read;
    type Output = Wrapped<ArcWithEvents>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let arcs = Arcs { active_only: false, limit: MAX_RESULTS }.run(context)?;
        let arc = arcs
            .into_iter()
            .find(|arc| arc.id == Some(self.arc_id))
            .context("there is no such arc; list_arcs has the ids")?;
        let event = |view: MemoryView| ArcEvent { preview: shorten(&view.content, 200), view };
        let events = arc.steps(context)?.into_iter().map(event).collect();
        Ok(Wrapped { result: Some(ArcWithEvents { arc, events }) })
    }
}
