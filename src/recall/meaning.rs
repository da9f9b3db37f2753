//! How near a memory is to a query, measured against how near the other memories are.

use super::corpus::{Class, Lens};
use crate::embed::{Embedding, Encoded};
use crate::index::Members;
use crate::model::memory::MemoryId;

/// The background is this many memories: the nearest few and an even sample of the rest.
const BACKGROUND: usize = 48;
const NEAREST_IN_BACKGROUND: usize = 8;
/// How sharply a token prefers its best partner, in [`Nearness::share`].
const SHARPNESS: f32 = 18.0;

/// The mean and the standard deviation of some values.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    pub mean: f32,
    deviation: f32,
}

impl Spread {
    pub fn of(values: impl Iterator<Item = f32> + Clone) -> Self {
        let count = values.clone().count().max(1) as f32;
        let mean = values.clone().sum::<f32>() / count;
        let variance = values.map(|value| (value - mean).powi(2)).sum::<f32>() / count;
        Self { mean, deviation: variance.sqrt().max(0.01) }
    }

    /// A low estimate of what the best of a few dozen unrelated values reaches.
    pub fn usual_best(self) -> f32 {
        self.mean + 1.5 * self.deviation
    }

    /// The z-score of a value: by how many standard deviations it exceeds the mean.
    pub fn standard(self, value: f32) -> f32 {
        (value - self.mean) / self.deviation
    }
}

/// How near a memory's text is to the query.
pub struct Nearness {
    pub cosine: f32,
    /// How well the query's tokens find partners in the memory, the rare ones counting most.
    pub tokens: f32,
    /// The log of the share of the query's tokens that this memory wins against the background.
    pub share: f32,
    /// How much better than the background the memory matches two of the query's tokens, taking the two
    /// largest gains.
    pub peak: f32,
    /// The memory's mean cosine with the background, which is high for a memory that resembles everything.
    pub hubness: f32,
}

/// How near a note's cues are to the query.
pub struct CueNearness {
    pub best_cosine: f32,
    pub mean_cosine: f32,
    /// The best token match of any cue.
    pub tokens: f32,
    pub hubness: f32,
}

/// An embedded query, and how near it is to a sample of memories called the background.
pub struct Meaning<'a> {
    pub lens: &'a Lens<'a>,
    pub query: Embedding<'a>,
    pub background: Vec<Embedding<'a>>,
    pub cosines: Spread,
    pub tokens: Spread,
    /// For each token of the query: its mean match with the background, and the sum of the softmax over those
    /// matches.
    token_baselines: Vec<(f32, f32)>,
}

impl<'a> Meaning<'a> {
    /// Draws the background from `nearest` and `population`. A small store is filled up with the encoder's
    /// stock sentences.
    pub fn new(lens: &'a Lens<'a>, query: &'a Encoded, nearest: &[MemoryId], population: &[Members]) -> Self {
        let mut ids: Vec<MemoryId> = nearest.iter().take(NEAREST_IN_BACKGROUND).copied().collect();
        let mut sample = Members::sample(population, BACKGROUND);
        sample.retain(|id| !ids.contains(id));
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

    /// The vector of a memory's text, or that of a cue which is nearer to the query.
    pub fn nearest_side(&self, id: MemoryId) -> Option<Embedding<'a>> {
        self.lens.vectors.with_cues(id).max_by(|a, b| self.query.cosine(a).total_cmp(&self.query.cosine(b)))
    }

    /// The query's cosine with a memory, and how well their tokens match.
    pub fn similarity_to(&self, memory: &Embedding) -> (f32, f32) {
        (self.query.cosine(memory), self.query.weighted_mean(self.query.match_tokens(memory)))
    }

    /// Returns `None` for a memory that has no vector yet.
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
            hubness: self.hubness(&memory),
        })
    }

    /// A vector's mean cosine with the background.
    pub fn hubness(&self, own: &Embedding) -> f32 {
        self.background.iter().map(|other| own.cosine(other)).sum::<f32>()
            / self.background.len().max(1) as f32
    }

    /// Returns `None` for a memory without cues.
    pub fn cue_nearness(&self, id: MemoryId) -> Option<CueNearness> {
        let cues = self.lens.vectors.with_cues(id).skip(1);
        let each: Vec<_> = cues.map(|cue| (self.similarity_to(&cue), cue)).collect();
        let ((best_cosine, _), best) = each.iter().max_by(|(a, _), (b, _)| a.0.total_cmp(&b.0))?;
        Some(CueNearness {
            best_cosine: *best_cosine,
            mean_cosine: each.iter().map(|((cosine, _), _)| cosine).sum::<f32>() / each.len() as f32,
            tokens: each.iter().map(|((_, tokens), _)| *tokens).fold(0.0, f32::max),
            hubness: self.hubness(best),
        })
    }
}

/// The nearest memories of a class, best first.
pub fn nearest(lens: &Lens, class: Class, query: &Encoded, count: usize) -> Vec<MemoryId> {
    // The first scan compares only the signs of the vectors, and each exact cosine after it may cost a page
    // fault. Notes are worth a longer shortlist than bulk.
    let shortlist = if class == Class::Notes { 128 } else { 24 };
    lens.vectors.nearest(&lens.known[class as usize], &query.view(), count, shortlist.max(3 * count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_z_score_counts_deviations_from_the_mean() {
        let spread = Spread::of([1.0, 5.0].into_iter());
        assert_eq!([spread.standard(3.0), spread.standard(7.0), spread.standard(1.0)], [0.0, 2.0, -1.0]);
    }

    #[test]
    fn an_empty_or_uniform_background_gives_finite_scores() {
        for values in [&[][..], &[0.4, 0.4]] {
            assert!(Spread::of(values.iter().copied()).standard(0.9).is_finite());
        }
    }
}
