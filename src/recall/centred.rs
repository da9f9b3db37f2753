//! Cosines that are measured after moving the origin towards the mean vector of the store.
//!
//! A bland text lies close to that mean, and so resembles every query. Moving the origin takes that advantage
//! away.

use super::meaning::{Meaning, Spread};
use crate::embed::Embedding;

/// The origin moves this share of the way to the background's mean. Moving it all the way would also hide the
/// store's main topic.
const PULL: f32 = 0.7;

pub struct Centred {
    /// The dot product of the query and the background's mean.
    query_hubness: f32,
    /// The dot product of the background's mean with itself.
    mean_square: f32,
    spread: Spread,
}

impl Centred {
    pub fn new(meaning: &Meaning) -> Self {
        let hubness = Spread::of(meaning.background.iter().map(|other| meaning.hubness(other)));
        let mut centred = Self {
            query_hubness: meaning.cosines.mean,
            mean_square: hubness.mean,
            spread: Spread::default(),
        };
        let cosines: Vec<f32> =
            meaning.background.iter().map(|other| centred.cosine(meaning, other)).collect();
        centred.spread = Spread::of(cosines.into_iter());
        centred
    }

    /// The cosine of the query and a memory, after `PULL` times the mean is subtracted from both.
    fn cosine(&self, meaning: &Meaning, memory: &Embedding) -> f32 {
        let product = |plain: f32, hubness: f32, other_hubness: f32| {
            plain - PULL * (hubness + other_hubness) + PULL * PULL * self.mean_square
        };
        let (asked, own) = (self.query_hubness, meaning.hubness(memory));
        let lengths = (product(1.0, asked, asked) * product(1.0, own, own)).max(1e-6).sqrt();
        product(meaning.query.cosine(memory), asked, own) / lengths
    }

    /// By how many standard deviations the memory is nearer to the query than the background is.
    pub fn lead(&self, meaning: &Meaning, memory: &Embedding) -> f32 {
        self.spread.standard(self.cosine(meaning, memory))
    }
}
