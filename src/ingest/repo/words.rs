//! The word lists of `rules/repo.txt`.

use crate::text::rule_section;

const RULES: &str = include_str!("../../../rules/repo.txt");

/// `word` must be in lower case.
pub fn is_in(section: &'static str, word: &str) -> bool {
    rule_section(RULES, section).any(|known| known == word)
}

/// The words of a text in lower case.
pub fn of(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split(|c: char| !c.is_alphanumeric() && !"'’-".contains(c));
    pieces
        .filter(|piece| piece.contains(char::is_alphanumeric))
        .map(|word| word.to_lowercase().replace('’', "'"))
}

pub fn has_any(section: &'static str, text: &str) -> bool {
    of(text).any(|word| is_in(section, &word))
}

pub fn starts_with(section: &'static str, text: &str) -> bool {
    of(text).next().is_some_and(|word| is_in(section, &word))
}

/// Counts the words. In a script without spaces, two characters count as one.
pub fn count(text: &str) -> usize {
    let unspaced = text.chars().filter(|c| crate::text::analyze::is_unspaced(*c)).count();
    text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count() + unspaced / 2
}
