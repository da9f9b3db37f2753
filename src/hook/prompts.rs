//! The hook of a prompt: what the agent is told, and what is learned from the user's words.

use anyhow::Result;

use super::events::{audience, inject, write};
use super::{notices, reply};
use crate::chores::catch_up;
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts::{self, HookEvent, Moment};
use crate::model::Time;
use crate::model::journal::{Event, Surface};
use crate::recall::audience::Audience;
use crate::recall::lexicon;
use crate::recall::prompt::{self, Recalled};
use crate::session::capture::Source;
use crate::store::{self, Pending, Spool};
use crate::sys::heap;
use crate::teach::{self, Kept, scribe};
use crate::text::intent::Intent;
use crate::text::unwrap;

/// Reading an interjection may run the encoder, and the end of a turn must stay quick.
const MAX_INTERJECTIONS: usize = 5;

pub fn auto_recall(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    let request = &unwrap::request(&event.prompt);
    let intent = lexicon::classify(&engine.paths, request);
    if matches!(intent, Intent::Trivial | Intent::Machine) {
        return Ok(());
    }
    heap::expect_growth(heap::FOR_READING);
    reply::start_watchdog();
    // A subagent has a context of its own, and its task is not what the user asked.
    let is_users = !event.is_from_subagent;
    let audience = || if is_users { audience(engine, source, event) } else { Ok(Audience::default()) };
    let budget = engine.config.get(keys::AUTO_RECALL_BUDGET);
    let mut recalled = Recalled::default();
    // The prompt is journaled even if recall fails, so the error waits until then.
    let mut outcome = Ok(());
    if engine.config.get(keys::AUTO_RECALL) {
        match prompt::recall(engine, request, Some(intent), &source.folder, audience, budget) {
            Ok(found) => recalled = found,
            Err(error) => outcome = Err(error),
        }
    }
    let weighed = recalled.weighed();
    let mut writes = inject(Moment::Prompt, recalled.injection);
    if let Some(intent) = recalled.intent_by_model {
        lexicon::note(&engine.paths, request, intent);
    }
    let is_request = is_users && recalled.intent != Intent::Trivial;
    if is_request {
        writes.push(Pending::Event(source.prompt(engine, request, weighed)?));
    }
    outcome.and(write(engine, &writes, recalled.index_lags))?;
    if is_request { learn_from(engine, source, request) } else { Ok(()) }
}

fn learn_from(engine: &Engine, source: &Source, request: &str) -> Result<()> {
    let (teaching, is_worth_asking) = source.read(engine, request)?;
    let kept = match teaching {
        Some(teaching) => keep(engine, teaching)?,
        None => Vec::new(),
    };
    let Some(line) = scribe::request(engine, &source.session, is_worth_asking, &kept)? else { return Ok(()) };
    reply::add_context(Moment::Prompt, &line);
    let store = engine.store()?;
    store.write(|| store.mark_asked(&source.session, Time::now()))
}

/// Stores what was taught and tells the user. With the store locked, it is spooled for the end of the turn.
fn keep(engine: &Engine, event: Event) -> Result<Vec<Kept>> {
    let store = engine.store()?;
    let keep = || {
        let kept = teach::keep_all(engine, &event)?;
        for kept in &kept {
            // The agent has just read the new rule in the prompt, so its follow-through counts from now.
            if let Kept::New(memory, _) = kept
                && !memory.draft
            {
                store.apply(&[Pending::Shown(Surface::new(&memory.ulid, Some(&event.session)))])?;
            }
        }
        Ok(kept)
    };
    let kept = match store.write(keep) {
        Err(error) if store::is_busy(&error) => {
            return Spool::new(&engine.paths).add(&[Pending::Event(event)]).map(|()| Vec::new());
        }
        kept => kept?,
    };
    for kept in &kept {
        notices::of_teaching(kept);
    }
    if !kept.is_empty() {
        catch_up::start(&engine.paths)?;
    }
    Ok(kept)
}

/// Learns from what the user queued, or said when refusing a call, since their last prompt.
pub fn learn_from_interjections(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    let Some(file) = &event.transcript else { return Ok(()) };
    let transcripts = hosts::agent(source.host).transcripts;
    let Some(find) = transcripts.and_then(|transcripts| transcripts.recent_interjections) else {
        return Ok(());
    };
    let interjections = find(file);
    if interjections.is_empty() {
        return Ok(());
    }
    // A refusal may end its turn without a Stop, so the turn before this one counts too.
    let prompts = engine.store()?.session_prompts(&source.session)?;
    let Some(since) = prompts.iter().rev().take(2).map(|row| row.event.at).min() else { return Ok(()) };
    for (at, words) in interjections.into_iter().rev().filter(|(at, _)| *at >= since).take(MAX_INTERJECTIONS)
    {
        if let Some(teaching) = source.teaching(engine, &words)? {
            keep(engine, Event { at, ..teaching })?;
        }
    }
    Ok(())
}
