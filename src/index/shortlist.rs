//! The memories whose signs are nearest to a query's.

use crate::embed::{Kernel, Signs};
use crate::model::memory::MemoryId;

/// The list is pruned this often, because touching new pages of RAM costs more than the scan does.
const SCANNED_AT_ONCE: usize = 1024;

/// A tie goes to the lower id, so the order in which memories are offered makes no difference.
pub(super) struct Shortlist {
    pub query: Signs,
    length: usize,
    kept: Vec<(u32, MemoryId)>,
    farthest: u32,
}

impl Shortlist {
    pub fn new(query: Signs, length: usize) -> Self {
        Self { query, length, kept: Vec::new(), farthest: u32::MAX }
    }

    /// Offers some memories. `read` gives an item's id and its signs, and one without signs is always kept.
    /// `counts` is asked only about the few that are near enough.
    #[inline(always)]
    pub fn scan<'a, T>(
        &mut self,
        items: &'a [T],
        read: impl Fn(&'a T) -> (MemoryId, Option<&'a Signs>),
        counts: impl Fn(MemoryId) -> bool,
    ) {
        for items in items.chunks(SCANNED_AT_ONCE) {
            let (query, farthest, kept) = (self.query, self.farthest, &mut self.kept);
            Kernel::best().run(
                #[inline(always)]
                || {
                    for item in items {
                        let (id, signs) = read(item);
                        let distance = signs.map_or(0, |signs| signs.distance(&query));
                        if distance <= farthest && counts(id) {
                            kept.push((distance, id));
                        }
                    }
                },
            );
            if self.kept.len() > self.length {
                self.farthest = self.kept.select_nth_unstable(self.length).1.0;
                self.kept.truncate(self.length);
            }
        }
    }

    /// Gives the ids in no order.
    pub fn ids(self) -> impl Iterator<Item = MemoryId> {
        self.kept.into_iter().map(|(_, id)| id)
    }
}
