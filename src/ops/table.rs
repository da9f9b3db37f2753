//! The one table of tools: a row for each operation that an agent or the dashboard may call by name.

use std::sync::LazyLock;

use anyhow::{Context as _, Result};

use crate::ops::console::undo::Undoable;
use crate::ops::tool::tool;
use crate::ops::{
    Tool, console, conversations, goals, lessons, memd, memories, pmb_ai, sessions, sources, workspace,
};

crate::model::named_enum! {
    /// A set of tools that an agent is shown. Every profile but `daily` comes from pmb-ai.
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

const MINIMAL: &[Profile] = &[Profile::Minimal];

const DAILY: &[Profile] = &[Profile::Daily];

const DAILY_AND_LEAN: &[Profile] = &[Profile::Daily, Profile::Lean];

const LEAN: &[Profile] = &[Profile::Lean];

const DEFAULT: &[Profile] = &[Profile::Default];

const FULL: &[Profile] = &[Profile::Full];

const NO_PROFILE: &[Profile] = &[];

/// The tools that agents may call, which are those that some profile lists.
pub static TOOLS: LazyLock<Vec<Tool>> =
    LazyLock::new(|| TABLE.iter().filter(|tool| !tool.profiles.is_empty()).copied().collect());

/// The tools that the team server offers.
pub fn remote_tools() -> impl Iterator<Item = &'static Tool> {
    TABLE.iter().filter(|tool| tool.is_remote)
}

/// The dashboard's tool of this name. An agent's tool may have the same name.
pub fn console_tool(name: &str) -> Option<&'static Tool> {
    TABLE.iter().find(|tool| tool.is_console && tool.name == name)
}

#[rustfmt::skip]
const TABLE: &[Tool] = &[
    tool::<memories::recall::Recall>("recall", MINIMAL,
        "Search this project's and the global memories, and past conversations, by words and meaning, in any \
        language. read_conversation opens the turns around a passage.").remote(),
    tool::<memories::overview::ProjectOverview>("project_overview", MINIMAL,
        "A project's facts, lessons, decisions, goals and recent work.").remote(),
    tool::<memories::prepare::Prepare>("prepare", MINIMAL,
        "The lessons, open goals and recent work that bear on a message.").remote(),
    tool::<memories::keyed::RecordKeyedFact>("record_keyed_fact", MINIMAL,
        "Set a value that can change, such as user.city. The old value becomes history.").remote(),
    tool::<lessons::find::FindLessons>("find_lessons", MINIMAL,
        "Search lessons and failures only. Without a query, list the main ones.").remote(),
    tool::<lessons::follow::MarkLessonFollowed>("mark_lesson_followed", MINIMAL,
        "Report whether you followed a lesson that you were shown.").remote(),
    tool::<sessions::brief::SessionBrief>("session_brief", MINIMAL,
        "What this session, or the last minutes, decided, finished and learned.").remote(),
    tool::<memories::batch::RecordBatch>("record_batch", MINIMAL,
        "Store memories, each one self-contained sentence. Reports every item that it rejects.").remote(),
    tool::<goals::update::UpdateGoal>("update_goal", MINIMAL,
        "Change a goal's status or progress.").remote(),
    tool::<goals::list::ListGoals>("list_goals", MINIMAL, "List this project's goals.").remote(),

    tool::<conversations::pages::ReadConversation>("read_conversation", DAILY,
        "Read the turns of a past conversation around a passage that recall found."),
    tool::<sessions::checkpoints::LoadCheckpoint>("load_checkpoint", DAILY,
        "Read the conversation from before a compaction, a page at a time."),
    tool::<sessions::handoff::GetHandoff>("handoff", DAILY,
        "Where the last session's work stands: what failed, and the next steps."),
    tool::<lessons::backlog::Backlog>("backlog", DAILY,
        "A batch of drafts, notes that lack cues and past turns to settle."),
    tool::<memd::file::Memd>("memd", DAILY, "Read or change MEMD.md, the project's optional memory file."),
    tool::<memories::reminders::Remind>("remind", DAILY, "Set a reminder. at is like friday 9am.").remote(),
    tool::<memories::explorations::RecordExploration>("record_exploration", DAILY_AND_LEAN,
        "Keep a conclusion with the files that it rests on.").remote(),
    tool::<memories::explorations::RecallExploration>("recall_exploration", DAILY_AND_LEAN,
        "Find earlier conclusions, and whether their files have changed since.").remote(),

    tool::<pmb_ai::index::IndexPdf>("index_pdf", LEAN,
        "Store the text of a PDF, or of a folder of them, by page."),
    tool::<pmb_ai::index::IndexProject>("index_project", LEAN,
        "Store each source file's symbols and imports."),
    tool::<sources::structure::ProjectStructure>("project_structure", LEAN,
        "The indexed files of a project, by folder."),
    tool::<lessons::impact::LessonImpact>("lesson_impact", LEAN,
        "How the sessions in which each lesson was shown ended."),
    tool::<pmb_ai::recall::RecallSmart>("recall_smart", LEAN,
        "Recall, and if that finds little, look up each clause of the query.").remote(),
    tool::<pmb_ai::recall::RecallDeep>("recall_deep", LEAN,
        "Recall for a query of several clauses, each looked up by itself.").remote(),
    tool::<pmb_ai::change::Pin>("pin", LEAN, "Show a memory at the start of every session.").remote(),
    tool::<pmb_ai::change::ForgetOne>("forget", LEAN, "Archive a memory. The user can restore it.").remote(),
    tool::<pmb_ai::workspace::WorkspaceStats>("stats", LEAN, "Counts and sizes.").remote(),
    tool::<pmb_ai::workspace::WorkspaceInfo>("workspace_info", LEAN,
        "The workspace and project that this server uses."),
    tool::<pmb_ai::record::RecordFact>("record_fact", LEAN, "Store one fact.").remote(),
    tool::<pmb_ai::record::RecordFactTree>("record_fact_tree", LEAN,
        "Store a fact with its details.").remote(),
    tool::<pmb_ai::record::GetSubfacts>("get_subfacts", LEAN, "The details stored under a fact.").remote(),
    tool::<pmb_ai::record::RecordGoal>("record_goal", LEAN,
        "Store a goal. due_at is in epoch seconds.").remote(),
    tool::<pmb_ai::record::RecordActivity>("record_activity", LEAN,
        "Store an action, a decision or a completed task.").remote(),
    tool::<pmb_ai::record::RecordMilestone>("record_milestone", LEAN,
        "Add a state to a named chain.").remote(),
    tool::<pmb_ai::chains::ChainHistory>("chain_history", LEAN,
        "A chain's milestones, oldest first.").remote(),
    tool::<pmb_ai::chains::ChainCurrent>("chain_current", LEAN, "A chain's latest milestone.").remote(),

    tool::<pmb_ai::topic::TopicOverview>("overview", DEFAULT,
        "The memories on a topic, in groups.").remote(),
    tool::<pmb_ai::recent::ListRecent>("list_recent", DEFAULT, "The newest memories.").remote(),
    tool::<pmb_ai::recent::RecentActivity>("recent_activity", DEFAULT,
        "The work and decisions of the last minutes.").remote(),
    tool::<pmb_ai::recent::WhatJustHappened>("what_just_happened", DEFAULT,
        "The last few memories of any kind.").remote(),

    tool::<pmb_ai::record::Remember>("remember", FULL, "Store a question with its answer.").remote(),
    tool::<pmb_ai::record::RecordCode>("record_code", FULL, "Store a piece of code.").remote(),
    tool::<pmb_ai::record::StoreMemory>("store_memory", FULL,
        "Store a long text behind a one-sentence summary.").remote(),
    tool::<pmb_ai::recent::SessionTimeline>("session_timeline", FULL,
        "What this session has stored, in order."),
    tool::<memories::update::UpdateMemory>("update_memory", FULL,
        "Change a memory. ttl is like 30d, or never.").remote(),
    tool::<memories::list::ListMemories>("list_memories", FULL,
        "A page of memories, newest first.").remote(),
    tool::<memories::show::KeyedFactAsOf>("keyed_fact_as_of", FULL,
        "The value that a keyed fact had at a date or time.").remote(),
    tool::<sessions::timeline::Timeline>("timeline", FULL, "What happened, newest first.").remote(),
    tool::<sessions::digest::Digest>("digest", FULL,
        "A stand-up for a day or a week: done, in progress, still failing and decided."),
    tool::<sessions::how::How>("how", FULL, "The command that passes in this project, for a purpose or a tool."),
    tool::<sessions::summaries::ListSessions>("list_sessions", FULL, "Session summaries, newest first."),
    tool::<sessions::summaries::ShowSession>("get_session", FULL, "One session's summary."),
    tool::<pmb_ai::workspace::SessionCurrent>("session_current", FULL,
        "This session, if the hooks have named it."),
    tool::<sessions::checkpoints::ListCheckpoints>("list_checkpoints", FULL, "The project's checkpoints."),
    tool::<memories::fixes::FindFix>("find_fix", FULL, "What fixed an error before."),
    tool::<memories::blame::Blame>("blame", FULL, "What memory holds on a file or folder."),
    tool::<pmb_ai::index::SyncGit>("sync_git", FULL, "Store the latest 100 commits."),
    tool::<sources::commits::FileHistory>("file_history", FULL, "The stored commits that changed a file."),
    tool::<sources::commits::FileCorrelations>("file_correlations", FULL,
        "The files that change together with one."),
    tool::<pmb_ai::graph::GraphStats>("graph_stats", FULL,
        "Counts of entities, and of their links to memories.").remote(),
    tool::<pmb_ai::graph::GraphTopEntities>("graph_top_entities", FULL, "The most named entities.").remote(),
    tool::<pmb_ai::graph::GraphNeighbors>("graph_neighbors", FULL,
        "The entities that are named together with one.").remote(),
    tool::<pmb_ai::graph::ListArcs>("list_arcs", FULL,
        "Threads of related work: active, closed or all.").remote(),
    tool::<pmb_ai::graph::ArcDetail>("arc_detail", FULL, "One thread with its latest steps.").remote(),
    tool::<pmb_ai::duplicates::DedupeSweep>("dedupe_sweep", FULL,
        "Merge duplicates, and note the doubtful ones."),
    tool::<pmb_ai::duplicates::DedupeListPending>("dedupe_list_pending", FULL,
        "The pairs that wait for the user.").remote(),
    tool::<pmb_ai::duplicates::DedupeUndo>("dedupe_undo", FULL, "Take back the last merge."),
    tool::<pmb_ai::duplicates::DetectConflicts>("detect_conflicts", FULL,
        "The waiting pairs that contradict each other.").remote(),
    tool::<pmb_ai::feedback::RecordRecallFeedback>("record_recall_feedback", FULL,
        "Mark a result as useful, wrong or irrelevant."),
    tool::<pmb_ai::feedback::FeedbackSummary>("feedback_summary", FULL, "Counts of that feedback."),
    tool::<workspace::upkeep::Evolve>("evolve", FULL, "Tune recall on the feedback."),
    tool::<workspace::transfer::ExportMemories>("export_memories", FULL,
        "Write the workspace to a new .jsonl file."),
    tool::<workspace::transfer::ExportPage>("export_page", FULL,
        "A page of the export. Give its `next` as `after`.").remote(),
    tool::<workspace::transfer::ImportMemories>("import_memories", FULL,
        "Read a .jsonl file as imported notes."),
    tool::<workspace::transfer::Migrate>("migrate", FULL, "Import what pmb-ai has stored."),
    tool::<workspace::upkeep::Reembed>("reembed", FULL,
        "Start embedding every memory with the chosen model."),
    tool::<workspace::upkeep::CompactStorage>("compact_storage", FULL,
        "Archive old events, delete old journal events and checkpoints, and shrink the store."),
    tool::<workspace::upkeep::Consolidate>("consolidate", FULL,
        "File and merge the notes, or take that back."),
    tool::<memories::profile::UserProfile>("user_profile", FULL,
        "What is known of the user across projects."),
    tool::<memories::profile::RecordEvidence>("record_evidence", FULL,
        "Note that the user accepted or rejected a proposal.").remote(),
    tool::<memories::reminders::ListReminders>("list_reminders", FULL,
        "The reminders, soonest first.").remote(),
    tool::<memories::ask::Ask>("ask", FULL, "Answer from the memories, with citations."),
    tool::<memd::actions::MemdInit>("memd_init", FULL, "Create MEMD.md."),
    tool::<memd::actions::MemdRead>("memd_read", FULL, "MEMD.md, or one of its sections."),
    tool::<memd::actions::MemdWrite>("memd_write", FULL, "Add to a section of MEMD.md, or replace it."),
    tool::<memd::actions::MemdSearch>("memd_search", FULL, "Find entries of MEMD.md."),
    tool::<memd::actions::MemdClean>("memd_clean", FULL, "Remove duplicate and old entries from MEMD.md."),
    tool::<memd::actions::MemdStats>("memd_stats", FULL, "The size of MEMD.md and of its sections."),
    tool::<workspace::manifest::ToolManifest>("tool_manifest", FULL,
        "Every tool, with its arguments and profiles."),

    tool::<console::workspace::Pulse>("pulse", NO_PROFILE,
        "Changes whenever there is something new to show.").console(),
    tool::<console::workspace::ChooseProject>("projects", NO_PROFILE,
        "The workspace, its projects, and that of the current folder.").console(),
    tool::<console::overview::Overview>("overview", NO_PROFILE,
        "Activity, kinds, outcomes, sizes, health and injected tokens.").console(),
    tool::<console::lists::Browse>("memories", NO_PROFILE,
        "The best for a query, or else the newest up to a timestamp.").console(),
    tool::<console::lists::Journal>("timeline", NO_PROFILE, "The journal, newest first.").console(),
    tool::<console::lists::Inspect>("memory", NO_PROFILE,
        "One memory, with its history and its sources.").console(),
    tool::<console::lists::BrowseLessons>("lessons", NO_PROFILE,
        "The lessons with their counts, and what waits for review.").console(),
    tool::<console::lists::BrowseDuplicates>("duplicates", NO_PROFILE,
        "The pairs that wait, and those that were decided.").console(),
    tool::<console::performance::Performance>("performance", NO_PROFILE,
        "Latency percentiles of each hook and tool.").console(),
    tool::<console::explain::Explain>("explain", NO_PROFILE,
        "Each signal's share in each rank, and the gate's verdicts.").console(),
    tool::<sessions::summaries::ListSessions>("sessions", NO_PROFILE,
        "Session summaries, newest first.").console(),
    tool::<console::sessions::ExplainSession>("session", NO_PROFILE,
        "A summary, and what each prompt was given.").console(),
    tool::<sessions::checkpoints::LoadCheckpoint>("checkpoint", NO_PROFILE,
        "A page of a session's checkpoint.").console(),
    tool::<conversations::list::ListConversations>("conversations", NO_PROFILE,
        "A page of the conversations, newest first.").console(),
    tool::<conversations::passages::SearchPassages>("passages", NO_PROFILE,
        "The best passages of conversations for a query.").console(),
    tool::<conversations::open::OpenConversation>("conversation", NO_PROFILE,
        "The turns around a passage, or from a session's start.").console(),
    tool::<console::settings::ListSettings>("settings", NO_PROFILE, "Every setting.").console(),
    tool::<console::map::EntityMap>("map", NO_PROFILE,
        "The most named entities, and their links.").console(),
    tool::<console::map::ListEntities>("entities", NO_PROFILE, "The most named entities.").console(),
    tool::<console::map::ShowEntity>("entity", NO_PROFILE, "An entity's memories and neighbours.").console(),
    tool::<console::map::ArcsWithSteps>("arcs", NO_PROFILE,
        "Threads of related work, with their latest steps.").console(),
    tool::<console::map::Complete>("complete", NO_PROFILE, "Names and words that start so.").console(),
    tool::<Undoable<console::edits::AddMemory>>("add", NO_PROFILE, "Store a memory.").console(),
    tool::<Undoable<console::edits::EditMemory>>("edit", NO_PROFILE,
        "Change a memory's text (of a keyed fact, its value), kind, project, pin, tags, cues or paths.").console(),
    tool::<Undoable<console::edits::ForgetMemory>>("forget", NO_PROFILE, "Archive a memory.").console(),
    tool::<Undoable<console::edits::RestoreMemory>>("restore", NO_PROFILE, "Bring it back.").console(),
    tool::<Undoable<console::edits::DecideLesson>>("decide", NO_PROFILE,
        "approve, retire, reword, enforce, relax or promote a lesson.").console(),
    tool::<Undoable<console::edits::SettlePair>>("settle", NO_PROFILE,
        "merge, merge_reversed, keep or undo a pair.").console(),
    tool::<Undoable<console::edits::MarkMemory>>("mark", NO_PROFILE,
        "Say whether a memory was right for a prompt.").console(),
    tool::<console::settings::ChangeSetting>("set", NO_PROFILE,
        "Change a setting, or without a value reset it.").console(),
    tool::<Undoable<console::edits::ClearMark>>("unmark", NO_PROFILE, "Take a mark off.").console(),
    tool::<console::undo::Undo>("undo", NO_PROFILE, "Take back the change that gave this id.").console(),
    tool::<console::inbox::Inbox>("inbox", NO_PROFILE, "A page of what waits for the user.").console(),
    tool::<Undoable<console::inbox::Clear>>("clear", NO_PROFILE, "Settle items of the inbox.").console(),
    tool::<console::overview::Week>("week", NO_PROFILE, "What the hooks did in the last week.").console(),
    tool::<console::pages::MemoryPage>("memory_page", NO_PROFILE,
        "A page of the newest memories, or of those that match a query.").console(),
    tool::<console::pages::LessonPage>("lesson_page", NO_PROFILE,
        "A page of the lessons, with their counts and what they deny.").console(),
    tool::<console::pages::ConversationPage>("conversation_page", NO_PROFILE,
        "A page of the conversations, or of the passages that match a query.").console(),
    tool::<console::sessions::SessionPage>("session_page", NO_PROFILE,
        "A page of the sessions, with those that are running.").console(),
    tool::<console::sessions::TellSession>("story", NO_PROFILE,
        "All that a session's prompts and calls were given, as it read then.").console(),
    tool::<console::map::ArcPage>("arc_page", NO_PROFILE,
        "The arcs in a stretch of the work, with all their steps.").console(),
];
