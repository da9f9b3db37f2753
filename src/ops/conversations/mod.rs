//! Listing, searching and reading the kept conversations.

pub mod list;
pub mod open;
pub mod pages;
pub mod passages;

use crate::text::tail;

/// The random end of a turn's ULID, which stands for the whole.
fn short_id(ulid: &str) -> String {
    tail(ulid, 8).to_owned()
}
