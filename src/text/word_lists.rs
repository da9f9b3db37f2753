//! Word lists in many languages, which give each word of a text its roles.

use std::collections::HashMap;

use super::analyze::is_unspaced;

/// A set of roles, with one bit for each section of a rules file.
pub type Roles = u32;

const MAX_PHRASE_WORDS: usize = 4;

/// An entry is a word, a word's start (`start*`), a phrase (`two_words`), or in a script without
/// spaces any run of characters.
pub struct WordLists {
    entries: HashMap<&'static str, Roles>,
    unspaced: Vec<(&'static str, Roles)>,
}

impl WordLists {
    pub fn new(file: &'static str, sections: &[&'static str]) -> Self {
        let mut lists = Self { entries: HashMap::with_capacity(1024), unspaced: Vec::new() };
        for (bit, section) in sections.iter().enumerate() {
            for entry in super::rule_section(file, section) {
                if entry.starts_with(is_unspaced) {
                    lists.unspaced.push((entry, 1 << bit));
                } else {
                    *lists.entries.entry(entry).or_default() |= 1 << bit;
                }
            }
        }
        lists
    }

    /// Returns the roles of each word, which must already be folded. Every word of a phrase gets the phrase's
    /// roles.
    pub fn mark(&self, words: &[impl AsRef<str>]) -> Vec<Roles> {
        let (mut roles, mut key) = (vec![0; words.len()], String::new());
        let known = |key: &str| self.entries.get(key).copied().unwrap_or(0);
        for (at, word) in words.iter().map(AsRef::as_ref).enumerate() {
            if word.contains(is_unspaced) {
                let inside = self.unspaced.iter().filter(|(entry, _)| word.contains(entry));
                roles[at] = inside.fold(0, |all, (_, role)| all | role);
                continue;
            }
            key.clear();
            for letter in word.chars().take(16) {
                key.extend([letter, '*']);
                roles[at] |= known(&key);
                key.pop();
            }
            key.clear();
            for (length, next) in words[at..].iter().take(MAX_PHRASE_WORDS).enumerate() {
                key.push_str(next.as_ref());
                let found = known(&key);
                for role in &mut roles[at..=at + length] {
                    *role |= found;
                }
                key.push('_');
            }
        }
        roles
    }
}
