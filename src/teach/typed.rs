//! The parts of a prompt that the user typed, as against pasted.

use super::cues::{ALWAYS, HENCEFORTH, MATERIAL, REMEMBER, has_cue};
use crate::text::analyze::is_unspaced;

/// A longer line is a paste or a specification.
const MAX_LINE_CHARS: usize = 700;
/// In a prompt with more lines, only the first and the last are read.
const MAX_LINES: usize = 6;

pub struct Line<'a> {
    pub text: &'a str,
    /// It may belong to a paste, so it can become a draft at most.
    pub is_doubtful: bool,
}

fn is_prose(line: &str) -> bool {
    let text = line.trim_start();
    let is_letter = |c: &char| c.is_alphabetic() || c.is_whitespace();
    let first = text.split([' ', ':']).next().unwrap_or_default();
    let is_log = ["error", "warning", "warn", "fatal", "info", "debug", "traceback", "hint", "help", "panic"]
        .iter()
        .any(|level| {
            first.eq_ignore_ascii_case(level)
                && (text[first.len()..].starts_with(':') || !first.contains(char::is_lowercase))
        });
    !(is_log
        || line.starts_with(['\t'])
        || line.starts_with("    ")
        || text.starts_with(['>', '#', '/', '$', '|', '[', '{', '<', '"', '“', '«', '+', '@'])
        || text.chars().count() > MAX_LINE_CHARS
        || 3 * text.chars().filter(is_letter).count() < 2 * text.chars().count() && !has_cue(first, REMEMBER))
}

/// The line speaks of a sentence, in quotes or after "translate:", and does not say it.
fn is_mention(text: &str) -> bool {
    let pieces: Vec<&str> = text.split(['"', '“', '”', '«', '»']).collect();
    let has_rule = |start: usize| {
        pieces.iter().skip(start).step_by(2).any(|piece| has_cue(piece, HENCEFORTH | ALWAYS | REMEMBER))
    };
    text.split_once([':', '：'])
        .is_some_and(|(label, _)| label.chars().count() <= 60 && has_cue(label, MATERIAL))
        || (pieces.len() > 2 && has_rule(1) && !has_rule(0))
}

pub fn lines(prompt: &str) -> Vec<Line<'_>> {
    let all: Vec<&str> = prompt.lines().filter(|line| !line.trim().is_empty()).collect();
    let (mut typed, mut is_fenced, mut is_introduced) = (Vec::new(), false, false);
    for (n, line) in all.iter().enumerate() {
        let text = line.trim().trim_start_matches("- ").trim_start_matches("* ");
        is_fenced ^= text.starts_with("```") || text.starts_with("\"\"\"");
        let is_read = all.len() <= MAX_LINES || n == 0 || n == all.len() - 1;
        let is_heading = text.ends_with([':', '：']);
        if is_heading && n == 0 && text.chars().count() <= 40 && has_cue(text, HENCEFORTH | REMEMBER) {
            continue;
        } else if is_read && !is_fenced && is_prose(line) {
            let is_doubtful = is_introduced || is_mention(text) || (n > 0 && all.len() > MAX_LINES);
            typed.push(Line { text, is_doubtful });
        }
        // What follows a colon, or anything that is not prose, is likely part of a paste.
        is_introduced |= is_heading || (!is_prose(line) && !is_fenced && !text.starts_with("```"));
    }
    typed
}

pub fn sentences(line: &str) -> Vec<&str> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (at, mark) in line.char_indices().filter(|(_, c)| ".!?。！？".contains(*c)) {
        let end = at + mark.len_utf8();
        let is_short_form =
            ["e.g.", "i.e.", "etc.", "vs.", "z.B.", "т.е."].iter().any(|form| line[..end].ends_with(form));
        if !is_short_form && (!mark.is_ascii() || line[end..].starts_with(|c| c == ' ' || is_unspaced(c))) {
            found.push(line[start..end].trim());
            start = end;
        }
    }
    found.push(line[start..].trim());
    found.retain(|sentence| !sentence.is_empty());
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_keep_every_word_of_any_line() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let line: String = (0..random.usize(..30))
                .map(|_| random.choice(['a', 'я', '好', '.', '。', '?', ' ']).unwrap())
                .collect();
            assert_eq!(sentences(&line).concat().replace(' ', ""), line.replace(' ', ""));
        }
    }
}
