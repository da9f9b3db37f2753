//! `forget`, `forget-auto` and `restore`.

use anyhow::Result;
use clap::Args;

use super::{App, print};
use crate::ops::Operation;
use crate::ops::memories::{forget as ops, list::Selection};
use crate::ops::view::MemoryView;
use crate::store::Access;
use crate::text::count;

pub fn report<'a>(verb: &str, memories: impl IntoIterator<Item = &'a MemoryView>, hint: &str) -> String {
    let row = |view: &MemoryView| print::memory_row(view, print::usual_columns(view), None);
    let rows: Vec<_> = memories.into_iter().map(row).collect();
    let hint = if rows.is_empty() { "" } else { hint };
    let amount = count(rows.len(), "memory", "memories");
    format!("{verb} {amount}.{hint}\n{}", print::table(rows))
}

pub const UNDO: &str = " `pmb restore ID` undoes that.";

#[derive(Args)]
pub struct Forget {
    /// Ids, refs or keys
    #[arg(required_unless_present_any = ["hard", "topic", "project", "from", "to", "before", "tag", "kinds", "source"], conflicts_with_all = ["topic", "project", "from", "to", "before", "tag", "kinds", "source"])]
    ids: Vec<String>,
    /// Erase them for good from the store, its WAL, the journal and the indexes
    #[arg(long)]
    hard: bool,
    /// Those of this project that have all of these words, or mean much the same
    #[arg(long)]
    topic: Option<String>,
    /// Those of a project, given by name or folder
    #[arg(long)]
    project: Option<String>,
    /// Those created on or after this date
    #[arg(long, value_name = "DATE", visible_alias = "since")]
    from: Option<String>,
    /// Those created on or before this date
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// Those created before this date
    #[arg(long, value_name = "DATE", conflicts_with = "to")]
    before: Option<String>,
    #[arg(long)]
    tag: Option<String>,
    /// Those of this kind; may be repeated
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<crate::model::Kind>,
    /// Those from this source, such as prompt, mcp or autowrite
    #[arg(long)]
    source: Option<String>,
    /// Choose among every project's and the global ones
    #[arg(short, long, visible_alias = "all", conflicts_with_all = ["project", "ids"])]
    all_projects: bool,
    /// Do not ask; without it, what is chosen by these flags is only listed
    #[arg(short, long)]
    yes: bool,
    /// List them and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Forget {
    pub fn run(mut self, app: &App) -> Result<()> {
        if let Some(before) = &self.before {
            self.to = Some(
                crate::model::Time::span(before, app.context(Access::Read)?.engine.zone())?
                    .0
                    .minus(1)
                    .to_string(),
            );
        }
        let verb = if self.hard { "Would erase for good" } else { "Would archive" };
        let flags = [&self.topic, &self.project, &self.from, &self.to, &self.tag, &self.source];
        if flags.iter().any(|flag| flag.is_some()) || !self.kinds.is_empty() {
            let selection = Selection {
                all_projects: self.all_projects,
                kinds: self.kinds,
                source: self.source,
                tag: self.tag,
                from: self.from,
                to: self.to,
                ..Selection::default()
            };
            let context = app.context(Access::Read)?;
            let found =
                ops::Matching { topic: self.topic, project: self.project, selection }.run(&context)?;
            self.ids = found.into_iter().map(|view| view.memory.ulid).collect();
            if !self.yes || self.dry_run || self.ids.is_empty() {
                let found = ops::Preview { ids: self.ids.clone(), hard: self.hard }.run(&context)?;
                app.print(&found, |found| report(verb, found, " --yes does it."))?;
                if self.dry_run || found.is_empty() || app.json || !print::confirm("Do it now?") {
                    return Ok(());
                }
            }
        }
        if self.dry_run {
            return app.call(ops::Preview { ids: self.ids, hard: self.hard }, |memories| {
                report(verb, memories, "")
            });
        } else if !self.hard {
            return app.call(ops::Forget(self.ids), |memories| {
                let older = memories.iter().filter_map(|archived| archived.replaced.as_deref());
                let offers = older.map(|ulid| {
                    format!(
                        "\n`pmb restore {}` brings back the note that it had replaced.",
                        print::short_id(ulid)
                    )
                });
                report("Archived", memories.iter().map(|archived| &archived.view), UNDO)
                    + &offers.collect::<String>()
            });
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
