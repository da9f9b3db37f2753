//! Duplicates and conflicts.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ops::duplicates::pairs::{Dedupe, PairView, pair_views};
use crate::ops::{Context, Effect, Operation, defaults};
use crate::store::PairState;

fn pending(context: &Context) -> Result<Vec<PairView>> {
    pair_views(context, &context.scope(false)?, usize::MAX, |pair| pair.state == PairState::Pending)
}

#[derive(Serialize)]
pub struct Swept {
    pub n_clusters: usize,
    pub n_merged: usize,
    pub by_type: BTreeMap<&'static str, usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DedupeSweep {}

impl Operation for DedupeSweep {
    const EFFECT: Effect = Effect::Write;
    type Output = Swept;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let pairs = Dedupe::Scan { all_projects: false }.run(context)?;
        let mut by_type = BTreeMap::new();
        for pair in pairs.iter().filter(|pair| pair.state == PairState::Merged) {
            *by_type.entry(pair.kept.kind.name()).or_default() += 1;
        }
        Ok(Swept { n_clusters: pairs.len(), n_merged: by_type.values().sum(), by_type })
    }
}

#[derive(Serialize)]
pub struct PendingPair {
    pub id: i64,
    pub new_ulid: String,
    pub candidate_ulid: String,
    pub similarity: Option<f64>,
    pub relation: String,
    pub new_content: String,
    pub candidate_content: String,
    pub event_type: &'static str,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DedupeListPending {
    #[serde(default = "defaults::number::<100>")]
    pub limit: usize,
}

impl Operation for DedupeListPending {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<PendingPair>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let row = |pair: PairView| PendingPair {
            id: pair.id,
            new_ulid: pair.kept.ulid,
            candidate_ulid: pair.other.ulid,
            similarity: pair.cosine,
            relation: pair.relation,
            new_content: pair.kept.content,
            candidate_content: pair.other.content,
            event_type: pair.kept.event_type,
        };
        Ok(pending(context)?.into_iter().take(self.limit).map(row).collect())
    }
}

#[derive(Serialize)]
pub struct Unmerged {
    pub n_restored: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DedupeUndo {}

impl Operation for DedupeUndo {
    const EFFECT: Effect = Effect::Write;
    type Output = Unmerged;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let has_merged = context.engine.store()?.pairs()?.iter().any(|pair| pair.state == PairState::Merged);
        Ok(Unmerged { n_restored: if has_merged { Dedupe::Undo(None).run(context)?.len() } else { 0 } })
    }
}

#[derive(Serialize)]
pub struct Conflict {
    pub key: String,
    pub older_ulid: String,
    pub older_value: String,
    pub older_timestamp: f64,
    pub newer_ulid: String,
    pub newer_value: String,
    pub newer_timestamp: f64,
    pub suggested_resolution: &'static str,
    pub confidence: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DetectConflicts {}

impl Operation for DetectConflicts {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<Conflict>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let is_conflict =
            |pair: &PairView| pair.relation.starts_with("conflict") || pair.relation.contains("new value");
        let row = |PairView { id, cosine, kept, other, .. }| {
            let (newer, older) =
                if kept.memory.is_newer_than(&other.memory) { (kept, other) } else { (other, kept) };
            Conflict {
                key: id.to_string(),
                older_ulid: older.ulid,
                older_value: older.content,
                older_timestamp: older.timestamp,
                newer_ulid: newer.ulid,
                newer_value: newer.content,
                newer_timestamp: newer.timestamp,
                suggested_resolution: "needs_review",
                confidence: cosine,
            }
        };
        Ok(pending(context)?.into_iter().filter(is_conflict).map(row).collect())
    }
}
