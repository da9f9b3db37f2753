//! VS Code, which has no hooks of pmb's own but runs those in Claude Code's settings.

use serde::Deserialize;
use serde_json::Value;

use super::Dialect;
use super::common::{self, Payload, Tools};
use super::tolerant::{Text, wire};
use crate::hosts::event::HookEvent;

pub const DIALECT: Dialect = Dialect {
    read,
    shows_messages_of: common::HOOKS_IN_VIEW,
    recognise_in_claudes_hooks: Some(recognise),
    ..common::DIALECT
};

const TOOLS: Tools = Tools {
    shell: &["run_in_terminal"],
    edit: &["create_file", "replace_string_in_file", "insert_edit_into_file"],
    record_prefix: Some("mcp_pmb_record_"),
    ..Tools::NO_OTHERS
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire {
    session_id: Text,
    hook_event_name: Text,
}

fn recognise(payload: &Value) -> bool {
    let has = |key: &str| payload.get(key).is_some();
    has("hookEventName")
        || has("sessionId")
        || (has("timestamp") && payload["tool_input"].get("filePath").is_some())
        || payload["tool_name"] == "run_in_terminal"
}

fn read(payload: &Value) -> HookEvent {
    let own: Wire = wire(payload);
    let mut common = Payload::read(payload);
    common.session_id = common.session_id.or(own.session_id);
    common.hook_event_name = common.hook_event_name.or(own.hook_event_name);
    common.into_event(&TOOLS)
}
