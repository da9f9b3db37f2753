//! A memory's own relevance to a query. BM25 and meaning are combined by their scores, not by their ranks.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::centred::Centred;
use super::corpus::Corpus;
use super::lexical::{self, Lexical};
use super::meaning::Meaning;
use crate::config::keys;
use crate::embed::Encoded;
use crate::model::memory::MemoryId;

/// The score for meaning takes this share from token matches, and the rest from the cosine.
const TOKEN_SHARE: f32 = 0.4;
/// A memory this many deviations above the others counts as much as one with every word.
pub const FULL_LEAD: f32 = 3.0;
/// This many of the best matches by words are embedded on the spot if the indexer has not reached them.
/// Otherwise every near miss that has a vector would outrank them.
const EMBEDDED_EARLY: usize = 5;

/// The relevance of one memory by itself, before its neighbours, date or importance count.
#[derive(Clone, Copy)]
pub struct Own {
    pub words: f32,
    pub meaning: f32,
    pub cosine: f32,
    pub total: f32,
    /// The part of `total` that comes from matching words.
    pub by_words: f32,
}

pub struct Relevance<'a> {
    words: HashMap<MemoryId, f32>,
    meaning: Option<(Meaning<'a>, Centred)>,
    early: HashMap<MemoryId, Encoded>,
    words_weight: f32,
    token_share: f32,
}

impl<'a> Relevance<'a> {
    pub fn new(corpus: &'a Corpus, query: &str, encoded: Option<&'a Encoded>) -> Result<Self> {
        let sections = corpus.all_sections();
        let lexical = Lexical::new(corpus, &sections, query)?;
        let mut words = lexical.scores()?;
        let full = lexical.total_rarity() + 1.0;
        for score in words.values_mut() {
            *score /= full;
        }
        let seen = corpus.lens.as_ref().zip(encoded);
        let has_tokens =
            corpus.uses("tokens") && encoded.is_some_and(|query| !query.view().tokens.is_empty());
        let mut early = HashMap::new();
        if let Some((lens, _)) = seen
            && lens.vectors.lags()
            && lens.encoder.is_quick()
        {
            let mut ids = lexical::best(words.iter().map(|(id, score)| (*id, *score)), EMBEDDED_EARLY);
            ids.retain(|id| lens.vectors.get(*id).is_none());
            for memory in corpus.memories(ids)? {
                early.insert(memory.id, lens.encoder.embed(&memory.search_text())?);
            }
        }
        Ok(Self {
            words,
            early,
            meaning: seen.map(|(lens, query)| {
                let meaning = Meaning::new(lens, query, &[], &lens.known);
                let centred = Centred::new(&meaning);
                (meaning, centred)
            }),
            words_weight: corpus.engine.config.get(keys::BM25_WEIGHT),
            token_share: if has_tokens { TOKEN_SHARE } else { 0.0 },
        })
    }

    /// Finds the best memories by words and by meaning. Meaning is searched in each class apart, so that bulk
    /// cannot drown the notes.
    pub fn candidates(&self, count: usize, allowed: Option<&HashSet<MemoryId>>) -> Vec<MemoryId> {
        let is_allowed = |id: &MemoryId| allowed.is_none_or(|allowed| allowed.contains(id));
        let mut ids = lexical::best(
            self.words.iter().map(|(id, score)| (*id, *score)).filter(|(id, _)| is_allowed(id)),
            count,
        );
        if let Some((Meaning { lens, query, .. }, _)) = &self.meaning {
            for known in &lens.known {
                let narrowed = allowed.map(|_| known.only(is_allowed));
                ids.extend(lens.vectors.nearest(narrowed.as_ref().unwrap_or(known), query, count, 4 * count));
            }
        }
        ids
    }

    pub fn of(&self, id: MemoryId) -> Own {
        let words = self.words.get(&id).copied().unwrap_or(0.0);
        // For a memory without a vector, the words stand in for the meaning.
        let by_words_alone = Own { words, meaning: 0.0, cosine: 0.0, total: words, by_words: words };
        let Some((meaning, centred)) = &self.meaning else { return by_words_alone };
        let Some(memory) = meaning.nearest_side(id).or_else(|| self.early.get(&id).map(Encoded::view)) else {
            return by_words_alone;
        };
        let (cosine, tokens) = meaning.similarity_to(&memory);
        let lead = (1.0 - self.token_share) * centred.lead(meaning, &memory)
            + self.token_share * meaning.tokens.standard(tokens);
        let cosine = meaning.lens.encoder.similarity(cosine);
        let meaning = lead / FULL_LEAD;
        let by_words = self.words_weight * words;
        Own { words, meaning, cosine, by_words, total: by_words + (1.0 - self.words_weight) * meaning }
    }
}
