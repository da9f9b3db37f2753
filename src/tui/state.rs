//! What the terminal UI shows, and the calls that change it.

use anyhow::Result;
use ratatui::widgets::ListState;

use super::reader::Reader;
use crate::config::Paths;
use crate::model::{Kind, Scope};
use crate::ops::Operation;
use crate::ops::console::lists::{Browse, BrowseDuplicates, BrowseLessons};
use crate::ops::console::workspace::{ChooseProject, ProjectChoice, Pulse};
use crate::ops::conversations::list::{ConversationView, ListConversations};
use crate::ops::conversations::open::OpenConversation;
use crate::ops::conversations::passages::{FoundPassage, SearchPassages};
use crate::ops::dispatch::{Caller, Handles};
use crate::ops::duplicates::pairs::{Dedupe, PairView};
use crate::ops::lessons::{find::CountedLesson, review::Waiting};
use crate::ops::memories::forget::Restore;
use crate::ops::memories::sharing::TeamWarning;
use crate::ops::memories::show::{Details, Show};
use crate::ops::view::MemoryView;

const ROWS: usize = 200;
const PAIRS: usize = 100;
const PASSAGES: usize = 30;

crate::model::named_enum! {
    Tab "tab" {
        Memories = "Memories",
        Lessons = "Lessons",
        Duplicates = "Duplicates",
        Conversations = "Conversations",
    }
}

impl Tab {
    pub fn has_search(self) -> bool {
        matches!(self, Self::Memories | Self::Conversations)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    Search,
    List,
    Text,
    Tags,
    Reader,
}

/// A line of text that is being typed.
#[derive(Default)]
pub struct Input {
    pub text: String,
    /// The cursor's offset in bytes.
    pub cursor: usize,
}

/// One line of the list.
pub enum Row {
    Memory(Box<MemoryView>),
    Waiting(Box<Waiting>),
    Lesson(Box<CountedLesson>),
    Pair(Box<PairView>),
    Conversation(Box<ConversationView>),
    Passage(Box<FoundPassage>),
}

impl Row {
    pub fn memory(&self) -> Option<&MemoryView> {
        match self {
            Self::Memory(view) => Some(view),
            Self::Waiting(waiting) => Some(&waiting.view),
            Self::Lesson(lesson) => Some(&lesson.view),
            Self::Pair(_) | Self::Conversation(_) | Self::Passage(_) => None,
        }
    }

    /// The id of the turn that the row leads to, and the index of the message to start reading at.
    fn place_in_conversation(&self) -> Option<(String, usize)> {
        match self {
            Self::Conversation(conversation) => Some((conversation.session.clone(), 0)),
            Self::Passage(found) => Some((found.view.ulid.clone(), found.passage.message)),
            _ => None,
        }
    }
}

/// The last change that can be taken back.
pub enum Undo {
    Forget { ulid: String },
    Merge { pair: i64 },
}

pub struct State {
    handles: Handles,
    projects: Vec<ProjectChoice>,
    /// What the rows were loaded for.
    loaded: String,
    pub tab: Tab,
    pub focus: Focus,
    pub search: Input,
    pub field: Input,
    /// The chosen project and kind each count from 1, and 0 means all of them.
    pub project: usize,
    pub kind: usize,
    pub archived: bool,
    pub rows: Vec<Row>,
    pub list: ListState,
    /// The selected memory in full.
    pub detail: Option<Details>,
    /// The selected conversation, or the turn that the user has gone on to from there.
    pub reader: Option<Reader>,
    /// The place that the reader was opened at.
    previewed: Option<(String, usize)>,
    pub status: String,
    pub undo: Option<Undo>,
    /// The key and the memory of which the status line has just warned.
    pub warned: Option<(char, String)>,
    pub has_quit: bool,
}

impl State {
    pub fn open(paths: Paths) -> Result<Self> {
        let mut state = Self {
            handles: Handles::new(paths),
            projects: Vec::new(),
            loaded: String::new(),
            tab: Tab::Memories,
            focus: Focus::Search,
            search: Input::default(),
            field: Input::default(),
            project: 0,
            kind: 0,
            archived: false,
            rows: Vec::new(),
            list: ListState::default().with_selected(Some(0)),
            detail: None,
            reader: None,
            previewed: None,
            status: String::new(),
            undo: None,
            warned: None,
            has_quit: false,
        };
        let known = state.call(ChooseProject {})?;
        let current = known.projects.iter().position(|project| Some(&project.id) == known.current.as_ref());
        state.project = current.map_or(0, |at| at + 1);
        state.projects = known.projects;
        Ok(state)
    }

    fn chosen_project(&self) -> Option<&ProjectChoice> {
        self.projects.get(self.project.checked_sub(1)?)
    }

    pub fn project_name(&self) -> &str {
        self.chosen_project().map_or("all projects", |project| &project.name)
    }

    pub fn chosen_kind(&self) -> Option<Kind> {
        Kind::ALL.get(self.kind.checked_sub(1)?).copied()
    }

    pub fn next_project(&mut self) {
        self.project = (self.project + 1) % (self.projects.len() + 1);
    }

    fn call<O: Operation>(&mut self, operation: O) -> Result<O::Output> {
        let view =
            self.chosen_project().map_or(Scope::All, |project| Scope::Project(Some(project.id.clone())));
        self.handles.run(
            operation.effect(),
            |_| Caller::user("tui", view),
            |context| {
                context.ensure_on()?;
                operation.run(context)
            },
        )
    }

    /// Makes a change, and shows `done` or the error in the status line. Returns whether the change was made.
    pub fn change(&mut self, operation: impl Operation, done: &str) -> bool {
        let outcome = self.call(operation);
        self.status = outcome.as_ref().map_or_else(|error| format!("{error:#}"), |_| done.to_owned());
        self.loaded.clear();
        outcome.is_ok()
    }

    /// Whether a key may take a memory from the team. Its first press only shows the warning.
    pub fn confirms(&mut self, letter: char, ulid: &str) -> bool {
        let press = Some((letter, ulid.to_owned()));
        if self.warned.take() == press {
            return true;
        }
        let Ok(Some(warning)) = self.call(TeamWarning(vec![ulid.to_owned()])) else { return true };
        self.status = format!("Press {letter} again to go on. {warning}");
        self.warned = press;
        false
    }

    pub fn take_back(&mut self, undo: Undo) {
        match undo {
            Undo::Forget { ulid } => self.change(Restore(vec![ulid]), "Undone."),
            Undo::Merge { pair } => self.change(Dedupe::Undo(Some(pair)), "Undone."),
        };
    }

    pub fn selected(&self) -> Option<&Row> {
        self.rows.get(self.list.selected()?.min(self.rows.len().checked_sub(1)?))
    }

    /// Puts a turn into the reader, or the error into the status line.
    pub fn read_turn(&mut self, id: String, message: usize) {
        match self.call(OpenConversation { id, before: Some(0), after: Some(0) }) {
            Ok(opened) => self.reader = Some(Reader::new(opened, message)),
            Err(error) => self.status = format!("{error:#}"),
        }
    }

    fn load_rows(&mut self) -> Result<Vec<Row>> {
        Ok(match self.tab {
            Tab::Memories => {
                let kinds = self.chosen_kind().iter().map(Kind::to_string).collect();
                let search = Browse {
                    query: self.search.text.clone(),
                    kinds,
                    archived: self.archived,
                    before: None,
                    limit: ROWS,
                };
                self.call(search)?.into_iter().map(Box::new).map(Row::Memory).collect()
            }
            Tab::Lessons => {
                let all = self.call(BrowseLessons { limit: ROWS })?;
                let waiting = all.review.into_iter().map(Box::new).map(Row::Waiting);
                waiting.chain(all.lessons.into_iter().map(Box::new).map(Row::Lesson)).collect()
            }
            Tab::Duplicates => {
                let all = self.call(BrowseDuplicates {
                    limit: PAIRS,
                    pending_cursor: String::new(),
                    decided_cursor: String::new(),
                })?;
                all.pending.into_iter().chain(all.decided).map(Box::new).map(Row::Pair).collect()
            }
            Tab::Conversations if self.search.text.trim().is_empty() => {
                let page = self.call(ListConversations { limit: ROWS, offset: 0, all_projects: false })?;
                page.conversations.into_iter().map(Box::new).map(Row::Conversation).collect()
            }
            Tab::Conversations => {
                let found = self.call(SearchPassages { query: self.search.text.clone(), limit: PASSAGES })?;
                found.into_iter().map(Box::new).map(Row::Passage).collect()
            }
        })
    }

    fn load(&mut self) -> Result<()> {
        let version = self.call(Pulse {})?.version;
        let wanted = format!(
            "{} {} {} {} {:?} {version}",
            self.tab, self.project, self.kind, self.archived, self.search.text
        );
        if wanted != self.loaded {
            self.loaded = wanted;
            self.rows = self.load_rows()?;
            (self.detail, self.reader, self.previewed) = (None, None, None);
        }
        let place = self.selected().and_then(Row::place_in_conversation);
        if place != self.previewed {
            (self.reader, self.previewed) = (None, place.clone());
            if let Some((id, message)) = place {
                self.read_turn(id, message);
            }
        }
        let selected = self.selected().and_then(Row::memory).map(|view| view.ulid.clone());
        if selected.as_ref() != self.detail.as_ref().map(|detail| &detail.view.ulid) {
            self.detail = match selected {
                Some(name) => Some(self.call(Show { name, as_of: None })?),
                None => None,
            };
        }
        Ok(())
    }

    /// Rows stay as they are while one is being edited or read.
    pub fn refresh(&mut self) {
        if matches!(self.focus, Focus::Search | Focus::List)
            && let Err(error) = self.load()
        {
            self.status = format!("{error:#}");
        }
    }
}
