//! Keeps what was asked, answered and run in each turn, from the hooks' journal or from a host's transcript.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::capture::Source;
use super::erased::{ErasedTurns, turn_name};
use super::turns::Turn;
use super::work;
use crate::config::keys;
use crate::engine::{Engine, Place};
use crate::hosts::payload::ToolCall;
use crate::hosts::transcript::{Said, Setting, Transcript};
use crate::model::conversation::{KeptTurn, Message, SAME_END_WITHIN, Speaker};
use crate::model::journal::{Action, ActionClass, Event, Happening, Outcome};
use crate::model::{Time, new_ulid};
use crate::store::{self, Store, WaitingTranscript};
use crate::text::safe;

pub const PROMPT_CHARS: usize = 10_000;
pub const ANSWER_CHARS: usize = 20_000;
const COMMAND_CHARS: usize = 400;
/// A longer turn loses its oldest answers and commands.
const MAX_TURN_BYTES: usize = 256 << 10;
const MAX_FILES: usize = 50;

/// A turn that is being put together. Its texts are redacted, but its files are still whole paths.
pub struct Draft {
    turn: KeptTurn,
    folder: PathBuf,
    bytes: usize,
}

impl Draft {
    fn new(source: &Source, name: String, at: Time) -> Self {
        let turn = KeptTurn {
            id: 0,
            ulid: new_ulid(),
            project: None,
            session: source.session.clone(),
            name,
            host: source.host,
            branch: None,
            started_at: at,
            ended_at: at,
            is_from_transcript: false,
            files: Vec::new(),
            messages: Vec::new(),
        };
        Self { turn, folder: source.folder.clone(), bytes: 0 }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A command that is run again with the same outcome adds nothing. Returns whether the message was added.
    fn add(&mut self, speaker: Speaker, text: &str, outcome: Option<Outcome>) -> bool {
        let message = Message { speaker, text: safe::printable(text.trim()), outcome };
        let messages = &mut self.turn.messages;
        if !message.text.contains(char::is_alphanumeric) || (outcome.is_some() && messages.contains(&message))
        {
            return false;
        }
        self.bytes += message.text.len();
        messages.push(message);
        while self.bytes > MAX_TURN_BYTES {
            let oldest = messages.iter().position(|message| message.speaker != Speaker::User).unwrap_or(0);
            self.bytes -= messages.remove(oldest).text.len();
        }
        true
    }

    fn add_command(&mut self, command: &str, outcome: Outcome, error: &str) {
        if self.add(Speaker::Command, command, Some(outcome)) && outcome == Outcome::Failed {
            self.add(Speaker::Error, error, None);
        }
    }

    fn add_file(&mut self, file: &str) {
        if self.turn.files.len() < MAX_FILES && !self.turn.files.iter().any(|known| known == file) {
            self.turn.files.push(file.to_owned());
        }
    }

    fn add_event(&mut self, event: &Event) {
        self.turn.ended_at = event.at;
        match &event.what {
            Happening::Prompt { text, whole, .. } => {
                self.add(Speaker::User, whole.as_ref().unwrap_or(text), None);
            }
            Happening::Stop { answer, whole, .. } => {
                self.add(Speaker::Agent, whole.as_ref().unwrap_or(answer), None);
            }
            _ => {}
        }
        for action in event.actions() {
            match action.class {
                ActionClass::Edit => self.add_file(&action.subject),
                ActionClass::Record => {}
                _ => self.add_command(&action.subject, action.outcome, &action.detail),
            }
        }
    }

    /// Adds a transcript's call as it was typed. `actions` are what the journal would have made of it.
    fn add_call(
        &mut self,
        engine: &Engine,
        source: &Source,
        call: &ToolCall,
        actions: &[Action],
    ) -> Result<()> {
        let mut has_edited = false;
        for edit in actions.iter().filter(|action| action.class == ActionClass::Edit) {
            self.add_file(&edit.subject);
            has_edited = true;
        }
        let ToolCall::Shell { command, is_powershell, outcome, .. } = call else { return Ok(()) };
        // A command that writes a file has the file's text in it, which may be a file of secrets.
        if has_edited {
            for action in actions.iter().filter(|action| action.class != ActionClass::Edit) {
                self.add_command(&action.subject, action.outcome, &action.detail);
            }
        } else if !source.touches_excluded(engine, command, source.syntax(*is_powershell)) {
            let failure = actions.iter().find(|action| action.outcome == Outcome::Failed);
            let command = engine.redactor()?.clean_and_shorten(command, COMMAND_CHARS);
            match failure {
                Some(failure) => self.add_command(&command, Outcome::Failed, &failure.detail),
                None => self.add_command(&command, *outcome, ""),
            }
        }
        Ok(())
    }

    /// Completes the turn for the store. What was erased from its session does not come back.
    fn finish(self, store: &Store, place: &Place) -> Result<KeptTurn> {
        let mut turn = KeptTurn { project: place.project_id(), ..self.turn };
        let erased = store.erased_quotes(&turn.session)?;
        for message in &mut turn.messages {
            erased.cut(&mut message.text);
        }
        for file in &mut turn.files {
            *file = work::relative(file, &place.top);
        }
        Ok(turn)
    }
}

/// Keeps a turn of the journal, or what it has gained since an earlier Stop.
pub fn keep_from_journal(engine: &Engine, turn: &Turn) -> Result<()> {
    if !engine.config.get(keys::CONVERSATIONS) {
        return Ok(());
    }
    let (store, first) = (engine.store()?, turn.first());
    let source = Source::new(first.host, first.session.clone(), None, turn.folder().to_owned());
    let mut draft = Draft::new(&source, turn.key.clone(), first.at);
    if let Some(kept) = store.turn_named(&first.session, &turn.key)? {
        let is_complete = kept.is_from_transcript && turn.last().at.minus(SAME_END_WITHIN) <= kept.ended_at;
        if kept.is_erased() || is_complete {
            return Ok(());
        }
        draft.bytes = kept.text_bytes();
        draft.turn = KeptTurn { is_from_transcript: false, ..kept };
    }
    for event in turn.unsettled_events() {
        draft.add_event(event);
    }
    let place = engine.place(turn.folder())?;
    let redactor = engine.redactor()?;
    let branch = place.branch.as_deref().map(|branch| redactor.clean(branch));
    let kept = KeptTurn { branch, ..draft.finish(store, &place)? };
    if kept.messages.is_empty() { Ok(()) } else { store.put_turn(&kept) }
}

/// Cuts what a transcript says into turns.
#[derive(Default)]
pub struct Collector {
    open: Option<Draft>,
    pub ended: Vec<Draft>,
}

impl Collector {
    /// `actions` are those of `said`, if that is a call.
    pub fn add(
        &mut self,
        engine: &Engine,
        source: &Source,
        setting: &Setting,
        said: &Said,
        actions: &[Action],
    ) -> Result<()> {
        if let Some(open) = &self.open {
            let is_new_request =
                matches!(said, Said::Prompt(_)) && setting.turn.as_ref() != Some(&open.turn.name);
            if is_new_request || open.turn.session != source.session {
                self.end_turn();
            }
        }
        let redactor = engine.redactor()?;
        let draft = self.open.get_or_insert_with(|| {
            let mut draft = Draft::new(source, turn_name(setting), setting.at);
            draft.turn.is_from_transcript = true;
            draft
        });
        draft.turn.ended_at = setting.at;
        draft.turn.branch = setting.branch.as_deref().map(|branch| redactor.clean(branch));
        match said {
            Said::Prompt(text) | Said::Aside(text) => {
                draft.add(Speaker::User, &redactor.clean_and_shorten(text, PROMPT_CHARS), None);
            }
            Said::Answer(text) => {
                draft.add(Speaker::Agent, &redactor.clean_and_shorten(text, ANSWER_CHARS), None);
            }
            Said::Call(_, call) => draft.add_call(engine, source, call, actions)?,
        }
        Ok(())
    }

    pub fn end_turn(&mut self) {
        self.ended.extend(self.open.take().filter(|draft| !draft.turn.messages.is_empty()));
    }
}

/// The kept turn that a transcript's turn is another telling of.
fn same_turn(store: &Store, turn: &KeptTurn) -> Result<Option<KeptTurn>> {
    match store.turn_named(&turn.session, &turn.name)? {
        None => store.hooked_turn_near(&turn.session, turn.ended_at, SAME_END_WITHIN),
        named => Ok(named),
    }
}

/// Keeps a transcript's turn, in place of what the hooks saw of it. Returns whether the turn is new.
pub fn keep_from_transcript(store: &Store, draft: Draft, place: &Place) -> Result<bool> {
    let turn = draft.finish(store, place)?;
    let Some(kept) = same_turn(store, &turn)? else {
        store.put_turn(&turn)?;
        return Ok(true);
    };
    // A host may write its last answer down only after the hook that ends the turn.
    let lacks_the_end = !kept.is_from_transcript
        && kept.messages.last().is_some_and(|last| last.speaker == Speaker::Agent)
        && turn.messages.last().is_some_and(|last| last.speaker != Speaker::Agent);
    let has_more = !kept.is_from_transcript || turn.ended_at > kept.ended_at
        // A fork's copy of the turn may have had only the date of the fork.
        || turn.started_at < kept.started_at;
    if !kept.is_erased() && has_more && !lacks_the_end {
        let branch = turn.branch.clone().or(kept.branch);
        store.put_turn(&KeptTurn { id: kept.id, ulid: kept.ulid, project: kept.project, branch, ..turn })?;
    }
    Ok(false)
}

/// Adds to the turns that the hooks have kept what only the transcripts of their sessions have. Other turns
/// are left out, since pmb may have been paused while they happened.
pub fn complete_ended_sessions(engine: &Engine) -> Result<()> {
    let store = engine.store()?;
    for waiting in store.waiting_transcripts()? {
        // A transcript that cannot be read leaves the turns as the hooks saw them.
        if let Err(error) = complete_session(engine, &waiting)
            && store::is_fault(&error)
        {
            return Err(error);
        }
        store.write(|| store.remove_waiting_transcript(&waiting))?;
    }
    Ok(())
}

fn complete_session(engine: &Engine, waiting: &WaitingTranscript) -> Result<()> {
    super::summary::add_todos(engine, waiting)?;
    if !engine.config.get(keys::CONVERSATIONS) {
        return Ok(());
    }
    let store = engine.store()?;
    let mut transcript = Transcript::open(waiting.host, &waiting.file)?;
    let (mut collector, mut erased) = (Collector::default(), ErasedTurns::default());
    while let Some(said) = erased.next_to_keep(engine, &waiting.session, &mut transcript)? {
        let setting = &transcript.setting;
        if !setting.folder.is_absolute() {
            continue;
        }
        let source = Source::new(waiting.host, waiting.session.clone(), None, setting.folder.clone());
        let event = match &said {
            Said::Call(_, call) => source.tool_call(engine, None, call)?,
            _ => None,
        };
        collector.add(engine, &source, setting, &said, event.as_ref().map_or(&[], Event::actions))?;
    }
    collector.end_turn();
    for draft in collector.ended {
        store.write(|| {
            if same_turn(store, &draft.turn)?.is_some() {
                let place = engine.place(&draft.folder)?;
                keep_from_transcript(store, draft, &place)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}
