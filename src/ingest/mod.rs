//! Bringing memories in from files.

pub mod backfill;
pub mod code;
pub mod host_notes;
pub mod jsonl;
pub mod line;
pub mod pdf;
pub mod pmb_ai;
pub mod sink;
