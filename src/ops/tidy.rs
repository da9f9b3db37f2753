//! Consolidation, the profile, evidence, reminders and compaction.

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::Context;
use super::view::MemoryView;
use crate::chores::compact;
use crate::model::{Kind, Memory, Scope};
use crate::record;
use crate::reminders;
use crate::store::Filter;
use crate::tidy::consolidate as tidy;

pub fn consolidate(context: &Context, dry_run: bool, undo: bool) -> Result<Value> {
    ensure!(!(dry_run && undo), "an undo has no dry run");
    Ok(if undo {
        json!({"restored": tidy::undo(&context.engine)?})
    } else {
        json!(tidy::run(&context.engine, dry_run)?)
    })
}

pub fn user_profile(context: &Context) -> Result<Value> {
    let filter = Filter {
        source: Some(tidy::PROFILE.to_owned()),
        ..Filter::new(&Scope::Project(None), &[Kind::Document])
    };
    let profile = context.engine.store()?.list(&filter, 1)?.pop();
    let profile = profile.context(
        "there is no profile yet; `pmb consolidate` makes it from global preferences and from sessions",
    )?;
    Ok(json!(MemoryView::new(context, &profile)))
}

pub fn record_evidence(context: &Context, proposal: String, accepted: bool, reason: String) -> Result<Value> {
    ensure!(!proposal.trim().is_empty(), "the proposal is empty");
    let [proposal, reason] =
        [proposal, reason].map(|text| context.engine.redactor().map(|redactor| redactor.clean(&text)));
    let memory = context.placed(tidy::evidence(&proposal?, accepted, &reason?), &context.place("")?);
    Ok(json!(MemoryView::new(context, &record::save(&context.engine, memory)?.memory)))
}

fn view(context: &Context, reminder: &Memory) -> MemoryView {
    let due = reminder.due_at().unwrap_or(reminder.created_at);
    MemoryView::new(context, reminder)
        .with("due_at", due.epoch_seconds())
        .with("when", due.local(context.engine.zone()))
        .with("due", reminder.is_due())
}

pub fn remind(context: &Context, text: String, at: String, project: String) -> Result<Value> {
    let mut reminder = context.new_memory(Kind::Reminder, text, &context.own_place(&project)?);
    reminder.metadata.insert("due_at".to_owned(), json!(reminders::due_time(&at, context.engine.zone())?));
    Ok(json!(view(context, &record::save(&context.engine, reminder)?.memory)))
}

pub fn list_reminders(context: &Context, all_projects: bool) -> Result<Value> {
    Ok(reminders::all(&context.engine, &context.scope(all_projects)?)?
        .iter()
        .map(|reminder| json!(view(context, reminder)))
        .collect())
}

pub fn compact_storage(context: &Context, dry_run: bool, age_days: Option<u32>) -> Result<Value> {
    Ok(json!(compact::compact(&context.engine, dry_run, age_days)?))
}
