//! Claude Code's transcripts.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Reader, Said, Setting, answer, joined, prompt};
use crate::hosts::payload::Payload;
use crate::model::journal::Host;

/// Calls that never get a result must not pile up.
const MAX_WAITING: usize = 200;

#[derive(Default)]
pub struct Log {
    /// Calls by id, until their results come.
    waiting: HashMap<String, Value>,
}

impl Log {
    /// Read as the hooks' payload for the same call is.
    fn finish(&mut self, result: &Value, details: &Value) -> Option<Said> {
        let id = result["tool_use_id"].as_str()?;
        let mut call = self.waiting.remove(id)?;
        let (output, failed) = (joined(&result["content"]), result["is_error"] == true);
        // Any other error is a call that was refused, and never ran.
        if failed && !output.starts_with("Exit code") {
            return None;
        }
        let payload = json!({
            "hook_event_name": if failed { "PostToolUseFailure" } else { "PostToolUse" },
            "tool_name": call["name"],
            "tool_input": call["input"].take(),
            "tool_response": {"stdout": output, "interrupted": details["interrupted"], "backgroundTaskId": details["backgroundTaskId"]},
        });
        Some(Said::Call(id.to_owned(), Payload::new(payload).tool_call(Host::ClaudeCode)?))
    }
}

impl Reader for Log {
    fn may_matter(&self, line: &str) -> bool {
        line.contains("\"user\"") || line.contains("\"assistant\"")
    }

    fn read(&mut self, mut line: Value, setting: &mut Setting) -> Vec<Said> {
        let is_aside = ["isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage"]
            .iter()
            .any(|flag| line[flag] == true);
        let is_users = line["type"] == "user";
        if is_aside || !(is_users || line["type"] == "assistant") || !line["message"].is_object() {
            return Vec::new();
        }
        let content = line["message"]["content"].take();
        let field = |name: &str| line[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        setting.session = field("sessionId").unwrap_or(std::mem::take(&mut setting.session));
        setting.folder = field("cwd").map_or(std::mem::take(&mut setting.folder), Into::into);
        setting.branch = field("gitBranch");
        let blocks = |kind: &'static str| {
            content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
        };
        if !is_users {
            if self.waiting.len() > MAX_WAITING {
                self.waiting.clear();
            }
            self.waiting.extend(
                blocks("tool_use").filter_map(|call| Some((call["id"].as_str()?.to_owned(), call.clone()))),
            );
            return answer(&content).into_iter().collect();
        } else if blocks("tool_result").next().is_some() {
            return blocks("tool_result")
                .filter_map(|result| self.finish(result, &line["toolUseResult"]))
                .collect();
        }
        let typed = prompt(&content);
        if typed.is_some() {
            setting.turn = field("promptId").or_else(|| field("uuid"));
        }
        typed.into_iter().collect()
    }
}
