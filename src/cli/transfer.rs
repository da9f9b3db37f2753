//! `import` and `export`.

use std::io::{BufWriter, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};

use super::backfill::Backfill;
use super::{App, index_after_write, print};
use crate::ingest::jsonl::{self, Options};
use crate::ingest::{pmb_ai, sink::Report};
use crate::model::Kind;
use crate::model::journal::Host;
use crate::store::Access;
use crate::sys::files;
use crate::upkeep::export::{self, Format};

#[derive(Subcommand)]
pub enum Import {
    /// Claude Code's transcripts and memory files
    ClaudeCode(Backfill),
    /// Codex's rollouts and memory files
    Codex(Backfill),
    /// The Python package pmb-ai's workspaces and settings, or its JSON export
    PmbAi(FromPmbAi),
    /// One JSON object a line, as `pmb export --format jsonl` writes
    Jsonl {
        /// - for stdin
        file: PathBuf,
        /// The file is your own: its lessons count as rules, not as imported notes
        #[arg(long)]
        trust: bool,
        /// Count what would change and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Import {
    pub fn run(self, app: &App) -> Result<()> {
        let (file, trust, dry_run) = match self {
            Self::ClaudeCode(backfill) => return backfill.run(app, Host::ClaudeCode),
            Self::Codex(backfill) => return backfill.run(app, Host::Codex),
            Self::PmbAi(source) => {
                return source.import(app).and_then(|(report, line)| app.print(&report, |_| line));
            }
            Self::Jsonl { file, trust, dry_run } => (file, trust, dry_run),
        };
        let failed = || format!("cannot import {}", file.display());
        let input: Box<dyn Read> = if file.as_os_str() == "-" {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(&file).with_context(failed)?)
        };
        let context = app.context(if dry_run { Access::Read } else { Access::Write })?;
        let options = Options { here: &context.place("")?, trust, dry_run };
        let bar = print::progress("Importing".to_owned(), "{msg}: line {human_pos}");
        let report = jsonl::import(&context.engine, input, options, &|line| bar.set_position(line as u64))
            .with_context(failed)?;
        drop(bar);
        if !dry_run {
            index_after_write(&context.engine);
        }
        app.print(&report, |report| describe(report, dry_run))
    }
}

/// Also warns of what was skipped.
fn describe(report: &Report, dry_run: bool) -> String {
    report.problems.iter().for_each(|problem| print::warn(&format!("skipped {problem}")));
    let rare = [(report.skipped, "skipped"), (report.erased, "left out because they were erased before")];
    let rare: String = rare
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!(", {count} {what}"))
        .collect();
    let mood = if dry_run { "Dry run: " } else { "" };
    format!("{mood}{} added, {} updated, {} unchanged{rare}.", report.added, report.updated, report.unchanged)
}

#[derive(Args, Default)]
pub struct FromPmbAi {
    /// Its home, one of its workspaces, or a file from its `export --format json` [default: PMB_HOME, or ~/.pmb]
    path: Option<PathBuf>,
    /// The exported file is your own: its lessons count as rules, not as imported notes
    #[arg(long)]
    trust: bool,
    /// Count what would change and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl FromPmbAi {
    /// The report for a program, and for a person.
    pub fn import(self, app: &App) -> Result<(Report, String)> {
        let context = app.context(if self.dry_run { Access::Read } else { Access::Write })?;
        let (report, left) = match self.path.unwrap_or_else(|| pmb_ai::home(&app.paths)) {
            file if file.is_file() => (
                pmb_ai::import_export(&context.engine, &file, &context.place("")?, self.trust, self.dry_run)?,
                Vec::new(),
            ),
            home => pmb_ai::import_home(&context.engine, &home, self.dry_run)?,
        };
        ensure!(
            report.skipped == 0 || report.added + report.updated + report.unchanged + report.erased > 0,
            "nothing could be imported ({})",
            report.problems.join("; ")
        );
        (!self.dry_run).then(|| index_after_write(&context.engine));
        let left = if !left.is_empty() {
            format!(" Settings not taken: {}.", left.join(", "))
        } else {
            Default::default()
        };
        let line = format!("From pmb-ai: {}{left}", describe(&report, self.dry_run));
        Ok((report, line))
    }
}

#[derive(Args)]
pub struct Export {
    /// jsonl (which import reads back whole), json or markdown [default: markdown]
    #[arg(short, long)]
    format: Option<Format>,
    /// Write to this file, not to stdout
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Only these kinds, with commas
    #[arg(long = "kind", visible_alias = "type", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<Kind>,
}

impl Export {
    pub fn run(self, app: &App) -> Result<()> {
        let engine = app.context(Access::Read)?.engine;
        let by_ending = self.out.as_ref().and_then(|out| out.extension()?.to_str()?.parse().ok());
        let format =
            self.format.or(by_ending).unwrap_or(if app.json { Format::Json } else { Format::Markdown });
        let write = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            export::export(&engine, format, &self.kinds, &mut out)?;
            Ok(out.flush()?)
        };
        let Some(path) = &self.out else { return write(&mut std::io::stdout().lock()) };
        let store = files::resolve(&app.paths.store());
        ensure!(
            !files::resolve(path).to_string_lossy().starts_with(&*store.to_string_lossy()),
            "that is the store itself; choose another file"
        );
        if path.exists() && !path.is_file() {
            return write(
                &mut std::fs::File::create(path)
                    .with_context(|| format!("cannot write {}", path.display()))?,
            );
        }
        files::replace(path, |file| write(file))
    }
}
