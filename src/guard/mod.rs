//! Which stored rules concern a command or an edit that is about to happen. It reads words alone.

mod call;
mod hits;
mod model;
mod reading;
mod signs;

use std::path::Path;

use anyhow::Result;

use crate::engine::{Engine, Place};
use crate::model::Memory;
use crate::model::journal::ActionClass;
use crate::text::analyze::fold;
use crate::text::shell;
use call::Call;
use hits::Hit;
use reading::*;
use signs::Signs;

/// Of the rules that share words with an act, those that share most are read.
const MAX_READ: usize = 30;
/// The least chance at which a rule is shown, and at which an enforced one denies. Chosen by
/// cross-validation on fixtures/guard/training.jsonl.
const LIKELY: f32 = 0.55;
const SURE: f32 = 0.7;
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

/// A rule beside one command or file of an act.
pub struct Pair {
    pub signs: Signs,
    /// The rule's words forbid it outright.
    is_forbidden: bool,
}

/// Whether the clause at `at` holds whatever the circumstances, as far as `is_held` shows them.
fn is_unconditional(rule: &Reading, at: usize, is_held: impl Fn(&Word) -> bool) -> bool {
    // Before the command, "on" is that of "from now on".
    let narrows =
        |place: usize| rule.words[place].is(CONDITION) && (place > at || rule.words[place].text != "on");
    match rule.clause(at).find(|place| rule.words[*place].is(TARGET)) {
        Some(target) => is_held(&rule.words[target]),
        None => !rule.clause(at).any(narrows),
    }
}

fn beside_call(rule: &Reading, call: &Call) -> Option<Pair> {
    let (hits, flags) = (hits::in_call(rule, call), rule.flags());
    let has = |at: &usize| call.has_flag(&rule.words[*at].text);
    let holds = |at: usize| is_unconditional(rule, at, |word| call.has(word));
    let is_banned = |hit: &Hit| {
        let wanted = if hit.manner == "rival" { Stance::For } else { Stance::Against };
        rule.stance(hit.span.clone()) == wanted && holds(hit.span.start)
    };
    let breaks_flag = |at: &usize| if rule.needs(*at) { !has(at) } else { has(at) && holds(*at) };
    (!hits.is_empty() || flags.iter().any(has)).then(|| Pair {
        signs: Signs::of_call(rule, call, &hits),
        is_forbidden: flags.iter().any(breaks_flag) || (hits.iter().any(is_banned) && !rule.has(BEFORE)),
    })
}

fn beside_file(rule: &Reading, file: &str) -> Option<Pair> {
    let parts: Vec<&str> = file.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
    let hits = hits::in_path(rule, &parts);
    let clause = &rule.words[rule.clause(hits.first()?.span.start)];
    // In a longer clause the ban is more likely on one kind of change.
    let is_forbidden = rule.has(FROZEN) || (clause.iter().any(|word| word.is(BAN)) && clause.len() <= 8);
    Some(Pair { signs: Signs::of_path(rule, &parts, &hits), is_forbidden })
}

/// The rules that share words with an act in `folder`, each beside the parts of the act that it names.
pub fn candidates(
    engine: &Engine,
    place: &Place,
    folder: &Path,
    act: &Act,
) -> Result<Vec<(Memory, Vec<Pair>)>> {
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
    let pairs = |rule: &Memory| {
        let reading = Reading::new(&rule.text);
        let of_calls = act.calls.iter().filter_map(|call| beside_call(&reading, call));
        of_calls.chain(files.iter().filter_map(|file| beside_file(&reading, file))).collect()
    };
    Ok(rules.into_iter().map(|rule| (pairs(&rule), rule)).map(|(pairs, rule)| (rule, pairs)).collect())
}

/// The rules that concern an act: the enforced first, then the broken.
pub fn check(engine: &Engine, place: &Place, folder: &Path, act: &Act) -> Result<Vec<(Memory, Concern)>> {
    let concern = |pair: &Pair| match model::chance(&pair.signs) {
        chance if chance >= SURE && pair.is_forbidden => Some(Concern::Broken),
        chance => (chance >= LIKELY).then_some(Concern::Touched),
    };
    let judged = candidates(engine, place, folder, act)?
        .into_iter()
        .filter_map(|(rule, pairs)| Some((rule, pairs.iter().filter_map(concern).min()?)));
    let mut found: Vec<_> = judged.collect();
    found.sort_by_key(|(rule, concern)| (!rule.is_enforced(), *concern, rule.trust()));
    Ok(found)
}

pub fn denies(rule: &Memory, concern: Concern) -> bool {
    rule.is_enforced() && concern == Concern::Broken
}
