//! The dashboard's lists of memories, lessons and conversations, a page at a time.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lists::listed;
use crate::config::keys;
use crate::guard::Denials;
use crate::model::memory::{LessonState, MemoryId};
use crate::model::{Kind, Memory, Time};
use crate::ops::conversations::list::ConversationView;
use crate::ops::conversations::passages::{self, FoundPassage};
use crate::ops::lessons::find::{CountedLesson, standing_lessons};
use crate::ops::memories::recall::search;
use crate::ops::paging::{self, Page, Paging};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::recall::find::{self, Match};
use crate::store::{Conversation, Filter, Shelf};
use crate::text::analyze::terms;

/// So many matches are put in the order of a ranked search. The others follow, newest first.
const RANKED: usize = 50;
const LESSONS_A_PAGE: usize = 100;
const CONVERSATIONS_A_PAGE: usize = 50;
/// A search of conversations ranks, and so must stop somewhere.
const MAX_PASSAGES: usize = 200;
/// A passage without any of the query's words must be nearer than the usual one by so many deviations.
const MIN_LEAD: f32 = 2.0;

/// One page of the memories that pass a filter and, if there is a query, match it. `keeps` narrows them further.
pub fn matching(
    context: &Context,
    query: &str,
    filter: &Filter,
    keeps: impl Fn(MemoryId) -> bool,
    (cursor, limit): (&str, usize),
) -> Result<(Vec<Memory>, Paging)> {
    let (store, query) = (context.engine.store()?, query.trim());
    if query.is_empty() {
        let mut dated = store.dated(filter)?;
        dated.retain(|(_, id)| keeps(*id));
        return paging::newest_first(store, dated, cursor, limit);
    }
    let ranked =
        if filter.shelf == Shelf::Live { search(context, query, filter, RANKED)? } else { Vec::new() };
    let mut found = find::all(&context.engine, query, filter, &ranked)?;
    found.retain(|one| keeps(one.id));
    let key =
        |one: &Match| (one.way as u8, one.rank.unwrap_or(RANKED), paging::age(&(one.created_at, one.id)));
    let Page { rows, paging } = paging::cut(found, key, cursor, limit)?;
    Ok((store.memories_in_order(&rows.iter().map(|one| one.id).collect::<Vec<_>>())?, paging))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryPage {
    #[serde(default)]
    query: String,
    #[serde(default)]
    kinds: Vec<String>,
    #[serde(default)]
    archived: bool,
    #[serde(default)]
    cursor: String,
    /// Without a cursor or a query, start at the end of this day
    #[serde(default)]
    day: String,
    #[serde(default = "defaults::number::<100>")]
    limit: usize,
}

impl Operation for MemoryPage {
    const EFFECT: Effect = Effect::Read;
    type Output = Page<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { query, kinds, archived, mut cursor, day, limit } = self;
        let kinds: Vec<Kind> = kinds.iter().map(|name| name.parse()).collect::<Result<_>>()?;
        let shelf = if archived { Shelf::Archived } else { Shelf::Live };
        let filter = Filter { shelf, ..Filter::new(&context.scope(false)?, &kinds) };
        if cursor.is_empty() && query.is_empty() && !day.is_empty() {
            cursor =
                paging::cursor_at(paging::age(&(Time::span(&day, context.engine.zone())?.1, MemoryId::MAX)));
        }
        let (memories, paging) =
            matching(context, &query, &filter, |_| true, (&cursor, check_limit("limit", limit)?))?;
        Ok(Page { rows: memories.iter().map(|memory| listed(context, memory)).collect(), paging })
    }
}

/// Says in a sentence what enforcing a rule does.
pub fn denials(context: &Context, rule: &Memory) -> String {
    if context.engine.config.get(keys::GUARD) {
        Denials::of(&rule.text).to_string()
    } else {
        format!("It denies nothing while `{}` is false.", keys::GUARD.0.name)
    }
}

#[derive(Serialize)]
pub struct LessonRow {
    #[serde(flatten)]
    pub lesson: CountedLesson,
    /// This is there for an enforced rule.
    pub denials: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Enforced,
    Ignored,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LessonPage {
    #[serde(default)]
    query: String,
    #[serde(default)]
    only: Option<Standing>,
    #[serde(default)]
    cursor: String,
}

impl Operation for LessonPage {
    const EFFECT: Effect = Effect::Read;
    type Output = Page<LessonRow>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let mut filter = standing_lessons(&context.scope(false)?);
        let totals = store.follow_through()?;
        let counts = |lesson: &Memory| totals.get(&lesson.ulid).copied().unwrap_or_default();
        let mut kept = std::collections::HashSet::new();
        if let Some(only) = &self.only {
            // A decision can be enforced too, and no enforced rule may be missing here.
            filter.kinds.push(Kind::Decision);
            store.each(&filter, |lesson| {
                let is_kept = match only {
                    Standing::Enforced => lesson.is_enforced(),
                    Standing::Ignored => counts(&lesson).state() == LessonState::Dead,
                };
                kept.extend(is_kept.then_some(lesson.id));
                Ok(())
            })?;
        }
        let keeps = |id| self.only.is_none() || kept.contains(&id);
        let (lessons, paging) =
            matching(context, &self.query, &filter, keeps, (&self.cursor, LESSONS_A_PAGE))?;
        let row = |lesson: &Memory| LessonRow {
            lesson: CountedLesson::new(listed(context, lesson), counts(lesson)),
            denials: lesson.is_enforced().then(|| denials(context, lesson)),
        };
        Ok(Page { rows: lessons.iter().map(row).collect(), paging })
    }
}

#[derive(Serialize)]
pub struct Talk {
    /// A page has conversations or, for a query, passages.
    pub conversations: Vec<ConversationView>,
    pub passages: Vec<FoundPassage>,
    pub paging: Paging,
    /// More passages may match than the best ones, which the total counts.
    pub is_cut: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConversationPage {
    #[serde(default)]
    query: String,
    #[serde(default)]
    cursor: String,
}

impl Operation for ConversationPage {
    const EFFECT: Effect = Effect::Read;
    type Output = Talk;

    fn run(self, context: &Context) -> Result<Talk> {
        if self.query.trim().is_empty() {
            let all = context.engine.store()?.conversations(&context.scope(false)?)?;
            let key = |listed: &Conversation| (-listed.ended_at.0, listed.session.clone());
            let Page { rows, paging } = paging::cut(all, key, &self.cursor, CONVERSATIONS_A_PAGE)?;
            let views =
                rows.into_iter().filter_map(|listed| ConversationView::new(context, listed).transpose());
            return Ok(Talk {
                conversations: views.collect::<Result<_>>()?,
                passages: Vec::new(),
                paging,
                is_cut: false,
            });
        }
        let mut hits = passages::best(context, &self.query, MAX_PASSAGES)?;
        // Some passage is always the nearest, even to nonsense.
        if hits.iter().all(|hit| hit.signal("bm25") == 0.0) {
            hits.clear();
        }
        hits.retain(|hit| hit.signal("bm25") > 0.0 || hit.lead() >= MIN_LEAD);
        let wanted = terms(&self.query);
        let (mut hits, others): (Vec<_>, Vec<_>) = hits.into_iter().partition(|hit| {
            let held = terms(&hit.memory.text);
            wanted.iter().all(|term| held.contains(term))
        });
        // Whoever types a single word wants that word, and not its parts or its neighbours in meaning.
        if hits.is_empty() || self.query.split_whitespace().count() > 1 {
            hits.extend(others);
        }
        let is_cut = hits.len() == MAX_PASSAGES;
        let ranked: Vec<_> = hits.iter().enumerate().collect();
        let Page { rows, paging } =
            paging::cut(ranked, |(rank, _)| *rank, &self.cursor, CONVERSATIONS_A_PAGE)?;
        let passages = rows.into_iter().filter_map(|(_, hit)| FoundPassage::of(context, hit)).collect();
        Ok(Talk { conversations: Vec::new(), passages, paging, is_cut })
    }
}
