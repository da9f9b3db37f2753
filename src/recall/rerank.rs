//! A second opinion on the best hits, from a local cross-encoder that reads English or from a provider.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::search::{Hit, sort};
use crate::embed::{Encoder, Model, provider::Service};
use crate::engine::Engine;
use crate::sys::faults::FaultLog;
use crate::text::analyze::is_english;
use crate::text::redact::Redactor;

const DEPTH: usize = 20;
/// The weight of the local model's logit, which runs from about -11 to 11.
const WEIGHT: f32 = 0.03;

/// The weight of a provider's relevance, which runs from 0 to 1.
const REMOTE_WEIGHT: f32 = 0.6;

/// Reranks through a provider. An outage leaves the order as it is, and `pmb doctor` reports it.
fn by_provider(engine: &Engine, service: &Service, query: &str, hits: &mut [Hit]) {
    let texts: Vec<String> = hits.iter().take(DEPTH).map(|hit| hit.memory.search_text()).collect();
    match service.rerank(query, &texts.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(scores) => {
            for (hit, score) in hits.iter_mut().zip(scores) {
                hit.add("rerank", REMOTE_WEIGHT * score.max(0.0));
            }
        }
        Err(error) => FaultLog::new(&engine.paths.workspace).add(
            "rerank",
            &engine.redactor().unwrap_or(&Redactor::default()).clean_and_shorten(&format!("{error:#}"), 400),
        ),
    }
    sort(hits);
}

/// Adds the reranker's opinion to the scores of the best hits, and sorts all hits again.
pub fn apply(engine: &Engine, query: &str, hits: &mut [Hit]) -> Result<()> {
    if let Some(service) = Service::for_reranking(&engine.config) {
        if hits.len() > 1 {
            by_provider(engine, &service, query, hits);
        }
        return Ok(());
    }
    let model = engine.encoders().get(Model::Reranker).and_then(Encoder::mapped);
    let model = model
        .context("the reranker is not installed; run `pmb warmup --rerank`, or turn recall.rerank off")?;
    let texts: Vec<String> = hits.iter().take(DEPTH).map(|hit| hit.memory.search_text()).collect();
    if !is_english(query) || !texts.first().is_some_and(|best| is_english(best)) {
        return Ok(());
    }
    let logits = texts.par_iter().map(|text| model.relevance(query, text)).collect::<Result<Vec<_>>>()?;
    // Gains are counted from the lowest logit, so that no reranked hit falls below a hit that was not
    // reranked.
    let lowest = logits.iter().copied().fold(f32::MAX, f32::min);
    for (hit, logit) in hits.iter_mut().zip(logits) {
        hit.add("rerank", WEIGHT * (logit - lowest));
    }
    sort(hits);
    Ok(())
}
