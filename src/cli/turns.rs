//! `autowrite` and `lesson-followcheck`: the Stop hook's work, by hand.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::{App, index_after_write, print};
use crate::ops::Context;
use crate::session::autowrite::{self, Decision};
use crate::session::{followcheck, turns};
use crate::store::Access;
use crate::text::safe;

#[derive(Args)]
pub struct OpenTurns {
    /// Show what would be recorded and record nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Skipped { session: String, skipped: String },
    Written { session: String, entry: String, importance: f64 },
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
            let session = turn.last().session.clone();
            match autowrite::decide(&context.engine, turn)? {
                Decision::Skip(reason) => {
                    outcomes.push(Outcome::Skipped { session, skipped: reason.to_string() })
                }
                Decision::Write(entry) => {
                    outcomes.push(Outcome::Written {
                        session,
                        entry: entry.text.clone(),
                        importance: entry.importance,
                    });
                    if !self.dry_run {
                        autowrite::write(&context.engine, *entry)?;
                    }
                }
            }
        }
        if !self.dry_run {
            index_after_write(&context.engine);
        }
        let verb = if self.dry_run { "Would write" } else { "Wrote" };
        let line = |outcome: &Outcome| match outcome {
            Outcome::Written { entry, .. } => format!("{verb}: {}", safe::one_line(entry)),
            Outcome::Skipped { skipped, .. } => format!("No entry: {}", safe::one_line(skipped)),
        };
        app.print(&outcomes, |outcomes| match outcomes.as_slice() {
            [] => NO_TURNS.to_owned(),
            _ => outcomes.iter().map(line).collect::<Vec<_>>().join("\n"),
        })
    }
}
