//! Source code, PDFs and git history.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::{Context, check_limit};
use crate::ingest::code::{self, Options};
use crate::ingest::pdf;
use crate::model::{Kind, Memory, Time};
use crate::store::Filter;
use crate::sys::tree::{self, Tree};
use crate::sys::{files, git::Checkout};

const MAX_COMMITS: usize = 100;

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

pub fn index_project_with(context: &Context, path: &str, options: &Options) -> Result<Value> {
    let (started, folder) = (Instant::now(), path_in(context, path)?);
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    let place = context.engine.place(&folder)?;
    ensure!(place.project.is_some(), "the home folder is no project; give a project's folder");
    let mut result = json!(code::index(&context.engine, &place, &folder, options)?);
    (result["project_name"], result["project_path"]) = (place.project_name().into(), json!(place.top));
    Ok(timed(result, started))
}

pub fn index_project(context: &Context, path: String, force: bool, max_files: usize) -> Result<Value> {
    index_project_with(
        context,
        &path,
        &Options { force, dry_run: false, max_files, importance: Kind::Code.default_importance() },
    )
}

pub fn index_pdf_with(context: &Context, path: &str, recurse: bool, options: &Options) -> Result<Value> {
    let (started, path, place) = (Instant::now(), path_in(context, path)?, context.place("")?);
    let index = |file: &std::path::Path| -> Result<Value> {
        let mut result = json!(
            pdf::index(&context.engine, &place, file, options)
                .with_context(|| format!("cannot index {}", file.display()))?
        );
        result["backend"] = "pdf-extract".into();
        Ok(timed(result, started))
    };
    if !path.is_dir() {
        return index(&path);
    }
    let is_wanted = |file: &ignore::DirEntry| {
        let is_pdf = file.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pdf"));
        is_pdf
            && (recurse || file.depth() == 1)
            && !context.engine.config.excludes(&context.engine.paths, file.path())
    };
    let (done, failed): (Vec<_>, Vec<_>) = tree::walk(&path)
        .filter(is_wanted)
        .take(options.max_files)
        .map(|file| index(file.path()))
        .partition(Result::is_ok);
    let (done, errors): (Vec<Value>, Vec<String>) = (
        done.into_iter().flatten().collect(),
        failed.into_iter().filter_map(|failed| Some(format!("{:#}", failed.err()?))).collect(),
    );
    ensure!(
        !done.is_empty(),
        "no PDF in {} could be read{}",
        path.display(),
        errors.first().map_or("; --recurse looks in its subfolders".to_owned(), |error| format!(": {error}"))
    );
    let chunks: u64 = done.iter().filter_map(|file| file["n_chunks"].as_u64()).sum();
    Ok(
        json!({"n_files": done.len(), "n_chunks": chunks, "n_skipped": errors.len(), "files": done, "errors": errors}),
    )
}

pub fn index_pdf(context: &Context, path: String, force: bool, importance: f64) -> Result<Value> {
    index_pdf_with(
        context,
        &path,
        true,
        &Options { force, dry_run: false, max_files: usize::MAX, importance },
    )
}

fn files_of(memory: &Memory) -> impl Iterator<Item = &str> {
    memory.metadata.get("files").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

fn commits(context: &Context, project: &str, most: usize) -> Result<Vec<Memory>> {
    context.engine.store()?.list(
        &Filter {
            source: Some("git".to_owned()),
            ..Filter::new(&context.place(project)?.scope(), &[Kind::Activity])
        },
        most,
    )
}

pub fn project_structure(context: &Context, name: String, max_files: usize) -> Result<Value> {
    let place = context.place(&name)?;
    let files = context.engine.store()?.list(
        &Filter { source: Some("project".to_owned()), ..Filter::new(&place.scope(), &[Kind::Code]) },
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
    let place = context.place("")?;
    let tree = Tree::open(Checkout::at(&place.top).context("this folder is not in a git repository")?)?;
    let report = code::index_history(
        &context.engine,
        &place,
        &tree,
        since_timestamp.map(|seconds| Time((seconds * 1000.0) as i64)),
        MAX_COMMITS,
    )?;
    Ok(json!({
        "captured": report.added,
        "skipped_existing": report.unchanged + report.updated,
        "branch": place.branch,
        "latest_commit_timestamp": tree.history().next().map(|commit| commit.at.epoch_seconds()),
        "cap_reached": report.added + report.unchanged + report.updated == MAX_COMMITS,
        "max_commits": MAX_COMMITS,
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
