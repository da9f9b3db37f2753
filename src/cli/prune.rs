//! `prune`.

use anyhow::Result;
use clap::Args;

use super::forget::{count_turns, left_behind, report, still_in};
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
    let verb = if is_done { "Deleted" } else { "Would delete" };
    let amount = count(pruned.summaries.len(), "session", "sessions");
    format!("{verb} {amount}.\n{}", sessions::list(&pruned.summaries, ""))
}

/// Tells what goes besides the listed sessions, and what stays. This goes to stderr, since scripts read the list.
fn tell_of_the_rest(pruned: &Pruned, is_done: bool) {
    let verb = if is_done { "Also erased" } else { "Would also erase" };
    let mut lines = Vec::new();
    if pruned.without_summary > 0 {
        lines.push(format!(
            "{verb} {} without a summary.",
            count(pruned.without_summary, "session", "sessions")
        ));
    }
    if pruned.turns > 0 {
        lines.push(format!("{verb} {}.", count_turns(pruned.turns)));
    }
    if !pruned.records.is_empty() {
        lines.push(report(verb, &pruned.records, ""));
    }
    lines.extend(pruned.team_loss.as_ref().map(ToString::to_string));
    if is_done {
        lines.extend(left_behind(&pruned.left));
    } else if !pruned.left.is_empty() {
        lines.push(report("With --yes it would also erase", &pruned.left, ""));
    }
    lines.extend(pruned.copies.iter().map(|file| still_in(file.display())));
    for line in lines {
        print::warn(&line);
    }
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
            if !found.records.is_empty() || found.turns > 0 {
                print::text(&describe(&found, false))?;
                tell_of_the_rest(&found, false);
                if !print::confirm("Do it now?") {
                    return Ok(());
                }
            }
        }
        let context = app.context(Access::Write)?;
        let pruned = prune.run(&context)?;
        app.print(&pruned, |pruned| describe(pruned, !dry_run))?;
        tell_of_the_rest(&pruned, !dry_run);
        super::index_after_write(&context.engine);
        Ok(())
    }
}
