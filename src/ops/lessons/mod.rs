//! Lessons: finding them, their follow-through, and the user's decisions on them.

pub mod backlog;
pub mod check;
pub mod find;
pub mod follow;
pub mod impact;
pub mod publish;
pub mod review;
