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
        let hubness: Vec<f32> = meaning.background.iter().map(|other| meaning.hubness(other)).collect();
        let mut centred = Self {
            query_hubness: meaning.cosines.mean,
            mean_square: Spread::of(hubness.iter().copied()).mean,
            spread: Spread::default(),
        };
        let background = meaning.background.iter().zip(hubness);
        let cosines: Vec<f32> = background.map(|(other, own)| centred.cosine(meaning, other, own)).collect();
        centred.spread = Spread::of(cosines.into_iter());
        centred
    }

    /// The cosine of the query and a memory, after `PULL` times the mean is subtracted from both. `own` is the
    /// memory's hubness.
    fn cosine(&self, meaning: &Meaning, memory: &Embedding, own: f32) -> f32 {
        let product = |plain: f32, hubness: f32, other_hubness: f32| {
            plain - PULL * (hubness + other_hubness) + PULL * PULL * self.mean_square
        };
        let asked = self.query_hubness;
        let lengths = (product(1.0, asked, asked) * product(1.0, own, own)).max(1e-6).sqrt();
        product(meaning.query.cosine(memory), asked, own) / lengths
    }

    /// By how many standard deviations the memory is nearer to the query than the background is.
    pub fn lead(&self, meaning: &Meaning, memory: &Embedding) -> f32 {
        self.spread.standard(self.cosine(meaning, memory, meaning.hubness(memory)))
    }
}
