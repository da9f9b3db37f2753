//! What can become of a pair of twins: a proposal, a merge, keeping both, and the undoing of those.

use anyhow::{Context, Result, ensure};

use crate::engine::Engine;
use crate::model::{Memory, Time};
use crate::record::{self, Actor};
use crate::store::{Absorbed, Pair, PairState, Traits};
use crate::text::claim::Relation;

pub const KEEP_FIRST: &str = "keep the first";
pub const KEEP_BOTH: &str = "keep both";

pub fn members(engine: &Engine, pair: &Pair) -> Result<(Memory, Memory)> {
    let find = |ulid: &str| engine.store()?.memory_by_ulid(ulid)?.context("one of the pair has been erased");
    Ok((find(&pair.kept)?, find(&pair.other)?))
}

fn put_as(engine: &Engine, state: PairState, pair: &mut Pair) -> Result<()> {
    (pair.state, pair.at) = (state, Time::now());
    engine.store()?.put_pair(pair)
}

/// Tells the user, through the review, that `kept` could stand for `other`. Neither note changes.
pub fn propose_merge(engine: &Engine, kept: &Memory, other: &Memory) -> Result<()> {
    let store = engine.store()?;
    store.check_may_write(kept.project.as_deref())?;
    ensure!(
        kept.id != other.id && kept.project == other.project && kept.is_searchable() && other.is_searchable(),
        "instead_of takes another live note of the same project"
    );
    let known = store.pair_of(&kept.ulid, &other.ulid)?;
    ensure!(
        known.as_ref().is_none_or(|pair| pair.state != PairState::Apart),
        "the user has decided to keep both notes"
    );
    let mut pair = Pair {
        id: known.as_ref().map_or(0, |pair| pair.id),
        kept: kept.ulid.clone(),
        other: other.ulid.clone(),
        cosine: known.as_ref().and_then(|pair| pair.cosine),
        relation: known.map_or(Relation::Unclear.to_string(), |pair| pair.relation),
        state: PairState::Pending,
        at: Time::now(),
    };
    pair.propose(KEEP_FIRST);
    store.put_pair(&mut pair)
}

/// Archives the pair's other note. The kept note takes on its tags, cues, paths, weight, trust and life.
pub fn merge(engine: &Engine, actor: Actor, mut pair: Pair) -> Result<()> {
    let (kept, other) = members(engine, &pair)?;
    ensure!(kept.is_searchable() && other.is_searchable(), "one of the pair is archived already");
    ensure!(
        actor.origin() <= other.trust(),
        "only the user can merge their own note away; ask them to run `pmb dedupe` in their own terminal"
    );
    record::succession::supersede(engine, actor, &other, &kept)?;
    let merged = record::update(engine, actor, &kept, |kept| {
        let was_enforced = kept.enforced;
        record::absorb(kept, &other);
        // Whoever enforced a rule has not agreed to have its opposite enforced.
        if pair.relation.starts_with(Relation::Conflict.name()) {
            kept.enforced = was_enforced;
        }
        if other.trust() < kept.trust() {
            (kept.origin, kept.unvouched) = (other.origin, other.unvouched);
        }
        // A less trusted actor may not change how long or where the kept note applies.
        if actor.origin() > kept.trust() {
            return;
        }
        if other.outlives(kept) {
            kept.expires_at = other.expires_at;
        }
        // A note without paths applies everywhere already, and a glob with `!` would narrow the note.
        if !kept.annotations.paths.is_empty() {
            let widening = other.annotations.paths.iter().filter(|glob| !glob.starts_with('!'));
            kept.annotations.paths.extend(widening.cloned());
        }
    })?;
    put_as(engine, PairState::Merged, &mut pair)?;
    let absorbed = Absorbed { before: Traits::of(&kept), after: Traits::of(&merged.memory) };
    engine.store()?.note_merge(&pair, &absorbed)
}

pub fn keep_both(engine: &Engine, mut pair: Pair) -> Result<()> {
    put_as(engine, PairState::Apart, &mut pair)
}

/// Takes back the decision on a pair, which then waits for review again.
pub fn reopen(engine: &Engine, actor: Actor, mut pair: Pair) -> Result<()> {
    if pair.state == PairState::Merged {
        let (kept, other) = members(engine, &pair)?;
        // A note that has been restored and then archived for another reason stays archived.
        if other.superseded_by.as_ref() == Some(&kept.ulid) {
            record::update(engine, actor, &other, |other| {
                (other.archived_at, other.superseded_by) = (None, None)
            })?;
        }
        if let Some(absorbed) = engine.store()?.take_merge(&pair)? {
            record::update(engine, actor, &kept, |kept| give_back(kept, absorbed))?;
        }
    }
    put_as(engine, PairState::Pending, &mut pair)
}

/// Takes off a note what a merge gave it. Whatever has been changed since stays.
fn give_back(note: &mut Memory, Absorbed { before, after }: Absorbed) {
    fn reset<T: PartialEq>(field: &mut T, before: T, after: T) {
        if *field == after {
            *field = before;
        }
    }
    reset(&mut note.importance, before.importance, after.importance);
    reset(&mut note.pinned, before.pinned, after.pinned);
    reset(&mut note.enforced, before.enforced, after.enforced);
    reset(&mut note.expires_at, before.expires_at, after.expires_at);
    // Whoever has reworded the note since then answers for its words.
    if note.ledger.edited_at == after.edited_at {
        reset(&mut note.origin, before.origin, after.origin);
        reset(&mut note.unvouched, before.unvouched, after.unvouched);
    }
    for (list, before, after) in [
        (&mut note.tags, before.tags, after.tags),
        (&mut note.annotations.cues, before.cues, after.cues),
        (&mut note.annotations.paths, before.paths, after.paths),
    ] {
        list.retain(|item| before.contains(item) || !after.contains(item));
    }
}
