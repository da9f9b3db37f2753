//! `memd`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::Value;

use super::{App, print};
use crate::ops::memd::{self as ops, Action};
use crate::text::count;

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

fn rows(list: &Value, columns: &[&str]) -> String {
    print::table(
        list.as_array()
            .into_iter()
            .flatten()
            .map(|row| columns.iter().map(|name| print::plain(&row[name])).collect()),
    )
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
        let action = operation.action;
        app.call(operation, |done| match action {
            Action::Init => format!(
                "{} {}",
                if done["created"] == true { "Created" } else { "Kept" },
                print::plain(&done["path"])
            ),
            Action::Read => done["text"].as_str().unwrap_or_default().to_owned(),
            Action::Write if done["over_budget"] == true => {
                "Written, and the file is over its budget: see `pmb memd clean --dry-run`.".to_owned()
            }
            Action::Write => format!("Written to {}.", print::plain(&done["section"])),
            Action::Search if done["matches"][0].is_null() => "Nothing found.".to_owned(),
            Action::Search => rows(&done["matches"], &["section", "text"]),
            Action::Clean => {
                let entries = count(done["removed"].as_array().map_or(0, Vec::len), "entry", "entries");
                format!(
                    "{} {entries}.\n{}",
                    if done["dry_run"] == true { "Would remove" } else { "Removed" },
                    rows(&done["removed"], &["reason", "section", "text"])
                )
            }
            Action::Stats => format!(
                "{} entries, {} of {} bytes\n{}",
                done["entries"],
                done["bytes"],
                done["max_bytes"],
                rows(&done["sections"], &["name", "entries"])
            ),
        })
    }
}
