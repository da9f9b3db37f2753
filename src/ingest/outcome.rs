//! What an import did, for programs and for people.

use serde::Serialize;

use super::Options;
use super::sink::Report;
use super::tracker::Tracked;
use super::transcripts::Backfilled;

pub struct Outcome {
    /// This is what `--json` prints.
    pub counts: Counts,
    /// This is the line that a person reads.
    pub summary: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Counts {
    Memories(Report),
    Parts(Tracked),
    Sessions(Backfilled),
}

impl Outcome {
    /// The outcome of an import through a `Tracker`. `parts` says what its parts are, such as "Files".
    pub fn of_parts(parts: &str, done: Tracked, options: &Options) -> Self {
        let summary = format!(
            "{parts}: {} read, {} unchanged. Memories: {}",
            done.parts_read,
            done.parts_unchanged,
            done.memories.summary(options.dry_run)
        );
        Self { counts: Counts::Parts(done), summary }
    }

    /// Why the first few items were skipped.
    pub fn problems(&self) -> Vec<&String> {
        match &self.counts {
            Counts::Memories(report) => report.problems.iter().collect(),
            Counts::Parts(tracked) => tracked.memories.problems.iter().collect(),
            Counts::Sessions(backfilled) => backfilled.problems(),
        }
    }
}
