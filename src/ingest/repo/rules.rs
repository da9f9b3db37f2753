//! Reads a rules file: where it applies, and which of its lines are pmb's own.

use anyhow::Result;

use super::matter::Matter;
use super::note::{Note, Reach};
use super::{outline, split};
use crate::hosts::instructions;
use crate::model::repository::folder_of;
use crate::store::Store;
use crate::text::published::{self, Entry};

/// The keys under which Cursor, Copilot and Claude Code list a rule's files.
const GLOB_KEYS: [&str; 3] = ["globs", "applyto", "paths"];

/// Turns a glob of a file in `folder` into one from the root. A bare pattern such as `*.ts` holds at any depth.
fn from_root(folder: &str, glob: &str) -> String {
    let (negation, glob) = glob.strip_prefix('!').map_or(("", glob), |rest| ("!", rest));
    let depth = if glob.trim_end_matches('/').contains('/') || glob == "**" { "" } else { "**/" };
    let glob = glob.trim_start_matches("./").trim_start_matches('/');
    // Some authors of nested files write their globs from the root anyway.
    let folder = if glob.starts_with(folder) { "" } else { folder };
    format!("{negation}{folder}{depth}{glob}")
}

/// The brackets of a folder such as `app/[id]` would mean a choice in a glob.
fn literal(folder: &str) -> String {
    folder.replace(['[', ']', '{', '}', '*'], "?")
}

fn reach(name: &str, matter: &Matter) -> Reach {
    let folder = literal(folder_of(name));
    let is_always = matter.text("alwaysapply").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let mut globs: Vec<String> = GLOB_KEYS.iter().flat_map(|key| matter.list(key)).collect();
    let is_everything = |glob: &String| ["*", "**", "**/*", "**/*.*"].contains(&glob.as_str());
    let covers_all =
        is_always || (globs.iter().any(is_everything) && !globs.iter().any(|glob| glob.starts_with('!')));
    if !covers_all && !globs.is_empty() {
        if globs.iter().all(|glob| glob.starts_with('!')) {
            globs.push("**".to_owned());
        }
        return Reach::Paths(globs.iter().map(|glob| from_root(&folder, glob)).collect());
    }
    if !folder.is_empty() {
        Reach::Paths(vec![format!("{folder}**")])
    } else if !covers_all && (name.starts_with(".cursor/") || name.ends_with(".instructions.md")) {
        Reach::OnRequest
    } else {
        Reach::Always
    }
}

pub fn read(store: &Store, name: &str, text: &str) -> Result<Vec<Note>> {
    let (matter, mut body) = Matter::take_from(&instructions::without_own_text(text));
    let reach = reach(name, &matter);
    let mut notes = Vec::new();
    if let Some(block) = published::find(&body)? {
        let first_line = 1 + body[..block.start].matches('\n').count();
        for (index, line) in body[block.clone()].lines().enumerate() {
            let Some(Entry { text, paths, id }) = Entry::read(line) else { continue };
            // The author has the rule itself, and so has a teammate who syncs with them.
            if id.is_none_or(|id| store.memory_named(&id).is_err()) {
                let reach = if paths.is_empty() { reach.clone() } else { Reach::Paths(paths) };
                notes.push(Note::rule(name, first_line + index, text, reach));
            }
        }
        let line_breaks: String = body[block.clone()].matches('\n').collect();
        body.replace_range(block, &line_breaks);
    }
    for statement in split::statements(outline::read(&body)?) {
        let note = Note::rule(name, statement.line, statement.claim, reach.clone());
        notes.push(Note { topic: statement.topic, ..note });
    }
    Ok(notes)
}
