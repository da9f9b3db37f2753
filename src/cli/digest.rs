//! `digest`.

use anyhow::Result;
use clap::Args;

use super::App;
use super::sessions::TIMELINE_LIMIT;
use crate::ops::sessions::digest::{self as ops, StandUp};
use crate::ops::sessions::timeline::Timeline;
use crate::recall::digest::Section;
use crate::text::count;

/// A branch lists this many of its commits, its newest. The JSON has them all.
const MAX_COMMITS: usize = 8;
const USUAL_LIMIT: usize = 10;

#[derive(Args)]
pub struct Digest {
    /// Such as yesterday, friday, 2026-02-10 or last week [default: today, or else the last day with work]
    day: Vec<String>,
    /// The last seven days
    #[arg(long, conflicts_with_all = ["day", "days"])]
    week: bool,
    /// This many days, up to today
    #[arg(short, long, conflicts_with = "day")]
    days: Option<u32>,
    /// How many items of what was done; each branch keeps one [default: 10]
    #[arg(short = 'n', long)]
    limit: Option<usize>,
    /// Every project's
    #[arg(short, long, visible_alias = "all")]
    all_projects: bool,
}

impl Digest {
    pub fn run(self, app: &App) -> Result<()> {
        // `digest` was pmb-ai's name for `timeline`, and programs that call it so still get that list.
        if app.json && self.day.is_empty() && !self.week {
            let limit = self.limit.unwrap_or(TIMELINE_LIMIT);
            return app.call(Timeline { days: self.days, limit, all_projects: self.all_projects }, |_| {
                String::new()
            });
        }
        let limit = self.limit.unwrap_or(USUAL_LIMIT);
        let day = (!self.day.is_empty()).then(|| self.day.join(" "));
        let days = if self.week { Some(7) } else { self.days };
        app.call(ops::Digest { day, days, limit, all_projects: self.all_projects }, |stand_up| {
            if !stand_up.sections.is_empty() {
                return text(stand_up);
            }
            let hint = if self.all_projects { "" } else { " `--all-projects` also looks in the others." };
            let place = if self.all_projects { "" } else { " in this project" };
            format!("No work is recorded{place} for {}.{hint}", stand_up.span)
        })
    }
}

fn text(stand_up: &StandUp) -> String {
    let mut lines = vec![stand_up.span.to_string()];
    for section in &stand_up.sections {
        let project = section.project.as_deref().unwrap_or("Outside any project");
        lines.push(match &section.branch {
            Some(branch) => format!("\n{project}, on {branch}"),
            None => format!("\n{project}"),
        });
        lines.extend(section_lines(section));
    }
    lines.join("\n")
}

fn section_lines(section: &Section) -> Vec<String> {
    let older_commits = section.commits.len().saturating_sub(MAX_COMMITS);
    let lists = [
        ("Done", &section.done[..], section.left_out, ["smaller task", "smaller tasks"]),
        (
            "Committed",
            &section.commits[older_commits..],
            older_commits,
            ["earlier commit", "earlier commits"],
        ),
        ("In progress", &section.in_progress, 0, ["", ""]),
        ("Still failing", &section.still_failing, 0, ["", ""]),
        ("Decided", &section.decisions, 0, ["", ""]),
    ];
    let mut lines = Vec::new();
    for (label, items, left_out, [one, many]) in lists.into_iter().filter(|(_, items, ..)| !items.is_empty())
    {
        lines.push(match left_out {
            0 => format!("{label}:"),
            _ => format!("{label}, besides {}:", count(left_out, one, many)),
        });
        lines.extend(items.iter().map(|item| format!("- {}", item.text)));
    }
    lines
}
