//! The entity graph, as the dashboard draws and lists it.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::entities::{EntityKind, TERM_MARK};
use crate::model::memory::MemoryId;
use crate::ops::graph::arcs::{ArcView, Arcs};
use crate::ops::graph::entities::{Graph, Mentioned, Neighbourhood, Reader};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::text::analyze::{fold, words};

const MAX_NODES: usize = 4000;

const LINKS_A_NODE: usize = 10;

const COMPLETIONS: usize = 8;

fn kind_named(kind: Option<String>) -> Result<Option<EntityKind>> {
    kind.filter(|kind| !kind.is_empty()).map(|kind| kind.parse()).transpose()
}

#[derive(Serialize)]
pub struct Drawing {
    pub nodes: Vec<Mentioned>,
    /// A link is two nodes and the number of memories that name both. The strongest come first.
    pub links: Vec<(u16, u16, u32)>,
    pub kinds: &'static [EntityKind],
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EntityMap {
    #[serde(default)]
    pub kind: Option<String>,
    #[serde(default = "defaults::number::<300>")]
    pub limit: usize,
}

impl Operation for EntityMap {
    const EFFECT: Effect = Effect::Read;
    type Output = Drawing;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { kind, limit } = self;
        ensure!((1..=MAX_NODES).contains(&limit), "limit goes from 1 to {MAX_NODES}");
        let scope = context.scope(false)?;
        let nodes = Reader::open(context, &scope)?.top("", kind_named(kind)?, limit)?;
        let mut mentions: Vec<(MemoryId, u16)> =
            (0..).zip(&nodes).flat_map(|(n, (_, ids))| ids.iter().map(move |id| (*id, n))).collect();
        mentions.sort_unstable();
        let mut weights: HashMap<(u16, u16), u32> = HashMap::new();
        for together in mentions.chunk_by(|a, b| a.0 == b.0) {
            for (at, (_, a)) in together.iter().enumerate() {
                for (_, b) in &together[at + 1..] {
                    *weights.entry((*a, *b)).or_default() += 1;
                }
            }
        }
        let mut links: Vec<(u16, u16, u32)> =
            weights.into_iter().map(|((a, b), weight)| (a, b, weight)).collect();
        links.sort_unstable_by_key(|(a, b, weight)| (std::cmp::Reverse(*weight), a.abs_diff(*b), *a));
        links.truncate(LINKS_A_NODE * limit);
        Ok(Drawing {
            nodes: nodes.into_iter().map(|(node, _)| node).collect(),
            links,
            kinds: EntityKind::ALL,
        })
    }
}

#[derive(Serialize)]
pub struct EntityList {
    pub entities: Vec<Mentioned>,
    pub kinds: &'static [EntityKind],
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListEntities {
    #[serde(default)]
    pub kind: Option<String>,
    #[serde(default)]
    pub query: String,
    #[serde(default = "defaults::number::<200>")]
    pub limit: usize,
}

impl Operation for ListEntities {
    const EFFECT: Effect = Effect::Read;
    type Output = EntityList;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { kind, query, limit } = self;
        let scope = context.scope(false)?;
        let found = Reader::open(context, &scope)?.top(
            &fold(query.trim()),
            kind_named(kind)?,
            check_limit("limit", limit)?,
        )?;
        Ok(EntityList {
            entities: found.into_iter().map(|(entity, _)| entity).collect(),
            kinds: EntityKind::ALL,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowEntity {
    pub name: String,
}

impl Operation for ShowEntity {
    const EFFECT: Effect = Effect::Read;
    type Output = Neighbourhood;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Graph { entity: Some(self.name), all_projects: false, limit: 40 }.run(context)
    }
}

#[derive(Serialize)]
pub struct ArcWithSteps {
    #[serde(flatten)]
    pub arc: ArcView,
    pub steps: Vec<MemoryView>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArcsWithSteps {}

impl Operation for ArcsWithSteps {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<ArcWithSteps>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let arcs = Arcs { active_only: false, limit: 40 }.run(context)?;
        arcs.into_iter().map(|arc| Ok(ArcWithSteps { steps: arc.steps(context)?, arc })).collect()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Complete {
    pub prefix: String,
}

impl Operation for Complete {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<String>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { prefix } = self;
        let scope = context.scope(false)?;
        let prefix = fold(prefix.trim());
        if prefix.chars().count() < 2 {
            return Ok(Vec::new());
        }
        let reader = Reader::open(context, &scope)?;
        let mut found: Vec<String> = Vec::new();
        for start in [format!("{TERM_MARK}{prefix}"), prefix.clone()] {
            for term in reader.most_frequent(&start, "")?.iter().take(COMPLETIONS / 2) {
                // The index has stems, so the word is taken from a memory.
                let spelled = || {
                    let memory = reader.naming(term, 1).ok()?.1.pop()?;
                    words(&memory.text).map(str::to_lowercase).find(|word| {
                        fold(word).starts_with(&prefix) && crate::text::analyze::stem(&fold(word)) == **term
                    })
                };
                let word = term.strip_prefix(TERM_MARK).map(str::to_owned).or_else(spelled);
                if let Some(word) = word
                    && !found.contains(&word)
                {
                    found.push(word);
                }
            }
        }
        Ok(found)
    }
}
