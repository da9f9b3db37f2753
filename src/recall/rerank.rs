//! A second opinion on the best hits, from a cross-encoder that reads English.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::search::{Hit, sort};
use crate::embed::{Encoder, Model};
use crate::engine::Engine;
use crate::text::analyze::is_english;

const DEPTH: usize = 20;
/// Per unit of the logit, which runs from about -11 to 11.
const WEIGHT: f32 = 0.03;

pub fn apply(engine: &Engine, query: &str, hits: &mut [Hit]) -> Result<()> {
    let model = engine.encoders().get(Model::Reranker).and_then(Encoder::mapped);
    let model = model
        .context("the reranker is not installed; run `pmb warmup --rerank`, or turn recall.rerank off")?;
    let texts: Vec<String> = hits.iter().take(DEPTH).map(|hit| hit.memory.search_text()).collect();
    if !is_english(query) || !texts.first().is_some_and(|best| is_english(best)) {
        return Ok(());
    }
    let logits = texts.par_iter().map(|text| model.relevance(query, text)).collect::<Result<Vec<_>>>()?;
    // Counted from the lowest, so that none falls below a hit that was not read.
    let lowest = logits.iter().copied().fold(f32::MAX, f32::min);
    hits.iter_mut().zip(logits).for_each(|(hit, logit)| hit.add("rerank", WEIGHT * (logit - lowest)));
    sort(hits);
    Ok(())
}
