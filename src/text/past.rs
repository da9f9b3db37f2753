//! Finds a question about earlier work in a prompt, and the reasons in a conversation.

use std::sync::LazyLock;

use super::analyze::{fold, is_unspaced, terms, words};
use super::word_lists::{Roles, WordLists};
use super::{intent, rule_section, typed};

const RULES: &str = include_str!("../../rules/past.txt");
const ASKS: Roles = 1;
const EARLIER: Roles = 1 << 1;
const PRESENT: Roles = 1 << 2;
const POINTING: Roles = 1 << 3;
const FILLER: Roles = 1 << 4;

static ASKING: LazyLock<WordLists> =
    LazyLock::new(|| WordLists::new(RULES, &["asks", "earlier", "present", "pointing", "filler"]));
static REASONS: LazyLock<WordLists> = LazyLock::new(|| WordLists::new(RULES, &["reason"]));

/// A longer line is a task or a paste, in which such words come up in passing.
const MAX_QUESTION_BYTES: usize = 500;
const MIN_TERMS_WHEN_POINTING: usize = 3;

pub struct Question<'a> {
    pub text: &'a str,
    /// The question's words without those that only ask.
    pub subject: String,
}

fn roles(lists: &WordLists, text: &str) -> Vec<Roles> {
    lists.mark(&words(text).map(fold).collect::<Vec<_>>())
}

/// In a script without spaces, the asking and the subject are parts of one word.
fn without_asking(run: &str) -> String {
    let mut rest = run.to_owned();
    for section in ["asks", "earlier", "filler"] {
        for entry in rule_section(RULES, section).filter(|entry| entry.starts_with(is_unspaced)) {
            rest = rest.replace(entry, " ");
        }
    }
    rest
}

fn read(line: &str) -> Option<Question<'_>> {
    if line.len() > MAX_QUESTION_BYTES {
        return None;
    }
    let roles = roles(&ASKING, line);
    let has = |role: Roles| roles.iter().any(|own| own & role != 0);
    let asks = has(ASKS) || (has(EARLIER) && intent::is_question(line));
    if !asks || has(PRESENT) {
        return None;
    }
    let mut subject = Vec::new();
    for (word, role) in words(line).zip(&roles) {
        if word.contains(is_unspaced) {
            subject.push(without_asking(word));
        } else if role & (ASKS | EARLIER | FILLER) == 0 {
            subject.push(word.to_owned());
        }
    }
    let subject = subject.join(" ");
    let least_terms = if has(POINTING) { MIN_TERMS_WHEN_POINTING } else { 1 };
    (terms(&subject).len() >= least_terms).then_some(Question { text: line, subject })
}

/// Finds the typed line that asks about earlier work and names a subject.
pub fn question(prompt: &str) -> Option<Question<'_>> {
    if !prompt.contains('\n') {
        return read(prompt.trim());
    }
    typed::lines(prompt).iter().find_map(|line| read(line.text))
}

/// Whether the text has a word with which people give a reason, weigh a choice or report a failure.
pub fn has_reason(text: &str) -> bool {
    roles(&REASONS, text).iter().any(|role| *role != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_about_the_past_is_reduced_to_its_subject() {
        for (prompt, subject) in [
            ("Why did we choose SQS?", "SQS"),
            ("didn't we already try a Redis cache", "Redis cache"),
            ("what was that command we used for the certificates?", "certificates"),
            ("The build is slow.\nRemember when the linker hung?", "linker hung"),
            ("Почему мы выбрали Postgres?", "Postgres"),
            ("Warum haben wir Kafka gewählt?", "Kafka"),
            ("我们为什么放弃缓存", "放弃缓存"),
        ] {
            assert_eq!(terms(&question(prompt).unwrap().subject), terms(subject), "{prompt}");
        }
    }

    #[test]
    fn other_prompts_ask_nothing_about_the_past() {
        for prompt in [
            "why did you rename the cache?",
            "why did we just delete the cache?",
            "why did we change this file?",
            "did we update the docs?",
            "what did we try?",
            "where did we leave off?",
            "what did we do yesterday?",
            "how do we run the tests?",
            "deploy it like last time",
            "remember that the cache is in Redis",
            "fix this:\n```\n// why did we add the cache?\n```",
        ] {
            assert!(question(prompt).is_none(), "{prompt}");
        }
    }
}
