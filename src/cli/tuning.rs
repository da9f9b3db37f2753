//! `why`, `feedback`, `eval` and `evolve`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::json;

use super::{App, print};
use crate::health;
use crate::ops::memories::explain::{self, Explanation};
use crate::ops::view::MemoryView;
use crate::store::Access;
use crate::teach;
use crate::text::{lasting, marks, typed, unwrap};
use crate::tuning::eval;
use crate::tuning::evolve;

#[derive(Args)]
pub struct Why {
    /// [default: the last prompt in this project]
    #[arg(allow_hyphen_values = true)]
    query: Option<String>,
}

const INDENT: &str = "\n            ";

fn entry(view: &MemoryView, lead: String, signals: &str) -> String {
    format!(
        "  {}  {lead}  {}{INDENT}{signals}\n",
        print::short_id(&view.memory.ulid),
        print::excerpt(&view.memory.text)
    )
}

fn explain(found: &Explanation) -> String {
    let mut text = match (found.at, found.intent) {
        (Some(at), _) => format!("The last prompt, {}: {}\n", health::ago(at), print::excerpt(&found.prompt)),
        (_, intent) => format!(
            "As a prompt ({}), with each chance and what moved it most:\n",
            intent.unwrap_or_default()
        ),
    };
    for candidate in found.candidates.iter().take(7) {
        let verdict = if candidate.injected { "injected" } else { "left out" };
        let held_back =
            candidate.held_back.map(|reason| format!("; held back: {reason}")).unwrap_or_default();
        let lines = [&*format!("{}{held_back}", candidate.why), &candidate.reasons].join(INDENT);
        text += &entry(&candidate.view, format!("{:.2} {verdict}", candidate.chance), &lines);
    }
    if let Some(reason) = &found.off {
        text += &format!("  nothing is injected, because {reason}\n");
    } else if found.candidates.is_empty() {
        text += "  no candidates\n";
    }
    text += if found.ranking.is_empty() { "" } else { "\nAs a search:\n" };
    for hit in &found.ranking {
        let signals = hit.signals.iter().map(|(name, value)| format!("{name} {value}"));
        text += &entry(&hit.view, format!("{:.2}", hit.score), &signals.collect::<Vec<_>>().join(", "));
    }
    text
}

impl Why {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(explain::Why(self.query), explain)
    }
}

#[derive(Clone, PartialEq, ValueEnum)]
enum Verdict {
    #[value(alias = "useful")]
    Right,
    #[value(alias = "irrelevant")]
    Wrong,
}

#[derive(Args)]
pub struct Feedback {
    /// The memory, as `pmb why` or `pmb recall` shows it
    id: String,
    verdict: Verdict,
    /// [default: the last prompt in this project]
    #[arg(short, long, allow_hyphen_values = true)]
    query: Option<String>,
}

impl Feedback {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(
            explain::Mark { id: self.id, is_right: self.verdict == Verdict::Right, query: self.query },
            |noted| {
                format!(
                    "Noted as {} for: {}",
                    if noted.is_right { "right" } else { "wrong" },
                    print::excerpt(&noted.query)
                )
            },
        )
    }
}

#[derive(Args)]
pub struct Eval {
    /// Lines such as {"query": "…", "want": ["ID or ref"], "allow": [], "project": "name"}
    file: PathBuf,
}

impl Eval {
    pub fn run(self, app: &App) -> Result<()> {
        let context = app.context(Access::Read)?;
        let cases = eval::read_cases(&context.engine, &self.file, &context.place("")?)?;
        app.print(&json!(eval::score(&context.engine, &cases)?), |scores| {
            let rates = scores.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
            print::table(rates.map(|(name, value)| {
                vec![name.replace('_', " "), format!("{value}{}", if value.is_f64() { "%" } else { "" })]
            }))
        })
    }
}

#[derive(Args)]
pub struct Evolve {
    /// Show what would be adopted and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take back the last change
    #[arg(long, conflicts_with = "dry_run")]
    undo: bool,
}

impl Evolve {
    pub fn run(self, app: &App) -> Result<()> {
        let mut engine = app.context(if self.dry_run { Access::Read } else { Access::Write })?.engine;
        let trials =
            if self.undo { evolve::undo(&engine)? } else { evolve::evolve(&mut engine, self.dry_run)? };
        let line = |evolve::Trial { key, from, to, training, holdout, adopted, .. }: &evolve::Trial| {
            let scores =
                format!("training {} to {}, holdout {} to {}", training.0, training.1, holdout.0, holdout.1);
            match (adopted, self.dry_run) {
                _ if self.undo => format!("{key} is back at {from}"),
                _ if from == to => format!("{key} stays {from}: no other value does better"),
                (false, _) => format!("{key} stays {from}: {to} does not hold up ({scores})"),
                (true, true) => format!("{key} would go from {from} to {to} ({scores})"),
                (true, false) => {
                    format!("{key} goes from {from} to {to} ({scores}); `pmb evolve --undo` takes that back")
                }
            }
        };
        app.print(&trials, |trials| trials.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}

/// For each JSON string on stdin, what the classifier sees and what becomes of it as a prompt.
pub fn capture_signals(app: &App) -> Result<()> {
    let engine = app.context(Access::Read)?.engine;
    for line in std::io::stdin().lines() {
        let text: String = serde_json::from_str(&line?)?;
        let (request, mut pieces) = (unwrap::request(&text), Vec::new());
        for line in typed::lines(&request) {
            for piece in typed::pieces(line.text) {
                pieces.push(json!({
                    "text": piece,
                    "buckets": lasting::buckets(piece),
                    "vector": teach::vector(&engine, piece),
                    "wording": if line.is_announced { lasting::Wording::Plain } else { lasting::wording(piece) },
                    "settles": marks::has_mark(piece, marks::SETTLES),
                    "may_go_live": !line.is_doubtful && lasting::may_go_live(piece),
                }));
            }
        }
        print::text(&json!({"pieces": pieces, "reading": teach::read(&engine, &request)?}).to_string())?;
    }
    Ok(())
}
