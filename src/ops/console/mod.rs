//! The operations of the dashboard and the terminal UI. They act as the user, so no agent is offered them.

mod edits;
mod map;
mod views;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::table::{EMPTY, NONE, plain};
use super::{Context, Effect, Operation, Tool, sessions, tool};
use crate::model::Kind;

#[rustfmt::skip]
pub const TOOLS: &[Tool] = &[
    plain!(&[], Read, views::pulse(;), "Changes whenever there is something new to show."),
    plain!(&[], Read, views::projects(;), "The workspace, its projects, and that of the current folder."),
    plain!(&[], Read, views::overview(; days: u32 = 30), "Activity, kinds, outcomes, sizes, health and injected tokens."),
    plain!(&[], Read, views::memories(; query: String = "", kinds: Vec<String> = EMPTY, archived: bool = false,
        before: Option<f64> = NONE, limit: usize = 50), "The best for a query, or else the newest up to a timestamp."),
    plain!(&[], Read, views::timeline(; before: Option<f64> = NONE, limit: usize = 100), "The journal, newest first."),
    plain!(&[], Read, views::memory(id: String;), "One memory, with its history and its sources."),
    plain!(&[], Read, views::lessons(; limit: usize = 200), "The lessons with their counts, and what waits for review."),
    plain!(&[], Read, views::duplicates(; limit: usize = 100), "The pairs that wait, and those that were decided."),
    plain!(&[], Read, views::performance(;), "Latency percentiles of each hook and tool."),
    plain!(&[], Read, views::explain(query: String;), "Each signal's share in each rank, and the gate's verdicts."),
    tool::<sessions::ListSessions>("sessions", &[], "Session summaries, newest first."),
    plain!(&[], Read, views::session(session: String;), "A summary, and what each prompt was given."),
    tool::<sessions::LoadCheckpoint>("checkpoint", &[], "A page of a session's checkpoint."),
    plain!(&[], Read, views::settings(;), "Every setting."),
    plain!(&[], Read, map::map(; kind: Option<String> = NONE, limit: usize = 300), "The most named entities, and their links."),
    plain!(&[], Read, map::entities(; kind: Option<String> = NONE, query: String = "", limit: usize = 200), "The most named entities."),
    plain!(&[], Read, map::entity(name: String;), "An entity's memories and neighbours."),
    plain!(&[], Read, map::arcs(;), "Threads of related work, with their latest steps."),
    plain!(&[], Read, map::complete(prefix: String;), "Names and words that start so."),
    plain!(&[], Write, edits::add(text: String; kind: String = "fact"), "Store a memory."),
    plain!(&[], Write, edits::edit(id: String; text: Option<String> = NONE, pinned: Option<bool> = NONE,
        tags: Option<Vec<String>> = NONE, cues: Option<Vec<String>> = NONE, paths: Option<Vec<String>> = NONE),
        "Change a memory's text (of a keyed fact, its value), pin, tags, cues or paths."),
    plain!(&[], Write, edits::forget(id: String;), "Archive a memory."),
    plain!(&[], Write, edits::restore(id: String;), "Bring it back."),
    plain!(&[], Write, edits::decide(id: String, ruling: String; text: String = ""),
        "approve, retire, reword, enforce, relax or promote a lesson."),
    plain!(&[], Write, edits::settle(id: i64, action: String;), "merge, merge_reversed, keep or undo a pair."),
    plain!(&[], Write, edits::mark(id: String, query: String, right: bool;), "Say whether a memory was right for a prompt."),
    plain!(&[], Write, edits::set(key: String; value: Option<String> = NONE), "Change a setting, or without a value reset it."),
];

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

fn kinds(names: &[String]) -> Result<Vec<Kind>> {
    names.iter().map(|name| name.parse()).collect()
}
