//! What the views show.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::config::keys;
use crate::health;
use crate::model::time::DAY;
use crate::model::{Kind, Memory, Time};
use crate::ops::browse::Show;
use crate::ops::lessons::Lessons;
use crate::ops::review::Review;
use crate::ops::search::search;
use crate::ops::sessions::ShowSession;
use crate::ops::view::{MemoryView, rounded};
use crate::ops::{Context, Operation, check_limit, duplicates};
use crate::recall::prompt;
use crate::store::{self, Filter, PairState, Shelf};
use crate::sys::{files, timings};
use crate::text::shorten;

/// A list shows no more of a text.
const LISTED_CHARS: usize = 600;
const CHARS_A_TOKEN: u64 = 4;

fn listed(context: &Context, memory: &Memory) -> MemoryView {
    MemoryView::new(context, memory)
        .with("content", shorten(&memory.text, LISTED_CHARS))
        .with_some("session", memory.provenance.session.as_ref())
}

pub fn pulse(context: &Context) -> Result<Value> {
    let paths = &context.engine.paths;
    let times = [store::last_write(paths), files::modified(&paths.settings_file(false))];
    Ok(json!({"version": format!("{} {times:?}", context.engine.store()?.last_seq()?)}))
}

pub fn projects(context: &Context) -> Result<Value> {
    let (store, here) = (context.engine.store()?, context.engine.place(&context.folder)?.project_id());
    let (counts, mut projects) = (store.counts_by_project_id()?, store.projects()?);
    projects.retain(|project| counts.contains_key(&project.id));
    projects.sort_by_key(|project| std::cmp::Reverse(counts[&project.id]));
    let rows = projects
        .iter()
        .map(|project| json!({"id": project.id, "name": project.name, "memories": counts[&project.id]}));
    Ok(json!({
        "workspace": context.engine.paths.workspace_name,
        "projects": rows.collect::<Vec<_>>(),
        "current": here.filter(|id| counts.contains_key(id)),
        "kinds": Kind::ALL,
    }))
}

pub fn overview(context: &Context, days: u32) -> Result<Value> {
    let (engine, store, scope) = (&context.engine, context.engine.store()?, context.scope(false)?);
    let (paths, day) = (&engine.paths, |time: Time| time.date(engine.zone()).to_string());
    let start = Time::now().minus((check_limit("days", days as usize)? as i64 - 1) * DAY);
    let start = Time::span(&day(start), engine.zone())?.0;
    // From noon to noon, which no change of the clocks moves to another day.
    let mut activity: BTreeMap<String, [u64; 3]> =
        (0..i64::from(days)).map(|n| (day(start.minus(-n * DAY - DAY / 2)), [0; 3])).collect();
    let mut count = |at: Time, column: usize, amount: u64| {
        activity.get_mut(&day(at)).into_iter().for_each(|counts| counts[column] += amount)
    };
    for (kind, at) in store.creations(&Filter { from: Some(start), ..Filter::new(&scope, Kind::ALL) })? {
        count(at, usize::from(kind.is_bulk()), 1);
    }
    timings::read(&paths.workspace)
        .iter()
        .filter(|call| call.chars > 0)
        .for_each(|call| count(call.at, 2, call.chars / CHARS_A_TOKEN));
    let mut outcomes = BTreeMap::from([("success", 0), ("partial", 0), ("abandoned", 0)]);
    for session in store.list(&Filter { from: Some(start), ..Filter::new(&scope, &[Kind::Session]) }, 2000)? {
        session
            .metadata_text("outcome")
            .and_then(|outcome| outcomes.get_mut(outcome))
            .into_iter()
            .for_each(|count| *count += 1);
    }
    let kinds = Kind::ALL
        .iter()
        .map(|kind| Ok((kind.to_string(), store.count(&Filter::new(&scope, &[*kind]))?.into())));
    let rows = activity.iter().map(
        |(date, [notes, work, tokens])| json!({"date": date, "notes": notes, "work": work, "tokens": tokens}),
    );
    Ok(json!({
        "activity": rows.collect::<Vec<_>>(),
        "kinds": kinds.collect::<Result<Map<_, _>>>()?,
        "outcomes": outcomes,
        "tokens_injected": activity.values().map(|counts| counts[2]).sum::<u64>(),
        "bytes": {"store": files::size(&paths.store()) + store.wal_size(), "indexes": files::size(&paths.indexes())},
        "health": health::examine_hooks(paths, Some(&context.folder)),
    }))
}

fn up_to(before: Option<f64>) -> Option<Time> {
    before.map(|seconds| Time((seconds * 1000.0).round() as i64))
}

pub fn memories(
    context: &Context,
    query: String,
    kinds: Vec<String>,
    archived: bool,
    before: Option<f64>,
    limit: usize,
) -> Result<Value> {
    let (kinds, limit) = (super::kinds(&kinds)?, check_limit("limit", limit)?);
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
    Ok(json!(found.iter().take(limit).map(|memory| listed(context, memory)).collect::<Vec<_>>()))
}

pub fn timeline(context: &Context, before: Option<f64>, limit: usize) -> Result<Value> {
    let kinds = Kind::ALL.iter().filter(|kind| !matches!(kind, Kind::Message | Kind::Code | Kind::Document));
    memories(context, String::new(), kinds.map(Kind::to_string).collect(), false, before, limit)
}

pub fn memory(context: &Context, id: String) -> Result<Value> {
    let store = context.engine.store()?;
    let view = Show { name: id, as_of: None }.run(context)?;
    let sources = view
        .memory
        .ledger
        .sources()
        .iter()
        .filter_map(|ulid| store.memory_by_ulid(ulid).transpose())
        .collect::<Result<Vec<_>>>()?;
    let entities = crate::graph::entities::of(&view.memory);
    Ok(json!(view.with("sources", MemoryView::all(context, &sources)).with("entities", entities)))
}

pub fn lessons(context: &Context, limit: usize) -> Result<Value> {
    let (limit, mut review) = (check_limit("limit", limit)?, Review { all_projects: false }.run(context)?);
    let waiting = review.len();
    review.truncate(limit);
    Ok(
        json!({"lessons": Lessons { all_projects: false, limit }.run(context)?, "review": review, "waiting": waiting}),
    )
}

pub fn duplicates(context: &Context, limit: usize) -> Result<Value> {
    let (scope, limit) = (context.scope(false)?, check_limit("limit", limit)?);
    let pairs = |is_pending: bool| {
        duplicates::views(context, &scope, limit, |pair| (pair.state == PairState::Pending) == is_pending)
    };
    Ok(json!({"pending": pairs(true)?, "decided": pairs(false)?}))
}

pub fn performance(context: &Context) -> Result<Value> {
    let (all, mut by_name) = (timings::read(&context.engine.paths.workspace), BTreeMap::<_, Vec<u64>>::new());
    all.iter().for_each(|call| by_name.entry((!call.is_hook, &call.name)).or_default().push(call.micros));
    let row = |((is_tool, name), mut micros): ((bool, &String), Vec<u64>)| {
        micros.sort_unstable();
        let [p50, p95, p99, max] =
            [50, 95, 99, 100].map(|rank| micros[(micros.len() * rank).div_ceil(100) - 1] as f64 / 1000.0);
        json!({"name": name, "type": if is_tool { "tool" } else { "hook" }, "calls": micros.len(), "p50": p50, "p95": p95, "p99": p99, "max": max})
    };
    Ok(json!({
        "calls": by_name.into_iter().map(row).collect::<Vec<_>>(),
        "since": all.first().map(|call| call.at.epoch_seconds()),
        "deadline_ms": context.engine.config.get(keys::DEADLINE_MS),
    }))
}

pub fn explain(context: &Context, query: String) -> Result<Value> {
    let (engine, scope) = (&context.engine, context.scope(false)?);
    let (hits, judged) =
        (search(context, &query, &Filter::new(&scope, &[]), 10)?, prompt::judge(engine, &query, &scope)?);
    let chosen = prompt::chosen(engine, &judged);
    let with_verdict = |memory: &Memory| {
        let verdict = judged.iter().find(|judged| judged.memory.id == memory.id);
        listed(context, memory)
            .with("chance", verdict.map(|verdict| rounded(verdict.chance)))
            .with("reasons", verdict.map(|verdict| verdict.reasons()))
            .with("injected", chosen.iter().any(|chosen| chosen.memory.id == memory.id))
    };
    let ranking = hits.iter().map(|hit| {
        let shares: Map<_, _> =
            hit.shares.iter().map(|(name, share)| ((*name).to_owned(), rounded(*share).into())).collect();
        with_verdict(&hit.memory).with("score", rounded(hit.score)).with("shares", shares)
    });
    Ok(json!({
        "ranking": ranking.collect::<Vec<_>>(),
        "gate": judged.iter().take(8).map(|judged| with_verdict(&judged.memory)).collect::<Vec<_>>(),
        "threshold": rounded(engine.config.get(keys::AUTO_RECALL_THRESHOLD)),
    }))
}

pub fn session(context: &Context, session: String) -> Result<Value> {
    let (store, summary) = (context.engine.store()?, ShowSession { session }.run(context)?);
    let (feedback, mut prompts) = (store.feedback()?, Vec::new());
    for event in store.session_events(summary.text("session"), 5000)?.into_iter().map(|row| row.event) {
        let Some(text) = event.prompt() else { continue };
        let mut weighed = Vec::new();
        for one in event.weighed() {
            let right = feedback
                .iter()
                .find(|mark| mark.ulid == one.ulid && mark.query == text)
                .map(|mark| mark.is_right);
            let view = |memory: Memory| {
                listed(context, &memory).with("chance", rounded(one.chance)).with("reasons", &one.reasons)
            };
            weighed.extend(
                store
                    .memory_by_ulid(&one.ulid)?
                    .map(|memory| view(memory).with("injected", one.surface.is_some()).with("right", right)),
            );
        }
        prompts.push(json!({"timestamp": event.at.epoch_seconds(), "text": text, "weighed": weighed}));
    }
    let project = summary.memory.project.clone();
    Ok(json!(summary.with("prompts", prompts).with("project_id", project)))
}

pub fn settings(context: &Context) -> Result<Value> {
    Ok(keys::ALL.iter().map(|spec| context.engine.config.describe(spec)).collect())
}
