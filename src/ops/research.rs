//! Searches that try harder, and digests of what they find.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use super::search::{Recall, search};
use super::view::rounded;
use super::{Context, Operation, check_limit};
use crate::graph::entities;
use crate::model::time::DAY;
use crate::model::{Kind, Time};
use crate::recall::Hit;
use crate::session::summary::{Ending, Summary};
use crate::store::Filter;
use crate::text::shorten;

const MAX_PARTS: usize = 5;
/// Weaker hits are merely the nearest, and no part of a topic.
const MIN_SCORE: f32 = 0.2;
/// Fewer sessions say nothing of a lesson.
const MIN_SESSIONS: usize = 5;

/// If the whole query finds less than `enough`, each of its clauses is looked up too.
fn recall_in_parts(context: &Context, query: &str, top_k: usize, enough: f64) -> Result<Value> {
    let recall = |query: &str| -> Result<Value> {
        Ok(json!(
            Recall {
                query: query.to_owned(),
                top_k,
                project: String::new(),
                filter: Default::default(),
                full: false
            }
            .run(context)?
        ))
    };
    let (started, mut found) = (Instant::now(), recall(query)?);
    let parts: Vec<&str> = query
        .split(['?', ';', ',', '\n'])
        .flat_map(|part| part.split(" and "))
        .filter(|part| !crate::text::analyze::terms(part).is_empty())
        .take(MAX_PARTS)
        .collect();
    let is_met = found["confidence"].as_f64() >= Some(enough);
    let goes_on = !is_met && parts.len() > 1;
    if goes_on {
        let lists =
            parts.iter().map(|part| Ok(recall(part)?["results"].take())).collect::<Result<Vec<_>>>()?;
        let mut merged: Vec<Value> = Vec::new();
        for hit in (0..top_k)
            .flat_map(|rank| lists.iter().chain([&found["results"]]).filter_map(move |list| list.get(rank)))
        {
            merged.extend(
                (merged.len() < top_k && merged.iter().all(|known| known["ulid"] != hit["ulid"]))
                    .then(|| hit.clone()),
            );
        }
        (found["n_results"], found["results"]) = (merged.len().into(), merged.into());
    }
    let stages = &["local", "parts"][..=usize::from(goes_on)];
    let (stopped, elapsed) = (
        if is_met { "confidence_met" } else { "exhausted" },
        rounded(started.elapsed().as_secs_f32() * 1000.0),
    );
    found["escalation"] = json!({"stages": stages, "stopped": stopped, "elapsed_ms": elapsed, "deadline_ms": null, "confidence": found["confidence"]});
    Ok(found)
}

pub fn recall_smart(
    context: &Context,
    query: String,
    top_k: usize,
    confidence_threshold: f64,
) -> Result<Value> {
    recall_in_parts(context, &query, top_k, confidence_threshold)
}

pub fn recall_deep(context: &Context, query: String, top_k: usize) -> Result<Value> {
    recall_in_parts(context, &query, top_k, f64::MAX)
}

pub fn overview(context: &Context, topic: String, max_events: usize) -> Result<Value> {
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
        json!({"ulid": hit.memory.ulid, "date": date, "content": shorten(&hit.memory.text, 240), "score": rounded(hit.score), "kind": hit.memory.kind})
    };
    let named = [Kind::Fact, Kind::Lesson, Kind::Failure, Kind::Goal];
    let group = |kind: Option<Kind>| {
        hits.iter()
            .filter(|hit| kind.map_or(!named.contains(&hit.memory.kind), |kind| hit.memory.kind == kind))
            .map(item)
            .collect::<Vec<_>>()
    };
    let mut timeline: Vec<Value> = hits.iter().map(item).collect();
    timeline.sort_by(|a, b| a["date"].as_str().cmp(&b["date"].as_str()));
    let related: std::collections::BTreeSet<String> =
        hits.iter().flat_map(|hit| entities::of(&hit.memory)).map(|entity| entity.name).take(20).collect();
    Ok(json!({
        "topic": topic,
        "n_memories": hits.len(),
        "span": {"from": timeline.first().map(|item| &item["date"]), "to": timeline.last().map(|item| &item["date"])},
        "facts": group(Some(Kind::Fact)),
        "lessons": group(Some(Kind::Lesson)),
        "failures": group(Some(Kind::Failure)),
        "goals": group(Some(Kind::Goal)),
        "other": group(None),
        "timeline": timeline,
        "related_topics": related,
        "empty": hits.is_empty(),
    }))
}

/// How often the sessions in which a lesson was shown ended well, against all sessions.
pub fn lesson_impact(context: &Context, window_days: u32) -> Result<Value> {
    let (store, scope, from) = (
        context.engine.store()?,
        context.place("")?.scope(),
        Time::now().minus(i64::from(window_days) * DAY),
    );
    let sessions =
        store.list(&Filter { from: Some(from), ..Filter::new(&scope, &[Kind::Session]) }, usize::MAX)?;
    let went_well: HashMap<_, _> = sessions
        .iter()
        .filter_map(|session| {
            Some((session.provenance.session.clone()?, Summary::of(session).outcome == Ending::Success))
        })
        .collect();
    let rate = |outcomes: &[bool]| {
        (!outcomes.is_empty())
            .then(|| rounded(outcomes.iter().filter(|well| **well).count() as f32 / outcomes.len() as f32))
    };
    let (baseline, counts) =
        (rate(&went_well.values().copied().collect::<Vec<_>>()), store.follow_through()?);
    let mut outcomes: BTreeMap<String, Vec<bool>> = BTreeMap::new();
    for (ulid, session) in store.shown_since(from)? {
        went_well.get(&session).inspect(|well| outcomes.entry(ulid).or_default().push(**well));
    }
    let mut lessons = Vec::new();
    for (ulid, outcomes) in &outcomes {
        let Some(lesson) = store.memory_by_ulid(ulid)?.filter(|lesson| lesson.kind.is_rule()) else {
            continue;
        };
        let (counts, lift) = (
            counts.get(ulid).copied().unwrap_or_default(),
            rate(outcomes).zip(baseline).map(|(own, all)| rounded((own - all) as f32)),
        );
        let verdict = if outcomes.len() < MIN_SESSIONS { "insufficient" } else { "unverified" };
        lessons.push(json!({"lesson_ulid": ulid, "content": lesson.text, "n": outcomes.len(), "success_rate": rate(outcomes), "lift": lift, "verdict": verdict, "n_followed": counts.followed, "n_ignored": counts.ignored}));
    }
    let confident = lessons.iter().filter(|lesson| lesson["verdict"] != "insufficient").count();
    Ok(json!({
        "window_days": window_days,
        "n_outcome_turns": went_well.len(),
        "n_baseline_turns": went_well.len(),
        "baseline_success_rate": baseline,
        "baseline_avg_churn": mean_files(&sessions),
        "min_n": MIN_SESSIONS,
        "n_confident": confident,
        "n_causal": lessons.iter().filter(|lesson| ["n_followed", "n_ignored"].iter().all(|name| lesson[name].as_u64() >= Some(MIN_SESSIONS as u64))).count(),
        "signal_sufficiency": if confident == 0 { "insufficient" } else { "ok" },
        "trustworthy": confident > 0,
        "caveat": "It counts whole sessions, and shows what goes together, not what causes what.",
        "lessons": lessons,
    }))
}

/// The mean number of files that a session changed.
fn mean_files(sessions: &[crate::model::Memory]) -> Option<f64> {
    (!sessions.is_empty()).then(|| {
        rounded(
            sessions.iter().map(|session| Summary::of(session).files.len()).sum::<usize>() as f32
                / sessions.len() as f32,
        )
    })
}
