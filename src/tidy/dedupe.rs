//! Finds and merges notes that say nearly the same. The write path has already dropped exact duplicates.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::config::keys;
use crate::engine::Engine;
use crate::model::{Kind, Memory, Origin, Scope, Time};
use crate::recall::junk;
use crate::recall::similar::Similar;
use crate::record::{self, Actor};
use crate::store::{Filter, Pair, PairState};
use crate::text::claim::{Claim, Relation};

/// The sequence number up to which new notes have been checked.
const MARK: &str = "deduplicated_to";
const KINDS: [Kind; 4] = [Kind::Fact, Kind::Lesson, Kind::Failure, Kind::Decision];

fn is_claim(memory: &Memory) -> bool {
    KINDS.contains(&memory.kind) && memory.keyed.is_none() && memory.is_searchable()
}

/// Checks what the user and agents have written since last time. Imports wait for `pmb dedupe`.
/// Returns whether any pair was found.
pub fn check_new(engine: &Engine) -> Result<bool> {
    let store = engine.store()?;
    let mut seq = store.meta(MARK)?.unwrap_or(0);
    let last = store.last_seq()?;
    let mut found = false;
    while seq < last {
        let changes = store.changes_after(seq, 2000)?;
        seq = changes.last().map_or(last, |change| change.seq);
        let notes = changes
            .into_iter()
            .filter_map(|change| change.memory)
            .filter(|memory| memory.trust() != Origin::Import);
        found |= check(engine, notes.collect())? > 0;
        store.write(|| store.set_meta(MARK, seq))?;
    }
    Ok(found)
}

/// Returns the number of new pairs.
pub fn check_all(engine: &Engine, scope: &Scope) -> Result<usize> {
    check(engine, engine.store()?.list(&Filter::new(scope, &KINDS), usize::MAX)?)
}

fn check(engine: &Engine, notes: Vec<Memory>) -> Result<usize> {
    let mut by_project: BTreeMap<Option<String>, Vec<Memory>> = BTreeMap::new();
    for note in notes.into_iter().filter(is_claim) {
        by_project.entry(note.project.clone()).or_default().push(note);
    }
    let mut found = 0;
    for (project, notes) in by_project {
        let scope = Scope::Project(project);
        let similar = Similar::open(engine, &scope)?;
        for note in &notes {
            for (other, cosine) in similar.to(note)? {
                let is_alike = (other.kind, &other.project) == (note.kind, &note.project);
                // Junk is not injected, so a note must not be merged into it.
                if is_claim(&other) && is_alike && !junk::is_junk(engine, &other) {
                    found += usize::from(settle(engine, note, &other, cosine)?);
                }
            }
        }
    }
    Ok(found)
}

/// Merges two notes, leaves them for review, or finds that they have nothing to do with each other.
fn settle(engine: &Engine, a: &Memory, b: &Memory, cosine: Option<f32>) -> Result<bool> {
    let (older, newer) = if (a.created_at, a.id) < (b.created_at, b.id) { (a, b) } else { (b, a) };
    let relation = Claim::read(&newer.text).compare(&Claim::read(&older.text));
    let reaches = |key| cosine.map(|cosine| cosine >= engine.config.get(key));
    let (is_close, is_very_close) = (reaches(keys::DEDUP_REVIEW), reaches(keys::DEDUP_MERGE));
    let merges = match relation {
        Relation::Different => return Ok(false),
        // A value is often half of a short note, so its cosine says little.
        Relation::NewValue => newer.trust() <= older.trust(),
        Relation::MaybeNewValue if is_close != Some(false) => false,
        Relation::Same if is_close != Some(false) => true,
        Relation::AlmostSame if is_very_close == Some(true) => true,
        _ if is_close == Some(true) => false,
        _ => return Ok(false),
    };
    // Of two notes that agree, the more trusted one stays, or else the longer one, or else the older one.
    let rank = |memory: &Memory| {
        (
            std::cmp::Reverse(memory.trust()),
            relation == Relation::AlmostSame && memory.text.len() == a.text.len().max(b.text.len()),
        )
    };
    let keeps_older = matches!(relation, Relation::Same | Relation::AlmostSame) && rank(older) >= rank(newer);
    let (kept, other) = if keeps_older { (older, newer) } else { (newer, older) };
    let has_own_ids = a.reference.is_some() && b.reference.is_some();

    let store = engine.store()?;
    store.write(|| {
        let is_unchanged = |memory: &Memory| {
            Ok::<_, anyhow::Error>(
                store.memory(memory.id)?.is_some_and(|now| now.is_searchable() && now.text == memory.text),
            )
        };
        if store.has_pair(&a.ulid, &b.ulid)? || !is_unchanged(a)? || !is_unchanged(b)? {
            return Ok(false);
        }
        let is_protected = has_own_ids
            || [a, b].iter().any(|memory| memory.origin == Origin::Teammate)
            || a.annotations.paths != b.annotations.paths
            || other.pinned
            || other.enforced
            || store.is_kept_apart(&other.ulid)?;
        let actor = Actor::Upkeep(kept.trust());
        let pair = Pair {
            id: 0,
            kept: kept.ulid.clone(),
            other: other.ulid.clone(),
            relation: relation.to_string(),
            cosine,
            state: PairState::Pending,
            at: Time::now(),
        };
        if merges && !is_protected {
            merge(engine, actor, &pair)?;
        } else {
            store.put_pair(&pair)?;
        }
        Ok(true)
    })
}

pub fn members(engine: &Engine, pair: &Pair) -> Result<(Memory, Memory)> {
    let find = |ulid: &str| engine.store()?.memory_by_ulid(ulid)?.context("one of the pair has been erased");
    Ok((find(&pair.kept)?, find(&pair.other)?))
}

/// Archives the pair's other note. The kept note takes on its tags and weight.
pub fn merge(engine: &Engine, actor: Actor, pair: &Pair) -> Result<()> {
    let (kept, other) = members(engine, pair)?;
    ensure!(kept.is_searchable() && other.is_searchable(), "one of the pair is archived already");
    if record::succession::supersede(engine, actor, &other, &kept)?.archived_at.is_none() {
        return engine.store()?.put_pair(pair);
    }
    record::update(engine, actor, &kept, |kept| record::absorb(kept, &other))?;
    engine.store()?.put_pair(&Pair { state: PairState::Merged, at: Time::now(), ..pair.clone() })
}

/// Keeps both notes from now on, and brings the other note back if it was merged.
pub fn separate(engine: &Engine, actor: Actor, pair: &Pair) -> Result<()> {
    if pair.state == PairState::Merged {
        record::restore(engine, actor, &members(engine, pair)?.1)?;
    }
    engine.store()?.put_pair(&Pair { state: PairState::Apart, at: Time::now(), ..pair.clone() })
}
