//! Puts the items of one transcript together as turns, and stores what follows from those.

use std::collections::VecDeque;
use std::sync::Mutex;

use anyhow::Result;

use super::Found;
use crate::engine::{Engine, Place, Traces};
use crate::hosts::transcript::{Said, Setting};
use crate::ingest::forks::Telling;
use crate::model::Time;
use crate::model::journal::{Event, Host};
use crate::recall::habits::Runs;
use crate::record::Effect;
use crate::session::autowrite::{self, Decision};
use crate::session::capture::Source;
use crate::session::conversation::{self, Collector};
use crate::session::summary::{self, Draft};
use crate::session::{fixes, turns::Turn};
use crate::teach::{self, Care, Kept};
use crate::text::intent::{self, Intent};

/// So few turns keep a transaction short enough for a hook to wait for it.
const BATCH_TURNS: usize = 20;
const MAX_TURN_EVENTS: usize = 1000;
/// This many events of earlier turns are kept, because a fix may answer a failure among them.
const REMEMBERED_EVENTS: usize = 150;

/// The state of one transcript while it is being read.
pub struct Reading<'a> {
    engine: &'a Engine,
    host: Host,
    found: &'a Mutex<Found>,
    dry_run: bool,
    /// An earlier run has dealt with everything up to here.
    done_until: Time,
    /// The session of the turns that wait to be stored, and whether they are a fork's copies.
    session: String,
    is_copy: bool,
    /// Whether this file is the first one to have the current turn.
    pub telling: Telling,
    pub care: Care,
    request: String,
    branch: Option<String>,
    events: Vec<Event>,
    answer: Option<(Setting, String)>,
    turns: Vec<Turn>,
    earlier: VecDeque<Event>,
    pub runs: Runs,
    /// This is `None` if conversations are not kept.
    conversation: Option<Collector>,
}

impl<'a> Reading<'a> {
    pub fn new(
        engine: &'a Engine,
        host: Host,
        found: &'a Mutex<Found>,
        dry_run: bool,
        done_until: Time,
        keeps_conversation: bool,
    ) -> Self {
        Self {
            engine,
            host,
            found,
            dry_run,
            done_until,
            session: String::new(),
            is_copy: false,
            telling: Telling::First,
            care: Care::Full,
            request: String::new(),
            branch: None,
            events: Vec::new(),
            answer: None,
            turns: Vec::new(),
            earlier: VecDeque::new(),
            runs: Runs::default(),
            conversation: keeps_conversation.then(Collector::default),
        }
    }

    pub fn count(&self, change: impl FnOnce(&mut Found)) {
        if let Ok(mut found) = self.found.lock() {
            change(&mut found);
        }
    }

    fn source(&self, setting: &Setting) -> Source {
        let source =
            Source::new(self.host, setting.session.clone(), setting.turn.clone(), setting.folder.clone());
        let first_folder = if self.host == Host::ClaudeCode { setting.started_in.clone() } else { None };
        source.started_in(self.engine, first_folder)
    }

    /// Stores what the file has of one session, before it goes on with another.
    fn follow_session(&mut self, setting: &Setting) -> Result<()> {
        if self.session != setting.session || self.is_copy != setting.is_copy {
            self.end_turn()?;
            self.store()?;
            self.earlier.clear();
            (self.session, self.is_copy) = (setting.session.clone(), setting.is_copy);
        }
        Ok(())
    }

    /// Files a session under its repository, if the folder that it ran in is gone.
    pub fn find_removed_folder(&self, setting: &Setting) -> Result<()> {
        let folder = self.source(setting).folder;
        if folder.exists() {
            return Ok(());
        }
        let summary = self.engine.store()?.memory_by_ref(&summary::reference(&setting.session))?;
        let traces = Traces {
            folder: &folder,
            repository: setting.repository.as_deref(),
            branch: setting.branch.as_deref(),
            filed_under: summary.and_then(|summary| summary.project),
        };
        if let Some(place) = self.engine.trace_removed(&traces)? {
            self.count(|found| found.removed.push(place));
        }
        Ok(())
    }

    pub fn add(&mut self, said: Said, setting: &Setting) -> Result<()> {
        let engine = self.engine;
        self.follow_session(setting)?;
        let may_teach = setting.at > self.done_until && !self.dry_run && self.telling == Telling::First;
        let source = self.source(setting);
        if matches!(said, Said::Prompt(_)) || self.events.len() >= MAX_TURN_EVENTS {
            self.end_turn()?;
        }
        self.answer = None;
        if self.branch != setting.branch {
            // The turns that wait to be stored belong to the branch that is being left.
            self.store()?;
            self.branch.clone_from(&setting.branch);
        }
        let mut events = Vec::new();
        match &said {
            Said::Prompt(text) if intent::classify(text) == Intent::Trivial => {}
            Said::Prompt(text) => {
                events.push(source.prompt(engine, text, Vec::new())?);
                self.request = events[0].prompt().unwrap_or_default().to_owned();
                if may_teach {
                    events.extend(source.teaching(engine, text, self.care)?);
                    self.count(|found| found.prompts.push(Event { at: setting.at, ..events[0].clone() }));
                }
            }
            Said::Aside(text) if may_teach => {
                events.extend(source.teaching(engine, text, self.care)?);
            }
            Said::Aside(_) => {}
            Said::Call(id, call) => events.extend(source.tool_call(engine, Some(id.clone()), call)?),
            Said::Answer(text) => self.answer = Some((setting.clone(), text.clone())),
        }
        if let Some(conversation) = &mut self.conversation {
            conversation.add(engine, &source, setting, &said, events.first().map_or(&[], Event::actions))?;
            if conversation.ended.len() >= BATCH_TURNS {
                self.store_conversation()?;
            }
        }
        self.events.extend(events.into_iter().map(|event| Event { at: setting.at, ..event }));
        Ok(())
    }

    /// Stores what still waits at the end of the transcript.
    pub fn finish(&mut self) -> Result<()> {
        self.end_turn()?;
        self.store()?;
        if let Some(conversation) = &mut self.conversation {
            conversation.end_turn();
        }
        self.store_conversation()
    }

    fn store_conversation(&mut self) -> Result<()> {
        let Some(collector) = &mut self.conversation else { return Ok(()) };
        let drafts = std::mem::take(&mut collector.ended);
        let Some(first) = drafts.first() else { return Ok(()) };
        let (engine, store) = (self.engine, self.engine.store()?);
        let mut folder = first.folder().to_owned();
        let mut place = engine.place(&folder)?;
        store.write(|| {
            for draft in drafts {
                if draft.folder() != folder {
                    folder = draft.folder().to_owned();
                    place = engine.place(&folder)?;
                }
                let is_new = conversation::keep_from_transcript(store, draft, &place)?;
                self.count(|found| found.conversation_turns += usize::from(is_new));
            }
            Ok(())
        })
    }

    fn end_turn(&mut self) -> Result<()> {
        if let Some((setting, answer)) = self.answer.take() {
            let answer = self.engine.store()?.erased_quotes(&setting.session)?.without(&answer);
            self.events
                .push(Event { at: setting.at, ..self.source(&setting).stop(self.engine, &answer, false)? });
        }
        for event in &self.events {
            self.runs.add(self.engine, event, true)?;
        }
        let turn = Turn::of(std::mem::take(&mut self.events), self.request.clone());
        if let Some(turn) = turn
            && turn.last().at > self.done_until
        {
            self.turns.push(turn);
        }
        if self.turns.len() >= BATCH_TURNS { self.store() } else { Ok(()) }
    }

    fn store(&mut self) -> Result<()> {
        let turns = std::mem::take(&mut self.turns);
        self.count(|found| found.turns += turns.len());
        if turns.is_empty() || self.dry_run {
            return Ok(());
        }
        let store = self.engine.store()?;
        store.write(|| {
            for session in turns.chunk_by(|a, b| a.last().session == b.last().session) {
                self.store_session(session)?;
            }
            Ok(())
        })?;
        // SQLite's lock is not fair: without a pause, others could wait for the whole import.
        std::thread::sleep(std::time::Duration::from_millis(3));
        Ok(())
    }

    fn store_session(&mut self, turns: &[Turn]) -> Result<()> {
        let engine = self.engine;
        let place = Place { branch: self.branch.clone(), ..engine.place(turns[0].folder())? };
        let mut draft = Draft::open(engine, turns[0].first(), &place)?;
        // The hooks have already recorded the turns from this moment on.
        let hooked_from = draft.summary.hooked_from;
        // A copy adds only what comes after all that is known of its session.
        let known_until = draft.summary.ended_at.filter(|_| self.is_copy);
        let is_new = |at: Time| hooked_from.is_none_or(|start| at < start) && Some(at) > known_until;
        for turn in turns.iter().filter(|turn| is_new(turn.last().at)) {
            draft.summary.add_turn(turn, &place.top);
            self.store_turn(turn)?;
        }
        let is_new = draft.save(engine)?.is_some_and(|saved| saved.effect == Effect::Created);
        self.count(|found| found.sessions += usize::from(is_new));
        Ok(())
    }

    fn store_turn(&mut self, turn: &Turn) -> Result<()> {
        let engine = self.engine;
        if let Decision::Write(mut entry) = autowrite::decide(engine, turn)? {
            entry.provenance.branch.clone_from(&self.branch);
            let is_new = autowrite::write(engine, *entry)? == Effect::Created;
            self.count(|found| found.entries += usize::from(is_new));
        }
        self.earlier.drain(..self.earlier.len().saturating_sub(REMEMBERED_EVENTS));
        self.earlier.extend(turn.events().cloned());
        for fix in fixes::find(engine, self.earlier.iter(), turn.events().count())? {
            let is_kept = fixes::keep(engine, fix)?;
            self.count(|found| found.fixes += usize::from(is_kept));
        }
        for event in turn.events() {
            for kept in teach::keep_all(engine, event)? {
                self.count(|found| match kept {
                    Kept::Strengthened(_) => {}
                    Kept::New(memory, _) if memory.draft => found.drafts += 1,
                    Kept::New(memory, _) if memory.kind.is_rule() => found.lessons += 1,
                    Kept::New(..) | Kept::Changed(..) => found.facts += 1,
                });
            }
        }
        Ok(())
    }
}
