//! Session summaries, checkpoints and the timeline.

pub mod brief;
pub mod checkpoints;
pub mod prune;
pub mod summaries;
pub mod timeline;
