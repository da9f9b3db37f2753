//! The hook of a prompt: what the agent is told, and what is learned from the user's words.

use anyhow::Result;

use super::events::{audience, inject, write};
use super::{notices, reply};
use crate::chores::catch_up;
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts::payload::Payload;
use crate::hosts::transcript::claude;
use crate::model::Time;
use crate::model::journal::{Event, Host, Surface};
use crate::recall::audience::Audience;
use crate::recall::lexicon;
use crate::recall::prompt::{self, Recalled};
use crate::session::capture::Source;
use crate::store::{self, Pending, Spool};
use crate::sys::heap;
use crate::teach::{self, Kept, scribe};
use crate::text::intent::Intent;
use crate::text::unwrap;

const EVENT: &str = "UserPromptSubmit";
/// Reading an interjection may run the encoder, and the end of a turn must stay quick.
const MAX_INTERJECTIONS: usize = 5;

pub fn auto_recall(engine: &Engine, source: &Source, payload: &Payload) -> Result<()> {
    let request = &unwrap::request(payload.text("prompt").unwrap_or_default());
    if matches!(lexicon::classify(&engine.paths, request), Intent::Trivial | Intent::Machine) {
        return Ok(());
    }
    heap::expect_growth(heap::FOR_READING);
    reply::start_watchdog();
    // A subagent has a context of its own, and its task is not what the user asked.
    let is_users = !payload.is_from_subagent();
    let audience = || if is_users { audience(engine, source, payload) } else { Ok(Audience::default()) };
    let budget = engine.config.get(keys::AUTO_RECALL_BUDGET);
    let recall = || prompt::recall(engine, request, &source.folder, audience, budget);
    // The prompt is journaled even if recall fails.
    let (recalled, outcome) = match engine.config.get(keys::AUTO_RECALL).then(recall).transpose() {
        Ok(recalled) => (recalled.unwrap_or_default(), Ok(())),
        Err(error) => (Recalled::default(), Err(error)),
    };
    let weighed = recalled.weighed();
    let mut writes = inject(EVENT, recalled.injection);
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
    let kept = teaching.map(|event| keep(engine, event)).transpose()?.unwrap_or_default();
    let Some(line) = scribe::request(engine, &source.session, is_worth_asking, &kept)? else { return Ok(()) };
    reply::add_context(EVENT, &line);
    let store = engine.store()?;
    store.write(|| store.mark_asked(&source.session, Time::now()))
}

/// Stores what was taught and tells the user. With the store locked, it is spooled for the end of the turn.
fn keep(engine: &Engine, event: Event) -> Result<Vec<Kept>> {
    let store = engine.store()?;
    let keep = || {
        let kept = teach::keep_all(engine, &event)?;
        for kept in &kept {
            // The agent has just read it, and its follow-through counts from now.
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
pub fn learn_from_interjections(engine: &Engine, source: &Source, payload: &Payload) -> Result<()> {
    let Some(file) = payload.text("transcript_path").filter(|_| source.host == Host::ClaudeCode) else {
        return Ok(());
    };
    let interjections = claude::recent_interjections(file.as_ref());
    if interjections.is_empty() {
        return Ok(());
    }
    // A refusal may end its turn without a Stop, so the turn before this one counts too.
    let prompts = engine.store()?.session_prompts(&source.session)?;
    let Some(since) = prompts.iter().rev().take(2).map(|row| row.event.at).min() else { return Ok(()) };
    for (at, words) in interjections.into_iter().rev().filter(|(at, _)| *at >= since).take(MAX_INTERJECTIONS)
    {
        if let Some(event) = source.teaching(engine, &words)? {
            keep(engine, Event { at, ..event })?;
        }
    }
    Ok(())
}
