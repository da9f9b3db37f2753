//! Lets the user take back any change that the dashboard has made, for as long as its server runs.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::Reversal;
use crate::memd::Change;
use crate::ops::{Context, Effect, Operation};
use crate::record;
use crate::store::{Revision, Tape};
use crate::text::shorten;

const MAX_KEPT: usize = 200;
const NAMED_CHARS: usize = 120;

/// What it takes to undo one operation.
pub(super) enum Receipt {
    Store(Tape),
    Setting(Reversal),
}

fn receipts() -> MutexGuard<'static, BTreeMap<u64, Receipt>> {
    static RECEIPTS: Mutex<BTreeMap<u64, Receipt>> = Mutex::new(BTreeMap::new());
    RECEIPTS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Receipt {
    /// Returns the id by which [`Undo`] finds the receipt.
    pub(super) fn keep(self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);

        let (id, mut receipts) = (NEXT.fetch_add(1, Ordering::Relaxed), receipts());
        receipts.insert(id, self);
        if receipts.len() > MAX_KEPT {
            receipts.pop_first();
        }
        id
    }
}

#[derive(Serialize)]
pub struct Done<T> {
    #[serde(flatten)]
    pub result: T,
    /// The id that takes the change back. It is null if nothing changed.
    pub undo: Option<u64>,
    /// The start of each note that was archived because another took its place.
    pub superseded: Vec<String>,
}

/// Runs an operation on the store so that it can be undone.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Undoable<O>(O);

impl<O: Operation> Operation for Undoable<O> {
    const EFFECT: Effect = O::EFFECT;
    type Output = Done<O::Output>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let (result, tape) = context.engine.store()?.taped(|| self.0.run(context))?;
        let mut superseded = Vec::new();
        for Revision { before, after } in tape.memories() {
            if before.is_some_and(|before| before.archived_at.is_none()) && after.superseded_by.is_some() {
                superseded.push(shorten(&after.text, NAMED_CHARS));
            }
        }
        Ok(Done { result, undo: (!tape.is_empty()).then(|| Receipt::Store(tape).keep()), superseded })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Undo {
    id: u64,
}

impl Operation for Undo {
    const EFFECT: Effect = Effect::Write;
    type Output = ();

    fn run(self, context: &Context) -> Result<()> {
        let receipt = receipts().remove(&self.id).context("that change can no longer be undone")?;
        let outcome = match &receipt {
            Receipt::Store(tape) => take_back(context, tape),
            Receipt::Setting(reversal) => reversal.apply(&context.engine.paths),
        };
        // The cause may pass, as that of a locked store does.
        if outcome.is_err() {
            receipts().insert(self.id, receipt);
        }
        outcome
    }
}

fn take_back(context: &Context, tape: &Tape) -> Result<()> {
    record::take_back(context.engine.store()?, context.actor(), tape)?;
    for Revision { before, after } in tape.memories() {
        let Some(before) = before else { continue };
        let change = match (before.archived_at, after.archived_at) {
            (None, Some(_)) => Change::Restored,
            (Some(_), None) => Change::Removed,
            _ if before.text != after.text => Change::Reworded,
            _ => continue,
        };
        context.tell_memd(change, &[before]);
    }
    Ok(())
}
