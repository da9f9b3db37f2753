//! Reads an architecture decision record, in Nygard's form, in MADR's, or with front matter.

use anyhow::Result;
use jiff::tz::TimeZone;

use super::matter::Matter;
use super::note::{Note, Reach};
use super::outline::{self, Block, Text};
use super::words;
use crate::model::{Kind, Time};
use crate::text::shorten;

const MAX_TITLE_CHARS: usize = 100;
const MAX_DECISION_CHARS: usize = 400;
const MAX_REASON_CHARS: usize = 300;
/// The reason comes from the first of these sections that a record has.
const REASON_HEADINGS: [&str; 6] =
    ["rationale", "reason", "justification", "why", "context", "decision drivers"];

pub struct Record {
    /// This is `None` unless the record is accepted.
    pub note: Option<Note>,
    /// The numbers of the records that this one says it replaces.
    pub supersedes: Vec<u32>,
}

/// The first number in a text.
pub fn number_in(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

/// The blocks under the first heading that `is_wanted`, with those of its subsections.
fn section(blocks: &[Block], is_wanted: impl Fn(&str) -> bool) -> Option<&[Block]> {
    for (at, block) in blocks.iter().enumerate() {
        if let Block::Heading { level, text } = block
            && is_wanted(text.to_lowercase().trim_matches(|c: char| !c.is_alphabetic()))
        {
            let rest = &blocks[at + 1..];
            let ends = |block: &Block| matches!(block, Block::Heading { level: next, .. } if next <= level);
            return Some(&rest[..rest.iter().position(ends).unwrap_or(rest.len())]);
        }
    }
    None
}

/// The lines before the record's second section, where its fields stand, without their Markdown.
fn head_lines(body: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut is_in_status = false;
    for line in body.lines() {
        let plain = line.replace(['*', '_', '`'], "");
        let plain = plain.trim_start_matches(|c: char| !c.is_alphanumeric()).trim_end().to_owned();
        if line.starts_with("##") {
            let is_about_record =
                ["status", "date", "metadata"].iter().any(|word| plain.to_lowercase().contains(word));
            if !is_about_record && (is_in_status || lines.len() > 1) {
                break;
            }
            is_in_status = is_about_record;
        }
        if !plain.is_empty() {
            lines.push(plain);
        }
    }
    lines
}

/// The value of a line such as `Status: Accepted`, or of such a row of a table.
fn field<'a>(lines: &'a [String], name: &str) -> Option<&'a str> {
    lines.iter().find_map(|line| {
        let (key, value) = line.split_once([':', '|'])?;
        let value = value.trim_matches([' ', '|']);
        (key.trim().eq_ignore_ascii_case(name) && !value.is_empty()).then_some(value)
    })
}

/// A status that names both, as a template's list of choices or "Accepted, later superseded" does, is not
/// accepted. One that was only proposed before it was accepted is.
fn is_accepted(status: &str) -> bool {
    let words: Vec<String> = words::of(status).collect();
    let Some(at) = words.iter().position(|word| words::is_in("accepted", word)) else { return false };
    let was_first_step =
        |word: &String| ["proposed", "draft"].contains(&word.as_str()) && !status.contains(['|', '/']);
    let is_denied = words[..at].iter().any(|word| words::is_in("not-current", word) && !was_first_step(word));
    let is_ended = words[at..].iter().any(|word| words::is_in("not-current", word) && word != "not");
    !is_denied && !is_ended
}

/// The number after "Supersedes", unless only a part of that record is meant.
fn superseded_in(line: &str) -> Option<u32> {
    let line = line.to_lowercase();
    let (before, after) = line.split_once("supersedes")?;
    let named = after.trim_start_matches(|c: char| !c.is_alphanumeric()).trim_start_matches("adr");
    let is_whole = !before.contains("part") && !after.contains("part") && !after.contains('§');
    if is_whole && named.trim_start_matches(['-', ' ']).starts_with(|c: char| c.is_ascii_digit()) {
        number_in(named)
    } else {
        None
    }
}

/// Drops the number with which a title such as "ADR-7: Queues" starts.
fn without_number(title: &str) -> &str {
    let rest = title.trim_start_matches('[').trim_start_matches("ADR").trim_start_matches(['-', ' ']);
    let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let words = after_digits.trim_start_matches(['.', ':', '-', '–', '—', ']', ' ']);
    if after_digits.len() < rest.len() && words.len() < after_digits.len() { words } else { title }
}

/// Shortens a text at the end of a sentence, if one ends in the second half of the room.
fn opening(text: &str, max_chars: usize) -> String {
    let short = shorten(text, max_chars);
    match short.rfind(". ") {
        Some(end) if short != text && end > short.len() / 2 => short[..=end].to_owned(),
        _ => short,
    }
}

fn first_line(blocks: &[Block]) -> Option<usize> {
    blocks.iter().find_map(|block| match block {
        Block::Text(Text { line, .. }) => Some(*line),
        Block::List(items) => first_line(items.first()?),
        Block::Heading { .. } | Block::Code { .. } => None,
    })
}

pub fn read(name: &str, text: &str, zone: &TimeZone) -> Result<Record> {
    let (matter, body) = Matter::take_from(text);
    let blocks = outline::read(&body)?;
    let head = head_lines(&body);
    let status_section = section(&blocks, |heading| heading == "status").map(outline::flat);
    let status = matter.text("status").or(field(&head, "status")).or(status_section.as_deref());
    let has_successor = ["superseded-by", "superseded_by", "superseded by"].iter().any(|key| {
        matter.text(key).or(field(&head, key)).is_some_and(|successor| number_in(successor).is_some())
    }) || head
        .iter()
        .any(|line| line.to_lowercase().starts_with("superseded by ") && number_in(line).is_some());
    let mut supersedes: Vec<u32> = head.iter().filter_map(|line| superseded_in(line)).collect();
    supersedes.extend(matter.list("supersedes").iter().filter_map(|record| number_in(record)));
    if has_successor || !status.is_some_and(is_accepted) {
        return Ok(Record { note: None, supersedes: Vec::new() });
    }

    let heading = blocks.iter().find_map(|block| match block {
        Block::Heading { level: 1, text } => Some(text.as_str()),
        _ => None,
    });
    let title =
        shorten(without_number(matter.text("title").or(heading).unwrap_or_default()), MAX_TITLE_CHARS);
    let is_decision = |heading: &str| {
        ["decision", "decisions", "decision outcome", "the decision", "outcome"].contains(&heading)
    };
    let decided = section(&blocks, is_decision).unwrap_or(&blocks);
    // MADR lists the consequences in subsections of the outcome.
    let own_end =
        decided.iter().position(|block| matches!(block, Block::Heading { .. })).filter(|end| *end > 0);
    let mut claim = opening(&outline::flat(&decided[..own_end.unwrap_or(decided.len())]), MAX_DECISION_CHARS);
    let reason =
        REASON_HEADINGS.iter().find_map(|start| section(&blocks, |heading| heading.starts_with(start)));
    if let Some(reason) = reason.map(outline::flat)
        && !reason.is_empty()
        && !claim.contains("because")
    {
        claim += &format!(" Why: {}", opening(&reason, MAX_REASON_CHARS));
    }
    let date = matter.text("date").or(field(&head, "date"));
    let note = Note {
        kind: Kind::Decision,
        date: date.and_then(|date| Time::span(crate::text::head(date, 10), zone).ok()).map(|span| span.0),
        ..Note::rule(
            name,
            first_line(decided).unwrap_or(1),
            super::split::joined(&title, &claim),
            Reach::OnRequest,
        )
    };
    Ok(Record { note: (!claim.is_empty()).then_some(note), supersedes })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_record_that_is_accepted_now_gives_a_note() {
        for (head, is_live) in [
            ("## Status\n\nAccepted", true),
            ("- **Status:** Accepted (implemented)\n- **Superseded by:** none", true),
            ("| Field | Value |\n|---|---|\n| Status | Approved |", true),
            ("## Status\n\nProposed 2024-01-02, accepted 2024-02-01", true),
            ("## Status\n\nAccepted\n\nSuperseded by [7. Kafka](0007-kafka.md)", false),
            ("Status: Accepted\n\n> **Superseded by ADR 7.**", false),
            ("Status: proposed | accepted", false),
            ("Status: not accepted", false),
            ("## Status\n\nRejected", false),
            ("Date: 2024-01-02", false),
        ] {
            let text =
                format!("# 3. Queue\n\n{head}\n\n## Context\n\nJobs get lost.\n\n## Decision\n\nUse SQS.\n");
            let claim = read("a.md", &text, &TimeZone::UTC).unwrap().note.map(|note| note.claim);
            assert_eq!(claim.as_deref(), is_live.then_some("Queue: Use SQS. Why: Jobs get lost."), "{head}");
        }
    }
}
