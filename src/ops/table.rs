//! The operations that agents may call, and the profiles that list them.

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::browse::Selection;
use super::memd::{Action, Memd};
use super::{
    Context, Effect, Operation, Tool, answer, backlog, change, code, digest, entries, goals, insight,
    lessons, research, search, sessions, sources, tidy, tool, workspace, write,
};

crate::model::named_enum! {
    /// All but `daily` are pmb-ai's.
    #[derive(Default)]
    Profile "tool profile" {
        Minimal = "minimal",
        #[default]
        Daily = "daily",
        Lean = "lean",
        Default = "default",
        Full = "full",
    }
}

impl Profile {
    pub fn chosen() -> Result<Self> {
        let name = std::env::var("PMB_TOOL_PROFILE").ok().filter(|name| !name.trim().is_empty());
        name.map_or(Ok(Self::Daily), |name| name.parse()).context("bad PMB_TOOL_PROFILE")
    }

    pub fn lists(self, tool: &Tool) -> bool {
        tool.profiles
            .iter()
            .any(|first| *first == self || (*first < self && *first != Self::Daily) || self == Self::Full)
    }
}

/// A tool whose arguments are those of a function: first the required ones, then those with a default.
macro_rules! plain {
    ($profiles:expr, $effect:ident, $module:ident::$name:ident($($needed:ident: $kind:ty),*; $($optional:ident: $type:ty = $default:expr),*), $help:literal) => {{
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct Arguments {
            $($needed: $kind,)*
            $(#[schemars(extend("default" = $default))] $optional: Option<$type>,)*
        }
        impl Operation for Arguments {
            const EFFECT: Effect = Effect::$effect;
            type Output = Value;
            fn run(self, context: &Context) -> Result<Value> {
                $module::$name(context, $(self.$needed,)* $(self.$optional.unwrap_or_else(|| serde_json::from_value(serde_json::json!($default)).unwrap_or_default()),)*)
            }
        }
        tool::<Arguments>(stringify!($name), $profiles, $help)
    }};
}

pub(super) use plain;

/// The actions of `memd`, a tool each.
mod file {
    use super::*;

    fn run(context: &Context, action: Action, memd: Memd) -> Result<Value> {
        Memd { action, ..memd }.run(context)
    }

    pub fn memd_init(context: &Context) -> Result<Value> {
        run(context, Action::Init, Memd::default())
    }

    pub fn memd_read(context: &Context, section: Option<String>) -> Result<Value> {
        run(context, Action::Read, Memd { section, ..Memd::default() })
    }

    pub fn memd_write(context: &Context, section: String, content: String, overwrite: bool) -> Result<Value> {
        run(
            context,
            Action::Write,
            Memd { section: Some(section), text: content, overwrite, ..Memd::default() },
        )
    }

    pub fn memd_search(context: &Context, query: String) -> Result<Value> {
        run(context, Action::Search, Memd { text: query, ..Memd::default() })
    }

    pub fn memd_clean(context: &Context, dry_run: bool) -> Result<Value> {
        run(context, Action::Clean, Memd { dry_run, ..Memd::default() })
    }

    pub fn memd_stats(context: &Context) -> Result<Value> {
        run(context, Action::Stats, Memd::default())
    }
}

const MINIMAL: &[Profile] = &[Profile::Minimal];
const DAILY: &[Profile] = &[Profile::Daily];
const DAILY_AND_LEAN: &[Profile] = &[Profile::Daily, Profile::Lean];
const LEAN: &[Profile] = &[Profile::Lean];
const DEFAULT: &[Profile] = &[Profile::Default];
const FULL: &[Profile] = &[Profile::Full];
pub(super) const NONE: Value = Value::Null;
pub(super) const EMPTY: [u8; 0] = [];

/// What the team server offers: nothing that reads its paths, its journal or its checkpoints.
const REMOTE: &str = "recall project_overview prepare record_keyed_fact find_lessons mark_lesson_followed session_brief \
    record_batch update_goal list_goals remind list_reminders record_exploration recall_exploration recall_smart recall_deep pin \
    forget stats record_fact record_fact_tree get_subfacts record_goal record_activity record_milestone chain_history \
    chain_current overview list_recent recent_activity what_just_happened remember record_code store_memory update_memory \
    list_memories keyed_fact_as_of timeline graph_stats graph_top_entities graph_neighbors list_arcs arc_detail \
    dedupe_list_pending detect_conflicts record_evidence export_page";

pub fn remote_tools() -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(|tool| REMOTE.split_whitespace().any(|name| name == tool.name))
}

#[rustfmt::skip]
pub const TOOLS: &[Tool] = &[
    tool::<search::Recall>("recall", MINIMAL,
        "Search this project's and the global memories by words and meaning, in any language."),
    tool::<digest::ProjectOverview>("project_overview", MINIMAL,
        "A project's facts, lessons, decisions, goals and recent work."),
    tool::<digest::Prepare>("prepare", MINIMAL, "The lessons, open goals and recent work that bear on a message."),
    tool::<write::RecordKeyedFact>("record_keyed_fact", MINIMAL,
        "Set a value that can change, such as user.city. The old value becomes history."),
    tool::<lessons::FindLessons>("find_lessons", MINIMAL,
        "Search lessons and failures only. Without a query, list the main ones."),
    tool::<lessons::MarkLessonFollowed>("mark_lesson_followed", MINIMAL,
        "Report whether you followed a lesson that you were shown."),
    tool::<digest::SessionBrief>("session_brief", MINIMAL,
        "What this session, or the last minutes, decided, finished and learned."),
    tool::<write::RecordBatch>("record_batch", MINIMAL,
        "Store memories, each one self-contained sentence. Reports every item that it rejects."),
    tool::<goals::UpdateGoal>("update_goal", MINIMAL, "Change a goal's status or progress."),
    tool::<goals::ListGoals>("list_goals", MINIMAL, "List this project's goals."),

    tool::<sessions::LoadCheckpoint>("load_checkpoint", DAILY,
        "Read the conversation from before a compaction, a page at a time."),
    tool::<backlog::Backlog>("backlog", DAILY, "A batch of drafts to settle and of notes that lack cues."),
    tool::<Memd>("memd", DAILY, "Read or change MEMD.md, the project's optional memory file."),
    plain!(DAILY, Write, tidy::remind(text: String, at: String; project: String = ""), "Set a reminder. at is like friday 9am."),
    tool::<code::RecordExploration>("record_exploration", DAILY_AND_LEAN,
        "Keep a conclusion with the files that it rests on."),
    tool::<code::RecallExploration>("recall_exploration", DAILY_AND_LEAN,
        "Find earlier conclusions, and whether their files have changed since."),

    plain!(LEAN, Write, sources::index_pdf(path: String; force: bool = false, importance: f64 = 0.6),
        "Store the text of a PDF, or of a folder of them, by page."),
    plain!(LEAN, Write, sources::index_project(; path: String = ".", force: bool = false, max_files: usize = 5000),
        "Store each source file's symbols and imports."),
    plain!(LEAN, Read, sources::project_structure(name: String; max_files: usize = 400),
        "The indexed files of a project, by folder."),
    plain!(LEAN, Read, research::lesson_impact(; window_days: u32 = 30),
        "How the sessions in which each lesson was shown ended."),
    plain!(LEAN, Read, research::recall_smart(query: String; top_k: usize = 5, confidence_threshold: f64 = 0.5),
        "Recall, and if that finds little, look up each clause of the query."),
    plain!(LEAN, Read, research::recall_deep(query: String; top_k: usize = 5),
        "Recall for a query of several clauses, each looked up by itself."),
    plain!(LEAN, Write, change::pin(ulid: String;), "Show a memory at the start of every session."),
    plain!(LEAN, Write, change::forget(ulid: String;), "Archive a memory. The user can restore it."),
    plain!(LEAN, Read, workspace::stats(;), "Counts and sizes."),
    plain!(LEAN, Read, workspace::workspace_info(;), "The workspace and project that this server uses."),
    plain!(LEAN, Write, entries::record_fact(fact: String; importance: f64 = 0.7), "Store one fact."),
    plain!(LEAN, Write, entries::record_fact_tree(main: String, subfacts: Vec<String>; importance: f64 = 0.7),
        "Store a fact with its details."),
    plain!(LEAN, Read, entries::get_subfacts(parent_ulid: String;), "The details stored under a fact."),
    plain!(LEAN, Write, entries::record_goal(title: String; status: String = "pending",
        parent_goal_ulid: Option<String> = NONE, due_at: Option<f64> = NONE, importance: f64 = 0.7),
        "Store a goal. due_at is in epoch seconds."),
    plain!(LEAN, Write, entries::record_activity(summary: String; actor: String = "agent", kind: String = "action",
        importance: f64 = 0.4), "Store an action, a decision or a completed task."),
    plain!(LEAN, Write, entries::record_milestone(chain_name: String, title: String;
        state: Option<Map<String, Value>> = NONE, triggered_by_ulid: Option<String> = NONE, importance: f64 = 0.6),
        "Add a state to a named chain."),
    plain!(LEAN, Read, entries::chain_history(chain_name: String; limit: usize = 100), "A chain's milestones, oldest first."),
    plain!(LEAN, Read, entries::chain_current(chain_name: String;), "A chain's latest milestone."),

    plain!(DEFAULT, Read, research::overview(topic: String; max_events: usize = 20), "The memories on a topic, in groups."),
    plain!(DEFAULT, Read, entries::list_recent(; limit: usize = 20, event_type: Option<String> = NONE), "The newest memories."),
    plain!(DEFAULT, Read, entries::recent_activity(; minutes: f64 = 60.0, limit: usize = 20, actor: Option<String> = NONE,
        kind: Option<String> = NONE), "The work and decisions of the last minutes."),
    plain!(DEFAULT, Read, entries::what_just_happened(; n: usize = 5), "The last few memories of any kind."),

    plain!(FULL, Write, entries::remember(query: String, response: String; importance: f64 = 0.5,
        session_id: Option<String> = NONE), "Store a question with its answer."),
    plain!(FULL, Write, entries::record_code(content: String; language: String = "python"), "Store a piece of code."),
    plain!(FULL, Write, entries::store_memory(summary: String, text: String; kind: String = "fact", tags: Vec<String> = EMPTY,
        project: String = ""), "Store a long text behind a one-sentence summary."),
    plain!(FULL, Read, entries::session_timeline(; limit: usize = 100), "What this session has stored, in order."),
    plain!(FULL, Write, change::update_memory(ulid: String; content: Option<String> = NONE, importance: Option<f64> = NONE,
        add_tags: Vec<String> = EMPTY, remove_tags: Vec<String> = EMPTY, ttl: Option<String> = NONE),
        "Change a memory. ttl is like 30d, or never."),
    plain!(FULL, Read, workspace::list_memories(; filter: Selection = Map::new(), project: String = "", archived: bool = false,
        limit: usize = 20, offset: usize = 0), "A page of memories, newest first."),
    plain!(FULL, Read, workspace::keyed_fact_as_of(subject: String, attribute: String, at: String;),
        "The value that a keyed fact had at a date or time."),
    tool::<sessions::Timeline>("timeline", FULL, "What happened, newest first."),
    tool::<sessions::ListSessions>("list_sessions", FULL, "Session summaries, newest first."),
    tool::<sessions::ShowSession>("get_session", FULL, "One session's summary."),
    plain!(FULL, Read, workspace::session_current(;), "This session, if the hooks have named it."),
    plain!(FULL, Read, workspace::list_checkpoints(;), "The project's checkpoints."),
    tool::<code::FindFix>("find_fix", FULL, "What fixed an error before."),
    tool::<code::Blame>("blame", FULL, "What memory holds on a file or folder."),
    plain!(FULL, Write, sources::sync_git(; since_timestamp: Option<f64> = NONE), "Store the latest 100 commits."),
    plain!(FULL, Read, sources::file_history(file_path: String;), "The stored commits that changed a file."),
    plain!(FULL, Read, sources::file_correlations(file_path: String; top_k: usize = 10), "The files that change together with one."),
    plain!(FULL, Read, insight::graph_stats(;), "Counts of entities, and of their links to memories."),
    plain!(FULL, Read, insight::graph_top_entities(; kind: Option<String> = NONE, limit: usize = 20), "The most named entities."),
    plain!(FULL, Read, insight::graph_neighbors(name: String; kind: Option<String> = NONE, top_k: usize = 10),
        "The entities that are named together with one."),
    plain!(FULL, Read, insight::list_arcs(; status: String = "active", limit: usize = 50),
        "Threads of related work: active, closed or all."),
    plain!(FULL, Read, insight::arc_detail(arc_id: u32;), "One thread with its latest steps."),
    plain!(FULL, Write, insight::dedupe_sweep(;), "Merge duplicates, and note the doubtful ones."),
    plain!(FULL, Read, insight::dedupe_list_pending(; limit: usize = 100), "The pairs that wait for the user."),
    plain!(FULL, Write, insight::dedupe_undo(;), "Take back the last merge."),
    plain!(FULL, Read, insight::detect_conflicts(;), "The waiting pairs that contradict each other."),
    plain!(FULL, Write, insight::record_recall_feedback(ulid: String, verdict: String; query: Option<String> = NONE,
        expected_ulid: Option<String> = NONE), "Mark a result as useful, wrong or irrelevant."),
    plain!(FULL, Read, insight::feedback_summary(;), "Counts of that feedback."),
    plain!(FULL, Write, workspace::evolve(; dry_run: bool = false), "Tune recall on the feedback."),
    plain!(FULL, Write, workspace::export_memories(path: String;), "Write the workspace to a new .jsonl file."),
    plain!(FULL, Read, workspace::export_page(; after: u32 = 0, limit: usize = 500), "A page of the export. Give its `next` as `after`."),
    plain!(FULL, Write, workspace::import_memories(path: String; dry_run: bool = false), "Read a .jsonl file as imported notes."),
    plain!(FULL, Write, workspace::migrate(; dry_run: bool = false), "Import what pmb-ai has stored."),
    plain!(FULL, Write, workspace::reembed(; force: bool = false), "Start embedding every memory with the chosen model."),
    plain!(FULL, Destructive, tidy::compact_storage(; dry_run: bool = false, age_days: Option<u32> = NONE),
        "Archive old events, delete old journal events and checkpoints, and shrink the store."),
    plain!(FULL, Write, tidy::consolidate(; dry_run: bool = false, undo: bool = false), "File and merge the notes, or take that back."),
    plain!(FULL, Read, tidy::user_profile(;), "What is known of the user across projects."),
    plain!(FULL, Write, tidy::record_evidence(proposal: String, accepted: bool; reason: String = ""),
        "Note that the user accepted or rejected a proposal."),
    plain!(FULL, Read, tidy::list_reminders(; all_projects: bool = false), "The reminders, soonest first."),
    plain!(FULL, Write, answer::ask(question: String; earlier: Vec<String> = EMPTY), "Answer from the memories, with citations."),
    plain!(FULL, Write, file::memd_init(;), "Create MEMD.md."),
    plain!(FULL, Write, file::memd_read(; section: Option<String> = NONE), "MEMD.md, or one of its sections."),
    plain!(FULL, Write, file::memd_write(section: String, content: String; overwrite: bool = false),
        "Add to a section of MEMD.md, or replace it."),
    plain!(FULL, Write, file::memd_search(query: String;), "Find entries of MEMD.md."),
    plain!(FULL, Write, file::memd_clean(; dry_run: bool = false), "Remove duplicate and old entries from MEMD.md."),
    plain!(FULL, Write, file::memd_stats(;), "The size of MEMD.md and of its sections."),
    plain!(FULL, Read, workspace::tool_manifest(;), "Every tool, with its arguments and profiles."),
];
