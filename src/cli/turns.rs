//! `autowrite` and `lesson-followcheck`: the Stop hook's work, by hand.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::{App, index_after_write, print};
use crate::ops::Context;
use crate::session::autowrite::{self, Decision};
use crate::session::{followcheck, turns};
use crate::store::Access;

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
