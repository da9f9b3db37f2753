//! A text as a person sees it, so that colour codes and invisible characters cannot split or hide a secret.

use std::ops::Range;

use crate::text::safe;

/// Logs and source code write the escape character in these ways too.
const ESCAPES: [&str; 6] = ["\u{1b}[", "\u{9b}", "\\u001b[", "\\x1b[", "\\033[", "\\e["];

pub struct Visible {
    pub text: String,
    /// Each gap has its place in `text`, and the number of bytes that are left out up to its end.
    gaps: Vec<(usize, usize)>,
}

/// The length of the terminal's code or invisible character with which `text` starts, if it does.
fn hidden_length(text: &str) -> Option<usize> {
    if let Some(code) = ESCAPES.iter().find_map(|escape| text.strip_prefix(escape)) {
        let end = code.trim_start_matches(|c: char| c.is_ascii_digit() || ";:?".contains(c));
        // A code ends in a letter. One without numbers only resets or clears.
        if end.starts_with(|c: char| c.is_ascii_alphabetic())
            && (end.len() < code.len() || end.starts_with(['m', 'K']))
        {
            return Some(text.len() - end.len() + 1);
        }
    }
    if text.starts_with("\u{1b}(B") {
        return Some(3);
    }
    text.chars().next().filter(|c| safe::is_hidden(*c) && !c.is_whitespace()).map(char::len_utf8)
}

impl Visible {
    /// Returns `None` if all of the text is visible.
    pub fn of(original: &str) -> Option<Self> {
        let mut visible = Self { text: String::new(), gaps: Vec::new() };
        let mut from = 0;
        for (at, byte) in original.bytes().enumerate() {
            let is_plain = matches!(byte, b' '..=b'~' | b'\n' | b'\t') && byte != b'\\';
            if is_plain || at < from || !original.is_char_boundary(at) {
                continue;
            }
            if let Some(length) = hidden_length(&original[at..]) {
                visible.text.push_str(&original[from..at]);
                from = at + length;
                visible.gaps.push((visible.text.len(), from - visible.text.len()));
            }
        }
        if visible.gaps.is_empty() {
            return None;
        }
        visible.text.push_str(&original[from..]);
        Some(visible)
    }

    /// The part of the original from the first to the last byte of a range, which must not be empty.
    pub fn in_original(&self, range: Range<usize>) -> Range<usize> {
        let moved = |at: usize| {
            let passed = &self.gaps[..self.gaps.partition_point(|(place, _)| *place <= at)];
            at + passed.last().map_or(0, |(_, left_out)| *left_out)
        };
        moved(range.start)..moved(range.end - 1) + 1
    }
}
