//! The places at which a rule names a command, a package or a file.

use std::ops::Range;

use super::call::{Call, GIT_VERBS, lines_of, program_name};
use super::reading::{HUB, LAUNCHER, Reading, VERB, Word};
use crate::text::analyze::{is_stop_word, stem};

pub struct Hit {
    pub span: Range<usize>,
    /// How the rule names it, such as "program" or "folder".
    pub manner: &'static str,
    /// The place of the first of the call's words, or of the path's parts, after it.
    pub next: usize,
    /// How much it says; the best few hits are weighed.
    rank: usize,
}

fn best_first(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_by_key(|hit| std::cmp::Reverse(hit.rank));
    hits
}

/// How many of the call's words from `place` on a rule's word spells, as `db:reset` does two.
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

fn run_from(rule: &Reading, call: &Call, at: usize, place: usize) -> Option<Hit> {
    let (first, mut end) = (&rule.words[at], at + 1);
    let mut next = place + spelled(first, call, place)?;
    while let Some(count) = rule.beside(at, end).and_then(|word| spelled(word, call, next)) {
        (end, next) = (end + 1, next + count);
    }
    let manner = match place {
        0 => "first",
        _ if call.programs.contains(&place) => "program",
        _ if call.programs.contains(&(place - 1)) => "subcommand",
        _ => "argument",
    };
    let is_telling = !first.is(HUB | LAUNCHER | VERB);
    let rank = 3 * (next - place) + 2 * usize::from(is_telling) + usize::from(call.programs.contains(&place));
    (next - place > 1 || (first.text.len() > 1 && !is_stop_word(&first.text))).then_some(Hit {
        span: at..end,
        manner,
        next,
        rank,
    })
}

pub fn in_call(rule: &Reading, call: &Call) -> Vec<Hit> {
    let git_role =
        GIT_VERBS.iter().find(|(verb, _)| call.git_verb() == Some(verb)).map_or(0, |(_, role)| *role);
    let rivals: Vec<&str> = lines_of("rivals", &call.words[0]).collect();
    let (packages, mut hits) = (call.packages(), Vec::<Hit>::new());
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

/// `*` stands for any run of characters.
fn fits(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let rest = name.strip_prefix(pieces.next().unwrap_or_default());
    let Some(last) = pieces.next_back() else { return rest == Some("") };
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some_and(|rest| rest.ends_with(last))
}

/// `parts` are those of a folded path.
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
        let end = parts
            .windows(given.len().max(1))
            .rposition(is_run)
            .filter(|_| !given.is_empty())
            .map(|start| start + given.len());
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
