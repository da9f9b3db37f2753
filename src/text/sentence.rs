//! A sentence out of which known phrases are taken, until only its topic is left.

use super::analyze::{fold, is_unspaced, words};

#[derive(Clone)]
pub struct Sentence {
    /// The folded words, with one space between and around them.
    padded: String,
}

impl Sentence {
    pub fn new(text: &str) -> Self {
        let mut padded = String::from(" ");
        for word in words(&fold(text)) {
            let mut was_unspaced = word.starts_with(is_unspaced);
            for letter in word.chars() {
                if is_unspaced(letter) != was_unspaced {
                    padded.push(' ');
                }
                was_unspaced = is_unspaced(letter);
                padded.push(letter);
            }
            padded.push(' ');
        }
        Self { padded }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.padded.split_whitespace()
    }

    /// Finds a phrase of a rules file, in which `_` is a space and `*` stands for the rest of a word.
    fn find(&self, phrase: &str) -> Option<std::ops::Range<usize>> {
        let first_word = phrase.split(['_', '*']).next()?;
        if !self.padded.contains(first_word) {
            return None;
        }
        let spelled = phrase.replace('_', " ");
        if phrase.starts_with(is_unspaced) {
            return self.padded.find(&spelled).map(|start| start..start + spelled.len());
        }
        let wanted = match spelled.strip_suffix('*') {
            Some(stem) => format!(" {stem}"),
            None => format!(" {spelled} "),
        };
        let start = self.padded.find(&wanted)?;
        let known_end = start + wanted.trim_end().len();
        Some(start + 1..known_end + self.padded[known_end..].find(' ')?)
    }

    pub fn has<'a>(&self, mut phrases: impl Iterator<Item = &'a str>) -> bool {
        phrases.any(|phrase| self.find(phrase).is_some())
    }

    /// Puts `new` in the place of each of the phrases. Returns whether the sentence had any.
    pub fn replace<'a>(&mut self, phrases: impl Iterator<Item = &'a str>, new: &str) -> bool {
        let mut has_replaced = false;
        for phrase in phrases {
            // The count is bounded, since the new words may fit the phrase again.
            for _ in 0..4 {
                let Some(place) = self.find(phrase) else { break };
                self.padded.replace_range(place, &format!(" {new} "));
                self.padded = format!(" {} ", self.words().collect::<Vec<_>>().join(" "));
                has_replaced = true;
            }
        }
        has_replaced
    }

    /// Takes the phrases out. Returns whether the sentence had any.
    pub fn take<'a>(&mut self, phrases: impl Iterator<Item = &'a str>) -> bool {
        self.replace(phrases, "")
    }

    /// Takes out the first of the phrases that the sentence has, and the word after it.
    pub fn take_with_next_word<'a>(&mut self, mut phrases: impl Iterator<Item = &'a str>) -> bool {
        let Some(place) = phrases.find_map(|phrase| self.find(phrase)) else { return false };
        let next_word = self.padded[place.end + 1..].find(' ').map_or(0, |length| length + 1);
        self.padded.replace_range(place.start..=place.end + next_word, "");
        true
    }
}
