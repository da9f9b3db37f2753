//! What hooks write down about a session.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::given::{Closeness, HeldBack, Lookup};
use super::{Keyed, Provenance, Time, named_enum};

named_enum! {
    /// The agents that pmb knows. The journal stores these names; all else about one is in `hosts/table.rs`.
    Host "agent" {
        ClaudeCode = "claude-code",
        Codex = "codex",
        Cursor = "cursor",
        Windsurf = "windsurf",
        Gemini = "gemini",
        Vscode = "vscode",
        Zed = "zed",
        Opencode = "opencode",
        Continue = "continue",
        Pi = "pi",
        Copilot = "copilot",
        Qwen = "qwen",
        Kilo = "kilo",
        Cline = "cline",
        Kimi = "kimi",
        Droid = "droid",
    }
}

named_enum! {
    ActionClass "action class" {
        Read = "read",
        Edit = "edit",
        Test = "test",
        Build = "build",
        Commit = "commit",
        Push = "push",
        Deploy = "deploy",
        Migration = "migration",
        Install = "install",
        /// The agent stored a memory itself.
        Record = "record",
        Other = "other",
    }
}

named_enum! {
    Outcome "outcome" {
        Passed = "passed",
        Failed = "failed",
        Unknown = "unknown",
    }
}

impl Outcome {
    pub fn from_exit_code(code: Option<i64>) -> Self {
        match code {
            Some(0) => Self::Passed,
            Some(_) => Self::Failed,
            None => Self::Unknown,
        }
    }
}

/// One edited file, or one command of a command line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub class: ActionClass,
    /// The file or the command.
    pub subject: String,
    pub outcome: Outcome,
    /// The added text of an edit, the message of a commit, or the error of a failure.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// Of a failure's first error.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub signature: String,
    /// The commands that set the folder and the variables for this one, such as `cd web && export CI=1`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub lead_up: String,
}

/// An open item of the to-do list that a host keeps for its agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    /// The id is empty where the host always sends the whole list.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoChange {
    /// These are all the open items now.
    Replace(Vec<Todo>),
    /// An item is added or reworded.
    Put(Todo),
    /// The item with this id is done or dropped.
    Close(String),
}

impl TodoChange {
    pub fn items_mut(&mut self) -> &mut [Todo] {
        match self {
            Self::Replace(items) => items,
            Self::Put(item) => std::slice::from_mut(item),
            Self::Close(_) => &mut [],
        }
    }
}

/// A rule or fact in a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Taught {
    pub text: String,
    pub is_rule: bool,
    /// Otherwise it becomes a draft.
    pub is_sure: bool,
    pub keyed: Option<Keyed>,
}

/// A memory that the gate considered for a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weighed {
    pub ulid: String,
    pub chance: f32,
    /// Set if it was shown.
    pub surface: Option<i64>,
    pub reasons: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closeness: Option<Closeness>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_back: Option<HeldBack>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    Prompt {
        text: String,
        weighed: Vec<Weighed>,
        /// This is `None` if the hook ran out of time, or was that of an earlier release.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lookup: Option<Lookup>,
        /// If `text` is shortened, this has more of it until the turn is settled.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        whole: Option<String>,
    },
    /// Journaled only when the store was too busy to take it at once.
    Teaching(Vec<Taught>),
    Actions(Vec<Action>),
    Todos(TodoChange),
    Stop {
        answer: String,
        /// Another Stop hook made the agent go on with a turn that had ended.
        continued: bool,
        /// If `answer` is shortened, this has more of it until the turn is settled.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        whole: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub host: Host,
    pub session: String,
    pub turn: Option<String>,
    /// Unique in the session, so that an event delivered twice counts once.
    pub call: String,
    pub at: Time,
    pub folder: PathBuf,
    pub what: Happening,
}

impl Event {
    pub fn provenance(&self, branch: Option<String>) -> Provenance {
        let (host, session) = (Some(self.host.to_string()), Some(self.session.clone()));
        Provenance { host, session, turn: self.turn.clone(), branch, ..Provenance::default() }
    }

    pub fn prompt(&self) -> Option<&str> {
        match &self.what {
            Happening::Prompt { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn weighed(&self) -> &[Weighed] {
        match &self.what {
            Happening::Prompt { weighed, .. } => weighed,
            _ => &[],
        }
    }

    pub fn actions(&self) -> &[Action] {
        match &self.what {
            Happening::Actions(actions) => actions,
            _ => &[],
        }
    }
}

/// One showing of one memory to an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Surface {
    pub id: i64,
    pub ulid: String,
    pub session: Option<String>,
    pub at: Time,
    /// It was shown beside a tool call.
    #[serde(default)]
    pub by_guard: bool,
}

/// Ids are made without the store, which may be locked, and grow with time.
pub(super) fn new_id(at: Time) -> i64 {
    use std::sync::atomic::{AtomicI64, Ordering};
    const EPOCH_2026: i64 = 1_767_225_600_000;
    static LAST: AtomicI64 = AtomicI64::new(0);

    let lane = i64::from(std::process::id() % 32) * 32;
    LAST.fetch_max((at.0 - EPOCH_2026).abs() * 1024 + lane, Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed)
}

impl Surface {
    pub fn new(ulid: &str, session: Option<&str>) -> Self {
        let at = Time::now();
        Self {
            id: new_id(at),
            ulid: ulid.to_owned(),
            session: session.map(str::to_owned),
            at,
            by_guard: false,
        }
    }
}
