//! `dedupe`.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::{App, print};
use crate::engine::Engine;
use crate::model::Time;
use crate::ops::duplicates::pairs::{self as ops, PairView};
use crate::ops::view::MemoryView;
use crate::store::PairState;

#[derive(Args)]
pub struct Dedupe {
    #[command(subcommand)]
    action: Option<Action>,
    /// Every project's notes, not just this one's
    #[arg(short, long, visible_alias = "all")]
    all_projects: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Keep the first note of a pair and archive the second
    Merge {
        pair: i64,
        /// Keep the second instead
        #[arg(long)]
        reverse: bool,
    },
    /// Keep both notes of a pair
    Keep { pair: i64 },
    /// Take back the decision on a pair, which then waits again [default: the last merge]
    Undo { pair: Option<i64> },
    /// List the pairs that were merged or kept apart
    History,
}

fn describe(pair: &PairView) -> String {
    let line = |view: &MemoryView| {
        format!(
            "  {}  {}  {}",
            print::short_id(&view.memory.ulid),
            view.date,
            print::excerpt(&view.memory.text)
        )
    };
    let cosine = pair.cosine.map(|cosine| format!(", cosine {cosine:.2}")).unwrap_or_default();
    format!(
        "Pair {}: {} ({}{cosine})\n{}\n{}\n",
        pair.id,
        pair.state,
        pair.relation,
        line(&pair.kept),
        line(&pair.other)
    )
}

impl Dedupe {
    pub fn run(self, app: &App) -> Result<()> {
        let all_projects = self.all_projects;
        let operation = match self.action {
            None => ops::Dedupe::Scan { all_projects },
            Some(Action::History) => ops::Dedupe::History { all_projects },
            Some(Action::Merge { pair, reverse }) => ops::Dedupe::Merge { id: pair, reverse },
            Some(Action::Keep { pair }) => ops::Dedupe::Keep(pair),
            Some(Action::Undo { pair }) => ops::Dedupe::Undo(pair),
        };
        app.call(operation, |pairs| {
            let hint = match pairs.iter().any(|pair| pair.state == PairState::Pending) {
                true => "`pmb dedupe merge PAIR` keeps the first note; `pmb dedupe keep PAIR` keeps both.",
                false if pairs.is_empty() => "No duplicates.",
                false => "",
            };
            pairs.iter().map(describe).collect::<String>() + hint
        })
    }
}

/// Nothing is archived in silence while the user is at the terminal.
pub fn tell_of_changes(engine: &Engine, since: Time) -> Result<()> {
    for pair in engine.store()?.pairs_changed_after(since)?.iter().take(5) {
        let (kept, other) = crate::tidy::pairs::members(engine, pair)?;
        let [kept, other] = [kept, other].map(|note| print::excerpt(&note.text));
        print::warn(&match pair.state {
            PairState::Merged => format!(
                "archived \"{other}\" ({}); `pmb dedupe undo {}` brings it back",
                pair.relation, pair.id
            ),
            _ => format!(
                "\"{kept}\" and \"{other}\" are much alike ({}); `pmb dedupe` lists the pair",
                pair.relation
            ),
        });
    }
    Ok(())
}
