//! Splits a command line of cmd.exe into its commands.

use super::command::{Builtin, Command};
use super::words::{respelled, slashed};

/// Splits at the blanks that stand outside quotes.
pub fn words(line: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let words = line.split(|c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    words.filter(|word| !word.is_empty()).collect()
}

/// `cmd /c` runs only the first line that it is given.
pub fn parse(line: &str) -> Vec<Command> {
    let mut commands: Vec<Command> = Vec::new();
    let mut rest = line.lines().next().unwrap_or_default();
    let mut open_brackets = 0;
    while !rest.is_empty() {
        let start = rest.trim_start_matches([' ', '\t', '@', '(']);
        open_brackets += rest[..rest.len() - start.len()].matches('(').count();
        let name = start.split([' ', '\t']).next().unwrap_or_default().to_lowercase();
        // A remark takes the rest of the line, and so does a loop, whose commands are not read.
        if name == "rem" || name == "for" || name.starts_with(':') {
            break;
        }
        let (text, target, after) = split_off_command(start, open_brackets > 0);
        let words = words(&text);
        commands.extend(command(without_condition(&words), target));
        rest = after.trim_start_matches([')', ' ']);
        open_brackets = open_brackets.saturating_sub(after[..after.len() - rest.len()].matches(')').count());
        let is_masking = !rest.starts_with("&&");
        rest = rest.trim_start_matches(['&', '|', ' ']);
        if is_masking && !rest.is_empty() {
            commands.iter_mut().for_each(|earlier| earlier.is_masked = true);
        }
    }
    commands
}

/// The first command without escapes and redirections, the file that takes its output, and the rest of the line.
fn split_off_command(line: &str, is_in_brackets: bool) -> (String, Option<String>, &str) {
    let (mut text, mut target) = (String::new(), None);
    let mut is_quoted = false;
    let mut rest = line.chars();
    loop {
        let before = rest.as_str();
        match rest.next() {
            None => return (text, target, ""),
            Some(c) if is_quoted || c == '"' => {
                is_quoted ^= c == '"';
                text.push(c);
            }
            Some('^') => text.extend(rest.next()),
            Some('&' | '|') => return (text, target, before),
            Some(')') if is_in_brackets => return (text, target, before),
            Some(operator @ ('<' | '>')) => {
                let is_errors = text.ends_with(" 2");
                if is_errors || text.ends_with(" 1") {
                    text.pop();
                }
                let after = rest.as_str().trim_start_matches(['>', ' ']);
                let (file, after) = split_off_file(after);
                if operator == '>' && !is_errors && !file.is_empty() && !file.eq_ignore_ascii_case("nul") {
                    target = Some(slashed(file));
                }
                rest = after.chars();
            }
            Some(c) => text.push(c),
        }
    }
}

fn split_off_file(text: &str) -> (&str, &str) {
    if let Some(stream) = text.strip_prefix('&') {
        return ("", stream.trim_start_matches(['1', '2']));
    }
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => text.split_at(text.find([' ', '&', '|', '<', '>', ')']).unwrap_or(text.len())),
    }
}

/// The command after `call` or `if exist FILE`. Other conditions, and those with brackets, are not read.
fn without_condition<'a>(words: &'a [&'a str]) -> &'a [&'a str] {
    let start: Vec<String> = words.iter().take(3).map(|word| word.to_lowercase()).collect();
    let skipped = match start.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["call", ..] => 1,
        ["if", "exist", _] => 3,
        ["if", "not", "exist"] => 4,
        ["if" | "else", ..] => words.len(),
        _ => 0,
    };
    let rest = words.get(skipped..).unwrap_or_default();
    if rest.first().is_some_and(|first| first.starts_with('(')) { &[] } else { rest }
}

fn command(words: &[&str], writes: Option<String>) -> Option<Command> {
    let values: Vec<String> = words.iter().map(|word| word.replace('"', "")).collect();
    let (name, arguments) = values.split_first()?;
    let files: Vec<String> =
        arguments.iter().filter(|word| !word.starts_with('/')).map(|word| slashed(word)).collect();
    let builtin = match (name.to_lowercase().as_str(), files.as_slice()) {
        ("cd" | "chdir", [_, ..]) => Some(Builtin::Enters(files.join(" "))),
        ("pushd", _) => Some(Builtin::Visits(files.join(" "))),
        ("popd", _) => Some(Builtin::Returns),
        ("del" | "erase" | "rd" | "rmdir" | "move", _) => Some(Builtin::Changes(files)),
        ("copy" | "xcopy", [_, .., target]) => Some(Builtin::Changes(vec![target.clone()])),
        ("ren" | "rename", [file, name]) => Some(Builtin::renames(file, Some(name))),
        ("dir" | "type" | "echo" | "echo." | "set" | "where" | "find" | "findstr" | "title", _) => {
            Some(Builtin::Reads)
        }
        _ => None,
    };
    let typed = words.iter().zip(&values).map(|(typed, value)| respelled(typed, value)).collect();
    Some(Command { typed, writes, builtin, ..Command::default() })
}
