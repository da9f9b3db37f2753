//! What a hook is told, in the one form that every host's payload is reduced to.

use std::path::{Path, PathBuf};

use super::payload::ToolCall;
use crate::model::journal::Outcome;

/// Each hook uses the few fields that concern it. A field that the host left out has its default.
#[derive(Default)]
pub struct HookEvent {
    pub session: Option<String>,
    pub turn: Option<String>,
    /// The agent's working folder.
    pub folder: Option<PathBuf>,
    pub is_from_subagent: bool,
    pub transcript: Option<PathBuf>,
    /// Why a session starts.
    pub start: Start,
    pub prompt: String,
    /// The tool call that is about to be made or has ended, if it is of a kind that pmb follows.
    pub call: Option<ToolCall>,
    pub call_id: Option<String>,
    /// The host reports the call with its event for failures.
    pub call_failed: bool,
    /// Finds a command's outcome by the transcript and the call's id, where the payload does not give it.
    pub find_outcome: Option<fn(&Path, &str) -> Outcome>,
    /// The agent's last message of the turn.
    pub answer: String,
    /// The turn had ended once already, and a hook made the agent go on.
    pub is_continued: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Start {
    /// The session is new or resumed.
    #[default]
    Opened,
    Compacted,
    Cleared,
}

impl HookEvent {
    /// This may read the transcript, so only the hook that journals a call asks for it.
    pub fn look_up_outcome(&mut self) {
        if let Some(ToolCall::Shell { outcome, .. }) = &mut self.call
            && let Some(find) = self.find_outcome
            && let Some(transcript) = &self.transcript
            && let Some(call_id) = &self.call_id
        {
            *outcome = find(transcript, call_id);
        }
    }
}
