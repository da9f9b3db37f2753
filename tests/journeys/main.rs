//! Tests through the real binary, a module a user journey.

mod backfill;
mod commands;
mod duplicates;
mod faults;
mod fixes;
mod guard;
mod install;
mod mcp;
mod models;
mod privacy;
mod projects;
mod prompts;
mod ranking;
mod real_hosts;
mod sessions;
mod staleness;
mod summaries;
mod support;
mod teaching;
mod transfer;
mod tuning;
