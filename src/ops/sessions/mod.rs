//! Session summaries, checkpoints and the timeline.

pub mod brief;
pub mod checkpoints;
pub mod digest;
pub mod handoff;
pub mod how;
pub mod prune;
pub mod summaries;
pub mod timeline;
