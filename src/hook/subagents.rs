//! Gives a subagent the notes that concern its task, if `auto_recall.subagents` asks for that.
//!
//! Claude Code and Codex name the task only in the call that starts the subagent, and take context for it only
//! at its start. So the notes are found at the call, and wait for the start.

use anyhow::Result;

use super::deferred;
use super::writes::{inject, session_mark, write};
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts::{self, HookEvent};
use crate::model::given::Trigger;
use crate::model::{Time, stable_hash};
use crate::recall::audience::Audience;
use crate::recall::block::Injection;
use crate::recall::prompt::{self, At};
use crate::session::capture::Source;
use crate::session::handoff::tell::add_last_work;
use crate::store::Spool;
use crate::sys::timer;

/// A mark with this prefix names a note that concerns a task. The prefix alone marks the latest call.
const ABOUT_TASK: &str = "about_task:";
/// A start does not say which call it belongs to, so subagents that are called within this many milliseconds of
/// each other get the notes of all their tasks.
const CALLED_TOGETHER: i64 = 2000;

fn name_of(task: &str) -> String {
    format!("task:{:016x}", stable_hash(task.trim()))
}

/// A subagent has a context of its own, so it knows nothing of what its parent was shown.
fn recall(engine: &Engine, source: &Source, task: &str) -> Result<Injection> {
    let budget = engine.config.get(keys::AUTO_RECALL_BUDGET);
    Ok(prompt::preview(engine, task, At::Folder(&source.folder), budget, add_last_work)?.injection)
}

fn is_wanted(engine: &Engine) -> bool {
    engine.config.get(keys::AUTO_RECALL) && engine.config.get(keys::AUTO_RECALL_SUBAGENTS)
}

/// The hook before the call that starts a subagent.
pub fn before_start(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    let task = event.task.as_deref().unwrap_or_default();
    if hosts::agent(source.host).dialect.sends_tasks_as_prompts {
        return write(engine, &[session_mark(source, name_of(task), Time::now())], false);
    }
    timer::end_vital_work();
    if !is_wanted(engine) {
        return Ok(());
    }
    let mut writes = deferred::keep(source, ABOUT_TASK, &recall(engine, source, task)?);
    writes.push(session_mark(source, ABOUT_TASK.to_owned(), Time::now()));
    write(engine, &writes, false)
}

/// Whether a prompt is a task that the agent has just given, from which nothing may be learned as the user's word.
pub fn is_task(engine: &Engine, source: &Source, prompt: &str) -> bool {
    if !hosts::agent(source.host).dialect.sends_tasks_as_prompts {
        return false;
    }
    let name = name_of(prompt);
    // The spool comes first, since a mark may move from there to the store meanwhile.
    Spool::new(&engine.paths).has_mark(&source.session, &name)
        || engine
            .store()
            .and_then(|store| store.session_mark_time(&source.session, &name))
            .is_ok_and(|at| at.is_some())
}

/// The hook of a subagent's start.
pub fn start(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    timer::end_vital_work();
    if !is_wanted(engine) {
        return Ok(());
    }
    let injection = match &event.task {
        Some(task) => recall(engine, source, task)?,
        None => {
            let mut kept = engine.store()?.session_marks_below(&source.session, ABOUT_TASK)?;
            let Some(&(_, latest)) = kept.first() else { return Ok(()) };
            kept.retain(|(_, at)| *at >= latest.minus(CALLED_TOGETHER));
            deferred::injection_of(engine, source, &Audience::default(), "", &kept)?
        }
    };
    write(engine, &inject(source.given(Trigger::Task), injection), false)
}
