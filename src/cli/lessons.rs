//! `lessons`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::forget::{UNDO, accepts_withdrawing, report};
use super::{App, print};
use crate::guard::Denials;
use crate::model::Kind;
use crate::ops::Operation;
use crate::ops::lessons::impact::{Impact, LessonImpact};
use crate::ops::lessons::review::{Decide, Reason, Retirable, RetireAll, Review, Ruling};
use crate::ops::lessons::{backlog::Backlog, find};
use crate::store::Access;
use crate::text::{count, safe};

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
    /// Archive lessons or drafts, by id or in bulk. In bulk, enforced rules stay
    #[command(visible_alias = "reject")]
    Retire(Retire),
    /// List the captures that pmb no longer injects because they state nothing lasting, and retire them
    Sweep {
        /// Do not ask; without it, they are only listed
        #[arg(short, long)]
        yes: bool,
    },
    /// List the drafts, the notes without cues and the past sessions that wait for the agent's /backlog command
    Backlog,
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
    /// Write your rules into a marked block of AGENTS.md or another rules file, after showing the diff
    Publish(super::publish::Publish),
}

#[derive(Args)]
struct Retire {
    #[arg(required_unless_present_any = ["kinds", "source", "drafts"], conflicts_with_all = ["kinds", "source", "drafts"])]
    ids: Vec<String>,
    /// Those of this kind; may be repeated [default: lesson, failure]
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// Those from this source, such as prompt or mcp
    #[arg(long)]
    source: Option<String>,
    /// Only drafts
    #[arg(long)]
    drafts: bool,
    /// Do not ask; without it, what is chosen by these flags is only listed
    #[arg(short, long)]
    yes: bool,
}

fn retire_all(app: &App, ids: Vec<String>, has_agreed: bool) -> Result<()> {
    if !accepts_withdrawing(app, &ids, has_agreed)? {
        return Ok(());
    }
    app.call(RetireAll(ids), |retired| report("Retired", retired.iter().map(|archived| &archived.view), UNDO))
}

fn retire_chosen(app: &App, choice: Retirable, is_confirmed: bool) -> Result<()> {
    let found = choice.run(&app.context(Access::Read)?)?;
    if !is_confirmed || found.is_empty() {
        let hint = " --yes does it, and `pmb lessons approve ID` keeps one.";
        app.print(&found, |found| report("Would retire", found, hint))?;
        if found.is_empty() || app.json || !print::confirm("Do it now?") {
            return Ok(());
        }
    }
    retire_all(app, found.into_iter().map(|view| view.memory.ulid).collect(), is_confirmed)
}

fn backlog(app: &App, limit: usize) -> Result<()> {
    app.call(Backlog { limit }, |batch| {
        let mut rows = Vec::new();
        for (what, items) in [("draft", &batch.drafts), ("no cues", &batch.without_cues)] {
            rows.extend(
                items
                    .iter()
                    .map(|item| vec![item.id.clone(), what.to_owned(), print::excerpt(&item.content)]),
            );
        }
        let mut lines = Vec::new();
        let total = rows.len() + batch.remaining;
        if total > 0 {
            lines.push(print::table(rows));
            lines.push(format!("{total} in all. Type /backlog in your agent, or set scribe.backend."));
        }
        if let Some(past) = &batch.past {
            lines.push(format!(
                "Up to {} to read for decisions and dead ends, from {} back. Type /backlog in your agent, or set \
                scribe.backend and scribe.conversations.",
                count(past.older_sessions + 1, "past session", "past sessions"),
                past.past_session.date
            ));
        }
        if lines.is_empty() { "Nothing waits.".to_owned() } else { lines.join("\n") }
    })
}

fn decide(app: &App, id: String, ruling: Ruling) -> Result<()> {
    if matches!(ruling, Ruling::Retire | Ruling::Promote)
        && !accepts_withdrawing(app, std::slice::from_ref(&id), false)?
    {
        return Ok(());
    }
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
    let enforces = matches!(ruling, Ruling::Enforce(true));
    app.call(Decide { id, ruling }, |view| {
        let denials = Denials::of(&view.memory.text);
        if enforces && denials.is_empty() {
            print::warn(&denials.to_string());
        }
        format!("{done}: {}  {}", print::short_id(&view.memory.ulid), print::excerpt(&view.memory.text))
    })
}

fn choices(reason: Reason) -> &'static [&'static str] {
    match reason {
        Reason::Draft => &["approve", "reword", "retire"],
        Reason::Proposed | Reason::Junk => &["retire", "approve"],
        Reason::Reversed => &["retire", "reword"],
        Reason::Broken => &["enforce", "reword", "retire"],
        Reason::Shared => &["promote"],
    }
}

fn review(app: &App, all_projects: bool) -> Result<()> {
    if app.json || !print::can_ask() {
        return app.call(Review { all_projects }, |waiting| {
            print::list(waiting, "Nothing waits for review.", |one| {
                let middle =
                    vec![one.reason.to_string(), format!("pmb lessons {}", choices(one.reason).join("|"))];
                print::memory_row(&one.view, middle, None)
            })
        });
    }
    for waiting in (Review { all_projects }).run(&app.context(Access::Read)?)? {
        let view = waiting.view;
        print::text(&format!(
            "\n{}, {}: {}",
            waiting.reason,
            print::project(&view),
            print::excerpt(&view.memory.text)
        ))?;
        if let Some(proposal) = &waiting.proposal {
            print::text(&format!("The newer one: {}", print::excerpt(proposal)))?;
        }
        let Some(answer) =
            print::ask(&format!("{}, or Enter to leave it:", choices(waiting.reason).join(", ")))
        else {
            break;
        };
        let ruling = match choices(waiting.reason).iter().find(|choice| {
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
    app.call(find::Lessons { all_projects, limit }, |lessons| {
        let list = print::list(lessons, "No lessons here. Add one with `pmb learn \"…\"`.", |lesson| {
            let state = if lesson.view.enforced { "ENFORCED" } else { lesson.state.name() };
            let middle = vec![
                state.to_owned(),
                format!("shown {}", lesson.shown),
                format!("followed {}", lesson.followed),
                format!("ignored {}", lesson.ignored),
            ];
            print::memory_row(&lesson.view, middle, None)
        });
        let hint = (waiting > 0).then(|| {
            format!("{} for you: `pmb lessons review`", count(waiting, "lesson waits", "lessons wait"))
        });
        format!("{list}\n{}", hint.unwrap_or_default())
    })
}

/// Rates are printed as JSON has them, so a missing one reads `null`.
fn impact(impact: &Impact) -> String {
    let rows = impact.lessons.iter().map(|lesson| {
        vec![
            count(lesson.n, "session", "sessions"),
            format!("success {}", json!(lesson.success_rate)),
            safe::one_line(&lesson.content),
        ]
    });
    format!(
        "{}\nAll {} sessions: success {}. {}",
        print::table(rows),
        impact.n_outcome_turns,
        json!(impact.baseline_success_rate),
        impact.caveat
    )
}

impl Lessons {
    pub fn run(self, app: &App) -> Result<()> {
        let everything = Retirable { all_projects: self.all_projects, ..Retirable::default() };
        match self.action {
            None => list(app, self.all_projects, self.limit),
            Some(Action::Review) => review(app, self.all_projects),
            Some(Action::Impact) => app.call(LessonImpact { window_days: 30 }, impact),
            Some(Action::Approve { id }) => decide(app, id, Ruling::Approve),
            Some(Action::Retire(Retire { mut ids, .. })) if ids.len() == 1 => {
                decide(app, ids.remove(0), Ruling::Retire)
            }
            Some(Action::Retire(Retire { ids, yes, .. })) if !ids.is_empty() => retire_all(app, ids, yes),
            Some(Action::Retire(Retire { kinds, source, drafts, yes, .. })) => {
                retire_chosen(app, Retirable { kinds, source, only_drafts: drafts, ..everything }, yes)
            }
            Some(Action::Sweep { yes }) => {
                retire_chosen(app, Retirable { only_junk: true, ..everything }, yes)
            }
            Some(Action::Backlog) => backlog(app, self.limit),
            Some(Action::Reword { id, text }) => decide(app, id, Ruling::Reword(text.join(" "))),
            Some(Action::Enforce { id, off }) => decide(app, id, Ruling::Enforce(!off)),
            Some(Action::Promote { id }) => decide(app, id, Ruling::Promote),
            Some(Action::Publish(_)) if self.all_projects => {
                anyhow::bail!("a repository gets only its own project's rules; leave --all-projects out")
            }
            Some(Action::Publish(publish)) => publish.run(app),
        }
    }
}
