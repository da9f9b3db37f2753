//! MEMD.md, a project's optional memory file.

pub mod actions;
pub mod file;
pub mod outcome;
