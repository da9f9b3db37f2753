//! A repository's rules files and decision records, as single notes that cite their file.

mod commands;
mod decision;
mod find;
pub mod follow;
mod matter;
mod note;
mod outline;
mod reading;
mod rules;
mod split;
mod storing;
mod words;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::importer::{Importer, Job, Run};
use super::outcome::{Counts, Outcome};
use super::sample::{Confidence, Sample};
use super::tracker::Tracked;
use crate::config::Paths;
use crate::engine::{Engine, Place};
use crate::sys::files;
use crate::sys::git::Checkout;
use reading::Reading;

pub const IMPORTER: Importer = Importer {
    name: "repo",
    help: Some("This repository's rules files and ADRs, which pmb then keeps current"),
    flags: &[],
    detect,
    discover: |paths| if count_here(paths) > 0 { vec![None] } else { Vec::new() },
    run: Run::Searching(run),
};

fn detect(sample: &Sample) -> Option<Confidence> {
    match sample {
        Sample::File { path, .. } if find::is_rules_file(path) => Some(Confidence::High),
        Sample::Folder { files, .. } if files.iter().any(|file| find::is_rules_file(file)) => {
            Some(Confidence::Low)
        }
        _ => None,
    }
}

/// Counts the rules files and decision records of the working folder's repository.
pub fn count_here(paths: &Paths) -> usize {
    let checkout = Checkout::find(&files::resolve(Path::new(".")), &paths.user_home);
    checkout.and_then(|checkout| find::all(&checkout.top).ok()).map_or(0, |found| found.len())
}

fn run(job: &Job) -> Result<Outcome> {
    let path = job.given_path.unwrap_or(job.folder);
    let read = || {
        ensure!(path.exists(), "there is no such file or folder");
        let mut folder: PathBuf = files::resolve(path);
        if !folder.is_dir() {
            folder.pop();
        }
        import(job.engine, &job.engine.place(&folder)?, job.options.dry_run)
    };
    let done = read().with_context(|| format!("cannot import {}", path.display()))?;
    let summary = format!(
        "Rules files and ADRs: {} read. Notes: {}",
        done.parts_read,
        done.memories.summary(job.options.dry_run)
    );
    Ok(Outcome { counts: Counts::Parts(done), summary })
}

fn import(engine: &Engine, place: &Place, dry_run: bool) -> Result<Tracked> {
    let project = place.project_id().context("your home folder is no project; run this in a repository")?;
    ensure!(!engine.config.excludes(&engine.paths, &place.top), "the settings exclude that folder from pmb");
    let mut found = find::all(&place.top)?;
    found.retain(|file| !engine.config.excludes(&engine.paths, &file.path));
    // The state is noted first, so that an edit during the reading leads to another.
    let sight = follow::sight(&place.top, &found);
    let reading = Reading::of(engine, &found);
    let parts_read = found.len() - reading.unread.len();
    let memories = storing::store(engine, &project, reading, dry_run)?;
    if !dry_run {
        engine.store()?.set_followed(&project, Some(&sight))?;
    }
    if let (0, Some(problem)) = (parts_read, memories.problems.first()) {
        anyhow::bail!("nothing could be read ({problem})");
    }
    Ok(Tracked { memories, parts_read, ..Tracked::default() })
}
