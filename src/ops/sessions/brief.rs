//! What a session decided, finished and learned.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Kind, Memory, Origin, Time};
use crate::ops::{Context, Effect, Operation};
use crate::session::restore;
use crate::session::restore::Past;

const GROUP_SIZE: usize = 20;

const DEFAULT_BRIEF_MINUTES: u32 = 180;

#[derive(Serialize)]
pub struct Brief {
    pub session_id: String,
    pub session_name: String,
    pub duration_min: i64,
    pub scope: String,
    pub n_events: usize,
    pub decisions: Vec<BriefItem>,
    pub done: Vec<BriefItem>,
    pub lessons: Vec<BriefItem>,
    pub failures: Vec<BriefItem>,
    pub goals: Vec<BriefItem>,
    pub other: Vec<BriefItem>,
    pub empty: bool,
}

#[derive(Serialize)]
pub struct BriefItem {
    pub ulid: String,
    pub when: Time,
    pub content: String,
    pub kind: Kind,
    pub origin: Origin,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionBrief {
    /// Look back this far over all of the project's sessions
    #[serde(default)]
    minutes: Option<u32>,
}

impl Operation for SessionBrief {
    const EFFECT: Effect = Effect::Read;
    type Output = Brief;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let engine = &context.engine;
        let place = context.place("")?;
        let session = context.provenance.session.as_deref();
        let (past, scope) = match (self.minutes, session) {
            (None, Some(session)) => (Past::Session(session), "session".to_owned()),
            (minutes, _) => {
                let minutes = minutes.unwrap_or(DEFAULT_BRIEF_MINUTES);
                (Past::Since(Time::minutes_ago(minutes)), format!("last {minutes} minutes"))
            }
        };
        let events = restore::events(engine, &place, &past)?;
        let memories = restore::memories(engine, &place, &past, &events)?;
        let start =
            events.iter().map(|event| event.at).chain(memories.iter().map(|memory| memory.created_at)).min();
        let group = |kinds: &[Kind]| -> Vec<BriefItem> {
            let members = memories.iter().filter(|memory| kinds.contains(&memory.kind)).take(GROUP_SIZE);
            let brief = |memory: &Memory| BriefItem {
                ulid: memory.ulid.clone(),
                when: memory.created_at,
                content: memory.text.clone(),
                kind: memory.kind,
                origin: memory.trust(),
            };
            members.map(brief).collect()
        };
        Ok(Brief {
            session_id: session.unwrap_or_default().to_owned(),
            session_name: place.project_name().to_owned(),
            duration_min: start
                .map_or(0, |start| (Time::now().0 - start.0).max(0) / crate::model::time::MINUTE),
            scope,
            n_events: memories.len(),
            decisions: group(&[Kind::Decision]),
            done: group(&[Kind::Activity]),
            lessons: group(&[Kind::Lesson]),
            failures: group(&[Kind::Failure]),
            goals: group(&[Kind::Goal]),
            other: group(&[Kind::Fact, Kind::Message]),
            empty: memories.is_empty(),
        })
    }
}
