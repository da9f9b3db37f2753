//! Keeps repeats and outdated values out of the top results, even if the store has not merged them.

use super::search::{Hit, sort};
use super::signals::Judged;
use crate::engine::Engine;
use crate::model::{Kind, Memory};
use crate::text::claim::{Claim, Relation};

/// Only this many of the best results are compared with each other.
const DEPTH: usize = 12;
/// A repeat keeps this share of its score.
const REPEAT_SHARE: f32 = 0.3;

/// Each further activity entry or session summary loses more of the best score, by powers of this factor.
const CROWDING: f32 = 0.75;

/// Lowers all but the first activity entry or session summary. They resemble each other, so a run of them
/// would push every note off the first page.
pub fn space_out_work(hits: &mut [Hit]) {
    let best = hits.first().map_or(0.0, |best| best.score.max(0.0));
    for (rank, hit) in
        hits.iter_mut().filter(|hit| matches!(hit.memory.kind, Kind::Activity | Kind::Session)).enumerate()
    {
        hit.add("crowding", (CROWDING.powi(rank.min(4) as i32) - 1.0) * best);
    }
    sort(hits);
}

/// Two notes, given by their ranks, and how their claims relate.
struct Pair {
    better: usize,
    worse: usize,
    relation: Relation,
    is_worse_newer: bool,
}

/// Compares every two notes. Notes of different projects can repeat each other, but never replace each other.
fn related(memories: &[&Memory]) -> Vec<Pair> {
    let is_claim = |memory: &Memory| !memory.kind.is_bulk() && memory.keyed.is_none();
    let claims: Vec<_> =
        memories.iter().map(|memory| is_claim(memory).then(|| Claim::read(&memory.text))).collect();
    let age = |memory: &Memory| (memory.created_at, memory.id);
    let mut pairs = Vec::new();
    for worse in 0..claims.len() {
        for better in 0..worse {
            let (Some(a), Some(b)) = (&claims[better], &claims[worse]) else { continue };
            let is_worse_newer = age(memories[worse]) > age(memories[better]);
            let relation = if is_worse_newer { b.compare(a) } else { a.compare(b) };
            let is_repeat = matches!(relation, Relation::Same | Relation::AlmostSame);
            if is_repeat || memories[better].project == memories[worse].project {
                pairs.push(Pair { better, worse, relation, is_worse_newer });
            }
        }
    }
    pairs
}

/// Lowers repeats, and moves a newer value above an older one that scores only a little more.
pub fn order(hits: &mut [Hit]) {
    let memories: Vec<_> = hits.iter().take(DEPTH).map(|hit| &*hit.memory).collect();
    for Pair { better, worse, relation, is_worse_newer } in related(&memories) {
        let (top, score) = (hits[better].score, hits[worse].score);
        match relation {
            Relation::Same | Relation::AlmostSame => {
                hits[worse].add("repeat", (REPEAT_SHARE - 1.0) * score.max(0.0))
            }
            Relation::NewValue | Relation::MaybeNewValue | Relation::Conflict
                if is_worse_newer && score <= top && score > 0.7 * top =>
            {
                hits[worse].add("newer", top - score + 0.001);
            }
            _ => {}
        }
    }
    sort(hits);
}

/// Drops repeats and replaced values from the candidates that have passed the gate.
pub fn thin<'a>(engine: &Engine, passing: Vec<&'a Judged>) -> Vec<&'a Judged> {
    let memories: Vec<_> = passing.iter().take(DEPTH).map(|judged| &*judged.memory).collect();
    let is_protected = |memory: &Memory| {
        memory.pinned || engine.store().and_then(|store| store.is_kept_apart(&memory.ulid)).unwrap_or(true)
    };
    let mut dropped = Vec::new();
    for pair in related(&memories) {
        let rank = match pair.relation {
            Relation::NewValue if pair.is_worse_newer => pair.better,
            Relation::NewValue | Relation::Same | Relation::AlmostSame => pair.worse,
            _ => continue,
        };
        if !is_protected(memories[rank]) {
            dropped.push(rank);
        }
    }
    passing
        .into_iter()
        .enumerate()
        .filter(|(rank, _)| !dropped.contains(rank))
        .map(|(_, judged)| judged)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recall::search::sample_hits;

    const OLD: &str = "The request timeout is 30 seconds.";
    const NEW: &str = "The request timeout is 45 seconds.";
    const OTHER: &str = "Invoices are rendered by Typst.";

    fn ids(hits: &[Hit]) -> Vec<u32> {
        hits.iter().map(|hit| hit.memory.id).collect()
    }

    fn ordered(mut hits: Vec<Hit>) -> Vec<u32> {
        order(&mut hits);
        ids(&hits)
    }

    fn last_in_another_project(mut hits: Vec<Hit>) -> Vec<Hit> {
        let last = hits.last_mut().unwrap();
        std::rc::Rc::make_mut(&mut last.memory).project = Some("other".to_owned());
        hits
    }

    #[test]
    fn a_repeated_note_falls_but_a_repeated_message_does_not() {
        let hits = |kind| sample_hits(&[(kind, OLD, 1.0), (kind, OLD, 0.9), (kind, OTHER, 0.5)]);
        assert_eq!(ordered(hits(Kind::Fact)), [0, 2, 1]);
        assert_eq!(ordered(hits(Kind::Message)), [0, 1, 2]);
    }

    #[test]
    fn a_newer_value_passes_the_older_only_from_close_behind() {
        let hits = |score| sample_hits(&[(Kind::Fact, OLD, 1.0), (Kind::Fact, NEW, score)]);
        assert_eq!(ordered(hits(0.9)), [1, 0]);
        assert_eq!(ordered(hits(0.5)), [0, 1]);
    }

    #[test]
    fn another_project_can_repeat_a_value_but_not_replace_it() {
        let replacing = sample_hits(&[(Kind::Fact, OLD, 1.0), (Kind::Fact, NEW, 0.9)]);
        assert_eq!(ordered(last_in_another_project(replacing)), [0, 1]);
        let mut repeating =
            last_in_another_project(sample_hits(&[(Kind::Fact, OLD, 1.0), (Kind::Fact, OLD, 0.9)]));
        order(&mut repeating);
        assert!(repeating[1].score < 0.5);
    }

    #[test]
    fn a_run_of_activity_makes_room_for_a_note() {
        let mut hits = sample_hits(&[
            (Kind::Activity, "", 1.0),
            (Kind::Session, "", 0.95),
            (Kind::Activity, "", 0.9),
            (Kind::Fact, "", 0.8),
        ]);
        space_out_work(&mut hits);
        assert_eq!(ids(&hits), [0, 3, 1, 2]);
        assert_eq!([hits[0].score, hits[1].score], [1.0, 0.8]);
    }
}
