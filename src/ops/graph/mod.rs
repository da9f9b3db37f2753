//! Entities, and arcs of related work.

pub mod arcs;
pub mod catalog;
pub mod entities;
