//! Tokens that are known by their issuer's prefix, from `rules/secret-prefixes.txt`.

use super::{Secret, values};
use crate::text::{head, rule_lines, tail};

/// A token is judged by this many bytes, so that a text full of prefixes is still read in linear time.
const JUDGED_BYTES: usize = 128;
/// What follows a dot belongs to the token if it is longer than a file's ending.
const SHORTEST_PART: usize = 6;

pub struct Family {
    label: &'static str,
    pub prefix: &'static str,
    /// The rest of the entry, which is read only when the prefix is met.
    body: &'static str,
}

pub fn all() -> impl Iterator<Item = Family> {
    rule_lines(include_str!("../../../rules/secret-prefixes.txt")).flat_map(|line| {
        let mut words = line.split_ascii_whitespace();
        let label = words.next().unwrap_or_default();
        words.filter_map(move |entry| {
            entry.rsplit_once(':').map(|(prefix, body)| Family { label, prefix, body })
        })
    })
}

/// Whether a word may start after `before`. Escapes such as `\n`, `%20` and `[32m` end in a letter or digit,
/// and still part two words.
fn ends_a_word(before: &str) -> bool {
    let colour =
        before.strip_suffix('m').map(|code| code.trim_end_matches(|c: char| c.is_ascii_digit() || c == ';'));
    !before.ends_with(|c: char| c.is_ascii_alphanumeric())
        || tail(before, 2).starts_with('\\')
        || tail(before, 3).starts_with('%')
        || colour.is_some_and(|start| start.ends_with('['))
}

impl Family {
    pub fn token_at(&self, text: &str, at: usize) -> Option<Secret> {
        let rest = text[at..].strip_prefix(self.prefix)?;
        let is_base64 = self.body.ends_with('+');
        let shortest: usize = self.body.trim_end_matches('+').parse().ok()?;
        let length_in = |text: &str| {
            let belongs =
                |c: char| c.is_ascii_alphanumeric() || "_-".contains(c) || (is_base64 && "+/=.~".contains(c));
            text[..text.find(|c| !belongs(c)).unwrap_or(text.len())].trim_end_matches('.').len()
        };
        let body = &rest[..length_in(head(rest, JUDGED_BYTES))];
        // A short prefix, or one of letters alone, also occurs in ordinary names.
        let is_telling = self.prefix.len() > 3 && !self.prefix.bytes().all(|byte| byte.is_ascii_alphabetic());
        let is_token = body.len() >= shortest
            && if is_telling {
                values::longest_run(body) >= shortest.min(16) || values::is_generated(body)
            } else {
                ends_a_word(tail(&text[..at], 16))
                    && values::longest_run(body) >= 12
                    && values::is_generated(body)
            };
        if !is_token {
            return None;
        }
        let mut length = length_in(rest);
        while let Some(part) = rest[length..].strip_prefix('.').map(length_in)
            && part >= SHORTEST_PART
        {
            length += 1 + part;
        }
        let end = text.len() - rest[length..].trim_start_matches('=').len();
        Some(Secret { range: at..end, label: self.label })
    }
}
