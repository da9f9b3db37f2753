//! Archives old events, deletes what only takes room, and gives that room back.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::catch_up;
use crate::config::keys;
use crate::engine::Engine;
use crate::model::time::DAY;
use crate::model::{Kind, Origin, Scope, Time};
use crate::record;
use crate::store::Filter;
use crate::sys::{deadline::Deadline, files};

/// The fields keep the names that pmb-ai gave them.
#[derive(Serialize)]
pub struct Compacted {
    /// The number of memories that were archived for being old or expired.
    pub moved_to_cold: usize,
    pub checkpoints_deleted: usize,
    pub passages_deleted: usize,
    pub main_size_before: u64,
    pub main_size_after: u64,
    pub dry_run: bool,
}

/// Journal events and checkpoints that are older than `age_days` are deleted.
pub fn compact(engine: &Engine, dry_run: bool, age_days: Option<u32>) -> Result<Compacted> {
    let age_days = age_days.map_or(engine.config.get(keys::JOURNAL_DAYS), i64::from);
    let store = engine.store()?;
    let ago = |days: i64| Time::now().minus(days * DAY);
    let size = || files::size(&engine.paths.store()) + store.wal_size();
    let before = size();
    let expired = store.expired()?.len();
    let passages = store.retired_passages()?;
    let mut checkpoints = store.checkpoints()?;
    checkpoints.retain(|kept| kept.at < ago(age_days));
    let old = Filter {
        to: Some(ago(engine.config.get(keys::ARCHIVE_DAYS))),
        ..Filter::new(&Scope::All, &[Kind::Activity])
    };
    let mut events = store.list(&old, usize::MAX)?;
    events.retain(|event| {
        !event.pinned && event.trust() != Origin::User && !event.tags.iter().any(|tag| tag == "milestone")
    });
    // An entry of MEMD.md lasts as long as its line.
    events.retain(|event| event.provenance.source.as_deref() != Some(crate::model::memory::MEMD));
    if !dry_run {
        for batch in events.chunks(200) {
            store.write(|| {
                for event in batch {
                    if let Some(current) = store.memory(event.id)? {
                        record::archive(engine, record::Actor::CHORE, &current)?;
                    }
                }
                Ok(())
            })?;
        }
        for batch in passages.chunks(1000) {
            store.write(|| -> Result<()> {
                for id in batch {
                    if let Some(passage) = store.memory(*id)? {
                        record::drop_passage(store, record::Actor::CHORE, &passage)?;
                    }
                }
                Ok(())
            })?;
        }
        catch_up::run(engine, Deadline::after(Duration::ZERO), &|_, _| ())?;
        for checkpoint in &checkpoints {
            store.write(|| store.delete_checkpoint(&checkpoint.session))?;
        }
        while store.write(|| store.expire_journal(ago(age_days)))? {}
        store.shrink()?;
    }
    Ok(Compacted {
        moved_to_cold: expired + events.len(),
        checkpoints_deleted: checkpoints.len(),
        passages_deleted: passages.len(),
        main_size_before: before,
        main_size_after: size(),
        dry_run,
    })
}
