//! Source code, PDFs and git history.

pub mod commits;
pub mod documents;
pub mod project;
pub mod structure;
