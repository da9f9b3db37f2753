//! The lists of memories, lessons and duplicates, and one memory in full.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pages::{denials, matching};
use crate::graph::entities;
use crate::graph::entity::Entity;
use crate::model::{Kind, Memory, Time};
use crate::ops::duplicates::pairs::{PairView, pair_views};
use crate::ops::lessons::find::{CountedLesson, Lessons};
use crate::ops::lessons::review::{Review, Waiting};
use crate::ops::memories::sharing::TeamLoss;
use crate::ops::memories::show::{Details, Show};
use crate::ops::paging::{self, Paging};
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
        let filter = Filter { shelf: if archived { Shelf::Archived } else { Shelf::Live }, ..filter };
        let found = if query.trim().is_empty() {
            context.engine.store()?.list(&filter, limit)?
        } else {
            matching(context, &query, &filter, |_| true, ("", limit))?.0
        };
        Ok(found.iter().map(|memory| listed(context, memory)).collect())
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
    pub project_id: Option<String>,
    /// The memory that has taken this one's place, and those whose place it has taken.
    pub successor: Option<MemoryView>,
    pub predecessors: Vec<MemoryView>,
    /// For a rule or decision, what enforcing it does.
    pub denials: Option<String>,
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
        let memory = &details.view.memory;
        let loss = TeamLoss::by_archiving(context, std::slice::from_ref(memory))?;
        let successor = memory.superseded_by.as_deref().map(|ulid| store.memory_by_ulid(ulid)).transpose()?;
        let mut predecessors = store.notes_superseded_by(&memory.ulid)?;
        predecessors.retain(|old| details.history.iter().all(|value| value.ulid != old.ulid));
        Ok(Inspected {
            sources,
            team_warning: loss.map(|loss| loss.to_string()),
            entities: entities::of(memory),
            project_id: memory.project.clone(),
            successor: successor.flatten().map(|newer| listed(context, &newer)),
            predecessors: predecessors.iter().map(|older| listed(context, older)).collect(),
            denials: (memory.kind.is_rule() || memory.kind == Kind::Decision)
                .then(|| denials(context, memory)),
            details,
        })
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
    pub pending_paging: Paging,
    pub decided_paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BrowseDuplicates {
    #[serde(default = "defaults::number::<100>")]
    pub limit: usize,
    #[serde(default)]
    pub pending_cursor: String,
    #[serde(default)]
    pub decided_cursor: String,
}

impl Operation for BrowseDuplicates {
    const EFFECT: Effect = Effect::Read;
    type Output = PairLists;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let limit = check_limit("limit", self.limit)?;
        let all = pair_views(context, &context.scope(false)?, usize::MAX, |_| true)?;
        let (pending, decided): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|pair| pair.state == PairState::Pending);
        let latest_first = |pair: &PairView| (-pair.at.0, -pair.id);
        let pending = paging::cut(pending, latest_first, &self.pending_cursor, limit)?;
        let decided = paging::cut(decided, latest_first, &self.decided_cursor, limit)?;
        Ok(PairLists {
            pending: pending.rows,
            decided: decided.rows,
            pending_paging: pending.paging,
            decided_paging: decided.paging,
        })
    }
}
