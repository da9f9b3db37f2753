//! The places at which a rule names a command.

use std::ops::Range;

use super::Concern;
use super::call::{Call, GIT_VERBS, program_name};
use super::reading::*;
use crate::text::analyze::{is_stop_word, stem};

/// Where the rule spells out the start of the call.
pub struct Mention {
    pub span: Range<usize>,
    /// It names only the program, and the call has a subcommand.
    pub is_broad: bool,
    /// It is one plain word among the arguments.
    pub is_task: bool,
}

fn mention(rule: &Reading, call: &Call, at: usize, program: usize) -> Option<Mention> {
    let given: Vec<String> = program_name(&rule.words[at].text).split(':').map(str::to_owned).collect();
    let is_program = |own: &String| *own == given[0] || own.strip_suffix(".sh") == Some(&given[0]);
    if !is_program(&call.words[program]) || !call.words[program + 1..].starts_with(&given[1..]) {
        return None;
    }
    let (mut end, mut next) = (at + 1, program + given.len());
    while let Some(word) = rule.beside(at, end) {
        let parts: Vec<&str> = word.text.split(':').collect();
        let is_next = |word: &str, n: usize| {
            call.words
                .get(next + n)
                .is_some_and(|own| stem(own) == stem(word) || (own == "i" && word == "install"))
        };
        let is_alternative = rule.beside(at, end + 1).is_some_and(|word| word.is(ALTERNATIVE))
            && rule.beside(at, end + 2).is_some_and(|other| is_next(&other.text, 0));
        if parts.iter().enumerate().all(|(n, part)| is_next(part, n)) || (word.is(VERB) && is_alternative) {
            (end, next) = (end + 1, next + parts.len());
        } else if word.is(VERB) || parts.len() > 1 || is_other_subcommand(rule, call, end, next) {
            return None;
        } else {
            break;
        }
    }
    let has_subcommand =
        call.words.get(next).is_some_and(|word| has_role(word, VERB) || rule.words[at].is(LAUNCHER | HUB));
    let is_alone = end == at + 1 && given.len() == 1;
    let is_common_word = rule.words[at].is(HUB | TARGET) || (program > 0 && rule.words[at].is(VERB));
    let is_task = !call.programs.contains(&program);
    // In `git clean`, the word is git's and not the subcommand of another program.
    let is_anothers = is_task
        && rule.beside(at, at.wrapping_sub(1)).is_some_and(|word| {
            word.is(HUB | LAUNCHER) && word.text != "run" && !call.words.contains(&word.text)
        });
    let has_argument = rule.beside(at, end).is_some_and(|word| word.is_flag() && call.has_flag(&word.text));
    (!is_anothers && (!is_alone || !is_common_word || (has_argument && !is_task))).then_some(Mention {
        span: at..end,
        is_broad: is_alone && has_subcommand,
        is_task: is_task && is_alone && rule.words[at].text.chars().all(char::is_alphabetic),
    })
}

/// Whether the rule spells the command on with another word than the call has at `next`.
fn is_other_subcommand(rule: &Reading, call: &Call, at: usize, next: usize) -> bool {
    let text = &rule.words[at].text;
    let is_plain = text.chars().all(|c| c.is_ascii_lowercase() || c == '-')
        && !rule.words[at].is(!0)
        && !rule.words[at].is_flag()
        && !is_stop_word(text);
    // The verb of an English sentence about the command ends like this.
    let is_prose = text.ends_with('s') && !rule.beside(at, at + 1).is_some_and(|word| word.is(VERB))
        || text.ends_with("ed")
        || text.ends_with("ly")
        || text.ends_with("ing");
    let ends_command = rule
        .beside(at, at + 1)
        .is_none_or(|word| word.is(VERB | HUB) || word.is_flag() || !word.text.is_ascii());
    let has_subcommand =
        call.words.get(next).is_some_and(|word| word.chars().all(|c| c.is_ascii_alphabetic() || c == '-'));
    text == "."
        || (is_plain
            && !is_prose
            && has_subcommand
            && (ends_command || next == 1 && call.words.len() > 1 && rule.has(BEFORE)))
}

pub fn mentions(rule: &Reading, call: &Call) -> Vec<Mention> {
    let mut mentions: Vec<Mention> = Vec::new();
    for at in 0..rule.words.len() {
        // Nor does a word count that goes on from a command which is not this one.
        let goes_on = at > 0
            && rule.beside(at, at - 1).is_some_and(|word| {
                call.words.contains(&word.text) || call.words[0] == program_name(&word.text)
            });
        let is_covered = mentions.last().is_some_and(|last| last.span.end > at);
        let places = (0..call.named).filter(|place| {
            !is_covered
                && (!goes_on || call.programs.contains(place))
                && (!call.installs || call.programs.contains(place))
                && (*place == 0 || call.git_verb().is_none())
        });
        mentions.extend(
            places
                .filter_map(|place| mention(rule, call, at, place))
                .max_by_key(|mention| mention.span.len()),
        );
    }
    mentions
}

/// Where the rule names the call's git subcommand in prose.
pub fn git_mentions<'a>(rule: &'a Reading, call: &'a Call) -> impl Iterator<Item = usize> + 'a {
    let role = GIT_VERBS.iter().find(|(verb, _)| call.git_verb() == Some(verb)).map_or(0, |(_, role)| *role);
    let is_anothers = |at: usize| {
        at > 0 && rule.words[at - 1].is(VERB | HUB) && rule.words[at - 1].text != "git"
            || at > 0 && rule.words[at - 1].text == "db"
    };
    (0..rule.words.len()).filter(move |at| rule.words[*at].is(role) && !is_anothers(*at))
}

/// A ban is sure unless it has a condition.
pub fn broken_at(rule: &Reading, call: &Call, at: usize) -> Option<Concern> {
    let clause = &rule.words[rule.clause(at)];
    let has_target = |word: &Word| {
        call.words
            .iter()
            .chain(&call.flags)
            .any(|own| own.split(|c: char| !c.is_alphanumeric()).any(|part| part == word.text))
    };
    let is_narrowed = match clause.iter().find(|word| word.is(TARGET)) {
        Some(target) => !has_target(target),
        // Before the command, "on" is that of "from now on".
        None => rule
            .clause(at)
            .any(|place| rule.words[place].is(CONDITION) && (place > at || rule.words[place].text != "on")),
    };
    Some(if is_narrowed { Concern::Touched } else { Concern::Broken })
}
