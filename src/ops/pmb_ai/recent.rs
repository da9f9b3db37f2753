//! The tools that list the newest memories.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Kind, Memory, Time};
use crate::ops::view::EventView;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::Filter;

fn newest(context: &Context, kinds: &[Kind], from: Option<Time>, limit: usize) -> Result<Vec<Memory>> {
    context.engine.store()?.list(&Filter { from, ..Filter::new(&context.place("")?.scope(), kinds) }, limit)
}

#[derive(Serialize)]
pub struct RecentEvent {
    #[serde(flatten)]
    pub event: EventView,
    pub access_count: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRecent {
    #[serde(default = "defaults::number::<20>")]
    pub limit: usize,
    #[serde(default)]
    pub event_type: Option<String>,
}

impl Operation for ListRecent {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<RecentEvent>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { limit, event_type } = self;
        let limit = check_limit("limit", limit)?;
        let counts = context.engine.store()?.follow_through()?;
        let mut found = Vec::new();
        for memory in newest(context, Kind::ALL, None, if event_type.is_some() { usize::MAX } else { limit })?
        {
            let event = EventView::new(context, &memory);
            let is_of_type = |name: &String| {
                name == event.view.event_type || name == memory.kind.name() || memory.tags.contains(name)
            };
            if event_type.as_ref().is_none_or(is_of_type) {
                found.push(RecentEvent {
                    event,
                    access_count: counts.get(&memory.ulid).map_or(0, |counts| counts.shown),
                });
            }
            if found.len() == limit {
                break;
            }
        }
        Ok(found)
    }
}

#[derive(Serialize)]
pub struct Activity {
    #[serde(flatten)]
    pub event: EventView,
    /// The kind that the writer gave. In the tool's JSON it replaces the view's `kind`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecentActivity {
    #[serde(default = "recent_activity_minutes")]
    pub minutes: f64,
    #[serde(default = "defaults::number::<20>")]
    pub limit: usize,
    #[serde(default)]
    pub actor: Option<String>,
    #[serde(default)]
    pub kind: Option<String>,
}

fn recent_activity_minutes() -> f64 {
    60.0
}

impl Operation for RecentActivity {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<Activity>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { minutes, limit, actor, kind } = self;
        let limit = check_limit("limit", limit)?;
        let from = Time::now().minus((minutes * 60_000.0) as i64);
        let memories = newest(context, &[Kind::Activity, Kind::Decision], Some(from), usize::MAX)?;
        let activities = memories.iter().map(|memory| Activity {
            event: EventView::new(context, memory),
            kind: memory.metadata.get("activity_kind").or(memory.metadata.get("kind")).cloned(),
        });
        let fits = |activity: &Activity| {
            let own_actor = activity.event.actor.as_str().unwrap_or_default();
            let own_kind = match &activity.kind {
                Some(given) => given.as_str().unwrap_or_default(),
                None => activity.event.view.kind.name(),
            };
            actor.as_ref().is_none_or(|actor| actor == own_actor)
                && kind.as_ref().is_none_or(|kind| kind == own_kind)
        };
        Ok(activities.filter(fits).take(limit).collect())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WhatJustHappened {
    #[serde(default = "defaults::number::<5>")]
    pub n: usize,
}

impl Operation for WhatJustHappened {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<EventView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(EventView::all(context, &newest(context, Kind::ALL, None, check_limit("n", self.n)?)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionTimeline {
    #[serde(default = "defaults::number::<100>")]
    pub limit: usize,
}

impl Operation for SessionTimeline {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<EventView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Some(session) = context.provenance.session.clone() else {
            return WhatJustHappened { n: self.limit }.run(context);
        };
        let filter = Filter { session: Some(session), ..Filter::new(&context.place("")?.scope(), &[]) };
        let memories = context.engine.store()?.list(&filter, check_limit("limit", self.limit)?)?;
        Ok(EventView::all(context, memories.iter().rev()))
    }
}
