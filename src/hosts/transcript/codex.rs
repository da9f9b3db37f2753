//! Codex's rollouts.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::codex_forks::Threads;
use super::{Reader, Said, Setting, Transcripts, answer, joined, prompt};
use crate::config::Paths;
use crate::hosts::payload::{ToolCall, added_lines, is_record_tool, patched_files};
use crate::model::journal::{Host, Outcome};
use crate::sys::files;

pub const TRANSCRIPTS: Transcripts = Transcripts {
    folders: &["sessions", "archived_sessions"],
    listing: super::listing::FILES,
    new_reader: || Box::<Rollout>::default(),
    recent_interjections: None,
    lags_at_compaction: false,
    of_session: None,
};

/// How far back a hook looks for the command that has just ended.
const RECENT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Rollout {
    threads: Threads,
    /// Newer versions write each thing once as an item, and again in the older forms.
    has_items: bool,
    /// Calls of the older form by id, until their output comes.
    waiting: HashMap<String, ToolCall>,
}

impl Rollout {
    fn read_older(&mut self, payload: &Value) -> Option<Said> {
        let id = payload["call_id"].as_str().unwrap_or_default().to_owned();
        match payload["type"].as_str()? {
            "user_message" => prompt(&payload["message"]),
            "agent_message" => answer(&payload["message"]),
            "function_call" | "custom_tool_call" => {
                self.waiting.insert(id, older_call(payload)?);
                None
            }
            "function_call_output" | "custom_tool_call_output" => {
                let (mut call, printed) = (self.waiting.remove(&id)?, joined(&payload["output"]));
                let (text, exit) = older_output(&printed);
                match &mut call {
                    ToolCall::Shell { output, outcome, .. } => (*output, *outcome) = (text, exit),
                    _ if exit == Outcome::Failed || text.contains("verification failed") => return None,
                    _ => {}
                }
                Some(Said::Call(id, call))
            }
            _ => None,
        }
    }
}

impl Reader for Rollout {
    fn may_matter(&self, line: &str) -> bool {
        let start = crate::text::head(line, 160);
        let is_told_twice = self.has_items && start.contains("\"response_item\"");
        !self.threads.is_subagents
            && (!is_told_twice || crate::text::head(line, 400).contains("\"update_plan\""))
    }

    /// Codex appends an event that says how many of the last turns the user took back.
    fn rewound(&self, lines: &mut dyn Iterator<Item = String>) -> Vec<Range<usize>> {
        let (mut rewound, mut turns, mut is_answered) = (Vec::new(), Vec::new(), true);
        for (number, line) in lines.enumerate() {
            let start = crate::text::head(&line, 400);
            if start.contains("\"user_message\"") || start.contains("\"UserMessage\"") {
                // A version may write a prompt in both of its forms.
                if std::mem::take(&mut is_answered) {
                    turns.push(number);
                }
            } else if start.contains("\"thread_rolled_back\"") {
                let event: Value = serde_json::from_str(&line).unwrap_or_default();
                let kept =
                    turns.len().saturating_sub(event["payload"]["num_turns"].as_u64().unwrap_or(0) as usize);
                rewound.extend(turns.drain(kept..).next().map(|first| first..number));
                is_answered = true;
            } else {
                is_answered = true;
            }
        }
        rewound
    }

    fn read(&mut self, line: Value, setting: &mut Setting) -> Vec<Said> {
        let payload = &line["payload"];
        let text = |value: &Value| value.as_str().map(str::to_owned);
        self.threads.follow(&line, setting);
        if line["type"] == "turn_context" {
            setting.folder = text(&payload["cwd"]).map_or(std::mem::take(&mut setting.folder), PathBuf::from);
        }
        let item = &payload["item"];
        self.has_items |= payload["type"] == "item_completed" && item["type"] == "UserMessage";
        let completed = if payload["type"] == "item_completed" { item["type"].as_str() } else { None };
        let said = match completed {
            Some("UserMessage") => prompt(&item["content"]),
            Some("AgentMessage") => answer(&item["content"]),
            Some(_) => text(&item["id"]).zip(tool_call(item)).map(|(id, call)| Said::Call(id, call)),
            // No item repeats a change of the plan.
            None if payload["name"] == "update_plan" => {
                text(&payload["call_id"]).zip(older_call(payload)).map(|(id, call)| Said::Call(id, call))
            }
            None if self.has_items => None,
            None => self.read_older(payload),
        };
        if let Some(Said::Prompt(text)) = &said {
            self.threads.mark_turn(text, setting);
        }
        said.into_iter().collect()
    }
}

fn command_line(command: &Value) -> Option<String> {
    match command {
        Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
        line => line.as_str().map(str::to_owned),
    }
}

fn older_call(payload: &Value) -> Option<ToolCall> {
    let arguments: Value =
        serde_json::from_str(payload["arguments"].as_str().unwrap_or("{}")).unwrap_or(json!({}));
    match payload["name"].as_str()? {
        "apply_patch" => {
            Some(ToolCall::Edit(patched_files(payload["input"].as_str().or(arguments["input"].as_str())?)))
        }
        "update_plan" => {
            crate::hosts::todos::change("update_plan", &arguments, &Value::Null).map(ToolCall::Todos)
        }
        "shell" | "shell_command" | "exec_command" => {
            let command = command_line(&arguments["command"]).or_else(|| command_line(&arguments["cmd"]))?;
            Some(ToolCall::Shell {
                command,
                is_powershell: false,
                output: String::new(),
                outcome: Outcome::Unknown,
            })
        }
        name => name
            .rsplit_once("__")
            .filter(|(server, tool)| is_record_tool(server, tool))
            .map(|_| ToolCall::Record),
    }
}

/// JSON in a string, or a few lines of heading and then the output.
fn older_output(printed: &str) -> (String, Outcome) {
    if let Ok(value @ Value::Object(_)) = serde_json::from_str(printed) {
        return (joined(&value["output"]), Outcome::from_exit_code(value["metadata"]["exit_code"].as_i64()));
    }
    let (heading, output) = printed.split_once("Output:\n").unwrap_or(("", printed));
    let code = |line: &str| {
        line.strip_prefix("Exit code: ").or(line.strip_prefix("Process exited with code "))?.parse().ok()
    };
    (output.to_owned(), Outcome::from_exit_code(heading.lines().find_map(code)))
}

fn tool_call(item: &Value) -> Option<ToolCall> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match item["type"].as_str()? {
        "CommandExecution" => Some(ToolCall::Shell {
            command: command_line(&item["command"])?,
            is_powershell: false,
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

/// Codex tells its hooks no exit code. Only the lines that mention the call are parsed, from the end.
pub fn outcome(file: &Path, call: &str) -> Outcome {
    if !file.is_file() {
        return Outcome::Unknown;
    }
    let exit_code = files::map(file).ok().and_then(|rollout| {
        let lines = rollout[rollout.len().saturating_sub(RECENT_BYTES)..].rsplit(|byte| *byte == b'\n');
        let mut lines = lines.filter(|line| str::from_utf8(line).is_ok_and(|line| line.contains(call)));
        lines.find_map(|line| {
            let line: Value = serde_json::from_slice(line).ok()?;
            Some(&line["payload"]["item"]).filter(|item| item["id"] == call)?["exit_code"].as_i64()
        })
    });
    Outcome::from_exit_code(exit_code)
}

pub fn find(paths: &Paths, thread: &str) -> Option<PathBuf> {
    let ending = format!("{thread}.jsonl");
    super::all(paths, Host::Codex).into_iter().filter(|file| file.to_string_lossy().ends_with(&ending)).max()
}
