//! Proposes to join facts or decisions on one subject. The joined note is a draft that lists its sources, and
//! they stay live until the user approves it.
//!
//! Rules stay single, since the guard and the follow-through read them one by one.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::set_phase;
use crate::config::keys;
use crate::engine::Engine;
use crate::llm::{self, Llm};
use crate::model::memory::{CONSOLIDATE, MemoryId, Phase};
use crate::model::{Kind, Memory, Provenance, Scope};
use crate::recall::{freshness, similar::Similar};
use crate::record;
use crate::store::{Filter, Shelf};
use crate::text::analyze::words;
use crate::text::claim::{Claim, Relation};
use crate::tidy::dedupe;

const KINDS: [Kind; 2] = [Kind::Fact, Kind::Decision];
const MAX_SOURCES: usize = 4;
/// An injection shows this much of a memory.
const MAX_CHARS: usize = 600;
/// Without a model, two notes must have this share of their terms in common.
const MIN_SHARED: f32 = 0.5;

fn may_be_merged(memory: &Memory) -> bool {
    KINDS.contains(&memory.kind)
        && !memory.is_repository_note()
        && !(memory.pinned
            || memory.enforced
            || !memory.annotations.paths.is_empty()
            || (memory.is_captured() && !memory.annotations.vetted)
            || memory.metadata.contains_key(freshness::KEY))
        && memory.keyed.is_none()
        && memory.reference.is_none()
        && memory.parent.is_none()
        && memory.expires_at.is_none()
}

/// Two notes are not joined if one may be a newer value of the other: they are near twins, each has a number
/// or name of its own, or one speaks of a change.
fn may_join(a: &Memory, b: &Memory) -> bool {
    let (first, second) = (Claim::read(&a.text), Claim::read(&b.text));
    let likeness = first.compare(&second);
    (a.kind, &a.project, a.trust(), a.metadata.get("category"))
        == (b.kind, &b.project, b.trust(), b.metadata.get("category"))
        && likeness.relation == Relation::Unclear
        && !(likeness.is_twin || first.says_changed || second.says_changed)
}

/// A model's wording must keep every number and name, and as many negations.
fn keeps_the_facts(merged: &str, joined: &str) -> bool {
    let is_exact = |word: &&str| {
        word.chars().skip(1).any(char::is_uppercase) || word.contains(|c: char| c.is_ascii_digit())
    };
    let bans = |text: &str| crate::text::rule::Rule::read(text).forbidden.len();
    words(joined).filter(is_exact).all(|word| words(merged).any(|own| own == word))
        && llm::share_in(joined, merged) >= 0.8
        && bans(merged) == bans(joined)
}

/// Writes the draft that joins `sources`, which are oldest first.
fn joined_draft(llm: Option<&Llm>, sources: &[&Memory]) -> Memory {
    let sentence = |memory: &&Memory| {
        format!("{}{}", memory.text, if memory.text.ends_with(char::is_alphanumeric) { "." } else { "" })
    };
    let joined = sources.iter().map(sentence).collect::<Vec<_>>().join(" ");
    let task = "Rewrite these notes as one short note that keeps every fact, name and number. Reply with the note only.";
    let accept =
        |reply: &str| llm::grounded(reply, &joined, MAX_CHARS).filter(|text| keeps_the_facts(text, &joined));
    let text = llm.and_then(|llm| llm.ask(task, &joined, accept)).unwrap_or(joined);
    let newest = sources[sources.len() - 1];
    let mut draft = Memory {
        draft: true,
        project: newest.project.clone(),
        unvouched: newest.unvouched,
        importance: newest.importance,
        metadata: newest.metadata.clone(),
        provenance: Provenance { source: Some(CONSOLIDATE.to_owned()), ..Provenance::default() },
        ..Memory::new(newest.kind, text, newest.origin)
    };
    for source in sources {
        record::absorb(&mut draft, source);
    }
    draft.ledger.sources = Some(sources.iter().map(|source| source.ulid.clone()).collect());
    set_phase(&mut draft, Phase::Organized);
    draft
}

/// The ULIDs of the notes that have been part of a join. They are not proposed again, whatever became of it.
fn joined_before(engine: &Engine) -> Result<HashSet<String>> {
    let joins = Filter {
        shelf: Shelf::Any,
        source: Some(CONSOLIDATE.to_owned()),
        ..Filter::new(&Scope::All, &KINDS)
    };
    let joins = engine.store()?.list(&joins, usize::MAX)?;
    Ok(joins.into_iter().flat_map(|join| join.ledger.sources.unwrap_or_default()).collect())
}

/// Finds the notes among `open` that can be joined with `seed`, and returns them together with it.
fn group_around<'a>(
    engine: &Engine,
    similar: &Similar,
    seed: &'a Memory,
    open: &HashMap<MemoryId, &'a Memory>,
) -> Result<Vec<&'a Memory>> {
    let mut group = vec![seed];
    for (other, cosine) in similar.to(seed)? {
        let Some(&other) = open.get(&other.id) else { continue };
        let shared = || llm::share_in(&seed.text, &other.text).min(llm::share_in(&other.text, &seed.text));
        let is_near = cosine.map_or_else(
            || shared() >= MIN_SHARED,
            |cosine| cosine >= engine.config.get(keys::CONSOLIDATE_COSINE),
        );
        let length: usize = group.iter().chain([&other]).map(|note| note.text.chars().count() + 2).sum();
        if is_near
            && group.len() < MAX_SOURCES
            && length <= MAX_CHARS
            && dedupe::relation(engine, seed, other, cosine).is_none()
            && group.iter().all(|member| may_join(member, other))
        {
            group.push(other);
        }
    }
    group.sort_by_key(|note| (note.worded_at(), note.id));
    Ok(group)
}

/// Returns a draft for each group of related notes that has a newly filed one.
pub fn propose<'a>(
    engine: &Engine,
    llm: Option<&Llm>,
    notes: impl Iterator<Item = &'a Memory>,
) -> Result<Vec<Memory>> {
    let joined_before = joined_before(engine)?;
    let mut open = HashMap::new();
    let mut seeds: BTreeMap<_, Vec<&Memory>> = BTreeMap::new();
    for note in notes.filter(|note| may_be_merged(note) && !joined_before.contains(&note.ulid)) {
        open.insert(note.id, note);
        if note.phase() == Phase::Processed {
            seeds.entry(note.project.clone()).or_default().push(note);
        }
    }
    let mut drafts = Vec::new();
    for (project, seeds) in seeds {
        let scope = Scope::Project(project);
        let similar = Similar::open(engine, &scope)?;
        for seed in seeds {
            if !open.contains_key(&seed.id) {
                continue;
            }
            let group = group_around(engine, &similar, seed, &open)?;
            if group.len() > 1 {
                for source in &group {
                    open.remove(&source.id);
                }
                drafts.push(joined_draft(llm, &group));
            }
        }
    }
    Ok(drafts)
}
