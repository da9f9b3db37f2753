//! Arcs: threads of work that keep returning to the same things.

use std::collections::{BTreeMap, HashMap};

use super::entities;
use super::entity::EntityKind;
use crate::model::time::DAY;
use crate::model::{Memory, Time};

/// A thread that nobody touches for this long has ended.
const MAX_GAP: i64 = 14 * DAY;
const MIN_STEPS: usize = 3;
/// A list shows this many of an arc's latest steps under its title, so the title must fit these.
const TITLING_STEPS: usize = 4;
/// A *hub* is a topic that more than this share of all the work names, such as a lock file. A hub counts only
/// for work that shares no more particular topic with other work.
const HUB_SHARE: f32 = 0.3;
const MIN_HUB_COUNT: f32 = 8.0;
const TRUNKS: [&str; 4] = ["main", "master", "develop", "trunk"];

pub struct Arc<'a> {
    /// What the arc's latest steps name most often, of all that it names more than once.
    pub topics: Vec<String>,
    /// The memories of the arc, oldest first.
    pub steps: Vec<&'a Memory>,
}

impl Arc<'_> {
    pub fn span(&self) -> (Time, Time) {
        (self.steps[0].created_at, self.steps[self.steps.len() - 1].created_at)
    }

    pub fn is_active(&self) -> bool {
        self.span().1 >= Time::now().minus(MAX_GAP)
    }
}

/// The topics by which a memory can join an arc: its branch, and the entities that it names, except people.
fn threads(memory: &Memory) -> Vec<String> {
    let named =
        entities::extract(&memory.text).into_iter().filter(|entity| entity.kind != EntityKind::Person);
    let branch = memory.provenance.branch.clone().filter(|branch| !TRUNKS.contains(&branch.as_str()));
    branch.into_iter().chain(named.map(|entity| entity.name)).collect()
}

/// Each memory joins the recent arc with which it shares the most. The latest arc comes first.
pub fn find(memories: &[Memory]) -> Vec<Arc<'_>> {
    let mut work: Vec<_> = memories.iter().map(|memory| (memory, threads(memory))).collect();
    work.sort_by_key(|(memory, _)| (memory.created_at, memory.id));
    let mut counts: HashMap<&String, f32> = HashMap::new();
    for thread in work.iter().flat_map(|(_, threads)| threads) {
        *counts.entry(thread).or_default() += 1.0;
    }
    let hub_count = (HUB_SHARE * work.len() as f32).max(MIN_HUB_COUNT);

    let mut arcs: Vec<(Arc, BTreeMap<&String, usize>)> = Vec::new();
    for (memory, threads) in &work {
        let has_own_thread = threads.iter().any(|thread| (2.0..=hub_count).contains(&counts[thread]));
        let threads: Vec<_> =
            threads.iter().filter(|thread| !has_own_thread || counts[thread] <= hub_count).collect();
        let shared = |(arc, named): &(Arc, BTreeMap<&String, usize>)| {
            let is_open =
                arc.span().1 >= memory.created_at.minus(MAX_GAP) && arc.steps[0].project == memory.project;
            threads.iter().filter(|thread| is_open && named.contains_key(*thread)).count()
        };
        let best = (0..arcs.len()).filter(|n| shared(&arcs[*n]) > 0).max_by_key(|n| shared(&arcs[*n]));
        let index = match best {
            Some(index) => index,
            None => {
                arcs.push((Arc { topics: Vec::new(), steps: Vec::new() }, BTreeMap::new()));
                arcs.len() - 1
            }
        };
        arcs[index].0.steps.push(memory);
        for thread in threads {
            *arcs[index].1.entry(thread).or_default() += 1;
        }
    }
    let long = arcs.into_iter().filter(|(arc, _)| arc.steps.len() >= MIN_STEPS).map(|(arc, named)| {
        let latest: Vec<String> =
            arc.steps.iter().rev().take(TITLING_STEPS).flat_map(|step| threads(step)).collect();
        let lately = |thread: &String| latest.iter().filter(|other| *other == thread).count();
        let mut named: Vec<_> =
            named.into_iter().filter(|(thread, count)| *count > 1 && lately(thread) > 0).collect();
        named.sort_by_key(|(thread, count)| std::cmp::Reverse((lately(thread), *count)));
        Arc { topics: named.into_iter().take(3).map(|(thread, _)| thread.clone()).collect(), ..arc }
    });
    let mut long: Vec<_> = long.collect();
    long.sort_by_key(|arc| std::cmp::Reverse(arc.span().1));
    long
}
