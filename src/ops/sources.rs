//! Source code, PDFs and git history.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::{Context, check_limit};
use crate::ingest::tracker::{Options, Tracked};
use crate::ingest::{code, history, pdf};
use crate::model::{Kind, Memory, Time};
use crate::store::Filter;
use crate::sys::tree::Tree;
use crate::sys::{files, git::Checkout};

pub const MAX_COMMITS: usize = 100;

pub(super) fn path_in(context: &Context, path: &str) -> Result<PathBuf> {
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

fn timed(mut result: Value, started: Instant) -> Value {
    (result["duration_ms"], result["queued"]) = (json!(started.elapsed().as_millis()), false.into());
    result
}

/// At most `most` files, and as many commits.
pub fn index_project_with(
    context: &Context,
    path: &str,
    most: (usize, usize),
    options: &Options,
) -> Result<Value> {
    let (started, folder, engine) = (Instant::now(), path_in(context, path)?, &context.engine);
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    let place = engine.place(&folder)?;
    ensure!(place.project.is_some(), "the home folder is no project; give a project's folder");
    let done = code::index(
        engine,
        &place,
        &folder,
        most.0,
        &Options { project: place.project_id(), ..options.clone() },
    )
    .with_context(|| format!("cannot index {}", folder.display()))?;
    let tree = Checkout::at(&place.top).and_then(|checkout| Tree::open(checkout).ok());
    let commits =
        tree.map(|tree| history::index(engine, &place, &tree, None, most.1, options.dry_run)).transpose()?;
    let result = json!({
        "project_name": place.project_name(),
        "project_path": place.top,
        "n_files_seen": done.by_language.values().sum::<usize>() + done.left_out,
        "n_indexed": done.tracked.parts_read,
        "n_skipped": done.tracked.parts_unchanged,
        "n_low_signal_skipped": done.left_out,
        "n_retired": done.tracked.parts_gone,
        "n_commits": commits.map_or(0, |commits| commits.added),
        "memories": done.tracked.memories,
        "by_language": done.by_language,
        "sample_files": done.sample,
    });
    Ok(timed(result, started))
}

pub fn index_project(context: &Context, path: String, force: bool, max_files: usize) -> Result<Value> {
    index_project_with(context, &path, (max_files, MAX_COMMITS), &Options { force, ..Options::QUIET })
}

/// The PDFs and pictures at `path`, with a row for each.
pub fn read_documents(
    context: &Context,
    path: &Path,
    recurse: bool,
    options: &Options,
) -> Result<(Tracked, Vec<Value>)> {
    let (done, rows) = pdf::import(&context.engine, path, recurse, options)?;
    Ok((done, rows.iter().map(|row| json!(row)).collect()))
}

pub fn index_pdf_with(context: &Context, path: &str, recurse: bool, options: &Options) -> Result<Value> {
    let (started, path) = (Instant::now(), path_in(context, path)?);
    ensure!(path.exists(), "there is no file or folder {}", path.display());
    let options = Options { project: context.place("")?.project_id(), ..options.clone() };
    let (done, mut rows) = read_documents(context, &path, recurse, &options)
        .with_context(|| format!("cannot index {}", path.display()))?;
    let chunks: u64 = rows.iter().filter_map(|row| row["n_chunks"].as_u64()).sum();
    let mut result = match rows.pop_if(|_| path.is_file()) {
        Some(row) => row,
        None => {
            json!({"n_files": done.parts_read + done.parts_unchanged, "n_chunks": chunks, "n_skipped": done.memories.skipped, "files": rows})
        }
    };
    (result["n_unchanged"], result["memories"]) = (done.parts_unchanged.into(), json!(done.memories));
    Ok(timed(result, started))
}

pub fn index_pdf(context: &Context, path: String, force: bool, importance: f64) -> Result<Value> {
    index_pdf_with(context, &path, true, &Options { force, importance: Some(importance), ..Options::QUIET })
}

fn files_of(memory: &Memory) -> impl Iterator<Item = &str> {
    memory.metadata_list("files")
}

fn commits(context: &Context, project: &str, most: usize) -> Result<Vec<Memory>> {
    context.engine.store()?.list(
        &Filter {
            source: Some(history::SOURCE.to_owned()),
            ..Filter::new(&context.place(project)?.scope(), &[Kind::Activity])
        },
        most,
    )
}

pub fn project_structure(context: &Context, name: String, max_files: usize) -> Result<Value> {
    let place = context.place(&name)?;
    let files = context.engine.store()?.list(
        &Filter { source: Some(code::FILE_SOURCE.to_owned()), ..Filter::new(&place.scope(), &[Kind::Code]) },
        usize::MAX,
    )?;
    let mut rows: Vec<Value> = files.iter().map(|file| json!({"file": files_of(file).next(), "purpose": file.metadata.get("purpose"), "symbols": file.metadata.get("symbols"), "loc": file.metadata.get("loc")})).collect();
    if rows.is_empty() {
        return Ok(
            json!({"empty": true, "name": name, "hint": "nothing is indexed there; call index_project first"}),
        );
    }
    let (mut languages, mut folders) =
        (BTreeMap::<&str, usize>::new(), BTreeMap::<String, Vec<Value>>::new());
    files
        .iter()
        .filter_map(|file| file.metadata.get("language")?.as_str())
        .for_each(|language| *languages.entry(language).or_default() += 1);
    rows.sort_by_key(|row| std::cmp::Reverse(row["symbols"].as_u64()));
    for row in rows.iter().take(check_limit("max_files", max_files)?) {
        folders
            .entry(
                row["file"]
                    .as_str()
                    .and_then(|file| file.rsplit_once('/'))
                    .map_or(".", |(folder, _)| folder)
                    .to_owned(),
            )
            .or_default()
            .push(row.clone());
    }
    let recent: Vec<_> = commits(context, &name, 10)?
        .iter()
        .map(
            |commit| json!({"commit": commit.metadata.get("sha"), "summary": commit.metadata.get("subject")}),
        )
        .collect();
    Ok(json!({
        "project": place.project_name(),
        "path": place.top,
        "n_files": rows.len(),
        "languages": languages,
        "n_with_purpose": rows.iter().filter(|row| row["purpose"].is_string()).count(),
        "tree": folders,
        "key_modules": rows[..rows.len().min(10)],
        "recent_changes": recent,
    }))
}

pub fn sync_git(context: &Context, since_timestamp: Option<f64>) -> Result<Value> {
    index_history(context, since_timestamp.map(|seconds| Time((seconds * 1000.0) as i64)), MAX_COMMITS, false)
}

pub fn index_history(context: &Context, since: Option<Time>, most: usize, dry_run: bool) -> Result<Value> {
    let place = context.place("")?;
    let tree = Tree::open(Checkout::at(&place.top).context("this folder is not in a git repository")?)?;
    let report = history::index(&context.engine, &place, &tree, since, most, dry_run)?;
    Ok(json!({
        "captured": report.added,
        "skipped_existing": report.unchanged + report.updated,
        "branch": place.branch,
        "latest_commit_timestamp": tree.ancestors().next().and_then(|id| tree.commit(id)).map(|commit| commit.at.epoch_seconds()),
        "cap_reached": report.added + report.unchanged + report.updated == most,
        "max_commits": most,
    }))
}

fn commits_on(context: &Context, file: &str) -> Result<Vec<Memory>> {
    let mut commits = commits(context, "", usize::MAX)?;
    commits.retain(|commit| files_of(commit).any(|changed| changed == file.trim_start_matches("./")));
    Ok(commits)
}

pub fn file_history(context: &Context, file_path: String) -> Result<Value> {
    let row = |commit: &Memory| json!({"ulid": commit.ulid, "sha": commit.metadata.get("sha"), "subject": commit.metadata.get("subject"), "timestamp": commit.created_at.epoch_seconds(), "author": commit.provenance.author});
    Ok(commits_on(context, &file_path)?.iter().map(row).collect())
}

pub fn file_correlations(context: &Context, file_path: String, top_k: usize) -> Result<Value> {
    let (commits, mut counts) = (commits_on(context, &file_path)?, BTreeMap::<&str, usize>::new());
    commits
        .iter()
        .flat_map(files_of)
        .filter(|file| *file != file_path)
        .for_each(|file| *counts.entry(file).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    Ok(counts
        .iter()
        .take(top_k)
        .map(|(file, count)| json!({"file": file, "co_occur_count": count}))
        .collect())
}
