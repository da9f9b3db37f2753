//! The shape that Claude Code set and that the other hosts follow more or less. A host's own file reads
//! [`Payload`], and fills in what the host names differently.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::tolerant::{Text, Tolerant, wire};
use super::tool_input::ToolInput;
use super::{Dialect, LeftToTranscript};
use crate::hosts::Hook;
use crate::hosts::event::{HookEvent, Start};
use crate::hosts::payload::{ToolCall, is_record_tool};
use crate::hosts::reply::{ForModel, Moment, Reply};
use crate::hosts::{editor_paths, todos};
use crate::model::journal::{Outcome, TodoChange};

/// A host that speaks this shape as it is, as pi does through pmb's script, needs no file of its own.
pub const DIALECT: Dialect = Dialect {
    read: |payload| Payload::read(payload).into_event(&Tools::NO_OTHERS),
    write: |reply| write(reply, event_name),
    hears_before_tools: true,
    hears_after_tools: true,
    hears_at_start: true,
    starts_again_after_compaction: true,
    sends_tasks_as_prompts: false,
    left_to_transcript: LeftToTranscript::Nothing,
    shows_messages_of: &[],
    recognise_in_claudes_hooks: None,
    recognise_without_flag: None,
};

/// The hooks that run while the user follows the conversation, unlike those of a compaction or an exit.
pub const HOOKS_IN_VIEW: &[Hook] =
    &[Hook::SessionRestore, Hook::AutoRecall, Hook::Guard, Hook::TrackAction, Hook::Stop];

/// The value of `hook_event_name` for a tool call that failed.
const FAILURE: &str = "PostToolUseFailure";

/// A host's own names for the tools that pmb follows. Claude Code's names are always understood.
pub struct Tools {
    pub shell: &'static [&'static str],
    pub edit: &'static [&'static str],
    /// How the names of pmb's `record_*` tools start.
    pub record_prefix: Option<&'static str>,
    /// The outcome of a command that comes with no exit code and no sign of failure.
    pub unreported_outcome: Outcome,
}

impl Tools {
    pub const NO_OTHERS: Self =
        Self { shell: &[], edit: &[], record_prefix: None, unreported_outcome: Outcome::Unknown };

    fn is_shell(&self, name: &str) -> bool {
        name == "Bash" || is_powershell(name) || self.shell.contains(&name)
    }

    fn is_edit(&self, name: &str) -> bool {
        matches!(name, "Edit" | "MultiEdit" | "Write" | "NotebookEdit" | "apply_patch")
            || self.edit.contains(&name)
    }

    fn is_record(&self, name: &str) -> bool {
        match name.strip_prefix("mcp__").and_then(|rest| rest.rsplit_once("__")) {
            Some((server, tool)) => is_record_tool(server, tool),
            None => self.record_prefix.is_some_and(|prefix| name.starts_with(prefix)),
        }
    }
}

fn is_powershell(tool: &str) -> bool {
    tool.eq_ignore_ascii_case("powershell")
}

/// Codex puts the tool's namespace in front of its name.
fn starts_subagent(tool: &str) -> bool {
    matches!(tool, "Agent" | "Task" | "runSubagent") || tool.ends_with("spawn_agent")
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: Text,
    pub session_id: Text,
    pub prompt_id: Text,
    pub turn_id: Text,
    /// Only a subagent has an id.
    pub agent_id: Text,
    pub cwd: Text,
    pub transcript_path: Text,
    /// Why a session starts.
    pub source: Text,
    pub prompt: Text,
    pub tool_name: Text,
    pub tool_use_id: Text,
    #[serde(skip)]
    pub tool_input: ToolInput,
    #[serde(skip)]
    pub tool_response: ToolResponse,
    #[serde(skip)]
    pub todo_change: Option<TodoChange>,
    pub error: Text,
    pub is_interrupt: Tolerant<bool>,
    pub last_assistant_message: Text,
    pub stop_hook_active: Tolerant<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolResponse {
    pub stdout: Text,
    pub stderr: Text,
    pub exit_code: Tolerant<i64>,
    pub interrupted: Tolerant<bool>,
    #[serde(rename = "backgroundTaskId")]
    pub background_task_id: Text,
}

impl ToolResponse {
    /// Some hosts give a command's output as a plain string in place of an object.
    pub fn read(response: &Value) -> Self {
        match response {
            Value::String(output) => Self { stdout: Tolerant(Some(output.clone())), ..Self::default() },
            Value::Object(_) => wire(response),
            _ => Self::default(),
        }
    }
}

impl Payload {
    pub fn read(payload: &Value) -> Self {
        let (tool, response) = (payload["tool_name"].as_str().unwrap_or_default(), &payload["tool_response"]);
        let todo_change = todos::change(tool, &payload["tool_input"], response);
        let tool_input = ToolInput::read(&payload["tool_input"]);
        Self { tool_input, tool_response: ToolResponse::read(response), todo_change, ..wire(payload) }
    }

    pub fn mark_call_as_failed(&mut self) {
        self.hook_event_name = Tolerant(Some(FAILURE.to_owned()));
    }

    /// The outcome of a command, if the payload says anything about it.
    pub fn reported_outcome(&self) -> Option<Outcome> {
        let response = &self.tool_response;
        let is_unfinished = self.is_interrupt.0 == Some(true)
            || response.interrupted.0 == Some(true)
            || response.background_task_id.0.is_some();
        if is_unfinished {
            Some(Outcome::Unknown)
        } else if self.hook_event_name.is(FAILURE) {
            Some(Outcome::Failed)
        } else {
            response.exit_code.0.map(|code| Outcome::from_exit_code(Some(code)))
        }
    }

    pub fn into_event(mut self, tools: &Tools) -> HookEvent {
        let delegates = self.tool_name.0.as_deref().is_some_and(starts_subagent);
        let task = if delegates { self.tool_input.task() } else { None };
        let is_cut_off = self.hook_event_name.is("StopFailure") || self.hook_event_name.is("Interrupt");
        let call = self.take_call(tools);
        let is_from_subagent = self.agent_id.get().is_some();
        HookEvent {
            session: self.session_id.id(),
            // A subagent's work belongs to whichever turn of its parent it ends in.
            turn: if is_from_subagent { None } else { self.prompt_id.or(self.turn_id).id() },
            folder: self.cwd.get().map(|folder| editor_paths::of_path(&folder)),
            other_folders: Vec::new(),
            is_from_subagent,
            find_parent: None,
            task,
            transcript: self.transcript_path.get().map(PathBuf::from),
            start: match self.source.0.as_deref() {
                Some("compact") => Start::Compacted,
                Some("clear") => Start::Cleared,
                Some("fork") => Start::Forked,
                _ => Start::Opened,
            },
            prompt: self.prompt.or_default(),
            may_be_untyped: false,
            call,
            call_id: self.tool_use_id.id(),
            call_failed: self.hook_event_name.is(FAILURE),
            find_outcome: None,
            answer: self.last_assistant_message.or_default(),
            is_continued: self.stop_hook_active.or_default(),
            is_cut_off,
        }
    }

    fn take_call(&mut self, tools: &Tools) -> Option<ToolCall> {
        let name = self.tool_name.0.take()?;
        let input = std::mem::take(&mut self.tool_input);
        if tools.is_shell(&name) {
            let printed = [&self.error, &self.tool_response.stdout, &self.tool_response.stderr];
            let printed: Vec<&str> = printed.iter().filter_map(|text| text.0.as_deref()).collect();
            Some(ToolCall::Shell {
                command: input.command.0?,
                is_powershell: is_powershell(&name),
                output: printed.join("\n"),
                outcome: self.reported_outcome().unwrap_or(tools.unreported_outcome),
            })
        } else if self.hook_event_name.is(FAILURE) {
            // Any other tool that failed has changed nothing.
            None
        } else if tools.is_edit(&name) {
            input.into_edit()
        } else if tools.is_record(&name) {
            Some(ToolCall::Record)
        } else {
            // A subagent's list is its own, and ends with it.
            let is_subagents = self.agent_id.0.as_ref().is_some_and(|id| !id.is_empty());
            self.todo_change.take().filter(|_| !is_subagents).map(ToolCall::Todos)
        }
    }
}

/// Splits a command's output from a last line that has its exit code right after `words`.
pub fn split_exit_code(text: &str, words: &str) -> ToolResponse {
    let (output, last_line) = text.trim_end().rsplit_once('\n').unwrap_or(("", text));
    let code = last_line
        .split_once(words)
        .and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse().ok());
    let stdout = if code.is_some() { output } else { text };
    ToolResponse {
        stdout: Tolerant(Some(stdout.to_owned())),
        exit_code: Tolerant(code),
        ..ToolResponse::default()
    }
}

pub fn event_name(moment: Moment) -> &'static str {
    match moment {
        Moment::SessionStart => "SessionStart",
        Moment::Prompt => "UserPromptSubmit",
        Moment::BeforeTool => "PreToolUse",
        Moment::AfterTool => "PostToolUse",
        Moment::AfterFailedTool => FAILURE,
        Moment::SubagentStart => "SubagentStart",
    }
}

/// The reply in Claude Code's form, with the host's own names for its events.
pub fn write(reply: &Reply, event_name: fn(Moment) -> &'static str) -> Value {
    let for_model = reply.for_model.as_ref().map(|said| match said {
        ForModel::Context(moment, text) => {
            json!({"hookEventName": event_name(*moment), "additionalContext": text})
        }
        ForModel::Denial(reason) => json!({
            "hookEventName": event_name(Moment::BeforeTool),
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }),
    });
    let mut parts =
        [("hookSpecificOutput", for_model), ("systemMessage", reply.for_user.as_deref().map(Value::from))];
    if reply.is_user_first {
        parts.reverse();
    }
    let given = parts.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
    Value::Object(Map::from_iter(given))
}
