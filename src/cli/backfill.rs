//! `import claude-code` and `import codex`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{App, index_after_write, print};
use crate::hosts::transcript;
use crate::ingest::{backfill, host_notes};
use crate::model::journal::Host;
use crate::store::Access;
use crate::sys::files;
use crate::text::count;

pub struct Backfill {
    /// A transcript or a folder of them. `None` is all that the agent has, and its memory files.
    pub path: Option<PathBuf>,
    pub dry_run: bool,
}

impl Backfill {
    /// The report for a program, and for a person.
    pub fn import(self, app: &App, host: Host) -> Result<(Value, String)> {
        let transcripts = match &self.path {
            Some(folder) if folder.is_dir() => transcript::below(folder),
            Some(file) => vec![file.clone()],
            None => transcript::all(&app.paths, host),
        };
        let engine = app.context(if self.dry_run { Access::Read } else { Access::Write })?.engine;
        let bar = print::progress(format!("Reading {host}"), "{msg} {bar:30} {bytes}/{total_bytes} {eta}");
        bar.set_length(transcripts.iter().map(|file| files::size(file)).sum());
        let found = backfill::import(&engine, host, &transcripts, self.dry_run, &|bytes| bar.inc(bytes))?;
        let notes = self
            .path
            .is_none()
            .then(|| host_notes::import(&engine, host, self.dry_run))
            .transpose()?
            .unwrap_or_default();
        drop(bar);
        found
            .problems
            .iter()
            .chain(&notes.problems)
            .take(20)
            .for_each(|problem| print::warn(&format!("skipped {problem}")));
        let has_read =
            found.transcripts + found.unchanged_transcripts + notes.added + notes.updated + notes.unchanged
                > 0;
        ensure!(
            has_read || (found.problems.is_empty() && self.path.is_none()),
            "no transcript could be read; give a .jsonl file of {host}, or their folder"
        );
        if !self.dry_run {
            index_after_write(&engine);
        }
        let added = [
            (found.sessions, "session", "sessions"),
            (found.entries, "work entry", "work entries"),
            (found.lessons, "lesson", "lessons"),
            (found.facts + notes.added, "note", "notes"),
            (found.fixes, "fix", "fixes"),
            (found.drafts, "draft for `pmb lessons review`", "drafts for `pmb lessons review`"),
        ];
        let parts: Vec<String> = added
            .iter()
            .filter(|(number, ..)| *number > 0)
            .map(|(number, one, many)| count(*number, one, many))
            .collect();
        let (read, turns) =
            (count(found.transcripts, "transcript", "transcripts"), count(found.turns, "turn", "turns"));
        let skipped = if found.bad_lines > 0 {
            format!(" Skipped {}.", count(found.bad_lines, "broken line", "broken lines"))
        } else {
            Default::default()
        };
        let line = match (self.dry_run, parts.is_empty()) {
            _ if !has_read => format!(
                "Found no transcripts or memory files in {}.",
                crate::hosts::agent(host).folder(&app.paths).display()
            ),
            (true, _) => format!(
                "Dry run: {turns} in {read} and {} would be read.{skipped}",
                count(notes.added, "note", "notes")
            ),
            (false, true) => format!(
                "Nothing new; {} unchanged.{skipped}",
                count(found.unchanged_transcripts, "transcript is", "transcripts are")
            ),
            (false, false) => format!("Read {turns} in {read}, and added {}.{skipped}", parts.join(", ")),
        };
        let mut report = json!(found);
        report["notes"] = json!(notes);
        report["added"] = added.iter().map(|(number, ..)| number).sum::<usize>().into();
        Ok((report, line))
    }
}
