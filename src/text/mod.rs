//! Everything that reads or rewrites text by rule. The rules are data, in `rules/`.

pub mod analyze;
pub mod claim;
pub mod closing;
pub mod dates;
pub mod habit;
pub mod intent;
pub mod json;
pub mod lasting;
pub mod marks;
pub mod output;
pub mod passage;
pub mod past;
pub mod pieces;
pub mod published;
pub mod questions;
pub mod quotes;
pub mod redact;
pub mod rule;
pub mod safe;
pub mod sentence;
pub mod shell;
pub mod signature;
pub mod span;
pub mod typed;
pub mod unwrap;
pub mod word_lists;

/// The lines of a rules file that hold data.
pub fn rule_lines(file: &'static str) -> impl Iterator<Item = &'static str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The lines under `[name]` in a rules file.
pub fn rule_section_lines(file: &'static str, name: &str) -> impl Iterator<Item = &'static str> + use<> {
    let start = file.find(&format!("\n[{name}]\n")).map_or(file.len(), |at| at + name.len() + 4);
    rule_lines(&file[start..]).take_while(|line| !line.starts_with('['))
}

pub fn rule_section(file: &'static str, name: &'static str) -> impl Iterator<Item = &'static str> {
    rule_section_lines(file, name).flat_map(|line| line.split(' '))
}

/// Turns every system's line ends into `\n`.
pub fn with_unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The start of `text`, in at most `max` bytes.
pub fn head(text: &str, max: usize) -> &str {
    &text[..text.floor_char_boundary(max)]
}

/// The end of `text`, in at most `max` bytes.
pub fn tail(text: &str, max: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max))..]
}

/// Shortens `text` to at most `max` characters. The cut is at the end of a word if one is near.
pub fn shorten(text: &str, max: usize) -> String {
    let mut starts = text.char_indices().map(|(at, _)| at).skip(max.saturating_sub(1));
    let (Some(end), Some(_)) = (starts.next(), starts.next()) else {
        return text.to_owned();
    };
    let end = text[..end].rfind(' ').filter(|space| end - space < 20 && *space > end / 2).unwrap_or(end);
    format!("{}…", text[..end].trim_end())
}

/// Writes a number with its noun, as in "1 file" or "2 files".
pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
