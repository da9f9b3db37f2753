//! Hands each hook its work.

use std::path::PathBuf;

use anyhow::Result;

use super::{actions, deferred, memd, notices, prompts, reply, session, subagents, unreported};
use crate::chores::catch_up;
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts::{self, Hook, HookEvent, Moment};
use crate::ingest::repo::follow;
use crate::model::journal::Host;
use crate::session::capture::Source;
use crate::sys::{files, timer};

/// Returns `None` if the agent works in a folder that the user has excluded.
fn source_of(engine: &Engine, host: Host, event: &mut HookEvent) -> Result<Option<Source>> {
    let Some(folder) = event.folder.clone().or_else(|| std::env::current_dir().ok()) else {
        return Ok(None);
    };
    let started_in = hosts::agent(host).project_variable.and_then(std::env::var_os).map(PathBuf::from);
    event.other_folders.retain(|folder| !engine.config.excludes(&engine.paths, folder));
    if std::iter::once(&folder).chain(&started_in).any(|folder| engine.config.excludes(&engine.paths, folder))
    {
        return Ok(None);
    }
    for id in [&mut event.session, &mut event.turn].into_iter().flatten() {
        *id = engine.redactor()?.clean_id(id);
    }
    let session = event.session.clone().unwrap_or_else(crate::model::new_ulid);
    Ok(Some(Source::new(host, session, event.turn.clone(), folder).started_in(engine, started_in)))
}

pub fn handle(engine: &Engine, hook: Hook, host: Host, mut event: HookEvent) -> Result<()> {
    if matches!(hook, Hook::Stop | Hook::Checkpoint | Hook::SessionEnd) {
        unreported::find_transcript(engine, host, &mut event);
    }
    event.look_up_parent();
    let Some(source) = source_of(engine, host, &mut event)? else { return Ok(()) };
    let _ = files::touch(&engine.paths.last_seen(host.name(), hook.name()));
    reply::set_moment(Moment::of(hook, &event));
    match hook {
        Hook::SessionRestore => at_start(engine, &source, &event),
        Hook::AutoRecall => at_prompt(engine, &source, event),
        Hook::Guard if event.task.is_some() => subagents::before_start(engine, &source, &event),
        Hook::Guard => actions::before_call(engine, &source, &event),
        Hook::SubagentStart => subagents::start(engine, &source, &event),
        Hook::TrackAction => after_call(engine, &source, event),
        Hook::Stop | Hook::Checkpoint | Hook::SessionEnd => at_an_end(engine, hook, &source, event),
    }
}

fn at_start(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    // A subagent is given no start block.
    let may_inject = !event.is_from_subagent;
    let mut saved = Ok(());
    if may_inject && event.start.has_lost_context() {
        saved = session::save_loss_of_context(engine, source);
    }
    before_looking_up(engine, source);
    if may_inject {
        session::start(engine, source, event).and(saved)?;
    }
    after_looking_up(engine, Hook::SessionRestore, source, event)
}

fn at_prompt(engine: &Engine, source: &Source, mut event: HookEvent) -> Result<()> {
    event.is_from_subagent |= subagents::is_task(engine, source, &event.prompt);
    let may_inject = !event.is_from_subagent || engine.config.get(keys::AUTO_RECALL_SUBAGENTS);
    let prompt = if may_inject { prompts::save(engine, source, &event)? } else { None };
    before_looking_up(engine, source);
    let owed = session::start_if_owed(engine, source, &event).and(deferred::deliver(engine, source));
    if let Some(prompt) = prompt {
        prompts::auto_recall(engine, source, &event, prompt)?;
    }
    owed?;
    after_looking_up(engine, Hook::AutoRecall, source, &event)
}

/// The caller has saved what must not be lost, so from here on the deadline may end the hook.
fn before_looking_up(engine: &Engine, source: &Source) {
    timer::end_vital_work();
    // A MEMD.md that cannot be read or stored now is tried again next time.
    let _ = memd::sync(engine, &source.folder, &source.session);
}

/// Has changed rules files read in the background, and gives the user the notices that are due.
fn after_looking_up(engine: &Engine, hook: Hook, source: &Source, event: &HookEvent) -> Result<()> {
    let is_start = hook == Hook::SessionRestore;
    // A prompt such as "ok" has not opened the store, and must not have to.
    if engine.store_if_open().is_some()
        && follow::needs_reading(engine, &source.folder, is_start).unwrap_or(false)
    {
        catch_up::start(&engine.paths)?;
    }
    if hosts::agent(source.host).dialect.shows_messages_of.contains(&hook) && !event.is_from_subagent {
        notices::tell_of_loss_once(engine)?;
        notices::tell_of_conversations_once(engine)?;
    }
    Ok(())
}

fn after_call(engine: &Engine, source: &Source, mut event: HookEvent) -> Result<()> {
    event.look_up_outcome();
    // The call is journaled even if the steps before it could not be.
    let missed = unreported::save_missed(engine, source, &event);
    actions::track(engine, source, &event)?;
    missed?.look_up(engine, source)?;
    if event.call.is_some() && hosts::agent(source.host).dialect.hears_after_tools {
        session::start_if_owed(engine, source, &event)?;
    }
    Ok(())
}

/// The hooks at the end of a turn, of a context and of a session. A subagent's ends are none of these.
fn at_an_end(engine: &Engine, hook: Hook, source: &Source, mut event: HookEvent) -> Result<()> {
    if event.is_from_subagent {
        return Ok(());
    }
    if hook == Hook::Stop {
        let missed = unreported::find_answer_and_save_missed(engine, source, &mut event);
        session::stop(engine, source, &event)?;
        missed?.look_up(engine, source)
    } else if hook == Hook::SessionEnd {
        session::end(engine, source, &event)
    } else if hosts::agent(source.host).dialect.starts_again_after_compaction {
        session::save_checkpoint(engine, source, &event)
    } else {
        session::save_loss_of_context(engine, source).and(session::save_checkpoint(engine, source, &event))
    }
}
