//! What the hooks would do, shown without recording anything.

use std::collections::HashSet;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::{App, index_after_write, print};
use crate::config::keys::{self, Key};
use crate::model::Time;
use crate::ops::Context;
use crate::recall::prompt;
use crate::session::autowrite::{self, Decision};
use crate::session::restore::{self, Past};
use crate::session::{followcheck, turns};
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
        let recalled = prompt::recall(&context.engine, prompt, &context.folder, None, budget)?;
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
        let restore =
            || restore::restore(&context.engine, &context.place("")?, &past, None, HashSet::new(), budget);
        let text = is_on(&context, keys::RESTORE).then(restore).transpose()?.unwrap_or_default().text;
        app.print(&json!({"context": text}), |_| text.clone())
    }
}

#[derive(Args)]
pub struct OpenTurns {
    /// Show what would be recorded and record nothing
    #[arg(long)]
    dry_run: bool,
}

const NO_TURNS: &str = "No turn is open in this project: the Stop hook has dealt with them all.";

impl OpenTurns {
    fn open(&self, app: &App) -> Result<(Context, Vec<turns::Turn>)> {
        let context = app.context(if self.dry_run { Access::Read } else { Access::Write })?;
        let (store, here) = (context.engine.store()?, context.place("")?);
        let mut open = Vec::new();
        for session in store.unsettled_sessions()? {
            open.extend(turns::unsettled(store, &session)?);
        }
        open.retain(|turn| {
            context.engine.place(turn.folder()).is_ok_and(|place| place.project == here.project)
        });
        Ok((context, open))
    }

    pub fn followcheck(self, app: &App) -> Result<()> {
        let (context, open) = self.open(app)?;
        let (store, mut judgements) = (context.engine.store()?, Vec::new());
        for turn in &open {
            judgements.extend(followcheck::judge(store, turn)?);
        }
        if !self.dry_run {
            store.write(|| followcheck::apply(store, &judgements))?;
        }
        app.print(&judgements, |judgements| match (open.is_empty(), judgements.is_empty()) {
            (true, _) => NO_TURNS.to_owned(),
            (_, true) => "Nothing that the agent did bears on a lesson that it was shown.".to_owned(),
            _ => print::table(judgements.iter().map(|judged| {
                vec![
                    judged.verdict.to_string(),
                    print::excerpt(&judged.evidence),
                    print::excerpt(&judged.lesson),
                ]
            })),
        })
    }

    pub fn autowrite(self, app: &App) -> Result<()> {
        let (context, open) = self.open(app)?;
        let mut outcomes = Vec::new();
        for turn in &open {
            outcomes.push(match autowrite::decide(&context.engine, turn)? {
                Decision::Skip(reason) => json!({"session": turn.last().session, "skipped": reason}),
                Decision::Write(entry) => {
                    let outcome = json!({"session": turn.last().session, "entry": entry.text, "importance": entry.importance});
                    (!self.dry_run).then(|| autowrite::write(&context.engine, *entry)).transpose()?;
                    outcome
                }
            });
        }
        if !self.dry_run {
            index_after_write(&context.engine);
        }
        let line = |outcome: &Value| match outcome.get("entry") {
            Some(entry) => {
                format!("{}: {}", if self.dry_run { "Would write" } else { "Wrote" }, print::plain(entry))
            }
            None => format!("No entry: {}", print::plain(&outcome["skipped"])),
        };
        app.print(&outcomes, |outcomes| match outcomes.as_slice() {
            [] => NO_TURNS.to_owned(),
            _ => outcomes.iter().map(line).collect::<Vec<_>>().join("\n"),
        })
    }
}
