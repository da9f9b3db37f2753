//! The memories on a topic, in groups.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::entities;
use crate::model::Kind;
use crate::ops::memories::recall::search;
use crate::ops::view::rounded;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::recall::Hit;
use crate::store::Filter;
use crate::text::shorten;

/// Weaker hits are merely the nearest, and no part of a topic.
const MIN_SCORE: f32 = 0.2;

#[derive(Serialize)]
pub struct TopicDigest {
    pub topic: String,
    pub n_memories: usize,
    pub span: TopicSpan,
    pub facts: Vec<TopicItem>,
    pub lessons: Vec<TopicItem>,
    pub failures: Vec<TopicItem>,
    pub goals: Vec<TopicItem>,
    pub other: Vec<TopicItem>,
    pub timeline: Vec<TopicItem>,
    pub related_topics: BTreeSet<String>,
    pub empty: bool,
}

#[derive(Serialize)]
pub struct TopicSpan {
    pub from: Option<String>,
    pub to: Option<String>,
}

#[derive(Serialize)]
pub struct TopicItem {
    pub ulid: String,
    pub date: String,
    pub content: String,
    pub score: f64,
    pub kind: Kind,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TopicOverview {
    pub topic: String,
    #[serde(default = "defaults::number::<20>")]
    pub max_events: usize,
}

impl Operation for TopicOverview {
    const EFFECT: Effect = Effect::Read;
    type Output = TopicDigest;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { topic, max_events } = self;
        let mut hits = search(
            context,
            &topic,
            &Filter::new(&context.place("")?.scope(), &[]),
            check_limit("max_events", max_events)?,
        )?;
        let floor = hits.first().map_or(0.0, |best| MIN_SCORE.min(best.score / 2.0));
        hits.retain(|hit| hit.score > floor);
        let item = |hit: &Hit| {
            let date = hit.memory.created_at.date(context.engine.zone()).to_string();
            TopicItem {
                ulid: hit.memory.ulid.clone(),
                date,
                content: shorten(&hit.memory.text, 240),
                score: rounded(hit.score),
                kind: hit.memory.kind,
            }
        };
        let named = [Kind::Fact, Kind::Lesson, Kind::Failure, Kind::Goal];
        let group = |kind: Option<Kind>| {
            hits.iter()
                .filter(|hit| kind.map_or(!named.contains(&hit.memory.kind), |kind| hit.memory.kind == kind))
                .map(item)
                .collect::<Vec<_>>()
        };
        let mut timeline: Vec<TopicItem> = hits.iter().map(item).collect();
        timeline.sort_by(|a, b| a.date.cmp(&b.date));
        let related: BTreeSet<String> = hits
            .iter()
            .flat_map(|hit| entities::of(&hit.memory))
            .map(|entity| entity.name)
            .take(20)
            .collect();
        Ok(TopicDigest {
            topic,
            n_memories: hits.len(),
            span: TopicSpan {
                from: timeline.first().map(|item| item.date.clone()),
                to: timeline.last().map(|item| item.date.clone()),
            },
            facts: group(Some(Kind::Fact)),
            lessons: group(Some(Kind::Lesson)),
            failures: group(Some(Kind::Failure)),
            goals: group(Some(Kind::Goal)),
            other: group(None),
            timeline,
            related_topics: related,
            empty: hits.is_empty(),
        })
    }
}
