//! Splits a rule into words and clauses, and tells whether the rule speaks for or against each word.

use std::ops::Range;
use std::sync::LazyLock;

use crate::text::analyze::{fold, is_unspaced};
use crate::text::word_lists::{Roles, WordLists};

pub const RULES: &str = include_str!("../../rules/guard.txt");
const MAX_RULE_BYTES: usize = 1500;

/// The sections of `rules/guard.txt` that give words their roles. The section at index `n` is the role `1 <<
/// n`.
pub const SECTIONS: &[&str] = &[
    "ban",
    "harm",
    "prefer",
    "with",
    "needs",
    "before",
    "condition",
    "alternative",
    "frozen",
    "hub",
    "launcher",
    "verb",
    "target",
    "commit",
    "push",
    "merge",
    "tag",
    "rebase",
    "force",
    "aside",
    "folder",
    "bare",
    "edit",
];
pub const BAN: Roles = 1;
pub const HARM: Roles = 1 << 1;
pub const PREFER: Roles = 1 << 2;
pub const WITH: Roles = 1 << 3;
pub const NEEDS: Roles = 1 << 4;
pub const CONDITION: Roles = 1 << 6;
pub const ALTERNATIVE: Roles = 1 << 7;
pub const FROZEN: Roles = 1 << 8;
pub const HUB: Roles = 1 << 9;
pub const LAUNCHER: Roles = 1 << 10;
pub const VERB: Roles = 1 << 11;
pub const TARGET: Roles = 1 << 12;
pub const COMMIT: Roles = 1 << 13;
pub const PUSH: Roles = 1 << 14;
pub const MERGE: Roles = 1 << 15;
pub const TAG: Roles = 1 << 16;
pub const REBASE: Roles = 1 << 17;
pub const FORCE: Roles = 1 << 18;
pub const ASIDE: Roles = 1 << 19;

static WORD_LISTS: LazyLock<WordLists> = LazyLock::new(|| WordLists::new(RULES, SECTIONS));

pub fn has_role(word: &str, roles: Roles) -> bool {
    WORD_LISTS.mark(&[word])[0] & roles != 0
}

crate::model::named_enum! {
    Stance "stance" {
        For = "for",
        Against = "against",
        Neutral = "neutral",
    }
}

pub struct Word {
    /// The word with case and accents folded, unless it is a flag.
    pub text: String,
    pub clause: usize,
    roles: Roles,
}

impl Word {
    /// Whether the word has any of these roles.
    pub fn is(&self, roles: Roles) -> bool {
        self.roles & roles != 0
    }

    pub fn is_flag(&self) -> bool {
        is_flag(&self.text)
    }

    pub fn is_code(&self) -> bool {
        self.is_flag()
            || self.is_path()
            || self.is(HUB | LAUNCHER) && !self.is(VERB)
            || self.text.contains(['_', ':'])
    }

    pub fn is_path(&self) -> bool {
        let has_ending =
            self.text.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(char::is_alphabetic));
        !self.is_flag()
            && self.text.is_ascii()
            && self.text != "."
            && (has_ending || self.text.contains('/') || self.text.ends_with("file") && self.text.len() > 6)
    }
}

/// Whether a word is an option, or a variable such as `RAILS_ENV=test`.
pub fn is_flag(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or_default();
    let is_variable = (name.contains('_') || name.len() < word.len())
        && name.starts_with(|c: char| c.is_ascii_uppercase())
        && !name.contains(char::is_lowercase)
        && !name.contains('.');
    is_variable
        || word.starts_with('-')
            && word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic())
}

/// A rule's text as words, each with its clause and its roles.
pub struct Reading {
    pub words: Vec<Word>,
}

/// Splits a text into words, each with whether a clause ends after it.
fn split(text: &str) -> Vec<(&str, bool)> {
    let is_inner = |c: char| c.is_alphanumeric() || "_./*@:=-+'’".contains(c);
    let mut words: Vec<(&str, bool)> = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let is_same_run = |c: char| is_inner(c) && is_unspaced(c) == is_unspaced(first);
        let length = rest.find(|c| !is_same_run(c)).unwrap_or(rest.len()).max(first.len_utf8());
        let (run, after) = rest.split_at(length);
        let word = if run == "."
            && !after.starts_with(char::is_alphanumeric)
            && text[..text.len() - rest.len()].ends_with(' ')
        {
            run
        } else {
            run.trim_end_matches(['.', ':', '-', '\'', '’']).trim_start_matches('\'')
        };
        let is_word = word == "." || word.contains(char::is_alphanumeric);
        if is_word {
            words.push((word, false));
        }
        let ends_clause = (word != "." && run.ends_with(['.', ':']))
            || (!is_word && ",;!?()\n—–-，。；：（）！".contains(first));
        if ends_clause && let Some((_, is_last_of_clause)) = words.last_mut() {
            *is_last_of_clause = true;
        }
        rest = after;
    }
    words
}

/// Writes `src\generated` as `src/generated`. The backslash of Markdown's `a\_b`, or of a lone `\n`, stays.
fn with_slashes(rule: &str) -> String {
    let mut slashed = String::new();
    for (n, piece) in rule.split('\\').enumerate() {
        if n > 0 {
            let follows_name = slashed.ends_with(|c: char| c.is_alphanumeric() || ".:*".contains(c));
            slashed.push(if follows_name && !piece.starts_with('_') { '/' } else { '\\' });
        }
        slashed += piece;
    }
    slashed
}

/// Drops the stars of Markdown's bold text. Those of a glob, such as `src/**` or `**/*.ts`, stay.
fn without_bold(rule: &str) -> String {
    let mut plain = String::new();
    for (n, piece) in rule.split("**").enumerate() {
        if n > 0 && (plain.ends_with('/') || piece.starts_with('/')) {
            plain += "**";
        }
        plain += piece;
    }
    plain
}

impl Reading {
    pub fn new(rule: &str) -> Self {
        let rule = without_bold(&with_slashes(crate::text::head(rule, MAX_RULE_BYTES)));
        let mut texts = Vec::new();
        let mut clauses = Vec::new();
        let mut clause = 0;
        for (word, ends_clause) in split(&rule) {
            let text = if is_flag(word) { word.to_owned() } else { fold(word).replace('’', "'") };
            clause += usize::from(
                ["but", "so", "because", "otherwise", "sondern", "pero", "mais", "но"].contains(&&*text),
            );
            // French glues its negation to the verb.
            texts.push(if text.starts_with("n'") { "n'".to_owned() } else { text });
            clauses.push(clause);
            clause += usize::from(ends_clause);
        }
        let roles = WORD_LISTS.mark(&texts);
        let words = texts.into_iter().zip(clauses).zip(roles);
        Self { words: words.map(|((text, clause), roles)| Word { text, clause, roles }).collect() }
    }

    /// The indexes of the words in the same clause as the word at `at`.
    pub fn clause(&self, at: usize) -> Range<usize> {
        let clause = self.words[at].clause;
        self.words.partition_point(|word| word.clause < clause)
            ..self.words.partition_point(|word| word.clause <= clause)
    }

    /// The word at `at`, if it is in the same clause as the word at `of`.
    pub fn beside(&self, of: usize, at: usize) -> Option<&Word> {
        self.words.get(at).filter(|word| word.clause == self.words[of].clause)
    }

    /// The index of each flag's first mention.
    pub fn flags(&self) -> Vec<usize> {
        let name = |at: usize| self.words[at].text.split('=').next();
        (0..self.words.len())
            .filter(|at| self.words[*at].is_flag() && (0..*at).all(|earlier| name(earlier) != name(*at)))
            .collect()
    }

    /// Whether the rule asks for the flag at `at`, rather than warning against it.
    pub fn needs(&self, at: usize) -> bool {
        let clause = self.clause(at);
        let (earlier, before, after) =
            (&self.words[..clause.start], &self.words[clause.start..at], &self.words[at + 1..clause.end]);
        let any = |words: &[Word], roles| words.iter().any(|word| word.is(roles));
        match before.iter().rev().find(|word| word.is(NEEDS | BAN)) {
            Some(cue) => !cue.is(BAN) && (cue.is(CONDITION) || !any(before, BAN)),
            None if any(after, BAN | HARM) || any(before, HARM) => false,
            // A rule tends to name the trouble first and the cure later, so a flag after a warning is asked
            // for.
            None => {
                any(before, PREFER)
                    || any(&after[..after.len().min(3)], NEEDS | PREFER)
                    || any(earlier, BAN | HARM | NEEDS)
                    || earlier.iter().any(Word::is_flag)
            }
        }
    }

    /// Whether the rule speaks for or against the words in `span`.
    pub fn stance(&self, span: Range<usize>) -> Stance {
        let clause = self.clause(span.start);
        let (before, after) =
            (&self.words[clause.start..span.start], &self.words[span.end.min(clause.end)..clause.end]);
        let any = |words: &[Word], roles| words.iter().any(|word| word.is(roles));
        // In "pnpm instead of npm", the ban is on the words after it, so the rule is for pnpm.
        let is_contrast = after.first().is_some_and(|word| word.is(BAN))
            && after.iter().any(|word| !word.is(BAN | PREFER) && word.text.is_ascii())
            && after.len() <= 4;
        if any(before, BAN) || before.last().is_some_and(|word| word.is(HARM) && !word.is(PREFER)) {
            Stance::Against
        } else if is_contrast
            || (any(before, PREFER)
                && !any(&before[before.iter().rposition(|word| word.is(PREFER)).unwrap_or(0)..], HARM))
        {
            Stance::For
        } else if any(after, BAN | HARM) {
            Stance::Against
        } else if any(after, PREFER)
            || before.last().is_some_and(|word| word.is(WITH)) && !self.is_followed_by_harm(clause.end)
        {
            Stance::For
        } else if clause.start > 0
            && before.iter().all(|word| word.is(ALTERNATIVE))
            && after.first().is_none_or(|word| word.is(ALTERNATIVE))
        {
            // The next item of a list shares the stance of the item before it.
            self.stance(clause.start - 1..clause.start)
        } else if clause.end < self.words.len() && self.is_bare_ban(self.clause(clause.end)) {
            Stance::Against
        } else {
            Stance::Neutral
        }
    }

    fn is_followed_by_harm(&self, at: usize) -> bool {
        at < self.words.len() && self.words[self.clause(at)].iter().take(2).any(|word| word.is(HARM))
    }

    /// Whether a clause is a ban with no object of its own, such as "so don't".
    fn is_bare_ban(&self, clause: Range<usize>) -> bool {
        self.words[clause.clone()].iter().any(|word| word.is(BAN))
            && clause.len() <= 3
            && self.words[clause.end - 1].is(BAN | PREFER)
    }
}
