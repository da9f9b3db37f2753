//! `lessons publish`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{App, print};
use crate::ops::lessons::publish;
use crate::store::Access;
use crate::text::count;

#[derive(Args)]
pub struct Publish {
    /// [default: this project's lessons that you stated or approved]
    ids: Vec<String>,
    /// Only your lessons with this tag
    #[arg(short, long, conflicts_with = "ids")]
    tag: Option<String>,
    /// A rules file in this repository [default: AGENTS.md at its root]
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Print the diff and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Publish {
    pub fn run(self, app: &App) -> Result<()> {
        let request = publish::Publish { ids: self.ids, tag: self.tag, file: self.to };
        let mut plan = request.plan(&app.context(Access::Read)?)?;
        if !app.json {
            print::text(&plan.diff)?;
        }
        let is_wanted =
            || self.yes || (!app.json && print::confirm(&format!("Write this to {}?", plan.file)));
        if !plan.diff.is_empty() && !self.dry_run && is_wanted() {
            plan.write()?;
        }
        app.print(&plan, |plan| {
            if plan.written {
                format!(
                    "pmb's block in {} has {}. Commit it to share them.",
                    plan.file,
                    count(plan.rules, "rule", "rules")
                )
            } else if !plan.diff.is_empty() {
                "Nothing was written; --yes writes it.".to_owned()
            } else if plan.rules == 0 {
                format!("There is no lesson of yours to add to {}. `pmb learn \"…\"` stores one.", plan.file)
            } else {
                format!("{} is up to date.", plan.file)
            }
        })
    }
}
