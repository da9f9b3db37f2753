//! Other hosts' payloads and replies, to and from the shape that Claude Code and Codex share.

use serde_json::{Map, Value, json};

use crate::model::journal::Host;

/// Editors that run the hooks in Claude Code's settings send their own payloads.
pub fn editor_of(payload: &Value) -> Option<Host> {
    let is_vscode = payload.get("hookEventName").is_some()
        || payload.get("sessionId").is_some()
        || payload["tool_input"].get("filePath").is_some() && payload.get("timestamp").is_some();
    match payload["tool_name"].as_str() {
        _ if payload.get("cursor_version").is_some() => Some(Host::Cursor),
        Some("run_in_terminal") => Some(Host::Vscode),
        _ => is_vscode.then_some(Host::Vscode),
    }
}

/// Gives `to` the value of the first of `from` that has one, unless it has its own.
fn alias(fields: &mut Value, to: &str, from: &[&str]) {
    let is_set = |value: &Value| !value.is_null() && value != "";
    let found =
        from.iter().filter_map(|pointer| fields.pointer(pointer)).find(|value| is_set(value)).cloned();
    if let Some(value) = found.filter(|_| fields.is_object() && !is_set(&fields[to])) {
        fields[to] = value;
    }
}

fn tool_name(name: &str) -> String {
    match name {
        "Shell" | "run_shell_command" | "run_in_terminal" => "Bash".to_owned(),
        "replace"
        | "write_file"
        | "StrReplace"
        | "create_file"
        | "replace_string_in_file"
        | "insert_edit_into_file" => "Edit".to_owned(),
        _ => match ["mcp_pmb_record_", "pmb_record_", "MCP:record_"]
            .iter()
            .find_map(|start| name.strip_prefix(start))
        {
            Some(rest) => format!("mcp__pmb__record_{rest}"),
            None => name.to_owned(),
        },
    }
}

fn tool_response(host: Host, payload: &Value) -> Value {
    let response = &payload["tool_response"];
    match host {
        Host::Gemini => {
            let told = response["llmContent"].as_str().unwrap_or_default();
            let code = told
                .lines()
                .rev()
                .take(4)
                .find_map(|line| line.strip_prefix("Exit Code: ")?.parse::<i64>().ok());
            json!({"stdout": response["returnDisplay"], "exit_code": code.unwrap_or(0)})
        }
        Host::Cursor => {
            let mut result: Value =
                serde_json::from_str(payload["tool_output"].as_str().unwrap_or_default()).unwrap_or_default();
            alias(&mut result, "stdout", &["/output"]);
            alias(&mut result, "exit_code", &["/exitCode"]);
            result
        }
        _ => response.clone(),
    }
}

pub fn to_common(host: Host, payload: &mut Value) {
    if matches!(host, Host::ClaudeCode | Host::Codex) {
        return;
    }
    alias(payload, "session_id", &["/conversation_id", "/sessionId"]);
    alias(payload, "cwd", &["/workspace_roots/0"]);
    alias(payload, "turn_id", &["/generation_id"]);
    alias(payload, "hook_event_name", &["/hookEventName"]);
    alias(payload, "last_assistant_message", &["/prompt_response"]);
    alias(payload, "error", &["/error_message"]);
    if let Some(name) = payload["tool_name"].as_str().map(tool_name) {
        if payload["hook_event_name"] == "postToolUseFailure" || payload["tool_response"]["error"].is_object()
        {
            payload["hook_event_name"] = "PostToolUseFailure".into();
        }
        (payload["tool_name"], payload["tool_response"]) = (name.into(), tool_response(host, payload));
        let input = &mut payload["tool_input"];
        alias(input, "file_path", &["/filePath", "/path"]);
        alias(input, "new_string", &["/newString", "/newText", "/code", "/contents"]);
        alias(input, "old_string", &["/oldString", "/oldText"]);
    }
    // No reader here knows their transcripts.
    payload["transcript_path"] = Value::Null;
}

/// Whether the model hears what a hook says before a tool call. Otherwise it is said afterwards.
pub fn hears_before_tools(host: Host) -> bool {
    !matches!(host, Host::Gemini | Host::Cursor)
}

pub fn reply(host: Host, mut reply: Map<String, Value>) -> Value {
    let said = reply.get("hookSpecificOutput").cloned().unwrap_or_default();
    let (context, denial) = (&said["additionalContext"], &said["permissionDecisionReason"]);
    match host {
        Host::Cursor if denial.is_string() => {
            json!({"permission": "deny", "agent_message": denial, "user_message": "A rule that you enforce in pmb forbids this."})
        }
        Host::Cursor if context.is_string() => json!({"additional_context": context}),
        Host::Cursor => json!({}),
        Host::Gemini if denial.is_string() => json!({"decision": "deny", "reason": denial}),
        Host::Gemini => {
            let event = reply.get_mut("hookSpecificOutput").and_then(|said| said.get_mut("hookEventName"));
            match event {
                Some(event) if event == "UserPromptSubmit" => *event = "BeforeAgent".into(),
                Some(event) if event != "SessionStart" => *event = "AfterTool".into(),
                _ => {}
            }
            reply.into()
        }
        _ => reply.into(),
    }
}
