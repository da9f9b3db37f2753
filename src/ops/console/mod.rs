//! The operations of the dashboard and the terminal UI. They act as the user, so no agent is offered them.

pub mod edits;
pub mod explain;
pub mod inbox;
pub mod lists;
pub mod map;
pub mod overview;
pub mod pages;
pub mod performance;
pub mod sessions;
pub mod settings;
mod telling;
pub mod undo;
pub mod workspace;

pub use super::table::console_tool as find;
