//! `consolidate`, `profile`, `compact`, `remind` and `notify`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use indicatif::HumanBytes;
use serde_json::{Value, json};

use super::{App, print};
use crate::config::keys;
use crate::model::Kind;
use crate::ops::{Effect, forget, tidy};
use crate::reminders;
use crate::store::Access;
use crate::tidy::consolidate;

#[derive(Subcommand)]
pub enum Tidy {
    /// File new notes, merge related ones, expire old drafts, and update the profile and the evidence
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

fn effect(dry_run: bool) -> Effect {
    if dry_run { Effect::Read } else { Effect::Write }
}

fn describe(done: &Value) -> String {
    if let Some(count) = done["restored"].as_u64() {
        return format!("Undone. Memories changed back: {count}.");
    }
    done["llm_problem"].as_str().inspect(|problem| print::warn(&format!("the rules stood in for {problem}")));
    let merges = done["merged"].as_array().map_or(&[][..], Vec::as_slice);
    let mut lines: Vec<String> = merges
        .iter()
        .map(|merge| format!("Merged: {}", print::excerpt(&print::plain(&merge["text"]))))
        .collect();
    lines.push(format!(
        "{}Processed {}, organized {}, merges {}, expired {}, evidence {}, reflections {}.{}",
        if done["dry_run"] == true { "Dry run. " } else { "" },
        done["processed"],
        done["organized"],
        merges.len(),
        done["expired"],
        done["evidence"],
        done["reflections"],
        if done["profile_changed"] == true { " The profile changes." } else { "" }
    ));
    lines.join("\n")
}

impl Consolidate {
    fn run(self, app: &App) -> Result<()> {
        let mut context = app.context(effect(self.dry_run).access())?;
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
            given
                .map(|text| spec.parse(&text))
                .transpose()?
                .into_iter()
                .for_each(|value| context.engine.config.try_out(spec, value));
        }
        if self.if_due && !consolidate::is_due(&context.engine)? {
            return app.print(&json!({"due": false}), |_| "It is not due yet.".to_owned());
        }
        let done = tidy::consolidate(&context, self.dry_run, self.undo)?;
        (!self.dry_run).then(|| super::index_after_write(&context.engine));
        app.print(&done, describe)
    }
}

impl Remind {
    fn run(self, app: &App) -> Result<()> {
        let row = |reminder: &Value| {
            let state = if reminder["due"] == true { "due" } else { "" };
            let (id, [when, text]) = (
                print::plain(&reminder["ulid"]),
                ["when", "content"].map(|name| print::excerpt(&print::plain(&reminder[name]))),
            );
            vec![print::short_id(&id).to_owned(), when, state.to_owned(), text]
        };
        match (self.at, self.done) {
            (Some(at), _) => {
                let project = if self.global { "~" } else { "" }.to_owned();
                let set = |context: &_| tidy::remind(context, self.text.join(" "), at, project);
                app.call_plain(Effect::Write, set, |reminder| print::table([row(reminder)]))
            }
            (None, Some(id)) => {
                let kind = app.context(Access::Read)?.engine.store()?.memory_named(&id)?.kind;
                ensure!(kind == Kind::Reminder, "{id} is a {kind}, not a reminder");
                app.call(forget::Forget(vec![id]), |_| "Done.".to_owned())
            }
            (None, None) => app.call_plain(
                Effect::Read,
                |context| tidy::list_reminders(context, true),
                |all| match all.as_array() {
                    Some(all) if !all.is_empty() => print::table(all.iter().map(row)),
                    _ => "No reminders. Set one with: pmb remind \"…\" --at \"friday 9am\"".to_owned(),
                },
            ),
        }
    }
}

impl Tidy {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Consolidate(consolidate) => consolidate.run(app),
            Self::Remind(remind) => remind.run(app),
            Self::Profile => app.call_plain(Effect::Read, tidy::user_profile, |profile| profile["content"].as_str().unwrap_or_default().to_owned()),
            Self::Notify => {
                let shown = |context: &crate::ops::Context| Ok(json!({"notified": reminders::notify(&context.engine)?.len()}));
                app.call_plain(Effect::Write, shown, |done| format!("Reminders shown: {}.", done["notified"]))
            }
            Self::Compact { age, dry_run } => app.call_plain(effect(dry_run), |context| tidy::compact_storage(context, dry_run, age), |done| {
                let [before, after] = ["main_size_before", "main_size_after"].map(|name| HumanBytes(done[name].as_u64().unwrap_or(0)));
                let [archived, checkpoints, passages] = ["moved_to_cold", "checkpoints_deleted", "passages_deleted"].map(|name| &done[name]);
                let deleted = format!("the old journal, {checkpoints} checkpoints, {passages} outdated passages");
                match dry_run {
                    true => format!("Would archive: {archived}. Would delete: {deleted}. The store is {before}."),
                    false => format!("Archived: {archived}. Deleted: {deleted}. The store was {before}, and is {after}."),
                }
            }),
        }
    }
}
