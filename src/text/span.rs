//! The span of time that a question about past work names.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime, Weekday};

use super::sentence::Sentence;
use super::{dates, rule_section, rule_section_lines};

const RULES: &str = include_str!("../../rules/questions.txt");

/// A part of a day, with the hours at which it starts and ends.
const DAY_PARTS: [(&str, i8, i8); 4] =
    [("morning", 0, 12), ("afternoon", 12, 18), ("evening", 17, 24), ("night", 18, 29)];
/// These words stand between two times, as in "from Monday to Wednesday".
const JOINS: [&str; 7] = ["and", "to", "until", "through", "и", "und", "et"];

/// Local times. The span has its start, but not its end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: DateTime,
    pub end: DateTime,
}

impl Span {
    pub fn of_days(first: Date, last: Date) -> Self {
        Self { start: first.into(), end: last.saturating_add(1.day()).into() }
    }

    pub fn last_day(&self) -> Date {
        self.end.saturating_sub(1.second()).date()
    }

    /// Reads a time such as "Friday", "last week" or "2026-02-10" that is given by itself.
    pub fn named(text: &str, now: DateTime) -> Option<Self> {
        Self::take(&mut Sentence::new(super::head(text, 200)), text, now)
    }

    /// Finds the span that a sentence names, and takes its words out. `typed` is the sentence as it was typed.
    pub fn take(sentence: &mut Sentence, typed: &str, now: DateTime) -> Option<Self> {
        put_into_english(sentence);
        let words: Vec<&str> = sentence.words().collect();
        let mut spans: Vec<Self> = dates::written(typed).map(|date| Self::of_days(date, date)).collect();
        // The year of a written date must not be read as a time of its own.
        if spans.is_empty() {
            spans
                .extend(words.split(|word| JOINS.contains(word)).filter_map(|part| Self::spelled(part, now)));
        }
        let start = spans.iter().map(|span| span.start).min()?;
        let mut span = Self { start, end: spans.iter().map(|span| span.end).max()? };

        let is_since = |pair: &[&str]| {
            pair[0] == "since"
                || (rule_section(RULES, "since").any(|word| word == pair[0]) && is_time_word(pair[1]))
        };
        if words.windows(2).any(is_since) || words.last() == Some(&"since") {
            span.end = Self::of_days(now.date(), now.date()).end;
        }
        *sentence = Sentence::new(
            &words.into_iter().filter(|word| !is_time_word(word)).collect::<Vec<_>>().join(" "),
        );
        (span.start <= now).then_some(span)
    }

    fn spelled(words: &[&str], now: DateTime) -> Option<Self> {
        let today = now.date();
        if let Some(hours) = last_hours(words) {
            return Some(Self {
                start: now.saturating_sub(hours.hours()),
                end: now.saturating_add(1.minute()),
            });
        }
        if words.contains(&"weekend") {
            let saturday = today.tomorrow().ok()?.nth_weekday(-1, Weekday::Saturday).ok()?;
            return Some(Self::of_days(saturday, saturday.tomorrow().ok()?));
        }
        let days = dates::find_past(&words.join(" "), today)?;
        let Some((_, from, to)) = DAY_PARTS.iter().find(|(name, ..)| words.contains(name)) else {
            return Some(Self::of_days(days.first, days.last));
        };
        let at = |day: Date, hour: i8| DateTime::from(day).saturating_add(hour.hours());
        Some(Self { start: at(days.first, *from), end: at(days.last, *to) })
    }
}

impl std::fmt::Display for Span {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        const DAY: &str = "%a %Y-%m-%d";
        let (first, last) = (self.start.date(), self.last_day());
        if *self != Self::of_days(first, last) {
            let end = self.end.strftime(if first == last { "%H:%M" } else { "%a %Y-%m-%d %H:%M" });
            write!(out, "{} to {end}", self.start.strftime("%a %Y-%m-%d %H:%M"))
        } else if first == last {
            write!(out, "{}", first.strftime(DAY))
        } else {
            write!(out, "{} to {}", first.strftime(DAY), last.strftime(DAY))
        }
    }
}

fn put_into_english(sentence: &mut Sentence) {
    if sentence.has(rule_section(RULES, "french")) {
        sentence.replace(["hier"].into_iter(), "yesterday");
    }
    for (english, others) in rule_section_lines(RULES, "times").filter_map(|line| line.split_once(": ")) {
        sentence.replace(others.split(' '), &english.replace('_', " "));
    }
}

/// Reads "the last hour" and "the past 3 hours".
fn last_hours(words: &[&str]) -> Option<i16> {
    let at = words.iter().position(|word| ["hour", "hours"].contains(word))?;
    match words[..at] {
        [.., "last" | "past"] => Some(1),
        [.., "last" | "past", count] => dates::number(count),
        _ => None,
    }
}

fn is_time_word(word: &str) -> bool {
    dates::is_date_word(word)
        || word.starts_with(|c: char| c.is_ascii_digit())
        || ["since", "weekend", "hour", "hours"].contains(&word)
        || DAY_PARTS.iter().any(|(name, ..)| *name == word)
}
