//! Writes the whole workspace out, archived memories and history included.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;

use crate::engine::Engine;
use crate::model::line;
use crate::model::{Kind, Memory, Scope, Time};
use crate::store::{Filter, Shelf};
use crate::text::safe;

crate::model::named_enum! {
    Format "format" {
        Jsonl = "jsonl",
        Json = "json",
        Markdown = "markdown",
    }
}

pub fn export(engine: &Engine, format: Format, kinds: &[Kind], out: &mut dyn Write) -> Result<()> {
    let store = engine.store()?;
    let mut projects = HashMap::new();
    for project in store.projects()? {
        let identity = engine.identity(&project.id)?;
        projects.insert(project.id, (identity, project.name));
    }
    let counts = store.follow_through()?;
    let project_of = |memory: &Memory| projects.get(memory.project.as_ref()?);
    let as_line = |memory: &Memory| {
        safe::json(&line::write(memory, project_of(memory), counts.get(&memory.ulid)).to_string())
    };
    let everything = Filter { shelf: Shelf::Any, ..Filter::new(&Scope::All, kinds) };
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
            writeln!(out, "# Memory of the workspace {name}")?;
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

/// Stored text must not become markup, a link or a loaded image when the page is shown.
fn escaped(text: &str) -> String {
    safe::one_line(text).replace('\\', "\\\\").replace('<', "\\<").replace('[', "\\[")
}
