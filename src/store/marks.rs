//! How far an index has followed the store, and the proof that it followed this very store.
//!
//! A sequence number alone proves nothing: an older copy of the store reaches the same number by other
//! changes. So before an index takes in changes, it leaves a random *seal* in the store, and keeps the seal
//! with its number. A store that has the seal has had all those changes.

use anyhow::{Result, anyhow};

use super::Store;

/// The seals are rows of `sources` under this name. They cannot be in `meta`, because a page of that table is
/// always in the WAL, and would bring them back if only the database were replaced.
const SOURCE: &str = "pmb:index-seals";
/// Some former seals stay valid, for readers that opened the index a moment ago.
const KEPT_SEALS: usize = 8;

/// The default mark is that of an empty index. The first release's indexes have the seal 0.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Mark {
    /// The sequence number of the last change that the index holds.
    pub seq: i64,
    pub seal: u64,
}

/// What an index follows. Each feed has a sequence of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Feed {
    Memories,
    Turns,
}

impl Store {
    pub fn last_of(&self, feed: Feed) -> Result<i64> {
        match feed {
            Feed::Memories => self.last_seq(),
            Feed::Turns => Ok(self.last_piece()?.into()),
        }
    }

    /// Lists an index's valid seals, newest first.
    fn seals(&self, index: &str) -> Result<Vec<u64>> {
        let sql = "SELECT stamp FROM sources WHERE source = ? AND part = ?";
        let Some(seals) = self.value::<String>(sql, [SOURCE, index])? else { return Ok(vec![0]) };
        Ok(seals.split(' ').filter_map(|seal| seal.parse().ok()).collect())
    }

    /// Tells whether an index with this mark holds changes of this store alone. Read the mark first.
    pub fn has_reached(&self, index: &str, feed: Feed, mark: Mark) -> Result<bool> {
        Ok(self.seals(index)?.contains(&mark.seal) && mark.seq <= self.last_of(feed)?)
    }

    /// Returns the mark that an index at `present` may advance to. It may use the seal on the way there too.
    pub fn next_mark(&self, index: &str, feed: Feed, present: Mark) -> Result<Mark> {
        let seal =
            getrandom::u64().map_err(|error| anyhow!("the system gives no random numbers: {error}"))?;
        self.write(|| {
            let mut seals = self.seals(index)?;
            anyhow::ensure!(present.seq == 0 || seals.contains(&present.seal), "the store has been replaced");
            // The present seal must outlast any number of runs that fail.
            seals.sort_by_key(|kept| *kept != present.seal);
            seals.retain(|kept| *kept != 0 || (present.seq > 0 && present.seal == 0));
            seals.insert(0, seal);
            let seals: Vec<String> = seals.iter().take(KEPT_SEALS).map(u64::to_string).collect();
            self.set_source_part(SOURCE, index, Some(&seals.join(" ")))?;
            Ok(Mark { seq: self.last_of(feed)?, seal })
        })
    }
}
