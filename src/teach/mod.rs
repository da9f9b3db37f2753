//! Learns from what the user types. pmb stores only what is unmistakable, and asks the agent about the rest.

pub mod backlog;
pub mod hindsight;
mod keep;
mod keyed;
pub mod portion;
mod reading;
pub mod repeats;
pub mod scribe;
pub mod unread;

pub use keep::{Kept, keep_all};
pub use reading::{Care, Reading, read, read_with, vector};
