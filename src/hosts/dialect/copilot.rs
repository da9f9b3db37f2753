//! GitHub's Copilot CLI, which gives its tools Claude Code's names, and takes most context at the reply's top.

use serde::Deserialize;
use serde_json::Value;

use super::common::{self, Payload, Tools};
use super::tolerant::{Text, Tolerant, wire};
use super::{Dialect, LeftToTranscript};
use crate::hosts::event::HookEvent;
use crate::hosts::reply::{ForModel, Reply};

pub const DIALECT: Dialect = Dialect {
    read,
    write,
    starts_again_after_compaction: false,
    left_to_transcript: LeftToTranscript::Answer,
    ..common::DIALECT
};

const TOOLS: Tools = Tools { record_prefix: Some("pmb-record_"), ..Tools::NO_OTHERS };

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    /// A subagent has a session of its own, and this names the one that started it.
    parent_agent_id: Text,
    tool_result: Tolerant<ToolResult>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolResult {
    text_result_for_llm: Text,
}

fn read(payload: &Value) -> HookEvent {
    let own: Wire = wire(payload);
    let mut common = Payload::read(payload);
    common.session_id = own.parent_agent_id.or(common.session_id);
    let told = own.tool_result.or_default().text_result_for_llm.or_default();
    common.tool_response = common::split_exit_code(&told, "with exit code ");
    common.into_event(&TOOLS)
}

/// VS Code runs the same hooks and takes only the common form, so a reply has both.
pub(super) fn write(reply: &Reply) -> Value {
    let mut written = common::write(reply, common::event_name);
    match &reply.for_model {
        Some(ForModel::Context(_, text)) => written["additionalContext"] = text.as_str().into(),
        Some(ForModel::Denial(reason)) => {
            written["permissionDecision"] = "deny".into();
            written["permissionDecisionReason"] = reason.as_str().into();
        }
        None => {}
    }
    written
}
