//! Work on the store as a whole.

pub mod backup;
pub mod catch_up;
pub mod compact;
pub mod consolidate;
pub mod dedupe;
pub mod eval;
pub mod evolve;
pub mod export;
pub mod health;
pub mod reminders;
mod scribe;
pub mod slow;
