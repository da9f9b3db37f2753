//! Cursor, whose replies have a form of their own with no place for a message to the user.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Dialect;
use super::common::{self, Payload, ToolResponse, Tools};
use super::tolerant::{Text, Tolerant, wire};
use crate::hosts::event::HookEvent;
use crate::hosts::reply::{ForModel, Reply};

pub const DIALECT: Dialect = Dialect {
    read,
    write,
    hears_before_tools: false,
    recognise_in_claudes_hooks: Some(|payload| payload.get("cursor_version").is_some()),
    ..common::DIALECT
};

const TOOLS: Tools = Tools {
    shell: &["Shell"],
    edit: &["StrReplace"],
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
    common.cwd = common.cwd.or(own.workspace_roots.or_default().into_iter().next().unwrap_or_default());
    common.error = common.error.or(own.error_message);
    common.tool_response = tool_response(&own.tool_output.or_default());
    if common.hook_event_name.is("postToolUseFailure") {
        common.mark_call_as_failed();
    }
    common.into_event(&TOOLS)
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
        Some(ForModel::Denial(reason)) => json!({
            "permission": "deny",
            "agent_message": reason,
            "user_message": "A rule that you enforce in pmb forbids this.",
        }),
        Some(ForModel::Context(_, text)) => json!({"additional_context": text}),
        None => json!({}),
    }
}
