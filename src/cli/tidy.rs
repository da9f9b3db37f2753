//! `consolidate`, `profile`, `compact`, `remind` and `notify`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use indicatif::HumanBytes;
use serde_json::json;

use super::{App, print};
use crate::chores::compact::Compacted;
use crate::config::keys;
use crate::model::Kind;
use crate::ops::Operation;
use crate::ops::memories::reminders::{self, ListReminders, Notify, ReminderView};
use crate::ops::memories::{forget, profile::UserProfile};
use crate::ops::workspace::upkeep::{self, CompactStorage, Consolidation};
use crate::store::Access;
use crate::tidy::consolidate;

#[derive(Subcommand)]
pub enum Tidy {
    /// File new notes, propose to join related ones, expire old drafts, and update the profile and the evidence
    Consolidate(Consolidate),
    /// Show the profile of you that `consolidate` keeps
    Profile,
    /// Archive old events, delete the old journal and checkpoints, and shrink the store
    Compact {
        /// Delete the journal events and checkpoints that are older than this [default: journal.keep_days]
        #[arg(long, value_name = "DAYS")]
        age: Option<u32>,
        /// Count and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Set a reminder, or list them
    #[command(visible_alias = "reminders")]
    Remind(Remind),
    /// Show the reminders that have come due as desktop notifications, once each
    Notify,
}

#[derive(Args)]
pub struct Consolidate {
    /// Show what the rules would do, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the latest run back
    #[arg(long, conflicts_with_all = ["dry_run", "if_due"])]
    undo: bool,
    /// Only if consolidate.interval_hours have passed
    #[arg(long)]
    if_due: bool,
    /// In place of consolidate.backend
    #[arg(long)]
    backend: Option<String>,
    /// In place of llm.model
    #[arg(long)]
    model: Option<String>,
    /// In place of consolidate.threshold
    #[arg(long)]
    threshold: Option<String>,
}

#[derive(Args)]
pub struct Remind {
    #[arg(requires = "at")]
    text: Vec<String>,
    /// Such as "friday 9am", "in 2 hours" or "2027-03-01 14:00"
    #[arg(long, requires = "text")]
    at: Option<String>,
    /// Show it in every project
    #[arg(short, long, requires = "text")]
    global: bool,
    /// End this one
    #[arg(long, value_name = "ID", conflicts_with = "text")]
    done: Option<String>,
}

fn describe(outcome: &Consolidation) -> String {
    let done = match outcome {
        Consolidation::Undone { restored } => return format!("Undone. Memories changed back: {restored}."),
        Consolidation::Done(report) => report,
    };
    if let Some(problem) = &done.llm_problem {
        print::warn(&format!("the rules stood in for {problem}"));
    }
    let mut lines: Vec<String> =
        done.merged.iter().map(|merge| format!("Proposed: {}", print::excerpt(&merge.text))).collect();
    if !done.merged.is_empty() && !done.dry_run {
        lines.push(
            "Each is a draft in `pmb lessons review`; its sources stay until you approve it.".to_owned(),
        );
    }
    lines.push(format!(
        "{}Processed {}, organized {}, merges {}, expired {}, evidence {}, reflections {}.{}",
        if done.dry_run { "Dry run. " } else { "" },
        done.processed,
        done.organized,
        done.merged.len(),
        done.expired,
        done.evidence,
        done.reflections,
        if done.profile_changed { " The profile changes." } else { "" }
    ));
    lines.join("\n")
}

fn describe_compaction(done: &Compacted) -> String {
    let [before, after] = [done.main_size_before, done.main_size_after].map(HumanBytes);
    let archived = done.moved_to_cold;
    let deleted = format!(
        "the old journal, {} checkpoints, {} outdated passages",
        done.checkpoints_deleted, done.passages_deleted
    );
    if done.dry_run {
        format!("Would archive: {archived}. Would delete: {deleted}. The store is {before}.")
    } else {
        format!("Archived: {archived}. Deleted: {deleted}. The store was {before}, and is {after}.")
    }
}

impl Consolidate {
    fn run(self, app: &App) -> Result<()> {
        let operation = upkeep::Consolidate { dry_run: self.dry_run, undo: self.undo };
        let mut context = app.context(operation.effect().access())?;
        // pmb-ai spells a back end without its prefix.
        let backend = self
            .backend
            .filter(|name| name != "auto")
            .map(|name| if name.contains(':') || name == "rules" { name } else { format!("llm:{name}") });
        for (spec, given) in [
            (keys::CONSOLIDATE_BACKEND.0, backend),
            (keys::LLM_MODEL.0, self.model),
            (keys::CONSOLIDATE_COSINE.0, self.threshold),
        ] {
            if let Some(text) = given {
                context.engine.config.try_out(spec, spec.parse(&text)?);
            }
        }
        if self.if_due && !consolidate::is_due(&context.engine)? {
            return app.print(&json!({"due": false}), |_| "It is not due yet.".to_owned());
        }
        let done = operation.run(&context)?;
        if !self.dry_run {
            super::index_after_write(&context.engine);
        }
        app.print(&done, describe)
    }
}

impl Remind {
    fn run(self, app: &App) -> Result<()> {
        let row = |reminder: &ReminderView| {
            let state = if reminder.due { "due" } else { "" };
            vec![
                print::short_id(&reminder.view.ulid).to_owned(),
                reminder.when.clone(),
                state.to_owned(),
                print::excerpt(&reminder.view.content),
            ]
        };
        match (self.at, self.done) {
            (Some(at), _) => {
                let project = if self.global { "~" } else { "" }.to_owned();
                app.call(reminders::Remind { text: self.text.join(" "), at, project }, |reminder| {
                    print::table([row(reminder)])
                })
            }
            (None, Some(id)) => {
                let kind = app.context(Access::Read)?.engine.store()?.memory_named(&id)?.kind;
                ensure!(kind == Kind::Reminder, "{id} is a {kind}, not a reminder");
                app.call(forget::Forget(vec![id]), |_| "Done.".to_owned())
            }
            (None, None) => app.call(ListReminders { all_projects: true }, |all| {
                print::list(all, "No reminders. Set one with: pmb remind \"…\" --at \"friday 9am\"", row)
            }),
        }
    }
}

impl Tidy {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Consolidate(consolidate) => consolidate.run(app),
            Self::Remind(remind) => remind.run(app),
            Self::Profile => app.call(UserProfile {}, |profile| profile.content.clone()),
            Self::Notify => app.call(Notify, |done| format!("Reminders shown: {}.", done.notified)),
            Self::Compact { age, dry_run } => {
                app.call(CompactStorage { dry_run, age_days: age }, describe_compaction)
            }
        }
    }
}
