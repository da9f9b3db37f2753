//! A Markdown page: its front matter, tags and sections.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use crate::model::line::Fields;

#[derive(Default)]
pub struct Page {
    pub title: String,
    pub tags: Vec<String>,
    pub aliases: Vec<String>,
    pub date: Option<String>,
    /// Front matter and comments are replaced by their line breaks, so that lines keep their numbers.
    pub body: String,
}

fn line_breaks(text: &str) -> String {
    text.matches('\n').collect()
}

/// Finds `#tag`, `#a/b` and `#[[two words]]` outside code.
pub fn inline_tags(text: &str) -> Vec<String> {
    let prose = text.split('`').step_by(2);
    let marks =
        prose.flat_map(|prose| prose.match_indices('#').map(move |(at, _)| (&prose[..at], &prose[at + 1..])));
    let tags = marks
        .filter(|(before, _)| before.is_empty() || before.ends_with(char::is_whitespace))
        .filter_map(|(_, rest)| match rest.strip_prefix("[[") {
            Some(link) => Some(link.split_once("]]")?.0),
            None => rest.split(|c: char| !c.is_alphanumeric() && !"_-/".contains(c)).next(),
        });
    tags.filter(|tag| tag.contains(char::is_alphabetic) && tag.len() <= 100).map(str::to_owned).collect()
}

impl Page {
    pub fn take_properties(&mut self, properties: Value) {
        let Ok(mut fields) = Fields::new(properties) else { return };
        let mut list = |names: [&str; 2]| -> Vec<String> {
            let items =
                names.iter().flat_map(|name| fields.list(name).unwrap_or_default()).collect::<Vec<_>>();
            items
                .iter()
                .map(|item| item.trim_matches([' ', '#', '[', ']']).to_owned())
                .filter(|item| item.len() <= 100)
                .collect()
        };
        self.tags.extend(list(["tags", "tag"]));
        self.aliases.extend(list(["aliases", "alias"]));
        self.date = fields.text(&["date", "created", "created_at"]).ok().flatten().or(self.date.take());
        if let Ok(Some(title)) = fields.text(&["title"]) {
            self.aliases.push(std::mem::replace(&mut self.title, crate::text::shorten(&title, 100)));
        }
    }

    pub fn read(name: &str, text: &str, has_comments: bool) -> Self {
        let mut page = Self { title: name.to_owned(), ..Self::default() };
        let mut rest = text;
        // A page in a vault that was synced can have two blocks of front matter.
        while let Some((matter, after)) = rest
            .trim_start()
            .strip_prefix("---")
            .and_then(|rest| rest.trim_start_matches([' ', '\t']).strip_prefix('\n')?.split_once("\n---"))
        {
            let Ok(properties @ Value::Object(_)) = serde_saphyr::from_str(matter) else { break };
            page.take_properties(properties);
            page.body += &line_breaks(&rest[..rest.len() - after.len()]);
            rest = after;
        }
        // A comment lies between two `%%` marks. A last mark without a partner is ordinary text.
        let comments = if has_comments { rest.matches("%%").count() / 2 } else { 0 };
        for (n, piece) in rest.splitn(comments * 2 + 1, "%%").enumerate() {
            if n % 2 == 0 {
                page.body += piece;
            } else {
                page.body += &line_breaks(piece);
            }
        }
        page
    }

    /// Returns the number of the first line, the heading and the text of each section.
    pub fn sections(&self) -> Vec<(usize, String, &str)> {
        let mut sections = Vec::new();
        let mut heading = String::new();
        let mut start = 0;
        let mut line = 1;
        let events = Parser::new(&self.body).into_offset_iter();
        let headings = events
            .filter(|(event, _)| matches!(event, Event::Start(Tag::Heading { .. })))
            .map(|(_, range)| range);
        for range in headings.chain(std::iter::once(self.body.len()..self.body.len())) {
            let title = self.body[range.clone()].lines().next().unwrap_or_default().trim_matches(['#', ' ']);
            sections.push((
                line,
                std::mem::replace(&mut heading, title.to_owned()),
                &self.body[start..range.start],
            ));
            line += self.body[start..range.end].matches('\n').count();
            start = range.end;
        }
        // A page may be all headings.
        if sections.iter().all(|(.., text)| !text.contains(char::is_alphanumeric)) {
            return vec![(1, String::new(), &self.body)];
        }
        sections
    }
}
