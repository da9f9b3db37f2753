//! Whether a command has a flag that a rule forbids, or lacks one that it asks for.

use super::Concern;
use super::call::Call;
use super::mentions::{Mention, broken_at, git_mentions};
use super::reading::*;
use crate::text::analyze::stem;

/// Whether the call should have the flag at `at`, or should not.
fn is_needed(rule: &Reading, at: usize) -> bool {
    let clause = rule.clause(at);
    let (before, after) = (&rule.words[clause.start..at], &rule.words[at + 1..clause.end]);
    let any = |words: &[Word], roles| words.iter().any(|word| word.is(roles));
    match before.iter().rev().find(|word| word.is(NEEDS | BAN)) {
        // In a script without spaces, one run can hold both: "must not add".
        Some(cue) if cue.is(BAN) => false,
        Some(cue) => cue.is(NEEDS) && (cue.is(CONDITION) || !any(before, BAN) || !cue.text.is_ascii()),
        None if any(after, BAN | HARM) || any(before, HARM) => false,
        None if any(before, PREFER)
            || after.iter().take(3).any(|word| word.is(NEEDS | PREFER) && !word.is(CONDITION)) =>
        {
            true
        }
        None if clause.start > 0 && any(&rule.words[rule.clause(clause.start - 1)], NEEDS) => true,
        // What comes first is the trouble, and what comes later the cure.
        None => {
            clause.start > 0
                && (any(&rule.words[..clause.start], BAN | HARM)
                    || rule.words[..clause.start].iter().any(|word| word.is_flag() || word.is(VERB))
                        && before.last().is_some_and(|word| word.is(WITH))
                    || rule.words[..clause.start].iter().any(Word::is_flag))
        }
    }
}

/// `None` if the rule's flags do not decide.
pub fn by_flags(rule: &Reading, call: &Call, mentions: &[Mention]) -> Option<Option<Concern>> {
    let name = |at: usize| rule.words[at].text.split('=').next();
    let is_first =
        |at: &usize| rule.words[*at].is_flag() && (0..*at).all(|earlier| name(earlier) != name(*at));
    let flags: Vec<(usize, bool)> =
        (0..rule.words.len()).filter(is_first).map(|at| (at, is_needed(rule, at))).collect();
    let has = |at: usize| call.has_flag(&rule.words[at].text);
    let is_named = |word: &String| rule.words.iter().any(|own| stem(&own.text) == stem(word));
    let is_about_it = mentions.iter().any(|mention| !mention.is_broad && !mention.is_task)
        || git_mentions(rule, call).any(|verb| {
            call.git_verb().is_some_and(|own| rule.words[verb].text.starts_with(own))
                || flags.iter().any(|(at, _)| call.has_flag(&rule.words[*at].text))
        })
        || (mentions.iter().any(|mention| !mention.is_task)
            && call.words.iter().find(|word| has_role(word, VERB)).is_none_or(is_named));
    // A long flag that the rule gives without its command speaks for itself.
    let is_anothers = |at: usize| {
        rule.beside(at, at.wrapping_sub(1)).is_some_and(|word| {
            word.is(VERB) && !word.is(NEEDS) && word.text != "run" && !call.words.contains(&word.text)
        })
    };
    let stands_alone = |at: usize| {
        rule.words[at].text.len() > 8
            && !is_anothers(at)
            && (!mentions.is_empty()
                || !rule.words[rule.clause(at).start..at].iter().any(|word| word.is(HUB) && !word.is(VERB)))
    };
    let is_there = |at: usize| {
        has(at)
            && (is_about_it
                || stands_alone(at)
                || !mentions.is_empty() && !is_anothers(at) && rule.words[at].text.len() > 2)
    };
    let is_excused = |bad: usize| {
        flags
            .iter()
            .any(|(at, is_needed)| *is_needed && has(*at) && name(*at) == Some("--dry-run") && bad < *at)
    };
    if let Some((at, _)) =
        flags.iter().find(|(at, is_needed)| !is_needed && is_there(*at) && !is_excused(*at))
    {
        return Some(broken_at(rule, call, *at));
    }
    // After a flag that does harm, another is only its cure.
    let wanted: Vec<usize> =
        flags.iter().take_while(|(_, is_needed)| *is_needed).map(|(at, _)| *at).collect();
    let is_only_for_some = |at: usize| {
        flags.iter().any(|(other, is_needed)| {
            !is_needed && *other > at && name(at).is_some_and(|own| own.starts_with(&rule.words[*other].text))
        })
    };
    if flags.iter().any(|(at, is_needed)| *is_needed && has(*at)) {
        return Some(None);
    } else if let Some(at) =
        wanted.iter().find(|at| is_about_it && !is_anothers(**at) && !is_only_for_some(**at))
    {
        let is_elsewhere = rule.words[rule.clause(*at).start..*at].iter().any(|word| word.is(TARGET))
            && broken_at(rule, call, *at) == Some(Concern::Touched);
        return Some((!is_elsewhere).then_some(Concern::Broken));
    }
    let is_flagged = |mention: &Mention| {
        flags.iter().any(|(at, _)| rule.words[*at].clause == rule.words[mention.span.start].clause)
    };
    (!flags.is_empty() && mentions.first().is_none_or(is_flagged)).then_some(None)
}
