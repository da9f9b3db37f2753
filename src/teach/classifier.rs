//! Whether a text states a rule, a fact or neither: a linear model over its words and, where the
//! multilingual encoder is installed, a middle layer of that, which still knows mood and tense.
//!
//! `benches/capture.py` fits the weights and describes their file.

use super::cues::{self, ALWAYS, HENCEFORTH, REMEMBER};
use crate::embed::{Encoder, Model};
use crate::engine::Engine;
use crate::model::stable_hash;
use crate::text::analyze::{fold, is_unspaced};

const WEIGHTS: &[u8] = include_bytes!("../../rules/capture.bin");
const BUCKETS: usize = 1 << 15;
/// A bucket's weight is a signed byte, in these steps.
const STEP: f32 = 1.0 / 32.0;
/// Where the words alone give less, the encoder is not run.
const WORTH_ENCODING: f32 = 0.04;
/// Words alone are right less often, so they must be surer.
const WORDS_ALONE_PENALTY: f32 = 1.0;

#[derive(Clone, Copy, serde::Serialize)]
pub struct Chances {
    pub rule: f32,
    pub fact: f32,
}

impl Chances {
    fn new([rule, fact]: [f32; 2]) -> Self {
        let (rule, fact) = (rule.min(30.0).exp(), fact.min(30.0).exp());
        Self { rule: rule / (1.0 + rule + fact), fact: fact / (1.0 + rule + fact) }
    }

    pub fn either(self) -> f32 {
        self.rule + self.fact
    }
}

/// Words, marks and ideographs, their pairs, and the ends of long words. Bucket 0 is the bias.
pub fn buckets(text: &str) -> Vec<usize> {
    let folded = fold(text).replace('’', "'");
    let mut pieces = vec!["^"];
    let mut rest = folded.trim_start();
    while let Some(first) = rest.chars().next() {
        let is_letter = |c: char| c.is_alphanumeric() && !is_unspaced(c);
        let length = rest.find(|c| !is_letter(c)).unwrap_or(rest.len()).max(first.len_utf8());
        pieces.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    pieces.push("$");
    let mut features: Vec<String> = pieces.windows(2).map(|pair| pair.join(" ")).collect();
    for piece in &pieces[1..pieces.len() - 1] {
        let letters: Vec<char> = piece.chars().collect();
        features.push((*piece).to_owned());
        if letters.len() > 5 {
            features.push(letters[..5].iter().chain(&['*']).collect());
            features.push(['*'].iter().chain(&letters[letters.len() - 3..]).collect());
        }
    }
    let roles = cues::roles(text);
    for role in [REMEMBER, HENCEFORTH, ALWAYS] {
        let place = roles
            .iter()
            .position(|roles| roles & role != 0)
            .map(|at| if at == 0 { "first" } else { "later" });
        // Three buckets each, so that the ridge holds them back less than single words.
        features.extend(
            place.into_iter().flat_map(|place| (0..3).map(move |copy| format!("<{role} {place} {copy}"))),
        );
    }
    let hashed = features.iter().map(|feature| 1 + (stable_hash(feature) >> 20) as usize % (BUCKETS - 1));
    let mut buckets: Vec<usize> = hashed.chain([0]).collect();
    buckets.sort_unstable();
    buckets.dedup();
    buckets
}

pub fn vector(engine: &Engine, text: &str) -> Option<Vec<f32>> {
    engine.encoders().get(Model::Multilingual).and_then(Encoder::mapped)?.middle_mean(text).ok()
}

pub fn chances(engine: &Engine, text: &str) -> Chances {
    let buckets = buckets(text);
    let by_words = |column: usize| {
        buckets.iter().map(|bucket| STEP * f32::from(WEIGHTS[4 * bucket + column].cast_signed())).sum::<f32>()
    };
    let alone = [by_words(0), by_words(1)];
    let is_worth_it = Chances::new(alone).either() >= WORTH_ENCODING && !engine.deadline.has_passed();
    let Some(vector) = is_worth_it.then(|| vector(engine, text)).flatten() else {
        return Chances::new(alone.map(|odds| odds - WORDS_ALONE_PENALTY));
    };
    let dense = WEIGHTS[4 * BUCKETS..].as_chunks::<4>().0;
    let by_vector = |class: usize| {
        let weights = dense.iter().skip(class).step_by(2).map(|bytes| f32::from_le_bytes(*bytes));
        weights.zip(vector.iter().chain(&[1.0])).map(|(weight, value)| weight * value).sum::<f32>()
    };
    Chances::new([0, 1].map(|class| by_words(2 + class) + by_vector(class)))
}
