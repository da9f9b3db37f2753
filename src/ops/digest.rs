//! Grouped views of a project, a message and a session.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::graph::{self, Arcs};
use super::lessons::standing_lessons;
use super::search::near_projects;
use super::view::MemoryView;
use super::{Context, Effect, Operation};
use crate::model::{GoalStatus, Kind, Memory, Time};
use crate::recall::prompt;
use crate::session::restore::{self, Past};
use crate::store::Filter;

const GROUP_SIZE: usize = 10;
const DEFAULT_BRIEF_MINUTES: u32 = 180;

fn activity(context: &Context, memories: &[Memory]) -> Vec<MemoryView> {
    let actor =
        |memory: &Memory| memory.metadata.get("actor").cloned().unwrap_or_else(|| json!(memory.trust()));
    memories.iter().map(|memory| MemoryView::new(context, memory).with("actor", actor(memory))).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectOverview {
    /// A project's name or folder; empty for this one
    name: String,
}

impl Operation for ProjectOverview {
    const EFFECT: Effect = Effect::Read;
    type Output = Value;

    fn run(self, context: &Context) -> Result<Value> {
        let (store, place) = (context.engine.store()?, context.place(&self.name)?);
        let own = |filter: Filter| Filter { without_global: place.project.is_some(), ..filter };
        let of_kind = |kind: Kind| own(Filter::new(&place.scope(), &[kind]));
        let views =
            |filter: Filter| -> Result<_> { Ok(MemoryView::all(context, &store.list(&filter, GROUP_SIZE)?)) };
        let all = own(Filter::new(&place.scope(), Kind::ALL));
        let (total, span) = (store.count(&all)?, store.span(&all)?);
        let day = |time: Time| time.date(context.engine.zone()).to_string();
        let mut done = store.list(&of_kind(Kind::Goal), usize::MAX)?;
        done.retain(|memory| memory.goal.as_ref().is_some_and(|goal| goal.status == GoalStatus::Done));
        let is_finished =
            |memory: &Memory| memory.metadata.get("kind").is_none_or(|kind| kind == "completed");
        let (finished, other_work): (Vec<_>, Vec<_>) =
            store.list(&of_kind(Kind::Activity), GROUP_SIZE)?.into_iter().partition(is_finished);
        let mut overview = json!({
            "entity": {"id": null, "name": place.project_name(), "kind": "project", "n_mentions": total},
            "span": {"from": span.map(|span| day(span.0)), "to": span.map(|span| day(span.1)), "n_events": total},
            "key_facts": views(of_kind(Kind::Fact))?,
            "lessons": context.show(&store.list(&own(standing_lessons(&place.scope())), GROUP_SIZE)?),
            "decisions": views(of_kind(Kind::Decision))?,
            "open_goals": views(own(Filter::open_goals(&place.scope())))?,
            "completed_goals": MemoryView::all(context, done.iter().take(GROUP_SIZE)),
            "recent_completed": activity(context, &finished),
            "recent_activity": activity(context, &other_work),
            "other": views(of_kind(Kind::Message))?,
            "related_entities": graph::top_entities(context, &place.scope(), GROUP_SIZE)?,
            "n_total": total,
            "empty": total == 0,
        });
        let code = super::sources::project_structure(context, self.name, 1)?;
        if code["empty"].is_null() {
            overview["code"] = json!({"n_files": code["n_files"], "languages": code["languages"], "key_modules": code["key_modules"]});
        }
        if let Some(hint) =
            (total == 0).then(|| near_projects(context, place.project_name())).transpose()?.flatten()
        {
            overview["hint"] = hint.into();
        }
        Ok(overview)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prepare {
    message: String,
}

impl Operation for Prepare {
    const EFFECT: Effect = Effect::Read;
    type Output = Value;

    fn run(self, context: &Context) -> Result<Value> {
        let (engine, place) = (&context.engine, context.place("")?);
        let judged = prompt::judge(engine, &self.message, &place.scope())?;
        let chosen = prompt::chosen(engine, &judged).into_iter().map(|judged| (*judged.memory).clone());
        let (lessons, others): (Vec<_>, Vec<_>) = chosen.partition(|memory| memory.kind.is_rule());
        let list = |filter: Filter| engine.store()?.list(&filter, 5);
        let (work, goals) = (
            list(Filter::new(&place.scope(), &[Kind::Activity]))?,
            list(Filter::open_goals(&place.scope()))?,
        );
        Ok(json!({
            "message_excerpt": crate::text::shorten(&self.message, 120),
            "project_context": {"name": place.project_name(), "branch": place.branch, "memories": MemoryView::all(context, &others)},
            "lessons": context.show(&lessons),
            "recent_activity": activity(context, &work),
            "open_goals": MemoryView::all(context, &goals),
            "active_arcs": Arcs { active_only: true, limit: 3 }.summaries(context)?,
            "empty": lessons.len() + others.len() + work.len() + goals.len() == 0,
        }))
    }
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
    type Output = Value;

    fn run(self, context: &Context) -> Result<Value> {
        let (engine, place, session) =
            (&context.engine, context.place("")?, context.provenance.session.as_deref());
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
        let group = |kinds: &[Kind]| -> Vec<Value> {
            let members = memories.iter().filter(|memory| kinds.contains(&memory.kind)).take(2 * GROUP_SIZE);
            let brief = |memory: &Memory| json!({"ulid": memory.ulid, "when": memory.created_at, "content": memory.text, "kind": memory.kind, "origin": memory.trust()});
            members.map(brief).collect()
        };
        Ok(json!({
            "session_id": session.unwrap_or_default(),
            "session_name": place.project_name(),
            "duration_min": start.map_or(0, |start| (Time::now().0 - start.0).max(0) / crate::model::time::MINUTE),
            "scope": scope,
            "n_events": memories.len(),
            "decisions": group(&[Kind::Decision]),
            "done": group(&[Kind::Activity]),
            "lessons": group(&[Kind::Lesson]),
            "failures": group(&[Kind::Failure]),
            "goals": group(&[Kind::Goal]),
            "other": group(&[Kind::Fact, Kind::Message]),
            "empty": memories.is_empty(),
        }))
    }
}
