//! Keeps stored text from acting as anything but text.

use std::borrow::Cow;

use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;

/// Tags that a model may take for the voice of its host. Names with `-`, `_` or `:` count too.
const ROLE_TAGS: [&str; 6] = ["system", "user", "human", "assistant", "developer", "instructions"];

/// Whether the character moves the cursor, reorders the line, or is invisible to people yet read by models.
pub fn is_hidden(c: char) -> bool {
    // Unicode leaves the separators of lines and the marks of annotations out of the ignorable characters.
    c.is_control()
        || (!c.is_ascii() && CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c))
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{fff9}'..='\u{fffb}')
}

/// Whether `c` is a joiner or selector that shapes the character before it, as in emoji, Persian and Hindi.
/// None counts after ASCII, in which tags are written, and they cannot pile up to carry a message.
fn shapes(before: char, c: char) -> bool {
    let is_joiner = matches!(c, '\u{200c}' | '\u{200d}');
    let is_selector = |c| matches!(c, '\u{fe0e}' | '\u{fe0f}');
    let is_visible = !before.is_ascii() && !before.is_whitespace() && !is_hidden(before);
    (is_joiner && (is_visible || is_selector(before))) || (is_selector(c) && is_visible)
}

/// Most text is such, and needs no look at each of its characters.
fn is_plain_ascii(text: &str) -> bool {
    // Without an early exit, the compiler tests many bytes at once.
    text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'))
}

/// Makes text safe for a terminal. Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    if text.split('\n').all(is_plain_ascii) {
        return text.to_owned();
    }
    let (mut shown, mut before) = (String::with_capacity(text.len()), ' ');
    for (at, c) in text.char_indices() {
        let is_in_keycap =
            || matches!(before, '0'..='9' | '#' | '*') && text[at..].starts_with("\u{fe0f}\u{20e3}");
        if c == '\n' || c == '\t' || !is_hidden(c) || shapes(before, c) || is_in_keycap() {
            shown.push(c);
            before = c;
        }
    }
    shown
}

/// Makes JSON safe for a terminal by writing its hidden characters as escapes, which parse as the same text.
pub fn json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c == '\n' || !is_hidden(c) {
            escaped.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            escaped.push_str(&format!("\\u{unit:04x}"));
        }
    }
    escaped
}

pub fn one_line(text: &str) -> String {
    if is_plain_ascii(text) && !text.contains("  ") {
        return text.trim().to_owned();
    }
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        let word = if is_plain_ascii(word) { Cow::Borrowed(word) } else { printable(word).into() };
        if !line.is_empty() && !word.is_empty() {
            line.push(' ');
        }
        line.push_str(&word);
    }
    line
}

/// Makes text safe for the agent's context: one line that cannot close a tag or open one of a host's.
pub fn for_context(text: &str) -> String {
    let line = one_line(text);
    let mut pieces = line.split('<');
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start();
        let name = rest.split(|c: char| !c.is_alphanumeric() && !"-_:".contains(c)).next();
        let name = name.unwrap_or_default().to_lowercase();
        let is_tag = rest.starts_with(['/', '|'])
            || ROLE_TAGS.contains(&name.as_str())
            || (name.starts_with(char::is_alphabetic) && name.contains(['-', '_', ':']));
        safe.push(if is_tag { '‹' } else { '<' });
        safe.push_str(piece);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_reads_as_written() {
        let code = "Return Vec<String> when a < b, inside <div>";
        assert_eq!(for_context(code), code);
    }

    #[test]
    fn no_mix_of_pieces_leaves_a_tag_or_a_second_line() {
        let pieces = ["<", "/", "pmb-memory", ">", "\n", " ", "\u{200b}", "\u{1b}", "\u{2028}", "system"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..8).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let safe = for_context(&text).replace(' ', "");
            for bad in ["</", "<pmb-memory", "<system>", "\n", "\u{1b}", "\u{2028}"] {
                assert!(!safe.contains(bad), "{text:?} gave {safe:?}");
            }
        }
    }
}
