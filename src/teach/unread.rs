//! Learns from the requests that their own hooks had no time to read.

use anyhow::Result;

use super::{keep_all, read};
use crate::engine::Engine;
use crate::model::journal::{Event, Happening};
use crate::store::{self, JournalRow};
use crate::sys::faults::{FaultKind, FaultLog};

/// What the hook did store is not stored again, because a teaching is dated by its prompt.
pub fn learn_from_all(engine: &Engine) -> Result<()> {
    let store = engine.store()?;
    if !store.has_unread_requests()? {
        return Ok(());
    }
    for row in store.unread_prompts()? {
        match learn_from(engine, &row) {
            // A request that fails by its own content would fail every time, so it is given up.
            Err(error) if !store::is_fault(&error) => {
                let message = engine.redactor()?.clean_and_shorten(&format!("{error:#}"), 400);
                FaultLog::new(&engine.paths.workspace).add_as(FaultKind::Failure, "catch-up", &message);
                store.write(|| store.mark_requests_read(row.id))?;
            }
            outcome => outcome?,
        }
    }
    store.write(|| store.drop_unread_mark_if_all_are_read())
}

fn learn_from(engine: &Engine, row: &JournalRow) -> Result<()> {
    let store = engine.store()?;
    // The model runs outside the transaction, so that hooks can go on writing.
    let requests = store.unread_requests(row.id)?;
    let mut teachings = Vec::new();
    for (at, request) in &requests {
        let what = Happening::Teaching(read(engine, request)?.taught);
        teachings.push(Event { at: *at, what, ..row.event.clone() });
    }
    store.write(|| {
        // Another process may have read or erased the requests meanwhile.
        if store.unread_requests(row.id)? != requests {
            return Ok(());
        }
        for teaching in &teachings {
            keep_all(engine, teaching)?;
        }
        store.mark_requests_read(row.id)
    })
}
