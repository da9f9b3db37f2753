//! What a query says besides its topic: whose words it wants, from when, and which definitions.

use anyhow::Result;
use jiff::tz::TimeZone;

use super::corpus::Corpus;
use crate::index::{author_term, definition_term};
use crate::model::memory::MemoryId;
use crate::model::time::DAY;
use crate::model::{Kind, Memory, Time};
use crate::store::Filter;
use crate::text::analyze::{self, fold};
use crate::text::dates::{self, Days};

/// People talk about a day for about a week afterwards, and for a few days before.
const DAYS_AFTER: f32 = 7.0;
const DAYS_BEFORE: f32 = 3.0;
/// What was stored within this many days afterwards is ranked even if it shares nothing with the query.
const CANDIDATE_DAYS_AFTER: i64 = 3;

pub struct Query {
    /// The query as an author would have said it: "what did Ada decide" becomes "what did I decide".
    pub topic: String,
    /// The authors that the query names, with case and accents folded.
    authors: Vec<String>,
    days: Option<Days>,
    symbols: Vec<String>,
}

/// The words that may be names from code, if the query asks for a definition or is only a name.
fn symbols(text: &str) -> Vec<String> {
    let is_cue = |word: &str| {
        ["defin", "declar", "определ", "объявл"].iter().any(|start| fold(word).starts_with(start))
            && !word.contains('_')
    };
    let pieces: Vec<&str> = text.split_whitespace().take(20).collect();
    let last_name = |piece: &&str| {
        piece
            .split(|c: char| !c.is_alphanumeric() && !"_$".contains(c))
            .rfind(|name| !name.is_empty())
            .map(str::to_owned)
    };
    let names: Vec<String> = pieces.iter().filter_map(last_name).collect();
    if names.len() > 1 && !names.iter().any(|name| is_cue(name)) {
        return Vec::new();
    }
    let is_code = |name: &String| {
        name.contains('_')
            || name.chars().skip(1).any(char::is_uppercase)
            || text.contains(&format!("{name}`"))
    };
    let is_telling = |name: &String| !is_cue(name) && !analyze::is_stop_word(&fold(name));
    let tests: [&dyn Fn(&String) -> bool; 3] = [&is_code, &is_telling, &|_| true];
    let choices =
        tests.iter().map(|test| names.iter().filter(|name| test(name)).cloned().collect::<Vec<_>>());
    choices.into_iter().find(|names| !names.is_empty()).unwrap_or_default()
}

impl Query {
    pub fn read(corpus: &Corpus, text: &str) -> Result<Self> {
        let sections = corpus.all_sections();
        let text = crate::text::head(text, 4000);
        let mut authors = Vec::new();
        let mut said = Vec::new();
        for piece in text.split_whitespace() {
            let name = analyze::words(piece).next().unwrap_or_default();
            // An author called "support" must not swallow that word wherever it occurs.
            let is_name = name.starts_with(char::is_uppercase)
                || piece.starts_with('@')
                || !analyze::is_stop_word(name);
            if !corpus.uses("author")
                || !is_name
                || corpus.words.frequency(&sections, &author_term(name))? == 0
            {
                said.push(piece);
                continue;
            }
            authors.push(fold(name));
            let is_capitalised = name.starts_with(char::is_uppercase) || piece.starts_with('@');
            said.push(if !is_capitalised {
                piece
            } else if piece.contains(['\'', '’']) {
                "my"
            } else {
                "I"
            });
        }
        let mut topic = said.join(" ");
        if !analyze::is_english(text) || analyze::terms(&topic).is_empty() {
            topic = text.to_owned();
        }
        let today = Time::now().date(corpus.engine.zone());
        let days = if corpus.uses("date") { dates::find(text, today) } else { None };
        Ok(Self { topic, authors, days, symbols: symbols(text) })
    }

    /// Finds the candidates that words and meaning would miss: the memories of the query's days, authors and
    /// definitions.
    pub fn candidates(&self, corpus: &Corpus, filter: &Filter, count: usize) -> Result<Vec<MemoryId>> {
        let mut ids = Vec::new();
        let of_authors =
            self.authors.iter().flat_map(|name| [author_term(name), analyze::stem(name).into_owned()]);
        for term in of_authors.chain(self.symbols.iter().map(|name| definition_term(name))) {
            let postings = corpus.words.postings(&corpus.all_sections(), &term)?;
            ids.extend(postings.iter().rev().take(count / 4).map(|posting| posting.id));
        }
        if let Some(days) = self.days {
            let span = |day: jiff::civil::Date| Time::span(&day.to_string(), corpus.engine.zone());
            let (start, end) = (span(days.first)?.0, span(days.last)?.1);
            let kinds = if filter.kinds.is_empty() { Kind::ALL.to_vec() } else { filter.kinds.clone() };
            // A list is cut after its newest memories, so the days afterwards are listed apart and cannot
            // crowd out the days that were asked for.
            for (from, to) in [(start, end), (end, end.minus(-CANDIDATE_DAYS_AFTER * DAY))] {
                let then = Filter { from: Some(from), to: Some(to), kinds: kinds.clone(), ..filter.clone() };
                ids.extend(corpus.engine.store()?.list(&then, count)?.iter().map(|memory| memory.id));
            }
        }
        Ok(ids)
    }

    /// Whether one of the query's authors wrote the memory or, unless it is a chat message, is named in it.
    pub fn is_about_author(&self, memory: &Memory) -> bool {
        let names = |text: &str| analyze::words(text).any(|word| self.authors.contains(&fold(word)));
        !self.authors.is_empty()
            && (memory.provenance.author.as_deref().is_some_and(names)
                || (memory.kind != Kind::Message && names(&memory.text)))
    }

    pub fn asks_for_definition(&self, memory: &Memory) -> bool {
        memory.metadata_text("symbol").is_some_and(|name| self.symbols.iter().any(|asked| asked == name))
    }

    pub fn has_date(&self) -> bool {
        self.days.is_some()
    }

    /// How well a time fits the query: 1 on the days that the query names, and fading outside them.
    pub fn date_fit(&self, time: Time, zone: &TimeZone) -> f32 {
        match self.days.map(|days| days.distance(time.date(zone)) as f32) {
            None => 0.0,
            Some(after @ 0.0..) => (-after / DAYS_AFTER).exp(),
            Some(before) => 0.5 * (before / DAYS_BEFORE).exp(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_come_from_a_bare_name_or_a_request_for_a_definition() {
        assert_eq!(symbols("cache::hold_seat()"), ["hold_seat"]);
        assert_eq!(symbols("where is the FareCache class defined?"), ["FareCache"]);
        assert!(symbols("why is hold_seat slow?").is_empty());
    }
}
