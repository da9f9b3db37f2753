//! Leaves the erased turns out when a host's transcript, which still has them, is read again.

use anyhow::Result;

use crate::hosts::transcript::{Said, Setting};
use crate::store::Store;

/// Follows the items of one transcript, and decides for each turn at its start.
#[derive(Default)]
pub struct ErasedTurns {
    is_in_erased_turn: Option<bool>,
}

impl ErasedTurns {
    /// Tells whether the next item belongs to an erased turn of the session.
    pub fn have(&mut self, store: &Store, session: &str, setting: &Setting, said: &Said) -> Result<bool> {
        if self.is_in_erased_turn.is_none() || matches!(said, Said::Prompt(_)) {
            self.is_in_erased_turn = Some(store.was_turn_erased(session, &turn_name(setting), setting.at)?);
        }
        Ok(self.is_in_erased_turn == Some(true))
    }
}

/// The name of the turn that starts here: the host's id, or else one made from the time.
pub fn turn_name(setting: &Setting) -> String {
    setting.turn.clone().unwrap_or_else(|| format!("at-{}", setting.at.0))
}
