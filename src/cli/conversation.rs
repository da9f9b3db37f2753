//! `conversation`.

use anyhow::Result;
use clap::Args;

use super::{App, print};
use crate::ops::conversations::list::{Conversations, ListConversations};
use crate::ops::conversations::open::{OpenConversation, Opened, TurnView};
use crate::text::{count, safe, shorten};

const REQUEST_CHARS: usize = 90;
/// The commands that are suggested for reading on show this many turns beyond the one that they name.
const STEP: usize = 4;
/// The speakers' column is this wide. Stored text stays to the right of it, so it cannot pose as a speaker.
const MARGIN: usize = 8;

#[derive(Args)]
pub struct Conversation {
    /// The id of a passage, of a session (or its start), or of a memory that came from a session. Without one, list the conversations
    id: Option<String>,
    /// How many earlier turns [default: 1]
    #[arg(short = 'B', long, value_name = "N", requires = "id")]
    before: Option<u32>,
    /// How many later turns [default: 1, or 9 for a session]
    #[arg(short = 'A', long, value_name = "N", requires = "id")]
    after: Option<u32>,
    /// Print every turn
    #[arg(long, requires = "id", conflicts_with_all = ["before", "after"])]
    all: bool,
    /// How many conversations to list
    #[arg(short = 'n', long, default_value_t = 20, conflicts_with = "id")]
    limit: usize,
    /// List the conversations of every project
    #[arg(short, long, conflicts_with = "id")]
    all_projects: bool,
}

impl Conversation {
    pub fn run(self, app: &App) -> Result<()> {
        let Self { id, before, after, all, limit, all_projects } = self;
        let Some(id) = id else {
            let listing = ListConversations { limit, offset: 0, all_projects };
            return app.call(listing, |found| list(found, all_projects));
        };
        let (before, after) = if all { (Some(u32::MAX), Some(u32::MAX)) } else { (before, after) };
        app.call(OpenConversation { id, before, after }, conversation)
    }
}

fn list(found: &Conversations, all_projects: bool) -> String {
    if found.conversations.is_empty() {
        let elsewhere = if all_projects { "" } else { " --all-projects lists every project's." };
        return format!(
            "No conversation is kept here. `pmb import claude-code` brings in past ones.{elsewhere}"
        );
    }
    let rows = found.conversations.iter().map(|one| {
        let mut row = vec![safe::one_line(&one.id), one.date.clone()];
        if all_projects {
            row.push(safe::one_line(one.project.as_deref().unwrap_or("(global)")));
        }
        row.extend([
            one.host.to_string(),
            shorten(&safe::one_line(one.branch.as_deref().unwrap_or_default()), 30),
            count(one.turns, "turn", "turns"),
            shorten(&one.request, REQUEST_CHARS),
        ]);
        row
    });
    let more = match found.next_offset {
        Some(shown) => format!("These are the last {shown} of {}; -n lists more. ", found.total),
        None => String::new(),
    };
    format!(
        "{}\n\n{more}`pmb conversation ID` opens one, and `pmb recall` searches them.",
        print::table(rows)
    )
}

fn labelled(label: &str, text: &str) -> String {
    let mut lines = String::new();
    for (number, line) in text.lines().enumerate() {
        let label = if number == 0 { label } else { "" };
        lines += format!("{label:MARGIN$}{line}").trim_end();
        lines.push('\n');
    }
    lines
}

fn turn(turn: &TurnView, opened: &Opened) -> String {
    let mark = if turn.number == opened.opened && opened.turns.len() > 1 { "▶" } else { "─" };
    let mut text =
        format!("{mark} Turn {} of {}  {}  {}  {}", turn.number, opened.total, turn.id, turn.time, turn.host);
    if let Some(branch) = &turn.branch {
        text += &format!("  on {}", safe::one_line(branch));
    }
    text.push('\n');
    for message in &turn.messages {
        text += &labelled(&format!("{}:", message.label()), &message.text);
    }
    text + &labelled("Files:", &turn.files.join(", "))
}

fn conversation(opened: &Opened) -> String {
    let project = opened.project.as_deref().unwrap_or("no project");
    let mut parts = vec![safe::one_line(&format!("Session {} in {project}", opened.session)) + "\n"];
    parts.extend(opened.turns.iter().map(|one| turn(one, opened)));
    let mut ways = Vec::new();
    if let Some(id) = &opened.previous {
        ways.push(vec!["Earlier:".to_owned(), format!("pmb conversation {id} --before {STEP} --after 0")]);
    }
    if let Some(id) = &opened.next {
        ways.push(vec!["Later:".to_owned(), format!("pmb conversation {id} --before 0 --after {STEP}")]);
    }
    if let Some(id) = opened.previous.as_ref().or(opened.next.as_ref()) {
        ways.push(vec![format!("All {}:", opened.total), format!("pmb conversation {id} --all")]);
    }
    parts.push(print::table(ways));
    parts.join("\n")
}
