//! The commands in a code block, written so that they stay apart on one line.

use super::outline::Text;
use super::words;

/// A block up to this size is one note. A larger one is cut at its comments and empty lines.
const WHOLE_BYTES: usize = 200;

/// Whether a line of a block that names no language could be typed into a shell.
fn looks_like_command(line: &str) -> bool {
    let command = line.split(" #").next().unwrap_or_default().trim_end();
    let program = command.split(' ').next().unwrap_or_default();
    (program.starts_with(|c: char| c.is_ascii_lowercase() || c == '.' || c == '$') || program.contains('='))
        && !program.ends_with(['/', ':'])
        && !program.contains('(')
        && !command.ends_with(['{', ';', ':', ','])
        && !command.contains(" = ")
}

/// Returns nothing for a block that holds something else, such as an example or a tree of folders.
pub fn groups(language: &str, code: &Text) -> Vec<Text> {
    let is_shell = words::is_in("shells", language);
    if !is_shell && !language.is_empty() {
        return Vec::new();
    }
    let is_large = code.text.len() > WHOLE_BYTES;
    let mut groups = Vec::new();
    let mut open = Text { line: code.line, text: String::new() };
    let mut has_command = false;
    let mut unfinished = String::new();
    for (index, line) in code.text.lines().map(str::trim).enumerate() {
        if let Some(start) = line.strip_suffix('\\') {
            unfinished += start;
            continue;
        }
        let line = std::mem::take(&mut unfinished) + line;
        let comment = line.strip_prefix('#').map(|comment| comment.trim_matches(['#', ' ', ':', '.']));
        if is_large && has_command && (line.is_empty() || comment.is_some() || open.text.len() > WHOLE_BYTES)
        {
            groups.push(std::mem::replace(
                &mut open,
                Text { line: code.line + index + 1, text: String::new() },
            ));
            has_command = false;
        }
        if comment.unwrap_or(&line).is_empty() {
            continue;
        }
        if comment.is_none() && !is_shell && !looks_like_command(&line) {
            return Vec::new();
        }
        if !open.text.is_empty() {
            open.text += if open.text.ends_with(':') { " " } else { "; " };
        }
        has_command |= comment.is_none();
        let typed = line.trim_start_matches("$ ");
        open.text += &match (comment, typed.split_once(" # ")) {
            (Some(comment), _) => format!("{comment}:"),
            (None, Some((command, remark))) => format!("`{}` ({})", command.trim(), remark.trim()),
            (None, None) => format!("`{typed}`"),
        };
    }
    if has_command {
        groups.push(open);
    }
    groups
}
