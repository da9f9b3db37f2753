//! Bringing memories in from files.

pub mod backfill;
pub mod host_notes;
pub mod jsonl;
pub mod line;
pub mod sink;
