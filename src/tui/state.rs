//! What the terminal UI shows, and the calls that change it.

use anyhow::{Context, Result};
use ratatui::widgets::ListState;
use serde_json::{Value, json};

use crate::config::Paths;
use crate::model::{Kind, Scope};
use crate::ops::console;
use crate::ops::dispatch::{Caller, Handles};

const ROWS: usize = 200;

crate::model::named_enum! {
    Tab "tab" {
        Memories = "Memories",
        Lessons = "Lessons",
        Duplicates = "Duplicates",
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    Search,
    List,
    Text,
    Tags,
}

/// A line of text that is being typed.
#[derive(Default)]
pub struct Input {
    pub text: String,
    /// In bytes.
    pub cursor: usize,
}

pub struct State {
    handles: Handles,
    projects: Vec<Value>,
    /// What the rows were loaded for.
    loaded: String,
    pub tab: Tab,
    pub focus: Focus,
    pub search: Input,
    pub field: Input,
    /// Each counts from 1, and 0 is all.
    pub project: usize,
    pub kind: usize,
    pub archived: bool,
    pub rows: Vec<Value>,
    pub list: ListState,
    /// The selected memory in full.
    pub detail: Value,
    pub status: String,
    /// The call that takes the last change back.
    pub undo: Option<(&'static str, Value)>,
    pub has_quit: bool,
}

fn items(value: &mut Value) -> Vec<Value> {
    value.as_array_mut().map(std::mem::take).unwrap_or_default()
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
            detail: Value::Null,
            status: String::new(),
            undo: None,
            has_quit: false,
        };
        let mut known = state.call("projects", json!({}))?;
        state.projects = items(&mut known["projects"]);
        state.project = state
            .projects
            .iter()
            .position(|project| project["id"] == known["current"])
            .map_or(0, |at| at + 1);
        Ok(state)
    }

    fn chosen_project(&self) -> Option<&Value> {
        self.projects.get(self.project.checked_sub(1)?)
    }

    pub fn project_name(&self) -> &str {
        self.chosen_project().and_then(|project| project["name"].as_str()).unwrap_or("all projects")
    }

    pub fn chosen_kind(&self) -> Option<Kind> {
        Kind::ALL.get(self.kind.checked_sub(1)?).copied()
    }

    pub fn next_project(&mut self) {
        self.project = (self.project + 1) % (self.projects.len() + 1);
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<Value> {
        let view = self
            .chosen_project()
            .map_or(Scope::All, |project| Scope::Project(project["id"].as_str().map(str::to_owned)));
        self.handles
            .call(console::find(name).context("no such operation")?, arguments, |_| Caller::user("tui", view))
    }

    /// Makes a change, and says how it went.
    pub fn change(&mut self, name: &str, arguments: Value, done: &str) -> bool {
        let outcome = self.call(name, arguments);
        self.status = outcome.as_ref().map_or_else(|error| format!("{error:#}"), |_| done.to_owned());
        self.loaded.clear();
        outcome.is_ok()
    }

    pub fn selected(&self) -> Option<&Value> {
        self.rows.get(self.list.selected()?.min(self.rows.len().checked_sub(1)?))
    }

    fn load(&mut self) -> Result<()> {
        let query = json!({"query": self.search.text, "kinds": Vec::from_iter(self.chosen_kind()), "archived": self.archived, "limit": ROWS});
        let version = self.call("pulse", json!({}))?;
        let wanted = format!("{} {} {query} {version}", self.tab, self.project);
        if std::mem::replace(&mut self.loaded, wanted) != self.loaded {
            self.rows = match self.tab {
                Tab::Memories => items(&mut self.call("memories", query)?),
                Tab::Lessons => self
                    .call("lessons", json!({}))
                    .map(|mut all| [items(&mut all["review"]), items(&mut all["lessons"])].concat())?,
                Tab::Duplicates => self
                    .call("duplicates", json!({}))
                    .map(|mut all| [items(&mut all["pending"]), items(&mut all["decided"])].concat())?,
            };
            self.detail = Value::Null;
        }
        let id = self.selected().map(|row| row["ulid"].clone()).unwrap_or_default();
        if id != self.detail["ulid"] {
            self.detail = if id.is_null() { Value::Null } else { self.call("memory", json!({"id": id}))? };
        }
        Ok(())
    }

    /// Rows stay as they are while one is being edited.
    pub fn refresh(&mut self) {
        if matches!(self.focus, Focus::Search | Focus::List)
            && let Err(error) = self.load()
        {
            self.status = format!("{error:#}");
        }
    }
}
