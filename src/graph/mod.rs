//! The entities that memories name, and the threads of work (arcs) that they reveal.
//!
//! The graph has no store of its own: the word index holds each memory's entities as terms.

pub mod arcs;
mod code;
pub mod entities;
pub mod entity;
pub mod paths;
