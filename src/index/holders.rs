//! Many terms, each with the memories that have it, in three allocations.

use std::ops::Range;

use crate::model::memory::MemoryId;

#[derive(Default)]
pub struct Holders {
    text: String,
    ids: Vec<MemoryId>,
    /// Where each term and its ids are. A term may come several times, each with other ids.
    entries: Vec<(Range<usize>, Range<usize>)>,
}

impl Holders {
    /// A term without ids is left out.
    pub fn add(&mut self, term: &str, ids: impl IntoIterator<Item = MemoryId>) {
        let (term_start, ids_start) = (self.text.len(), self.ids.len());
        self.ids.extend(ids);
        if self.ids.len() > ids_start {
            self.text.push_str(term);
            self.entries.push((term_start..self.text.len(), ids_start..self.ids.len()));
        }
    }

    /// Puts the terms in order, and gives each one entry.
    pub fn sorted(mut self) -> Self {
        // The terms come in a few sorted runs, which this sort only has to merge.
        self.entries.sort_by_key(|(term, _)| &self.text.as_bytes()[term.clone()]);
        let mut joined = Self::default();
        for same in self.entries.chunk_by(|a, b| self.text[a.0.clone()] == self.text[b.0.clone()]) {
            let ids = same.iter().flat_map(|(_, ids)| &self.ids[ids.clone()]);
            joined.add(&self.text[same[0].0.clone()], ids.copied());
        }
        joined
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[MemoryId])> {
        self.entries.iter().map(|(term, ids)| (&self.text[term.clone()], &self.ids[ids.clone()]))
    }

    /// The ids of all terms together.
    pub fn into_ids(self) -> Vec<MemoryId> {
        self.ids
    }
}
