//! The checks that a setting's text must pass.

use anyhow::{Result, bail, ensure};

fn one_of(text: &str, choices: &str) -> Result<()> {
    ensure!(choices.split(", ").any(|choice| choice == text), "it takes one of {choices}, not {text:?}");
    Ok(())
}

pub fn check_signal(name: &str) -> Result<()> {
    one_of(
        name,
        "typos, tokens, concept, neighbours, session, author, date, importance, recency, crowding, distinct",
    )
}

pub fn check_backend(name: &str) -> Result<()> {
    // This is pmb-ai's name for the built-in model's back end.
    if name == "sentence-transformers" {
        Ok(())
    } else {
        one_of(name, "builtin, fastembed, openai, azure, jina, gemini")
    }
}

pub fn check_reranker(name: &str) -> Result<()> {
    one_of(name, "local, jina, cohere, pinecone")
}

pub fn check_names(list: &str) -> Result<()> {
    ensure!(
        list.len() <= 2000 && !list.contains(char::is_control),
        "it takes names with commas, on one line of at most 2000 bytes"
    );
    Ok(())
}

pub fn check_zone(name: &str) -> Result<()> {
    ensure!(
        name.is_empty() || crate::sys::zone::named(name).is_some(),
        "{name:?} is not a time zone such as Europe/Warsaw"
    );
    Ok(())
}

pub fn check_model(name: &str) -> Result<()> {
    let is_plain = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
    };
    let is_repository = name.split_once('/').is_some_and(|(owner, model)| is_plain(owner) && is_plain(model));
    ensure!(
        is_repository || is_plain(name) || check_folder(name).is_ok(),
        "{name:?} is neither a model's name nor an absolute path"
    );
    Ok(())
}

pub fn check_optional_path(path: &str) -> Result<()> {
    if path.is_empty() { Ok(()) } else { check_folder(path) }
}

pub fn check_folder(folder: &str) -> Result<()> {
    let is_absolute = folder.starts_with('~') || std::path::Path::new(folder).is_absolute();
    ensure!(is_absolute, "{folder:?} must be an absolute path or start with ~");
    Ok(())
}

/// A pattern for secrets that matches some of this would eat parts of ordinary notes.
const ORDINARY_TEXT: &str = "We moved the documentation of this module to src/main.rs in 2024, and it is 15 \
    lines long.\nThe README says why (see TODO): yes, no, on, off, true, false, none or null. Это так. 这是一个。";

/// Refuses a pattern with which no note would survive. A saved pattern must pass this alone, because earlier
/// releases saved some that [`check_new_pattern`] refuses.
pub fn check_pattern(pattern: &str) -> Result<()> {
    let characters: Vec<String> = ('!'..='~').map(String::from).collect();
    let samples = [""].into_iter().chain(characters.iter().map(String::as_str));
    refuse_pattern(pattern, broken_list(pattern).or_else(|| unwanted_match(pattern, samples)))
}

/// Also refuses a pattern that would mask ordinary words, or whose spelling shows that it would miss its
/// secrets.
pub fn check_new_pattern(pattern: &str) -> Result<()> {
    let misspelt = misspelling(pattern).map(str::to_owned);
    refuse_pattern(pattern, misspelt.or_else(|| unwanted_match(pattern, [ORDINARY_TEXT])))
}

fn refuse_pattern(pattern: &str, fault: Option<String>) -> Result<()> {
    let Some(fault) = fault else { return Ok(()) };
    bail!(
        "the pattern {pattern:?} {fault}. Give one regular expression at a time, as in `pmb config set \
        privacy.redact_patterns 'ACME-[0-9]{{6}}'`. Mend a saved one with `pmb config edit`, or drop them all \
        with `pmb config reset privacy.redact_patterns`; both take --global"
    )
}

/// Says what is wrong if the pattern is invalid, or matches any of the samples.
fn unwanted_match<'a>(pattern: &str, samples: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let regex = match regex::Regex::new(pattern) {
        Ok(regex) => regex,
        Err(error) => {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            return Some(format!("is no regular expression: {cause}"));
        }
    };
    match samples.into_iter().find_map(|sample| regex.find(sample))?.as_str() {
        "" => Some("matches empty text".to_owned()),
        found => Some(format!("matches ordinary text, such as {found:?}")),
    }
}

/// A list that does not parse is still a valid regular expression: a class of all its characters.
fn broken_list(pattern: &str) -> Option<String> {
    // A class such as ["'] starts like a list, but no word follows its first quote.
    let first_item = pattern.strip_prefix('[')?.trim_start().strip_prefix(['"', '\''])?;
    if first_item.trim_start_matches(['"', '\'', '`']).starts_with(']') {
        return None;
    }
    Some("is a list that is not valid JSON, which needs double quotes and \\\\ for each backslash".to_owned())
}

/// Finds the slips that still leave a valid regular expression.
fn misspelling(pattern: &str) -> Option<&'static str> {
    let in_slashes =
        pattern.trim_end_matches(['g', 'i']).strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    if pattern.contains(|c: char| c.is_control() && !c.is_whitespace()) {
        Some("has a control character; between double quotes, write \\\\b for \\b")
    } else if in_slashes.is_some_and(|inner| !inner.contains('/') && inner.contains(['\\', '['])) {
        Some("stands between slashes, which would have to be in the text too")
    } else if pattern.ends_with("-*") || pattern.ends_with("_*") {
        Some("is a glob, and would leave the secret's end; write \\S+ for *")
    } else if has_bare_comma(pattern) {
        Some("looks like several patterns; write [,] for a comma that is part of the secret")
    } else {
        None
    }
}

/// Whether the pattern has a comma that is neither escaped nor inside brackets of any kind.
fn has_bare_comma(pattern: &str) -> bool {
    let (mut depth, mut characters) = (0, pattern.chars());
    while let Some(c) = characters.next() {
        match c {
            '\\' => drop(characters.next()),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            ',' if depth == 0 => return true,
            _ => {}
        }
    }
    false
}

pub fn check_llm(name: &str) -> Result<()> {
    let is_off = ["none", "rules", "template", "regex"].contains(&name);
    if is_off { Ok(()) } else { one_of(name, "none, llm:ollama, llm:claude, llm:codex, llm:openai") }
}

pub fn check_url(url: &str) -> Result<()> {
    let is_url = url.starts_with("http://") || url.starts_with("https://");
    ensure!(
        url.is_empty() || (is_url && !url.contains(['@', ' '])),
        "it takes an http or https address, without a password"
    );
    Ok(())
}

pub fn check_variable(name: &str) -> Result<()> {
    let is_name =
        name.len() <= 64 && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    ensure!(is_name, "it takes the name of an environment variable in capitals, not the key itself");
    Ok(())
}

pub fn check_command(line: &str) -> Result<()> {
    ensure!(
        line.len() <= 4000 && shlex::split(line).is_some(),
        "it takes a program and its arguments, quoted as in a shell"
    );
    Ok(())
}

pub fn check_category(line: &str) -> Result<()> {
    let is_whole =
        line.split_once(':').is_some_and(|(name, cues)| !name.trim().is_empty() && !cues.trim().is_empty());
    ensure!(is_whole, "it takes a name and its words, like \"billing: invoice refund\"");
    check_names(line)
}
