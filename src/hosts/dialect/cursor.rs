//! Cursor, whose replies have a form of their own with no place for a message to the user.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::Dialect;
use super::common::{self, Payload, ToolResponse, Tools};
use super::tolerant::{Text, Tolerant, wire};
use crate::hosts::editor_paths;
use crate::hosts::event::HookEvent;
use crate::hosts::payload::ToolCall;
use crate::hosts::reply::{ForModel, Reply};

pub const DIALECT: Dialect = Dialect {
    read,
    write,
    starts_again_after_compaction: false,
    recognise_in_claudes_hooks: Some(|payload| payload.get("cursor_version").is_some()),
    ..common::DIALECT
};

const TOOLS: Tools = Tools {
    shell: &["Shell"],
    edit: &["StrReplace", "Delete"],
    record_prefix: Some("MCP:record_"),
    ..Tools::NO_OTHERS
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    conversation_id: Text,
    generation_id: Text,
    workspace_roots: Tolerant<Vec<Text>>,
    error_message: Text,
    failure_type: Text,
    /// The agent's answer.
    text: Text,
    /// What a subagent is started for.
    task: Text,
    /// How a turn has ended.
    status: Text,
    /// A tool's result, as JSON inside a string.
    tool_output: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolOutput {
    output: Text,
    exit_code: Tolerant<i64>,
}

fn read(payload: &Value) -> HookEvent {
    let own: Wire = wire(payload);
    let mut common = Payload::read(payload);
    common.session_id = common.session_id.or(own.conversation_id);
    common.turn_id = common.turn_id.or(own.generation_id);
    common.error = common.error.or(own.error_message);
    common.tool_response = tool_response(&own.tool_output.or_default());
    if common.hook_event_name.is("postToolUseFailure") {
        common.mark_call_as_failed();
    }
    // Cursor reports a call that it did not let run as one that failed.
    if own.failure_type.is("permission_denied") {
        common.tool_name = Text::default();
    }
    let is_answer = common.hook_event_name.is("afterAgentResponse");
    let mut event = common.into_event(&TOOLS);
    // The answer comes apart from the turn's end, and must not count as that end.
    if is_answer {
        (event.answer, event.is_continued) = (own.text.or_default(), true);
    }
    event.task = own.task.get();
    event.is_cut_off = own.status.is("aborted") || own.status.is("error");
    let roots = own
        .workspace_roots
        .or_default()
        .into_iter()
        .filter_map(Text::get)
        .map(|root| editor_paths::of_path(&root));
    let shell_folder = payload["tool_input"]["cwd"].as_str().map(editor_paths::of_path);
    set_folders(&mut event, roots.collect(), shell_folder.as_deref());
    event
}

/// A window may have several roots. A call belongs to the one in which it works, and all else to the first.
fn set_folders(event: &mut HookEvent, mut roots: Vec<PathBuf>, shell_folder: Option<&Path>) {
    let worked_on = match &event.call {
        Some(ToolCall::Edit(files)) => files.first().map(|(file, _)| file.as_path()),
        _ => shell_folder,
    };
    let worked_in = roots.iter().find(|root| worked_on.is_some_and(|path| path.starts_with(root)));
    event.folder = event.folder.take().or(worked_in.or(roots.first()).cloned());
    roots.retain(|root| event.folder.as_ref() != Some(root));
    event.other_folders = roots;
}

fn tool_response(tool_output: &str) -> ToolResponse {
    let result: Value = serde_json::from_str(tool_output).unwrap_or_default();
    let own: ToolOutput = wire(&result);
    let mut response = ToolResponse::read(&result);
    response.stdout = response.stdout.or(own.output);
    response.exit_code = Tolerant(response.exit_code.0.or(own.exit_code.0));
    response
}

fn write(reply: &Reply) -> Value {
    match &reply.for_model {
        // Cursor's local runner gives the model the user's message, and ignores the agent's.
        Some(ForModel::Denial(reason)) => {
            json!({"permission": "deny", "agent_message": reason, "user_message": reason})
        }
        Some(ForModel::Context(_, text)) => json!({"additional_context": text}),
        None => json!({}),
    }
}
