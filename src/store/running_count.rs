//! Counts that are asked for again after each write, as the governance rules do during an import.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use rusqlite::params_from_iter;

use super::{Filter, Store};
use crate::model::memory::MemoryId;

/// A memory can expire without any write, so an older count is not built on.
const MAX_AGE: Duration = Duration::from_secs(10);

/// A count, with the state of the store that it is true of.
struct Counted {
    count: usize,
    seq: i64,
    last_id: MemoryId,
    started: Instant,
}

/// The last count of each condition.
#[derive(Default)]
pub(super) struct RunningCounts(RefCell<HashMap<String, Counted>>);

impl Store {
    /// As [`Self::count`]. If memories have only been added since the last call, only those are read.
    pub fn running_count(&self, filter: &Filter) -> Result<usize> {
        // A transaction may yet be rolled back.
        if !self.db.is_autocommit() {
            return self.count(filter);
        }
        let _snapshot = self.db.unchecked_transaction()?;
        let (condition, values) = self.condition(filter);
        let key = format!("{condition} {values:?}");
        let mut counts = self.running_counts.0.borrow_mut();
        let (count, started) = match counts.get(&key) {
            Some(old) if old.started.elapsed() < MAX_AGE && self.has_only_added_since(old)? => {
                let sql = format!(
                    "SELECT count(*) FROM memories NOT INDEXED WHERE id > {} AND {condition}",
                    old.last_id
                );
                let added = self.value::<u32>(&sql, params_from_iter(values))?.unwrap_or(0);
                (old.count + added as usize, old.started)
            }
            _ => (self.count(filter)?, Instant::now()),
        };
        counts.insert(key, Counted { count, seq: self.last_seq()?, last_id: self.last_id()?, started });
        Ok(count)
    }

    fn has_only_added_since(&self, old: &Counted) -> Result<bool> {
        let sql = "SELECT 1 FROM memories WHERE seq > ?1 AND +id <= ?2 UNION ALL SELECT 1 FROM tombstones WHERE seq > ?1";
        let has_changed = self.value::<bool>(sql, [old.seq, i64::from(old.last_id)])?.is_some();
        Ok(!has_changed && self.last_seq()? >= old.seq)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Paths;
    use crate::model::{Kind, Memory, Origin, Scope, Time};
    use crate::store::Access;

    #[test]
    fn a_running_count_follows_every_change() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Paths::under(folder.path()), Access::Write, Duration::ZERO).unwrap();
        let facts = Filter::new(&Scope::All, &[Kind::Fact]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let kind = if random.bool() { Kind::Fact } else { Kind::Goal };
            store.put(&mut Memory::new(kind, "Text", Origin::User)).unwrap();
            if let Some(old) = store.memory(random.u32(..600)).unwrap() {
                if random.bool() {
                    store.drop_passage(old.id).unwrap();
                } else {
                    store.put(&mut Memory { archived_at: Some(Time::now()), ..old }).unwrap();
                }
            }
            assert_eq!(store.running_count(&facts).unwrap(), store.count(&facts).unwrap());
        }
    }
}
