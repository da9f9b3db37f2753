//! What a session leaves to the next one: where its work stands, what failed, and what is still to do.

pub mod find;
pub mod state;
pub mod tell;
pub mod wording;
