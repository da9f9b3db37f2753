//! Operations on the workspace as a whole.

pub mod manifest;
pub mod projects;
pub mod stats;
pub mod transfer;
pub mod upkeep;
