//! The work that hooks and commands leave for the background.

pub mod catch_up;
pub mod compact;
mod past_sessions;
mod scribe;
pub mod slow;
