//! Tells a credential from the word, placeholder, path or code that may stand in its place.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::MASK_START;
use super::names::WORDS;
use crate::text::analyze::is_stop_word;

/// What a value must be to count as a secret. The less its context says, the more is asked of it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Check {
    /// Any value counts.
    Shape,
    /// It is no placeholder.
    Given,
    /// It also looks like no word.
    MadeUp,
    /// It is also long, and looks as if a program generated it.
    Long,
    /// It is also no hash or UUID.
    LongAndNoId,
}

impl Check {
    pub fn accepts(self, value: &str) -> bool {
        let is_long = || {
            let is_one_piece = value.chars().all(|c| c.is_ascii_alphanumeric() || "+/=_-.~%".contains(c));
            is_one_piece && ((value.len() >= 16 && is_generated(value)) || is_encoded_login(value))
        };
        let is_id = || !(has(value, u8::is_ascii_lowercase) && has(value, u8::is_ascii_uppercase));
        let fits = match self {
            Self::Shape => return true,
            Self::Given => true,
            Self::MadeUp => looks_made_up(value) || is_long(),
            Self::Long => is_long(),
            Self::LongAndNoId => is_long() && !is_id(),
        };
        fits && !is_placeholder(value) && !is_path(value)
    }
}

fn has(value: &str, test: fn(&u8) -> bool) -> bool {
    value.as_bytes().iter().any(test)
}

/// The length of the longest run of letters and digits.
pub fn longest_run(value: &str) -> usize {
    value.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or(0)
}

/// Whether the value is mostly pronounceable words, as the names in code are.
fn reads_as_words(value: &str) -> bool {
    let is_constant = value.contains('_') && !has(value, u8::is_ascii_lowercase);
    let value = if is_constant { value.to_ascii_lowercase() } else { value.to_owned() };
    let vowels = |text: &str| text.bytes().filter(|byte| b"aeiouyAEIOU".contains(byte)).count();
    let (mut in_words, mut numbers) = (0, 0);
    let same_piece = |a: &u8, b: &u8| {
        (a.is_ascii_alphabetic() && b.is_ascii_lowercase()) || (a.is_ascii_digit() && b.is_ascii_digit())
    };
    for piece in value.as_bytes().chunk_by(same_piece) {
        if piece[0].is_ascii_digit() {
            numbers += 1;
        } else if (3..=14).contains(&piece.len()) {
            in_words += piece.len();
        }
    }
    let length = value.bytes().filter(u8::is_ascii_alphanumeric).count();
    let is_all_words = numbers == 0 && in_words * 10 >= length * 9;
    is_all_words || (numbers <= 2 && in_words * 4 >= length * 3 && vowels(&value) * 4 >= length)
}

pub fn is_generated(value: &str) -> bool {
    let kinds = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
    let is_mixed = kinds.into_iter().filter(|kind| has(value, *kind)).count() >= 2;
    let run = longest_run(value);
    (run >= 16 || (run >= 8 && is_mixed)) && !reads_as_words(value)
}

/// Whether the value is `user:password` in base64.
fn is_encoded_login(value: &str) -> bool {
    let is_login = |bytes: Vec<u8>| bytes.contains(&b':') && bytes.iter().all(u8::is_ascii_graphic);
    value.len() >= 8 && BASE64_STANDARD.decode(value).is_ok_and(is_login)
}

fn looks_made_up(value: &str) -> bool {
    let is_phrase = value.rsplit_once('-').is_some_and(|(_, last)| {
        last.len() > 3
            && last.bytes().all(|byte| byte.is_ascii_lowercase())
            && (value.len() < 16 || reads_as_words(value))
    });
    let lower = value.to_ascii_lowercase();
    let is_term = value.len() < 16 && WORDS.terms.iter().any(|term| lower.starts_with(term));
    let letters = value.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_version_or_date = letters <= 3 && value.matches(['.', '-', ':']).count() >= 2;
    let has_sign = value.trim_matches(|c: char| !c.is_alphanumeric()).contains(['!', '#', '$', '%', '^']);
    let is_mixed = letters > 0 && (has(value, u8::is_ascii_digit) || has_sign);
    is_mixed
        && value.len() >= 7
        && value.is_ascii()
        && !is_phrase
        && !is_term
        && !is_version_or_date
        && !value.contains(' ')
}

fn is_path(value: &str) -> bool {
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || "/._-@:".contains(c));
    let has_ending = value.rsplit_once('.').is_some_and(|(_, ending)| {
        let ending = ending.split(':').next().unwrap_or_default();
        (2..=4).contains(&ending.len()) && ending.bytes().all(|byte| byte.is_ascii_lowercase())
    });
    let is_in_folder = value.starts_with('/') || value.matches('/').count() >= 2;
    ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || value.contains("://")
        || value.starts_with("arn:")
        || (is_plain && has_ending && (value.contains('/') || reads_as_words(value)))
        || (is_plain && is_in_folder && (!has(value, u8::is_ascii_uppercase) || reads_as_words(value)))
}

fn is_variable(value: &str) -> bool {
    let is_constant =
        |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    if let Some(name) = value.trim_start_matches('\\').strip_prefix('$') {
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "_:.->".contains(c));
        return name.starts_with(['{', '('])
            || is_constant(name)
            || (is_name && (!has(name, u8::is_ascii_digit) || reads_as_words(name)));
    }
    let is_format =
        value.starts_with('%') && (value.len() <= 3 || value.ends_with('%') || value.starts_with("%("));
    is_format || (value.contains('_') && is_constant(value) && reads_as_words(value))
}

fn is_placeholder(value: &str) -> bool {
    let value = value.trim_end_matches([',', ';', '.']);
    let lower = value.to_ascii_lowercase();
    let is_bracketed = [('<', '>'), ('{', '}'), ('[', ']')]
        .iter()
        .any(|(open, close)| value.starts_with(*open) && (value.ends_with(*close) || reads_as_words(value)));
    let is_port = |number: &str| number.len() <= 5 && number.bytes().all(|byte| byte.is_ascii_digit());
    let is_sentence =
        lower.contains(' ') && lower.split(' ').any(|word| is_stop_word(word) || WORDS.is_secret(word));
    let is_blank_to_fill = (lower.starts_with("your") || lower.ends_with("here")) && reads_as_words(value);
    !has(value, u8::is_ascii_alphanumeric)
        || lower.bytes().all(|byte| b"x*-_.".contains(&byte))
        || ["{{", "#{", "<%", "***", MASK_START].iter().any(|start| value.starts_with(start))
        || value.split([':', '.']).all(is_port)
        || is_bracketed
        || is_sentence
        || is_blank_to_fill
        || is_variable(value)
        || is_stop_word(value)
        || WORDS.not_values.contains(&lower.as_str())
}

/// Whether a value without quotes is a call, an index or a field of an object.
pub fn is_code(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '(']);
    let name = value.split(['(', '[', '<', '{']).next().unwrap_or_default();
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "._:!?".contains(c)) {
        return false;
    }
    let is_qualified = name.trim_end_matches('.').contains('.') || name.contains("::");
    match value[name.len()..].get(1..) {
        Some(inside) if inside.starts_with(|c: char| c.is_ascii_digit()) => {
            is_qualified || name.contains('_')
        }
        Some(_) => {
            is_qualified || name.contains('_') || reads_as_words(name) || value.ends_with([')', ']', '('])
        }
        None => {
            is_qualified && (!has(name, u8::is_ascii_digit) || reads_as_words(name)) && longest_run(name) < 32
        }
    }
}

/// Whether a value without quotes is the name of a variable that holds a secret, as in `password=db_password`.
pub fn is_reference(value: &str) -> bool {
    let is_name = value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_compound =
        value.contains('_') || value.trim_start_matches(char::is_uppercase).contains(char::is_uppercase);
    let words = super::names::words_of(value);
    is_name
        && words.iter().any(|word| WORDS.is_secret(word))
        && (!has(value, u8::is_ascii_digit)
            || (is_compound && value.starts_with(char::is_lowercase) && reads_as_words(value)))
}
