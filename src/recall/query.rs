//! What a query says besides its topic: whose words it wants, and from when.

use anyhow::Result;
use jiff::tz::TimeZone;

use super::corpus::Corpus;
use crate::index::author_term;
use crate::model::memory::MemoryId;
use crate::model::{Kind, Memory, Time};
use crate::store::Filter;
use crate::text::analyze::{self, fold};
use crate::text::dates::{self, Days};

/// People tell of a day for about a week afterwards, and for a few days before.
const DAYS_AFTER: f32 = 7.0;
const DAYS_BEFORE: f32 = 3.0;

pub struct Query {
    /// The query as an author would have said it: "what did Ada decide" becomes "what did I decide".
    pub topic: String,
    /// Folded.
    authors: Vec<String>,
    days: Option<Days>,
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
        Ok(Self { topic: topic.unwrap_or_else(|| text.to_owned()), authors, days })
    }

    /// What words and meaning would miss: the memories of those days, and those that name the authors.
    pub fn candidates(&self, corpus: &Corpus, filter: &Filter, count: usize) -> Result<Vec<MemoryId>> {
        let mut ids = Vec::new();
        for term in self.authors.iter().flat_map(|name| [author_term(name), analyze::stem(name).into_owned()])
        {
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
            let kinds = if filter.kinds.is_empty() { Kind::ALL.to_vec() } else { filter.kinds.clone() };
            let then = Filter {
                from: Some(span(days.first)?.0),
                to: Some(span(days.last)?.1),
                kinds,
                ..filter.clone()
            };
            ids.extend(corpus.engine.store()?.list(&then, count)?.iter().map(|memory| memory.id));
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
