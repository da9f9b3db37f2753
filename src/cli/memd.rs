//! `memd`.

use anyhow::Result;
use clap::Subcommand;

use super::{App, print};
use crate::ops::memd::file::{self as ops, Action};
use crate::ops::memd::outcome::{MemdEntry, MemdOutcome};
use crate::text::{count, safe};

#[derive(Subcommand)]
pub enum Memd {
    /// Create MEMD.md, and add it to .gitignore
    Init,
    /// Print the file, or one section
    Read { section: Option<String> },
    /// Add an entry to a section, which is made if it is new
    Write {
        section: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Replace what the section holds
        #[arg(long)]
        overwrite: bool,
    },
    /// Find entries by words and meaning
    Search {
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// Remove duplicates, old entries and what is over the budget. They stay in the memory
    Clean {
        /// List them and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Show the size of the file and of its sections
    Stats,
}

fn cells(entry: &MemdEntry) -> Vec<String> {
    vec![safe::one_line(&entry.section), safe::one_line(entry.text.as_deref().unwrap_or_default())]
}

fn render(outcome: &MemdOutcome) -> String {
    match outcome {
        MemdOutcome::Initialized { path, created } => {
            let verb = if *created { "Created" } else { "Kept" };
            format!("{verb} {}", safe::one_line(&path.to_string_lossy()))
        }
        MemdOutcome::Text { text, .. } => text.clone(),
        MemdOutcome::Written { over_budget: true, .. } => {
            "Written, and the file is over its budget: see `pmb memd clean --dry-run`.".to_owned()
        }
        MemdOutcome::Written { section, .. } => format!("Written to {}.", safe::one_line(section)),
        MemdOutcome::Searched { matches } => print::list(matches, "Nothing found.", cells),
        MemdOutcome::Cleaned { dry_run, removed, .. } => {
            let verb = if *dry_run { "Would remove" } else { "Removed" };
            let rows =
                print::list(removed, "", |one| [vec![one.reason.to_owned()], cells(&one.entry)].concat());
            format!("{verb} {}.\n{rows}", count(removed.len(), "entry", "entries"))
        }
        MemdOutcome::Measured { bytes, max_bytes, entries, sections, .. } => {
            let rows = print::list(sections, "", |section| {
                vec![safe::one_line(&section.name), section.entries.to_string()]
            });
            format!("{entries} entries, {bytes} of {max_bytes} bytes\n{rows}")
        }
    }
}

impl Memd {
    pub fn run(self, app: &App) -> Result<()> {
        let only = |action| ops::Memd { action, ..Default::default() };
        let operation = match self {
            Self::Init => only(Action::Init),
            Self::Read { section } => ops::Memd { section, ..only(Action::Read) },
            Self::Write { section, text, overwrite } => {
                ops::Memd { section: Some(section), text, overwrite, ..only(Action::Write) }
            }
            Self::Search { query } => ops::Memd { text: query.join(" "), ..only(Action::Search) },
            Self::Clean { dry_run } => ops::Memd { dry_run, ..only(Action::Clean) },
            Self::Stats => only(Action::Stats),
        };
        app.call(operation, render)
    }
}
