//! What a host sends to a hook, read tolerantly and reduced to what pmb uses.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::transcript::codex;
use crate::model::journal::{Host, Outcome};

const MAX_ID_BYTES: usize = 200;

pub enum ToolCall {
    Shell {
        command: String,
        output: String,
        outcome: Outcome,
    },
    /// Each file with the text that was added to it.
    Edit(Vec<(PathBuf, String)>),
    /// One of our `record_*` tools.
    Record,
}

pub struct Payload(Value);

pub fn is_record_tool(server: &str, tool: &str) -> bool {
    server.contains("pmb") && tool.starts_with("record_")
}

/// `None` unless the bytes are one whole JSON object.
pub(super) fn parse_object(mut bytes: &[u8]) -> Option<Value> {
    while let Some(rest) = bytes.strip_prefix(b"\xef\xbb\xbf") {
        bytes = rest;
    }
    let value: Value = match serde_json::from_slice(bytes) {
        Err(error) if !error.is_eof() && bytes.trim_ascii_start().starts_with(b"{") => {
            serde_json::from_str(&crate::text::json::mended(bytes)).ok()?
        }
        parsed => parsed.ok()?,
    };
    value.is_object().then_some(value)
}

impl Payload {
    pub(super) fn new(fields: Value) -> Self {
        Self(fields)
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        parse_object(bytes).map(Self)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0[name].as_str().filter(|text| !text.is_empty())
    }

    pub fn id(&self, name: &str) -> Option<String> {
        self.text(name).map(|id| crate::text::head(id, MAX_ID_BYTES).to_owned())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.0[name] == true
    }

    pub fn is_from_subagent(&self) -> bool {
        self.text("agent_id").is_some()
    }

    /// A subagent's work belongs to whichever turn of its parent it ends in.
    pub fn turn(&self) -> Option<String> {
        self.id("prompt_id").or_else(|| self.id("turn_id")).filter(|_| !self.is_from_subagent())
    }

    /// Who sent it, given the host that the hook was installed for. It is put into the common shape.
    pub fn settle_host(&mut self, installed_for: Option<Host>) -> Host {
        let editor = super::dialect::editor_of(&self.0)
            .filter(|_| installed_for.is_none_or(|host| host == Host::ClaudeCode));
        let host = editor.or(installed_for).unwrap_or_else(|| self.likely_host());
        super::dialect::to_common(host, &mut self.0);
        host
    }

    /// For a hook that was installed without `--host`.
    fn likely_host(&self) -> Host {
        if self.text("turn_id").is_some() { Host::Codex } else { Host::ClaudeCode }
    }

    /// The call that is about to be made, which has no outcome to look up yet.
    pub fn intended_call(&self) -> Option<ToolCall> {
        self.tool_call(Host::ClaudeCode)
    }

    pub fn tool_call(&self, host: Host) -> Option<ToolCall> {
        let input = &self.0["tool_input"];
        let failed = self.text("hook_event_name") == Some("PostToolUseFailure");
        match self.text("tool_name")? {
            "Bash" | "PowerShell" => Some(ToolCall::Shell {
                command: input["command"].as_str()?.to_owned(),
                output: self.output(),
                outcome: self.shell_outcome(host, failed),
            }),
            _ if failed => None,
            "apply_patch" => Some(ToolCall::Edit(patched_files(input["command"].as_str()?))),
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
                let file = input["file_path"].as_str().or(input["notebook_path"].as_str())?;
                let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
                Some(ToolCall::Edit(vec![(file.into(), edits.iter().map(added_text).collect())]))
            }
            name => {
                let (server, tool) = name.strip_prefix("mcp__")?.rsplit_once("__")?;
                is_record_tool(server, tool).then_some(ToolCall::Record)
            }
        }
    }

    fn output(&self) -> String {
        let response = &self.0["tool_response"];
        let parts = [&self.0["error"], response, &response["stdout"], &response["stderr"]];
        parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
    }

    fn shell_outcome(&self, host: Host, failed: bool) -> Outcome {
        let response = &self.0["tool_response"];
        let is_unfinished = self.flag("is_interrupt")
            || response["interrupted"] == true
            || response["backgroundTaskId"].is_string();
        match host {
            _ if is_unfinished => Outcome::Unknown,
            _ if failed => Outcome::Failed,
            _ if response["exit_code"].is_i64() => Outcome::from_exit_code(response["exit_code"].as_i64()),
            Host::ClaudeCode => Outcome::Passed,
            Host::Codex => (self.text("transcript_path").zip(self.text("tool_use_id")))
                .map_or(Outcome::Unknown, |(file, call)| codex::outcome(Path::new(file), call)),
            _ => Outcome::Unknown,
        }
    }
}

/// The lines that an edit brought in.
fn added_text(edit: &Value) -> String {
    let new = ["new_string", "content", "new_source", "newText"].iter().find_map(|name| edit[name].as_str());
    let old: std::collections::HashSet<&str> =
        edit["old_string"].as_str().unwrap_or_default().lines().collect();
    // A tag must stay even on an unchanged line, or what it hides would show.
    let is_kept = |line: &&str| !old.contains(line) || line.to_lowercase().contains("private>");
    new.unwrap_or_default().lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect()
}

/// The lines that a diff adds.
pub(super) fn added_lines<'a>(diff: impl Iterator<Item = &'a str>) -> String {
    let is_tag = |line: &&str| line.starts_with(' ') && line.to_lowercase().contains("private>");
    diff.filter_map(|line| line.strip_prefix('+').or(Some(line).filter(is_tag)))
        .flat_map(|line| [line, "\n"])
        .collect()
}

pub(super) fn patched_files(patch: &str) -> Vec<(PathBuf, String)> {
    let files = patch.split("\n*** ").filter_map(|section| {
        let mut lines = section.lines();
        let (verb, file) = lines.next()?.split_once(": ")?;
        ["Add File", "Update File", "Delete File", "Move to"]
            .contains(&verb)
            .then(|| (file.trim().into(), added_lines(lines)))
    });
    files.collect()
}
