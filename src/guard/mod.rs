//! Which stored rules concern a command or an edit that is about to happen. It reads words alone.

mod call;
mod commands;
mod files;
mod flags;
mod mentions;
mod reading;

use std::path::Path;

use anyhow::Result;

use crate::engine::{Engine, Place};
use crate::model::Memory;
use crate::model::journal::ActionClass;
use crate::text::analyze::fold;
use crate::text::shell;
use call::Call;
use reading::Reading;

/// Of the rules that share words with an act, those that share most are read.
const MAX_READ: usize = 60;
const MAX_COMMANDS: usize = 50;

crate::model::named_enum! {
    Concern "concern" {
        /// The act does what the rule forbids.
        Broken = "broken",
        /// The rule says something about the act.
        Touched = "touched",
    }
}

#[derive(Default)]
pub struct Act {
    calls: Vec<Call>,
    files: Vec<std::path::PathBuf>,
}

impl Act {
    pub fn edit(files: impl IntoIterator<Item = std::path::PathBuf>) -> Self {
        Self { files: files.into_iter().take(MAX_COMMANDS).collect(), calls: Vec::new() }
    }

    pub fn shell(line: &str) -> Self {
        let (mut act, mut folder) = (Self::default(), std::path::PathBuf::new());
        for command in shell::parse(line).iter().take(MAX_COMMANDS) {
            folder.extend(command.new_folder());
            act.files.extend(command.changed_files().iter().map(|file| folder.join(file)));
            let words = command.words();
            let only_lists = words.iter().any(|word| word == "--list");
            let runs_another = words.first().is_some_and(|program| program == "xargs");
            if (command.class() != ActionClass::Read || runs_another) && !only_lists {
                act.calls.push(Call::new(command));
            }
        }
        act.calls.retain(|call| !call.words.is_empty());
        act
    }

    /// It only reads, so the store need not be opened.
    pub fn is_harmless(&self) -> bool {
        self.calls.is_empty() && self.files.is_empty()
    }
}

/// The rules that concern an act in `folder`: the enforced first, then the broken.
pub fn check(engine: &Engine, place: &Place, folder: &Path, act: &Act) -> Result<Vec<(Memory, Concern)>> {
    let inside = |file: &std::path::PathBuf| {
        let file = crate::sys::files::resolve(&folder.join(file));
        fold(&file.strip_prefix(&place.top).unwrap_or(&file).to_string_lossy())
    };
    let files: Vec<String> = act.files.iter().map(inside).collect();
    let mut needles: Vec<String> = act.calls.iter().flat_map(Call::needles).collect();
    for file in &files {
        needles.extend(file.split(['/', '\\']).map(|part| part.trim_end_matches('s').to_owned()));
        needles.extend(file.rfind('.').map(|dot| file[dot..].to_owned()));
    }
    let mut found = Vec::new();
    for rule in engine.store()?.rules_with(&place.scope(), &needles, MAX_READ)? {
        let reading = Reading::new(&rule.text);
        let of_calls = act.calls.iter().filter_map(|call| commands::concern(&reading, call, &act.calls));
        let of_files = files.iter().filter_map(|file| files::concern(&reading, file));
        found.extend(of_calls.chain(of_files).min().map(|concern| (rule, concern)));
    }
    found.sort_by_key(|(rule, concern)| (!rule.is_enforced(), *concern, rule.trust()));
    Ok(found)
}

pub fn denies(rule: &Memory, concern: Concern) -> bool {
    rule.is_enforced() && concern == Concern::Broken
}
