//! Session summaries, checkpoints and the timeline.

pub mod brief;
pub mod checkpoints;
pub mod handoff;
pub mod prune;
pub mod summaries;
pub mod timeline;
