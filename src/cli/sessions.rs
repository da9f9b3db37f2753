//! `sessions`, `timeline` and `prune`.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::{App, print};
use crate::ops::sessions as ops;
use crate::ops::view::MemoryView;
use crate::session::summary::{Ending, Summary};
use crate::text::count;

#[derive(Args)]
pub struct Sessions {
    #[command(subcommand)]
    action: Option<Action>,
    /// How many
    #[arg(short = 'n', long, default_value_t = 20, global = true)]
    limit: usize,
    /// Every project's
    #[arg(short, long, visible_alias = "all", global = true)]
    all_projects: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List the sessions, newest first (the default)
    List,
    /// Show a session's summary
    Show { id: String },
    /// Print a page of the conversation as it was before its last compaction
    Checkpoint {
        /// [default: the latest in this project]
        id: Option<String>,
        /// From 1; -1 is the last
        #[arg(long, allow_negative_numbers = true)]
        page: Option<i64>,
    },
    /// Change a summary, which pmb then leaves alone
    Edit {
        id: String,
        #[arg(long, visible_alias = "summary")]
        text: Option<String>,
        /// success, partial or abandoned
        #[arg(long)]
        outcome: Option<Ending>,
        #[arg(long, value_delimiter = ',')]
        topics: Vec<String>,
    },
    /// Archive a session's summary, and delete its checkpoint
    Delete { id: String },
}

fn list(sessions: &[MemoryView], if_none: &str) -> String {
    let row = |view: &MemoryView| {
        let title = Some(view.text("request"))
            .filter(|_| view.text("source") == "session")
            .unwrap_or(&view.memory.text);
        let id = print::short_id(&view.memory.ulid);
        [
            id,
            view.text("date"),
            view.text("outcome"),
            &print::project(view),
            view.text("branch"),
            &print::excerpt(title),
        ]
        .map(str::to_owned)
        .to_vec()
    };
    if sessions.is_empty() { if_none.to_owned() } else { print::table(sessions.iter().map(row)) }
}

fn details(view: &MemoryView) -> String {
    let summary = Summary::of(&view.memory);
    let pages = view
        .fields
        .get("checkpoint")
        .and_then(|kept| kept["pages"].as_u64())
        .map(|pages| count(pages as usize, "page", "pages"));
    let fields = ["session", "date", "host", "project", "branch", "outcome"]
        .map(|name| (name, view.text(name).to_owned()));
    let lists = [
        ("technologies", &summary.technologies),
        ("topics", &summary.topics),
        ("decisions", &summary.decisions),
        ("solved", &summary.problems_solved),
    ];
    let lists = lists.into_iter().filter(|(_, items)| {
        items.iter().any(|item| !view.memory.text.contains(item))
            || items.iter().all(|item| !item.contains(' '))
    });
    let rows = fields
        .into_iter()
        .chain(lists.map(|(name, items)| (name, items.join(", "))))
        .chain([("checkpoint", pages.unwrap_or_default())]);
    let rows = rows.filter(|(_, value)| !value.is_empty()).map(|(name, value)| vec![name.to_owned(), value]);
    let snippets: String = summary
        .snippets
        .iter()
        .map(|snippet| format!("\n{}\n```{}\n{}\n```\n", snippet.path, snippet.language, snippet.code))
        .collect();
    format!("{}\n\n{}\n{snippets}", view.memory.text, print::table(rows))
}

impl Sessions {
    pub fn run(self, app: &App) -> Result<()> {
        match self.action.unwrap_or(Action::List) {
            Action::List => app.call(ops::ListSessions { limit: self.limit, all_projects: self.all_projects }, |sessions| {
                list(sessions, "No sessions here. `pmb import claude-code` and `pmb import codex` bring in past ones.")
            }),
            Action::Show { id } => app.call(ops::ShowSession { session: id }, details),
            Action::Checkpoint { id, page } => app.call(ops::LoadCheckpoint { session: id, page }, |page| {
                format!("{}(page {} of {})", page["text"].as_str().unwrap_or_default(), page["page"], page["pages"])
            }),
            Action::Edit { id, text, outcome, topics } => app.call(ops::EditSession { session: id, text, outcome, topics }, details),
            Action::Delete { id } => app.call(ops::DeleteSession(id), |view| format!("Deleted. `pmb restore {}` brings the summary back.", print::short_id(&view.memory.ulid))),
        }
    }
}

#[derive(Args)]
pub struct Timeline {
    /// Only the last days
    #[arg(short, long)]
    days: Option<u32>,
    /// How many
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    /// Every project's
    #[arg(short, long, visible_alias = "all")]
    all_projects: bool,
}

impl Timeline {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(
            ops::Timeline { days: self.days, limit: self.limit, all_projects: self.all_projects },
            |memories| {
                let days = memories.chunk_by(|a, b| a.text("date") == b.text("date")).map(|day| {
                    let columns = |view: &MemoryView| {
                        vec![view.text("time").to_owned(), view.memory.kind.to_string(), print::project(view)]
                    };
                    format!("{}\n{}\n\n", day[0].text("date"), print::memories(day, "", columns))
                });
                if memories.is_empty() { "Nothing has happened here yet.".to_owned() } else { days.collect() }
            },
        )
    }
}

#[derive(Args)]
pub struct Prune {
    /// Those that ended more than this many days ago
    #[arg(long, value_name = "DAYS", visible_alias = "max-age", required_unless_present = "keep")]
    older_than: Option<u32>,
    /// All but this many of the latest
    #[arg(long, value_name = "N", visible_alias = "max-sessions")]
    keep: Option<usize>,
    /// In every project, not just this one
    #[arg(short, long, visible_alias = "all")]
    all_projects: bool,
    /// List them and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Prune {
    pub fn run(self, app: &App) -> Result<()> {
        let Self { older_than, keep, all_projects, dry_run } = self;
        app.call(ops::Prune { older_than_days: older_than, keep, all_projects, dry_run }, |sessions| {
            format!(
                "{} {}.\n{}",
                if dry_run { "Would delete" } else { "Deleted" },
                count(sessions.len(), "session", "sessions"),
                list(sessions, "")
            )
        })
    }
}
