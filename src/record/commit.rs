//! The one place where a memory's row is written or deleted.

use anyhow::Result;

use super::trust::{self, Actor};
use crate::model::{Memory, Origin, Refusal, Time, new_ulid};
use crate::store::{Store, version_ref};

pub(super) enum Change<'a> {
    /// Stores a memory, in place of `old` if there is one.
    Put { old: Option<&'a Memory>, new: &'a mut Memory },
    /// Deletes a memory, and keeps imports and other devices from bringing it back.
    Erase(&'a Memory),
    /// Deletes a passage that its source may give again.
    Drop(&'a Memory),
}

/// Makes a change if the actor may, and returns whether it did.
///
/// An actor who named the memory gets an error instead. A side effect is just left out, so that the write
/// which caused it still succeeds.
pub(super) fn commit(store: &Store, actor: Actor, change: Change) -> Result<bool> {
    let (old, new) = match &change {
        Change::Put { old, new } => (*old, Some(&**new)),
        Change::Erase(old) | Change::Drop(old) => (Some(*old), None),
    };
    for touched in old.into_iter().chain(new) {
        store.check_may_write(touched.project.as_deref())?;
    }
    if let Some(objection) = trust::objection(actor, old, new) {
        return match actor {
            Actor::Naming(_) => Err(Refusal::Forbidden(objection.to_owned()).into()),
            _ => Ok(false),
        };
    }
    if let (Some(old), Some(new)) = (old, new)
        && actor.origin() == Origin::Agent
        && old.trust() == Origin::User
        && old.text != new.text
    {
        keep_earlier_text(store, old)?;
    }
    match (old, new) {
        (Some(old), Some(new)) => store.note_edits(old, new, actor.hand())?,
        (Some(old), None) => store.forget_edits(&old.ulid)?,
        (None, _) => {}
    }
    match change {
        Change::Put { new, .. } => store.put(new)?,
        Change::Erase(old) => store.erase(old)?,
        Change::Drop(old) => store.drop_passage(old.id)?,
    }
    Ok(true)
}

/// Archives a copy of the user's words before an agent edits them, so that `pmb restore` can bring them back.
fn keep_earlier_text(store: &Store, old: &Memory) -> Result<()> {
    let reference = version_ref(&old.ulid, &old.text);
    if store.has_ref(&reference)? {
        return Ok(());
    }
    store.put(&mut Memory {
        id: 0,
        ulid: new_ulid(),
        reference: Some(reference),
        superseded_by: Some(old.ulid.clone()),
        archived_at: Some(Time::now()),
        keyed: None,
        ..old.clone()
    })
}
