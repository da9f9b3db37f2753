//! Tools that store one kind of memory each, and those that read them back.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::view::MemoryView;
use super::write::store_item;
use super::{Context, check_limit};
use crate::model::{Kind, Memory, Time};
use crate::store::Filter;

fn stored(context: &Context, item: Value) -> Result<Value> {
    Ok(json!({"ulid": store_item(context, item)?[0].ulid, "stored": true}))
}

pub fn record_fact(context: &Context, fact: String, importance: f64) -> Result<Value> {
    stored(context, json!({"type": "fact", "content": fact, "importance": importance}))
}

pub fn record_fact_tree(
    context: &Context,
    main: String,
    subfacts: Vec<String>,
    importance: f64,
) -> Result<Value> {
    let saved = store_item(
        context,
        json!({"type": "fact", "content": main, "subfacts": subfacts, "importance": importance}),
    )?;
    Ok(
        json!({"main_ulid": saved[0].ulid, "subfact_ulids": saved[1..].iter().map(|fact| &fact.ulid).collect::<Vec<_>>(), "n_subfacts": saved.len() - 1}),
    )
}

pub fn record_goal(
    context: &Context,
    title: String,
    status: String,
    parent_goal_ulid: Option<String>,
    due_at: Option<f64>,
    importance: f64,
) -> Result<Value> {
    stored(
        context,
        json!({"type": "goal", "title": title, "status": status, "parent_goal_ulid": parent_goal_ulid, "due_at": due_at, "importance": importance}),
    )
}

pub fn record_activity(
    context: &Context,
    summary: String,
    actor: String,
    kind: String,
    importance: f64,
) -> Result<Value> {
    let importance =
        if kind == "decision" { importance.max(Kind::Decision.default_importance()) } else { importance };
    stored(
        context,
        json!({"type": "activity", "content": summary, "actor": actor, "kind": kind, "importance": importance}),
    )
}

pub fn record_milestone(
    context: &Context,
    chain_name: String,
    title: String,
    state: Option<Map<String, Value>>,
    triggered_by_ulid: Option<String>,
    importance: f64,
) -> Result<Value> {
    stored(
        context,
        json!({"type": "milestone", "title": title, "chain_name": chain_name, "state": state, "triggered_by_ulid": triggered_by_ulid, "importance": importance}),
    )
}

pub fn record_code(context: &Context, content: String, language: String) -> Result<Value> {
    Ok(
        json!({"ulid": store_item(context, json!({"type": "code", "content": content, "language": language}))?[0].ulid, "language": language}),
    )
}

pub fn remember(
    context: &Context,
    query: String,
    response: String,
    importance: f64,
    session_id: Option<String>,
) -> Result<Value> {
    stored(
        context,
        json!({"type": "fact", "content": format!("{query}\n{response}"), "importance": importance, "session_id": session_id}),
    )
}

/// The summary comes first, which is all that an injection or a short hit shows.
pub fn store_memory(
    context: &Context,
    summary: String,
    text: String,
    kind: String,
    tags: Vec<String>,
    project: String,
) -> Result<Value> {
    stored(
        context,
        json!({"type": kind, "content": format!("{}\n\n{text}", summary.trim()), "tags": tags, "project": project}),
    )
}

fn newest(context: &Context, kinds: &[Kind], from: Option<Time>, limit: usize) -> Result<Vec<Memory>> {
    context.engine.store()?.list(&Filter { from, ..Filter::new(&context.place("")?.scope(), kinds) }, limit)
}

fn field(memory: &Memory, names: &[&str]) -> Option<Value> {
    names.iter().find_map(|name| memory.metadata.get(*name)).cloned()
}

fn event(context: &Context, memory: &Memory) -> MemoryView {
    MemoryView::new(context, memory).with("actor", field(memory, &["actor"]).unwrap_or(json!(memory.trust())))
}

pub fn list_recent(context: &Context, limit: usize, event_type: Option<String>) -> Result<Value> {
    let is_of_type = |view: &MemoryView| {
        event_type.as_ref().is_none_or(|name| {
            [view.text("event_type"), view.text("kind")].contains(&&**name) || view.memory.tags.contains(name)
        })
    };
    let (limit, counts) = (check_limit("limit", limit)?, context.engine.store()?.follow_through()?);
    let memories = newest(context, Kind::ALL, None, if event_type.is_some() { usize::MAX } else { limit })?;
    let views = memories.iter().map(|memory| {
        event(context, memory).with("access_count", counts.get(&memory.ulid).map_or(0, |counts| counts.shown))
    });
    Ok(json!(views.filter(is_of_type).take(limit).collect::<Vec<_>>()))
}

pub fn recent_activity(
    context: &Context,
    minutes: f64,
    limit: usize,
    actor: Option<String>,
    kind: Option<String>,
) -> Result<Value> {
    let memories = newest(
        context,
        &[Kind::Activity, Kind::Decision],
        Some(Time::now().minus((minutes * 60_000.0) as i64)),
        usize::MAX,
    )?;
    let views = memories
        .iter()
        .map(|memory| event(context, memory).with_some("kind", field(memory, &["activity_kind", "kind"])));
    let fits = |view: &MemoryView| {
        [("actor", &actor), ("kind", &kind)]
            .iter()
            .all(|(name, wanted)| wanted.as_ref().is_none_or(|wanted| view.text(name) == wanted))
    };
    Ok(json!(views.filter(fits).take(check_limit("limit", limit)?).collect::<Vec<_>>()))
}

pub fn what_just_happened(context: &Context, n: usize) -> Result<Value> {
    Ok(json!(
        newest(context, Kind::ALL, None, check_limit("n", n)?)?
            .iter()
            .map(|memory| event(context, memory))
            .collect::<Vec<_>>()
    ))
}

pub fn session_timeline(context: &Context, limit: usize) -> Result<Value> {
    let Some(session) = context.provenance.session.clone() else { return what_just_happened(context, limit) };
    let filter = Filter { session: Some(session), ..Filter::new(&context.place("")?.scope(), &[]) };
    Ok(json!(
        context
            .engine
            .store()?
            .list(&filter, check_limit("limit", limit)?)?
            .iter()
            .rev()
            .map(|memory| event(context, memory))
            .collect::<Vec<_>>()
    ))
}

pub fn get_subfacts(context: &Context, parent_ulid: String) -> Result<Value> {
    let store = context.engine.store()?;
    Ok(json!(MemoryView::all(context, &store.children(&store.memory_named(&parent_ulid)?.ulid)?)))
}

/// Oldest first.
fn chain(context: &Context, name: &str) -> Result<Vec<MemoryView>> {
    let filter = Filter {
        tag: Some("milestone".to_owned()),
        ..Filter::new(&context.place("")?.scope(), &[Kind::Activity])
    };
    let mut steps = context.engine.store()?.list(&filter, usize::MAX)?;
    steps.retain(|step| field(step, &["chain_name"]).is_some_and(|own| own == name));
    steps.sort_by_key(|step| (step.created_at, step.id));
    let view = |(n, step): (usize, &Memory)| {
        let view = MemoryView::new(context, step)
            .with("title", &step.text)
            .with("state", field(step, &["state"]).filter(Value::is_object).unwrap_or(json!({})));
        view.with("triggered_by_ulid", field(step, &["triggered_by_ulid"]))
            .with("previous_milestone_ulid", n.checked_sub(1).map(|n| &steps[n].ulid))
    };
    Ok(steps.iter().enumerate().map(view).collect())
}

pub fn chain_history(context: &Context, chain_name: String, limit: usize) -> Result<Value> {
    let steps = chain(context, &chain_name)?;
    Ok(json!(steps[steps.len().saturating_sub(check_limit("limit", limit)?)..]))
}

pub fn chain_current(context: &Context, chain_name: String) -> Result<Value> {
    Ok(json!({"result": chain(context, &chain_name)?.pop()}))
}
