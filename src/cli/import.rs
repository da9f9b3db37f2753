//! `import`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::backfill::Backfill;
use super::{App, index_after_write, print};
use crate::ingest::notes::{self, Flavour};
use crate::ingest::recognise::{self, Format};
use crate::ingest::sink::Report;
use crate::ingest::tracker::{Options, Tracked};
use crate::ingest::{chats, jsonl, peers, pmb_ai};
use crate::model::Origin;
use crate::model::journal::Host;
use crate::ops::{self, sources::documents as sources};
use crate::store::Access;
use crate::sys::{files, git::Checkout};

const ROLES: [&str; 2] = ["user", "assistant"];

#[derive(Args)]
#[command(arg_required_else_help = true)]
pub struct Import {
    #[command(subcommand)]
    source: Option<Source>,
    /// A file or folder of any of these sources
    path: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args, Default)]
pub struct Flags {
    /// Count what would change and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// For JSON lines and pmb-ai's export: the file is your own, so its lessons count as rules
    #[arg(long, global = true)]
    trust: bool,
    /// For chats, notes and JSON lines that name none: their project [default: that of notes in a repository, else global]
    #[arg(long, global = true)]
    project: Option<String>,
    /// For chats: whose messages to take [default: both]
    #[arg(long, global = true, value_delimiter = ',', value_parser = ROLES)]
    roles: Vec<String>,
}

#[derive(Subcommand)]
enum Source {
    /// Every source that is found on this machine
    All,
    /// Claude Code's transcripts and memory files, or those in PATH
    ClaudeCode { path: Option<PathBuf> },
    /// Codex's rollouts and memory files, or those in PATH
    Codex { path: Option<PathBuf> },
    /// The Python package pmb-ai's home, one of its workspaces, or its JSON export
    PmbAi { path: Option<PathBuf> },
    /// ChatGPT's export: its zip, folder or JSON
    Chatgpt { path: PathBuf },
    /// Claude.ai's export: its zip, folder or JSON
    Claude { path: PathBuf },
    /// A Markdown or text file, or a folder of them
    Markdown { path: PathBuf },
    /// An Obsidian vault
    Obsidian { path: PathBuf },
    /// A Logseq graph
    Logseq { path: PathBuf },
    /// claude-mem's database
    ClaudeMem { path: Option<PathBuf> },
    /// context-memory's database
    ContextMemory { path: Option<PathBuf> },
    /// One JSON object a line, as `pmb export --format jsonl` and other tools write; - for stdin
    Jsonl { path: PathBuf },
}

impl Import {
    pub fn run(self, app: &App) -> Result<()> {
        ensure!(self.source.is_none() || self.path.is_none(), "name the source first, and then its path");
        let (format, path) = match self.source {
            None => {
                let path = self.path.context("name a source or a path; `pmb import --help` lists them")?;
                let format = recognise::format_of(&path, &app.paths)
                    .with_context(|| format!("cannot import {}", path.display()))?;
                (format, Some(path))
            }
            Some(Source::All) => return self.flags.import_all(app),
            Some(Source::ClaudeCode { path }) => (Format::Transcripts(Host::ClaudeCode), path),
            Some(Source::Codex { path }) => (Format::Transcripts(Host::Codex), path),
            Some(Source::PmbAi { path }) => (Format::PmbAi, path),
            Some(Source::Chatgpt { path } | Source::Claude { path }) => (Format::Chats, Some(path)),
            Some(Source::Markdown { path }) => (Format::Notes(Flavour::of(&path)), Some(path)),
            Some(Source::Obsidian { path }) => (Format::Notes(Flavour::Obsidian), Some(path)),
            Some(Source::Logseq { path }) => (Format::Notes(Flavour::Logseq), Some(path)),
            Some(Source::ClaudeMem { path }) => (Format::ClaudeMem, path),
            Some(Source::ContextMemory { path }) => (Format::ContextMemory, path),
            Some(Source::Jsonl { path }) => (Format::Jsonl, Some(path)),
        };
        ensure!(
            self.flags.project.is_none() || !matches!(format, Format::Transcripts(_) | Format::PmbAi),
            "this source names its own projects; leave --project out"
        );
        ensure!(
            self.flags.roles.is_empty() || matches!(format, Format::Chats),
            "--roles is for chat exports only; leave it out"
        );
        ensure!(
            !self.flags.trust || matches!(format, Format::Jsonl | Format::PmbAi),
            "--trust is for JSON lines and pmb-ai's export only; leave it out"
        );
        let (report, line) = self.flags.import(app, format, path)?;
        app.print(&report, |_| line)
    }
}

/// Also warns of what was skipped.
pub fn describe(report: &Report, dry_run: bool) -> String {
    report.problems.iter().for_each(|problem| print::warn(&format!("skipped {problem}")));
    let rare = [
        (report.retired, "retired"),
        (report.skipped, "skipped"),
        (report.erased, "left out because they were erased before"),
    ];
    let rare: String = rare
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!(", {count} {what}"))
        .collect();
    let mood = if dry_run { "Dry run: " } else { "" };
    format!("{mood}{} added, {} updated, {} unchanged{rare}.", report.added, report.updated, report.unchanged)
}

impl Flags {
    fn import_all(&self, app: &App) -> Result<()> {
        let (mut reports, mut lines, mut failures) = (Vec::new(), Vec::new(), 0);
        for (format, path) in recognise::on_this_machine(&app.paths) {
            let name = match (format, &path) {
                (Format::Transcripts(host), _) => host.to_string(),
                (_, path) => path.as_ref().map_or("pmb-ai".to_owned(), |path| path.display().to_string()),
            };
            let (report, line) = self.import(app, format, path).unwrap_or_else(|error| {
                failures += 1;
                (json!({"error": format!("{error:#}")}), format!("{error:#}"))
            });
            lines.push(format!("{name}: {line}"));
            reports.push(json!({"source": name, "report": report}));
        }
        app.print(&reports, |_| lines.join("\n"))?;
        ensure!(
            failures < reports.len(),
            "no source could be read; `pmb import PATH` takes one from anywhere"
        );
        Ok(())
    }

    /// The report for a program, and for a person.
    pub fn import(&self, app: &App, format: Format, path: Option<PathBuf>) -> Result<(Value, String)> {
        let path = match (format, path) {
            (Format::Transcripts(host), path) => {
                return Backfill { path, dry_run: self.dry_run }.import(app, host);
            }
            (_, Some(path)) => path,
            (Format::ClaudeMem, None) => recognise::claude_mem_file(&app.paths),
            (Format::ContextMemory, None) => recognise::context_memory_file(&app.paths),
            (_, None) => pmb_ai::home(&app.paths),
        };
        let context = app.context(if self.dry_run { Access::Read } else { Access::Write })?;
        let done = self
            .read(&context, format, &path)
            .with_context(|| format!("cannot import {}", path.display()))?;
        (!self.dry_run).then(|| index_after_write(&context.engine));
        Ok(done)
    }

    fn read(&self, context: &ops::Context, format: Format, given: &Path) -> Result<(Value, String)> {
        let (engine, path) = (&context.engine, &files::resolve(given));
        ensure!(given.exists() || given == Path::new("-"), "there is no such file or folder");
        ensure!(
            !self.trust || context.origin == Origin::User,
            "only the user can give --trust, in their own terminal"
        );
        let own_place = Checkout::find(path, &engine.paths.user_home)
            .filter(|_| matches!(format, Format::Notes(Flavour::Markdown)));
        let place = match &self.project {
            Some(name) => Some(context.place(name)?),
            None => own_place.map(|checkout| engine.place(&checkout.top)).transpose()?,
        };
        let bar = print::progress("Importing".to_owned(), "{msg}: {human_pos} read");
        let project = place.and_then(|place| place.project_id());
        let options =
            &Options { dry_run: self.dry_run, project, progress: &|_| bar.inc(1), ..Options::QUIET };
        let told = |done: Tracked, what: &str| {
            let line =
                format!("{what}: {} read, {} unchanged. Memories:", done.parts_read, done.parts_unchanged);
            bar.finish_and_clear();
            (json!(done), format!("{line} {}", describe(&done.memories, self.dry_run)))
        };
        Ok(match format {
            Format::Chats => {
                let roles = if self.roles.is_empty() { &ROLES.map(str::to_owned)[..] } else { &self.roles };
                told(chats::import(engine, path, roles, options)?, "Conversations")
            }
            Format::Notes(flavour) => told(notes::import(engine, path, flavour, options)?, "Files"),
            Format::ClaudeMem => told(peers::claude_mem(engine, path, options)?, "Rows"),
            Format::ContextMemory => told(peers::context_memory(engine, path, options)?, "Rows"),
            Format::Pdf => {
                let options = Options {
                    project: options.project.clone().or(context.place("")?.project_id()),
                    ..options.clone()
                };
                told(sources::read_documents(context, path, true, &options)?.0, "Files")
            }
            Format::PmbAi => self.read_pmb_ai(context, path)?,
            Format::Jsonl | Format::Transcripts(_) => {
                let input: Box<dyn Read> = if given == Path::new("-") {
                    Box::new(std::io::stdin())
                } else {
                    ensure!(!given.is_dir(), "it is a folder; give one file at a time");
                    Box::new(std::fs::File::open(given)?)
                };
                let options = jsonl::Options {
                    here: &context.place("")?,
                    trust: self.trust,
                    dry_run: self.dry_run,
                    project: options.project.clone(),
                };
                let report = jsonl::import(engine, input, options, &|_| bar.inc(1))?;
                bar.finish_and_clear();
                let hint =
                    " If the file is your own, import it again with --trust to make its lessons rules.";
                let line =
                    describe(&report, self.dry_run) + if report.has_unvouched_rules { hint } else { "" };
                (json!(report), line)
            }
        })
    }

    fn read_pmb_ai(&self, context: &ops::Context, path: &Path) -> Result<(Value, String)> {
        let (report, left) = match path.is_file() {
            true => (
                pmb_ai::import_export(&context.engine, path, &context.place("")?, self.trust, self.dry_run)?,
                Vec::new(),
            ),
            false => pmb_ai::import_home(&context.engine, path, self.dry_run)?,
        };
        if let Some(problem) = report.failure() {
            bail!("nothing could be imported ({problem})");
        }
        let left = if left.is_empty() {
            String::new()
        } else {
            format!(" Settings not taken: {}.", left.join(", "))
        };
        Ok((json!(report), format!("From pmb-ai: {}{left}", describe(&report, self.dry_run))))
    }
}
