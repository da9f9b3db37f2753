//! A session's summary is a memory that grows turn by turn, and whose metadata holds its parts.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::capture::redacted_todos;
use super::erased::{ErasedTurns, turn_name};
use super::handoff::state::{State, TodoList};
use super::topics;
use super::turns::Turn;
use super::work::{Work, quoted, relative};
use crate::engine::{Engine, Place};
use crate::hosts::payload::ToolCall;
use crate::hosts::transcript::{Said, Transcript};
use crate::model::journal::{ActionClass, Event, Happening};
use crate::model::{Kind, Memory, Origin, Provenance, Time, named_enum};
use crate::record::{Checked, Saved};
use crate::store::WaitingTranscript;
use crate::text::{safe, shorten};

pub const SOURCE: &str = "session";
const MAX_ITEMS: usize = 12;
const MAX_SNIPPETS: usize = 4;
const SNIPPET_CHARS: usize = 500;

named_enum! {
    #[derive(Default)]
    Ending "outcome" {
        Success = "success",
        /// A test, build or deploy still fails, or the agent said that it could not finish.
        Partial = "partial",
        /// The session's last turn was never finished.
        #[default]
        Abandoned = "abandoned",
    }
}

#[derive(Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Snippet {
    pub language: String,
    pub path: String,
    pub code: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub request: String,
    pub result: String,
    pub decisions: Vec<String>,
    pub problems_solved: Vec<String>,
    pub still_failing: Vec<String>,
    pub files: Vec<String>,
    pub technologies: Vec<String>,
    pub topics: Vec<String>,
    pub snippets: Vec<Snippet>,
    pub outcome: Ending,
    pub ended_at: Option<Time>,
    /// The hooks saw the session from this time on, so a backfill leaves that part alone.
    pub hooked_from: Option<Time>,
    /// Only a session that did some work has this part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handoff: Option<State>,
}

/// The reference under which a session's summary is stored.
pub fn reference(session: &str) -> String {
    format!("{SOURCE}:{session}")
}

/// Appends items to a list without repeats, and keeps only the latest `most`.
pub(super) fn add<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>, most: usize) {
    for item in items {
        list.retain(|known| *known != item);
        list.push(item);
    }
    list.drain(..list.len().saturating_sub(most));
}

impl Summary {
    /// Reads the parts of a summary from its memory's metadata.
    pub fn of(memory: &Memory) -> Self {
        serde_json::from_value(Value::Object(memory.metadata.clone())).unwrap_or_default()
    }

    /// Adds a request's topics. Only the session's first request is kept as text.
    pub fn add_request(&mut self, request: &str) {
        if self.request.is_empty() {
            self.request = shorten(&safe::one_line(request), 300);
        }
        let fresh = topics::of(request).into_iter().filter(|topic| !self.topics.contains(topic));
        let room = MAX_ITEMS.saturating_sub(self.topics.len());
        self.topics.extend(fresh.take(room).collect::<Vec<_>>());
    }

    /// Adds the decisions that an answer states, and takes the answer as the session's result.
    pub fn add_answer(&mut self, answer: &str) {
        add(&mut self.decisions, topics::decisions(answer), MAX_ITEMS);
        // An answer such as "Done." adds nothing.
        if answer.chars().count() > 20 {
            self.result = shorten(&safe::one_line(answer), 240);
        }
    }

    pub fn add_turn(&mut self, turn: &Turn, top: &Path) {
        let work = Work::of(turn.events());
        self.add_request(&turn.request);
        self.add_answer(turn.answer());
        State::advance(&mut self.handoff, turn, &work);
        for check in &work.checks {
            let command = quoted(check.last);
            let had_failed = self.still_failing.iter().position(|failing| failing.starts_with(&command));
            let earlier = had_failed.map(|at| self.still_failing.remove(at).replace("still fails", "failed"));
            if check.is_failing() {
                add(&mut self.still_failing, [check.sentence()], MAX_ITEMS);
            } else if check.was_fixed {
                add(&mut self.problems_solved, [check.sentence()], MAX_ITEMS);
            } else {
                let solved = earlier.map(|failed| format!("{failed} It passes now."));
                add(&mut self.problems_solved, solved, MAX_ITEMS);
            }
        }
        add(&mut self.files, work.files.iter().map(|file| relative(file, top)), 2 * MAX_ITEMS);
        for action in turn.events().flat_map(Event::actions) {
            add(&mut self.technologies, topics::technology(action).map(str::to_owned), MAX_ITEMS);
            if action.class == ActionClass::Edit
                && !action.detail.is_empty()
                && let Some(language) = topics::language(&action.subject)
            {
                let snippet = Snippet {
                    language: language.to_owned(),
                    path: relative(&action.subject, top),
                    code: shorten(&action.detail, SNIPPET_CHARS),
                };
                self.snippets.retain(|known| known.path != snippet.path);
                add(&mut self.snippets, [snippet], MAX_SNIPPETS);
            }
        }
        let is_finished = matches!(turn.last().what, Happening::Stop { .. });
        self.outcome = if !is_finished {
            Ending::Abandoned
        } else if self.still_failing.is_empty() && !topics::gives_up(turn.answer()) {
            Ending::Success
        } else {
            Ending::Partial
        };
        self.ended_at = self.ended_at.max(Some(turn.last().at));
    }

    fn set_todos(&mut self, todos: TodoList, at: Time) {
        if self.handoff.is_some() || todos.open().next().is_some() {
            let worked_at = self.ended_at.unwrap_or(at).0;
            self.handoff.get_or_insert_with(|| State { worked_at, ..State::default() }).todos = todos;
        }
    }

    fn text(&self) -> String {
        let last = |items: &[String], most: usize, between: &str| {
            items[items.len().saturating_sub(most)..].join(between)
        };
        let (dead_ends, next_steps) = self
            .handoff
            .as_ref()
            .map(|state| (state.dead_ends.join(" "), state.open_steps()))
            .unwrap_or_default();
        let parts = [
            ("Request", self.request.clone()),
            ("Decided", last(&self.decisions, 3, " ")),
            ("Solved", last(&self.problems_solved, 3, " ")),
            ("Open", last(&self.still_failing, 2, " ")),
            ("Dead ends", dead_ends),
            ("Next", next_steps[..next_steps.len().min(5)].join("; ")),
            ("Files", last(&self.files, 8, ", ")),
            ("Result", self.result.clone()),
            ("Outcome", self.outcome.to_string()),
        ];
        let lines =
            parts.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("{label}: {text}"));
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// A summary on its way to being stored again.
pub struct Draft {
    pub summary: Summary,
    memory: Memory,
    old: Option<Memory>,
}

impl Draft {
    /// Opens a session's summary, or starts one. `first` is the session's earliest known event.
    pub fn open(engine: &Engine, first: &Event, place: &Place) -> Result<Self> {
        let old = engine.store()?.memory_by_ref(&reference(&first.session))?;
        let new = || Memory {
            reference: Some(reference(&first.session)),
            project: place.project_id(),
            provenance: Provenance { source: Some(SOURCE.to_owned()), turn: None, ..first.provenance(None) },
            ..Memory::new(Kind::Session, "", Origin::Agent)
        };
        let mut memory = old.clone().unwrap_or_else(new);
        memory.created_at = memory.created_at.min(first.at);
        memory.provenance.branch = place.branch.clone().or(memory.provenance.branch);
        Ok(Self { summary: Summary::of(&memory), memory, old })
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Stores the summary, but leaves the parts that the agent or the user wrote. Returns `None` if there is
    /// nothing to say.
    pub fn save(self, engine: &Engine) -> Result<Option<Saved>> {
        let Self { summary, mut memory, old } = self;
        let Value::Object(mut parts) = json!(summary) else { return Ok(None) };
        if memory.provenance.source.as_deref() != Some(SOURCE) {
            let is_blank =
                |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
            parts.retain(|name, _| {
                name == "ended_at" || name == "handoff" || memory.metadata.get(name).is_none_or(is_blank)
            });
        } else if summary.request.is_empty()
            && summary.files.is_empty()
            && summary.technologies.is_empty()
            && summary.handoff.is_none()
        {
            return Ok(None);
        } else {
            memory.text = summary.text();
        }
        memory.metadata.extend(parts);
        Checked::new(engine, memory)?
            .replace(engine, crate::record::Actor::Writing(Origin::Agent), old.as_ref())
            .map(Some)
    }
}

/// Adds turns that the hooks have seen, with the decisions that the agent stored in them.
pub fn add_turns(engine: &Engine, turns: &[Turn]) -> Result<()> {
    let Some(turn) = turns.first() else { return Ok(()) };
    let first = turn.first();
    let place = turn.place(engine)?;
    let mut draft = Draft::open(engine, first, &place)?;
    draft.summary.hooked_from.get_or_insert(first.at);
    for turn in turns {
        draft.summary.add_turn(turn, &place.top);
    }
    let decided = crate::store::Filter {
        session: Some(first.session.clone()),
        ..crate::store::Filter::new(&place.scope(), &[Kind::Decision])
    };
    let decided = engine.store()?.list(&decided, MAX_ITEMS)?;
    add(
        &mut draft.summary.decisions,
        decided.iter().rev().map(|decision| shorten(&decision.text, 200)),
        MAX_ITEMS,
    );
    draft.save(engine)?;
    Ok(())
}

/// Adds what the journal lacks: a first request from before the hooks ran, and the whole of the last answers.
pub fn add_transcript(engine: &Engine, last: &Event, file: &Path) -> Result<()> {
    const EDGE_BYTES: u64 = 256 << 10;

    // The host may not have written the transcript yet.
    let Ok(mut transcript) = Transcript::open_ends(last.host, file, EDGE_BYTES) else { return Ok(()) };
    let is_whole = crate::sys::files::size(file) / 2 <= EDGE_BYTES;
    let (mut said, mut erased_turns, mut todos) = (Vec::new(), ErasedTurns::default(), LastTodos::default());
    while let Some(item) = erased_turns.next_to_keep(engine, &last.session, &mut transcript)? {
        let setting = &transcript.setting;
        if is_whole {
            todos.add(engine, &last.session, &item, setting.at)?;
        } else if engine.store()?.was_turn_erased(&last.session, &turn_name(setting), setting.at)? {
            // The prompt by which an erased turn is known may lie in the middle, which is not read.
            continue;
        }
        said.push(item);
    }
    let redactor = engine.redactor()?;
    engine.store()?.write(|| {
        let erased = engine.store()?.erased_quotes(&last.session)?;
        let mut draft = Draft::open(engine, last, &engine.place(&last.folder)?)?;
        // The work stays on its branch, though the user may have checked out another before leaving.
        if let Some(branch) = draft.old.as_ref().and_then(|old| old.provenance.branch.clone()) {
            draft.memory.provenance.branch = Some(branch);
        }
        let mut requests = said.iter().filter_map(|said| match said {
            Said::Prompt(text)
                if crate::text::intent::classify(text) != crate::text::intent::Intent::Trivial =>
            {
                Some(text)
            }
            _ => None,
        });
        if let Some(request) = requests.next() {
            draft.summary.request.clear();
            draft.summary.add_request(&erased.without(&redactor.clean_and_shorten(request, 1000)));
        }
        for said in &said {
            if let Said::Answer(answer) = said {
                draft.summary.add_answer(&erased.without(&redactor.clean_and_shorten(answer, 4000)));
            }
        }
        if draft.summary.ended_at.is_none() && matches!(said.last(), Some(Said::Answer(_))) {
            draft.summary.outcome = Ending::Success;
            draft.summary.ended_at = Some(last.at);
        }
        if let Some(list) = todos.list {
            draft.summary.set_todos(list, last.at);
        }
        draft.save(engine)?;
        Ok(())
    })
}

/// Follows the to-do list through a transcript. That must be whole, or an early list could pass for the last one.
#[derive(Default)]
struct LastTodos {
    /// This is `None` if the agent kept no list.
    list: Option<TodoList>,
    has_edited: bool,
}

impl LastTodos {
    fn add(&mut self, engine: &Engine, session: &str, said: &Said, at: Time) -> Result<()> {
        match said {
            Said::Call(_, ToolCall::Todos(change)) => {
                let erased = engine.store()?.erased_quotes(session)?;
                let mut change = redacted_todos(engine.redactor()?, change);
                for item in change.items_mut() {
                    erased.cut(&mut item.text);
                }
                self.list.get_or_insert_default().apply(&change, at);
            }
            Said::Call(_, ToolCall::Edit(_)) => self.has_edited = true,
            Said::Prompt(_) if self.has_edited => {
                self.has_edited = false;
                if let Some(list) = &mut self.list {
                    list.age();
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// Takes an ended session's to-do list from its transcript, since hooks that were installed by the first release
/// are not told of that list.
pub fn add_todos(engine: &Engine, ended: &WaitingTranscript) -> Result<()> {
    let mut transcript = Transcript::open(ended.host, &ended.file)?;
    let (mut erased_turns, mut last) = (ErasedTurns::default(), LastTodos::default());
    while let Some(said) = erased_turns.next_to_keep(engine, &ended.session, &mut transcript)? {
        last.add(engine, &ended.session, &said, transcript.setting.at)?;
    }
    let Some(todos) = last.list else { return Ok(()) };
    let store = engine.store()?;
    store.write(|| {
        let Some(old) = store.memory_by_ref(&reference(&ended.session))? else { return Ok(()) };
        let mut summary = Summary::of(&old);
        summary.set_todos(todos, old.created_at);
        Draft { summary, memory: old.clone(), old: Some(old) }.save(engine).map(drop)
    })
}
