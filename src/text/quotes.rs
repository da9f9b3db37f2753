//! Finds given texts inside another and cuts them out. Case, spacing and punctuation do not count.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use super::analyze::is_unspaced;
use crate::model::stable_hash;

/// This mark stands where a quote was.
pub const MARK: &str = "[erased]";
/// A shorter text turns up by chance in what has nothing to do with it.
pub const MIN_TELLING_BYTES: usize = 12;
/// pmb shortens no text to more words than these.
const MAX_SHORTENED_WORDS: usize = 1000;
const HASH_BASE: u64 = 0x9e37_79b9_7f4a_7c15;

/// Recognises a quote without keeping its words.
#[derive(Clone, Copy)]
pub struct Fingerprint {
    pub words: u32,
    pub hash: u64,
}

/// A text as its words in lower case, with one space after each.
struct Words {
    plain: String,
    /// Where each word stands in the original text, and where it starts in `plain`.
    places: Vec<(Range<usize>, usize)>,
    /// The hash of the first n words is at position n, so that the hash of any run takes one step.
    hashes: Vec<u64>,
}

impl Words {
    fn of(text: &str) -> Self {
        let mut spans: Vec<Range<usize>> = Vec::new();
        let mut is_open = false;
        for (at, c) in text.char_indices() {
            let continues = c.is_alphanumeric() && !is_unspaced(c);
            match spans.last_mut() {
                Some(last) if is_open && continues => last.end = at + c.len_utf8(),
                _ if c.is_alphanumeric() => spans.push(at..at + c.len_utf8()),
                _ => {}
            }
            is_open = continues;
        }
        let mut words = Self { plain: String::new(), places: Vec::new(), hashes: vec![0] };
        let mut hash = 0_u64;
        for span in spans {
            let word = text[span.clone()].to_lowercase();
            hash = hash.wrapping_mul(HASH_BASE).wrapping_add(stable_hash(&word));
            words.hashes.push(hash);
            words.places.push((span, words.plain.len()));
            words.plain += &word;
            words.plain.push(' ');
        }
        words
    }

    fn original(&self, run: Range<usize>) -> Range<usize> {
        self.places[run.start].0.start..self.places[run.end - 1].0.end
    }

    fn plain(&self, run: Range<usize>) -> &str {
        let end = self.places.get(run.end).map_or(self.plain.len(), |place| place.1);
        self.plain[self.places[run.start].1..end].trim_end()
    }
}

/// Whether anything but marks is left of a text.
pub fn has_other_words(text: &str) -> bool {
    text.replace(MARK, "").contains(char::is_alphanumeric)
}

pub fn have_same_words(a: &str, b: &str) -> bool {
    Words::of(a).plain == Words::of(b).plain
}

fn has_one_that_starts_with(texts: &BTreeSet<String>, start: &str) -> bool {
    let from_start = (std::ops::Bound::Included(start), std::ops::Bound::Unbounded);
    texts.range::<str, _>(from_start).next().is_some_and(|text| text.starts_with(start))
}

#[derive(Default)]
pub struct Quotes {
    /// The hashes of the quotes, by their number of words.
    hashes: BTreeMap<u32, HashSet<u64>>,
    texts: BTreeSet<String>,
    vocabulary: BTreeSet<String>,
}

impl Quotes {
    /// These quotes are found only where they stand whole.
    pub fn from_fingerprints(fingerprints: impl IntoIterator<Item = Fingerprint>) -> Self {
        let mut quotes = Self::default();
        for fingerprint in fingerprints {
            quotes.hashes.entry(fingerprint.words).or_default().insert(fingerprint.hash);
        }
        quotes
    }

    pub fn add(&mut self, text: &str) {
        let words = Words::of(text);
        let count = words.places.len();
        if count > 0 {
            self.hashes.entry(count as u32).or_default().insert(words.hashes[count]);
            self.vocabulary.extend(words.plain.split_whitespace().map(str::to_owned));
            self.texts.insert(words.plain);
        }
    }

    pub fn fingerprints(&self) -> Vec<Fingerprint> {
        let mut fingerprints = Vec::new();
        for (&words, hashes) in &self.hashes {
            fingerprints.extend(hashes.iter().map(|&hash| Fingerprint { words, hash }));
        }
        fingerprints
    }

    /// Whether each word of `text` is a word of the quotes, or the stem of one.
    pub fn have_words_of(&self, text: &str) -> bool {
        Words::of(text).plain.split_whitespace().all(|word| has_one_that_starts_with(&self.vocabulary, word))
    }

    fn find_whole(&self, words: &Words) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for (&count, hashes) in self.hashes.range(..=words.places.len() as u32) {
            let shift = HASH_BASE.wrapping_pow(count);
            for (start, end) in (count as usize..words.hashes.len()).enumerate() {
                if hashes.contains(&words.hashes[end].wrapping_sub(words.hashes[start].wrapping_mul(shift))) {
                    found.push(words.original(start..end));
                }
            }
        }
        found
    }

    /// Finds the starts of quotes that break off at an ellipsis, as they do where pmb has shortened a text.
    fn find_shortened(&self, text: &str, words: &Words) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for (ellipsis, _) in text.match_indices('…') {
            let end = words.places.partition_point(|place| place.0.end <= ellipsis);
            let starts_a_quote = |start: &usize| {
                let run = words.plain(*start..end);
                run.len() >= MIN_TELLING_BYTES && has_one_that_starts_with(&self.texts, run)
            };
            if let Some(start) = (end.saturating_sub(MAX_SHORTENED_WORDS)..end).find(starts_a_quote) {
                found.push(words.original(start..end));
            }
        }
        found
    }

    /// Replaces each quote in `text` with the mark, and returns whether there was one.
    pub fn cut(&self, text: &mut String) -> bool {
        if self.hashes.is_empty() {
            return false;
        }
        let words = Words::of(text);
        let mut found = self.find_whole(&words);
        found.extend(self.find_shortened(text, &words));
        if found.is_empty() {
            return false;
        }
        found.sort_by_key(|span| span.start);
        let (mut rest, mut done) = (String::new(), 0);
        for span in found {
            if span.start >= done {
                rest += &text[done..span.start];
                rest += MARK;
            }
            done = done.max(span.end);
        }
        *text = rest + &text[done..];
        true
    }

    pub fn without(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.cut(&mut text);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_and_shortened_quotes_are_cut_and_parts_of_words_are_not() {
        for (quote, text, expected) in [
            ("Run the tests.", "fix it, RUN  the\ntests now", "fix it, [erased] now"),
            ("Run the tests", "rerun the tests", "rerun the tests"),
            ("Run the tests", "run the testsuite", "run the testsuite"),
            ("The vault code is 4711", "Asked: the vault code i… Done", "Asked: [erased]… Done"),
            ("The vault code is 4711", "Open the…", "Open the…"),
            ("密码是青蛙", "记住密码是青蛙。", "记住[erased]。"),
            ("a a", "a a a b", "[erased] b"),
            ("…", "…", "…"),
        ] {
            let mut quotes = Quotes::default();
            quotes.add(quote);
            assert_eq!(quotes.without(text), expected);
        }
    }
}
