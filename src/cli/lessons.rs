//! `lessons`.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::{App, print};
use crate::ops::review::{Decide, Reason, Review, Ruling};
use crate::ops::view::MemoryView;
use crate::ops::{self, Operation};
use crate::store::Access;
use crate::text::count;

#[derive(Args)]
pub struct Lessons {
    #[command(subcommand)]
    action: Option<Action>,
    /// How many
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    /// Every project's
    #[arg(short, long, visible_alias = "all", global = true)]
    all_projects: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Go through the drafts, the rules that keep being broken and those that could be global
    Review,
    /// Show how the last 30 days' sessions ended in which each lesson was shown
    Impact,
    /// Make a draft, or what an agent or import wrote, your own
    Approve { id: String },
    /// Archive a lesson or a draft
    #[command(visible_alias = "reject")]
    Retire { id: String },
    /// Give a lesson new words, and start its counts over
    Reword {
        id: String,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Deny the commands and edits that break it
    Enforce {
        id: String,
        /// Only advise again
        #[arg(long)]
        off: bool,
    },
    /// Make it hold in every project, and archive its copies
    #[command(visible_alias = "global")]
    Promote { id: String },
}

fn decide(app: &App, id: String, ruling: Ruling) -> Result<()> {
    let done = match ruling {
        Ruling::Approve => "Approved",
        Ruling::Retire => "Retired (`pmb restore ID` undoes that)",
        Ruling::Reword(_) => "Reworded",
        Ruling::Enforce(true) => {
            "Enforced (only a command or file that it bans by name is denied; try `pmb guard COMMAND`)"
        }
        Ruling::Enforce(false) => "No longer enforced",
        Ruling::Promote => "Global now",
    };
    app.call(Decide { id, ruling }, |view| {
        format!("{done}: {}  {}", print::short_id(&view.memory.ulid), print::excerpt(&view.memory.text))
    })
}

fn choices(view: &MemoryView) -> &'static [&'static str] {
    match view.text("reason").parse() {
        Ok(Reason::Draft) => &["approve", "reword", "retire"],
        Ok(Reason::Reversed) => &["retire", "reword"],
        Ok(Reason::Broken) => &["enforce", "reword", "retire"],
        _ => &["promote"],
    }
}

fn review(app: &App, all_projects: bool) -> Result<()> {
    if app.json || !print::can_ask() {
        return app.call(Review { all_projects }, |waiting| {
            print::memories(waiting, "Nothing waits for review.", |view| {
                vec![view.text("reason").to_owned(), format!("pmb lessons {}", choices(view).join("|"))]
            })
        });
    }
    for view in (Review { all_projects }).run(&app.context(Access::Read)?)? {
        print::text(&format!(
            "\n{}, {}: {}",
            view.text("reason"),
            print::project(&view),
            print::excerpt(&view.memory.text)
        ))?;
        let Some(answer) = print::ask(&format!("{}, or Enter to leave it:", choices(&view).join(", ")))
        else {
            break;
        };
        let ruling = match choices(&view).iter().find(|choice| {
            !answer.is_empty() && choice.starts_with(&answer) && answer != "r" && answer != "re"
        }) {
            Some(&"approve") => Ruling::Approve,
            Some(&"enforce") => Ruling::Enforce(true),
            Some(&"retire") => Ruling::Retire,
            Some(&"promote") => Ruling::Promote,
            Some(_) => Ruling::Reword(
                print::ask("New words:").filter(|text| !text.is_empty()).unwrap_or(view.memory.text),
            ),
            None => continue,
        };
        decide(app, view.memory.ulid, ruling)?;
    }
    print::text("Nothing more waits for review.")
}

fn list(app: &App, all_projects: bool, limit: usize) -> Result<()> {
    let waiting = Review { all_projects }.run(&app.context(Access::Read)?)?.len();
    app.call(ops::lessons::Lessons { all_projects, limit }, |lessons| {
        let list = print::memories(lessons, "No lessons here. Add one with `pmb learn \"…\"`.", |view| {
            let state = if view.memory.is_enforced() { "ENFORCED" } else { view.text("state") };
            [
                &[state.to_owned()],
                &["shown", "followed", "ignored"].map(|name| format!("{name} {}", view.fields[name]))[..],
            ]
            .concat()
        });
        let hint = (waiting > 0).then(|| {
            format!("{} for you: `pmb lessons review`", count(waiting, "lesson waits", "lessons wait"))
        });
        format!("{list}\n{}", hint.unwrap_or_default())
    })
}

impl Lessons {
    pub fn run(self, app: &App) -> Result<()> {
        match self.action {
            None => list(app, self.all_projects, self.limit),
            Some(Action::Review) => review(app, self.all_projects),
            Some(Action::Impact) => app.call_plain(
                ops::Effect::Read,
                |context| ops::research::lesson_impact(context, 30),
                |impact| {
                    let rows = impact["lessons"].as_array().into_iter().flatten().map(|lesson| {
                        vec![
                            crate::text::count(
                                lesson["n"].as_u64().unwrap_or(0) as usize,
                                "session",
                                "sessions",
                            ),
                            format!("success {}", lesson["success_rate"]),
                            print::plain(&lesson["content"]),
                        ]
                    });
                    format!(
                        "{}\nAll {} sessions: success {}. {}",
                        print::table(rows),
                        impact["n_outcome_turns"],
                        impact["baseline_success_rate"],
                        print::plain(&impact["caveat"])
                    )
                },
            ),
            Some(Action::Approve { id }) => decide(app, id, Ruling::Approve),
            Some(Action::Retire { id }) => decide(app, id, Ruling::Retire),
            Some(Action::Reword { id, text }) => decide(app, id, Ruling::Reword(text.join(" "))),
            Some(Action::Enforce { id, off }) => decide(app, id, Ruling::Enforce(!off)),
            Some(Action::Promote { id }) => decide(app, id, Ruling::Promote),
        }
    }
}
