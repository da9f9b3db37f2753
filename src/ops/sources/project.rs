//! Indexing a project's files and commits.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use crate::ingest::sink::Report;
use crate::ingest::tracker::Options;
use crate::ingest::{code, history};
use crate::ops::{Context, Effect, Operation};
use crate::sys::files;
use crate::sys::git::Checkout;
use crate::sys::tree::Tree;

pub const MAX_COMMITS: usize = 100;

pub fn path_in(context: &Context, path: &str) -> Result<PathBuf> {
    let path = if path.starts_with('~') {
        context.engine.paths.expand(path)
    } else {
        files::resolve(&context.folder.join(path))
    };
    ensure!(
        !context.engine.config.excludes(&context.engine.paths, &path),
        "{} is in privacy.excluded_folders",
        path.display()
    );
    Ok(path)
}

#[derive(Serialize)]
pub struct IndexedProject {
    pub project_name: String,
    pub project_path: PathBuf,
    pub n_files_seen: usize,
    pub n_indexed: usize,
    pub n_skipped: usize,
    pub n_low_signal_skipped: usize,
    pub n_retired: usize,
    pub n_commits: usize,
    pub memories: Report,
    pub by_language: BTreeMap<&'static str, usize>,
    pub sample_files: Vec<String>,
    #[serde(flatten)]
    pub elapsed: Elapsed,
}

#[derive(Serialize)]
pub struct Elapsed {
    pub duration_ms: u128,
    /// This is always false, because pmb does at once what pmb-ai could put off.
    pub queued: bool,
}

impl Elapsed {
    pub fn since(started: Instant) -> Self {
        Self { duration_ms: started.elapsed().as_millis(), queued: false }
    }
}

pub struct IndexFolder<'a> {
    pub path: String,
    pub max_files: usize,
    pub max_commits: usize,
    pub options: Options<'a>,
}

impl Operation for IndexFolder<'_> {
    const EFFECT: Effect = Effect::Write;
    type Output = IndexedProject;

    fn effect(&self) -> Effect {
        if self.options.dry_run { Effect::Read } else { Self::EFFECT }
    }

    fn run(self, context: &Context) -> Result<Self::Output> {
        let started = Instant::now();
        let engine = &context.engine;
        let folder = path_in(context, &self.path)?;
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        let place = engine.place(&folder)?;
        ensure!(place.project.is_some(), "the home folder is no project; give a project's folder");
        let options = Options { project: place.project_id(), ..self.options };
        let done = code::index(engine, &place, &folder, self.max_files, &options)
            .with_context(|| format!("cannot index {}", folder.display()))?;
        let n_commits = match Checkout::at(&place.top).map(Tree::open) {
            Some(Ok(tree)) => {
                history::index(engine, &place, &tree, None, self.max_commits, options.dry_run)?.added
            }
            _ => 0,
        };
        Ok(IndexedProject {
            project_name: place.project_name().to_owned(),
            project_path: place.top,
            n_files_seen: done.by_language.values().sum::<usize>() + done.left_out,
            n_indexed: done.tracked.parts_read,
            n_skipped: done.tracked.parts_unchanged,
            n_low_signal_skipped: done.left_out,
            n_retired: done.tracked.parts_gone,
            n_commits,
            memories: done.tracked.memories,
            by_language: done.by_language,
            sample_files: done.sample,
            elapsed: Elapsed::since(started),
        })
    }
}
