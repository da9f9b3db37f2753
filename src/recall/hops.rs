//! Personalised PageRank from the best hits, over memories and the entities that they name.

use std::collections::HashMap;

use anyhow::Result;

use super::corpus::Corpus;
use super::lexical;
use super::search::{Hit, sort};
use crate::graph::entities;
use crate::model::memory::MemoryId;

const SEEDS: usize = 3;
/// How sharply the walk prefers to start at the very best hit.
const SEED_SHARPNESS: f32 = 8.0;
/// The chance of walking on after each memory. The series is cut after [`STEPS`] of them.
const DAMPING: f32 = 0.3;
const STEPS: usize = 2;
const FRONTIER: usize = 20;
/// An entity that more memories name connects none of them in particular.
const MAX_DEGREE: usize = 50;
/// The share of its distance to the best hit that the most visited memory makes up.
const LIFT: f32 = 0.8;
/// The walk can lift about this many memories fully. One that spreads evenly over many says little of each.
const FULLY_LIFTED: f32 = 3.0;

/// How often the walk reaches each memory, apart from starting there.
pub fn spread(corpus: &Corpus, hits: &[Hit]) -> Result<HashMap<MemoryId, f32>> {
    let (sections, best) = (corpus.all_sections(), hits.first().map_or(0.0, |hit| hit.score));
    let seeds =
        hits.iter().take(SEEDS).map(|hit| (hit.memory.id, (SEED_SHARPNESS * (hit.score - best)).exp()));
    let (mut frontier, mut reached): (HashMap<_, _>, HashMap<MemoryId, f32>) =
        (seeds.collect(), HashMap::new());
    for _ in 0..STEPS {
        let mut next: HashMap<MemoryId, f32> = HashMap::new();
        for memory in corpus.memories(lexical::best(frontier.clone(), FRONTIER))? {
            let mut routes = Vec::new();
            for term in entities::of(&memory).iter().map(entities::Entity::term) {
                if (2..=MAX_DEGREE).contains(&corpus.words.frequency(&sections, &term)?) {
                    routes.push(corpus.words.postings(&sections, &term)?);
                }
            }
            for route in &routes {
                let share = DAMPING * frontier[&memory.id]
                    / (routes.len() * route.len().saturating_sub(1).max(1)) as f32;
                route
                    .iter()
                    .filter(|other| other.id != memory.id)
                    .for_each(|other| *next.entry(other.id).or_default() += share);
            }
        }
        next.iter().for_each(|(id, share)| *reached.entry(*id).or_default() += share);
        frontier = next;
    }
    Ok(reached)
}

/// Moves what was reached towards the best hit but never past it, which a plain question still needs.
pub fn lift(hits: &mut [Hit], reached: &HashMap<MemoryId, f32>) {
    let (best, leader) = hits.first().map_or((0.0, 0), |hit| (hit.score, hit.memory.id));
    let shares = || reached.iter().filter(|(id, _)| **id != leader).map(|(_, share)| *share);
    let full = shares().fold(f32::MIN_POSITIVE, f32::max).max(shares().sum::<f32>() / FULLY_LIFTED);
    for hit in hits.iter_mut() {
        let share = reached.get(&hit.memory.id).map_or(0.0, |share| (share / full).min(1.0).sqrt());
        hit.add("graph", LIFT * share * (best - hit.score).max(0.0));
    }
    sort(hits);
}
