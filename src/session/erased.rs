//! Leaves the erased turns out when a host's transcript, which still has them, is read again.

use anyhow::Result;

use crate::engine::Engine;
use crate::hosts::transcript::{Said, Setting, Transcript};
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
            // A fork's copy of a turn is kept, and so erased, under the parent's session.
            let owner = if setting.is_copy { &setting.session } else { session };
            self.is_in_erased_turn = Some(store.was_turn_erased(owner, &turn_name(setting), setting.at)?);
        }
        Ok(self.is_in_erased_turn == Some(true))
    }

    /// Reads on to the next item that may be stored for the session: one that is not erased, not copied from
    /// another session, and not from an excluded folder.
    pub fn next_to_keep(
        &mut self,
        engine: &Engine,
        session: &str,
        transcript: &mut Transcript,
    ) -> Result<Option<Said>> {
        while let Some(said) = transcript.next() {
            let setting = &transcript.setting;
            let is_left_out = self.have(engine.store()?, session, setting, &said)?
                || setting.is_copy
                || engine.config.excludes(&engine.paths, &setting.folder);
            if !is_left_out {
                return Ok(Some(said));
            }
        }
        Ok(None)
    }
}

/// The name of the turn that starts here: the host's id, or else one made from the time.
pub fn turn_name(setting: &Setting) -> String {
    setting.turn.clone().unwrap_or_else(|| format!("at-{}", setting.at.0))
}
