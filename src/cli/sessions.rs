//! `sessions` and `timeline`.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::{App, print};
use crate::ops::sessions::checkpoints::LoadCheckpoint;
use crate::ops::sessions::summaries::{self as ops, SessionView};
use crate::ops::sessions::timeline::{self, TimelineEntry};
use crate::session::summary::{Ending, Summary};
use crate::store::Checkpoint;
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

pub fn list(sessions: &[SessionView], if_none: &str) -> String {
    print::list(sessions, if_none, |session| {
        let view = &session.view;
        let title = if view.source.as_deref() == Some("session") { &session.request } else { &view.content };
        vec![
            print::short_id(&view.ulid).to_owned(),
            view.date.clone(),
            session.outcome.to_string(),
            print::project(view),
            session.branch.clone().unwrap_or_default(),
            print::excerpt(title),
        ]
    })
}

fn details(session: &SessionView, checkpoint: Option<&Checkpoint>) -> String {
    let view = &session.view;
    let summary = Summary::of(&view.memory);
    let pages = checkpoint.map(|kept| count(kept.pages as usize, "page", "pages"));
    let fields = [
        ("session", view.session.clone().unwrap_or_default()),
        ("date", view.date.clone()),
        ("host", session.host.clone().unwrap_or_default()),
        ("project", view.project.clone().unwrap_or_default()),
        ("branch", session.branch.clone().unwrap_or_default()),
        ("outcome", session.outcome.to_string()),
    ];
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
            Action::List => {
                let nothing =
                    "No sessions here. `pmb import claude-code` and `pmb import codex` bring in past ones.";
                app.call(
                    ops::ListSessions { limit: self.limit, all_projects: self.all_projects },
                    |sessions| list(sessions, nothing),
                )
            }
            Action::Show { id } => app.call(ops::ShowSession { session: id }, |shown| {
                details(&shown.summary, shown.checkpoint.as_ref())
            }),
            Action::Checkpoint { id, page } => app.call(LoadCheckpoint { session: id, page }, |page| {
                format!("{}(page {} of {})", page.text, page.page, page.pages)
            }),
            Action::Edit { id, text, outcome, topics } => app
                .call(ops::EditSession { session: id, text, outcome, topics }, |session| {
                    details(session, None)
                }),
            Action::Delete { id } => app.call(ops::DeleteSession(id), |session| {
                let id = print::short_id(&session.view.ulid);
                format!("Deleted. `pmb restore {id}` brings the summary back.")
            }),
        }
    }
}

pub const TIMELINE_LIMIT: usize = 50;

#[derive(Args)]
pub struct Timeline {
    /// Only the last days
    #[arg(short, long)]
    days: Option<u32>,
    /// How many
    #[arg(short = 'n', long, default_value_t = TIMELINE_LIMIT)]
    limit: usize,
    /// Every project's
    #[arg(short, long, visible_alias = "all")]
    all_projects: bool,
}

impl Timeline {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(
            timeline::Timeline { days: self.days, limit: self.limit, all_projects: self.all_projects },
            |memories| {
                let row = |TimelineEntry { view, time, .. }: &TimelineEntry| {
                    print::memory_row(
                        view,
                        vec![time.clone(), view.kind.to_string(), print::project(view)],
                        None,
                    )
                };
                let days = memories
                    .chunk_by(|a, b| a.view.date == b.view.date)
                    .map(|day| format!("{}\n{}\n\n", day[0].view.date, print::list(day, "", row)));
                if memories.is_empty() { "Nothing has happened here yet.".to_owned() } else { days.collect() }
            },
        )
    }
}
