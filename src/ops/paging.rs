//! Cuts a list into pages. A cursor holds the sort key of a page's first row, so a page stays where it is
//! while rows come and go before it.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::memory::MemoryId;
use crate::model::{Memory, Time};
use crate::store::Store;

#[derive(Debug, PartialEq, Serialize)]
pub struct Paging {
    pub total: usize,
    /// How many rows come before this page, and how many are on it.
    pub start: usize,
    pub count: usize,
    /// The cursors of the pages on either side. That of the first page is empty.
    pub previous: Option<String>,
    pub next: Option<String>,
}

#[derive(Serialize)]
pub struct Page<T> {
    pub rows: Vec<T>,
    pub paging: Paging,
}

pub trait Key: Clone + Ord + Serialize + DeserializeOwned {}

impl<K: Clone + Ord + Serialize + DeserializeOwned> Key for K {}

pub fn cursor_at(key: impl Serialize) -> String {
    serde_json::json!(key).to_string()
}

/// Sorts the rows by their keys, which must all differ, and keeps one page of them.
pub fn cut<T, K: Key>(rows: Vec<T>, key: impl Fn(&T) -> K, cursor: &str, limit: usize) -> Result<Page<T>> {
    let mut keys: Vec<(K, usize)> = rows.iter().map(key).zip(0..).collect();
    keys.sort_unstable();
    let (page, paging) = cut_sorted(&keys, |(key, _)| key.clone(), cursor, limit)?;
    let mut rows: Vec<Option<T>> = rows.into_iter().map(Some).collect();
    Ok(Page { rows: page.iter().filter_map(|(_, at)| rows[*at].take()).collect(), paging })
}

/// As [`cut`], for rows that are in the order of their keys already.
pub fn cut_sorted<'a, T, K: Key>(
    rows: &'a [T],
    key: impl Fn(&T) -> K,
    cursor: &str,
    limit: usize,
) -> Result<(&'a [T], Paging)> {
    let total = rows.len();
    let mut start = 0;
    if !cursor.is_empty() {
        let first: K = serde_json::from_str(cursor)
            .map_err(|_| anyhow!("{cursor:?} is no cursor of this list; start again from its first page"))?;
        start = rows.partition_point(|row| key(row) < first);
    }
    // If the rows from the cursor on are all gone, the last ones are shown.
    if start == total {
        start = total.saturating_sub(limit);
    }
    let end = total.min(start.saturating_add(limit));
    let cursor_of = |at: usize| if at == 0 { String::new() } else { cursor_at(key(&rows[at])) };
    let paging = Paging {
        total,
        start,
        count: end - start,
        previous: (start > 0).then(|| cursor_of(start.saturating_sub(limit))),
        next: (end < total).then(|| cursor_of(end)),
    };
    Ok((&rows[start..end], paging))
}

/// The key that puts the newest memory first.
pub fn age(&(created_at, id): &(Time, MemoryId)) -> (i64, i64) {
    (created_at.0.saturating_neg(), -i64::from(id))
}

/// Reads one page of the memories that are given by their times and ids.
pub fn newest_first(
    store: &Store,
    mut dated: Vec<(Time, MemoryId)>,
    cursor: &str,
    limit: usize,
) -> Result<(Vec<Memory>, Paging)> {
    // An index gives them in a few sorted runs, which this sort only has to merge.
    dated.sort_by_key(age);
    let (rows, paging) = cut_sorted(&dated, age, cursor, limit)?;
    let ids: Vec<MemoryId> = rows.iter().map(|(_, id)| *id).collect();
    Ok((store.memories_in_order(&ids)?, paging))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_walk_meets_each_lasting_row_once_while_others_come_and_go() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let lasting: BTreeSet<u32> = (0..random.u32(..40)).map(|n| 2 * n).chain([1000]).collect();
            let (limit, mut seen, mut cursor) = (random.usize(1..8), Vec::new(), Some(String::new()));
            while let Some(at) = cursor {
                let passing: BTreeSet<u32> =
                    (0..random.u32(..10)).map(|_| 2 * random.u32(..40) + 1).collect();
                let page = cut(lasting.union(&passing).copied().collect(), |row| *row, &at, limit).unwrap();
                assert_eq!(page.paging.total, lasting.len() + passing.len());
                seen.extend(page.rows.into_iter().filter(|row| lasting.contains(row)));
                cursor = page.paging.next;
            }
            assert_eq!(seen, Vec::from_iter(lasting));
        }
    }

    #[test]
    fn a_cursor_past_the_end_gives_the_last_rows_and_a_bad_one_is_refused() {
        let page = |cursor| cut(vec![3, 1, 2], |row| *row, cursor, 2);
        assert_eq!(page("9").unwrap().rows, [2, 3]);
        assert_eq!(page("3").unwrap().paging.previous.as_deref(), Some(""));
        assert!(page("abc").is_err());
    }
}
