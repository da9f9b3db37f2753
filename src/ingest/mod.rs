//! Bringing memories in from files.

pub mod jsonl;
pub mod line;
