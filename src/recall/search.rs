//! Ranks memories for a query.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;

use super::corpus::{Class, Corpus};
use super::embedder::Embedder;
use super::lexical::{self, Lexical};
use super::meaning::Meaning;
use crate::config::keys;
use crate::engine::Engine;
use crate::model::time::DAY;
use crate::model::{Memory, Time};
use crate::store::Filter;

const MIN_CANDIDATES: usize = 100;

#[derive(Clone, Copy, Default)]
pub struct Signals {
    pub bm25: f32,
    pub vector: f32,
    pub raw_cosine: f32,
    pub importance: f32,
    pub recency: f32,
}

impl Signals {
    pub fn named(self) -> impl Iterator<Item = (&'static str, f32)> {
        let Self { bm25, vector, raw_cosine, importance, recency } = self;
        [
            ("bm25", bm25),
            ("vector", vector),
            ("raw_cosine", raw_cosine),
            ("importance", importance),
            ("recency", recency),
        ]
        .into_iter()
    }
}

pub struct Hit {
    pub memory: Rc<Memory>,
    pub score: f32,
    pub signals: Signals,
}

pub fn search(engine: &Engine, query: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>> {
    let embedder = Embedder::new(engine);
    let model = embedder.model_for(query).inspect(|model| embedder.start(*model, query));
    let mut corpus = Corpus::open(engine, &filter.scope)?;
    model.map(|model| corpus.look_through(model, &Class::BOTH)).transpose()?;
    let allowed: Option<HashSet<_>> =
        filter.narrows().then(|| engine.store()?.ids(filter).map(HashSet::from_iter)).transpose()?;
    let is_allowed = |id: &u32| allowed.as_ref().is_none_or(|allowed| allowed.contains(id));
    let wanted = MIN_CANDIDATES.max(limit);

    let sections = Class::BOTH.map(|class| corpus.sections(class)).concat();
    let lexical = Lexical::new(&corpus.words, &sections, query)?;
    let scores = lexical.scores()?;
    let mut ids = lexical::best(
        scores.iter().filter(|(id, _)| is_allowed(id)).map(|(id, score)| (*id, *score)),
        wanted,
    );

    let queries: Vec<_> =
        corpus.lenses.iter().filter_map(|lens| Some((lens, embedder.finish(lens.model, query)?))).collect();
    let mut meanings = Vec::new();
    for (lens, encoded) in &queries {
        for class in Class::BOTH {
            let served: Vec<_> = lens.serves(class).iter().copied().filter(is_allowed).collect();
            ids.extend(
                lens.vectors.nearest(&served, &encoded.view(), wanted, 4 * wanted).iter().map(|(id, _)| *id),
            );
        }
        meanings.push(Meaning::new(lens, encoded, &[], &lens.known.concat()));
    }

    let (words_weight, now) = (engine.config.get(keys::BM25_WEIGHT), Time::now());
    let hits = corpus.memories(ids)?.into_iter().map(|memory| {
        let age = (now.0 - memory.created_at.0).max(0) as f32 / DAY as f32;
        let mut signals = Signals {
            bm25: scores.get(&memory.id).map_or(0.0, |score| score / (lexical.total_rarity() + 1.0)),
            importance: memory.importance as f32,
            recency: 0.985_f32.powf(age),
            ..Signals::default()
        };
        if let Some((meaning, near)) =
            meanings.iter().find_map(|meaning| Some((meaning, meaning.nearness(memory.id)?)))
        {
            signals.raw_cosine = near.cosine;
            signals.vector =
                (meaning.cosines.standard(near.cosine) + meaning.tokens.standard(near.tokens)) / 6.0;
        }
        let score = words_weight * signals.bm25
            + (1.0 - words_weight) * signals.vector
            + 0.02 * (signals.importance + signals.recency);
        Hit { memory, score, signals }
    });
    let mut hits: Vec<Hit> = hits.collect();
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.truncate(limit);
    Ok(hits)
}
