//! The tool calls of OpenCode, Kilo and pi, whose hooks are scripts of pmb's.

use serde_json::{Value, json};

use crate::hosts::dialect;
use crate::hosts::payload::ToolCall;
use crate::model::journal::Host;
use crate::text::unwrap;

pub fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "shell" | "powershell" | "background_process")
}

/// Puts a call into the payload that the host's script in `hooks/` sends, so that both are read alike.
pub fn call(host: Host, tool: &str, input: &Value, output: &str, exit_code: Option<i64>) -> Option<ToolCall> {
    let (name, input) = match tool {
        _ if input["patchText"].is_string() => ("apply_patch", &json!({"command": input["patchText"]})),
        "powershell" => ("PowerShell", input),
        _ if is_shell(tool) => ("Bash", input),
        "edit" => ("Edit", input),
        "write" => ("Write", input),
        _ => (tool, input),
    };
    // The scripts append pmb's advice to a tool's output.
    let response = json!({"stdout": unwrap::without_injected(output), "exit_code": exit_code});
    dialect::read(host, &json!({"tool_name": name, "tool_input": input, "tool_response": response})).call
}
