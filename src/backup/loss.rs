//! Noticing that the store was emptied or deleted, by what it has left behind.

use std::fmt;

use anyhow::Result;

use super::local::{self, Local};
use crate::engine::Engine;
use crate::store::Occasion;
use crate::text::count;

pub enum Loss {
    /// These snapshots have memories. The best one to restore comes first.
    Restorable(Vec<Local>),
    /// No snapshot has any, but the word index held this many.
    Indexed(u32),
}

/// This costs two look-ups in the store, unless the store is empty or began where another had been.
pub fn find_loss(engine: &Engine) -> Result<Option<Loss>> {
    let store = engine.store()?;
    if !store.may_have_lost_memories()? {
        return Ok(None);
    }
    let mut snapshots = local::list(&engine.paths);
    snapshots
        .retain(|snapshot| snapshot.taken.occasion != Occasion::AfterLoss && !sample(snapshot).is_empty());
    snapshots.reverse();
    snapshots.sort_by_key(|snapshot| !snapshot.taken.may_be_latest());
    let Some(best) = snapshots.first() else {
        let indexed = engine.indexes()?.orphaned_memories()?.max(store.formerly_indexed()?);
        return Ok((indexed > 0).then_some(Loss::Indexed(indexed)));
    };
    // A sync or an import may have brought the memories back.
    for ulid in sample(best) {
        if !store.has_known(ulid)? {
            return Ok(Some(Loss::Restorable(snapshots)));
        }
    }
    Ok(None)
}

fn sample(snapshot: &Local) -> &[String] {
    snapshot.contents.as_ref().map_or(&[], |contents| &contents.first_and_last)
}

impl fmt::Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the store was emptied or deleted")?;
        match self {
            Self::Restorable(snapshots) => write!(
                out,
                ", but a snapshot has its memories. `pmb doctor --repair` brings them back and keeps what was \
                 written since; `pmb snapshot restore {}` brings back only them. To start afresh instead, move \
                 the workspace's snapshots/ away and run `pmb doctor --repair`",
                snapshots.first().map_or("latest", |best| &best.name)
            ),
            Self::Indexed(memories) => write!(
                out,
                "; it had {}, and there is no snapshot here. Use `pmb snapshot restore` with a backup or with \
                 --remote, or run `pmb doctor --repair` to go on with the store as it is",
                count(*memories as usize, "memory", "memories")
            ),
        }
    }
}
