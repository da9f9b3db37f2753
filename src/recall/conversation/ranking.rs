//! Scores the pieces of conversations. docs/benchmarks.md says on which questions the weights were chosen.

use std::collections::HashMap;

use anyhow::Result;

use crate::embed::Encoded;
use crate::engine::Engine;
use crate::index::{Section, Words};
use crate::model::Time;
use crate::model::conversation::PieceId;
use crate::recall::centred::Centred;
use crate::recall::corpus::{Class, Lens};
use crate::recall::lexical::{self, Lexical};
use crate::recall::meaning::Meaning;
use crate::store::Filter;
use crate::text::dates;

const K1: f32 = 1.2;
/// The commonest words are left out once the rarer ones have this many occurrences between them.
const MAX_POSTINGS: usize = 60_000;
const WORDS_WEIGHT: f32 = 3.0;
const MEANING_WEIGHT: f32 = 2.0;
/// A piece this many deviations nearer than the others has a meaning of 1.
const FULL_LEAD: f32 = 3.0;
const NEIGHBOUR_SHARE: f32 = 0.2;
/// A piece from the days that the query names counts this many times.
const DATE_FACTOR: f32 = 1.5;
/// This many pieces are found by words, and as many by meaning.
const MIN_CANDIDATES: usize = 40;
const MIN_SHARE_OF_BEST: f32 = 0.25;

/// Scores each piece by BM25 over itself and the two pieces beside it. The result is indexed by their numbers.
fn word_scores(words: &Words, sections: &[Section], query: &str, size: usize) -> Result<Vec<f32>> {
    let lexical = Lexical::within(words, sections, query, true)?;
    let full = lexical.total_rarity() + 1.0;
    let mut scores = vec![0.0; size];
    let mut counts = vec![0_u8; size];
    for term in lexical.rarest_within(MAX_POSTINGS) {
        for (spelling, credit) in &term.spellings {
            let mut counted = Vec::new();
            for posting in words.postings(sections, spelling)? {
                let own = posting.id as usize;
                for (id, count) in counts.iter_mut().enumerate().skip(own.saturating_sub(1)).take(3) {
                    if *count == 0 {
                        counted.push(id);
                    }
                    *count = count.saturating_add(posting.count.min(u8::MAX.into()) as u8);
                }
            }
            for id in counted {
                let count = f32::from(std::mem::take(&mut counts[id]));
                scores[id] += credit * term.rarity * count * (K1 + 1.0) / (count + K1) / full;
            }
        }
    }
    Ok(scores)
}

/// Gives each piece a factor for its time: 0 outside the filter's span, and more on the query's days. The
/// result is empty if neither names a time.
fn time_factors(engine: &Engine, query: &str, filter: &Filter, size: usize) -> Result<Vec<f32>> {
    let days = dates::find(query, Time::now().date(engine.zone()));
    if days.is_none() && filter.from.is_none() && filter.to.is_none() {
        return Ok(Vec::new());
    }
    let mut factors = vec![0.0; size];
    let (from, to) = (filter.from.unwrap_or(Time(i64::MIN)), filter.to.unwrap_or(Time(i64::MAX)));
    let mut spans = vec![(from, to, 1.0)];
    if let Some(days) = days {
        let span = |day: jiff::civil::Date| Time::span(&day.to_string(), engine.zone());
        spans.push((from.max(span(days.first)?.0), to.min(span(days.last)?.1), DATE_FACTOR));
    }
    for (from, to, factor) in spans {
        for id in engine.store()?.pieces_between(from, to)?.into_iter().flatten() {
            if let Some(own) = factors.get_mut(id as usize) {
                *own = factor;
            }
        }
    }
    Ok(factors)
}

pub struct ByWords<'e> {
    engine: &'e Engine,
    sections: Vec<Section>,
    scores: Vec<f32>,
    time_factors: Vec<f32>,
}

impl<'e> ByWords<'e> {
    pub fn find(engine: &'e Engine, query: &str, filter: &Filter) -> Result<Self> {
        let indexes = engine.indexes()?;
        let sections = indexes.turn_sections(&filter.scope)?;
        let words = indexes.turn_words(engine.deadline)?;
        let size = engine.store()?.last_piece()? as usize + 1;
        Ok(Self {
            engine,
            scores: word_scores(&words, &sections, query, size)?,
            time_factors: time_factors(engine, query, filter, size)?,
            sections,
        })
    }

    /// Opens the vectors of the pieces in scope, if there are any.
    pub fn lens(&self) -> Result<Option<Lens<'e>>> {
        let Some((model, encoder)) = self.engine.encoders().in_use() else { return Ok(None) };
        let Some(vectors) = self.engine.indexes()?.turn_vectors()? else { return Ok(None) };
        let known = vectors.members(&[Vec::new(), self.sections.clone()]);
        Ok(Some(Lens { model, encoder, vectors, known }))
    }

    pub fn with_meaning<'a>(&'a self, seen: Option<(&'a Lens, &'a Encoded)>) -> Ranking<'a> {
        let meaning = seen.map(|(lens, query)| {
            let meaning = Meaning::new(lens, query, &[], &lens.known);
            let centred = Centred::new(&meaning);
            (meaning, centred)
        });
        Ranking { by_words: self, meaning, measured: HashMap::new() }
    }

    fn time_factor(&self, id: PieceId) -> f32 {
        if self.time_factors.is_empty() {
            1.0
        } else {
            self.time_factors.get(id as usize).copied().unwrap_or(0.0)
        }
    }
}

/// What a piece earns by itself.
#[derive(Clone, Copy)]
pub struct Own {
    pub words: f32,
    pub meaning: f32,
    total: f32,
}

pub struct Ranking<'a> {
    by_words: &'a ByWords<'a>,
    meaning: Option<(Meaning<'a>, Centred)>,
    measured: HashMap<PieceId, Own>,
}

impl Ranking<'_> {
    fn lead(&self, id: PieceId) -> Option<f32> {
        let (meaning, centred) = self.meaning.as_ref()?;
        let piece = meaning.lens.vectors.get(id)?;
        let by_cosine = centred.lead(meaning, &piece);
        if meaning.query.tokens.is_empty() {
            return Some(by_cosine / FULL_LEAD);
        }
        let by_tokens = meaning.tokens.standard(meaning.similarity_to(&piece).1);
        Some((by_cosine + by_tokens) / 2.0 / FULL_LEAD)
    }

    pub fn own(&mut self, id: PieceId) -> Own {
        if let Some(own) = self.measured.get(&id) {
            return *own;
        }
        let words = self.by_words.scores.get(id as usize).copied().unwrap_or(0.0);
        let lead = self.lead(id);
        // For a piece that has no vector yet, the words stand in for the meaning.
        let total = WORDS_WEIGHT * words + MEANING_WEIGHT * lead.unwrap_or(words);
        let own = Own { words, meaning: lead.unwrap_or(0.0), total: total.max(0.0) };
        self.measured.insert(id, own);
        own
    }

    pub fn score(&mut self, id: PieceId) -> f32 {
        let neighbours = self.own(id.saturating_sub(1)).total + self.own(id + 1).total;
        (self.own(id).total + NEIGHBOUR_SHARE * neighbours) * self.by_words.time_factor(id)
    }

    /// Lists the candidates for so many passages, best first.
    pub fn best(&mut self, passages: usize) -> Vec<PieceId> {
        let (by_words, count) = (self.by_words, MIN_CANDIDATES.max(4 * passages));
        // A piece with a small share of the best one's words is no candidate, and there may be very many.
        let scored = || (0..).zip(&by_words.scores).map(|(id, score)| (id, score * by_words.time_factor(id)));
        let least = MIN_SHARE_OF_BEST * scored().map(|(_, score)| score).fold(0.0, f32::max);
        let mut ids = lexical::best(scored().filter(|(_, score)| *score > least), count);
        if let Some((Meaning { lens, query, .. }, _)) = &self.meaning {
            let mut known = &lens.known[Class::Bulk as usize];
            let in_time;
            if !by_words.time_factors.is_empty() {
                in_time = known.only(|id| by_words.time_factor(*id) > 0.0);
                known = &in_time;
            }
            ids.extend(lens.vectors.nearest(known, query, count, 4 * count));
        }
        let scores: HashMap<PieceId, f32> = ids.into_iter().map(|id| (id, self.score(id))).collect();
        lexical::best(scores.into_iter().filter(|(_, score)| *score > 0.0), usize::MAX)
    }
}
