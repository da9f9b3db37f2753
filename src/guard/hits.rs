//! Finds where a rule's words name a command, a package or a file.

use std::ops::Range;

use super::call::{Call, GIT_VERBS, lines_of, program_name};
use super::reading::{HUB, LAUNCHER, Reading, VERB, Word};
use crate::text::analyze::{is_stop_word, stem};

pub struct Hit {
    /// The indexes of the rule's words that match.
    pub span: Range<usize>,
    /// How the rule names the command or file, such as "program" or "folder".
    pub manner: &'static str,
    /// The index of the call's first word, or the path's first part, after the match.
    pub next: usize,
    /// How specific the match is. Only the best few hits are weighed.
    rank: usize,
}

fn best_first(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_by_key(|hit| std::cmp::Reverse(hit.rank));
    hits
}

/// Counts how many of the call's words, from index `place` on, one word of a rule spells. For example,
/// `db:reset` spells two.
fn spelled(word: &Word, call: &Call, place: usize) -> Option<usize> {
    let parts = word.text.split(':');
    let fits = |(n, part): (usize, &str)| {
        call.words.get(place + n).is_some_and(|own| {
            let is_kin =
                own.len() > 3 && part.as_bytes().starts_with(&own.as_bytes()[..3]) && stem(own) == stem(part);
            own == part
                || is_kin
                || *own == program_name(part)
                || own.strip_suffix(".sh") == Some(part)
                || [("i", "install"), ("g", "generate")].contains(&(own, part))
        })
    };
    parts.clone().enumerate().all(fits).then(|| parts.count())
}

/// Matches the rule's words from index `at` against the call's words from index `place`, as far as they
/// agree.
fn run_from(rule: &Reading, call: &Call, at: usize, place: usize) -> Option<Hit> {
    let first = &rule.words[at];
    let mut end = at + 1;
    let mut next = place + spelled(first, call, place)?;
    while let Some(count) = rule.beside(at, end).and_then(|word| spelled(word, call, next)) {
        end += 1;
        next += count;
    }
    let manner = match place {
        0 => "first",
        _ if call.programs.contains(&place) => "program",
        _ if call.programs.contains(&(place - 1)) => "subcommand",
        _ => "argument",
    };
    let is_telling = !first.is(HUB | LAUNCHER | VERB);
    let rank = 3 * (next - place) + 2 * usize::from(is_telling) + usize::from(call.programs.contains(&place));
    let is_specific = next - place > 1 || (first.text.len() > 1 && !is_stop_word(&first.text));
    is_specific.then_some(Hit { span: at..end, manner, next, rank })
}

/// Finds where a rule names a call, the most specific hit first.
pub fn in_call(rule: &Reading, call: &Call) -> Vec<Hit> {
    let git_role =
        GIT_VERBS.iter().find(|(verb, _)| call.git_verb() == Some(verb)).map_or(0, |(_, role)| *role);
    let rivals: Vec<&str> = lines_of("rivals", &call.words[0]).collect();
    let packages = call.packages();
    let mut hits: Vec<Hit> = Vec::new();
    for (at, word) in rule.words.iter().enumerate() {
        if hits.last().is_some_and(|last| last.span.end > at) || word.is_flag() {
            continue;
        }
        let single = |manner, next, rank| Some(Hit { span: at..at + 1, manner, next, rank });
        let run = (0..call.words.len().min(10))
            .filter_map(|place| run_from(rule, call, at, place))
            .max_by_key(|hit| hit.rank);
        hits.extend(match run {
            Some(run) if run.span.len() > 1 => Some(run),
            _ if packages.contains(&&*word.text) => single("package", call.words.len(), 7),
            _ if word.is(git_role) => single("git", 2, 5),
            None if rivals.contains(&&*program_name(&word.text)) => single("rival", 1, 4),
            run => run,
        });
    }
    best_first(hits)
}

/// Whether a name matches a pattern, in which `*` stands for any run of characters.
fn fits(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = name.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

/// Finds where a rule names a file, the most specific hit first. `parts` are the components of the file's
/// folded path.
pub fn in_path(rule: &Reading, parts: &[&str]) -> Vec<Hit> {
    let name = parts.last().copied().unwrap_or_default();
    let hit = |(at, word): (usize, &Word)| {
        let given: Vec<&str> = word.text.split('/').filter(|part| !["", ".", "**"].contains(part)).collect();
        let is_run = |run: &[&str]| {
            given
                .iter()
                .zip(run)
                .all(|(pattern, part)| fits(pattern, part) || part.strip_suffix('s') == Some(pattern))
        };
        let end = if given.is_empty() {
            None
        } else {
            parts.windows(given.len()).rposition(is_run).map(|start| start + given.len())
        };
        let (manner, next, rank) = match end {
            Some(end) if end == parts.len() && word.text.contains('*') => ("pattern", end, 6),
            Some(end) if end == parts.len() => ("file", end, 8),
            Some(end) if word.is_path() => ("path", end, 4 + given.len()),
            Some(end) if !is_stop_word(&word.text) => ("folder", end, 2),
            None if word.text.len() > 2
                && word.text.starts_with(['.', '_'])
                && name.ends_with(&word.text) =>
            {
                ("ending", parts.len(), 5)
            }
            None if word.text.len() > 3 && name.split('.').any(|piece| piece == word.text) => {
                ("name", parts.len(), 1)
            }
            _ => return None,
        };
        Some(Hit { span: at..at + 1, manner, next, rank })
    };
    best_first(rule.words.iter().enumerate().filter_map(hit).collect())
}
