//! Compares two notes by their words. Only [`wording`] may decide that they are the same, because no rule or
//! vector can tell which small difference matters. The rest orders and labels notes that stay live.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use super::analyze::{fold, is_stop_word, is_unspaced, stem, terms};

const RULES: &str = include_str!("../../rules/claims.txt");
/// Two long texts are compared by their starts.
const MAX_BYTES: usize = 1000;
/// Near twins have this share of their words in common.
const MIN_SHARED: f32 = 0.6;
/// A shorter note is no twin of another merely because they differ in only one word.
const MIN_WORDS: usize = 4;

crate::model::named_enum! {
    Relation "relation" {
        /// The notes have the same words in the same order.
        Same = "same",
        /// The vectors are very close, and the words show no conflict or new value.
        AlmostSame = "almost the same",
        /// Each note has a number or name of its own, or the newer one says that something changed.
        NewValue = "maybe a new value",
        /// The notes differ in a negation or in who does what.
        Conflict = "conflict",
        Unclear = "similar",
    }
}

/// The text without what cannot change its meaning: the spacing of prose, the capital that starts it, and the
/// full stop that ends it. Every other capital and sign may be code. Tombstones hold a hash of this form, so
/// a change to it would let erased texts back in.
pub fn wording(text: &str) -> String {
    let mut text = text.trim();
    if let Some(rest) = text.strip_suffix(['.', '。'])
        && rest.ends_with(|last: char| last.is_alphanumeric() || ")`\"'%»”".contains(last))
    {
        text = rest;
    }
    let has_quoted_or_indented_code = ["`", "\"", " '", "\n ", "\n\t"].iter().any(|mark| text.contains(mark));
    let text = if has_quoted_or_indented_code {
        text.to_owned()
    } else {
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let first = text.split(char::is_whitespace).next().unwrap_or_default();
    let after_capital: String = first.trim_end_matches([',', ':']).chars().skip(1).collect();
    let is_plain_word = after_capital.starts_with(|c: char| c.is_lowercase() || c == '\'')
        && after_capital.chars().all(|c| c.is_lowercase() || "'’".contains(c));
    if is_plain_word { first.to_lowercase() + &text[first.len()..] } else { text }
}

/// One section of the rules, read once. Its words in scripts without spaces may stand inside other words.
struct List {
    words: HashSet<&'static str>,
    unspaced: Vec<&'static str>,
}

impl List {
    fn read(section: &'static str) -> Self {
        let words = || super::rule_section(RULES, section);
        Self {
            words: words().collect(),
            unspaced: words().filter(|word| word.starts_with(is_unspaced)).collect(),
        }
    }

    fn has(&self, folded: &str) -> bool {
        self.words.contains(folded)
            || (!folded.is_ascii() && self.unspaced.iter().any(|word| folded.contains(word)))
    }
}

static IGNORED: LazyLock<List> = LazyLock::new(|| List::read("ignored"));
static NEGATIONS: LazyLock<List> = LazyLock::new(|| List::read("negations"));
static CHANGES: LazyLock<List> = LazyLock::new(|| List::read("changes"));

/// Whether a folded word says nothing about what a note claims.
pub fn is_ignored(folded: &str) -> bool {
    IGNORED.has(folded)
}

struct Word {
    stem: String,
    /// The word is a number, a name, a path or an identifier.
    is_exact: bool,
}

#[derive(Default)]
pub struct Claim {
    wording: String,
    words: Vec<Word>,
    is_negated: bool,
    pub says_changed: bool,
}

pub struct Likeness {
    pub relation: Relation,
    /// The notes share most of their words.
    pub is_twin: bool,
}

impl Claim {
    pub fn read(text: &str) -> Self {
        let mut claim = Self { wording: wording(text), ..Self::default() };
        let mut starts_sentence = true;
        for piece in super::head(text, MAX_BYTES).split_whitespace() {
            let bare = piece.trim_matches(|c: char| ".,;:!?¿¡()[]\"'`*«»".contains(c));
            let folded = fold(bare).replace('’', "'");
            let is_negation = NEGATIONS.has(&folded);
            claim.is_negated ^= is_negation;
            claim.says_changed |= CHANGES.has(&folded);
            let is_name =
                bare.chars().skip(usize::from(starts_sentence)).any(char::is_uppercase) && bare != "I";
            if bare.contains(is_unspaced) {
                claim
                    .words
                    .extend(terms(bare).into_iter().map(|stem| Word { is_exact: stem.is_ascii(), stem }));
            } else if folded.contains(|c: char| !c.is_alphabetic() && c != '\'') {
                claim.words.push(Word { stem: bare.to_owned(), is_exact: true });
            } else if is_name
                || is_negation
                || !(bare.is_empty() || is_stop_word(&folded) || is_ignored(&folded))
            {
                claim.words.push(Word { stem: stem(&folded).into_owned(), is_exact: is_name });
            }
            starts_sentence = piece.ends_with(['.', '!', '?']);
        }
        claim
    }

    fn stems(&self) -> BTreeSet<&str> {
        self.words.iter().map(|word| word.stem.as_str()).collect()
    }

    fn words_not_in(&self, other: &Self) -> Vec<&Word> {
        let theirs = other.stems();
        self.words.iter().filter(|word| !theirs.contains(word.stem.as_str())).collect()
    }

    /// How `self` stands to an `older` claim.
    pub fn compare(&self, older: &Self) -> Likeness {
        if self.wording == older.wording {
            return Likeness { relation: Relation::Same, is_twin: true };
        }
        let (mine, theirs) = (self.stems(), older.stems());
        let shared = mine.intersection(&theirs).count();
        if shared == 0 {
            return Likeness { relation: Relation::Unclear, is_twin: false };
        }
        let longest = mine.len().max(theirs.len());
        let announces_change = self.says_changed && !older.says_changed && 3 * shared >= longest;
        let has_own_value = |claim: &Self, other| claim.words_not_in(other).iter().any(|word| word.is_exact);
        let differ_in_a_value = has_own_value(self, older) && has_own_value(older, self);
        let shares_most = 2.0 * shared as f32 >= MIN_SHARED * (mine.len() + theirs.len()) as f32;
        // Two shared words may be only a subject and its verb, with something unrelated said after them.
        let shares_enough = shared > 2 || shared == mine.len().min(theirs.len()) || differ_in_a_value;
        let is_twin = (shares_most && shares_enough) || self.differs_in_one_word(older) || announces_change;
        let relation = if is_twin && (self.is_negated != older.is_negated || self.swaps_roles(older)) {
            Relation::Conflict
        } else if announces_change || differ_in_a_value {
            Relation::NewValue
        } else {
            Relation::Unclear
        };
        Likeness { relation, is_twin }
    }

    fn differs_in_one_word(&self, other: &Self) -> bool {
        let [mine, theirs] = [self, other].map(|claim| super::head(&claim.wording, MAX_BYTES).split(' '));
        let count = mine.clone().count();
        count >= MIN_WORDS
            && count == theirs.clone().count()
            && mine.zip(theirs).filter(|(a, b)| a != b).count() == 1
    }

    /// Whether two words have changed sides around a third. Moving a whole clause does not do that.
    fn swaps_roles(&self, other: &Self) -> bool {
        let place = |word: &Word| other.words.iter().position(|theirs| theirs.stem == word.stem);
        let mut seen = BTreeSet::new();
        let places: Vec<usize> = self.words.iter().filter_map(place).filter(|at| seen.insert(*at)).collect();
        (0..places.len()).any(|at| {
            places[..at].iter().any(|before| *before > places[at])
                && places[at..].iter().any(|after| *after < places[at])
        })
    }

    /// Whether a query is this claim's own wording, or has a word of it more often than `twin` does. With
    /// `only_exact`, that word must be a number, a name or code.
    pub fn is_singled_out(&self, query: &Self, twin: &Self, only_exact: bool) -> bool {
        let sets_apart = |word: &Word| {
            let count = |claim: &Self| claim.words.iter().filter(|other| other.stem == word.stem).count();
            (word.is_exact || !only_exact) && count(self).min(count(query)) > count(twin)
        };
        query.wording == self.wording || self.words.iter().any(sets_apart)
    }
}

#[cfg(test)]
mod tests {
    use super::Relation::*;
    use super::*;

    #[test]
    fn only_spacing_the_first_capital_and_the_full_stop_may_differ() {
        for (a, b, is_same) in [
            ("Run the  tests\nfirst.", "run the tests first", true),
            ("Всегда запускай тесты.", "всегда запускай тесты", true),
            ("提交前运行测试。", "提交前运行测试", true),
            ("Don't call `exit`.", "don't call `exit`", true),
            ("Limit it to 512m", "Limit it to 512M", false),
            ("PATH is set", "path is set", false),
            ("User.find is slow", "user.find is slow", false),
            ("X is the width", "x is the width", false),
            ("Call save!", "Call save", false),
            ("Stage with git add .", "Stage with git add", false),
            ("Then cd ..", "Then cd .", false),
            ("Split on \"  \"", "Split on \" \"", false),
            ("if a:\n  b()\n  c()", "if a:\n  b()\nc()", false),
        ] {
            assert_eq!(wording(a) == wording(b), is_same, "{a} / {b}");
        }
    }

    #[test]
    fn twins_are_found_and_labelled() {
        for (older, newer, expected) in [
            ("Always run the tests before committing.", "Before you commit, run tests", Some(Unclear)),
            ("Turn the flag off for beta users.", "Turn the flag on for beta users.", Some(Unclear)),
            ("Use pnpm, never npm.", "Use npm, never pnpm.", Some(Conflict)),
            ("Deploy on Fridays.", "Do not deploy on Fridays.", Some(Conflict)),
            ("The gateway calls billing.", "Billing calls the gateway.", Some(Conflict)),
            ("The office is in Oslo.", "The office is in Bergen.", Some(NewValue)),
            ("The staging port is 8443.", "Staging moved to port 9443.", Some(NewValue)),
            ("请求超时时间是30秒", "请求超时时间是45秒", Some(NewValue)),
            ("Mail goes out at noon.", "Mail goes through Postmark.", None),
            ("Prefer tabs", "Prefer pnpm", None),
            ("The logo is green.", "Refunds need a receipt.", None),
        ] {
            let found = Claim::read(newer).compare(&Claim::read(older));
            assert_eq!(found.is_twin.then_some(found.relation), expected, "{older} / {newer}");
        }
    }
}
