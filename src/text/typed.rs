//! Tells the parts of a request that the user typed from those that were pasted.

use super::analyze::{is_unspaced, words};
use super::marks::{ALWAYS, CUSTOM, HENCEFORTH, MATERIAL, NORM, REMEMBER, has_mark};

/// A longer line is a paste or a specification.
const MAX_LINE_CHARS: usize = 1200;
/// In a request with more lines, only the first and the last are read.
const MAX_LINES: usize = 8;
/// A longer sentence is read clause by clause, since some people join whole paragraphs with commas.
const MAX_SENTENCE_BYTES: usize = 240;
const MAX_LABEL_CHARS: usize = 80;

pub struct Line<'a> {
    pub text: &'a str,
    /// The line may belong to a paste, so it becomes a draft at most.
    pub is_doubtful: bool,
    /// The line is in a list under a heading such as "Rules from now on:".
    pub is_announced: bool,
}

fn is_prose(line: &str) -> bool {
    let text = line.trim_start();
    let is_letter = |c: &char| c.is_alphabetic() || c.is_whitespace();
    let first = text.split([' ', ':']).next().unwrap_or_default();
    let opens_with_symbol = !text.starts_with(|c: char| c.is_alphanumeric() || "-*(`'¿¡.@".contains(c));
    let is_log = ["error", "warning", "warn", "fatal", "info", "debug", "traceback", "hint", "help", "panic"]
        .iter()
        .any(|level| {
            first.eq_ignore_ascii_case(level)
                && (text[first.len()..].starts_with(':') || !first.contains(char::is_lowercase))
        });
    !(is_log
        || line.starts_with(['\t'])
        || line.starts_with("    ")
        || opens_with_symbol
        || text.starts_with("@@")
        || text.len() > 4 * MAX_LINE_CHARS
        || text.chars().count() > MAX_LINE_CHARS
        || 2 * text.chars().filter(is_letter).count() < text.chars().count() && !has_mark(first, REMEMBER))
}

/// Whether the line only quotes a rule, and does not state it.
fn is_mention(text: &str) -> bool {
    let pieces: Vec<&str> = text.split(['"', '“', '”', '«', '»', '「', '」']).collect();
    let has_rule = |start: usize| {
        pieces.iter().skip(start).step_by(2).any(|piece| has_mark(piece, HENCEFORTH | ALWAYS | REMEMBER))
    };
    pieces.len() > 2 && has_rule(1) && !has_rule(0)
}

fn announces_rules(label: &str) -> bool {
    label.chars().count() <= MAX_LABEL_CHARS
        && has_mark(label, HENCEFORTH | REMEMBER | CUSTOM | NORM)
        && !has_mark(label, MATERIAL)
}

/// Where a label such as "translate:" or "I get this error:" ends. The rest of the line is a paste.
fn start_of_material(text: &str) -> Option<usize> {
    let colon = text.find(": ").or_else(|| text.find('：'))?;
    let label = &text[..colon];
    let is_material = has_mark(label, MATERIAL) && !has_mark(label, HENCEFORTH | ALWAYS | REMEMBER);
    is_material.then(|| text.ceil_char_boundary(colon + 1))
}

/// The text of a list item, if the line is one.
fn list_item(line: &str) -> Option<&str> {
    let (bullet, rest) = line.trim().split_once(' ')?;
    let is_number = bullet.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
    (is_number || bullet == "-" || bullet == "*").then(|| rest.trim_start())
}

/// Removes a slash command's name, and the placeholders that a host leaves where something was pasted.
fn without_opening(request: &str) -> &str {
    let mut rest = request.trim_start_matches('\n');
    if let Some((name, arguments)) = rest.strip_prefix('/').and_then(|command| command.split_once(' '))
        && !name.contains(['/', '.', '\n'])
    {
        rest = arguments;
    }
    while (rest.starts_with("[Pasted ") || rest.starts_with("[Image"))
        && let Some((_, after)) = rest.split_once(']')
    {
        rest = after.trim_start();
    }
    rest
}

pub fn lines(request: &str) -> Vec<Line<'_>> {
    let all: Vec<&str> = without_opening(request).lines().filter(|line| !line.trim().is_empty()).collect();
    let mut typed = Vec::new();
    let mut is_fenced = false;
    // The previous line was a lead-in, such as "it says:".
    let mut follows_lead_in = false;
    // Some earlier line was a lead-in, or was not prose.
    let mut follows_paste = false;
    let mut is_announced = false;
    for (n, line) in all.iter().enumerate() {
        let item = list_item(line);
        let mut text = item.unwrap_or(line.trim());
        let fences = text.matches("```").count() + text.matches("\"\"\"").count();
        let was_fenced = is_fenced;
        is_fenced ^= fences % 2 == 1;
        let is_last = n + 1 == all.len();
        is_announced &= item.is_some();
        if was_fenced || fences > 0 || !(all.len() <= MAX_LINES || n == 0 || is_last || is_announced) {
            follows_lead_in = false;
            continue;
        }
        // "quoted words <- my remark" answers something that the agent said.
        text = text.rsplit(" <- ").next().unwrap_or(text);
        let material = start_of_material(text);
        text = &text[..material.unwrap_or(text.len())];
        let is_lead_in = text.ends_with([':', '：']);
        let is_text = is_prose(line) && is_prose(text);
        let is_pasted = follows_lead_in || (follows_paste && !is_last);
        if is_text && (item.is_some() || !is_pasted) {
            let is_beside_paste = follows_paste || (n > 0 && all.len() > MAX_LINES);
            typed.push(Line {
                text,
                is_doubtful: is_mention(text) || (is_beside_paste && !is_announced),
                is_announced,
            });
        }
        is_announced |= is_lead_in && !follows_paste && is_text && announces_rules(text);
        follows_lead_in = is_lead_in && material.is_none() && !is_announced;
        follows_paste |= !is_text || (is_lead_in && !is_announced);
    }
    typed
}

/// Whether the sentence is a question, only leads in to what follows, or has no words.
pub fn states_nothing(sentence: &str) -> bool {
    sentence.ends_with([':', '：']) || sentence.contains(['?', '？', '؟']) || words(sentence).next().is_none()
}

/// Cuts a long sentence at its commas.
fn clauses(mut rest: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while rest.len() > MAX_SENTENCE_BYTES {
        let start = super::head(rest, MAX_SENTENCE_BYTES);
        let comma =
            [", ", "，", "、", "; "].iter().filter_map(|mark| Some(start.rfind(mark)? + mark.len())).max();
        let Some(end) = comma else { break };
        found.push(rest[..end].trim());
        rest = &rest[end..];
    }
    found.push(rest.trim());
    found
}

/// Splits a line into sentences, and a long sentence into its clauses.
pub fn pieces(line: &str) -> Vec<&str> {
    sentences(line).into_iter().flat_map(clauses).filter(|piece| !piece.is_empty()).collect()
}

pub fn sentences(line: &str) -> Vec<&str> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (at, mark) in line.char_indices().filter(|(_, c)| ".!?。！？".contains(*c)) {
        let end = at + mark.len_utf8();
        let is_short_form =
            ["e.g.", "i.e.", "etc.", "vs.", "z.B.", "т.е."].iter().any(|form| line[..end].ends_with(form));
        if !is_short_form && (!mark.is_ascii() || line[end..].starts_with(|c| c == ' ' || is_unspaced(c))) {
            found.push(line[start..end].trim());
            start = end;
        }
    }
    found.push(line[start..].trim());
    found.retain(|sentence| !sentence.is_empty());
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_keep_every_word_of_any_line() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let line: String = (0..random.usize(..30))
                .map(|_| random.choice(['a', 'я', '好', '.', '。', '?', ' ', '，']).unwrap())
                .collect();
            let line = line.repeat(random.usize(1..20));
            assert_eq!(pieces(&line).concat().replace(' ', ""), line.replace(' ', ""));
        }
    }

    #[test]
    fn pastes_are_left_out_and_what_stands_beside_them_is_doubtful() {
        for (request, expected) in [
            ("/tidy keep it short", "keep it short"),
            ("the linter says:\n\nNever use tabs.", "the linter says:"),
            ("got this comment: Never use tabs.", "got this comment:"),
            ("look\n```\nNever use tabs.\n```\nwe indent with spaces", "look|we indent with spaces"),
            ("$ make\nNever use tabs.\nwe indent with spaces", "?we indent with spaces"),
            ("Uses tabs <- that is on purpose", "that is on purpose"),
            ("From now on:\n1. no tabs\n2. no emoji", "From now on:|!no tabs|!no emoji"),
            ("two things:\n- no tabs", "two things:|?no tabs"),
        ] {
            let mark = |line: &Line| {
                if line.is_doubtful {
                    "?"
                } else if line.is_announced {
                    "!"
                } else {
                    ""
                }
            };
            let found: Vec<_> =
                lines(request).iter().map(|line| format!("{}{}", mark(line), line.text)).collect();
            assert_eq!(found.join("|"), expected, "{request}");
        }
    }
}
