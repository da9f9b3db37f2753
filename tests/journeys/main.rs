//! Tests through the real binary, a module a user journey.
#![cfg(any(target_os = "linux", windows))]
// Some helpers serve only the journeys that need Unix.
#![cfg_attr(windows, allow(dead_code, unused_imports))]

mod applying;
mod arranging;
mod backfill;
#[cfg(unix)]
mod backups;
mod buckets;
mod bulk;
mod cells;
mod commands;
mod connect;
mod conversations;
#[cfg(unix)]
mod dashboard;
#[cfg(unix)]
mod deadlines;
#[cfg(unix)]
mod dispatch;
mod duplicates;
mod editors;
mod embedding_limits;
mod erasing;
#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod first_minute;
mod fixes;
mod forks;
mod front_door;
mod governance;
mod guard;
mod habits;
#[cfg(unix)]
mod handoff;
mod host_files;
mod importing;
mod indexing;
mod install;
mod instructions;
#[cfg(unix)]
mod instructions_for_real;
mod interface;
mod junk;
#[cfg(unix)]
mod keeping;
mod layout;
#[cfg(unix)]
mod live;
#[cfg(unix)]
mod llm;
mod llm_limits;
mod mcp;
mod memd;
mod memd_in_git;
mod models;
mod more_histories;
mod more_hosts;
mod moving;
mod observer;
#[cfg(unix)]
mod offline;
mod other_histories;
mod other_hosts;
mod other_tools;
mod outages;
mod own_files;
mod past;
mod plugin_hosts;
#[cfg(unix)]
mod privacy;
mod projects;
mod prompts;
mod providers;
mod quiet;
mod ranking;
mod reading;
#[cfg(unix)]
mod real_hosts;
mod recording;
mod releases;
mod reminders;
mod remotes;
mod repository;
mod restoring;
mod scribe;
mod secrets;
mod sessions;
mod staleness;
#[cfg(unix)]
mod stalling;
mod subagents;
mod summaries;
mod support;
mod sync_merging;
mod sync_remotes;
mod syncing;
mod teaching;
#[cfg(unix)]
mod team_server;
#[cfg(unix)]
mod tidying;
mod tools;
#[cfg(unix)]
mod torture;
mod transfer;
mod trust;
mod tui;
mod tuning;
mod typed;
mod unknown_forms;
#[cfg(unix)]
mod windows;
#[cfg(windows)]
mod windows_itself;
