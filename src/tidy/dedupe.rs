//! Finds near twins and leaves them for review. Only notes with the same wording are merged unasked.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;

use super::pairs;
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
/// A note is paired only with its closest twins, so that a family of alike notes does not flood the review.
const MAX_TWINS: usize = 2;
/// The pairs of this many notes are written in one transaction.
const BATCH: usize = 100;

pub struct Twin {
    pub note: Rc<Memory>,
    pub relation: Relation,
    cosine: Option<f32>,
}

fn is_claim(memory: &Memory) -> bool {
    KINDS.contains(&memory.kind)
        && memory.keyed.is_none()
        && memory.is_searchable()
        && !memory.is_repository_note()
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
        for batch in notes.chunks(BATCH) {
            let mut candidates = Vec::new();
            for note in batch {
                candidates.extend(twins_among(engine, &similar, note)?.into_iter().map(|twin| (note, twin)));
            }
            if candidates.is_empty() {
                continue;
            }
            engine.store()?.write(|| {
                for (note, twin) in &candidates {
                    found += usize::from(settle(engine, note, twin)?);
                }
                Ok(())
            })?;
        }
    }
    Ok(found)
}

/// The twins of a note by words alone, which is quick enough for a tool's reply.
pub fn twins_by_words(engine: &Engine, note: &Memory) -> Result<Vec<Twin>> {
    if !is_claim(note) || !engine.config.get(keys::DEDUP) {
        return Ok(Vec::new());
    }
    let scope = Scope::Project(note.project.clone());
    twins_among(engine, &Similar::by_words(engine, &scope)?, note)
}

/// The closest twins of a note, the closest first.
fn twins_among(engine: &Engine, similar: &Similar, note: &Memory) -> Result<Vec<Twin>> {
    let mut twins = Vec::new();
    for (other, cosine) in similar.to(note)? {
        let is_comparable = (other.kind, &other.project) == (note.kind, &note.project) && is_claim(&other);
        // Junk is not injected, so a note must not be merged into it.
        if is_comparable
            && let Some(relation) = relation(engine, note, &other, cosine)
            && !junk::is_junk(engine, &other)
        {
            twins.push(Twin { note: other, relation, cosine });
        }
    }
    twins.sort_by(|a, b| b.cosine.unwrap_or(0.0).total_cmp(&a.cosine.unwrap_or(0.0)));
    twins.sort_by_key(|twin| twin.relation != Relation::Same);
    twins.truncate(MAX_TWINS);
    Ok(twins)
}

fn newer_and_older<'a>(a: &'a Memory, b: &'a Memory) -> (&'a Memory, &'a Memory) {
    if a.is_newer_than(b) { (a, b) } else { (b, a) }
}

/// How two notes relate, if they are near twins by their words or by their vectors.
pub(super) fn relation(engine: &Engine, a: &Memory, b: &Memory, cosine: Option<f32>) -> Option<Relation> {
    let (newer, older) = newer_and_older(a, b);
    let likeness = Claim::read(&newer.text).compare(&Claim::read(&older.text));
    let reaches = |key| cosine.is_some_and(|cosine| cosine >= engine.config.get(key));
    if !likeness.is_twin && !reaches(keys::DEDUP_REVIEW) {
        None
    } else if likeness.relation == Relation::Unclear && reaches(keys::DEDUP_MERGE) {
        Some(Relation::AlmostSame)
    } else {
        Some(likeness.relation)
    }
}

/// Whether `kept` can stand for a note with the same wording, with nothing lost.
fn can_stand_for(kept: &Memory, other: &Memory) -> bool {
    // A note with a ref leaves when its source drops it.
    kept.reference.is_none()
        && ![kept, other].iter().any(|note| note.origin == Origin::Teammate)
        && (&kept.annotations.paths, &kept.parent) == (&other.annotations.paths, &other.parent)
        && !other.pinned
        && !other.enforced
        && (other.trust() == kept.trust() || !other.outlives(kept))
        && record::has_room_for(kept, other)
}

/// Merges two twins or leaves them for review. Returns false if they are dealt with already.
fn settle(engine: &Engine, note: &Memory, twin: &Twin) -> Result<bool> {
    let store = engine.store()?;
    let as_it_is_now = |seen: &Memory| -> Result<Option<Memory>> {
        Ok(store.memory(seen.id)?.filter(|now| now.is_searchable() && now.text == seen.text))
    };
    let (Some(a), Some(b)) = (as_it_is_now(note)?, as_it_is_now(&twin.note)?) else { return Ok(false) };
    let (newer, older) = newer_and_older(&a, &b);
    let known = store.pair_of(&a.ulid, &b.ulid)?;
    // A pair is opened again if a note has been reworded since, or if its archived note has been restored.
    if known.as_ref().is_some_and(|pair| pair.state != PairState::Merged && pair.is_about(&a, &b)) {
        return Ok(false);
    }
    let mut pair = Pair {
        id: known.as_ref().map_or(0, |pair| pair.id),
        kept: newer.ulid.clone(),
        other: older.ulid.clone(),
        relation: twin.relation.to_string(),
        cosine: twin.cosine,
        state: PairState::Pending,
        at: Time::now(),
    };
    let (kept, other) = if newer.trust() < older.trust() { (newer, older) } else { (older, newer) };
    if twin.relation == Relation::Same && known.is_none() && can_stand_for(kept, other) {
        (pair.kept, pair.other) = (kept.ulid.clone(), other.ulid.clone());
        pairs::merge(engine, Actor::Upkeep(kept.trust()), pair)?;
    } else {
        store.put_pair(&mut pair)?;
    }
    Ok(true)
}
