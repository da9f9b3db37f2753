//! Keeps text from passing for the label, in square brackets, that pmb puts before each recalled note.

use unicode_categories::UnicodeCategories;

use crate::model::Kind;
use crate::text::{head, safe};

/// A label shows whose words follow within this many bytes.
const LABEL_START_BYTES: usize = 60;

fn opens(c: char) -> bool {
    c == '[' || (!c.is_ascii() && c.is_punctuation_open())
}

fn closes(c: char) -> bool {
    c == ']' || (!c.is_ascii() && c.is_punctuation_close())
}

fn reads_as_label(after_bracket: &str) -> bool {
    let start =
        head(after_bracket, LABEL_START_BYTES).split(closes).next().unwrap_or_default().to_lowercase();
    let words: Vec<&str> =
        start.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let names_origin = |pair: &[&str]| pair[0] == "from" && ["user", "agent", "teammate"].contains(&pair[1]);
    let is_import =
        matches!(words[..], ["imported", kind, ..] if kind == "note" || kind.parse::<Kind>().is_ok());
    is_import || words.windows(2).any(names_origin)
}

/// Makes the text safe for the context, and rounds each pair of brackets whose opening one is picked.
fn rounded(text: &str, mut picks: impl FnMut(usize, &str) -> bool) -> String {
    let line = safe::for_context(text);
    if line.is_ascii() && !line.contains('[') {
        return line;
    }
    let (mut result, mut is_open) = (String::with_capacity(line.len()), false);
    for (at, c) in line.char_indices() {
        if opens(c) && (picks(at, &line) || reads_as_label(&line[at + c.len_utf8()..])) {
            is_open = true;
            result.push('(');
        } else if is_open && closes(c) {
            is_open = false;
            result.push(')');
        } else {
            result.push(c);
        }
    }
    result
}

/// For a note's text. Brackets stay as they are, as code needs, unless they hold what reads as a label.
pub fn after_label(text: &str) -> String {
    rounded(text, |_, _| false)
}

/// For a line without a label, where any bracket before the first word would stand in a label's place.
pub fn without_label(text: &str) -> String {
    let mut first_word = None;
    rounded(text, |at, line| {
        at < *first_word.get_or_insert_with(|| line.find(char::is_alphanumeric).unwrap_or(line.len()))
    })
}

/// For a name inside a label, which must not end that label or begin another.
pub fn inside_label(text: &str) -> String {
    safe::for_context(text).replace(opens, "(").replace(closes, ")")
}
