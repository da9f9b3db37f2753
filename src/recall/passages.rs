//! The parts of a long prompt or pasted log that are worth looking up.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::corpus::{Class, Corpus};
use crate::text::{analyze, head, tail, typed};

/// A prompt up to this long is looked up whole.
const WHOLE_BYTES: usize = 320;
const PASSAGE_BYTES: usize = 220;
const MAX_TYPED: usize = 4;
const MAX_PASTED: usize = 3;
const MAX_PASSAGES: usize = 6;
/// Only this much is read from each end of a huge paste.
const EDGE_BYTES: usize = 128 << 10;
const MAX_WEIGHED: usize = 300;

pub struct Passage {
    pub text: String,
    pub is_pasted: bool,
}

/// Whether a prompt is short enough to be looked up as one passage.
pub fn is_whole(prompt: &str) -> bool {
    prompt.len() <= WHOLE_BYTES
}

/// Cuts a prompt into sentences and lines, leaving out lines that differ from an earlier one only in digits
/// and punctuation.
fn pieces(prompt: &str) -> Vec<&str> {
    let start = head(prompt, EDGE_BYTES);
    let lines = start.lines().chain(tail(&prompt[start.len()..], EDGE_BYTES).lines());
    let mut shapes = HashSet::new();
    let shape = |line: &str| {
        line.bytes().filter(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii()).collect::<Vec<_>>()
    };
    let mut pieces = Vec::new();
    for mut rest in lines.map(str::trim) {
        let letters = shape(rest);
        if letters.len() <= 2 || !shapes.insert(letters) {
            continue;
        }
        while !rest.is_empty() {
            let window = head(rest, PASSAGE_BYTES);
            let stop = [". ", "? ", "! ", "。", "？"]
                .iter()
                .filter_map(|mark| Some(window.find(mark)? + mark.len()))
                .min();
            let space = if window.len() < rest.len() { window.rfind(' ').map(|at| at + 1) } else { None };
            let (piece, after) = rest.split_at(stop.or(space).unwrap_or(window.len()));
            pieces.push(piece.trim());
            rest = after;
        }
    }
    pieces
}

/// Joins neighbouring pieces into passages of at most [`PASSAGE_BYTES`].
fn joined<'a>(pieces: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut passages: Vec<String> = Vec::new();
    for piece in pieces {
        match passages.last_mut() {
            Some(last) if last.len() + piece.len() < PASSAGE_BYTES => last.extend([" ", piece]),
            _ => passages.push(piece.to_owned()),
        }
    }
    passages
}

/// Picks the `count` passages that share the most rare words with the notes.
fn richest(mut passages: Vec<String>, count: usize, corpus: &Corpus) -> Result<Vec<String>> {
    if passages.len() > MAX_WEIGHED {
        passages.drain(MAX_WEIGHED / 2..passages.len() - MAX_WEIGHED / 2);
    }
    if passages.len() <= count {
        return Ok(passages);
    }
    let stop = corpus.engine.deadline.halved();
    let mut weighed = Vec::new();
    for passage in passages {
        let mut weight = 0.0;
        for term in BTreeSet::from_iter(analyze::terms(&passage)) {
            if stop.has_passed() {
                break;
            }
            let frequency = corpus.words.frequency(corpus.sections(Class::Notes), &term)?;
            weight += if frequency > 0 { (frequency as f32).sqrt().recip() } else { 0.0 };
        }
        weighed.push((weight, passage));
    }
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(weighed.into_iter().take(count).map(|(_, passage)| passage).collect())
}

/// Chooses the passages to look up: the best of what the user typed, then the best of what they pasted.
pub fn choose(prompt: &str, corpus: &Corpus) -> Result<Vec<Passage>> {
    if is_whole(prompt) {
        return Ok(vec![Passage { text: prompt.to_owned(), is_pasted: false }]);
    }
    let lines = typed::lines(prompt);
    let is_typed =
        |piece: &&str| lines.iter().any(|line| line.text.contains(piece) || piece.contains(line.text));
    let (own, pasted): (Vec<&str>, Vec<&str>) = pieces(prompt).into_iter().partition(is_typed);
    let own = richest(joined(own.into_iter()), MAX_TYPED, corpus)?;
    let pasted = richest(joined(pasted.into_iter()), MAX_PASTED.min(MAX_PASSAGES - own.len()), corpus)?;
    let own = own.into_iter().map(|text| Passage { text, is_pasted: false });
    Ok(own.chain(pasted.into_iter().map(|text| Passage { text, is_pasted: true })).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_cut_at_lines_and_sentences() {
        let prompt = "Fix src/a.rs first. Why does it fail? No idea!\n\n  }\n数据库很慢。请修复";
        assert_eq!(
            pieces(prompt),
            ["Fix src/a.rs first.", "Why does it fail?", "No idea!", "数据库很慢。", "请修复"]
        );
    }

    #[test]
    fn log_lines_that_differ_only_in_numbers_count_once() {
        let log = "12:00:01 retry 1 of 9\n12:00:02 retry 2 of 9\n12:00:03 gave up";
        assert_eq!(pieces(log), ["12:00:01 retry 1 of 9", "12:00:03 gave up"]);
    }

    #[test]
    fn a_long_line_loses_nothing_and_is_cut_between_words_if_it_has_any() {
        for (line, gap) in [(["sentence"; 200].join(" "), " "), ("語".repeat(500), "")] {
            let pieces = pieces(&line);
            assert!(pieces.iter().all(|piece| piece.len() <= PASSAGE_BYTES));
            assert_eq!(pieces.join(gap), line);
        }
    }

    #[test]
    fn only_the_ends_of_a_huge_paste_are_read() {
        let filler = "the same line\n".repeat(EDGE_BYTES / 10);
        let prompt = format!("first words\n{filler}middle words\n{filler}last words");
        let pieces = pieces(&prompt);
        assert_eq!(pieces.first(), Some(&"first words"));
        assert_eq!(pieces.last(), Some(&"last words"));
        assert!(!pieces.contains(&"middle words"));
    }

    #[test]
    fn short_pieces_share_a_passage_until_it_is_full() {
        let long = "x".repeat(PASSAGE_BYTES - 4);
        let passages = joined(["One.", "Two.", &long, "Ok.", "End."].into_iter());
        assert_eq!(passages, ["One. Two.", &format!("{long} Ok."), "End."]);
    }
}
