//! `codex-notify`: journals a turn from its rollout when Codex's hooks did not run.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::Arguments;
use crate::engine::Engine;
use crate::hosts::payload::Payload;
use crate::hosts::rollout;
use crate::model::journal::Host;
use crate::session::capture::{Source, stop_call};
use crate::session::turns;
use crate::store::Pending;
use crate::sys::files;
use crate::text::intent::{self, Intent};
use crate::upkeep::catch_up;

/// Codex does not wait for this program.
pub const TIME_ALLOWED: Duration = Duration::from_secs(10);

/// The user's own notifier goes first and whatever happens here, with the payload that Codex appended.
pub fn start_chained(arguments: &mut Arguments) {
    if let [program, rest @ ..] = arguments.chained.as_slice() {
        drop(Command::new(program).args(rest).spawn());
        arguments.words.extend(rest.last().map(|payload| payload.to_string_lossy().into_owned()));
    }
}

pub fn run(engine: &Engine, payload: &str) -> Result<()> {
    let Some(payload) = Payload::parse(payload.as_bytes()) else { return Ok(()) };
    let (Some("agent-turn-complete"), Some(session), Some(turn_id), Some(folder)) =
        (payload.text("type"), payload.id("thread-id"), payload.id("turn-id"), payload.text("cwd"))
    else {
        return Ok(());
    };
    if engine.config.excludes(&engine.paths, folder.as_ref()) {
        return Ok(());
    }
    let _ = files::touch(&engine.paths.last_seen(Host::Codex.name(), "notify"));
    if engine.store().and_then(|store| store.has_event(&session, &stop_call(&turn_id))).unwrap_or(false) {
        return Ok(());
    }
    let Some(turn) =
        rollout::find(&engine.paths, &session).and_then(|file| rollout::read_turn(&file, &turn_id))
    else {
        return Ok(());
    };

    // The call ids are those that the hooks use, so nothing can be journaled twice.
    let source = Source { host: Host::Codex, session, turn: Some(turn_id), folder: folder.into() };
    let request =
        turn.prompt.filter(|prompt| !matches!(intent::classify(prompt), Intent::Trivial | Intent::Machine));
    let mut events =
        Vec::from_iter(request.map(|prompt| source.prompt(engine, &prompt, Vec::new())).transpose()?);
    for (id, call) in turn.calls {
        events.extend(source.tool_call(engine, Some(id), &call)?);
    }
    events.push(source.stop(engine, payload.text("last-assistant-message").unwrap_or_default(), false)?);
    let writes: Vec<_> = events.into_iter().map(Pending::Event).collect();
    engine.write_or_spool(&writes, || turns::settle(engine, &source.session, false).map(drop))?;
    catch_up::start(&engine.paths)
}
