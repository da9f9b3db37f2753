//! Joins facts or decisions on one subject into one memory, which links back to them.
//!
//! Rules stay single, since the guard and the follow-through read them one by one.

use std::collections::HashMap;

use anyhow::Result;

use super::{Entry, set_phase};
use crate::config::keys;
use crate::engine::Engine;
use crate::llm::{self, Llm};
use crate::model::memory::{CONSOLIDATE, Phase};
use crate::model::{Kind, Memory, Provenance, Scope, Time, new_ulid};
use crate::recall::{freshness, similar::Similar};
use crate::record;
use crate::text::analyze::words;
use crate::text::claim::{Claim, Relation};

pub const KEPT_APART: &str = "kept_apart";
const MAX_SOURCES: usize = 4;
/// An injection shows this much of a memory.
const MAX_CHARS: usize = 600;
/// Without a model, two notes must have this share of their terms in common.
const MIN_SHARED: f32 = 0.5;

fn may_be_merged(memory: &Memory) -> bool {
    matches!(memory.kind, Kind::Fact | Kind::Decision)
        && !(memory.pinned
            || memory.enforced
            || !memory.annotations.paths.is_empty()
            || (memory.is_captured() && !memory.annotations.vetted)
            || memory.metadata.contains_key(KEPT_APART)
            || memory.metadata.contains_key(freshness::KEY))
        && memory.keyed.is_none()
        && memory.reference.is_none()
        && memory.parent.is_none()
        && memory.expires_at.is_none()
        && memory.archived_at.is_none()
}

fn may_join(a: &Memory, b: &Memory) -> bool {
    (a.kind, &a.project, a.trust(), a.metadata.get("category"))
        == (b.kind, &b.project, b.trust(), b.metadata.get("category"))
        && matches!(
            Claim::read(&a.text).compare(&Claim::read(&b.text)),
            Relation::Different | Relation::Unclear
        )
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

fn merged(llm: Option<&Llm>, sources: &[&Memory]) -> Memory {
    let sentence = |memory: &&Memory| {
        format!("{}{}", memory.text, if memory.text.ends_with(char::is_alphanumeric) { "." } else { "" })
    };
    let joined = sources.iter().map(sentence).collect::<Vec<_>>().join(" ");
    let task = "Rewrite these notes as one short note that keeps every fact, name and number. Reply with the note only.";
    let accept =
        |reply: &str| llm::grounded(reply, &joined, MAX_CHARS).filter(|text| keeps_the_facts(text, &joined));
    let text = llm.and_then(|llm| llm.ask(task, &joined, accept)).unwrap_or(joined);
    let provenance = Provenance { source: Some(CONSOLIDATE.to_owned()), ..Provenance::default() };
    let mut memory =
        Memory { id: 0, ulid: new_ulid(), text, provenance, ..sources[sources.len() - 1].clone() };
    for source in sources {
        record::absorb(&mut memory, source);
    }
    memory.tags.truncate(20);
    memory.ledger.sources = Some(sources.iter().map(|source| source.ulid.clone()).collect());
    set_phase(&mut memory, Phase::Organized);
    memory
}

/// Archives the sources among `notes`, which are oldest first, and returns the new memories.
pub fn merge(
    engine: &Engine,
    llm: Option<&Llm>,
    notes: &mut [Entry],
    is_settled: impl Fn(&Memory) -> bool,
) -> Result<Vec<Memory>> {
    let positions: HashMap<_, _> = notes.iter().enumerate().map(|(at, note)| (note.new.id, at)).collect();
    let is_open = |memory: &Memory| may_be_merged(memory) && is_settled(memory);
    let mut projects: Vec<_> = notes
        .iter()
        .filter(|note| note.new.phase() == Phase::Processed)
        .map(|note| note.new.project.clone())
        .collect();
    projects.sort();
    projects.dedup();
    let mut results = Vec::new();
    for project in projects {
        let scope = Scope::Project(project.clone());
        let similar = Similar::open(engine, &scope)?;
        for first in 0..notes.len() {
            let seed = &notes[first].new;
            if seed.project != project || seed.phase() != Phase::Processed || !is_open(seed) {
                continue;
            }
            let mut group = vec![first];
            for (other, cosine) in similar.to(seed)? {
                let shared =
                    || llm::share_in(&seed.text, &other.text).min(llm::share_in(&other.text, &seed.text));
                let is_near = cosine.map_or_else(
                    || shared() >= MIN_SHARED,
                    |cosine| cosine >= engine.config.get(keys::CONSOLIDATE_COSINE),
                );
                let Some(&at) = positions.get(&other.id) else { continue };
                if !is_near || !is_open(&notes[at].new) {
                    continue;
                }
                let length: usize =
                    group.iter().chain([&at]).map(|at| notes[*at].new.text.chars().count() + 2).sum();
                if group.len() < MAX_SOURCES
                    && length <= MAX_CHARS
                    && group.iter().all(|member| may_join(&notes[*member].new, &notes[at].new))
                {
                    group.push(at);
                }
            }
            if group.len() > 1 {
                group.sort_unstable();
                let memory = merged(llm, &group.iter().map(|at| &notes[*at].new).collect::<Vec<_>>());
                for at in group {
                    notes[at].new.archived_at = Some(Time::now());
                    notes[at].new.superseded_by = Some(memory.ulid.clone());
                }
                results.push(memory);
            }
        }
    }
    Ok(results)
}
