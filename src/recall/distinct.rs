//! Keeps repeats and outdated values from the top, also where nothing has merged them.

use super::search::{Hit, sort};
use super::signals::Judged;
use crate::engine::Engine;
use crate::model::{Kind, Memory};
use crate::text::claim::{Claim, Relation};

const DEPTH: usize = 12;
/// What is left of a repeat's score.
const REPEAT_SHARE: f32 = 0.3;

/// What each further entry of work keeps of the best score.
const CROWDING: f32 = 0.75;

/// Entries of work resemble each other, so a run of them would push every note off the first page.
pub fn space_out_work(hits: &mut [Hit]) {
    let best = hits.first().map_or(0.0, |best| best.score.max(0.0));
    for (rank, hit) in
        hits.iter_mut().filter(|hit| matches!(hit.memory.kind, Kind::Activity | Kind::Session)).enumerate()
    {
        hit.add("crowding", (CROWDING.powi(rank.min(4) as i32) - 1.0) * best);
    }
    sort(hits);
}

/// For each pair of notes, by rank: the better, the worse, how they relate, and whether the worse is newer.
fn related(memories: &[&Memory]) -> Vec<(usize, usize, Relation, bool)> {
    let is_claim = |memory: &Memory| !memory.kind.is_bulk() && memory.keyed.is_none();
    let claims: Vec<_> =
        memories.iter().map(|memory| is_claim(memory).then(|| Claim::read(&memory.text))).collect();
    let pairs = (0..claims.len()).flat_map(|worse| (0..worse).map(move |better| (better, worse)));
    let related = pairs.filter_map(|(better, worse)| {
        let (a, b) = (claims[better].as_ref()?, claims[worse].as_ref()?);
        let age = |memory: &Memory| (memory.created_at, memory.id);
        let is_worse_newer = age(memories[worse]) > age(memories[better]);
        let relation = if is_worse_newer { b.compare(a) } else { a.compare(b) };
        let is_repeat = matches!(relation, Relation::Same | Relation::AlmostSame);
        (is_repeat || memories[better].project == memories[worse].project).then_some((
            better,
            worse,
            relation,
            is_worse_newer,
        ))
    });
    related.collect()
}

pub fn order(hits: &mut [Hit]) {
    let memories: Vec<_> = hits.iter().take(DEPTH).map(|hit| &*hit.memory).collect();
    for (better, worse, relation, is_worse_newer) in related(&memories) {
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

/// Of the candidates that pass the gate, drops repeats and replaced values.
pub fn thin<'a>(engine: &Engine, passing: Vec<&'a Judged>) -> Vec<&'a Judged> {
    let memories: Vec<_> = passing.iter().take(DEPTH).map(|judged| &*judged.memory).collect();
    let dropped =
        related(&memories).into_iter().filter_map(
            |(better, worse, relation, is_worse_newer)| match relation {
                Relation::NewValue if is_worse_newer => Some(better),
                Relation::NewValue | Relation::Same | Relation::AlmostSame => Some(worse),
                _ => None,
            },
        );
    let is_protected = |memory: &Memory| {
        memory.pinned || engine.store().and_then(|store| store.is_kept_apart(&memory.ulid)).unwrap_or(true)
    };
    let dropped: Vec<usize> = dropped.filter(|rank| !is_protected(memories[*rank])).collect();
    passing
        .into_iter()
        .enumerate()
        .filter(|(rank, _)| !dropped.contains(rank))
        .map(|(_, judged)| judged)
        .collect()
}
