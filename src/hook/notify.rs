//! `codex-notify`: journals a turn from its rollout when Codex's hooks did not run.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::Arguments;
use crate::chores::catch_up;
use crate::engine::Engine;
use crate::hosts::dialect::codex::{FinishedTurn, finished_turn};
use crate::hosts::transcript::{Said, Transcript, codex};
use crate::model::journal::Host;
use crate::session::capture::{Source, stop_call};
use crate::session::turns;
use crate::store::Pending;
use crate::sys::files;
use crate::teach::Care;
use crate::text::intent::{self, Intent};

/// Codex does not wait for this program.
pub const TIME_ALLOWED: Duration = Duration::from_secs(10);

/// The user's own notifier goes first and whatever happens here, with the payload that Codex appended.
pub fn start_chained(arguments: &mut Arguments) {
    if let [program, rest @ ..] = arguments.chained.as_slice() {
        drop(Command::new(program).args(rest).spawn());
        arguments.words.extend(rest.last().map(|payload| payload.to_string_lossy().into_owned()));
    }
}

pub fn run(engine: &Engine, payload: &Value) -> Result<()> {
    let Some(FinishedTurn { session, turn, folder, answer }) = finished_turn(payload) else { return Ok(()) };
    if engine.config.excludes(&engine.paths, &folder) {
        return Ok(());
    }
    let _ = files::touch(&engine.paths.last_seen(Host::Codex.name(), "notify"));
    if engine.store().and_then(|store| store.has_event(&session, &stop_call(&turn))).unwrap_or(false) {
        return Ok(());
    }
    let Some(file) = codex::find(&engine.paths, &session) else { return Ok(()) };
    // The call ids are those that the hooks use, so nothing can be journaled twice.
    let source = Source::new(Host::Codex, session, Some(turn), folder);
    let mut rollout = Transcript::open(Host::Codex, &file)?;
    let mut events = Vec::new();
    let mut is_found = false;
    while let Some(said) = rollout.next() {
        if rollout.setting.turn != source.turn {
            continue;
        }
        is_found = true;
        match said {
            Said::Prompt(prompt) if intent::classify(&prompt) != Intent::Trivial => {
                events.push(source.prompt(engine, &prompt, Vec::new())?);
                events.extend(source.teaching(engine, &prompt, Care::Full)?);
            }
            Said::Call(id, call) => events.extend(source.tool_call(engine, Some(id), &call)?),
            _ => {}
        }
    }
    // A subagent's thread reads as empty: its work is part of its parent's turn.
    if !is_found {
        return Ok(());
    }
    events.push(source.stop(engine, &answer, false)?);
    let writes: Vec<_> = events.into_iter().map(Pending::Event).collect();
    engine.write_or_spool(&writes, || turns::settle(engine, &source.session).map(drop))?;
    catch_up::start(&engine.paths)
}
