//! `index`.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::{App, import, print};
use crate::ingest::sink::Report;
use crate::ingest::tracker::Options;
use crate::ops::sources::commits::IndexHistory;
use crate::ops::sources::documents::IndexDocuments;
use crate::ops::sources::project::{IndexFolder, MAX_COMMITS};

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
        #[arg(long, default_value_t = MAX_COMMITS, value_name = "N")]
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
        #[arg(long, default_value_t = MAX_COMMITS, value_name = "N")]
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
        let options = Options { force, dry_run, importance, progress, ..Options::QUIET };
        let describe = |report: &Report| {
            bar.finish_and_clear();
            import::describe(report, dry_run)
        };
        match source {
            Source::Project { path, max_files, commits } => {
                app.call(IndexFolder { path, max_files, max_commits: commits, options }, |done| {
                    format!(
                        "Files: {} read, {} unchanged, {} left out, {} gone. New commits: {}. Memories: {}",
                        done.n_indexed,
                        done.n_skipped,
                        done.n_low_signal_skipped,
                        done.n_retired,
                        done.n_commits,
                        describe(&done.memories)
                    )
                })
            }
            Source::Pdf { path, recurse } => app.call(IndexDocuments { path, recurse, options }, |done| {
                format!("Unchanged files: {}. Passages: {}", done.n_unchanged, describe(&done.memories))
            }),
            Source::History { commits } => app
                .call(IndexHistory { since: None, max_commits: commits, dry_run }, |done| {
                    format!("Commits: {} new, {} known.", done.captured, done.skipped_existing)
                }),
        }
    }
}
