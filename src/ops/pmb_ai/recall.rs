//! Searches that also look up each clause of a query.

use std::time::Instant;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ops::memories::list::Selection;
use crate::ops::memories::recall::{Found, Recall, Recalled, note_on_passages};
use crate::ops::view::rounded;
use crate::ops::{Context, Effect, Operation, defaults};

const MAX_PARTS: usize = 5;

#[derive(Serialize)]
pub struct RecalledInParts {
    #[serde(flatten)]
    pub found: Recalled,
    pub escalation: Escalation,
}

#[derive(Serialize)]
pub struct Escalation {
    pub stages: &'static [&'static str],
    pub stopped: &'static str,
    pub elapsed_ms: f64,
    /// This is always null, because the search has no deadline.
    pub deadline_ms: (),
    pub confidence: f64,
}

/// The best of each list, then the second best of each, and so on, without repeats.
fn interleaved(lists: Vec<Vec<Found>>, most: usize) -> Vec<Found> {
    let mut lists: Vec<_> = lists.into_iter().map(Vec::into_iter).collect();
    let mut merged: Vec<Found> = Vec::new();
    for _ in 0..most {
        for hit in lists.iter_mut().filter_map(Iterator::next) {
            if merged.len() < most && merged.iter().all(|known| known.view.ulid != hit.view.ulid) {
                merged.push(hit);
            }
        }
    }
    merged
}

/// If the whole query finds less than `enough`, each of its clauses is looked up too.
fn recall_in_parts(context: &Context, query: &str, top_k: usize, enough: f64) -> Result<RecalledInParts> {
    let recall = |query: &str| {
        Recall {
            query: query.to_owned(),
            top_k,
            project: String::new(),
            filter: Selection::default(),
            full: false,
        }
        .run(context)
    };
    let started = Instant::now();
    let mut found = recall(query)?;
    let parts: Vec<&str> = query
        .split(['?', ';', ',', '\n'])
        .flat_map(|part| part.split(" and "))
        .filter(|part| !crate::text::analyze::terms(part).is_empty())
        .take(MAX_PARTS)
        .collect();
    let is_met = found.confidence >= enough;
    let goes_on = !is_met && parts.len() > 1;
    if goes_on {
        let mut lists = Vec::new();
        for part in parts {
            lists.push(recall(part)?.results);
        }
        lists.push(found.results);
        found.results = interleaved(lists, top_k);
        found.n_results = found.results.len();
        found.note = note_on_passages(&found.results);
    }
    let escalation = Escalation {
        stages: if goes_on { &["local", "parts"] } else { &["local"] },
        stopped: if is_met { "confidence_met" } else { "exhausted" },
        elapsed_ms: rounded(started.elapsed().as_secs_f32() * 1000.0),
        deadline_ms: (),
        confidence: found.confidence,
    };
    Ok(RecalledInParts { found, escalation })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecallSmart {
    pub query: String,
    #[serde(default = "defaults::number::<5>")]
    pub top_k: usize,
    #[serde(default = "recall_smart_confidence_threshold")]
    pub confidence_threshold: f64,
}

fn recall_smart_confidence_threshold() -> f64 {
    0.5
}

impl Operation for RecallSmart {
    const EFFECT: Effect = Effect::Read;
    type Output = RecalledInParts;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { query, top_k, confidence_threshold } = self;
        recall_in_parts(context, &query, top_k, confidence_threshold)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecallDeep {
    pub query: String,
    #[serde(default = "defaults::number::<5>")]
    pub top_k: usize,
}

impl Operation for RecallDeep {
    const EFFECT: Effect = Effect::Read;
    type Output = RecalledInParts;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { query, top_k } = self;
        recall_in_parts(context, &query, top_k, f64::MAX)
    }
}
