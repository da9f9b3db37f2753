//! Storing commits, and what the stored ones say of a file.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ingest::history;
use crate::model::{Kind, Memory, Time};
use crate::ops::{Context, Effect, Operation, defaults};
use crate::store::Filter;
use crate::sys::git::Checkout;
use crate::sys::tree::Tree;

pub fn files_of(memory: &Memory) -> impl Iterator<Item = &str> {
    memory.metadata_list("files")
}

pub fn commits(context: &Context, project: &str, most: usize) -> Result<Vec<Memory>> {
    context.engine.store()?.list(
        &Filter {
            source: Some(history::SOURCE.to_owned()),
            ..Filter::new(&context.place(project)?.scope(), &[Kind::Activity])
        },
        most,
    )
}

fn commits_on(context: &Context, file: &str) -> Result<Vec<Memory>> {
    let mut commits = commits(context, "", usize::MAX)?;
    commits.retain(|commit| files_of(commit).any(|changed| changed == file.trim_start_matches("./")));
    Ok(commits)
}

#[derive(Serialize)]
pub struct IndexedHistory {
    pub captured: usize,
    pub skipped_existing: usize,
    pub branch: Option<String>,
    pub latest_commit_timestamp: Option<f64>,
    pub cap_reached: bool,
    pub max_commits: usize,
}

pub struct IndexHistory {
    pub since: Option<Time>,
    pub max_commits: usize,
    pub dry_run: bool,
}

impl Operation for IndexHistory {
    const EFFECT: Effect = Effect::Write;
    type Output = IndexedHistory;

    fn effect(&self) -> Effect {
        if self.dry_run { Effect::Read } else { Self::EFFECT }
    }

    fn run(self, context: &Context) -> Result<Self::Output> {
        let place = context.place("")?;
        let tree = Tree::open(Checkout::at(&place.top).context("this folder is not in a git repository")?)?;
        let report =
            history::index(&context.engine, &place, &tree, self.since, self.max_commits, self.dry_run)?;
        let latest = tree.ancestors().next().and_then(|id| tree.commit(id));
        Ok(IndexedHistory {
            captured: report.added,
            skipped_existing: report.unchanged + report.updated,
            branch: place.branch,
            latest_commit_timestamp: latest.map(|commit| commit.at.epoch_seconds()),
            cap_reached: report.added + report.unchanged + report.updated == self.max_commits,
            max_commits: self.max_commits,
        })
    }
}

#[derive(Serialize)]
pub struct CommitRow {
    pub ulid: String,
    pub sha: Option<String>,
    pub subject: Option<String>,
    pub timestamp: f64,
    pub author: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileHistory {
    pub file_path: String,
}

impl Operation for FileHistory {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<CommitRow>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { file_path } = self;
        let row = |commit: &Memory| CommitRow {
            ulid: commit.ulid.clone(),
            sha: commit.metadata_text("sha").map(str::to_owned),
            subject: commit.metadata_text("subject").map(str::to_owned),
            timestamp: commit.created_at.epoch_seconds(),
            author: commit.provenance.author.clone(),
        };
        Ok(commits_on(context, &file_path)?.iter().map(row).collect())
    }
}

#[derive(Serialize)]
pub struct Correlation {
    pub file: String,
    pub co_occur_count: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileCorrelations {
    pub file_path: String,
    #[serde(default = "defaults::number::<10>")]
    pub top_k: usize,
}

impl Operation for FileCorrelations {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<Correlation>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { file_path, top_k } = self;
        let commits = commits_on(context, &file_path)?;
        let mut counts = BTreeMap::<&str, usize>::new();
        for file in commits.iter().flat_map(files_of).filter(|file| *file != file_path) {
            *counts.entry(file).or_default() += 1;
        }
        let mut rows: Vec<_> = counts
            .into_iter()
            .map(|(file, co_occur_count)| Correlation { file: file.to_owned(), co_occur_count })
            .collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.co_occur_count));
        rows.truncate(top_k);
        Ok(rows)
    }
}
