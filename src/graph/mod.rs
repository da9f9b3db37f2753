//! What memories name, and the threads of work that follow from it.
//!
//! The graph has no store of its own: the word index holds each memory's entities as terms.

pub mod arcs;
pub mod entities;
