//! Every setting, declared once with its type, default, tier and help.

use std::marker::PhantomData;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::checks::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    Everyday,
    Pro,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Switch(bool),
    Whole {
        default: u32,
        min: u32,
        max: u32,
    },
    Number {
        default: f64,
        min: f64,
        max: f64,
    },
    /// The function refuses a bad value.
    Text(&'static str, fn(&str) -> Result<()>),
    /// Empty by default. The function refuses a bad item.
    List(fn(&str) -> Result<()>),
}

pub struct Spec {
    pub name: &'static str,
    pub shape: Shape,
    pub tier: Tier,
    pub help: &'static str,
}

/// A setting whose value reads as a `T`.
pub struct Key<T>(pub &'static Spec, PhantomData<T>);

macro_rules! keys {
    ($($constant:ident: $type:ty = $name:literal, $tier:ident, $shape:expr, $help:literal;)+) => {
        $(pub const $constant: Key<$type> =
            Key(&Spec { name: $name, shape: $shape, tier: Tier::$tier, help: $help }, PhantomData);)+
        pub const ALL: &[&Spec] = &[$($constant.0),+];
    };
}

use Shape::{List, Number, Switch, Text, Whole};

keys! {
    AUTO_RECALL: bool = "auto_recall.enabled", Everyday, Switch(true),
        "Inject memories that bear on a prompt";
    AUTO_RECALL_BUDGET: usize = "auto_recall.budget_chars", Everyday,
        Whole { default: 4000, min: 400, max: 10_000 },
        "Most characters injected for one prompt";
    AUTO_RECALL_MAX: usize = "auto_recall.max_memories", Pro, Whole { default: 5, min: 1, max: 20 },
        "Most memories injected for one prompt";
    AUTO_RECALL_THRESHOLD: f32 = "auto_recall.threshold", Pro,
        Number { default: 0.4, min: 0.0, max: 1.0 },
        "Least chance of bearing on the prompt that gets a memory injected";
    REPEAT_GUARD: bool = "auto_recall.repeat_guard", Everyday, Switch(true),
        "Show a memory once a session, and again after a compaction";
    AUTO_RECALL_SUBAGENTS: bool = "auto_recall.subagents", Pro, Switch(false),
        "Also inject into subagents";
    CAPTURE: bool = "auto_recall.correction_capture", Everyday, Switch(true),
        "Store the rules and facts that you state in prompts";
    ASK_AGENT: bool = "auto_recall.ask_agent", Everyday, Switch(true),
        "Ask the agent to store a correction, decision or failed approach that a prompt seems to hold";
    GUARD: bool = "hooks.pretool_guard", Everyday, Switch(true),
        "Show the rules that concern a command or edit, and deny what breaks an enforced one";
    FIXES: bool = "fixes.enabled", Everyday, Switch(true),
        "Learn what fixes an error, and say so when it comes back";
    FOLLOW_REPO: bool = "repo.follow", Everyday, Switch(true),
        "Keep what `import repo` has read current with the repository's files";
    CHECKPOINTS: bool = "sessions.checkpoints", Everyday, Switch(true),
        "Keep the redacted conversation before a compaction";
    CONVERSATIONS: bool = "conversations.enabled", Everyday, Switch(true),
        "Keep what is asked, answered and run, and search it in `recall`";
    CONVERSATION_DAYS: i64 = "conversations.keep_days", Everyday, Whole { default: 365, min: 1, max: 36_500 },
        "Days for which a turn is kept, from when pmb took it in";
    RESTORE: bool = "session_restore.enabled", Everyday, Switch(true),
        "Inject rules, goals and last work when a session starts";
    RESTORE_BUDGET: usize = "session_restore.budget_chars", Pro,
        Whole { default: 4000, min: 400, max: 10_000 },
        "Most characters injected when a session starts";
    AUTOWRITE: bool = "autowrite.enabled", Everyday, Switch(true),
        "Write an entry for a turn in which the agent recorded nothing";
    AUTOWRITE_MIN: f64 = "autowrite.min_importance", Everyday,
        Number { default: 0.45, min: 0.0, max: 1.0 },
        "Least outcome score that gets a turn its entry";
    TOP_K: usize = "recall.top_k", Everyday, Whole { default: 5, min: 1, max: 1000 },
        "Results of `pmb recall`";
    BM25_WEIGHT: f32 = "recall.bm25_weight", Everyday, Number { default: 0.4, min: 0.0, max: 1.0 },
        "Share of words, against meaning, in the ranking of `recall`";
    KEYED_FACT_BOOST: f32 = "recall.keyed_fact_boost", Everyday, Number { default: 0.35, min: 0.0, max: 2.0 },
        "Extra weight of a keyed fact's current value";
    PPR: bool = "recall.ppr_enabled", Everyday, Switch(true),
        "Follow the entity graph for questions that describe one thing by another";
    RERANK: bool = "recall.rerank", Everyday, Switch(false),
        "Rerank the best English results of `recall` with a cross-encoder";
    RERANK_WHEN_CLOSE: bool = "recall.rerank_when_close", Pro, Switch(false),
        "Rerank only when the best two results are close";
    HALF_LIFE: f32 = "recall.recency_half_life_days", Pro, Number { default: 0.0, min: 0.0, max: 36_500.0 },
        "Days in which recency halves; 0 leaves that to decay.factor_per_day";
    SIGNALS_OFF: Vec<String> = "recall.signals_off", Pro, List(check_signal),
        "Ranking signals to leave out, for measuring";
    DECAY: f32 = "decay.factor_per_day", Everyday, Number { default: 0.985, min: 0.5, max: 1.0 },
        "What a day leaves of a memory's recency";
    TIME_ZONE: String = "time.zone", Everyday, Text("", check_zone),
        "Time zone of dates in queries and results, such as Europe/Warsaw; empty for the system's";
    DEDUP: bool = "dedup.enable", Everyday, Switch(true),
        "Look for near twins after each write";
    DEDUP_MERGE: f32 = "dedup.threshold", Pro, Number { default: 0.92, min: 0.5, max: 1.0 },
        "Least cosine at which the review calls a pair almost the same";
    DEDUP_REVIEW: f32 = "dedup.review_threshold", Pro, Number { default: 0.8, min: 0.5, max: 1.0 },
        "Least cosine at which two notes in different words go to review";
    EMBEDDING_BACKEND: String = "embedding.backend", Everyday, Text("builtin", check_backend),
        "builtin, fastembed for an ONNX model, or a provider: openai, azure, jina or gemini";
    EMBEDDING_MODEL: String = "embedding.model", Everyday,
        Text("ibm-granite/granite-embedding-107m-multilingual", check_model),
        "For fastembed, a Hugging Face repository or a folder; for a provider, its model";
    EMBEDDING_URL: String = "embedding.url", Pro, Text("", check_url), "The provider's address; empty for its usual one";
    EMBEDDING_KEY_VARIABLE: String = "embedding.api_key_env", Pro, Text("", check_variable),
        "The environment variable with its key; empty for its usual one";
    EMBEDDING_DIMENSIONS: u32 = "embedding.dimensions", Pro, Whole { default: 0, min: 0, max: 8192 },
        "The width to ask it for; 0 for the model's own";
    EMBEDDING_SECONDS: u64 = "embedding.timeout_seconds", Pro, Whole { default: 90, min: 1, max: 3600 },
        "The time after which a request to it is given up";
    RERANK_BACKEND: String = "rerank.backend", Pro, Text("local", check_reranker), "local, jina, cohere or pinecone";
    RERANK_MODEL: String = "rerank.model", Pro, Text("", check_names), "The provider's model; empty for its usual one";
    RERANK_URL: String = "rerank.url", Pro, Text("", check_url), "Its address; empty for its usual one";
    RERANK_KEY_VARIABLE: String = "rerank.api_key_env", Pro, Text("", check_variable),
        "The environment variable with its key; empty for its usual one";
    SYNC_AUTO: bool = "sync.auto", Everyday, Switch(true),
        "Once there is a remote, sync in the background after each turn and write";
    BACKUP_HOURS: i64 = "backup.interval_hours", Everyday, Whole { default: 0, min: 0, max: 8760 },
        "Hours between snapshots, taken in the background; 0 for none";
    BACKUP_KEEP: usize = "backup.keep", Pro, Whole { default: 10, min: 1, max: 1000 }, "The snapshots to keep";
    BACKUP_REMOTE: String = "backup.remote", Pro, Text("", check_names), "A personal remote that gets them too";
    GOVERNANCE: String = "governance.profile", Pro, Text("", check_names),
        "The profile of governance.toml that notes must pass; empty for none";
    SERVER_RATE: f32 = "server.calls_per_minute", Pro, Whole { default: 1200, min: 1, max: 1_000_000 },
        "The calls that the team server allows each token";
    ONNX_RUNTIME: String = "embedding.onnx_runtime", Pro, Text("", check_optional_path),
        "ONNX Runtime's library file; empty for ORT_DYLIB_PATH or the system's";
    ACTIVE_MODE: bool = "agent.active_mode", Everyday, Switch(false),
        "Ask agents to do the following unasked; `pmb connect --rules-only` writes it out";
    AGENT_LOG_DECISIONS: bool = "agent.log_decisions", Pro, Switch(true),
        "In active mode, record decisions";
    AGENT_LOG_COMPLETED: bool = "agent.log_completed", Pro, Switch(true),
        "In active mode, record finished work";
    AGENT_LOG_LESSONS: bool = "agent.log_lessons", Pro, Switch(true),
        "In active mode, record lessons";
    AGENT_LOG_FAILURES: bool = "agent.log_failures", Pro, Switch(true),
        "In active mode, record failed approaches";
    AGENT_LOG_GOALS: bool = "agent.log_goals", Pro, Switch(true),
        "In active mode, record goals";
    AGENT_APPLY_LESSONS: bool = "agent.apply_lessons", Pro, Switch(true),
        "In active mode, look lessons up and report on them";
    AGENT_CONTEXT_CONTINUITY: bool = "agent.context_continuity", Pro, Switch(true),
        "In active mode, call `session_brief` when lost";
    WATCH_PATHS: Vec<String> = "ambient.watch_paths", Everyday, List(check_folder),
        "Repositories that `pmb ambient-watch` watches when given none";
    MEMD_SECTIONS: String = "memd.sections", Pro, Text("Decisions, Active Context, Bugs & Fixes, Changelog, Patterns", check_names),
        "The sections of a new MEMD.md, with commas";
    MEMD_DATED: String = "memd.dated_sections", Pro, Text("Decisions, Bugs & Fixes, Changelog", check_names),
        "The sections whose entries get a date";
    MEMD_MAX_BYTES: usize = "memd.max_bytes", Pro, Whole { default: 65_536, min: 256, max: 4 << 20 },
        "The size to which `pmb memd clean` cuts MEMD.md";
    MEMD_MAX_AGE: i64 = "memd.max_age_days", Pro, Whole { default: 90, min: 1, max: 36_500 },
        "The age at which it removes a dated entry";
    MEMD_INJECT: usize = "memd.inject_bytes", Pro, Whole { default: 5000, min: 400, max: 8000 },
        "A larger MEMD.md is injected as an outline";
    MEMD_AUTO_CREATE: bool = "memd.auto_create", Pro, Switch(false),
        "Create MEMD.md on the first write to it";
    OCR_LANGUAGES: String = "ocr.languages", Everyday, Text("", check_names),
        "Tesseract's languages, such as eng+rus; empty for those installed if at most four, or else eng";
    PDF_SECONDS: u64 = "pdf.timeout_seconds", Pro, Whole { default: 120, min: 1, max: 3600 },
        "The time after which a PDF is given up";
    AUTO_CONSOLIDATE: bool = "consolidate.auto_trigger", Everyday, Switch(false),
        "Consolidate in the background when it is due";
    CONSOLIDATE_HOURS: i64 = "consolidate.interval_hours", Pro, Whole { default: 24, min: 1, max: 8760 },
        "Hours after which it is due again";
    CONSOLIDATE_COSINE: f32 = "consolidate.threshold", Pro, Number { default: 0.7, min: 0.3, max: 1.0 },
        "Least cosine at which related facts or decisions are joined";
    INBOX_DAYS: i64 = "consolidate.inbox_days", Pro, Whole { default: 30, min: 1, max: 3650 },
        "Days after which an unreviewed draft is archived";
    CATEGORIES: Vec<String> = "consolidate.categories", Pro, List(check_category),
        "More categories, each like \"billing: invoice refund\"";
    ARCHIVE_DAYS: i64 = "compact.archive_days", Pro, Whole { default: 365, min: 1, max: 36_500 },
        "Age at which `pmb compact` archives an entry of routine work";
    NOTIFY_COMMAND: String = "notify.command", Pro, Text("", check_command),
        "A program that gets a due reminder as its last argument; empty for the desktop's";
    CONSOLIDATE_BACKEND: String = "consolidate.backend", Everyday, Text("rules", check_llm),
        "rules, or an LLM for merges, tags, the profile and reflections";
    SYNTHESIZER: String = "autowrite.synthesizer", Everyday, Text("template", check_llm),
        "template, or an LLM that rewords a turn's entry afterwards";
    EXTRACTOR: String = "graph.extractor", Everyday, Text("regex", check_llm),
        "regex, or an LLM that finds more entities in new notes";
    VERIFIER: String = "dedup.verifier", Pro, Text("none", check_llm),
        "none, or an LLM that proposes what to do with near twins";
    SCRIBE: String = "scribe.backend", Everyday, Text("none", check_llm),
        "none, or an LLM that settles drafts and gives notes their cues";
    SCRIBE_CONVERSATIONS: bool = "scribe.conversations", Pro, Switch(false),
        "Send past conversations to that LLM, to find decisions and failed approaches";
    CHAT_BACKEND: String = "chat.backend", Everyday, Text("none", check_llm),
        "none, or the LLM of `pmb ask` and `pmb chat`";
    CHAT_MODEL: String = "chat.model", Everyday, Text("", check_names), "Its model; empty for llm.model";
    LLM_MODEL: String = "llm.model", Everyday, Text("", check_names),
        "The LLM's model; empty for haiku under llm:claude, and Codex's own under llm:codex";
    LLM_URL: String = "llm.url", Everyday, Text("", check_url),
        "The server of llm:ollama or llm:openai; empty for the usual one";
    LLM_KEY_VARIABLE: String = "llm.api_key_env", Pro, Text("OPENAI_API_KEY", check_variable),
        "The environment variable with the key of llm:openai";
    LLM_COMMAND: String = "llm.command", Pro, Text("", check_command),
        "The program of llm:claude or llm:codex; empty for that on the PATH";
    LLM_SECONDS: u64 = "llm.timeout_seconds", Pro, Whole { default: 60, min: 1, max: 3600 },
        "The time after which a call is given up";
    LLM_MAX_CALLS: u32 = "llm.max_calls_per_day", Everyday, Whole { default: 200, min: 0, max: 1_000_000 },
        "The most calls in a day";
    EXCLUDED_FOLDERS: Vec<String> = "privacy.excluded_folders", Everyday, List(check_folder),
        "Folders in which nothing is captured or injected";
    REDACT_PATTERNS: Vec<String> = "privacy.redact_patterns", Everyday, List(check_pattern),
        "Regular expressions for more secrets to redact";
    DEADLINE_MS: u64 = "hooks.deadline_ms", Pro, Whole { default: 500, min: 50, max: 4000 },
        "Milliseconds after which a hook gives what it has";
    JOURNAL_DAYS: i64 = "journal.keep_days", Pro, Whole { default: 30, min: 1, max: 3650 },
        "Days for which prompts and tool calls are kept";
}

pub fn find(name: &str) -> Result<&'static Spec> {
    let name = name.trim().to_lowercase();
    if let Some(spec) = ALL.iter().find(|spec| spec.name == name) {
        return Ok(spec);
    }
    let older = include_str!("../../rules/pmb-ai.txt").lines().filter_map(|line| line.split_once(" -> "));
    if let Some((_, reason)) =
        older.into_iter().find(|(names, _)| name.contains('.') && names.split('|').any(|old| old == name))
    {
        bail!("{name} is a setting of pmb-ai, and has no meaning here: {reason}");
    }
    match ALL.iter().find(|spec| strsim::levenshtein(spec.name, &name) <= 3) {
        Some(near) => bail!("there is no setting {name:?}: did you mean {}?", near.name),
        None => bail!("there is no setting {name:?}: see `pmb config list --pro`"),
    }
}

impl Spec {
    pub fn default_value(&self) -> Value {
        match self.shape {
            Switch(default) => default.into(),
            Whole { default, .. } => default.into(),
            Number { default, .. } => default.into(),
            Text(default, _) => default.into(),
            List(_) => Value::Array(Vec::new()),
        }
    }

    /// Reads a value as typed. A list is one item, several with commas between them, or a JSON array.
    pub fn parse(&self, text: &str) -> Result<Value> {
        let text = text.trim();
        let value = match self.shape {
            Switch(_) => match text.to_lowercase().as_str() {
                "true" | "on" | "yes" | "1" => Ok(true.into()),
                "false" | "off" | "no" | "0" => Ok(false.into()),
                _ => Err(anyhow::anyhow!("it takes true or false, not {text:?}")),
            },
            Whole { min, max, .. } => within(text, min, max, "a whole number"),
            Number { min, max, .. } => within(text, min, max, "a number"),
            Text(_, check) => check(text).map(|()| text.into()),
            // Any piece of a pattern could pass for a pattern.
            List(check) => checked_list(text, check, self.name != REDACT_PATTERNS.0.name),
        };
        value.with_context(|| format!("bad value for {}", self.name))
    }
}

/// A comma parts two items only if each part is a valid one, so a folder may still have a comma in its name.
fn checked_list(text: &str, check: fn(&str) -> Result<()>, may_have_commas: bool) -> Result<Value> {
    let mut items: Vec<String> = serde_json::from_str(text).unwrap_or_else(|_| {
        let parts: Vec<String> = text.split(',').map(|part| part.trim().to_owned()).collect();
        let are_items = may_have_commas && parts.iter().all(|part| check(part).is_ok());
        if are_items { parts } else { vec![text.to_owned()] }
    });
    items.retain(|item| !item.is_empty());
    for item in &items {
        check(item)?;
    }
    Ok(items.into())
}

fn within<T>(text: &str, min: T, max: T, what: &str) -> Result<Value>
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display + Into<Value>,
{
    match text.parse::<T>() {
        Ok(number) if number >= min && number <= max => Ok(number.into()),
        _ => bail!("it takes {what} from {min} to {max}, not {text:?}"),
    }
}

/// Refuses an agent the settings that could switch off enforced rules or redaction.
pub fn check_may_change(origin: crate::model::Origin, spec: &Spec) -> anyhow::Result<()> {
    const THE_USERS_OWN: [&str; 4] =
        ["hooks.pretool_guard", "hooks.deadline_ms", "privacy.excluded_folders", "privacy.redact_patterns"];

    if origin != crate::model::Origin::User && THE_USERS_OWN.contains(&spec.name) {
        let message =
            format!("only the user can change {}; ask them to do it in their own terminal", spec.name);
        return Err(crate::model::Refusal::Forbidden(message).into());
    }
    Ok(())
}
