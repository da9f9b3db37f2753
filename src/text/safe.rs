//! Keeps stored text from acting as anything but text.

/// Tags that a model may take for the voice of its host. Names with `-`, `_` or `:` count too.
const ROLE_TAGS: [&str; 6] = ["system", "user", "human", "assistant", "developer", "instructions"];

/// Whether the character moves the cursor, reorders the line, or is invisible to people yet read by models.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
        || ('\u{e0000}'..='\u{e007f}').contains(&c)
}

/// Makes text safe for a terminal. Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| c == '\n' || c == '\t' || !is_hidden(c)).collect()
}

pub fn one_line(text: &str) -> String {
    let words = text.split_whitespace().map(printable).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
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
