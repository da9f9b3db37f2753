//! pmb-ai's program names, commands and flags, put into ours before the command line is read.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::text::rule_section_lines;

const RULES: &str = include_str!("../../rules/pmb-ai.txt");

/// The lines of a section whose left side starts the command, each split at its arrow.
fn lines<'a>(
    section: &'static str,
    words: &'a [OsString],
) -> impl Iterator<Item = (Vec<&'static str>, &'static str)> + 'a {
    let lines = rule_section_lines(RULES, section).filter_map(|line| line.split_once(" ->"));
    lines
        .map(|(left, right)| (left.split(' ').collect::<Vec<_>>(), right.trim()))
        .filter(|(left, _)| words.first().is_some_and(|first| left[0].split('|').any(|name| first == name)))
}

fn has_flag(words: &[OsString], flag: &str) -> Option<usize> {
    words
        .iter()
        .take_while(|word| *word != "--")
        .position(|word| word == flag || word.to_string_lossy().starts_with(&format!("{flag}=")))
}

fn starts_with(words: &[OsString], left: &[&str]) -> bool {
    left.iter().enumerate().skip(1).all(|(n, word)| {
        if word.starts_with('-') {
            has_flag(words, word).is_some()
        } else {
            words.get(n).is_some_and(|own| own == word)
        }
    })
}

/// The arguments, without the program's name.
pub fn arguments() -> Result<Vec<OsString>> {
    let mut words: Vec<OsString> = std::env::args_os().skip(1).collect();
    let own_name = crate::sys::process::own_name();
    let is_child = words.iter().any(|word| word == "catch-up" || word.to_string_lossy().ends_with("-worker"));
    if let Some(command @ ("mcp" | "chat")) = own_name.strip_prefix("pmb-").filter(|_| !is_child) {
        words.insert(0, command.into());
    }
    // Global flags may come before the command.
    let mut leading = Vec::new();
    while let Some(flag) =
        words.first().map(|word| word.to_string_lossy()).filter(|word| word.starts_with('-'))
    {
        let length = 1 + usize::from(
            ["-w", "--workspace", "--config", "--fallback-home", "--fallback-models"].contains(&&*flag),
        );
        leading.extend(words.drain(..length.min(words.len())).collect::<Vec<_>>());
    }
    if let Some((left, advice)) = lines("gone", &words).find(|(left, _)| starts_with(&words, left)) {
        bail!(
            "pmb has no `{}`: {advice}",
            [&*words[0].to_string_lossy()].iter().chain(&left[1..]).copied().collect::<Vec<_>>().join(" ")
        );
    }
    if let Some((left, right)) = lines("renamed", &words.clone()).find(|(left, _)| starts_with(&words, left))
    {
        words.splice(..left.len(), right.split(' ').map(OsString::from));
    }
    for (left, right) in lines("flags", &words.clone()) {
        if let Some(at) = left[1].split('|').find_map(|flag| has_flag(&words, flag)) {
            let takes_value =
                left.len() > 2 && right.is_empty() && !words[at].to_string_lossy().contains('=');
            words.splice(
                at..words.len().min(at + 1 + usize::from(takes_value)),
                Some(right).filter(|right| !right.is_empty()).map(OsString::from),
            );
        }
    }
    Ok([leading, words].concat())
}
