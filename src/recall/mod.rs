//! Finding memories: a ranking for a query, and a gate for a prompt.

pub mod block;
mod corpus;
mod embedder;
mod gate;
mod lexical;
mod meaning;
mod passages;
pub mod prompt;
mod search;
pub mod standing;

pub use search::{Hit, search};
