//! What the hooks would do, shown without recording anything.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{App, print};
use crate::config::keys::{self, Key};
use crate::model::Time;
use crate::ops::Context;
use crate::recall::audience::Audience;
use crate::recall::prompt;
use crate::session::handoff::tell::add_last_work;
use crate::session::restore::{self, Past};
use crate::store::Access;

/// False, with a word on stderr, where the hook itself would stay silent.
fn is_on(context: &Context, switch: Key<bool>) -> bool {
    let (engine, name) = (&context.engine, switch.0.name);
    let reason = (engine.why_off(&context.folder).map(str::to_owned))
        .or_else(|| (!engine.config.get(switch)).then(|| format!("{name} is false")));
    reason.inspect(|reason| print::warn(&format!("nothing is injected, because {reason}"))).is_none()
}

#[derive(Args)]
pub struct AutoContext {
    #[arg(allow_hyphen_values = true)]
    prompt: String,
    /// [default: auto_recall.budget_chars]
    #[arg(long, value_name = "N")]
    max_chars: Option<usize>,
}

impl AutoContext {
    pub fn run(self, app: &App) -> Result<()> {
        let context = app.context(Access::Read)?;
        let budget = self.max_chars.unwrap_or(context.engine.config.get(keys::AUTO_RECALL_BUDGET));
        let prompt = if is_on(&context, keys::AUTO_RECALL) { &self.prompt } else { "" };
        let recalled = prompt::preview(&context.engine, prompt, &context.folder, budget, add_last_work)?;
        let (text, shown) =
            (&recalled.injection.text, recalled.injection.surfaces.iter().map(|surface| &surface.ulid));
        app.print(
            &json!({"intent": recalled.intent, "context": text, "ulids": shown.collect::<Vec<_>>()}),
            |_| text.clone(),
        )
    }
}

#[derive(Args)]
pub struct SessionRestore {
    /// Also restore the project's work of the last minutes, as after a compaction
    #[arg(short, long)]
    minutes: Option<u32>,
    /// [default: session_restore.budget_chars]
    #[arg(long, value_name = "N")]
    max_chars: Option<usize>,
}

impl SessionRestore {
    pub fn run(self, app: &App) -> Result<()> {
        let context = app.context(Access::Read)?;
        let budget = self.max_chars.unwrap_or(context.engine.config.get(keys::RESTORE_BUDGET));
        let past = self.minutes.map_or(Past::Nothing, |minutes| Past::Since(Time::minutes_ago(minutes)));
        let mut text = String::new();
        if is_on(&context, keys::RESTORE) {
            text =
                restore::restore(&context.engine, &context.place("")?, &past, &Audience::default(), budget)?
                    .text;
        }
        app.print(&json!({"context": text}), |_| text.clone())
    }
}
