//! Turns the transcripts that a host already has into what the hooks would have made of them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use serde::Serialize;

use super::foreign_logs;
use super::forks::{self, Telling, Told};
use super::progress::{Progress, conversation_mark};
use super::sample::Start;
use crate::engine::{Engine, Place, Traces};
use crate::hosts::transcript::{self, Said, Setting, Transcript};
use crate::model::Time;
use crate::model::journal::{Event, Host};
use crate::recall::habits::Runs;
use crate::record::Effect;
use crate::session::autowrite::{self, Decision};
use crate::session::capture::Source;
use crate::session::conversation::{self, Collector};
use crate::session::erased::ErasedTurns;
use crate::session::summary::{self, Draft};
use crate::session::{fixes, runs, turns::Turn};
use crate::store::Access;
use crate::teach::{self, Kept};
use crate::text::intent::{self, Intent};

const MAX_THREADS: usize = 4;
/// So few turns keep a transaction short enough for a hook to wait for it.
const BATCH_TURNS: usize = 20;
const MAX_TURN_EVENTS: usize = 1000;
/// This many events of earlier turns are kept, because a fix may answer a failure among them.
const REMEMBERED_EVENTS: usize = 150;

#[derive(Default, Serialize)]
pub struct Found {
    pub transcripts: usize,
    pub turns: usize,
    pub sessions: usize,
    pub entries: usize,
    pub lessons: usize,
    pub facts: usize,
    pub drafts: usize,
    pub fixes: usize,
    /// The turns that have become searchable as conversations.
    pub conversation_turns: usize,
    pub unchanged_transcripts: usize,
    pub bad_lines: usize,
    pub problems: Vec<String>,
    /// The prompts are kept until the end, and then searched for requests that the user repeats.
    #[serde(skip)]
    prompts: Vec<Event>,
    /// The removed folders in which some of those prompts were typed.
    #[serde(skip)]
    removed: Vec<Place>,
}

/// The state of one transcript while it is being read.
struct Reading<'a> {
    engine: &'a Engine,
    host: Host,
    found: &'a Mutex<Found>,
    dry_run: bool,
    /// An earlier run has dealt with everything up to here.
    done_until: Time,
    /// The session of the turns that wait to be stored, and whether they are a fork's copies.
    session: String,
    is_copy: bool,
    /// How the current turn stands to the other files that have it.
    telling: Telling,
    request: String,
    branch: Option<String>,
    events: Vec<Event>,
    answer: Option<(Setting, String)>,
    turns: Vec<Turn>,
    earlier: VecDeque<Event>,
    runs: Runs,
    /// This is `None` if conversations are not kept.
    conversation: Option<Collector>,
}

impl Reading<'_> {
    fn count(&self, change: impl FnOnce(&mut Found)) {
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
    fn find_removed_folder(&self, setting: &Setting) -> Result<()> {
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

    fn add(&mut self, said: Said, setting: &Setting) -> Result<()> {
        let engine = self.engine;
        self.follow_session(setting)?;
        let may_teach = setting.at > self.done_until && !self.dry_run && self.telling == Telling::First;
        let source = self.source(setting);
        if matches!(said, Said::Prompt(_)) || self.events.len() >= MAX_TURN_EVENTS {
            self.end_turn()?;
        }
        self.answer = None;
        self.branch = setting.branch.clone();
        let mut events = Vec::new();
        match &said {
            Said::Prompt(text) if intent::classify(text) == Intent::Trivial => {}
            Said::Prompt(text) => {
                events.push(source.prompt(engine, text, Vec::new())?);
                self.request = events[0].prompt().unwrap_or_default().to_owned();
                if may_teach {
                    events.extend(source.teaching(engine, text)?);
                    self.count(|found| found.prompts.push(Event { at: setting.at, ..events[0].clone() }));
                }
            }
            Said::Aside(text) if may_teach => {
                events.extend(source.teaching(engine, text)?);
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

fn read_file(
    engine: &Engine,
    host: Host,
    file: &Path,
    dry_run: bool,
    found: &Mutex<Found>,
    told: &Told,
) -> Result<()> {
    let store = engine.store()?;
    let Progress { name, size, done_until, keeps_conversation, is_unchanged } =
        Progress::of(engine, host, file, dry_run)?;
    let mut reading = Reading {
        engine,
        host,
        found,
        dry_run,
        done_until,
        session: String::new(),
        is_copy: false,
        telling: Telling::First,
        request: String::new(),
        branch: None,
        events: Vec::new(),
        answer: None,
        turns: Vec::new(),
        earlier: VecDeque::new(),
        runs: Runs::default(),
        conversation: keeps_conversation.then(Collector::default),
    };
    if is_unchanged {
        reading.count(|found| found.unchanged_transcripts += 1);
        return Ok(());
    }
    let mut transcript = Transcript::open(host, file)?;
    // The other hosts' readers check the form themselves, and their sessions need not be files.
    let start = if matches!(host, Host::ClaudeCode | Host::Codex) { Some(Start::of(file)?) } else { None };
    if let Some(start) = &start {
        foreign_logs::refuse_known_agent(&start.0)?;
    }
    let mut erased = ErasedTurns::default();
    let (mut last, mut claims, mut traced_folder) = (done_until, Vec::new(), PathBuf::new());
    let mut was_copy = false;
    engine.assume_removed(Vec::new());
    while let Some(said) = transcript.next() {
        let setting = &transcript.setting;
        if erased.have(store, &setting.session, setting, &said)?
            || !setting.folder.is_absolute()
            || engine.config.excludes(&engine.paths, &setting.folder)
        {
            continue;
        }
        if matches!(said, Said::Prompt(_)) {
            reading.telling = told.claim(store, &name, setting, &mut claims)?;
        } else if was_copy && !setting.is_copy {
            reading.telling = Telling::First;
        }
        was_copy = setting.is_copy;
        // A copy without its prompt is only the end of a turn.
        if reading.telling == Telling::Repeat || (setting.is_copy && setting.turn_mark.is_none()) {
            continue;
        }
        if setting.folder != traced_folder {
            reading.find_removed_folder(setting)?;
            traced_folder.clone_from(&setting.folder);
        }
        reading.add(said, setting)?;
        last = last.max(setting.at);
    }
    // A file that never names its folder is not this host's, unless it is a subagent's of Claude Code.
    if let Some(start) = start
        && transcript.setting.started_in.is_none()
        && !start.has_json_key("isSidechain")
    {
        foreign_logs::refuse_any_log(&start.0)?;
    }
    reading.end_turn()?;
    reading.store()?;
    if let Some(conversation) = &mut reading.conversation {
        conversation.end_turn();
        reading.store_conversation()?;
    }
    anyhow::ensure!(transcript.good_lines > 0 || transcript.bad_lines == 0, "it holds no line of JSON");
    reading.count(|found| {
        found.transcripts += 1;
        found.bad_lines += transcript.bad_lines;
    });
    if dry_run {
        return Ok(());
    }
    runs::keep(engine, &reading.runs)?;
    store.write(|| {
        if keeps_conversation {
            store.set_backfill_mark(&conversation_mark(&name), size, last)?;
        }
        forks::keep_claims(store, &claims)?;
        store.set_backfill_mark(&name, size, last)
    })
}

/// `progress` is told the size of each file that is done.
pub fn import(
    engine: &Engine,
    host: Host,
    files: &[PathBuf],
    dry_run: bool,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Found> {
    let told = Told::default();
    let found = Mutex::new(Found::default());
    let paths = &engine.paths;
    // The store is opened once here, so that the workers do not race to create it.
    engine.store()?;
    let work = |queue: &Mutex<std::slice::Iter<&PathBuf>>| -> Result<()> {
        let engine = Engine::new(paths.clone(), if dry_run { Access::Read } else { Access::Write })?;
        for file in std::iter::from_fn(|| queue.lock().ok()?.next()) {
            match read_file(&engine, host, file, dry_run, &found, &told) {
                Err(error) if crate::store::is_fault(&error) => return Err(error),
                Err(error) => {
                    if let Ok(mut found) = found.lock() {
                        found.problems.push(format!("{}: {error:#}", file.display()));
                    }
                }
                Ok(()) => {}
            }
            progress(transcript::size(host, file));
        }
        Ok(())
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let is_unchanged = |file: &Path| Progress::is_surely_unchanged(engine, host, file, dry_run);
    for round in forks::rounds(host, files, is_unchanged) {
        let queue = Mutex::new(round.iter());
        std::thread::scope(|scope| {
            let workers: Vec<_> =
                (0..threads.min(round.len())).map(|_| scope.spawn(|| work(&queue))).collect();
            for worker in workers {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            anyhow::Ok(())
        })?;
    }
    let mut found = found.into_inner().unwrap_or_default();
    engine.assume_removed(std::mem::take(&mut found.removed));
    found.prompts.sort_by_key(|prompt| prompt.at);
    found.drafts += teach::repeats::propose(engine, &std::mem::take(&mut found.prompts))?;
    engine.assume_removed(Vec::new());
    Ok(found)
}
