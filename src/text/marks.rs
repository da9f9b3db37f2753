//! The word lists of `rules/capture.txt`, which explains each. A word has a *mark* if it is in that list.

use std::sync::LazyLock;

use super::analyze::{fold, words};
use super::word_lists::{Roles, WordLists};

pub const RULES: &str = include_str!("../../rules/capture.txt");
const SECTIONS: [&str; 13] = [
    "remember",
    "points-back",
    "emphasis",
    "henceforth",
    "always",
    "material",
    "custom",
    "passing",
    "chores",
    "wondering",
    "norm",
    "settles",
    "asking",
];
pub const REMEMBER: Roles = 1;
pub const POINTS_BACK: Roles = 1 << 1;
pub const EMPHASIS: Roles = 1 << 2;
pub const HENCEFORTH: Roles = 1 << 3;
pub const ALWAYS: Roles = 1 << 4;
pub const MATERIAL: Roles = 1 << 5;
pub const CUSTOM: Roles = 1 << 6;
pub const PASSING: Roles = 1 << 7;
pub const CHORE: Roles = 1 << 8;
pub const WONDERING: Roles = 1 << 9;
pub const NORM: Roles = 1 << 10;
pub const SETTLES: Roles = 1 << 11;
pub const ASKING: Roles = 1 << 12;

static WORD_LISTS: LazyLock<WordLists> = LazyLock::new(|| WordLists::new(RULES, &SECTIONS));

/// The marks of each word of the text.
pub fn roles(text: &str) -> Vec<Roles> {
    WORD_LISTS.mark(&words(&fold(text)).collect::<Vec<_>>())
}

pub fn has_mark(text: &str, wanted: Roles) -> bool {
    roles(text).iter().any(|roles| roles & wanted != 0)
}

/// Whether one of the first `count` words has the mark.
pub fn opens_with(text: &str, wanted: Roles, count: usize) -> bool {
    roles(text).iter().take(count).any(|roles| roles & wanted != 0)
}

/// The text after a request such as "remember:", if it starts with one.
pub fn after_request(text: &str) -> Option<&str> {
    let (request, rest) = text.split_once(": ").or_else(|| text.split_once('：'))?;
    let is_request =
        request.chars().count() <= 30 && words(request).count() <= 4 && has_mark(request, REMEMBER);
    is_request.then(|| rest.trim())
}
