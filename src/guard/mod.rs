//! Finds the stored rules that concern a command or an edit which is about to happen. The guard compares
//! words, and never runs the embedding model.

mod call;
mod examples;
mod hits;
mod literal;
mod model;
mod reading;
mod signs;

use std::path::Path;

use anyhow::Result;

use crate::engine::{Engine, Place};
use crate::model::journal::ActionClass;
use crate::model::{Memory, repository};
use crate::recall::junk;
use crate::text::analyze::fold;
use crate::text::shell::{self, Syntax};
use call::Call;
pub use examples::Denials;
use literal::Literal;
use reading::Reading;
use signs::Signs;

/// At most this many rules are examined: those that share the most words with the act.
const MAX_READ: usize = 30;
/// A rule is shown from this chance on. The value was chosen by cross-validation on
/// fixtures/guard/training.jsonl.
const LIKELY: f32 = 0.55;
/// A rules file may have dozens of rules for one folder. Only this many are given for their paths alone.
const MAX_BY_PATH_ALONE: usize = 10;
const MAX_COMMANDS: usize = 200;

crate::model::named_enum! {
    Concern "concern" {
        /// The act does what the rule forbids.
        Broken = "broken",
        /// The rule says something about the act.
        Touched = "touched",
    }
}

/// What an agent is about to do: the commands that it runs and the files that it changes.
#[derive(Default)]
pub struct Act {
    calls: Vec<Call>,
    files: Vec<std::path::PathBuf>,
    /// The folders in which the calls run, from the one in which the act starts.
    folders: Vec<std::path::PathBuf>,
    /// The act is larger than what was read of it.
    is_cut: bool,
}

impl Act {
    pub fn edit(files: impl IntoIterator<Item = std::path::PathBuf>) -> Self {
        let mut all = files.into_iter();
        let files = all.by_ref().take(MAX_COMMANDS).collect();
        Self { files, is_cut: all.next().is_some(), ..Self::default() }
    }

    pub fn shell(line: &str, syntax: Syntax) -> Self {
        let commands = shell::parse_as(line, syntax);
        let is_cut = commands.len() > MAX_COMMANDS || line.len() > shell::MAX_LINE_BYTES;
        let mut act = Self { is_cut, ..Self::default() };
        let mut shell = shell::Whereabouts::default();
        for command in commands.iter().take(MAX_COMMANDS) {
            shell.follow(command);
            let folder = &shell.folder;
            act.files.extend(command.changed_files().iter().map(|file| folder.join(file)));
            let words = command.words();
            let only_lists = words.iter().any(|word| word == "--list");
            let runs_another = words.first().is_some_and(|program| program == "xargs")
                || command.typed.first().is_some_and(|program| program == "sudo");
            if (command.class() != ActionClass::Read || runs_another) && !only_lists {
                act.calls.push(Call::new(command));
                act.folders.push(folder.clone());
            }
        }
        act.calls.retain(|call| !call.words.is_empty());
        act
    }

    /// Whether the act only reads, in which case the store need not be opened.
    pub fn is_harmless(&self) -> bool {
        self.calls.is_empty() && self.files.is_empty() && !self.is_cut
    }
}

/// The comparison of a rule with one command or file of an act.
pub struct Pair {
    pub signs: Signs,
    /// Whether the rule's words forbid the command or change outright.
    is_forbidden: bool,
    /// Whether the rule forbids it if a condition holds that the act cannot show.
    may_be_forbidden: bool,
}

fn beside_call(rule: &Reading, call: &Call) -> Option<Pair> {
    let hits = hits::in_call(rule, call);
    if hits.is_empty() && !rule.flags().iter().any(|at| call.has_flag(&rule.words[*at].text)) {
        return None;
    }
    Some(Pair {
        signs: Signs::of_call(rule, call, &hits),
        is_forbidden: Literal::new(rule).forbids_call(call),
        may_be_forbidden: Literal::new(rule).may_forbid_call(call),
    })
}

fn beside_file(rule: &Reading, file: &str) -> Option<Pair> {
    let parts: Vec<&str> = file.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
    let hits = hits::in_path(rule, &parts);
    if hits.is_empty() {
        return None;
    }
    Some(Pair {
        signs: Signs::of_path(rule, &parts, &hits),
        is_forbidden: Literal::new(rule).forbids_change(&parts),
        may_be_forbidden: Literal::new(rule).may_forbid_change(&parts),
    })
}

/// An act in a folder, with the rules that share words with it.
pub struct Check<'a> {
    place: &'a Place,
    folder: &'a Path,
    act: &'a Act,
    /// The act's files from the project's root, in lower case.
    files: Vec<String>,
    rules: Vec<Memory>,
}

impl<'a> Check<'a> {
    pub fn new(engine: &Engine, place: &'a Place, folder: &'a Path, act: &'a Act) -> Result<Self> {
        let inside = |file: &std::path::PathBuf| {
            let file = crate::sys::files::resolve(&folder.join(file));
            fold(&file.strip_prefix(&place.top).unwrap_or(&file).to_string_lossy())
        };
        let files: Vec<String> = act.files.iter().map(inside).collect();
        let mut needles: Vec<String> = act.calls.iter().flat_map(Call::needles).collect();
        needles.extend(
            files
                .iter()
                .flat_map(|file| file.split(['/', '\\', '.']))
                .map(|part| part.strip_suffix('s').filter(|rest| rest.len() > 2).unwrap_or(part).to_owned()),
        );
        let rules = engine.store()?.rules_with(&place.scope(), &needles, MAX_READ)?;
        Ok(Self { place, folder, act, files, rules })
    }

    /// Compares a rule with the commands and files that it names.
    fn pairs(&self, rule: &Memory) -> Vec<Pair> {
        let reading = Reading::new(&rule.text);
        let of_calls =
            self.act.calls.iter().filter_map(|call| beside_call(&reading, call.for_rule(&reading)));
        let of_files = self.files.iter().filter_map(|file| beside_file(&reading, file));
        of_calls.chain(of_files).collect()
    }

    /// Finds the enforced rules that the act breaks. It reads no other rule, so a hook does this first.
    pub fn denying_rules(&self) -> Vec<Memory> {
        let is_broken = |rule: &Memory| self.pairs(rule).iter().any(|pair| pair.is_forbidden);
        self.rules.iter().filter(|rule| rule.is_enforced() && is_broken(rule)).cloned().collect()
    }

    /// Whether the part of the act that was too large to read could break an enforced rule.
    pub fn is_incomplete(&self, engine: &Engine) -> Result<bool> {
        Ok(self.act.is_cut && engine.store()?.has_enforced_rule(&self.place.scope())?)
    }

    /// Finds the rules that concern the act. Enforced rules come first, and broken rules come before touched
    /// ones.
    pub fn concerns(&self, engine: &Engine) -> Result<Vec<(Memory, Concern)>> {
        let Self { place, folder, act, .. } = self;
        let concern = |pair: &Pair| {
            if pair.is_forbidden {
                Some(Concern::Broken)
            } else if pair.may_be_forbidden || model::chance(&pair.signs) >= LIKELY {
                Some(Concern::Touched)
            } else {
                None
            }
        };
        let mut found = Vec::new();
        for rule in &self.rules {
            if let Some(concern) = self.pairs(rule).iter().filter_map(concern).min() {
                found.push((rule.clone(), concern));
            }
        }
        // A note with paths applies only to its own files, unless it is an enforced rule that the act breaks.
        let files: Vec<String> =
            act.files.iter().filter_map(|file| place.inside(&folder.join(file))).collect();
        let on_files = engine.store()?.notes_on_files(&place.scope(), &files)?;
        found.retain(|(rule, concern)| {
            rule.annotations.paths.is_empty()
                || on_files.contains(rule)
                || denies(rule, *concern)
                || self.runs_under_file_of(rule)
        });
        let (mut from_files, own): (Vec<_>, Vec<_>) =
            on_files.into_iter().partition(Memory::is_repository_note);
        from_files.sort_by(|a, b| {
            narrowness(b)
                .cmp(&narrowness(a))
                .then(b.importance.total_cmp(&a.importance))
                .then(a.id.cmp(&b.id))
        });
        from_files.truncate(MAX_BY_PATH_ALONE);
        for note in own.into_iter().chain(from_files) {
            if found.iter().all(|(rule, _)| rule.id != note.id) {
                found.push((note, Concern::Touched));
            }
        }
        found.retain(|(rule, _)| !junk::is_junk(engine, rule));
        found.sort_by_key(|(rule, concern)| (!rule.is_enforced(), *concern, rule.trust()));
        Ok(found)
    }

    /// Whether a command runs in the folder for which a rules file states this rule. The file's globs choose
    /// among edits, and say nothing about commands.
    fn runs_under_file_of(&self, rule: &Memory) -> bool {
        let mut folders =
            self.act.folders.iter().filter_map(|folder| self.place.inside(&self.folder.join(folder)));
        folders.any(|folder| {
            rule.rule_files().any(|file| Path::new(&folder).starts_with(repository::folder_of(file)))
        })
    }

    /// Lists every rule that shares words with the act, with its comparisons.
    pub fn candidates(&self) -> Vec<(Memory, Vec<Pair>)> {
        self.rules.iter().map(|rule| (rule.clone(), self.pairs(rule))).collect()
    }
}

/// How closely a note's widest glob names its files, counted in the characters that are no wildcards.
fn narrowness(note: &Memory) -> usize {
    let lengths =
        note.annotations.paths.iter().map(|glob| glob.chars().filter(|c| !"*/".contains(*c)).count());
    lengths.min().unwrap_or(0)
}

/// Whether the act must be refused, because it breaks a rule that the user enforces.
pub fn denies(rule: &Memory, concern: Concern) -> bool {
    rule.is_enforced() && concern == Concern::Broken
}
