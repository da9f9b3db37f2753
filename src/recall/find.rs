//! Finds all memories that match what a person types into a list's filter. Unlike a ranking, which always has a
//! best result, this finds nothing for nonsense.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::corpus::Corpus;
use super::lexical::Lexical;
use super::search::Hit;
use crate::engine::Engine;
use crate::graph::entity;
use crate::index::{Part, Section, Words, definition_term};
use crate::model::memory::MemoryId;
use crate::model::{Keyed, Memory, Time};
use crate::store::{Filter, Shelf};
use crate::text::analyze::{fold, terms};

/// A ranked hit matches with this share of the query's words, the rare ones counting most.
const MOST_WORDS: f32 = 0.5;
/// A hit matches from this cosine on, whatever its words. The second number holds for a query of which no word
/// is known: random letters reached 0.5 against indexed code.
const NEAR: (f32, f32) = (0.45, 0.6);
/// A word that is still being typed stands for at most this many words, once it has this many letters.
const MAX_ENDINGS: usize = 50;
const MIN_START_CHARS: usize = 3;
const MIN_STEM_CHARS: usize = 5;
const MAX_SUFFIX_BYTES: usize = 4;

/// How a memory matches. The closer way comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Id,
    Tag,
    Definition,
    Name,
    Words,
    Meaning,
}

pub struct Match {
    pub id: MemoryId,
    pub created_at: Time,
    pub way: Way,
    /// The memory's place among the ranked hits, if it is one of them.
    pub rank: Option<usize>,
}

/// `ranked` has the best hits of a search for the same query and filter.
pub fn all(engine: &Engine, query: &str, filter: &Filter, ranked: &[Hit]) -> Result<Vec<Match>> {
    let store = engine.store()?;
    let ways = if filter.shelf == Shelf::Live && !terms(query).is_empty() {
        in_index(engine, query, filter, ranked)?
    } else {
        in_store(engine, query, filter)?
    };
    let ids: Vec<MemoryId> = ways.keys().copied().collect();
    let ranks: HashMap<MemoryId, usize> = ranked.iter().map(|hit| hit.memory.id).zip(0..).collect();
    let mut found = Vec::new();
    for (created_at, id) in store.dated_among(filter, &ids)? {
        found.push(Match { id, created_at, way: ways[&id], rank: ranks.get(&id).copied() });
    }
    // An id names one memory, so it is found whatever the filter. Shorter ends of ids are also words.
    let named = if query.len() >= 8 { store.memory_named(query).ok() } else { store.memory_by_ref(query)? };
    if let Some(Memory { id, created_at, .. }) = named {
        found.retain(|other| other.id != id);
        found.push(Match { id, created_at, way: Way::Id, rank: Some(0) });
    }
    Ok(found)
}

fn holders(words: &Words, sections: &[Section], term: &str) -> Result<Vec<MemoryId>> {
    Ok(words.postings(sections, term)?.iter().map(|posting| posting.id).collect())
}

/// The memories that have every word of the query, and whether any word is known at all.
fn with_every_word(words: &Words, sections: &[Section], query: &str) -> Result<(Vec<MemoryId>, bool)> {
    let lexical = Lexical::within(words, sections, query, true)?;
    let (mut common, mut is_known): (Option<HashSet<MemoryId>>, bool) = (None, false);
    for (n, term) in lexical.terms.iter().enumerate() {
        let mut spellings: Vec<String> = term.spellings.iter().map(|(text, _)| text.clone()).collect();
        if n + 1 == lexical.terms.len()
            && !spellings.contains(&term.text)
            && term.text.chars().count() >= MIN_START_CHARS
        {
            spellings.extend(words.terms(sections, &term.text, |_| true)?.into_iter().take(MAX_ENDINGS));
            // The typing may have passed the end of the word's stem, as "escalati" has that of "escal".
            let shorter = term.text.char_indices().map(|(at, _)| at).skip(MIN_STEM_CHARS);
            for end in shorter.filter(|end| term.text.len() - end <= MAX_SUFFIX_BYTES) {
                if words.frequency(sections, &term.text[..end])? > 0 {
                    spellings.push(term.text[..end].to_owned());
                }
            }
        }
        is_known |= !spellings.is_empty();
        let mut ids = HashSet::new();
        for spelling in &spellings {
            let held = holders(words, sections, spelling)?.into_iter();
            ids.extend(held.filter(|id| common.as_ref().is_none_or(|common| common.contains(id))));
        }
        common = Some(ids);
    }
    Ok((common.into_iter().flatten().collect(), is_known))
}

fn in_index(engine: &Engine, query: &str, filter: &Filter, ranked: &[Hit]) -> Result<HashMap<MemoryId, Way>> {
    let store = engine.store()?;
    let corpus = Corpus::without_vectors(engine, &filter.scope, &[Part::Bulk, Part::Code])?;
    let (words, sections) = (&corpus.words, corpus.all_sections());
    let (worded, is_known) = with_every_word(words, &sections, query)?;
    let least_cosine = if is_known { NEAR.0 } else { NEAR.1 };
    let near = ranked.iter().filter(|hit| hit.signal("bm25") >= MOST_WORDS || hit.cosine() >= least_cosine);

    // A tag's words are in the index.
    let tagged = Filter { tag: Some(query.trim_start_matches('#').to_owned()), ..filter.clone() };
    let tagged = store.dated_among(&tagged, &worded)?;
    let named = words.with_start(&sections, &entity::start_of_terms(&entity::name_of(query)))?;
    let values = store.unarchived_values_anywhere(&Keyed::normal_key(query))?;

    // A later way is closer, and takes the place of an earlier one.
    let mut ways = HashMap::new();
    ways.extend(near.map(|hit| (hit.memory.id, Way::Meaning)));
    ways.extend(worded.into_iter().map(|id| (id, Way::Words)));
    ways.extend(named.into_iter().map(|id| (id, Way::Name)));
    ways.extend(
        holders(words, &sections, &definition_term(query))?.into_iter().map(|id| (id, Way::Definition)),
    );
    ways.extend(tagged.into_iter().map(|(_, id)| (id, Way::Tag)));
    ways.extend(values.into_iter().map(|id| (id, Way::Id)));
    Ok(ways)
}

fn has_as_whole_words(text: &str, phrase: &str) -> bool {
    text.match_indices(phrase).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + phrase.len()..].starts_with(char::is_alphanumeric)
    })
}

/// Reads every memory, because the index lacks either their shelf or words as common as the query's.
fn in_store(engine: &Engine, query: &str, filter: &Filter) -> Result<HashMap<MemoryId, Way>> {
    let (wanted, phrase) = (terms(query), fold(query));
    let mut ways = HashMap::new();
    engine.store()?.each(filter, |memory| {
        let text = format!("{} {}", memory.text, memory.tags.join(" "));
        let folded = fold(&text);
        // Stemming is slow, so it is left for the texts that have the start of each word.
        let has_words = || {
            let has_start = |term: &String| folded.contains(crate::text::head(term, 3));
            wanted.iter().all(has_start) && {
                let held = terms(&text);
                wanted.iter().all(|term| held.contains(term))
            }
        };
        if memory.tags.iter().any(|tag| fold(tag) == phrase.trim_start_matches('#')) {
            ways.insert(memory.id, Way::Tag);
        } else if folded.contains(&phrase) && (!wanted.is_empty() || has_as_whole_words(&folded, &phrase)) {
            ways.insert(memory.id, Way::Name);
        } else if !wanted.is_empty() && has_words() {
            ways.insert(memory.id, Way::Words);
        }
        Ok(())
    })?;
    Ok(ways)
}
