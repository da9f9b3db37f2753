//! The lists of memories, lessons and duplicates, and one memory in full.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::entities;
use crate::graph::entities::Entity;
use crate::model::{Kind, Memory, Time};
use crate::ops::duplicates::pairs::{PairView, pair_views};
use crate::ops::lessons::find::{CountedLesson, Lessons};
use crate::ops::lessons::review::{Review, Waiting};
use crate::ops::memories::recall::search;
use crate::ops::memories::sharing::TeamLoss;
use crate::ops::memories::show::{Details, Show};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::{Filter, PairState, Shelf};
use crate::text::shorten;

/// A list shows at most this much of each text.
const LISTED_CHARS: usize = 600;

fn up_to(before: Option<f64>) -> Option<Time> {
    before.map(|seconds| Time((seconds * 1000.0).round() as i64))
}

pub fn listed(context: &Context, memory: &Memory) -> MemoryView {
    MemoryView { content: shorten(&memory.text, LISTED_CHARS), ..MemoryView::new(context, memory) }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Browse {
    #[serde(default)]
    pub query: String,
    #[serde(default)]
    pub kinds: Vec<String>,
    #[serde(default)]
    pub archived: bool,
    #[serde(default)]
    pub before: Option<f64>,
    #[serde(default = "defaults::number::<50>")]
    pub limit: usize,
}

impl Operation for Browse {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { query, kinds, archived, before, limit } = self;
        let kinds: Vec<Kind> = kinds.iter().map(|name| name.parse()).collect::<Result<_>>()?;
        let limit = check_limit("limit", limit)?;
        let filter = Filter { to: up_to(before), ..Filter::new(&context.scope(false)?, &kinds) };
        let found: Vec<Memory> = if archived {
            let mut all = context.engine.store()?.list(
                &Filter { shelf: Shelf::Archived, ..filter },
                if query.is_empty() { limit } else { 5000 },
            )?;
            all.retain(|memory| memory.text.to_lowercase().contains(&query.trim().to_lowercase()));
            all
        } else if query.trim().is_empty() {
            context.engine.store()?.list(&filter, limit)?
        } else {
            search(context, &query, &filter, limit)?.iter().map(|hit| (*hit.memory).clone()).collect()
        };
        Ok(found.iter().take(limit).map(|memory| listed(context, memory)).collect())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Journal {
    #[serde(default)]
    pub before: Option<f64>,
    #[serde(default = "defaults::number::<100>")]
    pub limit: usize,
}

impl Operation for Journal {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { before, limit } = self;
        let kinds =
            Kind::ALL.iter().filter(|kind| !matches!(kind, Kind::Message | Kind::Code | Kind::Document));
        Browse {
            query: String::new(),
            kinds: kinds.map(Kind::to_string).collect(),
            archived: false,
            before,
            limit,
        }
        .run(context)
    }
}

#[derive(Serialize)]
pub struct Inspected {
    #[serde(flatten)]
    pub details: Details,
    /// The memories that pmb derived this one from.
    pub sources: Vec<MemoryView>,
    /// What teammates lose if the memory is forgotten or kept from them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team_warning: Option<String>,
    pub entities: Vec<Entity>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inspect {
    pub id: String,
}

impl Operation for Inspect {
    const EFFECT: Effect = Effect::Read;
    type Output = Inspected;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let details = Show { name: self.id, as_of: None }.run(context)?;
        let mut sources = Vec::new();
        for ulid in details.view.memory.ledger.sources() {
            if let Some(source) = store.memory_by_ulid(ulid)? {
                sources.push(MemoryView::new(context, &source));
            }
        }
        let loss = TeamLoss::by_archiving(context, std::slice::from_ref(&details.view.memory))?;
        let team_warning = loss.map(|loss| loss.to_string());
        Ok(Inspected { entities: entities::of(&details.view.memory), details, sources, team_warning })
    }
}

#[derive(Serialize)]
pub struct LessonLists {
    pub lessons: Vec<CountedLesson>,
    pub review: Vec<Waiting>,
    pub waiting: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BrowseLessons {
    #[serde(default = "defaults::number::<200>")]
    pub limit: usize,
}

impl Operation for BrowseLessons {
    const EFFECT: Effect = Effect::Read;
    type Output = LessonLists;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let limit = check_limit("limit", self.limit)?;
        let mut review = Review { all_projects: false }.run(context)?;
        let waiting = review.len();
        review.truncate(limit);
        Ok(LessonLists { lessons: Lessons { all_projects: false, limit }.run(context)?, review, waiting })
    }
}

#[derive(Serialize)]
pub struct PairLists {
    pub pending: Vec<PairView>,
    pub decided: Vec<PairView>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BrowseDuplicates {
    #[serde(default = "defaults::number::<100>")]
    pub limit: usize,
}

impl Operation for BrowseDuplicates {
    const EFFECT: Effect = Effect::Read;
    type Output = PairLists;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let scope = context.scope(false)?;
        let limit = check_limit("limit", self.limit)?;
        Ok(PairLists {
            pending: pair_views(context, &scope, limit, |pair| pair.state == PairState::Pending)?,
            decided: pair_views(context, &scope, limit, |pair| pair.state != PairState::Pending)?,
        })
    }
}
