//! `import`. Its subcommands come from the table of importers in `ingest`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Subcommand, value_parser};
use indicatif::ProgressBar;
use serde::Serialize;

use super::{App, index_after_write, print};
use crate::ingest::chats::ROLES;
use crate::ingest::importer::{Flag, Importer, Job, Watcher};
use crate::ingest::outcome::{Counts, Outcome};
use crate::ingest::recognise::{self, Source};
use crate::ingest::sink::Report;
use crate::ingest::{IMPORTERS, Options};
use crate::store::Access;

const ALL: &str = "all";
const PATH: &str = "path";

#[derive(Args)]
#[command(arg_required_else_help = true)]
pub struct Import {
    #[command(subcommand)]
    choice: Option<Choice>,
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

/// The subcommand that the user chose.
enum Choice {
    All,
    One(Source),
}

impl Subcommand for Choice {
    fn augment_subcommands(mut import: Command) -> Command {
        import = import.subcommand(Command::new(ALL).about("Every source that is found on this machine"));
        for importer in IMPORTERS {
            let Some(help) = importer.help else { continue };
            let path = Arg::new(PATH).value_name("PATH").value_parser(value_parser!(PathBuf));
            let command = Command::new(importer.name).about(help).arg(path.required(importer.needs_path()));
            import = import.subcommand(command);
        }
        import
    }

    fn augment_subcommands_for_update(import: Command) -> Command {
        Self::augment_subcommands(import)
    }

    fn has_subcommand(name: &str) -> bool {
        name == ALL || Importer::named(name).is_ok()
    }
}

impl FromArgMatches for Choice {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let unknown = || clap::Error::new(clap::error::ErrorKind::InvalidSubcommand);
        let (name, arguments) = matches.subcommand().ok_or_else(unknown)?;
        if name == ALL {
            return Ok(Self::All);
        }
        let importer = Importer::named(name).map_err(|_| unknown())?;
        Ok(Self::One(Source { importer, path: arguments.get_one(PATH).cloned() }))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Import {
    pub fn run(self, app: &App) -> Result<()> {
        ensure!(self.choice.is_none() || self.path.is_none(), "name the source first, and then its path");
        let source = match self.choice {
            Some(Choice::All) => return self.flags.import_all(app),
            Some(Choice::One(source)) => source,
            None => {
                let path = self.path.context("name a source or a path; `pmb import --help` lists them")?;
                let importer = recognise::importer_for(&path)
                    .with_context(|| format!("cannot import {}", path.display()))?;
                Source { importer, path: Some(path) }
            }
        };
        source.importer.check_flags(&self.flags.given())?;
        let Outcome { counts, summary } = self.flags.import(app, &source)?;
        app.print(&counts, |_| summary)
    }
}

/// Runs the named importer on its default path, and returns the summary.
pub fn from_default_path(app: &App, importer: &str) -> Result<String> {
    let source = Source { importer: Importer::named(importer)?, path: None };
    Ok(Flags::default().import(app, &source)?.summary)
}

/// Warns of what was skipped, and returns the summary.
pub fn describe(report: &Report, dry_run: bool) -> String {
    for problem in &report.problems {
        warn_of_skipped(problem);
    }
    report.summary(dry_run)
}

fn warn_of_skipped(problem: &str) {
    print::warn(&format!("skipped {problem}"));
}

impl Watcher for ProgressBar {
    fn expect_bytes(&self, title: String, total: u64) {
        self.set_style(print::progress(String::new(), "{msg} {bar:30} {bytes}/{total_bytes} {eta}").style());
        self.set_length(total);
        self.set_message(title);
    }

    fn has_read_bytes(&self, count: u64) {
        self.inc(count);
    }

    fn has_skipped(&self, problem: &str) {
        self.suspend(|| warn_of_skipped(problem));
    }
}

/// What `import all` prints about one source.
#[derive(Serialize)]
struct SourceReport {
    source: String,
    report: Attempt,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Attempt {
    Done(Box<Counts>),
    Failed { error: String },
}

impl Flags {
    fn given(&self) -> Vec<Flag> {
        let flags = [
            (Flag::Project, self.project.is_some()),
            (Flag::Roles, !self.roles.is_empty()),
            (Flag::Trust, self.trust),
        ];
        flags.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag).collect()
    }

    /// Each importer takes the flags that it accepts, and ignores the others.
    fn import_all(&self, app: &App) -> Result<()> {
        let mut reports = Vec::new();
        let mut lines = Vec::new();
        for source in recognise::on_this_machine(&app.paths) {
            let (report, summary) = match self.import(app, &source) {
                Ok(outcome) => (Attempt::Done(outcome.counts.into()), outcome.summary),
                Err(error) => (Attempt::Failed { error: format!("{error:#}") }, format!("{error:#}")),
            };
            lines.push(format!("{}: {summary}", source.name()));
            reports.push(SourceReport { source: source.name(), report });
        }
        app.print(&reports, |_| lines.join("\n"))?;
        ensure!(
            reports.iter().any(|source| matches!(source.report, Attempt::Done(_))),
            "no source could be read; `pmb import PATH` takes one from anywhere"
        );
        Ok(())
    }

    fn import(&self, app: &App, source: &Source) -> Result<Outcome> {
        let context = app.context(if self.dry_run { Access::Read } else { Access::Write })?;
        let project = match &self.project {
            Some(name) => {
                context.place(name).with_context(|| format!("cannot import {}", source.name()))?.project_id()
            }
            None => None,
        };
        let bar = print::progress("Importing".to_owned(), "{msg}: {human_pos} read");
        let outcome = source.importer.import(&Job {
            engine: &context.engine,
            caller: context.origin,
            folder: &context.folder,
            given_path: source.path.as_deref(),
            given_flags: &self.given(),
            options: Options {
                dry_run: self.dry_run,
                trust: self.trust,
                project,
                roles: &self.roles,
                progress: &|_| bar.inc(1),
                ..Options::QUIET
            },
            watcher: &bar,
        })?;
        bar.finish_and_clear();
        for problem in outcome.problems() {
            warn_of_skipped(problem);
        }
        if !self.dry_run {
            index_after_write(&context.engine);
        }
        Ok(outcome)
    }
}
