//! Merging duplicates, and filing and consolidating notes.

pub mod consolidate;
pub mod dedupe;
pub mod pairs;
