//! Shortens a request or an answer to the one sentence that a stand-up needs.

use crate::text::analyze::{fold, terms, words};
use crate::text::intent::{self, Intent};
use crate::text::{closing, head, rule_section, safe, shorten, typed};

const RULES: &str = include_str!("../../../rules/sessions.txt");

const TASK_CHARS: usize = 110;
const RESULT_CHARS: usize = 150;
/// A headline is looked for in this many bytes at the start of a text.
const READ_BYTES: usize = 3000;
/// A sentence with fewer terms says nothing without its context.
const MIN_TERMS: usize = 3;

/// Cuts off the words that only lead in, such as "ok, can you please".
fn without_lead_in(mut sentence: &str) -> &str {
    loop {
        sentence = sentence.trim_start_matches([' ', ',', '!', '.', ':', '-', '—']);
        let opens_it = |phrase: &&str| {
            let start = sentence.get(..phrase.len()).unwrap_or_default();
            fold(start).replace([' ', '\''], "_") == *phrase
                && sentence[phrase.len()..].starts_with([' ', ',', '!', '.', ':'])
        };
        match rule_section(RULES, "lead-in").find(opens_it) {
            Some(phrase) => sentence = &sentence[phrase.len()..],
            None => return sentence,
        }
    }
}

fn tidy(sentence: &str, most: usize) -> String {
    let text = safe::one_line(&sentence.replace("**", ""));
    let text = shorten(text.trim_end_matches(['.', ':', ',', '。']), most);
    // A name from the code keeps its spelling.
    let is_plain_word = text.split(' ').next().is_some_and(|word| word.chars().all(char::is_lowercase));
    let mut letters = text.chars();
    match letters.next() {
        Some(first) if is_plain_word => first.to_uppercase().chain(letters).collect(),
        _ => text,
    }
}

/// Whether a request says by itself what is to be done.
pub fn names_a_task(request: &str) -> bool {
    intent::classify(request) != Intent::Trivial
        && terms(without_lead_in(head(request, 300))).len() >= MIN_TERMS
}

/// What a request asks for. It is empty if a program wrote the request, or if that is a mere "yes".
pub fn of_request(request: &str) -> String {
    let request = head(request, READ_BYTES);
    if matches!(intent::classify(request), Intent::Machine | Intent::Trivial) {
        return String::new();
    }
    // A plan or a specification is known by its title.
    let mut opening = request.lines().filter(|line| !line.trim().is_empty()).take(2);
    if let Some(title) = opening.find_map(|line| line.strip_prefix("# ").or(line.strip_prefix("## "))) {
        return tidy(title.trim_start_matches("Plan:"), TASK_CHARS);
    }
    let lines = typed::lines(request);
    let sentences: Vec<&str> = lines.iter().flat_map(|line| typed::sentences(line.text)).collect();
    let telling = sentences.iter().find(|sentence| terms(without_lead_in(sentence)).len() >= MIN_TERMS);
    let Some(sentence) = telling.or(sentences.first()).copied().or(request.lines().next()) else {
        return String::new();
    };
    let task = without_lead_in(sentence);
    // "Can you add a flag?" is no question once its start is gone.
    let lead_in = fold(&sentence[..sentence.len() - task.len()]);
    let is_order = words(&lead_in).any(|word| ["you", "we"].contains(&word));
    tidy(if is_order { task.trim_end_matches('?') } else { task }, TASK_CHARS)
}

/// An item of a list means little without its heading, unless it starts with a deed such as "Added".
fn is_detail(line: &str) -> bool {
    let Some(item) = closing::without_bullet(line) else { return false };
    !item.split(' ').next().is_some_and(|word| word.trim_matches('*').ends_with("ed"))
}

/// Whether the sentence only points to code, as "File: `src/main.rs`" does.
fn is_label_of_code(sentence: &str) -> bool {
    let Some((label, rest)) = sentence.split_once(": `") else { return false };
    let after_code = rest.split_once('`').map_or("", |(_, after)| after);
    terms(label).len() + terms(after_code).len() < MIN_TERMS
}

/// The first sentence of an answer that tells of the work, and not of the answer itself. It may be empty.
pub fn of_answer(answer: &str) -> String {
    let mut is_in_code = false;
    for line in head(answer, READ_BYTES).lines().map(str::trim) {
        is_in_code ^= line.starts_with("```");
        if is_in_code || is_detail(line) || line.starts_with(['#', '|', '>']) || line.starts_with("```") {
            continue;
        }
        let line = line.replace("**", "");
        for sentence in typed::sentences(closing::without_bullet(&line).unwrap_or(&line)) {
            let sentence = without_lead_in(sentence);
            let start = fold(head(sentence, 40)).replace([' ', '\''], "_");
            let is_aside = rule_section(RULES, "aside").any(|phrase| start.starts_with(phrase));
            let is_telling = terms(sentence).len() >= MIN_TERMS && !is_label_of_code(sentence);
            if !is_aside && !sentence.ends_with([':', '?', '？']) && is_telling {
                return tidy(sentence, RESULT_CHARS);
            }
        }
    }
    String::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_no_fragment_of_a_list_and_no_label() {
        for (answer, expected) in [
            (
                "New cases:\n- Empty carts and zero prices\n\nThe cart has tests now for each price.",
                "The cart has tests now for each price",
            ),
            (
                "**File:** `src/cart/prices.py`\n1. Removed the rounding of cart prices.",
                "Removed the rounding of cart prices",
            ),
            ("Ah yes, you're absolutely right!", ""),
        ] {
            assert_eq!(of_answer(answer), expected);
        }
    }
}
