//! What kind of prompt this is, by rules in several languages.

use super::analyze::{fold, has_phrase, is_unspaced, padded_words, words};
use super::rule_section;

const RULES: &str = include_str!("../../rules/intents.txt");

/// Beyond these sizes a prompt has a subject of its own.
const MAX_TRIVIAL_BYTES: usize = 120;
const MAX_OVERVIEW_BYTES: usize = 200;
const MAX_FOLLOW_UP_TERMS: usize = 2;

crate::model::named_enum! {
    #[derive(Default)]
    Intent "intent" {
        /// A host or a program wrote the prompt.
        Machine = "machine",
        /// An acknowledgement, a greeting or a bare slash command.
        Trivial = "trivial",
        /// The prompt asks about the project as a whole.
        Overview = "overview",
        #[default]
        Task = "task",
    }
}

pub fn classify(prompt: &str) -> Intent {
    let prompt = prompt.trim();
    let is_tagged =
        prompt.starts_with('<') && rule_section(RULES, "machine").any(|tag| prompt.starts_with(tag));
    let opens_it = |opening: &str| prompt.starts_with(opening.trim_matches('"'));
    if is_tagged || super::rule_section_lines(RULES, "machine-text").any(opens_it) {
        Intent::Machine
    } else if prompt.len() <= MAX_TRIVIAL_BYTES && (is_bare_command(prompt) || is_trivial(prompt)) {
        Intent::Trivial
    } else if prompt.len() <= MAX_OVERVIEW_BYTES && has_any(prompt, "overview") {
        Intent::Overview
    } else {
        Intent::Task
    }
}

/// Sentences that stand for an intent, for a model to compare a prompt with.
pub fn anchors() -> impl Iterator<Item = (Intent, &'static str)> {
    let of = |intent: Intent| {
        super::rule_section_lines(include_str!("../../rules/anchors.txt"), intent.name())
            .map(move |sentence| (intent, sentence))
    };
    [Intent::Trivial, Intent::Overview, Intent::Task].into_iter().flat_map(of)
}

/// Whether the prompt is too short to stand alone and points back, as in "and the other one?".
pub fn is_follow_up(prompt: &str) -> bool {
    prompt.len() <= MAX_TRIVIAL_BYTES
        && super::analyze::terms(prompt).len() <= MAX_FOLLOW_UP_TERMS
        && has_any(prompt, "follow-up")
}

/// Whether the query names its subject only through something else, as in "the job that…".
pub fn is_multi_hop(query: &str) -> bool {
    let after_first = query.trim().split_once(' ').map_or(query, |(_, rest)| rest);
    has_any(super::head(after_first, 1000), "relation")
}

pub fn is_question(text: &str) -> bool {
    let first = words(text).next().map(fold).unwrap_or_default();
    text.contains(['?', '？', '؟']) || rule_section(RULES, "question").any(|word| word == first)
}

/// Whether the text asks what was done before, which the journal's entries can answer.
pub fn asks_about_past(text: &str) -> bool {
    has_any(super::head(text, 1000), "past")
}

pub fn is_first_person(text: &str) -> bool {
    has_any(text, "first-person")
}

fn has_any(text: &str, section: &'static str) -> bool {
    let padded = padded_words(text);
    rule_section(RULES, section).any(|phrase| has_phrase(&padded, phrase))
}

fn is_bare_command(prompt: &str) -> bool {
    prompt.strip_prefix('/').is_some_and(|name| !name.contains(['/', ' ', '.']))
}

fn is_trivial(prompt: &str) -> bool {
    words(&fold(prompt)).all(|word| {
        (word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_digit()))
            || rule_section(RULES, "trivial").any(|known| known == word)
            || (word.starts_with(is_unspaced) && is_run_of_trivial(word))
    })
}

fn is_run_of_trivial(mut rest: &str) -> bool {
    while let Some(piece) = rule_section(RULES, "trivial-unspaced")
        .filter(|piece| rest.starts_with(piece))
        .max_by_key(|piece| piece.len())
    {
        rest = &rest[piece.len()..];
    }
    rest.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prompts_are_classified() {
        let cases = [
            (
                Intent::Trivial,
                vec!["", "OK!", "yes, go ahead", "Давай, продолжай", "好的，继续吧", "👍", "2"],
            ),
            (Intent::Trivial, vec!["/compact", "dziękuję", "ありがとうございます", "très bien, merci"]),
            (Intent::Machine, vec!["<task-notification>\n<task-id>1</task-id>"]),
            (Intent::Overview, vec!["Where did we leave off?", "На чём мы остановились?"]),
            (Intent::Task, vec!["ok, now deploy", "где я живу", "pnpm?", "/review src/a.rs", "继续迁移"]),
        ];
        for (intent, prompts) in cases {
            for prompt in prompts {
                assert_eq!(classify(prompt), intent, "{prompt}");
            }
        }
    }
}
