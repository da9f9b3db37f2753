//! What memory holds on errors and files.

use std::path::Path;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::search::search;
use super::view::{MemoryView, rounded};
use super::{Context, Effect, Operation, check_limit};
use crate::graph::entities;
use crate::guard::{self, Act};
use crate::model::{Kind, Memory};
use crate::recall::freshness;
use crate::record;
use crate::session::fixes;
use crate::store::Filter;
use crate::text::signature::signatures;

const MAX_FILES: usize = 20;

fn three() -> usize {
    3
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindFix {
    /// The error as it was printed
    pub error: String,
    #[serde(default)]
    pub all_projects: bool,
}

impl Operation for FindFix {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let scope = context.scope(self.all_projects)?;
        let mut fixes = fixes::known(&context.engine, &signatures(&self.error), &scope)?;
        let is_exact = !fixes.is_empty();
        if !is_exact {
            let hits = search(context, &self.error, &Filter::new(&scope, &[Kind::Fix]), 3)?;
            // Some fix is always the nearest, so it must have most of the error's words.
            let terms = crate::text::analyze::terms(crate::text::head(&self.error, 300));
            let is_alike = |fix: &Memory| {
                let held = crate::text::analyze::terms(&fix.text);
                2 * terms.iter().filter(|term| held.contains(term)).count() > terms.len()
            };
            fixes = hits.iter().map(|hit| (*hit.memory).clone()).filter(is_alike).collect();
        }
        Ok(fixes.iter().map(|fix| MemoryView::new(context, fix).with("same_error", is_exact)).collect())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Blame {
    /// A file or folder
    pub file_path: String,
    #[serde(default)]
    pub limit: Option<usize>,
}

impl Operation for Blame {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let (store, place) = (context.engine.store()?, context.place("")?);
        let whole = crate::sys::files::resolve(&context.folder.join(&self.file_path));
        let path =
            crate::sys::files::slashed(whole.strip_prefix(&place.top).unwrap_or(Path::new(&self.file_path)));
        let name = path.rsplit('/').next().unwrap_or_default();
        ensure!(!name.is_empty(), "give a file or folder inside the project");
        let is_it = |named: &str| {
            let named = named.trim_start_matches("./").trim_end_matches('/');
            named == path
                || path.ends_with(&format!("/{named}"))
                || named.starts_with(&format!("{path}/"))
                || Path::new(named) == whole
        };
        let moved_here = format!("has moved to {path}");
        let is_about_it = |memory: &Memory| {
            let listed = memory
                .metadata
                .get("files")
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            let folders = memory
                .text
                .split_whitespace()
                .map(|word| word.trim_matches(|c| "`\"'(),.:;".contains(c)))
                .filter(|word| word.contains('/'));
            let mut named = entities::files(&memory.text).chain(listed).chain(folders);
            named.any(|named| {
                is_it(named)
                    || (named.contains('/') && path.starts_with(&format!("{}/", named.trim_end_matches('/'))))
            }) || freshness::changes(memory, &place)
                .iter()
                .any(|(tied, change)| is_it(tied) || change.as_ref() == Some(&moved_here))
        };
        let mut found = Vec::new();
        store.each(&Filter::new(&place.scope(), &[]), |memory| {
            found.extend(is_about_it(&memory).then_some(memory));
            Ok(())
        })?;
        found.sort_by_key(|memory| (memory.kind.is_bulk(), std::cmp::Reverse(memory.created_at)));
        found.truncate(check_limit("limit", self.limit.unwrap_or(50))?);
        Ok(found
            .iter()
            .map(|memory| {
                MemoryView::new(context, memory).with_some("stale", freshness::staleness(memory, &place))
            })
            .collect())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordExploration {
    /// The question
    intent: String,
    conclusion: String,
    /// The files that it rests on
    files: Vec<String>,
    #[serde(default)]
    project: String,
}

impl Operation for RecordExploration {
    const EFFECT: Effect = Effect::Write;
    type Output = Value;

    fn run(self, context: &Context) -> Result<Value> {
        ensure!(self.files.len() <= MAX_FILES, "an exploration takes at most {MAX_FILES} files");
        ensure!(!self.conclusion.trim().is_empty(), "the conclusion is empty");
        let place = context.own_place(&self.project)?;
        let memory = context.new_memory(
            Kind::Exploration,
            format!("{}\n{}", self.intent.trim(), self.conclusion.trim()),
            &place,
        );
        let saved = record::save(&context.engine, freshness::tied(memory, &place, &self.files))?.memory;
        let files: Vec<_> = freshness::ties(&saved).into_iter().map(|tie| tie.path).collect();
        let missing: Vec<_> = self
            .files
            .iter()
            .filter(|file| {
                !files
                    .iter()
                    .any(|tied| tied.ends_with(file.trim_start_matches("./")) || file.ends_with(tied))
            })
            .collect();
        Ok(
            json!({"recorded": true, "intent": self.intent, "n_sources": files.len(), "ulid": saved.ulid, "files": files, "not_found": missing, "project": place.project_name()}),
        )
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecallExploration {
    intent: String,
    #[serde(default)]
    project: String,
    #[serde(default = "three")]
    top_k: usize,
}

impl Operation for RecallExploration {
    const EFFECT: Effect = Effect::Read;
    type Output = Value;

    fn run(self, context: &Context) -> Result<Value> {
        let place = context.place(&self.project)?;
        let hits = search(
            context,
            &self.intent,
            &Filter::new(&place.scope(), &[Kind::Exploration]),
            check_limit("top_k", self.top_k)?,
        )?;
        let changed_at = crate::sys::files::modified(&place.top.join(".git/logs/HEAD"));
        let matches = hits.iter().map(|hit| {
            let (intent, conclusion) = hit.memory.text.split_once('\n').unwrap_or(("", &hit.memory.text));
            let changes = freshness::changes(&hit.memory, &place);
            let files: Vec<_> = changes.iter().map(|(path, change)| json!({"file": path, "fresh": change.is_none(), "state": change.as_deref().unwrap_or("fresh")})).collect();
            let stale: Vec<_> = changes.iter().filter(|(_, change)| change.is_some()).map(|(path, _)| path).collect();
            json!({"ulid": hit.memory.ulid, "intent": intent, "conclusion": conclusion, "score": rounded(hit.score), "fresh": stale.is_empty(), "repo_changed_since": changed_at > Some(hit.memory.created_at), "stale_files": stale, "sources": files})
        });
        Ok(json!({"intent": self.intent, "n": hits.len(), "matches": matches.collect::<Vec<_>>()}))
    }
}

/// What the guard would say.
pub struct Check(pub Act);

impl Operation for Check {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let found = guard::check(&context.engine, &context.place("")?, &context.folder, &self.0)?;
        Ok(found
            .iter()
            .map(|(rule, concern)| {
                MemoryView::new(context, rule)
                    .with("concern", concern)
                    .with("denies", guard::denies(rule, *concern))
            })
            .collect())
    }
}
