//! Describes a rule and an act together as hashed features, called signs, which the guard's model weighs.

use std::ops::Range;

use super::call::Call;
use super::hits::Hit;
use super::model::SIGNS;
use super::reading::*;
use crate::model::stable_hash;
use crate::text::analyze::is_stop_word;

const MAX_HITS: usize = 3;
const MAX_FLAGS: usize = 3;

/// The features that hold for a rule and an act, each as a row number of the model's first layer.
#[derive(Default)]
pub struct Signs(pub Vec<usize>);

fn shape(word: &str) -> &'static str {
    match word {
        "" => "none",
        _ if is_flag(word) => "flag",
        _ if !word.is_ascii() => "foreign",
        _ if is_stop_word(word) => "small",
        _ if word.contains(['/', '.']) => "path",
        _ if !word.chars().all(char::is_alphabetic) => "code",
        _ if has_role(word, VERB) => "verb",
        _ if ["s", "ed", "ly", "ing"].iter().any(|ending| word.ends_with(ending)) => "inflected",
        _ => "plain",
    }
}

fn digit(number: usize) -> &'static str {
    ["0", "1", "2", "3"][number.min(3)]
}

fn yes(holds: bool) -> &'static str {
    digit(holds.into())
}

impl Signs {
    fn add(&mut self, parts: &[&str]) {
        let hash = parts
            .iter()
            .fold(0u64, |hash, part| (hash ^ stable_hash(part)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        self.0.push((hash >> 32) as usize % SIGNS);
    }

    fn add_roles(&mut self, slot: &str, place: &str, words: &[Word]) {
        for (bit, role) in SECTIONS.iter().enumerate() {
            if words.iter().any(|word| word.is(1 << bit)) {
                self.add(&[slot, place, role]);
            }
        }
    }

    /// Adds signs for the rule's words around a span. `is_held` tells whether the act has a word too.
    fn add_context(
        &mut self,
        slot: &str,
        rule: &Reading,
        span: Range<usize>,
        is_held: &dyn Fn(&Word) -> bool,
    ) {
        let at = span.start;
        let clause = rule.clause(at);
        self.add(&[slot, "clause", digit(rule.words[at].clause), yes(at == clause.start)]);
        for (place, near) in [
            ("left", at.wrapping_sub(1)),
            ("right", span.end),
            ("far left", at.wrapping_sub(2)),
            ("far right", span.end + 1),
        ] {
            let word = rule.beside(at, near);
            self.add(&[
                slot,
                place,
                shape(word.map_or("", |word| &word.text)),
                yes(word.is_some_and(is_held)),
            ]);
            if let Some(word) = word
                && !place.starts_with("far")
            {
                self.add_roles(slot, place, std::slice::from_ref(word));
            }
        }
        self.add_roles(slot, "before", &rule.words[clause.start..at]);
        self.add_roles(slot, "after", &rule.words[span.end..clause.end]);
        for (place, words) in [("earlier", &rule.words[..clause.start]), ("later", &rule.words[clause.end..])]
        {
            for (role, name) in
                [(BAN, "ban"), (HARM, "harm"), (PREFER, "prefer"), (NEEDS, "needs"), (FROZEN, "frozen")]
            {
                if words.iter().any(|word| word.is(role)) {
                    self.add(&[slot, place, name]);
                }
            }
            self.add(&[slot, place, "code", yes(words.iter().any(|word| word.is_code() && !is_held(word)))]);
        }
        let unmet = |test: fn(&Word) -> bool| {
            digit(
                rule.words[clause.clone()].iter().filter(|word| test(word) && !is_held(word)).count().min(2),
            )
        };
        self.add(&[slot, "unmet code", unmet(|word| word.is_code() && !word.is_flag())]);
        self.add(&[slot, "unmet verb", unmet(|word| word.is(VERB) && word.text != "run")]);
        self.add(&[slot, "unmet target", unmet(|word| word.is(TARGET | FORCE))]);
    }

    fn add_hits(
        &mut self,
        subject: &str,
        rule: &Reading,
        hits: &[Hit],
        own: &[&str],
        is_held: &dyn Fn(&Word) -> bool,
    ) {
        self.add(&[subject, "hits", digit(hits.len())]);
        for (n, hit) in hits.iter().take(MAX_HITS).enumerate() {
            let slot = &format!("{subject}{}", n.min(1));
            let stance = rule.stance(hit.span.clone()).name();
            let length = digit(hit.span.len());
            let right = rule.beside(hit.span.start, hit.span.end);
            let next = own.get(hit.next).copied().unwrap_or_default();
            self.add(&[slot, hit.manner, length]);
            self.add(&[slot, hit.manner, stance]);
            self.add(&[slot, stance, length]);
            self.add(&[slot, "is", shape(&rule.words[hit.span.end - 1].text), length]);
            self.add(&[slot, "goes on", shape(right.map_or("", |word| &word.text)), shape(next)]);
            self.add(&[slot, "next is named", yes(rule.words.iter().any(|word| word.text == next))]);
            self.add(&[
                slot,
                "order",
                yes(hit.span.start > hits[0].span.start),
                stance,
                yes(hit.next > hits[0].next),
            ]);
            self.add_roles(slot, "own", &rule.words[hit.span.start..=hit.span.start]);
            if n == 0 {
                self.add_context(slot, rule, hit.span.clone(), is_held);
            }
        }
    }

    pub fn of_path(rule: &Reading, parts: &[&str], hits: &[Hit]) -> Self {
        let mut signs = Self::default();
        let is_held = |word: &Word| hits.iter().any(|hit| std::ptr::eq(word, &rule.words[hit.span.start]));
        signs.add_hits("path", rule, hits, parts, &is_held);
        signs.add(&["at the top", yes(hits.first().is_some_and(|hit| hit.next == 1))]);
        signs
    }

    pub fn of_call(rule: &Reading, call: &Call, hits: &[Hit]) -> Self {
        let mut signs = Self::default();
        let own: Vec<&str> = call.words.iter().map(String::as_str).collect();
        let is_held = |word: &Word| call.has(word);
        signs.add_hits("call", rule, hits, &own, &is_held);
        let (manner, stance) =
            hits.first().map_or(("none", "none"), |hit| (hit.manner, rule.stance(hit.span.clone()).name()));
        let verb = call.words.iter().find(|word| has_role(word, VERB));
        signs.add(&[
            "verb is named",
            verb.map_or("none", |verb| {
                yes(hits.iter().any(|hit| {
                    hit.next > 0 && call.words[..hit.next.min(call.words.len())].last() == Some(verb)
                }))
            }),
        ]);
        signs.add(&[
            "program is named",
            yes(rule.words.iter().any(|word| word.text == call.words[0])),
            yes(call.programs.len() > 1),
        ]);
        signs.add(&[
            "installs",
            yes(!call.packages().is_empty()),
            yes(call.words.iter().any(|word| word == "remove" || word == "uninstall")),
        ]);
        let flags = rule.flags();
        signs.add(&["flags", digit(flags.len()), stance]);
        for (n, at) in flags.into_iter().take(MAX_FLAGS).enumerate() {
            let word = &rule.words[at];
            let is_needed = yes(rule.needs(at));
            let state = if call.has_flag(&word.text) { "present" } else { "absent" };
            let is_beside =
                yes(hits.first().is_some_and(|hit| rule.words[hit.span.start].clause == word.clause));
            signs.add(&[state, is_needed, digit(n.min(1))]);
            signs.add(&[state, is_needed, is_beside, manner]);
            signs.add(&[state, "length", digit(word.text.len() / 4), yes(hits.is_empty())]);
            if n == 0 || state == "present" {
                signs.add_context(state, rule, at..at + 1, &is_held);
            }
        }
        signs
    }
}
