//! The languages, technologies, topics and decisions of a session, by rule.

use crate::model::journal::{Action, ActionClass};
use crate::text::analyze::{fold, has_phrase, is_stop_word, is_unspaced, padded_words, stem, words};
use crate::text::{rule_section, rule_section_lines, safe, shorten};

const RULES: &str = include_str!("../../rules/sessions.txt");

/// The language of a file, by its extension.
pub fn language(file: &str) -> Option<&'static str> {
    let ending = file.rsplit(['.', '/', '\\']).next()?.to_lowercase();
    let mut languages = rule_section_lines(RULES, "languages").filter_map(|line| line.split_once(' '));
    languages.find(|(_, endings)| endings.split(' ').any(|known| known == ending)).map(|(name, _)| name)
}

/// The programming language that an edit is in, or the known program that a command runs.
pub fn technology(action: &Action) -> Option<&'static str> {
    if action.class == ActionClass::Edit {
        return language(&action.subject)
            .filter(|language| !["json", "yaml", "toml", "markdown"].contains(language));
    }
    let mut given = action.subject.split(' ').take(5).map(|word| word.replace("python3", "python"));
    given.find_map(|word| rule_section(RULES, "programs").find(|known| *known == word))
}

/// Picks a request's topics, which are its first few words that are not commonplace.
pub fn of(request: &str) -> Vec<String> {
    let is_plain = |word: &str| {
        let stem = stem(word);
        rule_section(RULES, "plain").any(|plain| plain == word || plain == stem)
    };
    let is_telling = |word: &String| {
        (3..25).contains(&word.chars().count())
            && word.chars().all(|c| c.is_alphabetic() && !is_unspaced(c))
            && !is_stop_word(&fold(word))
            && !is_plain(word)
    };
    let mut topics = Vec::new();
    for word in words(crate::text::head(request, 300)).map(str::to_lowercase) {
        if topics.len() < 4 && !topics.contains(&word) && is_telling(&word) {
            topics.push(word);
        }
    }
    topics
}

/// Whether the agent says in this answer that it could not finish.
pub fn gives_up(answer: &str) -> bool {
    let padded = padded_words(answer);
    rule_section(RULES, "gave-up").any(|phrase| has_phrase(&padded, phrase))
}

/// Picks up to three sentences of an answer that state a decision.
pub fn decisions(answer: &str) -> Vec<String> {
    let tells = |sentence: &&str| {
        let padded = padded_words(sentence);
        !sentence.trim().ends_with('?')
            && rule_section(RULES, "decided").any(|phrase| has_phrase(&padded, phrase))
    };
    let sentences = answer
        .lines()
        .flat_map(|line| line.split_inclusive(". "))
        .flat_map(|part| part.split_inclusive('。'));
    sentences.filter(tells).take(3).map(|sentence| shorten(&safe::one_line(sentence), 200)).collect()
}
