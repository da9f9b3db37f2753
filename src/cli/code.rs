//! `fix`, `blame` and `guard`.

use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{App, print};
use crate::guard::Act;
use crate::ops::lessons::check::Check;
use crate::ops::memories::{blame, fixes::FindFix};
use crate::text::shell::Syntax;

#[derive(Args)]
pub struct Fix {
    /// The error as it was printed, or - for stdin
    #[arg(required = true, allow_hyphen_values = true)]
    error: String,
    /// Look in every project
    #[arg(short, long, visible_alias = "all")]
    all_projects: bool,
}

impl Fix {
    pub fn run(mut self, app: &App) -> Result<()> {
        if self.error == "-" {
            let mut bytes = Vec::new();
            crate::sys::files::decoded(std::io::stdin()).take(256 << 10).read_to_end(&mut bytes)?;
            self.error = String::from_utf8_lossy(&bytes).into_owned();
        }
        app.call(FindFix { error: self.error, all_projects: self.all_projects }, |fixes| {
            let lines = fixes.iter().map(|fix| {
                let likeness = if fix.same_error { "the same error" } else { "a similar error" };
                format!(
                    "{}  {}  {likeness}\n{}\n\n",
                    print::short_id(&fix.view.ulid),
                    fix.view.date,
                    fix.view.content
                )
            });
            if fixes.is_empty() { "No fix is known for that error here.".to_owned() } else { lines.collect() }
        })
    }
}

#[derive(Args)]
pub struct Blame {
    /// A file or folder, which need not exist any more
    path: String,
    /// How many [default: 50]
    #[arg(short = 'n', long)]
    limit: Option<usize>,
}

impl Blame {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(blame::Blame { file_path: self.path, limit: self.limit }, |found| {
            print::list(found, "No memory here names that.", |one| {
                print::memory_row(&one.view, print::usual_columns(&one.view), one.stale.as_deref())
            })
        })
    }
}

#[derive(Args)]
pub struct Guard {
    /// A command line, in quotes
    #[arg(required_unless_present = "edit")]
    command: Option<String>,
    /// A file that is to be changed
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    edit: Option<PathBuf>,
    /// For benches/guard.py: the signs of every candidate.
    #[arg(long, hide = true)]
    signs: bool,
}

impl Guard {
    pub fn run(self, app: &App) -> Result<()> {
        let syntax = if cfg!(windows) { Syntax::LikelyPowerShell } else { Syntax::Posix };
        let act = self.command.map_or_else(|| Act::edit(self.edit), |line| Act::shell(&line, syntax));
        if self.signs {
            let context = app.context(crate::store::Access::Read)?;
            let found =
                crate::guard::Check::new(&context.engine, &context.place("")?, &context.folder, &act)?
                    .candidates();
            return print::json(
                &found
                    .iter()
                    .map(|(rule, pairs)| {
                        (&rule.reference, pairs.iter().map(|pair| &pair.signs.0).collect::<Vec<_>>())
                    })
                    .collect::<Vec<_>>(),
            );
        }
        if !app.context(crate::store::Access::Read)?.engine.config.get(crate::config::keys::GUARD) {
            print::warn("hooks.pretool_guard is off, so the agent is told none of this");
        }
        app.call(Check(act), |rules| {
            print::list(rules, "No rule concerns that.", |rule| {
                let verdict = if rule.denies { "denies" } else { "advises" };
                print::memory_row(&rule.view, vec![verdict.to_owned()], None)
            })
        })
    }
}
