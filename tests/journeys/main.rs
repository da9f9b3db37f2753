//! Tests through the real binary, a module a user journey.

mod commands;
mod duplicates;
mod faults;
mod install;
mod mcp;
mod models;
mod privacy;
mod projects;
mod prompts;
mod ranking;
mod real_hosts;
mod sessions;
mod support;
mod transfer;
mod tuning;
