//! Setting, listing and showing reminders.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::model::{Kind, Memory};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::{record, reminders};

#[derive(Serialize)]
pub struct ReminderView {
    #[serde(flatten)]
    pub view: MemoryView,
    pub due_at: f64,
    /// The due time in the user's time zone.
    pub when: String,
    pub due: bool,
}

impl ReminderView {
    fn new(context: &Context, reminder: &Memory) -> Self {
        let due = reminder.due_at().unwrap_or(reminder.created_at);
        Self {
            view: MemoryView::new(context, reminder),
            due_at: due.epoch_seconds(),
            when: due.local(context.engine.zone()),
            due: reminder.is_due(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remind {
    pub text: String,
    pub at: String,
    #[serde(default)]
    pub project: String,
}

impl Operation for Remind {
    const EFFECT: Effect = Effect::Write;
    type Output = ReminderView;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { text, at, project } = self;
        let mut reminder = context.new_memory(Kind::Reminder, text, &context.own_place(&project)?);
        reminder
            .metadata
            .insert("due_at".to_owned(), json!(reminders::due_time(&at, context.engine.zone())?));
        Ok(ReminderView::new(context, &record::save(&context.engine, reminder)?.memory))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListReminders {
    #[serde(default)]
    pub all_projects: bool,
}

impl Operation for ListReminders {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<ReminderView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { all_projects } = self;
        Ok(reminders::all(&context.engine, &context.scope(all_projects)?)?
            .iter()
            .map(|reminder| ReminderView::new(context, reminder))
            .collect())
    }
}

#[derive(Serialize)]
pub struct Notified {
    pub notified: usize,
}

/// Shows the reminders that have come due as desktop notifications.
pub struct Notify;

impl Operation for Notify {
    const EFFECT: Effect = Effect::Write;
    type Output = Notified;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(Notified { notified: reminders::notify(&context.engine)?.len() })
    }
}
