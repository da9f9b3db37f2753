//! The entity graph, as the dashboard draws and lists it.

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lists::listed;
use crate::graph::arcs;
use crate::graph::entity::{self, EntityKind, Spelling, TERM_MARK};
use crate::model::memory::MemoryId;
use crate::ops::graph::arcs::{self as threads, ArcView, Arcs};
use crate::ops::graph::catalog::{self, Catalog, Listed, open_words};
use crate::ops::graph::entities::{Mentioned, Neighbourhood, neighbourhood};
use crate::ops::paging::{self, Page, Paging};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::Filter;
use crate::text::analyze::{self, fold, stem};

const MAX_NODES: usize = 4000;

const LINKS_A_NODE: usize = 10;
/// A memory that names more of the drawn entities, as a sweeping commit does, links none of them.
const MAX_LINKED: usize = 20;

const COMPLETIONS: usize = 8;
const BACKLINKS_A_PAGE: usize = 40;

fn of_kind(entities: Vec<Listed>, kind: Option<String>) -> Result<Vec<Listed>> {
    let kind: Option<EntityKind> =
        kind.filter(|kind| !kind.is_empty()).map(|kind| kind.parse()).transpose()?;
    Ok(entities.into_iter().filter(|listed| kind.is_none_or(|kind| listed.spelling.kind == kind)).collect())
}

#[derive(Serialize)]
pub struct Drawing {
    pub nodes: Vec<Mentioned>,
    /// A link is two nodes and the number of memories that name both. The strongest come first.
    pub links: Vec<(u16, u16, u32)>,
    pub kinds: &'static [EntityKind],
    /// How many entities of the kind there are.
    pub total: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EntityMap {
    /// An entity that is drawn even if it is not among the most named
    #[serde(default)]
    pub with: String,
    #[serde(default)]
    pub kind: Option<String>,
    #[serde(default = "defaults::number::<300>")]
    pub limit: usize,
}

impl Operation for EntityMap {
    const EFFECT: Effect = Effect::Read;
    type Output = Drawing;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { with, kind, limit } = self;
        ensure!((1..=MAX_NODES).contains(&limit), "limit goes from 1 to {MAX_NODES}");
        let scope = context.scope(false)?;
        let terms = catalog::terms(context, &scope, |_| true)?;
        let mut nodes = of_kind(Catalog::new(context, &scope, &terms)?.entities, kind)?;
        let (total, mut places) = (nodes.len(), 0..limit);
        nodes.retain(|node| places.next().is_some() || node.spelling.name == with);
        let mut mentions: Vec<(MemoryId, u16)> =
            (0..).zip(&nodes).flat_map(|(n, node)| node.ids.iter().map(move |id| (*id, n))).collect();
        mentions.sort_unstable();
        let mut weights: FxHashMap<(u16, u16), u32> = FxHashMap::default();
        for together in mentions.chunk_by(|a, b| a.0 == b.0).filter(|named| named.len() <= MAX_LINKED) {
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
            nodes: nodes.iter().map(Mentioned::from).collect(),
            total,
            links,
            kinds: EntityKind::ALL,
        })
    }
}

#[derive(Serialize)]
pub struct EntityList {
    pub entities: Vec<Mentioned>,
    pub paging: Paging,
    pub kinds: &'static [EntityKind],
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListEntities {
    #[serde(default)]
    pub kind: Option<String>,
    #[serde(default)]
    pub query: String,
    #[serde(default)]
    pub cursor: String,
    #[serde(default = "defaults::number::<200>")]
    pub limit: usize,
}

impl Operation for ListEntities {
    const EFFECT: Effect = Effect::Read;
    type Output = EntityList;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let scope = context.scope(false)?;
        let terms = catalog::terms(context, &scope, |_| true)?;
        let catalog = Catalog::new(context, &scope, &terms)?;
        let (part, name) = (entity::name_of(&self.query), catalog.name_of(&self.query));
        let mut found = of_kind(catalog.entities, self.kind)?;
        found.retain(|listed| listed.spelling.name.contains(&part) || listed.spelling.name == name);
        if let Some(exact) = found.iter().position(|listed| listed.spelling.name == name) {
            found[..=exact].rotate_right(1);
        }
        let key = |Listed { spelling, ids }: &Listed| {
            (spelling.name != name, -(ids.len() as i64), spelling.name.to_owned())
        };
        let (rows, paging) =
            paging::cut_sorted(&found, key, &self.cursor, check_limit("limit", self.limit)?)?;
        Ok(EntityList {
            entities: rows.iter().map(Mentioned::from).collect(),
            paging,
            kinds: EntityKind::ALL,
        })
    }
}

#[derive(Serialize)]
pub struct Backlinks {
    #[serde(flatten)]
    pub neighbourhood: Neighbourhood,
    pub paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowEntity {
    pub name: String,
    #[serde(default)]
    pub cursor: String,
}

impl Operation for ShowEntity {
    const EFFECT: Effect = Effect::Read;
    type Output = Backlinks;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let scope = context.scope(false)?;
        let (neighbourhood, paging) =
            neighbourhood(context, &scope, &self.name, &self.cursor, BACKLINKS_A_PAGE)?;
        Ok(Backlinks { neighbourhood, paging })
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

/// The arcs in one stretch of the work, with all their steps. The paging counts pieces of work.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArcPage {
    #[serde(default)]
    cursor: String,
}

impl Operation for ArcPage {
    const EFFECT: Effect = Effect::Read;
    type Output = Page<ArcWithSteps>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let dated = store.dated(&Filter::new(&context.scope(false)?, &threads::WORK))?;
        let (work, paging) = paging::newest_first(store, dated, &self.cursor, threads::DEPTH)?;
        let with_steps = |arc: &arcs::Arc| ArcWithSteps {
            arc: ArcView::new(context, arc),
            steps: arc.steps.iter().rev().map(|step| listed(context, step)).collect(),
        };
        Ok(Page { rows: arcs::find(&work).iter().map(with_steps).collect(), paging })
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
        let (words, sections) = open_words(context, &scope)?;
        let mut found: Vec<String> = Vec::new();
        for start in [format!("{TERM_MARK}{prefix}"), prefix.clone()] {
            let mut terms: Vec<_> = words.counted_terms(&sections, &start, |_| true)?.into_iter().collect();
            terms.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
            for (term, _) in terms.iter().take(COMPLETIONS / 2) {
                // The index has stems, so the word is taken from a memory.
                let spelled = || {
                    let newest =
                        words.postings(&sections, term).ok()?.iter().map(|posting| posting.id).max()?;
                    let memory = context.engine.store().ok()?.memory(newest).ok()??;
                    let mut all = analyze::words(&memory.text).map(str::to_lowercase);
                    all.find(|word| fold(word).starts_with(&prefix) && stem(&fold(word)) == **term)
                };
                let word = Spelling::of(term).map(|entity| entity.name.to_owned()).or_else(spelled);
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
