//! Keeps a run of work entries from filling the top results.

use super::search::{Hit, sort};
use crate::model::Kind;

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recall::search::sample_hits;

    #[test]
    fn a_run_of_activity_makes_room_for_a_note() {
        let mut hits = sample_hits(&[
            (Kind::Activity, "", 1.0),
            (Kind::Session, "", 0.95),
            (Kind::Activity, "", 0.9),
            (Kind::Fact, "", 0.8),
        ]);
        space_out_work(&mut hits);
        assert_eq!(hits.iter().map(|hit| hit.memory.id).collect::<Vec<_>>(), [0, 3, 1, 2]);
        assert_eq!([hits[0].score, hits[1].score], [1.0, 0.8]);
    }
}
