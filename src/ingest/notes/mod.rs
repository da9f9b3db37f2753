//! Markdown files, Obsidian vaults and Logseq graphs.

mod logseq;
mod page;

use std::path::Path;

use anyhow::{Result, ensure};

use super::tracker::{Options, Tracked, Tracker, cited, file_stamp};
use crate::engine::Engine;
use crate::model::{Kind, Memory, Time};
use crate::sys::{files, tree};
use crate::text::{passage, with_unix_lines};
use page::Page;

const MAX_FILE_BYTES: u64 = 32 << 20;
const ENDINGS: [&str; 5] = ["md", "markdown", "mdx", "org", "txt"];

crate::model::named_enum! {
    Flavour "format" {
        Markdown = "markdown",
        Obsidian = "obsidian",
        Logseq = "logseq",
    }
}

impl Flavour {
    pub fn of(path: &Path) -> Self {
        match (path.join("logseq").is_dir(), path.join(".obsidian").is_dir()) {
            (true, false) => Self::Logseq,
            (_, true) => Self::Obsidian,
            _ => Self::Markdown,
        }
    }
}

pub fn is_note(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

fn memories(engine: &Engine, file: &Path, name: &str, flavour: Flavour) -> Result<Vec<Memory>> {
    ensure!(files::size(file) <= MAX_FILE_BYTES, "it is over the limit of 32 MB");
    let text = with_unix_lines(&files::read_text(file)?.unwrap_or_default());
    ensure!(!text.contains('\0'), "it is not a text file");
    let (text, stem) =
        (engine.redactor()?.clean(&text), file.file_stem().unwrap_or_default().to_string_lossy());
    let page = match flavour {
        Flavour::Logseq => logseq::page(&stem, &text),
        _ => Page::read(&stem, &text, flavour == Flavour::Obsidian),
    };
    let dates = [page.date.clone(), Some(crate::text::head(&stem, 10).replace('_', "-"))];
    let date =
        dates.into_iter().flatten().find_map(|date| Time::span(&date, engine.zone()).ok().map(|span| span.0));
    let mut memories = Vec::new();
    for (first_line, heading, section) in page.sections() {
        for (line, text) in passage::split(section) {
            // The link to its own page lets other pages' links find it.
            let heading = Some(&heading)
                .filter(|own| !own.is_empty() && **own != page.title)
                .map(|own| format!(" {own}"));
            let start = format!("[[{}]]{}", page.title, heading.unwrap_or_default());
            let mut memory = cited(
                Kind::Document,
                format!("{start}: {text}"),
                format!("{name}:{}", first_line + line - 1),
            );
            memory.provenance.source = Some(flavour.name().to_owned());
            memory.tags = page.tags.iter().cloned().chain(page::inline_tags(text)).take(50).collect();
            memory.created_at = date.or(files::modified(file)).unwrap_or(memory.created_at);
            memory.metadata.extend(
                (!page.aliases.is_empty()).then(|| ("entities".to_owned(), page.aliases.clone().into())),
            );
            memories.push(memory);
        }
    }
    Ok(memories)
}

/// `path` is absolute. A file is one part whatever its flavour, so that reading it as another replaces it.
pub fn import(engine: &Engine, path: &Path, flavour: Flavour, options: &Options) -> Result<Tracked> {
    let (mut tracker, top) = (
        Tracker::open(engine, "notes", "", options)?,
        if path.is_dir() { path } else { path.parent().unwrap_or(path) },
    );
    let mut hidden = vec!["node_modules".to_owned()];
    hidden.extend((flavour == Flavour::Logseq).then(|| logseq::hidden(top)).into_iter().flatten());
    for entry in tree::walk(path).filter(|entry| entry.path().is_file()) {
        let (file, inside) = (entry.path(), entry.path().strip_prefix(top).unwrap_or(entry.path()));
        let name = files::slashed(inside);
        let is_left_out = inside.iter().any(|part| part.to_string_lossy().starts_with('.'))
            || hidden.iter().any(|folder| inside.starts_with(folder))
            || name.ends_with(".excalidraw.md");
        if (file == path || (is_note(file) && !is_left_out)) && !engine.config.excludes(&engine.paths, file) {
            tracker.part(&file.to_string_lossy(), &format!("{flavour} {}", file_stamp(file)), || {
                memories(engine, file, &name, flavour)
            })?;
        }
    }
    tracker.finish(|file| Path::new(file).starts_with(path))
}
