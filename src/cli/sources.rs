//! `index` and `compact`.

use anyhow::Result;
use clap::{Args, Subcommand};
use indicatif::HumanBytes;

use super::{App, print};
use crate::ingest::code::Options;
use crate::ops::{Effect, sources, workspace};

#[derive(Args)]
pub struct Common {
    /// Read what has not changed too
    #[arg(long)]
    force: bool,
    /// Count and change nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, default_value_t = 5000, value_name = "N")]
    max_files: usize,
    /// From 0 to 1
    #[arg(long, default_value_t = 0.55)]
    importance: f64,
}

impl Common {
    fn split(self) -> (Effect, Options) {
        let Self { force, dry_run, max_files, importance } = self;
        (
            if dry_run { Effect::Read } else { Effect::Write },
            Options { force, dry_run, max_files, importance },
        )
    }
}

#[derive(Subcommand)]
pub enum Index {
    /// Each source file with its symbols and imports, honouring ignore files
    Project {
        #[arg(default_value = ".")]
        path: String,
        #[command(flatten)]
        common: Common,
    },
    /// The text of a PDF, or of those in a folder, by page
    Pdf {
        path: String,
        /// In subfolders too
        #[arg(short, long)]
        recurse: bool,
        #[command(flatten)]
        common: Common,
    },
    /// The latest 100 commits
    History,
}

impl Index {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Project { path, common } => {
                let (effect, options) = common.split();
                app.call_plain(
                    effect,
                    |context| sources::index_project_with(context, &path, &options),
                    |done| {
                        format!(
                            "Files: {} read, {} unchanged, {} left out, {} gone.",
                            done["n_indexed"],
                            done["n_skipped"],
                            done["n_low_signal_skipped"],
                            done["n_retired"]
                        )
                    },
                )
            }
            Self::Pdf { path, recurse, common } => {
                let (effect, options) = common.split();
                app.call_plain(
                    effect,
                    |context| sources::index_pdf_with(context, &path, recurse, &options),
                    |done| {
                        done["errors"]
                            .as_array()
                            .into_iter()
                            .flatten()
                            .for_each(|error| print::warn(&print::plain(error)));
                        if done["skipped"] == true {
                            "It has not changed.".to_owned()
                        } else {
                            format!("Passages read: {}.", done["n_chunks"])
                        }
                    },
                )
            }
            Self::History => app.call_plain(
                Effect::Write,
                |context| sources::sync_git(context, None),
                |done| format!("Commits: {} new, {} known.", done["captured"], done["skipped_existing"]),
            ),
        }
    }
}

#[derive(Args)]
pub struct Compact {
    /// Delete the journal events and checkpoints that are older than this
    #[arg(long, default_value_t = 30, value_name = "DAYS")]
    age: u32,
    /// Count and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Compact {
    pub fn run(self, app: &App) -> Result<()> {
        let effect = if self.dry_run { Effect::Read } else { Effect::Destructive };
        app.call_plain(effect, |context| workspace::compact_storage(context, self.dry_run, self.age), |done| {
            let [before, after] = ["main_size_before", "main_size_after"].map(|name| HumanBytes(done[name].as_u64().unwrap_or(0)));
            let mood = if self.dry_run { "Dry run. " } else { "" };
            format!("{mood}Expired memories: {}. Old checkpoints: {}. The store was {before}, and is {after}.", done["moved_to_cold"], done["checkpoints_deleted"])
        })
    }
}
