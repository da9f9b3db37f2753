//! `prune`.

use anyhow::Result;
use clap::Args;

use super::forget::{left_behind, report, still_in};
use super::{App, print, sessions};
use crate::ops::Operation;
use crate::ops::sessions::prune::{self, Pruned};
use crate::store::Access;
use crate::text::count;

#[derive(Args)]
pub struct Prune {
    /// Those that ended more than this many days ago
    #[arg(long, value_name = "DAYS", visible_alias = "max-age", required_unless_present_any = ["keep", "sessions"])]
    older_than: Option<u32>,
    /// All but this many of the latest
    #[arg(long, value_name = "N", visible_alias = "max-sessions")]
    keep: Option<usize>,
    /// The one that has this id; may be repeated
    #[arg(long = "session", value_name = "ID", conflicts_with_all = ["older_than", "keep", "all_projects"])]
    sessions: Vec<String>,
    /// In every project, not just this one
    #[arg(short, long, visible_alias = "all")]
    all_projects: bool,
    /// Do not ask, and also erase the fixes and drafts that came of them
    #[arg(short, long)]
    yes: bool,
    /// List them and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn describe(pruned: &Pruned, is_done: bool) -> String {
    let (deleted, erased) =
        if is_done { ("Deleted", "Erased with them") } else { ("Would delete", "Would erase with them") };
    let amount = count(pruned.summaries.len() + pruned.without_summary, "session", "sessions");
    let mut lines = vec![format!("{deleted} {amount}."), sessions::list(&pruned.summaries, "")];
    if !pruned.records.is_empty() {
        lines.push(report(erased, &pruned.records, ""));
    }
    lines.extend(pruned.team_loss.as_ref().map(ToString::to_string));
    if is_done {
        lines.extend(left_behind(&pruned.left));
    } else if !pruned.left.is_empty() {
        lines.push(report("With --yes it would also erase", &pruned.left, ""));
    }
    lines.extend(pruned.copies.iter().map(|file| still_in(file.display())));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

impl Prune {
    pub fn run(self, app: &App) -> Result<()> {
        let Self { older_than, keep, sessions, all_projects, yes, dry_run } = self;
        let mut prune = prune::Prune {
            older_than_days: older_than,
            keep,
            sessions,
            all_projects,
            dry_run,
            takes_derived: yes,
        };
        if !yes && !dry_run && !app.json && print::can_ask() {
            prune.takes_derived = true;
            let found = prune::Prune { dry_run: true, ..prune.clone() }.run(&app.context(Access::Write)?)?;
            if !found.records.is_empty() {
                print::text(&describe(&found, false))?;
                if !print::confirm("Do it now?") {
                    return Ok(());
                }
            }
        }
        app.call(prune, |pruned| describe(pruned, !dry_run))
    }
}
