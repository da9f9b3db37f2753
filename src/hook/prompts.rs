//! The hook of a prompt: what the agent is told, and what is learned from the user's words.

use std::path::Path;

use anyhow::Result;

use super::writes::{audience, inject, write};
use super::{notices, reply};
use crate::chores::catch_up;
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts::{self, Hook, HookEvent};
use crate::model::Time;
use crate::model::given::{Given, Lookup, Trigger};
use crate::model::journal::{Event, Happening, Surface};
use crate::recall::audience::Audience;
use crate::recall::block::Injection;
use crate::recall::lexicon;
use crate::recall::prompt::{self, At, Recalled};
use crate::session::capture::Source;
use crate::session::handoff::tell::add_last_work;
use crate::store::{self, Pending, Spool};
use crate::sys::heap;
use crate::teach::{self, Care, Kept, scribe};
use crate::text::intent::Intent;
use crate::text::unwrap;

/// Reading an interjection may run the encoder, and the end of a turn must stay quick.
const MAX_INTERJECTIONS: usize = 5;
/// Each further folder of an editor's window costs a recall of its own.
const MAX_OTHER_FOLDERS: usize = 3;

/// A prompt that deserves a recall.
pub struct Prompt {
    request: String,
    intent: Intent,
    /// The journal's event. A subagent's task has none, because it is not what the user asked.
    event: Option<Event>,
    /// Recall goes on even if the prompt could not be spooled, so the error waits until then.
    spooled: Result<()>,
}

impl Prompt {
    pub fn event(&self) -> Option<Event> {
        self.event.clone()
    }
}

/// Spools the prompt, so that a later process journals it and learns from it if this one does not get that
/// far. Returns `None` for a prompt such as "ok".
pub fn save(engine: &Engine, source: &Source, event: &HookEvent) -> Result<Option<Prompt>> {
    let request = unwrap::request(&event.prompt);
    let intent = lexicon::classify(&engine.paths, &request);
    if matches!(intent, Intent::Trivial | Intent::Machine) {
        return Ok(None);
    }
    heap::expect_growth(heap::FOR_READING);
    let mut prompt = Prompt { request, intent, event: None, spooled: Ok(()) };
    if !event.is_from_subagent && !event.may_be_untyped {
        let entry = source.prompt(engine, &prompt.request, Vec::new())?;
        let unread = Source::unread(engine, entry.clone(), &prompt.request)?;
        let held = Spool::new(&engine.paths).hold(&[unread]);
        prompt.spooled = held.map(|held| reply::finish_in_background_if_late(&engine.paths, Some(held)));
        prompt.event = Some(entry);
    }
    Ok(Some(prompt))
}

pub fn auto_recall(engine: &Engine, source: &Source, event: &HookEvent, prompt: Prompt) -> Result<()> {
    let Prompt { request, intent, event: entry, spooled } = prompt;
    let request = &request;
    // A subagent has a context of its own.
    let is_users = !event.is_from_subagent;
    let audience = || if is_users { audience(engine, source, event) } else { Ok(Audience::default()) };
    let budget = || engine.config.get(keys::AUTO_RECALL_BUDGET).min(reply::room());
    let mut recalled = Recalled::default();
    // The prompt is journaled even if recall fails, so the error waits until then.
    let mut outcome = Ok(());
    let mut lookup = if !engine.config.get(keys::AUTO_RECALL) {
        Lookup::SwitchedOff
    } else if reply::is_heard() {
        Lookup::Done
    } else {
        Lookup::Unheard
    };
    let recalls = lookup == Lookup::Done;
    let recall_in = |folder: &Path| {
        prompt::recall(engine, request, Some(intent), At::Folder(folder), audience, budget(), add_last_work)
    };
    if recalls {
        match recall_in(&source.folder) {
            Ok(found) => recalled = found,
            Err(error) => (outcome, lookup) = (Err(error), Lookup::Failed),
        }
    }
    let trigger = if is_users { Trigger::Prompt } else { Trigger::Task };
    let typed_at = entry.as_ref().map_or_else(Time::now, |entry| entry.at);
    let given = || Given { at: typed_at, ..source.given(trigger) };
    let weighed = recalled.weighed();
    let mut writes = inject(given(), recalled.injection);
    if let Some(intent) = recalled.intent_by_model {
        lexicon::note(&engine.paths, request, intent);
    }
    let mut entry = entry.filter(|_| recalled.intent != Intent::Trivial || outcome.is_err());
    if let Some(Event { what: Happening::Prompt { weighed: candidates, lookup: noted, .. }, .. }) = &mut entry
    {
        (*candidates, *noted) = (weighed, Some(lookup));
    }
    let asked_at = entry.as_ref().map(|entry| entry.at);
    writes.extend(entry.map(Pending::Event));
    outcome.and(write(engine, &writes, recalled.index_lags))?;
    match asked_at {
        Some(at) => learn_from(engine, source, request, at)?,
        None => discard_spooled(),
    }
    for folder in event.other_folders.iter().filter(|_| recalls).take(MAX_OTHER_FOLDERS) {
        write(engine, &inject(given(), recall_in(folder)?.injection), false)?;
    }
    if is_users && hosts::agent(source.host).dialect.shows_messages_of.contains(&Hook::AutoRecall) {
        notices::of_faults(&engine.paths);
    }
    spooled
}

fn discard_spooled() {
    if let Some(held) = reply::take_held() {
        held.discard();
    }
}

fn learn_from(engine: &Engine, source: &Source, request: &str, at: Time) -> Result<()> {
    let (teaching, is_worth_asking) = source.read(engine, request, Care::Full)?;
    // A later process knows by the prompt's time what has been stored already.
    let teaching = teaching.map(|teaching| Event { at, ..teaching });
    // This late, the request was read without the model. Unless that sufficed, it is read again with it.
    let is_sure = |event: &Event| matches!(&event.what, Happening::Teaching(all) if all.iter().all(|taught| taught.is_sure));
    if engine.deadline.has_passed()
        && !teaching.as_ref().is_some_and(is_sure)
        && let Some(held) = reply::take_held()
    {
        drop(held);
        catch_up::start(&engine.paths)?;
        return ask_agent(engine, source, at, is_worth_asking, &[]);
    }
    let kept = match teaching {
        Some(teaching) => keep(engine, teaching)?,
        None => Vec::new(),
    };
    discard_spooled();
    ask_agent(engine, source, at, is_worth_asking, &kept)
}

fn ask_agent(engine: &Engine, source: &Source, at: Time, is_worth_asking: bool, kept: &[Kept]) -> Result<()> {
    let Some(line) = scribe::request(engine, &source.session, is_worth_asking, kept)? else { return Ok(()) };
    let request =
        Injection { text: line, surfaces: Vec::new(), project: engine.place(&source.folder)?.project_id() };
    let writes = inject(Given { at, ..source.given(Trigger::Prompt) }, request);
    let store = engine.store()?;
    store.write(|| store.apply(&writes).and(store.mark_asked(&source.session, Time::now())))
}

/// Stores what was taught and tells the user. With the store locked, it is spooled for the next catch-up.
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

/// Finds what the user recently queued, or said when refusing a call.
pub fn interjections(source: &Source, event: &HookEvent) -> Vec<(Time, String)> {
    let find = hosts::agent(source.host).transcripts.and_then(|transcripts| transcripts.recent_interjections);
    match (find, &event.transcript) {
        (Some(find), Some(file)) => find(file),
        _ => Vec::new(),
    }
}

/// Learns from those interjections that came since the user's last prompt.
pub fn learn_from_interjections(
    engine: &Engine,
    source: &Source,
    interjections: Vec<(Time, String)>,
) -> Result<()> {
    if interjections.is_empty() {
        return Ok(());
    }
    // A refusal may end its turn without a Stop, so the turn before this one counts too.
    let prompts = engine.store()?.session_prompts(&source.session)?;
    let Some(since) = prompts.iter().rev().take(2).map(|row| row.event.at).min() else { return Ok(()) };
    for (at, words) in interjections.into_iter().rev().filter(|(at, _)| *at >= since).take(MAX_INTERJECTIONS)
    {
        if let Some(teaching) = source.teaching(engine, &words, Care::Full)? {
            keep(engine, Event { at, ..teaching })?;
        }
    }
    Ok(())
}
