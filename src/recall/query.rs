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

/// People tell of a day for about a week afterwards, and for a few days before.
const DAYS_AFTER: f32 = 7.0;
const DAYS_BEFORE: f32 = 3.0;
/// What was stored within this many days afterwards is ranked even if it shares nothing with the query.
const CANDIDATE_DAYS_AFTER: i64 = 3;

pub struct Query {
    /// The query as an author would have said it: "what did Ada decide" becomes "what did I decide".
    pub topic: String,
    /// Folded.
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
        let (sections, text) = (corpus.all_sections(), crate::text::head(text, 4000));
        let (mut authors, mut said) = (Vec::new(), Vec::new());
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
        let topic = Some(said.join(" "))
            .filter(|topic| analyze::is_english(text) && !analyze::terms(topic).is_empty());
        let days = dates::find(text, Time::now().date(corpus.engine.zone())).filter(|_| corpus.uses("date"));
        Ok(Self { topic: topic.unwrap_or_else(|| text.to_owned()), authors, days, symbols: symbols(text) })
    }

    /// What words and meaning would miss: the memories of those days, and those that name the authors.
    pub fn candidates(&self, corpus: &Corpus, filter: &Filter, count: usize) -> Result<Vec<MemoryId>> {
        let mut ids = Vec::new();
        let of_authors =
            self.authors.iter().flat_map(|name| [author_term(name), analyze::stem(name).into_owned()]);
        for term in of_authors.chain(self.symbols.iter().map(|name| definition_term(name))) {
            ids.extend(
                corpus
                    .words
                    .postings(&corpus.all_sections(), &term)?
                    .iter()
                    .rev()
                    .take(count / 4)
                    .map(|posting| posting.id),
            );
        }
        if let Some(days) = self.days {
            let span = |day: jiff::civil::Date| Time::span(&day.to_string(), corpus.engine.zone());
            let (start, end) = (span(days.first)?.0, span(days.last)?.1);
            let kinds = if filter.kinds.is_empty() { Kind::ALL.to_vec() } else { filter.kinds.clone() };
            // Each list starts at its newest, so the days afterwards get one of their own.
            for (from, to) in [(start, end), (end, end.minus(-CANDIDATE_DAYS_AFTER * DAY))] {
                let then = Filter { from: Some(from), to: Some(to), kinds: kinds.clone(), ..filter.clone() };
                ids.extend(corpus.engine.store()?.list(&then, count)?.iter().map(|memory| memory.id));
            }
        }
        Ok(ids)
    }

    /// They wrote it or, outside a conversation, it names them.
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

    /// 1 on the days that the query names, fading outside them.
    pub fn date_fit(&self, time: Time, zone: &TimeZone) -> f32 {
        match self.days.map(|days| days.distance(time.date(zone)) as f32) {
            None => 0.0,
            Some(after @ 0.0..) => (-after / DAYS_AFTER).exp(),
            Some(before) => 0.5 * (before / DAYS_BEFORE).exp(),
        }
    }
}
