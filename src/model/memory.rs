//! A memory, and who may see it.

use serde::Serialize;
use serde_json::{Map, Value};

use super::ledger::Saying;
use super::{Annotations, Ledger, Time, named_enum, new_ulid};

named_enum! {
    Kind "kind" {
        Fact = "fact",
        Lesson = "lesson",
        Failure = "failure",
        Decision = "decision",
        Goal = "goal",
        Activity = "activity",
        Message = "message",
        /// A conclusion, with the files that it rests on.
        Exploration = "exploration",
        /// An error, and what made it go away.
        Fix = "fix",
        /// A session's summary.
        Session = "session",
        /// A source file, or a piece of code.
        Code = "code",
        /// A passage of a PDF or of a note.
        Document = "document",
        /// A proposal that the user accepted or rejected.
        Evidence = "evidence",
        Reminder = "reminder",
    }
}

impl Kind {
    /// Whether memories of this kind are written by the thousand. Such *bulk* is searched apart from the
    /// notes that someone chose to write.
    pub fn is_bulk(self) -> bool {
        matches!(
            self,
            Self::Activity
                | Self::Message
                | Self::Fix
                | Self::Session
                | Self::Code
                | Self::Document
                | Self::Evidence
        )
    }

    /// Whether this kind tells the agent what to do or avoid. pmb tracks whether the agent follows those.
    pub fn is_rule(self) -> bool {
        matches!(self, Self::Lesson | Self::Failure)
    }

    pub fn default_importance(self) -> f64 {
        match self {
            Self::Lesson | Self::Failure => 0.85,
            Self::Decision => 0.8,
            Self::Fact | Self::Goal | Self::Exploration | Self::Reminder => 0.7,
            Self::Fix | Self::Document | Self::Evidence => 0.6,
            Self::Code => 0.55,
            Self::Activity | Self::Message | Self::Session => 0.4,
        }
    }
}

named_enum! {
    /// Whose words a memory holds, most trusted first.
    Origin "origin" {
        User = "user",
        Agent = "agent",
        Teammate = "teammate",
        Import = "import",
    }
}

named_enum! {
    GoalStatus "goal status" {
        Pending = "pending",
        InProgress = "in_progress",
        Blocked = "blocked",
        Done = "done",
        Cancelled = "cancelled",
    }
}

impl GoalStatus {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Cancelled)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    pub status: GoalStatus,
    /// In percent.
    pub progress: u8,
    pub due_at: Option<Time>,
}

/// One value of an attribute. The newest value is the current one, and older ones are its history.
#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
pub struct Keyed {
    pub subject: String,
    pub attribute: String,
    pub value: String,
}

impl Keyed {
    /// `User` and `Home City` give `user.home_city`.
    pub fn key(&self) -> String {
        Self::normal_key(&format!("{}.{}", self.subject.trim(), self.attribute.trim()))
    }

    pub fn normal_key(key: &str) -> String {
        key.trim().to_lowercase().replace("::", ".").replace([' ', '-'], "_")
    }

    /// The model understands a sentence far better than `user.city = Warsaw`.
    pub fn sentence(&self) -> String {
        let attribute = self.attribute.replace(['_', '.'], " ");
        if self.subject.eq_ignore_ascii_case("user") {
            format!("My {attribute} is {}", self.value)
        } else {
            format!("The {attribute} of {} is {}", self.subject.replace('_', " "), self.value)
        }
    }
}

impl std::fmt::Display for Keyed {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}.{} = {}", self.subject, self.attribute, self.value)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provenance {
    pub source: Option<String>,
    pub host: Option<String>,
    pub session: Option<String>,
    pub turn: Option<String>,
    pub branch: Option<String>,
    pub author: Option<String>,
}

/// The `source` of the entry that sums up a turn.
pub const AUTOWRITE: &str = "autowrite";
/// The `source` of what the user stated in a prompt.
pub const PROMPT: &str = "prompt";
/// The `source` of a decision or failure that the backlog's reader found in a past session.
pub const PAST_SESSION: &str = "past-session";

/// The `source` of an entry of MEMD.md, and of one that `memd clean` has taken out of the file.
pub const MEMD: &str = "memd";
pub const MEMD_CLEANED: &str = "memd-cleaned";

/// The `source` of a memory that was merged from others.
pub const CONSOLIDATE: &str = "consolidate";
/// The `source` of a draft that pmb made of a request that came up in several sessions.
pub const REPEATED_REQUEST: &str = "repeated-request";
/// The `source` of the user's profile.
pub const PROFILE: &str = "profile";

named_enum! {
    /// How far `consolidate` has come with a note.
    Phase "phase" {
        Inbox = "inbox",
        Processed = "processed",
        Organized = "organized",
    }
}

/// A memory's number in its table and in the indexes. The number means nothing in another store.
pub type MemoryId = u32;

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// The id is zero until the memory is stored.
    pub id: MemoryId,
    pub ulid: String,
    /// The id that the memory's source gave it, which users know as `ref`.
    pub reference: Option<String>,
    pub kind: Kind,
    pub text: String,
    /// A memory without a project is global.
    pub project: Option<String>,
    pub created_at: Time,
    pub archived_at: Option<Time>,
    pub expires_at: Option<Time>,
    pub superseded_by: Option<String>,
    pub importance: f64,
    pub pinned: bool,
    pub draft: bool,
    /// The user wants the guard to deny calls that break this rule.
    pub enforced: bool,
    pub origin: Origin,
    /// `origin` is only what an imported file claims, so the memory is trusted as an import.
    pub unvouched: bool,
    pub tags: Vec<String>,
    pub provenance: Provenance,
    pub keyed: Option<Keyed>,
    pub goal: Option<Goal>,
    pub parent: Option<String>,
    pub annotations: Annotations,
    pub ledger: Ledger,
    /// What the memory's writer or source said besides the text.
    pub metadata: Map<String, Value>,
}

/// Whether the tag keeps a memory from being shared with a team.
pub fn is_personal_tag(tag: &str) -> bool {
    super::privacy::PERSONAL_TAGS.iter().any(|own| tag.eq_ignore_ascii_case(own))
}

impl Memory {
    pub fn new(kind: Kind, text: impl Into<String>, origin: Origin) -> Self {
        let goal = Goal { status: GoalStatus::Pending, progress: 0, due_at: None };
        Self {
            id: 0,
            ulid: new_ulid(),
            reference: None,
            kind,
            text: text.into(),
            project: None,
            created_at: Time::now(),
            archived_at: None,
            expires_at: None,
            superseded_by: None,
            importance: kind.default_importance(),
            pinned: false,
            draft: false,
            enforced: false,
            origin,
            unvouched: false,
            tags: Vec::new(),
            provenance: Provenance::default(),
            keyed: None,
            goal: (kind == Kind::Goal).then_some(goal),
            parent: None,
            annotations: Annotations::default(),
            ledger: Ledger::default(),
            metadata: Map::new(),
        }
    }

    pub fn keyed_fact(keyed: Keyed, origin: Origin) -> Self {
        let fact = Self::new(Kind::Fact, keyed.to_string(), origin);
        Self { keyed: Some(keyed), importance: 0.85, ..fact }
    }

    /// How far the memory is trusted: its origin, unless that is only claimed. The agent is shown this
    /// origin.
    pub fn trust(&self) -> Origin {
        if self.unvouched { Origin::Import } else { self.origin }
    }

    pub fn is_enforced(&self) -> bool {
        self.enforced && self.trust() == Origin::User
    }

    /// Makes the memory count as the user's own words, and no longer a draft.
    pub fn vouch(&mut self) {
        self.draft = false;
        self.origin = Origin::User;
        self.unvouched = false;
        self.annotations.vetted = self.is_captured();
    }

    /// A pin gives the memory the highest importance, until it is unpinned.
    pub fn set_pinned(&mut self, pinned: bool) {
        let usual = self.kind.default_importance();
        if pinned && !self.pinned {
            self.ledger.unpinned_importance = Some(self.importance).filter(|own| *own != usual);
        }
        if pinned {
            self.importance = 1.0;
        } else if self.pinned {
            let before = self.ledger.unpinned_importance.take();
            // An importance that was set after the pin stays.
            if self.importance == 1.0 {
                self.importance = before.unwrap_or(usual);
            }
        }
        self.pinned = pinned;
    }

    /// Whether pmb took the memory from a prompt.
    pub fn is_captured(&self) -> bool {
        self.provenance.source.as_deref() == Some(PROMPT)
    }

    /// Whether `consolidate` joined the memory from others.
    pub fn is_joined(&self) -> bool {
        self.provenance.source.as_deref() == Some(CONSOLIDATE)
    }

    /// Whether the note was found in a past session, and nobody has approved or pinned it since. It tells what
    /// happened then, and is no standing rule. `is_hindsight` in `store/query.rs` has the same rule in SQL.
    pub fn is_hindsight(&self) -> bool {
        self.provenance.source.as_deref() == Some(PAST_SESSION) && self.origin != Origin::User && !self.pinned
    }

    /// Whether this is the entry that pmb wrote about one turn's work.
    pub fn is_entry(&self) -> bool {
        self.provenance.source.as_deref() == Some(AUTOWRITE)
    }

    /// Whether pmb wrote the memory from a session's journal.
    pub fn is_journaled(&self) -> bool {
        self.is_entry() || matches!(self.kind, Kind::Session | Kind::Fix)
    }

    /// The ULID of an entry of MEMD.md is derived from its project and text, and has no time in it.
    pub fn has_derived_ulid(&self) -> bool {
        self.ulid.starts_with("0000000000")
    }

    /// Whether the memory came from MEMD.md. A team is not sent the source, so there the ULID tells.
    pub fn is_file_entry(&self) -> bool {
        self.has_derived_ulid() || matches!(self.provenance.source.as_deref(), Some(MEMD | MEMD_CLEANED))
    }

    /// Archives an entry of MEMD.md or of a rules file until its line is back. The mark of that is a time on
    /// the full hour: it reaches a team, and no merge can attach it to the time at which someone forgot the
    /// entry.
    pub fn set_aside(&mut self) {
        let now = Time::now().0;
        self.archived_at = Some(Time(now - now % super::time::HOUR));
    }

    pub fn is_set_aside(&self) -> bool {
        let may_be_entry =
            self.is_file_entry() || self.is_repository_note() || self.origin == Origin::Teammate;
        may_be_entry
            && self.superseded_by.is_none()
            && self.archived_at.is_some_and(|at| at.0 % super::time::HOUR == 0)
    }

    /// Whether the memory is a record of what was said or done in its session, and not a note on it. Such a
    /// record goes when the session is pruned, and loses the words that are erased from its turn.
    pub fn is_record_of_session(&self) -> bool {
        self.is_journaled() || self.is_hindsight() || matches!(self.kind, Kind::Message | Kind::Evidence)
    }

    /// The turn that the memory comes from, and those that said it again.
    pub fn sayings(&self) -> Vec<Saying> {
        let first = self.provenance.session.clone().map(|session| Saying {
            session,
            turn: self.provenance.turn.clone(),
            at: self.created_at,
        });
        first.into_iter().chain(self.ledger.said_again_in.iter().cloned()).collect()
    }

    /// The end of the ULID, which every command and tool accepts in place of the whole.
    pub fn short_id(&self) -> &str {
        &self.ulid[self.ulid.len().saturating_sub(8)..]
    }

    pub fn was_reworded(&self) -> bool {
        self.ledger.edited_at.is_some()
    }

    /// Changes the text and records when, so that importing an older export does not undo the edit.
    pub fn reword(&mut self, text: String) {
        self.text = text;
        self.ledger.edited_at = Some(Time::now().0);
    }

    pub fn was_reworded_after(&self, other: &Self) -> bool {
        self.ledger.edited_at > other.ledger.edited_at
    }

    /// When the memory got its present text.
    pub fn worded_at(&self) -> Time {
        self.ledger.edited_at.map_or(self.created_at, Time).max(self.created_at)
    }

    /// The latest edit counts as the newest.
    pub fn is_newer_than(&self, other: &Self) -> bool {
        (self.worded_at(), self.id) > (other.worded_at(), other.id)
    }

    /// Whether `other` expires before this memory does.
    pub fn outlives(&self, other: &Self) -> bool {
        other.expires_at.is_some_and(|theirs| self.expires_at.is_none_or(|own| own > theirs))
    }

    pub fn is_searchable(&self) -> bool {
        self.archived_at.is_none() && !self.draft && self.expires_at.is_none_or(|end| end > Time::now())
    }

    pub fn metadata_text(&self, key: &str) -> Option<&str> {
        self.metadata.get(key)?.as_str()
    }

    pub fn metadata_list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.metadata.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    /// The category that was given, or else the one that follows from the kind. `IN_CATEGORY` in
    /// `store/query.rs` has the same rule in SQL.
    pub fn category(&self) -> &str {
        let is_preference = self.keyed.as_ref().is_some_and(|keyed| keyed.key().starts_with("user."))
            || self.tags.iter().any(|tag| tag == "preference");
        self.metadata_text("category").unwrap_or(match self.kind {
            Kind::Decision => "decisions",
            Kind::Evidence => "evidence",
            Kind::Goal | Kind::Activity => "project",
            _ if is_preference => "preferences",
            _ => "knowledge",
        })
    }

    pub fn phase(&self) -> Phase {
        self.metadata_text("phase").and_then(|phase| phase.parse().ok()).unwrap_or(Phase::Inbox)
    }

    /// When a goal or a reminder is due.
    pub fn due_at(&self) -> Option<Time> {
        match &self.goal {
            Some(goal) => goal.due_at,
            None if self.kind == Kind::Reminder => self.metadata_text("due_at")?.parse().ok(),
            None => None,
        }
    }

    pub fn is_due(&self) -> bool {
        self.due_at().is_none_or(|due| due <= Time::now())
    }

    /// The text that the indexes read.
    pub fn search_text(&self) -> String {
        match &self.keyed {
            Some(keyed) if self.text == keyed.to_string() => keyed.sentence(),
            Some(keyed) => format!("{} {}", self.text, keyed.sentence()),
            None => self.text.clone(),
        }
    }
}

/// The memories that a request may see.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// One project's memories and the global ones. With `None`, only the global ones.
    Project(Option<String>),
    All,
}

impl Scope {
    pub fn project(&self) -> Option<&str> {
        match self {
            Self::Project(project) => project.as_deref(),
            Self::All => None,
        }
    }

    pub fn sees(&self, memory: &Memory) -> bool {
        self.sees_project(memory.project.as_deref())
    }

    pub fn sees_project(&self, project: Option<&str>) -> bool {
        *self == Self::All || project.is_none() || project == self.project()
    }
}

named_enum! {
    /// What the agent did about a lesson that it was shown.
    Verdict "verdict" {
        Followed = "followed",
        Ignored = "ignored",
        NotApplicable = "not_applicable",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, serde::Deserialize)]
pub struct FollowThrough {
    pub shown: u32,
    pub followed: u32,
    pub ignored: u32,
}

named_enum! {
    LessonState "lesson state" {
        Useful = "USEFUL",
        Unverified = "UNVERIFIED",
        Dead = "DEAD",
    }
}

impl FollowThrough {
    pub fn state(self) -> LessonState {
        if self.ignored >= 2 && self.ignored > self.followed {
            LessonState::Dead
        } else if self.followed >= 2 {
            LessonState::Useful
        } else {
            LessonState::Unverified
        }
    }
}
