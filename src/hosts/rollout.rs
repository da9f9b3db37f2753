//! Codex's transcript of a thread.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::payload::{ToolCall, added_lines, is_record_tool};
use crate::config::Paths;
use crate::model::journal::{Host, Outcome};
use crate::sys::files;

/// How far back a hook looks for the command that has just ended.
const RECENT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Turn {
    pub prompt: Option<String>,
    /// Each with its id, which is the one that the hooks get.
    pub calls: Vec<(String, ToolCall)>,
}

/// The `item_completed` payloads that mention `needle`, newest first. Only those lines are parsed.
fn completed<'a>(rollout: &'a [u8], needle: &'a str) -> impl Iterator<Item = Value> + 'a {
    let mentions = |line: &[u8], text: &str| str::from_utf8(line).is_ok_and(|line| line.contains(text));
    let lines = rollout.rsplit(|byte| *byte == b'\n');
    lines.filter(move |line| mentions(line, needle) && mentions(line, "item_completed")).filter_map(|line| {
        let payload = serde_json::from_slice::<Value>(line).ok()?.get_mut("payload")?.take();
        (payload["type"] == "item_completed").then_some(payload)
    })
}

fn map(file: &Path) -> Option<memmap2::Mmap> {
    file.is_file().then(|| files::map(file).ok()).flatten()
}

pub fn outcome(file: &Path, call: &str) -> Outcome {
    let exit_code = map(file).and_then(|rollout| {
        let recent = &rollout[rollout.len().saturating_sub(RECENT_BYTES)..];
        completed(recent, call).find(|payload| payload["item"]["id"] == call)?["item"]["exit_code"].as_i64()
    });
    Outcome::from_exit_code(exit_code)
}

pub fn find(paths: &Paths, thread: &str) -> Option<PathBuf> {
    let ending = format!("{thread}.jsonl");
    let rollouts = files::walk(&super::agent(Host::Codex).folder(paths).join("sessions"));
    rollouts.into_iter().filter(|file| file.to_string_lossy().ends_with(&ending)).max()
}

/// `None` for a subagent's thread, whose work is part of its parent's turn.
pub fn read_turn(file: &Path, turn_id: &str) -> Option<Turn> {
    let rollout = map(file)?;
    let meta: Value =
        serde_json::from_slice(rollout.split(|byte| *byte == b'\n').next()?).unwrap_or_default();
    if meta["payload"]["source"].get("subagent").is_some() || meta["payload"]["thread_source"] == "subagent" {
        return None;
    }
    let mut turn = Turn::default();
    for payload in completed(&rollout, turn_id).filter(|payload| payload["turn_id"] == turn_id) {
        let item = &payload["item"];
        if item["type"] == "UserMessage" {
            let parts = item["content"].as_array().into_iter().flatten();
            turn.prompt = Some(parts.filter_map(|part| part["text"].as_str()).collect());
        }
        turn.calls.extend(item["id"].as_str().map(str::to_owned).zip(tool_call(item)));
    }
    turn.calls.reverse();
    Some(turn)
}

fn tool_call(item: &Value) -> Option<ToolCall> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match item["type"].as_str()? {
        "CommandExecution" => Some(ToolCall::Shell {
            command: shlex::try_join(item["command"].as_array()?.iter().filter_map(Value::as_str)).ok()?,
            output: text(&item["aggregated_output"]),
            outcome: Outcome::from_exit_code(item["exit_code"].as_i64()),
        }),
        _ if item["status"] != "completed" => None,
        "FileChange" => {
            let changes =
                item["changes"].as_object()?.iter().map(|(file, change)| match change["type"].as_str() {
                    Some("add") => (file.into(), text(&change["content"])),
                    _ => (file.into(), added_lines(text(&change["unified_diff"]).lines())),
                });
            Some(ToolCall::Edit(changes.collect()))
        }
        "McpToolCall" => {
            is_record_tool(item["server"].as_str()?, item["tool"].as_str()?).then_some(ToolCall::Record)
        }
        _ => None,
    }
}
