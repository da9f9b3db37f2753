//! One pass over a text, which calls each rule only where one of its *triggers*, a literal string, occurs.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::families::{self, Family};
use super::patterns::{self, Pattern};
use super::{Secret, named, names};

const FILTER_BITS: u32 = 13;

enum Rule {
    Family(Family),
    Name,
    /// The pattern's place in [`Rules::patterns`].
    Pattern(usize),
}

struct Trigger {
    /// The [`slot`] of the literal.
    slot: usize,
    literal: Cow<'static, str>,
    rule: Rule,
}

/// The triggers are looked up by their first three bytes. An Aho-Corasick automaton would find the same, but
/// each hook would have to build it first.
struct Rules {
    /// These are sorted by slot.
    triggers: Vec<Trigger>,
    /// It has one bit for each slot, which is set if a trigger has that slot.
    filter: [u64; 1 << (FILTER_BITS - 6)],
    patterns: Vec<Pattern>,
}

/// Hashes the first three bytes, whatever their case.
fn slot(bytes: &[u8]) -> usize {
    let folded = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]) | 0x20_2020;
    (folded.wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS)) as usize
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let mut rules = Rules { triggers: Vec::with_capacity(400), filter: [0; _], patterns: patterns::all() };
    let mut add = |literal: &'static str, rule: Rule| {
        let literal: Cow<str> =
            if literal.contains('·') { literal.replace('·', " ").into() } else { literal.into() };
        let slot = slot(literal.as_bytes());
        rules.filter[slot / 64] |= 1 << (slot % 64);
        rules.triggers.push(Trigger { slot, literal, rule });
    };
    for family in families::all() {
        add(family.prefix, Rule::Family(family));
    }
    for literal in names::triggers() {
        add(literal, Rule::Name);
    }
    for (place, pattern) in rules.patterns.iter().enumerate() {
        for literal in pattern.triggers.split(' ') {
            add(literal, Rule::Pattern(place));
        }
    }
    rules.triggers.sort_unstable_by_key(|trigger| trigger.slot);
    rules
});

/// Calls `visit` with each place where a trigger starts, in the order of the text.
fn for_each_trigger(text: &str, mut visit: impl FnMut(usize, &'static Rule)) {
    let (rules, bytes) = (&*RULES, text.as_bytes());
    for (at, start) in bytes.windows(3).enumerate() {
        let slot = slot(start);
        if rules.filter[slot / 64] & (1 << (slot % 64)) == 0 {
            continue;
        }
        let first = rules.triggers.partition_point(|trigger| trigger.slot < slot);
        for trigger in rules.triggers[first..].iter().take_while(|trigger| trigger.slot == slot) {
            let literal = trigger.literal.as_bytes();
            if bytes[at..].get(..literal.len()).is_some_and(|seen| seen.eq_ignore_ascii_case(literal)) {
                visit(at, &trigger.rule);
            }
        }
    }
}

/// Adds the family's token at `at`, unless that place lies in the token before it.
fn add_token(tokens: &mut Vec<Secret>, family: &Family, text: &str, at: usize) {
    if tokens.last().is_none_or(|last| last.range.end <= at) {
        tokens.extend(family.token_at(text, at));
    }
}

/// Finds only the tokens that are known by their prefix.
pub fn tokens(text: &str) -> Vec<Secret> {
    let mut tokens = Vec::new();
    for_each_trigger(text, |at, rule| {
        if let Rule::Family(family) = rule {
            add_token(&mut tokens, family, text, at);
        }
    });
    tokens
}

/// Finds the secrets of every built-in rule. They may overlap, and those with the most telling label come first.
pub fn secrets(text: &str) -> Vec<Secret> {
    let (mut secrets, mut values, mut triggered) = (Vec::new(), Vec::new(), Vec::new());
    let mut read_to = 0;
    for_each_trigger(text, |at, rule| match rule {
        Rule::Family(family) => add_token(&mut secrets, family, text, at),
        Rule::Name if at >= read_to => {
            let name = names::around(text, at);
            read_to = name.end;
            if let Some(value) = named::value_of(text, name) {
                read_to = value.range.end;
                values.push(value);
            }
        }
        Rule::Pattern(place) if !triggered.contains(place) => triggered.push(*place),
        _ => {}
    });
    triggered.sort_unstable();
    for place in triggered {
        secrets.extend(RULES.patterns[place].secrets(text));
    }
    secrets.append(&mut values);
    secrets
}
