//! Output for terminals and programs.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use crate::ops::view::MemoryView;
use crate::text::{safe, shorten};

const TEXT_CHARS: usize = 300;

/// Stored text never reaches the terminal as control codes.
pub fn text(text: &str) -> Result<()> {
    if !text.is_empty() {
        writeln!(std::io::stdout(), "{}", safe::printable(text).trim_end())?;
    }
    Ok(())
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", safe::json(&serde_json::to_string_pretty(value)?))?)
}

pub fn warn(message: &str) {
    let _ = writeln!(std::io::stderr(), "pmb: {}", safe::printable(message));
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}

pub fn can_ask() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// `None` where nobody can answer, or at the end of the input.
pub fn ask(question: &str) -> Option<String> {
    if !can_ask() {
        return None;
    }
    eprint!("{question} ");
    Some(std::io::stdin().lines().next()?.ok()?.trim().to_owned())
}

pub fn confirm(question: &str) -> bool {
    ask(&format!("{question} [y/N]"))
        .is_some_and(|answer| ["y", "yes"].contains(&answer.to_lowercase().as_str()))
}

/// Drawn on stderr, and only on a terminal.
pub fn progress(message: String, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::no_length()
        .with_style(style)
        .with_message(message)
        .with_finish(indicatif::ProgressFinish::AndClear)
}

/// The random end of a ULID, which commands accept for the whole.
pub fn short_id(ulid: &str) -> &str {
    crate::text::tail(ulid, 8)
}

/// Columns are as wide as their widest cell; the last is left ragged.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn excerpt(text: &str) -> String {
    shorten(&safe::one_line(text), TEXT_CHARS)
}

pub fn cite(view: &MemoryView) -> String {
    let is_teammates = view.memory.origin == crate::model::Origin::Teammate;
    let teammate = if is_teammates { view.author.as_deref() } else { None };
    view.cite.as_deref().or(teammate).map(|cite| format!("[{}] ", safe::one_line(cite))).unwrap_or_default()
}

/// A table with a row for each item, or `if_none` if there are no items.
pub fn list<T>(items: &[T], if_none: &str, row: impl Fn(&T) -> Vec<String>) -> String {
    if items.is_empty() { if_none.to_owned() } else { table(items.iter().map(row)) }
}

/// A memory's row, with `middle` between its id and its text. `stale` says how its files have changed.
pub fn memory_row(view: &MemoryView, middle: Vec<String>, stale: Option<&str>) -> Vec<String> {
    let stale = stale.map(|change| format!(" (stale: {})", safe::one_line(change))).unwrap_or_default();
    let mut row = vec![short_id(&view.ulid).to_owned()];
    row.extend(middle);
    row.push(cite(view) + &excerpt(&view.memory.text) + &stale);
    row
}

pub fn memories(views: &[MemoryView], if_none: &str, middle: impl Fn(&MemoryView) -> Vec<String>) -> String {
    list(views, if_none, |view| memory_row(view, middle(view), None))
}

pub fn project(view: &MemoryView) -> String {
    safe::one_line(view.project.as_deref().filter(|name| !name.is_empty()).unwrap_or("(global)"))
}

pub fn usual_columns(view: &MemoryView) -> Vec<String> {
    vec![view.date.clone(), view.memory.kind.to_string(), project(view)]
}

/// A value as JSON writes it, but a string without its quotes.
pub fn plain(value: &impl serde::Serialize) -> String {
    match serde_json::json!(value) {
        serde_json::Value::String(text) => safe::one_line(&text),
        other => other.to_string(),
    }
}

/// Prints whole rows as JSON, or some of their fields as a table.
pub fn rows<T: serde::Serialize>(
    as_json: bool,
    rows: &[T],
    columns: impl Fn(&T) -> Vec<String>,
) -> Result<()> {
    if as_json { json(&rows) } else { text(&table(rows.iter().map(columns))) }
}
