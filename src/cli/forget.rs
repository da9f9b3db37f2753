//! `forget`, `forget-auto` and `restore`.

use anyhow::Result;
use clap::Args;

use super::{App, print};
use crate::model::Time;
use crate::ops::memories::erase::{Erase, Erased, Erasure, PreviewErasure};
use crate::ops::memories::sharing::TeamLoss;
use crate::ops::memories::{forget as ops, list::Selection};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Operation};
use crate::store::Access;
use crate::text::{count, safe};

pub fn report<'a>(verb: &str, memories: impl IntoIterator<Item = &'a MemoryView>, hint: &str) -> String {
    let row = |view: &MemoryView| print::memory_row(view, print::usual_columns(view), None);
    let rows: Vec<_> = memories.into_iter().map(row).collect();
    let hint = if rows.is_empty() { "" } else { hint };
    let amount = count(rows.len(), "memory", "memories");
    format!("{verb} {amount}.{hint}\n{}", print::table(rows))
}

pub fn count_turns(number: usize) -> String {
    count(number, "turn of conversation", "turns of conversation")
}

/// A project may have thousands of turns, so only so many are listed.
const MAX_LISTED_TURNS: usize = 50;

fn report_turns(verb: &str, turns: &[MemoryView], hint: &str) -> String {
    let row =
        |view: &MemoryView| print::memory_row(view, vec![view.date.clone(), print::project(view)], None);
    let table = print::table(turns.iter().take(MAX_LISTED_TURNS).map(row));
    let mut report = format!("{verb} {}.{hint}\n{table}", count_turns(turns.len()));
    if turns.len() > MAX_LISTED_TURNS {
        report += &format!("\nand {} more", turns.len() - MAX_LISTED_TURNS);
    }
    report
}

pub const UNDO: &str = " `pmb restore ID` undoes that.";

pub fn still_in(place: impl std::fmt::Display) -> String {
    format!("Still in {place}")
}

/// Names what an erasure has left for lack of consent, and the command that takes it.
pub fn left_behind(left: &[MemoryView]) -> Option<String> {
    if left.is_empty() {
        return None;
    }
    let ids: Vec<_> = left.iter().map(|view| view.ulid.as_str()).collect();
    let kept = report("Without --yes, pmb kept what it had made from that:", left, "");
    Some(format!("{kept}\n`pmb forget --hard --yes {}` erases the rest.", ids.join(" ")))
}

/// Warns of what teammates would lose, and returns whether to go on. A script is warned but not stopped.
pub fn accepts(loss: Option<TeamLoss>, has_agreed: bool) -> bool {
    let Some(loss) = loss else { return true };
    let rows =
        loss.memories.iter().map(|memory| vec![memory.short_id().to_owned(), print::excerpt(&memory.text)]);
    print::warn(&format!("{loss}\n{}", print::table(rows)));
    has_agreed || goes_on_after_warning()
}

pub fn goes_on_after_warning() -> bool {
    !print::can_ask() || print::confirm("Do it now?")
}

/// As [`accepts`], before these memories are archived or kept from the team.
pub fn accepts_withdrawing(app: &App, ids: &[String], has_agreed: bool) -> Result<bool> {
    let context = app.context(Access::Read)?;
    Ok(accepts(TeamLoss::by_archiving(&context, &ops::memories_named(&context, ids)?)?, has_agreed))
}

fn describe_erasure(erasure: &Erasure, hint: &str) -> String {
    let mut lines = Vec::new();
    if !erasure.memories.is_empty() || erasure.turns.is_empty() {
        lines.push(report("Would erase for good", &erasure.memories, hint));
    }
    if !erasure.turns.is_empty() {
        let hint = if lines.is_empty() { hint } else { "" };
        lines.push(report_turns("Would erase for good", &erasure.turns, hint));
    }
    if !erasure.cut_from_turns.is_empty() {
        lines.push(report_turns("Would cut the words out of", &erasure.cut_from_turns, ""));
    }
    if !erasure.cut_from.is_empty() {
        lines.push(report("Would cut the words out of", &erasure.cut_from, ""));
    }
    for session in &erasure.cut_from_sessions {
        lines.push(format!("Would take them out of the journal of the session {}.", safe::one_line(session)));
    }
    lines.join("\n")
}

fn describe_erased(done: &Erased) -> String {
    let mut amounts = Vec::new();
    if !done.erased.is_empty() || done.erased_turns.is_empty() {
        amounts.push(count(done.erased.len(), "memory", "memories"));
    }
    if !done.erased_turns.is_empty() {
        amounts.push(count_turns(done.erased_turns.len()));
    }
    let mut lines = vec![format!("Erased {} for good.", amounts.join(" and "))];
    if !done.cut_from_turns.is_empty() {
        lines.push(format!("Cut the words out of {}.", count_turns(done.cut_from_turns.len())));
    }
    if !done.cut_from.is_empty() {
        let records = count(done.cut_from.len(), "record", "records");
        lines.push(format!("Cut the words out of {records} of the turn in which they were said."));
    }
    lines.extend(left_behind(&done.left));
    lines.extend(done.mentions.copies.iter().map(|file| still_in(file.display())));
    lines.extend(done.mentions.quoted_in.iter().map(|ulid| still_in(format!("the memory {ulid}"))));
    for session in done.mentions.said_in_sessions.iter().map(|session| safe::one_line(session)) {
        lines.push(still_in(format!("the session {session}, which `pmb prune --session {session}` deletes")));
    }
    let turns = &done.mentions.said_in_turns;
    if (1..=MAX_LISTED_TURNS).contains(&turns.len()) {
        let ids: Vec<_> = turns.iter().map(|ulid| print::short_id(ulid)).collect();
        lines.push(format!(
            "`pmb forget --hard {}` erases only the turns that have the words.",
            ids.join(" ")
        ));
    }
    lines.join("\n")
}

fn describe_archived(memories: &[ops::Archived]) -> String {
    let mut lines = vec![report("Archived", memories.iter().map(|archived| &archived.view), UNDO)];
    for older in memories.iter().filter_map(|archived| archived.replaced.as_deref()) {
        lines.push(format!(
            "`pmb restore {}` brings back the note that it had replaced.",
            print::short_id(older)
        ));
    }
    lines.join("\n")
}

/// Prints a preview with its warning. A list in JSON has no place for that, so it goes to stderr there.
fn print_preview(
    app: &App,
    found: &impl serde::Serialize,
    text: String,
    loss: Option<&TeamLoss>,
) -> Result<()> {
    app.print(found, |_| text)?;
    match loss {
        Some(loss) if app.json => print::warn(&loss.to_string()),
        Some(loss) => print::text(&loss.to_string())?,
        None => {}
    }
    Ok(())
}

#[derive(Args)]
pub struct Forget {
    /// Ids, refs or keys; with --hard also the ids of passages
    #[arg(required_unless_present_any = ["hard", "topic", "project", "from", "to", "before", "tag", "kinds", "source"], conflicts_with_all = ["topic", "project", "from", "to", "before", "tag", "kinds", "source"])]
    ids: Vec<String>,
    /// Erase them for good from the store, its WAL, the journal, the conversations and the indexes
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
    /// Those from this source, such as prompt, mcp, autowrite or conversation
    #[arg(long)]
    source: Option<String>,
    /// Choose among every project's and the global ones
    #[arg(short, long, visible_alias = "all", conflicts_with_all = ["project", "ids"])]
    all_projects: bool,
    /// Do not ask. Without it, what these flags choose is only listed, and --hard leaves what was made from a memory
    #[arg(short, long)]
    yes: bool,
    /// List them and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Forget {
    fn chooses_by_flags(&self) -> bool {
        let flags = [&self.topic, &self.project, &self.from, &self.to, &self.before, &self.tag, &self.source];
        flags.iter().any(|flag| flag.is_some()) || !self.kinds.is_empty()
    }

    fn chosen_ids(&self, context: &Context) -> Result<Vec<String>> {
        if !self.chooses_by_flags() {
            return Ok(self.ids.clone());
        }
        let to = match &self.before {
            Some(before) => Some(Time::span(before, context.engine.zone())?.0.minus(1).to_string()),
            None => self.to.clone(),
        };
        let selection = Selection {
            all_projects: self.all_projects,
            kinds: self.kinds.clone(),
            source: self.source.clone(),
            tag: self.tag.clone(),
            from: self.from.clone(),
            to,
            ..Selection::default()
        };
        let matching = ops::Matching { topic: self.topic.clone(), project: self.project.clone(), selection };
        let ops::Matches { mut memories, turns } = matching.run(context)?;
        if self.hard {
            memories.extend(turns);
        } else if !turns.is_empty() {
            let amount = count_turns(turns.len());
            print::warn(&format!(
                "this leaves {amount} that only --hard takes, since turns cannot be archived"
            ));
        }
        Ok(memories)
    }

    /// Whether nothing may happen until the user has seen the list and agreed.
    fn lists_first(&self, ids: &[String]) -> bool {
        self.dry_run || (self.chooses_by_flags() && (!self.yes || ids.is_empty()))
    }

    fn hint(&self) -> &'static str {
        if self.chooses_by_flags() { " --yes does it." } else { "" }
    }

    fn is_confirmed(&self, app: &App, ids: &[String]) -> bool {
        !self.dry_run && !ids.is_empty() && !app.json && print::confirm("Do it now?")
    }

    fn archive(&self, app: &App, context: Context, ids: Vec<String>) -> Result<()> {
        let memories = ops::memories_named(&context, &ids)?;
        let loss = TeamLoss::by_archiving(&context, &memories)?;
        let goes_on = if self.lists_first(&ids) {
            let found = MemoryView::all(&context, &memories);
            print_preview(app, &found, report("Would archive", &found, self.hint()), loss.as_ref())?;
            self.is_confirmed(app, &ids)
        } else {
            accepts(loss, self.yes)
        };
        drop(context);
        if goes_on { app.call(ops::Forget(ids), |memories| describe_archived(memories)) } else { Ok(()) }
    }

    fn erase(&self, app: &App, context: Context, ids: Vec<String>) -> Result<()> {
        let found = PreviewErasure(ids.clone()).run(&context)?;
        drop(context);
        let asks = found.takes_more && !self.yes && !app.json && print::can_ask();
        let is_previewed = self.lists_first(&ids) || asks;
        let goes_on = if is_previewed {
            print_preview(app, &found, describe_erasure(&found, self.hint()), found.team_loss.as_ref())?;
            self.is_confirmed(app, &ids)
        } else {
            accepts(found.team_loss, self.yes)
        };
        if goes_on {
            app.call(Erase { ids, takes_derived: self.yes || is_previewed }, describe_erased)
        } else {
            Ok(())
        }
    }

    pub fn run(self, app: &App) -> Result<()> {
        let context = app.context(Access::Read)?;
        let ids = self.chosen_ids(&context)?;
        if self.hard { self.erase(app, context, ids) } else { self.archive(app, context, ids) }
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
