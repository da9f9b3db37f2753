//! Work on the store as a whole.

pub mod catch_up;
pub mod dedupe;
pub mod eval;
pub mod evolve;
pub mod export;
pub mod health;
