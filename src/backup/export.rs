//! Writes the workspace or one project out, archived memories and history included.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use anyhow::Result;

use crate::engine::Engine;
use crate::model::line;
use crate::model::turn_line::TurnLine;
use crate::model::{Kind, Memory, Scope, Time};
use crate::store::{Filter, Shelf};
use crate::sys::files;
use crate::text::safe;

const MARKDOWN_TITLE: &str = "# Memory of the workspace ";
/// A memory's text and its metadata fit into a line of this length.
const MAX_LINE_BYTES: u64 = 16 << 20;

crate::model::named_enum! {
    Format "format" {
        Jsonl = "jsonl",
        Json = "json",
        Markdown = "markdown",
    }
}

/// The identity and the name of each project, by its id.
fn identities_and_names(engine: &Engine) -> Result<HashMap<String, (String, String)>> {
    let mut projects = HashMap::new();
    for project in engine.store()?.projects()? {
        let identity = engine.identity(&project.id)?;
        projects.insert(project.id, (identity, project.name));
    }
    Ok(projects)
}

/// A project's scope does not take in the global memories here.
pub fn export(
    engine: &Engine,
    format: Format,
    scope: &Scope,
    kinds: &[Kind],
    out: &mut dyn Write,
) -> Result<()> {
    let store = engine.store()?;
    let projects = identities_and_names(engine)?;
    let counts = store.follow_through()?;
    let project_of = |memory: &Memory| projects.get(memory.project.as_ref()?);
    let as_line = |memory: &Memory| {
        safe::json(&line::write(memory, project_of(memory), counts.get(&memory.ulid)).to_string())
    };
    let everything =
        Filter { shelf: Shelf::Any, without_global: scope.project().is_some(), ..Filter::new(scope, kinds) };
    let name = &engine.paths.workspace_name;
    match format {
        Format::Jsonl => store.each(&everything, |memory| Ok(writeln!(out, "{}", as_line(&memory))?)),
        Format::Json => {
            write!(out, "{{\"workspace\":\"{name}\",\"exported_at\":\"{}\",\"memories\":[", Time::now())?;
            let mut separator = "\n";
            store.each(&everything, |memory| {
                write!(out, "{separator}{}", as_line(&memory))?;
                separator = ",\n";
                Ok(())
            })?;
            Ok(writeln!(out, "\n]}}")?)
        }
        Format::Markdown => {
            writeln!(out, "{MARKDOWN_TITLE}{name}")?;
            for kind in Kind::ALL.iter().filter(|kind| kinds.is_empty() || kinds.contains(kind)) {
                let mut heading = format!("\n## {kind}\n\n");
                store.each(&Filter { kinds: vec![*kind], ..everything.clone() }, |memory| {
                    let project = escaped(project_of(&memory).map_or("global", |(_, name)| name));
                    let state = if memory.archived_at.is_some() { ", archived" } else { "" };
                    // Only the first memory of a kind is preceded by the heading.
                    let heading = std::mem::take(&mut heading);
                    let date = memory.created_at.date(engine.zone());
                    Ok(writeln!(out, "{heading}- {date} ({project}{state}): {}", escaped(&memory.text))?)
                })?;
            }
            Ok(())
        }
    }
}

/// Writes the turns of the conversations, one line of JSON each.
pub fn export_turns(engine: &Engine, scope: &Scope, out: &mut dyn Write) -> Result<()> {
    let projects = identities_and_names(engine)?;
    engine.store()?.each_turn(|turn| {
        if *scope != Scope::All && turn.project.as_deref() != scope.project() {
            return Ok(());
        }
        let project = turn.project.as_ref().and_then(|id| projects.get(id)).cloned();
        Ok(writeln!(out, "{}", safe::json(&serde_json::to_string(&TurnLine::new(turn, project))?))?)
    })
}

/// Whether a file is empty or starts as an export does, in any format.
pub fn may_be_replaced(file: &Path) -> bool {
    let Ok(opened) = std::fs::File::open(file) else { return false };
    let mut first = String::new();
    if BufReader::new(files::decoded(opened).take(MAX_LINE_BYTES)).read_line(&mut first).is_err() {
        return false;
    }
    let is_memory = |line: serde_json::Value| {
        ["ulid", "kind", "text", "created_at", "importance", "origin"]
            .iter()
            .all(|key| line.get(key).is_some())
    };
    first.is_empty()
        || first.starts_with(MARKDOWN_TITLE)
        || (first.starts_with("{\"workspace\":") && first.trim_end().ends_with("\"memories\":["))
        || serde_json::from_str(&first).is_ok_and(is_memory)
        || serde_json::from_str::<TurnLine>(&first).is_ok()
}

/// Stored text must not become markup, a link or a loaded image when the page is shown.
fn escaped(text: &str) -> String {
    safe::one_line(text).replace('\\', "\\\\").replace('<', "\\<").replace('[', "\\[")
}
