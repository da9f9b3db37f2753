//! Finds the days that a query speaks of.

use jiff::ToSpan;
use jiff::civil::Date;

use super::analyze::{fold, words};

const RULES: &str = include_str!("../../rules/dates.txt");

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Days {
    pub first: Date,
    pub last: Date,
    /// No year was named: these are the latest such days, but those of earlier years fit too.
    pub is_yearly: bool,
}

impl Days {
    fn new(first: Date, last: Date) -> Self {
        Self { first, last, is_yearly: false }
    }

    /// How many days `date` is after the last of these days, or (negative) before the first.
    pub fn distance(&self, date: Date) -> i32 {
        let years = if self.is_yearly { self.first.year() - date.year() } else { 0 };
        let date = date.saturating_add(years.max(0).years());
        let days_from = |start: Date| date.since(start).map_or(i32::MAX, |span| span.get_days());
        if date < self.first { days_from(self.first) } else { days_from(self.last).max(0) }
    }
}

/// The number that starts the line with `word` in a section of the rules, such as 3 for "march".
fn meaning(section: &'static str, word: &str) -> Option<i16> {
    let line = super::rule_section_lines(RULES, section)
        .find(|line| line.split(' ').skip(1).any(|known| known == word))?;
    line.split(' ').next()?.parse().ok()
}

struct Phrase<'a> {
    words: Vec<&'a str>,
    today: Date,
    /// The query is known to be about the past.
    is_past: bool,
}

/// The dates that a text gives as `2026-02-10`.
pub fn written(text: &str) -> impl Iterator<Item = Date> {
    let pieces = text.split(|c: char| !c.is_ascii_digit() && c != '-');
    pieces.filter(|piece| piece.len() == 10).filter_map(|piece| piece.parse().ok())
}

/// Reads a small number in digits or in words.
pub fn number(word: &str) -> Option<i16> {
    word.parse().ok().or_else(|| meaning("numbers", word))
}

/// Whether a folded word can be part of a date.
pub fn is_date_word(word: &str) -> bool {
    super::rule_lines(RULES).any(|line| line.split(' ').skip(1).any(|known| known == word))
}

pub fn find(query: &str, today: Date) -> Option<Days> {
    read(query, today, false)
}

/// Like [`find`], for a question about the past, in which a bare weekday is a date.
pub fn find_past(query: &str, today: Date) -> Option<Days> {
    read(query, today, true)
}

fn read(query: &str, today: Date, is_past: bool) -> Option<Days> {
    let folded = fold(super::head(query, 1000));
    let iso = written(&folded).next();
    let phrase = Phrase { words: words(&folded).collect(), today, is_past };
    let readers = [Phrase::month, Phrase::ago, Phrase::weekday, Phrase::period, Phrase::day, Phrase::year];
    let spelled = || readers.iter().find_map(|read| (0..phrase.words.len()).find_map(|at| read(&phrase, at)));
    iso.map(|date| Days::new(date, date)).or_else(spelled)
}

impl Phrase<'_> {
    fn word(&self, at: usize, offset: isize) -> &str {
        at.checked_add_signed(offset).and_then(|at| self.words.get(at)).unwrap_or(&"")
    }

    fn beside(&self, at: usize, offsets: &[isize], read: impl Fn(&str) -> Option<i16>) -> Option<i16> {
        offsets.iter().find_map(|offset| read(self.word(at, *offset)))
    }

    fn has_cue(&self, at: usize) -> bool {
        meaning("cues", self.word(at, -1)).is_some()
    }

    /// Reads "in March", "March 2024", "3rd of March" and "March 3, 2024".
    fn month(&self, at: usize) -> Option<Days> {
        let month = meaning("months", self.word(at, 0))? as i8;
        let day_number = |word: &str| {
            word.trim_end_matches(char::is_alphabetic).parse().ok().filter(|day| (1..=31).contains(day))
        };
        let day = self.beside(
            at,
            if ["of", "de"].contains(&self.word(at, -1)) { &[-2, 1] } else { &[-1, 1] },
            day_number,
        );
        let year = self.beside(at, &[1, 2], year_number);
        if day.is_none() && year.is_none() && !self.has_cue(at) {
            return None;
        }
        let in_year = |year: i16| Date::new(year, month, day.unwrap_or(1) as i8).ok();
        let latest =
            || (0..=4).filter_map(|back| in_year(self.today.year() - back)).find(|date| *date <= self.today);
        let first = year.map_or_else(latest, in_year)?;
        Some(Days {
            first,
            last: if day.is_some() { first } else { first.last_of_month() },
            is_yearly: year.is_none(),
        })
    }

    /// Reads "three weeks ago", which is as vague as its unit, and "the last three weeks".
    fn ago(&self, at: usize) -> Option<Days> {
        let unit = i32::from(meaning("units", self.word(at, 0))?);
        let count = self.beside(at, &[-1, -2], number);
        // Russian says "week ago" without a number.
        let count = count.or((!self.word(at, 0).is_ascii()).then_some(1))?;
        let back = |days: i32| self.today.checked_sub(jiff::Span::new().try_days(days).ok()?).ok();
        if meaning("which", self.word(at, -2)) == Some(1) {
            return Some(Days::new(back(i32::from(count) * unit)?, self.today));
        }
        self.beside(at, &[1, -2, -4], |word| meaning("ago", word))?;
        Some(Days::new(back(i32::from(count) * unit + unit / 2)?, back(i32::from(count) * unit - unit / 2)?))
    }

    /// Reads "last Tuesday". Without "last", a weekday is more often part of a rule than a date.
    fn weekday(&self, at: usize) -> Option<Days> {
        let weekday =
            jiff::civil::Weekday::from_monday_one_offset(meaning("weekdays", self.word(at, 0))? as i8)
                .ok()?;
        let is_past =
            self.is_past || ["did", "was", "were", "happened"].iter().any(|verb| self.words.contains(verb));
        let is_last = self.beside(at, &[-1, 1], |word| meaning("which", word)) == Some(1);
        if !is_last && !is_past {
            return None;
        }
        // On a Monday, "since Monday" means today.
        let is_today = self.word(at, -1) == "since" && weekday == self.today.weekday();
        let date = if is_today { self.today } else { self.today.nth_weekday(-1, weekday).ok()? };
        Some(Days::new(date, date))
    }

    /// Reads "last week" and "this month".
    fn period(&self, at: usize) -> Option<Days> {
        let unit = meaning("units", self.word(at, 0))?;
        let back = self.beside(at, &[-1, 1], |word| meaning("which", word))?;
        let monday = self.today.saturating_sub((self.today.weekday().to_monday_zero_offset()).days());
        let (month, year) =
            (self.today.saturating_sub(back.months()), self.today.saturating_sub(back.years()));
        match unit {
            7 => {
                let first = monday.saturating_sub(back.weeks());
                Some(Days::new(first, first.saturating_add(6.days())))
            }
            30 => Some(Days::new(month.first_of_month(), month.last_of_month())),
            365 => Some(Days::new(year.first_of_year(), year.last_of_year())),
            _ => None,
        }
    }

    fn day(&self, at: usize) -> Option<Days> {
        let earlier = i16::from(self.word(at, -2) == "day" && self.word(at, -1) == "before");
        let date = self.today.saturating_sub((meaning("days", self.word(at, 0))? + earlier).days());
        Some(Days::new(date, date))
    }

    fn year(&self, at: usize) -> Option<Days> {
        let first = Date::new(year_number(self.word(at, 0))?, 1, 1).ok()?;
        if !self.has_cue(at) || first > self.today {
            return None;
        }
        Some(Days::new(first, first.last_of_year()))
    }
}

fn year_number(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1990..2100).contains(year))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Friday.
    const TODAY: Date = jiff::civil::date(2026, 2, 13);

    #[test]
    fn dates_are_found_in_queries() {
        for (query, expected) in [
            ("what did we ship last Tuesday?", "2026-02-10 2026-02-10"),
            ("что мы делали в прошлую пятницу", "2026-02-06 2026-02-06"),
            ("the outage in March", "2025-03-01 2025-03-31"),
            ("on the 3rd of May, 2024", "2024-05-03 2024-05-03"),
            ("January 9", "2026-01-09 2026-01-09"),
            ("notes of 2025-12-01.", "2025-12-01 2025-12-01"),
            ("yesterday's bug", "2026-02-12 2026-02-12"),
            ("the day before yesterday", "2026-02-11 2026-02-11"),
            ("ten days ago", "2026-02-03 2026-02-03"),
            ("in the last 3 days", "2026-02-10 2026-02-13"),
            ("last week", "2026-02-02 2026-02-08"),
            ("el mes pasado", "2026-01-01 2026-01-31"),
            ("two weeks ago", "2026-01-27 2026-02-02"),
            ("decisions in 2024", "2024-01-01 2024-12-31"),
            ("may I deploy on Friday to port 2024?", ""),
        ] {
            let found = find(query, TODAY).map(|days| format!("{} {}", days.first, days.last));
            assert_eq!(found.unwrap_or_default(), expected, "{query}");
        }
    }

    #[test]
    fn any_words_give_an_ordered_span_or_none() {
        let words =
            ["in", "may", "31", "29", "feb", "2024", "last", "week", "32767", "years", "ago", "monday", "0"];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..3000 {
            let query = (0..5).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ");
            assert!(
                find(&query, TODAY)
                    .is_none_or(|days| days.first <= days.last && days.distance(days.first) == 0),
                "{query}"
            );
        }
    }
}
