//! JSON from programs that cut text by UTF-16 units, and so may leave half an emoji.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;

/// Matches an escaped backslash, a whole surrogate pair, or, as its only group, half a pair.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
        .expect("the pattern is valid")
});

/// Replaces broken UTF-8, and halves of surrogate pairs, with the replacement character.
pub fn mended(bytes: &[u8]) -> String {
    // An escape of the same length keeps the columns in an error message right.
    let mend = |found: &Captures| if found.get(1).is_some() { r"\ufffd" } else { &found[0] }.to_owned();
    ESCAPES.replace_all(&String::from_utf8_lossy(bytes), mend).into_owned()
}

/// Parses JSON, and mends it only if it does not parse as it is.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&mended(text.as_bytes())))
}
