//! What the hooks would do, shown without recording anything.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{App, print};
use crate::config::keys;
use crate::model::Time;
use crate::ops::memories::preview::{Preview, why_silent};
use crate::recall::audience::Audience;
use crate::session::restore::{self, Past};
use crate::store::Access;

fn tell_of_silence(reason: &str) {
    print::warn(&format!("nothing is injected, because {reason}"));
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
        let Preview { off, recalled } =
            Preview::of(&app.context(Access::Read)?, &self.prompt, self.max_chars)?;
        if let Some(reason) = off {
            tell_of_silence(&reason);
        }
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
        if let Some(reason) = why_silent(&context.engine, &context.folder, keys::RESTORE) {
            tell_of_silence(&reason);
        } else {
            text =
                restore::restore(&context.engine, &context.place("")?, &past, &Audience::default(), budget)?
                    .text;
        }
        app.print(&json!({"context": text}), |_| text.clone())
    }
}
