//! BM25 over the terms of a query.

use std::collections::HashMap;

use anyhow::Result;

use super::corpus::Corpus;
use crate::index::{Section, Words};
use crate::model::memory::MemoryId;
use crate::text::analyze;

const K1: f32 = 1.2;
const B: f32 = 0.5;
/// Memories are a sentence or two, so a constant serves for their mean length.
const USUAL_LENGTH: f32 = 20.0;
/// This many memories are added to every store's size, so that a word can be rare even in a tiny store.
const UNSEEN_MEMORIES: f32 = 20.0;
const MAX_TERMS: usize = 64;
/// Shorter words are not corrected, because one typo turns them into too many other words.
const MIN_TYPO_CHARS: usize = 5;
const TYPO_CREDIT: f32 = 0.8;

pub struct Term {
    pub text: String,
    /// The spellings to match, each with its credit: the term itself or, if no memory has it, the indexed
    /// terms that are one typo away.
    pub spellings: Vec<(String, f32)>,
    /// The inverse document frequency, as a share of that of a word which one memory has.
    pub rarity: f32,
    frequency: usize,
}

/// The terms of one query, weighed against some sections of the word index.
pub struct Lexical<'a> {
    words: &'a Words,
    sections: &'a [Section],
    pub terms: Vec<Term>,
    /// How many memories the sections hold.
    pub size: usize,
}

impl<'a> Lexical<'a> {
    pub fn new(corpus: &'a Corpus, sections: &'a [Section], query: &str) -> Result<Self> {
        Self::spelled(corpus, sections, query, corpus.uses("typos"))
    }

    /// Like [`Self::new`], but the caller decides whether near spellings count.
    pub fn spelled(
        corpus: &'a Corpus,
        sections: &'a [Section],
        query: &str,
        allows_typos: bool,
    ) -> Result<Self> {
        Self::within(&corpus.words, sections, query, allows_typos)
    }

    pub fn within(
        words: &'a Words,
        sections: &'a [Section],
        query: &str,
        allows_typos: bool,
    ) -> Result<Self> {
        let size = words.frequency(sections, "")?;
        let idf =
            |frequency: usize| ((size as f32 + UNSEEN_MEMORIES + 1.0) / (frequency.max(1) as f32 + 0.5)).ln();
        let mut terms: Vec<Term> = Vec::new();
        for text in analyze::terms(query) {
            if terms.len() == MAX_TERMS || terms.iter().any(|term| term.text == text) {
                continue;
            }
            let mut frequency = words.frequency(sections, &text)?;
            let mut spellings = Vec::new();
            if frequency > 0 {
                spellings.push((text.clone(), 1.0));
            }
            let may_be_typo = text.chars().count() >= MIN_TYPO_CHARS && text.chars().all(char::is_alphabetic);
            if frequency == 0 && may_be_typo && allows_typos {
                // A near spelling has one typo, which comes after the first two letters.
                let is_near = |other: &str| {
                    other.len().abs_diff(text.len()) <= 2 && strsim::osa_distance(&text, other) == 1
                };
                for near in words.terms(sections, &text.chars().take(2).collect::<String>(), is_near)? {
                    frequency += words.frequency(sections, &near)?;
                    spellings.push((near, TYPO_CREDIT));
                }
            }
            terms.push(Term { text, spellings, frequency, rarity: (idf(frequency) / idf(1)).max(0.01) });
        }
        Ok(Self { words, sections, terms, size })
    }

    /// A memory that has each term once, at the usual length, scores about the sum of their rarities.
    pub fn scores(&self) -> Result<HashMap<MemoryId, f32>> {
        self.scores_within(usize::MAX)
    }

    /// Lists the rarest terms, for as long as they have at most so many postings between them. The terms that
    /// remain are too common to pick out a memory.
    pub fn rarest_within(&self, mut postings: usize) -> Vec<&Term> {
        let mut terms: Vec<&Term> = self.terms.iter().collect();
        terms.sort_by_key(|term| term.frequency);
        let mut rarest = Vec::new();
        for term in terms {
            let Some(left) = postings.checked_sub(term.frequency) else { break };
            postings = left;
            rarest.push(term);
        }
        rarest
    }

    /// Scores by [the rarest terms](Self::rarest_within) alone.
    pub fn scores_within(&self, postings: usize) -> Result<HashMap<MemoryId, f32>> {
        let mut scores = HashMap::new();
        for term in self.rarest_within(postings) {
            for (spelling, credit) in &term.spellings {
                for posting in self.words.postings(self.sections, spelling)? {
                    let count = posting.count as f32;
                    let damping = K1 * (1.0 - B + B * posting.length as f32 / USUAL_LENGTH);
                    *scores.entry(posting.id).or_default() +=
                        credit * term.rarity * count * (K1 + 1.0) / (count + damping);
                }
            }
        }
        Ok(scores)
    }

    /// The summed rarity of the query's terms that occur among `held`, the terms of a memory.
    pub fn matched(&self, held: &[String]) -> f32 {
        let credit = |term: &Term| {
            term.spellings.iter().find(|(text, _)| held.contains(text)).map(|(_, credit)| *credit)
        };
        self.terms.iter().map(|term| credit(term).unwrap_or(0.0) * term.rarity).sum()
    }

    pub fn total_rarity(&self) -> f32 {
        self.terms.iter().map(|term| term.rarity).sum()
    }
}

/// The ids of the `count` highest scores, the newer first in a tie.
pub fn best(scores: impl IntoIterator<Item = (MemoryId, f32)>, count: usize) -> Vec<MemoryId> {
    let mut ranked: Vec<_> = scores.into_iter().collect();
    let order = |a: &(MemoryId, f32), b: &(MemoryId, f32)| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0));
    if ranked.len() > count {
        ranked.select_nth_unstable_by(count, order);
        ranked.truncate(count);
    }
    ranked.sort_by(order);
    ranked.into_iter().map(|(id, _)| id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_come_first_and_the_newer_wins_a_tie() {
        let scores = [(1, 0.5), (2, 2.0), (3, 0.5), (4, -1.0)];
        assert_eq!(best(scores, 2), [2, 3]);
        assert_eq!(best(scores, 4), [2, 3, 1, 4]);
        assert_eq!(best(scores, 10), [2, 3, 1, 4]);
        assert!(best(scores, 0).is_empty());
        assert!(best([], 3).is_empty());
    }

    #[test]
    fn asking_for_fewer_gives_the_start_of_the_whole_ranking() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in 0..60 {
            let mut scores: Vec<_> = (0..size).map(|id| (id, f32::from(random.u8(..5)))).collect();
            let whole = best(scores.clone(), usize::MAX);
            for count in 0..=whole.len() {
                random.shuffle(&mut scores);
                assert_eq!(best(scores.clone(), count), whole[..count]);
            }
        }
    }
}
