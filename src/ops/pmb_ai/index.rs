//! Indexing code, documents and commits.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::ingest::tracker::Options;
use crate::model::Time;
use crate::ops::sources::commits::{IndexHistory, IndexedHistory};
use crate::ops::sources::documents::{IndexDocuments, IndexedDocuments};
use crate::ops::sources::project::{IndexFolder, IndexedProject, MAX_COMMITS};
use crate::ops::{Context, Effect, Operation, defaults};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IndexProject {
    #[serde(default = "index_project_path")]
    pub path: String,
    #[serde(default)]
    pub force: bool,
    #[serde(default = "defaults::number::<5000>")]
    pub max_files: usize,
}

fn index_project_path() -> String {
    ".".to_owned()
}

impl Operation for IndexProject {
    const EFFECT: Effect = Effect::Write;
    type Output = IndexedProject;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { path, force, max_files } = self;
        IndexFolder {
            path,
            max_files,
            max_commits: MAX_COMMITS,
            options: Options { force, ..Options::QUIET },
        }
        .run(context)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IndexPdf {
    pub path: String,
    #[serde(default)]
    pub force: bool,
    #[serde(default = "index_pdf_importance")]
    pub importance: f64,
}

fn index_pdf_importance() -> f64 {
    0.6
}

impl Operation for IndexPdf {
    const EFFECT: Effect = Effect::Write;
    type Output = IndexedDocuments;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { path, force, importance } = self;
        let options = Options { force, importance: Some(importance), ..Options::QUIET };
        IndexDocuments { path, recurse: true, options }.run(context)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SyncGit {
    #[serde(default)]
    pub since_timestamp: Option<f64>,
}

impl Operation for SyncGit {
    const EFFECT: Effect = Effect::Write;
    type Output = IndexedHistory;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { since_timestamp } = self;
        let since = since_timestamp.map(|seconds| Time((seconds * 1000.0) as i64));
        IndexHistory { since, max_commits: MAX_COMMITS, dry_run: false }.run(context)
    }
}
