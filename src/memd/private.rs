//! The `<private>` passages of MEMD.md, which may span entries and sections.

use std::ops::Range;

use super::document::Document;

const OPEN: &str = "<private>";
const CLOSE: &str = "</private>";

/// Finds the hidden parts of the text, in order and without overlaps.
///
/// A tag that is never closed hides the rest of the file only if it has a line to itself. Within an entry it
/// is left to the redactor, which sees one entry at a time.
fn passages(text: &str) -> Vec<Range<usize>> {
    let mut passages: Vec<Range<usize>> = Vec::new();
    let mut add = |passage: Range<usize>| {
        while passages.last().is_some_and(|inner| inner.start >= passage.start) {
            passages.pop();
        }
        passages.push(passage);
    };
    let mut open = Vec::new();
    for (at, _) in text.match_indices('<') {
        let (before, rest) = text.split_at(at);
        let is_tag = |tag: &str| {
            let is_spelled = rest.get(..tag.len()).is_some_and(|seen| seen.eq_ignore_ascii_case(tag));
            is_spelled && !(before.ends_with('`') && rest[tag.len()..].starts_with('`'))
        };
        if is_tag(OPEN) {
            open.push(at);
        } else if is_tag(CLOSE)
            && let Some(start) = open.pop()
        {
            add(start..at + CLOSE.len());
        }
    }
    let stands_alone = |at: &usize| {
        let before = text[..*at].trim_end_matches([' ', '\t']);
        let after = text[at + OPEN.len()..].trim_start_matches([' ', '\t']);
        (before.is_empty() || before.ends_with('\n')) && after.starts_with('\n')
    };
    if let Some(start) = open.into_iter().find(stands_alone) {
        add(start..text.len());
    }
    passages
}

/// Cuts the passages out of a text that is handed over part by part.
struct Cutter<'a> {
    passages: &'a [Range<usize>],
    offset: usize,
}

impl Cutter<'_> {
    fn cut(&mut self, part: &mut String) {
        let (start, end) = (self.offset, self.offset + part.len());
        self.offset = end;
        self.passages = &self.passages[self.passages.partition_point(|passage| passage.end <= start)..];
        let (mut kept, mut from) = (String::new(), 0);
        for passage in self.passages.iter().take_while(|passage| passage.start < end) {
            kept.push_str(&part[from..passage.start.saturating_sub(start)]);
            from = passage.end.min(end) - start;
        }
        kept.push_str(&part[from..]);
        *part = kept;
        if from > 0 && !part.is_empty() && !part.ends_with('\n') {
            part.push('\n');
        }
    }
}

impl Document {
    /// Removes the private passages. Every section and piece keeps its position, even if it is now empty.
    pub fn without_private(mut self) -> Self {
        let passages = passages(&self.text());
        if passages.is_empty() {
            return self;
        }
        let mut cutter = Cutter { passages: &passages, offset: 0 };
        for section in &mut self.sections {
            cutter.cut(&mut section.heading);
            section.name = section.heading.trim_start_matches("## ").trim().to_owned();
            for piece in &mut section.pieces {
                cutter.cut(&mut piece.raw);
            }
        }
        self
    }
}
