//! Personalised PageRank from the best hits, over memories and the entities that they name.

use std::collections::HashMap;

use anyhow::Result;

use super::corpus::Corpus;
use super::lexical;
use super::search::{Hit, sort};
use crate::graph::entities;
use crate::graph::entity::start_of_terms;
use crate::model::memory::MemoryId;

const SEEDS: usize = 3;
/// How sharply the walk prefers to start at the very best hit.
const SEED_SHARPNESS: f32 = 8.0;
/// The chance that the walk goes on after each memory. The walk ends after [`STEPS`] steps.
const DAMPING: f32 = 0.3;
const STEPS: usize = 2;
const FRONTIER: usize = 20;
/// An entity that more than this many memories name is too common to connect them.
const MAX_DEGREE: u32 = 50;
/// The most visited memory gains this share of its distance to the best hit.
const LIFT: f32 = 0.8;
/// The walk can lift about this many memories fully. A walk that spreads evenly over many memories says
/// little about each.
const FULLY_LIFTED: f32 = 3.0;

/// How often the walk reaches each memory, apart from starting there.
pub fn spread(corpus: &Corpus, hits: &[Hit]) -> Result<HashMap<MemoryId, f32>> {
    let sections = corpus.all_sections();
    let best = hits.first().map_or(0.0, |hit| hit.score);
    let seeds =
        hits.iter().take(SEEDS).map(|hit| (hit.memory.id, (SEED_SHARPNESS * (hit.score - best)).exp()));
    let mut frontier: HashMap<MemoryId, f32> = seeds.collect();
    let mut reached: HashMap<MemoryId, f32> = HashMap::new();
    for _ in 0..STEPS {
        let mut next: HashMap<MemoryId, f32> = HashMap::new();
        for memory in corpus.memories(lexical::best(frontier.clone(), FRONTIER))? {
            let mut routes = Vec::new();
            for start in entities::of(&memory).iter().map(|entity| start_of_terms(&entity.name)) {
                let degree: u32 =
                    corpus.words.counted_terms(&sections, &start, |_| true)?.into_values().sum();
                if (2..=MAX_DEGREE).contains(&degree) {
                    routes.push(corpus.words.with_start(&sections, &start)?);
                }
            }
            pass_on(memory.id, frontier[&memory.id], &routes, &mut next);
        }
        for (id, share) in &next {
            *reached.entry(*id).or_default() += share;
        }
        frontier = next;
    }
    Ok(reached)
}

/// Takes one step of the walk. Each route lists the memories that name one entity of `from`. The weight is
/// split evenly among the routes, and then among the other memories of each route.
fn pass_on(from: MemoryId, weight: f32, routes: &[Vec<MemoryId>], next: &mut HashMap<MemoryId, f32>) {
    for route in routes {
        let share = DAMPING * weight / (routes.len() * route.len().saturating_sub(1).max(1)) as f32;
        for other in route.iter().filter(|other| **other != from) {
            *next.entry(*other).or_default() += share;
        }
    }
}

/// Moves the hits that the walk reached towards the best hit. None passes it, because a plain question still
/// needs the best hit first.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;
    use crate::recall::search::sample_hits;

    /// The scores, by id, after a walk that reached these memories. Memory 0 starts at 1 and 30 others at 0.
    fn lifted(reached: impl IntoIterator<Item = (MemoryId, f32)>) -> Vec<f32> {
        let mut notes = [(Kind::Fact, "", 0.0); 31];
        notes[0].2 = 1.0;
        let mut hits = sample_hits(&notes);
        lift(&mut hits, &reached.into_iter().collect());
        assert_eq!(hits[0].memory.id, 0, "the best hit stays first");
        hits.sort_by_key(|hit| hit.memory.id);
        hits.iter().map(|hit| hit.score).collect()
    }

    #[test]
    fn a_step_favours_rare_entities_and_never_stays_in_place() {
        let mut next = HashMap::new();
        pass_on(1, 1.0, &[vec![1, 2], vec![1, 3, 4, 5, 6]], &mut next);
        assert!(!next.contains_key(&1));
        assert_eq!(next[&2], 4.0 * next[&3]);
        assert!((next.values().sum::<f32>() - DAMPING).abs() < 1e-6);
    }

    #[test]
    fn a_memory_on_two_routes_gains_from_both() {
        let mut next = HashMap::new();
        pass_on(1, 1.0, &[vec![1, 2, 3], vec![1, 2, 4]], &mut next);
        assert_eq!(next[&2], next[&3] + next[&4]);
    }

    #[test]
    fn a_focused_walk_lifts_fully_and_only_what_it_reached() {
        // However often the walk returns to the best hit, that takes nothing from the others.
        let scores = lifted([(0, 5.0), (7, 0.01)]);
        assert_eq!([scores[0], scores[7], scores[8]], [1.0, LIFT, 0.0]);
    }

    #[test]
    fn an_even_walk_lifts_little() {
        for score in &lifted((1..=30).map(|id| (id, 0.01)))[1..] {
            assert!(*score > 0.0 && *score < LIFT / 3.0, "{score}");
        }
    }

    #[test]
    fn a_walk_that_reaches_nothing_changes_nothing() {
        assert!(lifted([])[1..].iter().all(|score| *score == 0.0));
    }
}
