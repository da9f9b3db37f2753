//! The part of a session's summary that follows its unfinished business from turn to turn.

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::model::journal::{Action, ActionClass, Event, Happening, Outcome, Todo, TodoChange};
use crate::session::summary::add;
use crate::session::turns::Turn;
use crate::session::work::{Work, is_rerun};
use crate::text::closing::{self, Closing};
use crate::text::{intent, quotes, safe, shorten, typed};

const REQUEST_CHARS: usize = 160;
const MAX_FAILURES: usize = 3;
const MAX_COMMITS: usize = 2;
const MAX_TODOS: usize = 50;
/// A failed check or a to-do list that so many turns of edits have passed by is no longer believed.
const STALE_AFTER_TURNS: u32 = 4;

/// A check whose last run failed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failing {
    pub command: String,
    pub error: String,
    pub is_test: bool,
    pub has_edits_since: bool,
    turns_since: u32,
}

/// A request with the start of its answer.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exchange {
    pub request: String,
    pub answer: String,
}

/// Erasing cuts words out of every string in here, so a time or a state must not be stored as a string.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// When the last turn with work ended, in milliseconds.
    pub worked_at: i64,
    pub last_work: Exchange,
    /// The session's last turn, if that came after the work.
    pub afterwards: Option<Exchange>,
    /// The last turn has no answer.
    pub is_cut_off: bool,
    pub commits: Vec<String>,
    pub failing: Vec<Failing>,
    pub dead_ends: Vec<String>,
    pub unsolved: Vec<String>,
    pub next_steps: Vec<String>,
    pub question: String,
    pub todos: TodoList,
}

/// The open items of the host's to-do list.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TodoList {
    items: Vec<OpenItem>,
    turns_since: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct OpenItem {
    #[serde(flatten)]
    todo: Todo,
    /// When the item got its text, in milliseconds. By this, `record/erase` finds the items of an erased turn.
    #[serde(default)]
    written_at: i64,
}

impl TodoList {
    pub fn apply(&mut self, change: &TodoChange, at: Time) {
        self.turns_since = 0;
        let dated = |known: &[OpenItem], todo: &Todo| {
            let same = known.iter().find(|item| item.todo.text == todo.text);
            OpenItem { todo: todo.clone(), written_at: same.map_or(at.0, |item| item.written_at) }
        };
        match change {
            TodoChange::Replace(todos) => {
                self.items = todos.iter().map(|todo| dated(&self.items, todo)).collect()
            }
            TodoChange::Close(id) => self.items.retain(|item| item.todo.id != *id),
            TodoChange::Put(todo) => {
                let new = dated(&self.items, todo);
                match self.items.iter_mut().find(|item| item.todo.id == todo.id) {
                    Some(item) => *item = new,
                    None => add(&mut self.items, [new], MAX_TODOS),
                }
            }
        }
    }

    /// Notes that a turn which edited files is over.
    pub fn age(&mut self) {
        self.turns_since += 1;
    }

    pub fn open(&self) -> impl Iterator<Item = &String> {
        self.items.iter().filter(|_| self.turns_since <= STALE_AFTER_TURNS).map(|item| &item.todo.text)
    }
}

/// Whether a command names no file, package or test, and so runs all that it knows.
fn runs_everything(command: &str) -> bool {
    let narrows = |word: &str| {
        ["-k", "-run", "-t", "-p", "--filter", "cd"].contains(&word)
            || (word.contains(['/', '.']) && word != "./...")
    };
    !command.split(' ').enumerate().any(|(at, word)| (at > 0 || word == "cd") && narrows(word))
}

impl Failing {
    /// Whether the failure says nothing any more, now that this other check has run.
    fn is_outdated_by(&self, run: &Action) -> bool {
        if self.is_test != (run.class == ActionClass::Test) {
            return false;
        }
        let failed = Action {
            class: run.class,
            subject: self.command.clone(),
            outcome: Outcome::Failed,
            detail: self.error.clone(),
            signature: String::new(),
            lead_up: Default::default(),
        };
        let may_cover_it = self.turns_since > 0 || runs_everything(&run.subject);
        is_rerun(&failed, run) || (self.has_edits_since && run.outcome == Outcome::Passed && may_cover_it)
    }
}

/// The part of a request that the user typed, in short.
pub fn brief(request: &str) -> String {
    let lines: Vec<&str> = typed::lines(request).iter().map(|line| line.text).collect();
    shorten(&safe::one_line(&lines.join(" ")), REQUEST_CHARS)
}

fn todo_changes(turn: &Turn) -> impl Iterator<Item = (&TodoChange, Time)> {
    turn.events().filter_map(|event| match &event.what {
        Happening::Todos(change) => Some((change, event.at)),
        _ => None,
    })
}

/// A greeting or a question is no work, even if its answer lists steps.
fn is_work(turn: &Turn, work: &Work, closing: &Closing) -> bool {
    let ships = |class| matches!(class, ActionClass::Deploy | ActionClass::Migration);
    let has_changed = !work.files.is_empty() || !work.commits.is_empty() || !work.installs.is_empty();
    let leaves_business = !closing.next_steps.is_empty() || !closing.dead_ends.is_empty();
    let is_task =
        || intent::classify(&turn.request) == intent::Intent::Task && !intent::is_question(&turn.request);
    has_changed
        || work.has_pushed
        || work.checks.iter().any(|check| check.is_failing() || ships(check.last.class))
        || todo_changes(turn).next().is_some()
        || (leaves_business && is_task())
}

impl State {
    /// Takes in a turn. A session has no state until its first turn with work.
    pub fn advance(state: &mut Option<Self>, turn: &Turn, work: &Work) {
        let closing = Closing::of(turn.whole_answer());
        let is_work = is_work(turn, work, &closing);
        if is_work {
            state.get_or_insert_default();
        }
        // A backfill may bring turns from before those that the hooks saw.
        let Some(state) = state.as_mut().filter(|state| state.worked_at <= turn.last().at.0) else { return };
        let exchange = Exchange { request: brief(&turn.request), answer: closing.lead.clone() };
        if is_work {
            (state.worked_at, state.last_work, state.afterwards) = (turn.last().at.0, exchange, None);
        } else {
            state.afterwards = Some(exchange);
        }
        state.is_cut_off = !turn.events().any(|event| matches!(event.what, Happening::Stop { .. }));
        state.add_calls(turn, work);
        // Agents often prove a fix with another command than the one that failed.
        if !state.failing.is_empty() && closing::says_all_pass(turn.whole_answer()) {
            state.failing.retain(|failing| !failing.has_edits_since);
        }
        state.add_closing(closing, !work.files.is_empty());
    }

    fn add_calls(&mut self, turn: &Turn, work: &Work) {
        for action in turn.events().flat_map(Event::actions) {
            match action.class {
                ActionClass::Edit => {
                    self.failing.iter_mut().for_each(|failing| failing.has_edits_since = true)
                }
                ActionClass::Test | ActionClass::Build | ActionClass::Deploy | ActionClass::Migration => {
                    self.add_check(action)
                }
                _ => {}
            }
        }
        // A message of one word says nothing, and is mostly that of a scratch repository.
        let commits = work.commits.iter().filter(|commit| commit.detail.split(' ').count() > 2);
        add(
            &mut self.commits,
            commits.map(|commit| shorten(&safe::one_line(&commit.detail), 80)),
            MAX_COMMITS,
        );
        for (change, at) in todo_changes(turn) {
            self.todos.apply(change, at);
        }
        if !work.files.is_empty() {
            self.todos.age();
            self.failing.iter_mut().for_each(|failing| failing.turns_since += 1);
            self.failing.retain(|failing| failing.turns_since <= STALE_AFTER_TURNS);
        }
    }

    fn add_check(&mut self, run: &Action) {
        self.failing.retain(|failing| !failing.is_outdated_by(run));
        if run.outcome == Outcome::Failed {
            let failing = Failing {
                command: run.subject.clone(),
                error: run.detail.clone(),
                is_test: run.class == ActionClass::Test,
                ..Failing::default()
            };
            add(&mut self.failing, [failing], MAX_FAILURES);
        }
    }

    /// What an earlier answer left open may have been done by a turn that edits, so only the new answer counts.
    fn add_closing(&mut self, closing: Closing, has_edited: bool) {
        let is_outdated = has_edited && !self.is_cut_off;
        for (known, new) in
            [(&mut self.next_steps, closing.next_steps), (&mut self.unsolved, closing.unsolved)]
        {
            if is_outdated || !new.is_empty() {
                *known = new;
            }
        }
        add(&mut self.dead_ends, closing.dead_ends, MAX_FAILURES);
        self.question = closing.question;
    }

    /// The open items of the to-do list, and then the steps that only an answer named.
    pub fn open_steps(&self) -> Vec<String> {
        let mut steps: Vec<String> = self.todos.open().cloned().collect();
        for step in &self.next_steps {
            if !steps.iter().any(|known| known.eq_ignore_ascii_case(step.trim_end_matches('.'))) {
                steps.push(step.clone());
            }
        }
        steps.retain(|step| quotes::has_other_words(step));
        steps
    }
}
