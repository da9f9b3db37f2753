//! Turns text into search terms: splits identifiers, folds accents, stems words and cuts CJK into pairs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Raise this when [`terms`] or the entities change. The indexes are then rebuilt.
pub const VERSION: u32 = 3;

/// Longer words are hashes and encoded data.
const MAX_WORD_BYTES: usize = 80;

/// Maps each stop word to whether it is English.
static STOP_WORDS: LazyLock<HashMap<&str, bool>> = LazyLock::new(|| {
    let section = |name| super::rule_section(include_str!("../../rules/stopwords.txt"), name);
    let mut words = HashMap::with_capacity(512);
    words.extend(section("other").map(|word| (word, false)));
    words.extend(section("english").map(|word| (word, true)));
    words
});

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains_key(word)
}

/// Judges by the text's stop words and its alphabet. Bare identifiers and logs count as English.
pub fn is_english(text: &str) -> bool {
    let (mut english, mut other) = (0, 0);
    for word in words(super::head(text, 2000)) {
        match STOP_WORDS.get(fold(word).as_str()) {
            _ if word.contains(is_unspaced) => other += word.chars().count(),
            _ if !word.is_ascii() => other += 2,
            // Short words such as "a", "no" and "do" belong to many languages.
            Some(true) => english += if word.len() > 2 { 2 } else { 1 },
            Some(false) if word.len() > 1 => other += 2,
            _ => {}
        }
    }
    other == 0 || english > other
}

/// Whether the character's script is written without spaces or, like Hangul, glues particles to its words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2ffff}')
}

/// Folds text: makes it lower case and removes its accents.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let bare = text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).nfc();
    let lower: String = bare.flat_map(char::to_lowercase).collect();
    lower.replace('ß', "ss").replace('ł', "l").replace('ø', "o").replace('đ', "d")
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c))
}

/// The runs of letters and digits.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty())
}

/// The folded words with a space between and around them, ready for [`has_phrase`].
pub fn padded_words(text: &str) -> String {
    format!(" {} ", words(&fold(text)).collect::<Vec<_>>().join(" "))
}

/// Whether a phrase from a rules file, with `_` for its spaces, occurs as whole words.
pub fn has_phrase(padded: &str, phrase: &str) -> bool {
    let edge = if phrase.starts_with(is_unspaced) { "" } else { " " };
    padded.contains(&format!("{edge}{}{edge}", phrase.replace('_', " ")))
}

pub fn stem(word: &str) -> Cow<'_, str> {
    match word.chars().next() {
        Some('a'..='z') => Stemmer::new(Algorithm::English).stem(word),
        Some('а'..='я') => Stemmer::new(Algorithm::Russian).stem(word),
        _ => word.into(),
    }
}

/// Splits `parseHTTPRequest` into `parse`, `HTTP` and `Request`, and CJK from what touches it.
pub fn parts(word: &str) -> Vec<&str> {
    let chars: Vec<(usize, char)> = word.char_indices().collect();
    let (mut parts, mut start) = (Vec::new(), 0);
    for (n, &(at, c)) in chars.iter().enumerate().skip(1) {
        let before = chars[n - 1].1;
        let lower_follows = chars[n + 1..].iter().take(2).filter(|(_, c)| c.is_lowercase()).count() == 2;
        let hump = c.is_uppercase() && (!before.is_uppercase() || lower_follows);
        if hump || is_unspaced(c) != is_unspaced(before) {
            parts.push(&word[start..at]);
            start = at;
        }
    }
    parts.push(&word[start..]);
    parts
}

/// The search terms of a text. An identifier gives its parts and also their concatenation, so that
/// `with_tenant` matches `withTenant`.
pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for identifier in text.split(|c| !is_word_char(c) && c != '_' && c != '-') {
        let parts: Vec<String> = words(identifier).flat_map(parts).map(fold).collect();
        for part in &parts {
            if part.starts_with(is_unspaced) {
                push_pairs(part, &mut terms);
            } else if part.len() <= MAX_WORD_BYTES && !part.is_empty() && !is_stop_word(part) {
                terms.push(stem(part).into_owned());
            }
        }
        if parts.len() > 1 && identifier.len() <= MAX_WORD_BYTES && !identifier.contains(is_unspaced) {
            terms.push(stem(&parts.concat()).into_owned());
        }
    }
    terms
}

/// Adds each pair of neighbouring characters, and each ideograph alone, since one can be a whole word.
fn push_pairs(run: &str, terms: &mut Vec<String>) {
    let chars: Vec<char> = run.chars().collect();
    terms.extend(chars.windows(2).map(String::from_iter));
    let is_word = |c: &&char| chars.len() == 1 || ('\u{3400}'..='\u{9fff}').contains(*c);
    terms.extend(chars.iter().filter(is_word).map(char::to_string));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_thing_share_their_terms() {
        for (a, b) in [
            ("parseHTTPRequest", "parse_http_request"),
            ("MAX_RETRIES", "max-retry"),
            ("Café Łódź", "cafe lodz"),
            ("cafe\u{301}", "café"),
            ("the migrations", "migrating"),
            ("миграциями", "Миграция"),
            ("URLs", "url"),
        ] {
            assert_eq!(terms(a), terms(b), "{a} and {b}");
            assert!(!terms(a).is_empty());
        }
    }

    #[test]
    fn a_word_inside_cjk_text_is_found() {
        let text = terms("订单数据库使用Postgres存储");
        for query in ["数据库", "postgres"] {
            assert!(terms(query).iter().all(|term| text.contains(term)), "{query}");
        }
    }
}
