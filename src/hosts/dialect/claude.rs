//! Claude Code, whose shape is the common one.

use serde_json::Value;

use super::Dialect;
use super::common::{self, Payload, Tools};
use crate::hosts::event::HookEvent;
use crate::model::journal::Outcome;

pub const DIALECT: Dialect = Dialect { read, shows_messages_of: common::HOOKS_IN_VIEW, ..common::DIALECT };

/// Claude Code gives no exit codes, but it reports every failed command with an event of its own.
const TOOLS: Tools = Tools { unreported_outcome: Outcome::Passed, ..Tools::NO_OTHERS };

pub fn read(payload: &Value) -> HookEvent {
    Payload::read(payload).into_event(&TOOLS)
}
