//! A repository's commits as memories.

use anyhow::Result;
use serde_json::json;

use super::sink::{Ready, Report, Sink};
use super::tracker::cited;
use crate::engine::{Engine, Place};
use crate::model::{Kind, Time};
use crate::record::Checked;
use crate::sys::tree::{Commit, Tree};
use crate::text::shorten;

pub const SOURCE: &str = "git";

fn memory(commit: Commit, place: &Place) -> crate::model::Memory {
    let sha = &commit.id[..7];
    let files = &commit.files[..commit.files.len().min(100)];
    let text = format!("Committed: {sha} {}. Changed {}.", commit.subject, shorten(&files.join(", "), 400));
    let mut memory =
        cited(Kind::Activity, format!("{text}\n{}", shorten(&commit.body, 600)), format!("commit {sha}"));
    let facts = json!({"files": files, "sha": sha, "subject": commit.subject});
    memory.metadata.extend(facts.as_object().cloned().unwrap_or_default());
    memory.reference = Some(format!("{SOURCE}:{}", commit.id));
    memory.project = place.project_id();
    memory.provenance.source = Some(SOURCE.to_owned());
    memory.provenance.author = Some(commit.author);
    memory.created_at = commit.at;
    memory
}

/// Stores the latest `most` commits after `since`.
pub fn index(
    engine: &Engine,
    place: &Place,
    tree: &Tree,
    since: Option<Time>,
    most: usize,
    dry_run: bool,
) -> Result<Report> {
    let mut sink = Sink::new(engine, dry_run)?;
    let mut known = 0;
    for id in tree.ancestors().take(most) {
        if engine.store()?.has_ref(&format!("{SOURCE}:{id}"))? {
            known += 1;
            continue;
        }
        let Some(commit) = tree.commit(id).filter(|commit| Some(commit.at) > since) else { break };
        match Checked::new(engine, memory(commit, place)) {
            Ok(checked) => sink.add(Ready::new(checked))?,
            Err(error) => sink.skip(&id.to_string(), error)?,
        }
    }
    Ok(Report { unchanged: known, ..sink.finish()? })
}
