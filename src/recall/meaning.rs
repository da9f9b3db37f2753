//! How near a memory is to a query, measured against how near the other memories are.

use super::corpus::{Class, Lens};
use crate::embed::{Embedding, Encoded};
use crate::model::memory::MemoryId;

/// The background is this many memories: the nearest few and an even sample of the rest.
const BACKGROUND: usize = 48;
const NEAREST_IN_BACKGROUND: usize = 8;
/// How sharply a token prefers its best partner, in [`Nearness::share`].
const SHARPNESS: f32 = 18.0;

#[derive(Clone, Copy, Default)]
pub struct Spread {
    pub mean: f32,
    deviation: f32,
}

impl Spread {
    fn of(values: impl Iterator<Item = f32> + Clone) -> Self {
        let count = values.clone().count().max(1) as f32;
        let mean = values.clone().sum::<f32>() / count;
        let variance = values.map(|value| (value - mean).powi(2)).sum::<f32>() / count;
        Self { mean, deviation: variance.sqrt().max(0.01) }
    }

    pub fn standard(self, value: f32) -> f32 {
        (value - self.mean) / self.deviation
    }
}

pub struct Nearness {
    pub cosine: f32,
    /// How well the query's tokens find partners in the memory, the rare ones counting most.
    pub tokens: f32,
    /// The log of the share of the query's tokens that this memory wins against the background.
    pub share: f32,
    /// What its two best tokens gain over the background.
    pub peak: f32,
    /// Its mean cosine with the background: some memories resemble everything.
    pub hubness: f32,
}

pub struct Meaning<'a> {
    pub lens: &'a Lens<'a>,
    pub query: Embedding<'a>,
    background: Vec<Embedding<'a>>,
    pub cosines: Spread,
    pub tokens: Spread,
    /// For each token of the query, over the background: the mean match, and the softmax's sum.
    token_baselines: Vec<(f32, f32)>,
}

impl<'a> Meaning<'a> {
    /// `nearest` and `population` are what the background is drawn from.
    pub fn new(
        lens: &'a Lens<'a>,
        query: &'a Encoded,
        nearest: &[(MemoryId, f32)],
        population: &[MemoryId],
    ) -> Self {
        let mut ids: Vec<MemoryId> = nearest.iter().take(NEAREST_IN_BACKGROUND).map(|(id, _)| *id).collect();
        let wanted = population.len().min(BACKGROUND);
        let sample = (0..wanted).map(|n| population[n * population.len() / wanted]);
        let sample: Vec<_> = sample.filter(|id| !ids.contains(id)).collect();
        ids.extend(sample);
        let mut background: Vec<_> = ids.iter().filter_map(|id| lens.vectors.get(*id)).collect();
        if background.len() < BACKGROUND {
            background.extend(lens.encoder.background());
        }
        background.truncate(BACKGROUND);

        let query = query.view();
        let matches: Vec<_> = background.iter().map(|other| query.match_tokens(other)).collect();
        let baseline = |token: usize| {
            let column = matches.iter().map(move |best| best[token]);
            (Spread::of(column.clone()).mean, column.map(|best| (SHARPNESS * best).exp()).sum())
        };
        Self {
            lens,
            cosines: Spread::of(background.iter().map(|other| query.cosine(other))),
            tokens: Spread::of(matches.iter().map(|best| query.weighted_mean(best.iter().copied()))),
            token_baselines: (0..query.tokens.len()).map(baseline).collect(),
            query,
            background,
        }
    }

    /// Just the cosine and the token match.
    pub fn similarity(&self, id: MemoryId) -> Option<(f32, f32)> {
        self.lens.vectors.get(id).map(|memory| self.similarity_to(&memory))
    }

    pub fn similarity_to(&self, memory: &Embedding) -> (f32, f32) {
        (self.query.cosine(memory), self.query.weighted_mean(self.query.match_tokens(memory)))
    }

    pub fn nearness(&self, id: MemoryId) -> Option<Nearness> {
        let memory = self.lens.vectors.get(id)?;
        let matched = self.query.match_tokens(&memory);
        let against_background = || matched.iter().zip(&self.token_baselines);
        let shares = against_background().map(|(best, (_, sum))| {
            let own = (SHARPNESS * best).exp();
            own / (own + sum)
        });
        let gains = against_background()
            .zip(self.query.tokens)
            .map(|((best, (mean, _)), token)| (best - mean) * token.weight);
        let mut gains: Vec<f32> = gains.collect();
        gains.sort_by(|a, b| b.total_cmp(a));
        Some(Nearness {
            cosine: self.query.cosine(&memory),
            tokens: self.query.weighted_mean(matched.iter().copied()),
            share: self.query.weighted_mean(shares).max(1e-6).ln(),
            peak: gains.iter().take(2).sum::<f32>() / 10.0,
            hubness: Spread::of(self.background.iter().map(|other| memory.cosine(other))).mean,
        })
    }
}

/// The nearest memories of a class, with their cosines.
pub fn nearest(lens: &Lens, class: Class, query: &Encoded, count: usize) -> Vec<(MemoryId, f32)> {
    // Signs are rough, and each exact cosine may cost a page fault: notes are worth more of them.
    let shortlist = if class == Class::Notes { 128 } else { 24 };
    lens.vectors.nearest(lens.serves(class), &query.view(), count, shortlist.max(3 * count))
}
