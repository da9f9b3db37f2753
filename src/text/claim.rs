//! Decides whether two notes that look alike say the same. Vectors cannot tell, because they barely see a
//! number, a negation or who does what.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use super::analyze::{fold, stem};

const RULES: &str = include_str!("../../rules/claims.txt");
/// Longer texts are not single claims.
const MAX_WORDS: usize = 80;

static LISTS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let names = ["ignored", "weak", "negations", "modifiers", "changes", "links", "measures", "indefinite"];
    names.into_iter().map(|name| (name, super::rule_section(RULES, name).collect())).collect()
});

crate::model::named_enum! {
    Relation "relation" {
        /// The same words in the same roles.
        Same = "same",
        /// One note adds a harmless word.
        AlmostSame = "almost the same",
        NewValue = "new value",
        /// The value differs, but the thing may have both values.
        MaybeNewValue = "maybe a new value",
        /// The notes differ in a negation or in who does what.
        Conflict = "conflict",
        /// The notes differ in a number or a name.
        Different = "different",
        Unclear = "similar",
    }
}

#[derive(Clone)]
struct Word {
    text: String,
    stem: String,
    /// The word is a number, a name, a path or an identifier.
    is_exact: bool,
    is_negated: bool,
}

impl Word {
    fn is(&self, list: &str) -> bool {
        LISTS[list].contains(&self.text.as_str())
    }

    fn is_number(&self) -> bool {
        self.text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
    }
}

pub struct Claim {
    words: Vec<Word>,
    says_changed: bool,
    is_indefinite: bool,
}

impl Claim {
    pub fn read(text: &str) -> Self {
        let mut words = Vec::new();
        let mut says_changed = false;
        let mut is_negated = false;
        let mut starts_sentence = true;
        for piece in text.split_whitespace().take(2 * MAX_WORDS) {
            let bare = piece.trim_matches(|c: char| ".,;:?()[]\"'`*".contains(c)).trim_end_matches('!');
            // `-d` is not `-D`.
            let text = if bare.starts_with('-') { bare.to_owned() } else { fold(bare).replace('’', "'") };
            let text = text.trim_end_matches("'s").to_owned();
            let has_capital =
                bare.chars().skip(usize::from(starts_sentence)).any(char::is_uppercase) && bare != "I";
            let is_code = text.contains(|c: char| !c.is_alphabetic() && c != '\'');
            // In other languages an ending can say who does what.
            let stem = if is_code || !text.is_ascii() { text.clone() } else { stem(&text).into_owned() };
            let word = Word { stem, is_exact: is_code || has_capital, is_negated, text };
            says_changed |= word.is("changes");
            if word.is("negations") {
                is_negated = !is_negated;
            } else if !word.text.is_empty()
                && (has_capital || !word.is("ignored"))
                && (word.is("links") || !word.is("changes"))
            {
                words.push(word);
            }
            starts_sentence = piece.ends_with(['.', '!', '?']);
            is_negated &= !piece.ends_with([',', ';', ':']) && !starts_sentence;
        }
        let first = fold(text.split_whitespace().next().unwrap_or_default());
        Self { words, says_changed, is_indefinite: LISTS["indefinite"].contains(&first.as_str()) }
    }

    fn stems(&self, keep: impl Fn(&Word) -> bool) -> BTreeSet<&str> {
        self.words
            .iter()
            .filter(|word| !word.is("weak") && keep(word))
            .map(|word| word.stem.as_str())
            .collect()
    }

    /// How `self` stands to an `older` claim.
    pub fn compare(&self, older: &Self) -> Relation {
        if self.words.len().max(older.words.len()) > MAX_WORDS || self.words.is_empty() {
            return Relation::Unclear;
        }
        let (mine, theirs) = (self.stems(|_| true), older.stems(|_| true));
        let shared: BTreeSet<_> = mine.intersection(&theirs).copied().collect();
        let negated = |claim: &'_ Self| -> Vec<String> {
            claim.stems(|word| word.is_negated).intersection(&shared).map(|stem| (*stem).to_owned()).collect()
        };
        if negated(self) != negated(older) || self.swaps_roles(older) {
            return if 2 * shared.len() > mine.len().max(theirs.len()) {
                Relation::Conflict
            } else {
                Relation::Unclear
            };
        }
        let is_extra = |word: &&Word| !word.is("weak") && !shared.contains(word.stem.as_str());
        let extra: Vec<&Word> = self.words.iter().chain(&older.words).filter(is_extra).collect();
        let announces_change =
            self.says_changed && !older.says_changed && 3 * shared.len() >= mine.len().max(theirs.len());
        match extra.as_slice() {
            [] => Relation::Same,
            [word] if shared.len() >= 3 && (self.can_spare(word) || older.can_spare(word)) => {
                Relation::AlmostSame
            }
            _ => match self.changed_value(older) {
                Some(relation) => relation,
                None if announces_change => Relation::MaybeNewValue,
                None if extra.iter().any(|word| word.is_exact) => Relation::Different,
                None => Relation::Unclear,
            },
        }
    }

    /// Whether `word` only rounds off a noun, as "job" does in "the backup job runs". A word in front of a
    /// noun would narrow its meaning.
    fn can_spare(&self, word: &Word) -> bool {
        let Some(at @ 1..) = self.words.iter().position(|own| std::ptr::eq(own, word)) else { return false };
        let is_joint = |word: &Word| word.is("weak") || word.is("links") || word.is("modifiers");
        let is_plain = !word.is_exact && !word.is_negated && !is_joint(word) && !word.text.ends_with("ly");
        is_plain && !is_joint(&self.words[at - 1]) && self.words.get(at + 1).is_none_or(is_joint)
    }

    /// Whether two words have changed sides around a third, or changed places. Moving a whole clause does
    /// neither.
    fn swaps_roles(&self, other: &Self) -> bool {
        let place = |claim: &Self, word: &Word| {
            let mut places = claim.words.iter().enumerate().filter(|(_, other)| other.stem == word.stem);
            let (at, _) = places.next()?;
            let is_unique = places.next().is_none();
            is_unique.then_some(at)
        };
        let places: Vec<usize> =
            self.words.iter().filter_map(|word| place(self, word).and(place(other, word))).collect();
        let is_pivot = |at: usize| {
            places[..at].iter().any(|before| *before > places[at])
                && places[at..].iter().any(|after| *after < places[at])
        };
        let moved = self.words.iter().zip(&other.words).filter(|(a, b)| a.stem != b.stem).count();
        let is_permutation =
            self.words.len() == other.words.len() && self.stems(|_| true) == other.stems(|_| true);
        // Positions say little when words repeat, so any change in the order of the numbers counts too.
        let numbers = |claim: &Self| {
            claim
                .words
                .iter()
                .filter(|word| word.is_number())
                .map(|word| word.text.clone())
                .collect::<Vec<_>>()
        };
        (0..places.len()).any(is_pivot) || (is_permutation && (moved == 2 || numbers(self) != numbers(other)))
    }

    /// Recognises two claims that differ in one word, which stands after the verb that ties a thing to its
    /// value.
    fn changed_value(&self, older: &Self) -> Option<Relation> {
        if self.words.len() != older.words.len() {
            return None;
        }
        let differing: Vec<usize> =
            (0..self.words.len()).filter(|at| self.words[*at].stem != older.words[*at].stem).collect();
        let [at] = differing[..] else { return None };
        let link = self.words[..at]
            .iter()
            .rposition(|word| word.is("links"))
            .filter(|link| *link > 0 && at - link <= 3)?;
        let (new, old, before) = (&self.words[at], &older.words[at], &self.words[at - 1]);
        let is_single = before.is("measures") || ["is", "="].contains(&before.text.as_str());
        let is_number = new.is_number() && old.is_number();
        let is_measured = is_number && self.words[..link].iter().any(|word| word.is("measures"));
        let is_announced = self.says_changed && !older.says_changed;
        let is_sure = !self.is_indefinite
            && (is_announced || is_measured || (new.is_exact && old.is_exact && is_single));
        Some(if is_sure && !new.is_negated { Relation::NewValue } else { Relation::MaybeNewValue })
    }
}

#[cfg(test)]
mod tests {
    use super::Relation::*;
    use super::*;

    #[test]
    fn pairs_are_told_apart() {
        for (older, newer, expected) in [
            ("Always run the tests before committing.", "Before you commit, run tests", Same),
            ("Use pnpm in this repo, never npm.", "Don't use npm; use pnpm here", Same),
            ("Orders are stored in Postgres.", "Orders are in Postgres", Same),
            ("The nightly backup runs on Linux.", "The nightly backup job runs on Linux.", AlmostSame),
            ("The request timeout is 30 seconds.", "The staging request timeout is 30 seconds.", Unclear),
            ("Never deploy without a backup.", "Never deploy with a backup.", Conflict),
            ("Never stop the main database.", "Stop the main database.", Conflict),
            ("Retry if status != 500", "Retry if status = 500", Different),
            ("The gateway calls billing.", "The gateway is called by billing.", Unclear),
            ("Increase the pool size to 10.", "Increase the pool size by 10.", Unclear),
            ("Клиент вызывает сервер.", "Клиента вызывает сервер.", Unclear),
            ("Delete with git branch -d", "Delete with git branch -D", Different),
            ("One flaky test is test_login.", "One flaky test is test_checkout.", MaybeNewValue),
            ("We use Postgres 15.", "We now use Postgres 16.", MaybeNewValue),
            ("The staging port is 8443.", "Staging moved to port 9443.", MaybeNewValue),
            ("Use pnpm, never npm.", "Use npm, never pnpm.", Conflict),
            ("Deploy on Fridays.", "Do not deploy on Fridays.", Conflict),
            ("The gateway calls billing.", "Billing calls the gateway.", Conflict),
            ("Copy from staging to production", "Copy from production to staging", Conflict),
            (
                "Retry 3 times after 5 seconds, 3 at once",
                "Retry 5 times after 3 seconds, 5 at once",
                Conflict,
            ),
            ("staging is on port 8443", "Staging is on port 9443.", NewValue),
            ("The request timeout is 30 seconds.", "The request timeout is 45 seconds.", NewValue),
            ("The office is in Oslo.", "The office is now in Bergen.", NewValue),
            ("The app is on Android.", "The app is on iOS.", MaybeNewValue),
            ("shard 1 is in Oslo", "shard 2 is in Oslo", Different),
            ("shard 1 is on port 80", "shard 2 is on port 81", Different),
            ("We support Node 18.", "We support Node 20.", Different),
            ("Enable caching for the search page.", "Disable caching for the search page.", Unclear),
            ("The nightly tests pass on CI.", "The nightly tests rarely pass on CI.", Unclear),
        ] {
            let found = Claim::read(newer).compare(&Claim::read(older));
            assert_eq!(found, expected, "{older} / {newer}");
        }
    }

    #[test]
    fn a_changed_number_or_an_added_negation_is_never_the_same() {
        let words = ["the", "cache", "is", "on", "port", "Redis", "uses", "before", "deploy", "now"];
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..3000 {
            let mut text: Vec<&str> =
                (0..random.usize(1..8)).map(|_| words[random.usize(..words.len())]).collect();
            text.insert(random.usize(..=text.len()), "17");
            let (older, text) = (Claim::read(&text.join(" ")), text.join(" "));
            assert_eq!(Claim::read(&text).compare(&older), Same, "{text}");
            for changed in [text.replace("17", "18"), text.replace("17", "not 17")] {
                assert!(
                    !matches!(Claim::read(&changed).compare(&older), Same | AlmostSame),
                    "{text} / {changed}"
                );
            }
        }
    }
}
