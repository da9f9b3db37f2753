//! Passages that the user has marked as `<private>`.

use std::borrow::Cow;
use std::ops::Range;

use super::names::RULES;
use crate::text::{head, rule_section, tail};

const OPEN: &str = "<private>";
const CLOSE: &str = "</private>";

/// Whether the tag at `at` stands alone in quotes, as when a text explains it.
fn is_quoted(text: &str, at: usize) -> bool {
    let (before, after) = (&text[..at], &text[at + OPEN.len()..]);
    let quotes = [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”'), ('«', '»'), ('「', '」')];
    quotes.iter().any(|(open, close)| before.ends_with(*open) && after.starts_with(*close))
}

/// Whether a tag that is never closed is a word of its sentence, or a type as in `Key<Private>`.
fn is_mentioned(text: &str, at: usize) -> bool {
    let (before, after) = (tail(&text[..at], 40), head(&text[at + OPEN.len()..], 40));
    if before.ends_with(char::is_alphanumeric) && text[at..].starts_with("<Private>") {
        return true;
    }
    if let Some(rest) = after.strip_prefix(['.', ',', ';', ')', '?']) {
        return rest.chars().next().is_none_or(|c| c.is_whitespace() || c == '.');
    }
    let is_listed = |section, word: Option<&str>| {
        let word = word.unwrap_or_default().trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        rule_section(RULES, section).any(|listed| listed == word)
    };
    after.starts_with([' ', '-'])
        && (is_listed("before-mention", before.trim_end_matches(' ').rsplit([' ', '\n']).next())
            || is_listed("after-mention", after[1..].split([' ', '\n']).next()))
}

/// Drops what is between `<private>` tags. A tag that is never closed hides all the rest, unless the text
/// plainly speaks of the tag itself.
pub fn strip_private(text: &str) -> Cow<'_, str> {
    let is_tag = |at: usize, tag: &str| head(&text[at..], tag.len()).eq_ignore_ascii_case(tag);
    let (mut open, mut hidden): (Vec<usize>, Vec<Range<usize>>) = (Vec::new(), Vec::new());
    for (at, _) in text.match_indices('<') {
        if is_tag(at, OPEN) && !is_quoted(text, at) {
            open.push(at);
        } else if is_tag(at, CLOSE)
            && let Some(start) = open.pop()
            && !["and", "...", "…"].contains(&text[start + OPEN.len()..at].trim())
        {
            hidden.push(start..at + CLOSE.len());
        }
    }
    if let Some(start) = open.into_iter().find(|at| !is_mentioned(text, *at)) {
        hidden.push(start..text.len());
    }
    if hidden.is_empty() {
        return text.into();
    }
    hidden.sort_by_key(|passage| passage.start);
    let (mut kept, mut from) = (String::new(), 0);
    for passage in hidden {
        if passage.start > from {
            kept.push_str(&text[from..passage.start]);
        }
        from = from.max(passage.end);
    }
    (kept + &text[from..]).into()
}
