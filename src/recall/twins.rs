//! Puts the newer of two near twins first until the user has reviewed them, and hides only exact repeats.

use anyhow::Result;

use super::search::{Hit, sort};
use super::signals::Judged;
use crate::engine::Engine;
use crate::model::Memory;
use crate::store::{Pair, PairState};
use crate::text::claim::{Claim, Relation};

/// Only this many of the best results are compared with each other.
const DEPTH: usize = 12;
/// A repeat keeps this share of its score.
const REPEAT_SHARE: f32 = 0.3;
/// A twin is far behind the other if it has less than this share of its score.
const FAR_BEHIND: f32 = 0.7;

/// What the comparison of some notes found. Each note is given by its rank.
#[derive(Default)]
struct Findings {
    /// These notes have the wording of one that ranks higher.
    repeats: Vec<usize>,
    /// In each of these, the first note is a newer twin that must come before the second.
    leads: Vec<(usize, usize)>,
}

fn is_claim(memory: &Memory) -> bool {
    !memory.kind.is_bulk() && memory.keyed.is_none()
}

fn pairs_with<'a>(engine: &Engine, memories: impl Iterator<Item = &'a Memory>) -> Result<Vec<Pair>> {
    let ulids: Vec<&str> = memories.filter(|note| is_claim(note)).map(|note| note.ulid.as_str()).collect();
    if ulids.is_empty() { Ok(Vec::new()) } else { engine.store()?.pairs_with(&ulids) }
}

fn state_of(pairs: &[Pair], a: &Memory, b: &Memory) -> Option<PairState> {
    pairs.iter().find(|pair| pair.is_about(a, b)).map(|pair| pair.state)
}

/// Compares every two notes, which come with their scores. Notes of different projects can repeat each other,
/// but are never twins.
fn compare(query: &str, notes: &[(&Memory, f32)], pairs: &[Pair]) -> Findings {
    let mut findings = Findings::default();
    let mut ranks: Vec<usize> = (0..notes.len()).filter(|rank| is_claim(notes[*rank].0)).collect();
    if ranks.len() < 2 {
        return findings;
    }
    // With the oldest first, a note has its final place before a newer twin is put in front of it.
    ranks.sort_by_key(|rank| (notes[*rank].0.worded_at(), notes[*rank].0.id));
    let claims: Vec<Claim> = ranks.iter().map(|rank| Claim::read(&notes[*rank].0.text)).collect();
    let query = Claim::read(query);
    for (at, (&older, old_claim)) in ranks.iter().zip(&claims).enumerate() {
        for (&newer, new_claim) in ranks.iter().zip(&claims).skip(at + 1) {
            let ((old, old_score), (new, new_score)) = (notes[older], notes[newer]);
            let likeness = new_claim.compare(old_claim);
            let state = state_of(pairs, old, new);
            if state == Some(PairState::Apart) {
                continue;
            }
            if likeness.relation == Relation::Same {
                findings.repeats.push(older.max(newer));
            } else if old.project == new.project && (likeness.is_twin || state == Some(PairState::Pending)) {
                // A query for "shard 1" must not get "shard 2" first. An ordinary word of the older note counts
                // too, if it is what sets the twins apart or if the newer one is a far worse match.
                let differs_in_words = likeness.is_twin && likeness.relation == Relation::Unclear;
                let any_word_counts = differs_in_words || new_score < FAR_BEHIND * old_score;
                if !old_claim.is_singled_out(&query, new_claim, !any_word_counts) {
                    findings.leads.push((newer, older));
                }
            }
        }
    }
    findings
}

/// Reorders `items` so that the first of each lead stands before its second. The leads must have the oldest
/// second note first.
fn with_leads<T>(items: Vec<T>, leads: &[(usize, usize)]) -> Vec<(usize, T)> {
    let mut ranked: Vec<(usize, T)> = items.into_iter().enumerate().collect();
    for (newer, older) in leads {
        let place = |wanted: &usize| ranked.iter().position(|(rank, _)| rank == wanted);
        if let (Some(from), Some(to)) = (place(newer), place(older))
            && from > to
        {
            ranked[to..=from].rotate_right(1);
        }
    }
    ranked
}

/// Lowers repeats, and lifts each newer twin just above its older one.
pub fn order(engine: &Engine, query: &str, hits: &mut [Hit]) -> Result<()> {
    let pairs = pairs_with(engine, hits.iter().take(DEPTH).map(|hit| &*hit.memory))?;
    order_by(&pairs, query, hits);
    Ok(())
}

fn order_by(pairs: &[Pair], query: &str, hits: &mut [Hit]) {
    let notes: Vec<_> = hits.iter().take(DEPTH).map(|hit| (&*hit.memory, hit.score)).collect();
    let Findings { repeats, leads } = compare(query, &notes, pairs);
    for (newer, older) in leads {
        let gap = hits[older].score - hits[newer].score;
        if gap >= 0.0 {
            hits[newer].add("newer", gap + 0.001);
        }
    }
    for rank in repeats {
        let score = hits[rank].score;
        hits[rank].add("repeat", (REPEAT_SHARE - 1.0) * score.max(0.0));
    }
    sort(hits);
}

/// Drops repeats from the candidates that have passed the gate, and puts each newer twin first. A newer twin
/// that waits for review comes along even if it has not passed, so that an old value is not shown alone.
pub fn thin<'a>(
    engine: &Engine,
    prompt: &str,
    mut passing: Vec<&'a Judged>,
    all: &'a [Judged],
) -> Vec<&'a Judged> {
    // If the pairs cannot be read, the words alone still find most twins.
    let pairs = pairs_with(engine, passing.iter().map(|judged| &*judged.memory)).unwrap_or_default();
    let passed = passing.len();
    for judged in all {
        let waits_with =
            |other: &&Judged| state_of(&pairs, &judged.memory, &other.memory) == Some(PairState::Pending);
        if passing.iter().all(|other| other.memory.id != judged.memory.id)
            && passing[..passed].iter().any(waits_with)
        {
            passing.push(judged);
        }
    }
    let notes: Vec<_> = passing.iter().take(DEPTH).map(|judged| (&*judged.memory, judged.chance)).collect();
    let Findings { repeats, leads } = compare(prompt, &notes, &pairs);
    let mut shown = Vec::new();
    for (rank, judged) in with_leads(passing, &leads) {
        let is_wanted = rank < passed || leads.iter().any(|(newer, older)| *newer == rank && *older < passed);
        if is_wanted && (judged.memory.pinned || !repeats.contains(&rank)) {
            shown.push(judged);
        }
    }
    shown
}

/// Puts the newer note of each waiting pair before the older, in a list that answers no query.
pub fn newer_first(engine: &Engine, notes: Vec<Memory>) -> Result<Vec<Memory>> {
    let mut leads = Vec::new();
    for pair in pairs_with(engine, notes.iter())? {
        let rank = |ulid: &str| notes.iter().position(|note| note.ulid == ulid);
        if let (Some(a), Some(b)) = (rank(&pair.kept), rank(&pair.other))
            && pair.state == PairState::Pending
            && pair.is_about(&notes[a], &notes[b])
        {
            leads.push(if notes[a].is_newer_than(&notes[b]) { (a, b) } else { (b, a) });
        }
    }
    leads.sort_by_key(|(_, older)| (notes[*older].worded_at(), notes[*older].id));
    Ok(with_leads(notes, &leads).into_iter().map(|(_, note)| note).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;
    use crate::recall::search::sample_hits;

    const OLD: &str = "The request timeout is 30 seconds.";
    const NEW: &str = "The request timeout is 45 seconds.";
    const OTHER: &str = "Invoices are rendered by Typst.";

    fn ordered(query: &str, mut hits: Vec<Hit>) -> Vec<u32> {
        order_by(&[], query, &mut hits);
        hits.iter().map(|hit| hit.memory.id).collect()
    }

    #[test]
    fn a_repeated_note_falls_but_a_repeated_message_does_not() {
        let hits = |kind| sample_hits(&[(kind, OLD, 1.0), (kind, OLD, 0.9), (kind, OTHER, 0.5)]);
        assert_eq!(ordered("timeout", hits(Kind::Fact)), [0, 2, 1]);
        assert_eq!(ordered("timeout", hits(Kind::Message)), [0, 1, 2]);
    }

    #[test]
    fn the_newer_twin_leads_unless_the_query_names_the_older() {
        let hits = || sample_hits(&[(Kind::Fact, OLD, 1.0), (Kind::Fact, NEW, 0.5)]);
        assert_eq!(ordered("timeout", hits()), [1, 0]);
        assert_eq!(ordered("timeout of 30 seconds", hits()), [0, 1]);
    }

    #[test]
    fn a_note_of_another_project_is_no_twin() {
        let mut hits = sample_hits(&[(Kind::Fact, OLD, 1.0), (Kind::Fact, NEW, 0.9)]);
        std::rc::Rc::make_mut(&mut hits[1].memory).project = Some("other".to_owned());
        assert_eq!(ordered("timeout", hits), [0, 1]);
    }
}
