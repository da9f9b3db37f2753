//! Judges whether a name, such as `DB_PASSWORD` or `apiKey`, is that of a secret.

use std::ops::Range;
use std::sync::LazyLock;

use super::values::Check;
use crate::text::rule_section;

pub const RULES: &str = include_str!("../../../rules/secret-words.txt");
const LONGEST_NAME: usize = 100;

/// The sections of `rules/secret-words.txt`, which explains them.
pub struct Words {
    passwords: Vec<&'static str>,
    secrets: Vec<&'static str>,
    secret_keys: Vec<&'static str>,
    harmless: Vec<&'static str>,
    variants: Vec<&'static str>,
    properties: Vec<&'static str>,
    actions: Vec<&'static str>,
    pub terms: Vec<&'static str>,
    pub not_values: Vec<&'static str>,
}

pub static WORDS: LazyLock<Words> = LazyLock::new(|| {
    let section = |name| rule_section(RULES, name).collect();
    Words {
        passwords: section("passwords"),
        secrets: section("secrets"),
        secret_keys: section("secret-keys"),
        harmless: section("harmless"),
        variants: section("variants"),
        properties: section("properties"),
        actions: section("actions"),
        terms: section("terms"),
        not_values: section("not-values"),
    }
});

fn ends_with_any(word: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| word.ends_with(ending))
}

impl Words {
    /// Whether a word in lower case names some kind of secret.
    pub fn is_secret(&self, word: &str) -> bool {
        ["key", "pass", "pwd", "pw"].contains(&word)
            || self.passwords.contains(&word)
            || self.secrets.contains(&word)
    }
}

pub fn triggers() -> impl Iterator<Item = &'static str> {
    rule_section(RULES, "triggers")
}

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A person chose it, so it may look like any word.
    Password,
    Secret,
    /// It is some key, such as `stripe_key`.
    Key,
    /// It is as often no secret, as with a bare `key`.
    Doubtful,
}

impl Kind {
    /// The check for a value that is plainly given as this name's, as by `name = "value"`.
    pub fn check(self) -> Check {
        match self {
            Self::Password => Check::Given,
            Self::Secret => Check::MadeUp,
            Self::Key => Check::Long,
            Self::Doubtful => Check::LongAndNoId,
        }
    }
}

/// The whole name that has the byte at `at` in it.
pub fn around(text: &str, at: usize) -> Range<usize> {
    let belongs = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let (before, after) = text.as_bytes().split_at(at);
    let start = at - before.iter().rev().take_while(belongs).count();
    let end = at + after.iter().take_while(belongs).count();
    start..end
}

/// Splits a name in any style of writing into words in lower case. Digits are left out.
pub fn words_of(name: &str) -> Vec<String> {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let words = name.as_bytes().chunk_by(same_word).filter(|word| word[0].is_ascii_alphabetic());
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect()
}

pub fn kind_of(name: &str) -> Option<Kind> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let words = words_of(name);
    let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
    while words.len() > 1 && words.last().is_some_and(|last| WORDS.variants.contains(last)) {
        words.pop();
    }
    let last = words.pop()?;
    let before = words.last().copied();
    if ends_with_any(last, &WORDS.passwords) {
        let is_label = before.is_some_and(|word| WORDS.actions.contains(&word));
        return Some(if is_label { Kind::Secret } else { Kind::Password });
    }
    if before.is_some_and(|word| WORDS.harmless.contains(&word)) {
        return None;
    }
    let is_secret_key = last.strip_suffix("key").is_some_and(|start| {
        WORDS.secret_keys.contains(&if start.is_empty() { before.unwrap_or_default() } else { start })
    });
    if is_secret_key || ends_with_any(last, &WORDS.secrets) {
        return Some(Kind::Secret);
    }
    match (last, before) {
        ("pass" | "pwd" | "pw", Some(_)) => Some(Kind::Password),
        ("pass" | "pwd", None) | ("auth", Some(_)) => Some(Kind::Secret),
        ("key" | "salt" | "pat", Some(_)) | ("auth", None) => Some(Kind::Key),
        ("key" | "keys" | "secrets" | "tokens" | "passwords", _) => Some(Kind::Doubtful),
        _ if WORDS.properties.contains(&last) => None,
        _ => words.iter().any(|word| WORDS.is_secret(word)).then_some(Kind::Doubtful),
    }
}

/// Whether a field of this name shows its value to be a secret.
pub fn gives_away(name: &str, value: &str) -> bool {
    kind_of(name).is_some_and(|kind| kind.check().accepts(value))
}
