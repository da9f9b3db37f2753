//! The graph, duplicates and feedback, in the shapes of pmb-ai's tools.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};

use super::duplicates::{Dedupe, PairView, views};
use super::explain::Mark;
use super::graph::{Arcs, Graph, top_entities};
use super::view::{MemoryView, rounded};
use super::{Context, MAX_RESULTS, Operation, check_limit};
use crate::model::Time;
use crate::store::PairState;

pub fn graph_top_entities(context: &Context, kind: Option<String>, limit: usize) -> Result<Value> {
    let entities = top_entities(
        context,
        &context.scope(false)?,
        if kind.is_some() { MAX_RESULTS } else { check_limit("limit", limit)? },
    )?;
    Ok(json!(
        entities
            .iter()
            .filter(|named| kind.as_ref().is_none_or(|kind| named.entity.kind.name() == kind))
            .take(limit)
            .collect::<Vec<_>>()
    ))
}

pub fn graph_stats(context: &Context) -> Result<Value> {
    let (entities, mut by_kind) =
        (top_entities(context, &context.scope(false)?, usize::MAX)?, BTreeMap::<_, usize>::new());
    entities.iter().for_each(|named| *by_kind.entry(named.entity.kind.name()).or_default() += 1);
    Ok(
        json!({"n_entities": entities.len(), "n_edges": entities.iter().map(|named| named.n_mentions).sum::<usize>(), "by_kind": by_kind}),
    )
}

pub fn graph_neighbors(context: &Context, name: String, kind: Option<String>, top_k: usize) -> Result<Value> {
    let found = Graph { entity: Some(name), all_projects: false, limit: MAX_RESULTS }.run(context)?;
    let neighbours = found
        .entities
        .iter()
        .filter(|named| kind.as_ref().is_none_or(|kind| named.entity.kind.name() == kind))
        .take(top_k);
    Ok(
        json!({"entity": found.entity, "neighbors": neighbours.map(|named| json!({"entity": named, "weight": named.n_mentions})).collect::<Vec<_>>()}),
    )
}

pub fn list_arcs(context: &Context, status: String, limit: usize) -> Result<Value> {
    let arcs = Arcs { active_only: false, limit: MAX_RESULTS }.run(context)?.into_iter();
    Ok(arcs
        .filter(|arc| arc["status"] == *status || !["active", "closed"].contains(&&*status))
        .take(limit)
        .collect())
}

pub fn arc_detail(context: &Context, arc_id: u32) -> Result<Value> {
    let arcs = Arcs { active_only: false, limit: MAX_RESULTS }.run(context)?;
    let mut arc = arcs
        .into_iter()
        .find(|arc| arc["id"] == arc_id)
        .context("there is no such arc; list_arcs has the ids")?;
    let steps = arc["ulids"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(|ulid| context.engine.store()?.memory_named(ulid));
    let view = |step| MemoryView::new(context, step).with("preview", crate::text::shorten(&step.text, 200));
    arc["events"] = json!(steps.collect::<Result<Vec<_>>>()?.iter().map(view).collect::<Vec<_>>());
    Ok(json!({"result": arc}))
}

fn pending(context: &Context) -> Result<Vec<PairView>> {
    views(context, &context.scope(false)?, usize::MAX, |pair| pair.state == PairState::Pending)
}

pub fn dedupe_sweep(context: &Context) -> Result<Value> {
    let (pairs, mut by_type) =
        (Dedupe::Scan { all_projects: false }.run(context)?, BTreeMap::<_, usize>::new());
    pairs
        .iter()
        .filter(|pair| pair.state == PairState::Merged)
        .for_each(|pair| *by_type.entry(pair.kept.memory.kind.name()).or_default() += 1);
    Ok(json!({"n_clusters": pairs.len(), "n_merged": by_type.values().sum::<usize>(), "by_type": by_type}))
}

pub fn dedupe_list_pending(context: &Context, limit: usize) -> Result<Value> {
    let row = |PairView { id, cosine, kept, other, relation, .. }: &PairView| json!({"id": id, "new_ulid": kept.memory.ulid, "candidate_ulid": other.memory.ulid, "similarity": cosine, "relation": relation, "new_content": kept.memory.text, "candidate_content": other.memory.text, "event_type": kept.text("event_type")});
    Ok(pending(context)?.iter().take(limit).map(row).collect())
}

pub fn dedupe_undo(context: &Context) -> Result<Value> {
    let has_merged = context.engine.store()?.pairs()?.iter().any(|pair| pair.state == PairState::Merged);
    Ok(
        json!({"n_restored": has_merged.then(|| Dedupe::Undo(None).run(context)).transpose()?.map_or(0, |pairs| pairs.len())}),
    )
}

pub fn detect_conflicts(context: &Context) -> Result<Value> {
    let row = |pair: &PairView| {
        let (newer, older) = (&pair.kept.memory, &pair.other.memory);
        json!({"key": pair.id.to_string(), "older_ulid": older.ulid, "older_value": older.text, "older_timestamp": older.created_at.epoch_seconds(), "newer_ulid": newer.ulid, "newer_value": newer.text, "newer_timestamp": newer.created_at.epoch_seconds(), "suggested_resolution": "needs_review", "confidence": pair.cosine})
    };
    Ok(pending(context)?
        .iter()
        .filter(|pair| pair.relation == "conflict" || pair.relation.contains("new value"))
        .map(row)
        .collect())
}

pub fn record_recall_feedback(
    context: &Context,
    ulid: String,
    verdict: String,
    query: Option<String>,
    expected_ulid: Option<String>,
) -> Result<Value> {
    let is_right = match &*verdict {
        "useful" => true,
        "wrong" | "irrelevant" => false,
        _ => bail!("verdict is useful, wrong or irrelevant"),
    };
    let noted = Mark { id: ulid, is_right, query }.run(context)?;
    let expected = expected_ulid
        .map(|id| Mark { id, is_right: true, query: Some(noted.query) }.run(context))
        .transpose()?;
    Ok(
        json!({"ulid": noted.ulid, "verdict": verdict, "recorded_at": Time::now().epoch_seconds(), "expected_boosted": expected.is_some()}),
    )
}

pub fn feedback_summary(context: &Context) -> Result<Value> {
    let all = context.engine.store()?.feedback()?;
    let useful = all.iter().filter(|noted| noted.is_right).count();
    let queries: BTreeSet<_> = all.iter().map(|noted| &noted.query).collect();
    Ok(
        json!({"total": all.len(), "useful": useful, "wrong": all.len() - useful, "useful_rate": rounded(useful as f32 / all.len().max(1) as f32), "n_unique_queries": queries.len()}),
    )
}
