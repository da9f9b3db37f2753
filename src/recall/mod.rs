//! Finding memories: a ranking for a query, and a gate for a prompt.

pub mod audience;
pub mod block;
pub mod brackets;
mod centred;
pub mod concepts;
pub mod conversation;
mod corpus;
mod crowding;
pub mod digest;
mod embedder;
pub mod freshness;
mod gate;
pub mod habits;
mod hops;
mod instructions;
pub mod junk;
mod lexical;
pub mod lexicon;
mod meaning;
mod mentions;
mod passages;
mod past;
pub mod prompt;
mod query;
mod relevance;
mod repository;
mod rerank;
mod search;
mod signals;
pub mod similar;
pub mod standing;
mod threads;
mod twins;
mod view;

pub use search::{Hit, search, search_with_passages};
