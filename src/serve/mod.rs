//! Servers, the only asynchronous code.

mod handles;
pub mod mcp;
