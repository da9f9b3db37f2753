//! The memories that a vector search covers.

use std::borrow::Cow;

use super::cells::Sorted;
use crate::model::memory::MemoryId;

/// In a small store every member is loose. In a large one most are left in their cells, and never listed.
#[derive(Clone, Default)]
pub struct Members {
    /// A search compares every one of these.
    pub(super) loose: Vec<MemoryId>,
    pub(super) sorted: Vec<Sorted>,
}

impl Members {
    fn len(&self) -> usize {
        self.loose.len() + self.sorted.iter().map(|section| section.rows().len()).sum::<usize>()
    }

    /// Lists the members that pass a test. They are all loose, so that a narrow filter finds all it allows.
    pub fn only(&self, passes: impl Fn(&MemoryId) -> bool) -> Self {
        let mut loose: Vec<MemoryId> = self.sorted.iter().flat_map(Sorted::ids).filter(&passes).collect();
        loose.extend(self.loose.iter().filter(|id| passes(id)));
        if !self.sorted.is_empty() {
            loose.sort_unstable();
        }
        Self { loose, sorted: Vec::new() }
    }

    /// Keeps only the `count` loose members that were stored around the time of `id`, and the sorted ones.
    pub fn around(&self, id: MemoryId, count: usize) -> Cow<'_, Self> {
        if self.loose.len() <= count {
            return Cow::Borrowed(self);
        }
        let place = self.loose.partition_point(|other| *other < id);
        let end = (place + count / 2).clamp(count, self.loose.len());
        Cow::Owned(Self { loose: self.loose[end - count..end].to_vec(), sorted: self.sorted.clone() })
    }

    /// Picks at most `count` members, at even steps through all the groups.
    pub fn sample(groups: &[Self], count: usize) -> Vec<MemoryId> {
        let total: usize = groups.iter().map(Self::len).sum();
        let count = count.min(total);
        (0..count).filter_map(|step| Self::at(groups, step * total / count)).collect()
    }

    fn at(groups: &[Self], mut place: usize) -> Option<MemoryId> {
        for group in groups {
            for section in &group.sorted {
                match section.rows().get(place) {
                    Some(row) => return Some(row.id).filter(|id| section.is_current(*id)),
                    None => place -= section.rows().len(),
                }
            }
            match group.loose.get(place) {
                Some(id) => return Some(*id),
                None => place -= group.loose.len(),
            }
        }
        None
    }
}
