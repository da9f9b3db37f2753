//! `index`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::Value;

use super::{App, import, print};
use crate::ingest::tracker::Options;
use crate::ops::{Effect, sources};

#[derive(Args)]
pub struct Index {
    #[command(subcommand)]
    source: Source,
    /// Read what has not changed too
    #[arg(long, global = true)]
    force: bool,
    /// Count and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// From 0 to 1 [default: 0.55 for code, 0.6 for documents]
    #[arg(long, global = true)]
    importance: Option<f64>,
}

#[derive(Subcommand)]
enum Source {
    /// Files, symbols, imports, doc comments and commits, honouring ignore files
    Project {
        #[arg(default_value = ".")]
        path: String,
        #[arg(long, default_value_t = 20_000, value_name = "N")]
        max_files: usize,
        #[arg(long, default_value_t = sources::MAX_COMMITS, value_name = "N")]
        commits: usize,
    },
    /// The text of a PDF or picture, or of those in a folder, by page
    Pdf {
        path: String,
        /// In subfolders too
        #[arg(short, long)]
        recurse: bool,
    },
    /// The latest commits alone
    History {
        #[arg(long, default_value_t = sources::MAX_COMMITS, value_name = "N")]
        commits: usize,
    },
}

impl Index {
    pub fn run(self, app: &App) -> Result<()> {
        let Self { source, force, dry_run, importance } = self;
        anyhow::ensure!(
            !matches!(source, Source::History { .. }) || (!force && importance.is_none()),
            "commits never change and have one importance; leave --force and --importance out"
        );
        let bar = print::progress(String::new(), "{human_pos} files, {wide_msg}");
        let progress = &|name: &str| {
            bar.set_message(print::excerpt(name));
            bar.inc(1);
        };
        let options = &Options { force, dry_run, importance, progress, ..Options::QUIET };
        let memories = |done: &Value| {
            bar.finish_and_clear();
            import::describe(&serde_json::from_value(done["memories"].clone()).unwrap_or_default(), dry_run)
        };
        app.call_plain(
            if dry_run { Effect::Read } else { Effect::Write },
            |context| match &source {
                Source::Project { path, max_files, commits } => {
                    sources::index_project_with(context, path, (*max_files, *commits), options)
                }
                Source::Pdf { path, recurse } => sources::index_pdf_with(context, path, *recurse, options),
                Source::History { commits } => sources::index_history(context, None, *commits, dry_run),
            },
            |done| match source {
                Source::Project { .. } => format!(
                    "Files: {} read, {} unchanged, {} left out, {} gone. New commits: {}. Memories: {}",
                    done["n_indexed"],
                    done["n_skipped"],
                    done["n_low_signal_skipped"],
                    done["n_retired"],
                    done["n_commits"],
                    memories(done)
                ),
                Source::Pdf { .. } => {
                    format!("Unchanged files: {}. Passages: {}", done["n_unchanged"], memories(done))
                }
                Source::History { .. } => {
                    format!("Commits: {} new, {} known.", done["captured"], done["skipped_existing"])
                }
            },
        )
    }
}
