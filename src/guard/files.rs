//! Whether a rule is about a file that is to be changed.

use super::Concern;
use super::reading::{BAN, FOLDER, FROZEN, Reading, Stance, Word};
use crate::text::analyze::stem;

/// `*` stands for any run of characters.
fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == name,
        Some((start, rest)) => name.strip_prefix(start).is_some_and(|left| {
            (0..=left.len())
                .filter_map(|at| left.get(at..))
                .take(if rest.matches('*').count() > 2 { 0 } else { 256 })
                .any(|end| fits(rest, end))
        }),
    }
}

/// Whether a word such as `src/generated`, `*.lock` or `.pb.go` names the file or a folder above it.
fn names(word: &Word, parts: &[&str]) -> bool {
    let given: Vec<&str> = word.text.split('/').filter(|part| !["", ".", "**"].contains(part)).collect();
    let name = parts.last().copied().unwrap_or_default();
    match given.as_slice() {
        [] => false,
        [ending] if ending.starts_with(['.', '_']) && name.ends_with(ending) => true,
        _ => parts
            .windows(given.len())
            .any(|run| given.iter().zip(run).all(|(pattern, part)| fits(pattern, part))),
    }
}

/// A folder that is named without a slash, as in "the vendor folder".
fn names_folder(rule: &Reading, at: usize, parts: &[&str]) -> bool {
    let word = &rule.words[at];
    let is_called_folder = [at.wrapping_sub(1), at + 1]
        .iter()
        .any(|near| rule.beside(at, *near).is_some_and(|word| word.is(FOLDER)));
    // An English word in a sentence of another script can only be a name.
    let is_foreign = rule.beside(at, at.wrapping_sub(1)).is_some_and(|word| !word.text.is_ascii());
    let is_ending = word.text.len() > 4
        && parts[parts.len() - 1].rsplit_once('.').is_some_and(|(_, ending)| ending == word.text);
    if is_ending && rule.has(FROZEN) {
        return true;
    }
    let is_edit_ban = || {
        let clause = &rule.words[rule.clause(at)];
        let is_edit = |word: &Word| ["edit", "modifi", "touch", "chang"].contains(&&*stem(&word.text));
        rule.stance(at..at + 1) == Stance::Against
            && (clause.iter().any(is_edit) || is_foreign)
            && !clause.iter().any(Word::is_path)
    };
    let folders = if is_called_folder { parts } else { &parts[..parts.len() - 1] };
    folders.iter().any(|folder| *folder == word.text || folder.strip_suffix('s') == Some(&word.text))
        && (is_called_folder || word.text.contains(['-', '_']) || is_edit_ban())
}

/// `file` is folded, and relative to the project where it lies inside it.
pub fn concern(rule: &Reading, file: &str) -> Option<Concern> {
    let parts: Vec<&str> = file.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
    parts.last()?;
    let is_named = |at: &usize| match &rule.words[*at] {
        word if word.is_path() => names(word, &parts),
        _ => names_folder(rule, *at, &parts),
    };
    let named: Vec<usize> = (0..rule.words.len()).filter(is_named).collect();
    let first_path = rule.words.iter().position(Word::is_path).unwrap_or(usize::MAX).min(*named.first()?);
    // A later path is where the change belongs instead, unless the rule is against that too.
    let is_remedy = |at: &usize| match rule.stance(*at..at + 1) {
        Stance::Against => false,
        Stance::For => *at > first_path,
        Stance::Neutral => rule.words[*at].clause > rule.words[first_path].clause,
    };
    let last = *named.last()?;
    if is_remedy(&last) && (named.len() == 1 || rule.words[last].is_path()) {
        return None;
    }
    let clause = &rule.words[rule.clause(named[0])];
    let is_off_limits = rule.has(FROZEN) || (clause.iter().any(|word| word.is(BAN)) && clause.len() <= 8);
    Some(if is_off_limits { Concern::Broken } else { Concern::Touched })
}
