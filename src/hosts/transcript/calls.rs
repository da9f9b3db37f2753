//! The tool calls of hosts whose transcripts have a call and its result in separate lines.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::hosts::dialect;
use crate::hosts::payload::{ToolCall, patched_files};
use crate::model::journal::Outcome;
use crate::text::unwrap;

/// More calls than this never run at once, so the older ones were abandoned.
const MAX_WAITING: usize = 500;

/// The tools and arguments of the calls that have no result yet, by id.
#[derive(Default)]
pub struct Waiting(HashMap<String, (String, Value)>);

impl Waiting {
    pub fn add(&mut self, id: &Value, tool: &Value, input: &Value) {
        let (Some(id), Some(tool)) = (id.as_str(), tool.as_str()) else { return };
        if self.0.len() >= MAX_WAITING {
            self.0.clear();
        }
        self.0.insert(id.to_owned(), (tool.to_owned(), input.clone()));
    }

    pub fn take(&mut self, id: &str) -> Option<(String, Value)> {
        self.0.remove(id)
    }
}

/// A command that has no exit code was still running, or was killed.
pub fn shell(input: &Value, output: &str, exit_code: Option<i64>) -> Option<ToolCall> {
    Some(ToolCall::Shell {
        command: input["command"].as_str()?.to_owned(),
        is_powershell: false,
        output: unwrap::without_injected(output),
        outcome: Outcome::from_exit_code(exit_code),
    })
}

/// A call that wrote or changed one file.
pub fn edit(input: &Value) -> Option<ToolCall> {
    let text = |names: &[&str]| names.iter().find_map(|name| input[name].as_str());
    let input = json!({
        "file_path": text(&["file_path", "path", "notebook_path"])?,
        "old_string": text(&["old_string", "old_str"]),
        "new_string": text(&["new_string", "new_str", "content", "file_text", "new_source"]),
    });
    other("Edit", &input)
}

/// The patch is either the only argument, or one by name.
pub fn patch(input: &Value) -> Option<ToolCall> {
    let text = [input, &input["input"], &input["patch"]].into_iter().find_map(Value::as_str)?;
    Some(ToolCall::Edit(patched_files(text)))
}

/// A call that succeeded, of a to-do tool or of a tool that has Claude Code's name and arguments.
pub fn other(tool: &str, input: &Value) -> Option<ToolCall> {
    dialect::claude::read(&json!({"tool_name": tool, "tool_input": input})).call
}
