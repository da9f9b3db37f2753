//! Estimates the chance that a rule concerns an act, by a network with one hidden layer over their [`Signs`].
//!
//! `benches/guard.py` fits the weights and describes their file.

use super::signs::Signs;

const WEIGHTS: &[u8] = include_bytes!("../../rules/guard.bin");
pub const SIGNS: usize = 4096;
const HIDDEN: usize = 48;
/// A weight of the first layer is stored as a signed byte, which counts steps of this size.
const STEP: f32 = 1.0 / 128.0;

pub fn chance(signs: &Signs) -> f32 {
    let (first, second) = WEIGHTS.split_at(SIGNS * HIDDEN);
    let mut hidden = [0.0; HIDDEN];
    for sign in &signs.0 {
        let row = &first[sign * HIDDEN..][..HIDDEN];
        for (sum, weight) in hidden.iter_mut().zip(row) {
            *sum += STEP * f32::from(weight.cast_signed());
        }
    }
    let weights = second.as_chunks::<4>().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
    let odds: f32 =
        weights.zip(hidden.iter().chain(&[1.0])).map(|(weight, value)| weight * value.max(0.0)).sum();
    1.0 / (1.0 + (-odds).exp())
}
