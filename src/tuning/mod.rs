//! Scoring recall on the feedback that the user gave, and tuning the settings by it.

pub mod eval;
pub mod evolve;
