//! The operations of the dashboard and the terminal UI. They act as the user, so no agent is offered them.

pub mod edits;
pub mod explain;
pub mod lists;
pub mod map;
pub mod overview;
pub mod settings;

pub use super::table::console_tool as find;
