//! Finding memories: a ranking for a query, and a gate for a prompt.

pub mod block;
pub mod concepts;
mod corpus;
mod distinct;
mod embedder;
pub mod freshness;
mod gate;
mod hops;
mod lexical;
pub mod lexicon;
mod meaning;
mod passages;
pub mod prompt;
mod query;
mod relevance;
mod rerank;
mod search;
mod signals;
pub mod similar;
pub mod standing;
mod threads;

pub use search::{Hit, search};
