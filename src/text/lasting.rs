//! Decides whether a sentence states something that lasts. A linear model reads the sentence's words and, if
//! the encoder is installed, its middle layer, which still shows mood and tense.
//!
//! `benches/capture.py` fits the weights and describes their file.

use super::analyze::{fold, is_unspaced};
use super::marks::{self, ALWAYS, ASKING, CUSTOM, HENCEFORTH, NORM, PASSING, REMEMBER};
use super::typed::states_nothing;
use crate::model::stable_hash;

const WEIGHTS: &[u8] = include_bytes!("../../rules/capture.bin");
const BUCKETS: usize = 1 << 15;
/// The classes are rule, fact and decision. Each one's odds are relative to "holds nothing lasting".
const CLASSES: usize = 3;
/// A bucket's weight is stored as a signed byte, which counts steps of this size.
const STEP: f32 = 1.0 / 32.0;

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Chances {
    pub rule: f32,
    pub fact: f32,
    /// A decision, a correction or a failed approach. These can be put into words only with the conversation.
    pub decision: f32,
}

impl Chances {
    fn new(log_odds: [f32; CLASSES]) -> Self {
        let [rule, fact, decision] = log_odds.map(|odds| odds.min(30.0).exp());
        let total = 1.0 + rule + fact + decision;
        Self { rule: rule / total, fact: fact / total, decision: decision / total }
    }

    /// The chance that the sentence can be stored as it stands.
    pub fn stands_alone(self) -> f32 {
        self.rule + self.fact
    }

    pub fn lasts(self) -> f32 {
        self.rule + self.fact + self.decision
    }
}

crate::model::named_enum! {
    /// How plainly a sentence says that it holds beyond the task at hand.
    Wording "wording" {
        /// "From now on…", "Never…" or "We use…".
        Plain = "plain",
        /// Such a word stands elsewhere in the sentence, and may mean something else there.
        Hinted = "hinted",
        Unmarked = "unmarked",
    }
}

pub fn wording(sentence: &str) -> Wording {
    // In a script without spaces, the first "word" is a whole clause.
    let opens_so = !sentence.starts_with(is_unspaced) && marks::opens_with(sentence, ALWAYS | CUSTOM, 2);
    if opens_so || marks::has_mark(sentence, HENCEFORTH) {
        Wording::Plain
    } else if marks::has_mark(sentence, REMEMBER | ALWAYS | CUSTOM | NORM) {
        Wording::Hinted
    } else {
        Wording::Unmarked
    }
}

/// Whether a sentence may be stored for use at once, and not only as a draft. A question, a lead-in and an
/// order "for now" may not, whatever the model makes of them.
pub fn may_go_live(sentence: &str) -> bool {
    !states_nothing(sentence)
        && !marks::opens_with(sentence, ASKING, 2)
        && !marks::has_mark(sentence, PASSING)
}

/// The features that tell a pasted review or log from what a person types, in any language: the text's
/// length, its identifiers, and a tidy start and end. Each feature takes three buckets, so that the ridge
/// penalty shrinks its weight less.
fn shape(text: &str) -> Vec<String> {
    let is_code = |word: &&str| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric());
        word.is_ascii()
            && (word.contains(['_', '(', '/', '.']) || word.chars().skip(1).any(char::is_uppercase))
    };
    let names = text.split_whitespace().filter(is_code).count().min(3);
    let is_tidy = text.starts_with(char::is_uppercase) && text.ends_with('.');
    let shapes = [format!("length {}", (text.len() / 40).min(6)), format!("names {names} tidy {is_tidy}")];
    shapes.iter().flat_map(|shape| (0..3).map(move |copy| format!("<{shape} {copy}"))).collect()
}

/// Hashes the text's features into buckets. The features are words, punctuation marks and ideographs, their
/// pairs, and both ends of long words. Bucket 0 is the bias.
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
    features.extend(shape(text));
    let roles = marks::roles(text);
    for role in [REMEMBER, HENCEFORTH, ALWAYS, CUSTOM, PASSING] {
        let has_role = |roles: &u32| roles & role != 0 || (role == CUSTOM && roles & NORM != 0);
        if let Some(at) = roles.iter().position(has_role) {
            let place = if at == 0 { "first" } else { "later" };
            // A role takes three buckets, so that the ridge penalty shrinks it less than a single word.
            features.extend((0..3).map(|copy| format!("<{role} {place} {copy}")));
        }
    }
    let hashed = features.iter().map(|feature| 1 + (stable_hash(feature) >> 20) as usize % (BUCKETS - 1));
    let mut buckets: Vec<usize> = hashed.chain([0]).collect();
    buckets.sort_unstable();
    buckets.dedup();
    buckets
}

fn sum_of(buckets: &[usize], column: usize) -> f32 {
    buckets.iter().map(|bucket| STEP * f32::from(WEIGHTS[2 * CLASSES * bucket + column].cast_signed())).sum()
}

pub fn by_words(sentence: &str) -> Chances {
    let buckets = buckets(sentence);
    Chances::new(std::array::from_fn(|class| sum_of(&buckets, class)))
}

/// `vector` is the mean of the sentence's tokens after the encoder's middle layer.
pub fn by_words_and_meaning(sentence: &str, vector: &[f32]) -> Chances {
    let buckets = buckets(sentence);
    let dense = WEIGHTS[2 * CLASSES * BUCKETS..].as_chunks::<4>().0;
    let by_vector = |class: usize| {
        let weights = dense.iter().skip(class).step_by(CLASSES).map(|bytes| f32::from_le_bytes(*bytes));
        weights.zip(vector.iter().chain(&[1.0])).map(|(weight, value)| weight * value).sum::<f32>()
    };
    Chances::new(std::array::from_fn(|class| sum_of(&buckets, CLASSES + class) + by_vector(class)))
}
