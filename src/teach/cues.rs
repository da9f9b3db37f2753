//! The word lists of `rules/capture.txt`.

use std::sync::LazyLock;

use crate::text::analyze::{fold, words};
use crate::text::cues::{Cues, Roles};

pub const RULES: &str = include_str!("../../rules/capture.txt");
pub const REMEMBER: Roles = 1;
pub const POINTS_BACK: Roles = 2;
pub const EMPHASIS: Roles = 4;
pub const HENCEFORTH: Roles = 8;
pub const ALWAYS: Roles = 16;
pub const MATERIAL: Roles = 32;

static CUES: LazyLock<Cues> = LazyLock::new(|| {
    Cues::new(RULES, &["remember", "points-back", "emphasis", "henceforth", "always", "material"])
});

/// Of each word.
pub fn roles(text: &str) -> Vec<Roles> {
    CUES.mark(&words(&fold(text)).collect::<Vec<_>>())
}

pub fn has_cue(text: &str, role: Roles) -> bool {
    roles(text).iter().any(|roles| roles & role != 0)
}
