//! Codex: the payloads of its hooks, and the one that it gives to its `notify` program.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::Dialect;
use super::common::{self, Payload, Tools};
use super::tolerant::{Text, wire};
use crate::hosts::event::HookEvent;
use crate::hosts::transcript;

pub const DIALECT: Dialect = Dialect {
    read,
    shows_messages_of: common::HOOKS_IN_VIEW,
    recognise_without_flag: Some(|payload| payload["turn_id"].as_str().is_some_and(|id| !id.is_empty())),
    ..common::DIALECT
};

fn read(payload: &Value) -> HookEvent {
    let common = Payload::read(payload);
    let has_outcome = common.reported_outcome().is_some();
    let mut event = common.into_event(&Tools::NO_OTHERS);
    // Codex usually writes a command's exit code to its transcript only.
    if !has_outcome {
        event.find_outcome = Some(transcript::codex::outcome);
    }
    event
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Notification {
    r#type: Text,
    thread_id: Text,
    turn_id: Text,
    cwd: Text,
    last_assistant_message: Text,
}

pub struct FinishedTurn {
    pub session: String,
    pub turn: String,
    pub folder: PathBuf,
    pub answer: String,
}

/// The turn that a notification reports, or `None` if it is about something else.
pub fn finished_turn(payload: &Value) -> Option<FinishedTurn> {
    let notification: Notification = wire(payload);
    if !notification.r#type.is("agent-turn-complete") {
        return None;
    }
    Some(FinishedTurn {
        session: notification.thread_id.id()?,
        turn: notification.turn_id.id()?,
        folder: notification.cwd.get()?.into(),
        answer: notification.last_assistant_message.or_default(),
    })
}
