//! The parts that hooks' payloads and transcripts share: tolerant JSON, tool calls and patches.

use std::path::PathBuf;

use serde_json::Value;

use crate::model::journal::{Outcome, TodoChange};

pub enum ToolCall {
    Shell {
        command: String,
        /// The tool is named after PowerShell. Any other runs the shell that the host has on this system.
        is_powershell: bool,
        output: String,
        outcome: Outcome,
    },
    /// Each file with the text that was added to it.
    Edit(Vec<(PathBuf, String)>),
    /// One of our `record_*` tools.
    Record,
    Todos(TodoChange),
}

pub fn is_record_tool(server: &str, tool: &str) -> bool {
    server.contains("pmb") && tool.starts_with("record_")
}

/// `None` unless the bytes are one whole JSON object.
pub fn parse_object(mut bytes: &[u8]) -> Option<Value> {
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
        if !["Add File", "Update File", "Delete File", "Move to"].contains(&verb) {
            return None;
        }
        Some((file.trim().into(), added_lines(lines)))
    });
    files.collect()
}
