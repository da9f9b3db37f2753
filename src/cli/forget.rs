//! `forget`, `forget-auto` and `restore`.

use anyhow::Result;
use clap::Args;

use super::{App, print};
use crate::ops::forget as ops;
use crate::ops::view::MemoryView;
use crate::text::count;

fn report(verb: &str, memories: &[MemoryView], hint: &str) -> String {
    let list = print::memories(memories, "", print::usual_columns);
    let hint = if memories.is_empty() { "" } else { hint };
    format!("{verb} {}.{hint}\n{list}", count(memories.len(), "memory", "memories"))
}

const UNDO: &str = " `pmb restore ID` undoes that.";

#[derive(Args)]
pub struct Forget {
    /// Ids, refs or keys
    #[arg(required_unless_present = "hard")]
    ids: Vec<String>,
    /// Erase them for good from the store, its WAL, the journal and the indexes
    #[arg(long)]
    hard: bool,
}

impl Forget {
    pub fn run(self, app: &App) -> Result<()> {
        if !self.hard {
            return app.call(ops::Forget(self.ids), |memories| report("Archived", memories, UNDO));
        }
        app.call(ops::Erase(self.ids), |done| {
            let places = done
                .copies
                .iter()
                .map(|file| file.display().to_string())
                .chain(done.quoted_in.iter().map(|ulid| format!("the memory {ulid}")));
            let copies: String = places.map(|place| format!("\nStill in {place}")).collect();
            format!("Erased {} for good.{copies}", count(done.erased.len(), "memory", "memories"))
        })
    }
}

#[derive(Args)]
pub struct ForgetAuto {
    /// Only those of the last minutes
    #[arg(short, long)]
    minutes: Option<u32>,
    /// In every project, not just this one
    #[arg(short, long, visible_alias = "all")]
    all_projects: bool,
    /// List them and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl ForgetAuto {
    pub fn run(self, app: &App) -> Result<()> {
        let Self { minutes, all_projects, dry_run } = self;
        let (verb, hint) = if dry_run { ("Would archive", "") } else { ("Archived", UNDO) };
        app.call(ops::ForgetAuto { minutes, all_projects, dry_run }, |memories| report(verb, memories, hint))
    }
}

#[derive(Args)]
pub struct Restore {
    /// `pmb list --archived` shows them
    #[arg(required = true)]
    ids: Vec<String>,
}

impl Restore {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(ops::Restore(self.ids), |memories| report("Restored", memories, ""))
    }
}
