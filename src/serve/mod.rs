//! Servers, the only asynchronous code.

pub mod mcp;
