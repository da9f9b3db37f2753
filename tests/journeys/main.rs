//! Tests through the real binary, a module a user journey.

mod commands;
mod faults;
mod install;
mod mcp;
mod models;
mod privacy;
mod projects;
mod prompts;
mod real_hosts;
mod sessions;
mod support;
mod transfer;
