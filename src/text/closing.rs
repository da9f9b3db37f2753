//! Reads from an agent's answer what is left to do and what did not work. It takes only what is said outright.

use super::{rule_section_lines, safe, shorten};

const RULES: &str = include_str!("../../rules/closing.txt");
const LEAD_CHARS: usize = 260;
const ITEM_CHARS: usize = 200;
const MAX_STEPS: usize = 8;
const MAX_FAILURES: usize = 3;
const MAX_LABEL_BYTES: usize = 60;
/// A shorter sentence seldom names both an approach and why it failed, so its neighbour is taken too.
const SELF_CONTAINED_BYTES: usize = 60;

#[derive(Default, Debug, PartialEq)]
pub struct Closing {
    /// The answer's start, without code and markup.
    pub lead: String,
    /// The approaches that were taken back, or did not work.
    pub dead_ends: Vec<String>,
    pub unsolved: Vec<String>,
    pub next_steps: Vec<String>,
    /// The question that the answer ends with.
    pub question: String,
}

/// A line of prose, without its markup.
struct Line {
    text: String,
    indent: usize,
    is_item: bool,
    is_heading: bool,
}

fn phrases(section: &'static str) -> impl Iterator<Item = &'static str> {
    rule_section_lines(RULES, section).flat_map(|line| line.split('|'))
}

fn lowered(text: &str) -> String {
    text.to_lowercase().replace('’', "'")
}

fn is_word_edge(beside: Option<char>) -> bool {
    beside.is_none_or(|c| !c.is_alphanumeric() || super::analyze::is_unspaced(c))
}

fn starts_with(text: &str, phrase: &str) -> bool {
    text.strip_prefix(phrase).is_some_and(|rest| is_word_edge(rest.chars().next()))
}

fn has(text: &str, phrase: &str) -> bool {
    let is_whole =
        |at: usize| is_word_edge(text[..at].chars().next_back()) && starts_with(&text[at..], phrase);
    text.match_indices(phrase).any(|(at, _)| is_whole(at))
}

fn is_question(text: &str) -> bool {
    text.ends_with(['?', '？'])
}

fn item(text: &str) -> String {
    shorten(&safe::one_line(text), ITEM_CHARS)
}

/// The text of a list's item, or `None` if the line is no item.
pub fn without_bullet(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] = if after_number.len() < line.len() { &['.', ')'] } else { &['-', '*', '•'] };
    after_number.strip_prefix(marks)?.strip_prefix(' ')
}

/// Leaves out code, tables and quotations, whose words are not the agent's own account.
fn prose(answer: &str) -> Vec<Line> {
    let (mut lines, mut is_code) = (Vec::new(), false);
    for line in answer.lines() {
        let text = line.trim();
        if text.starts_with("```") || text.starts_with("~~~") {
            is_code = !is_code;
        } else if !is_code && !text.starts_with(['|', '>']) && text.contains(char::is_alphanumeric) {
            let listed = without_bullet(text);
            let is_bold = text.starts_with("**") && text.ends_with("**");
            lines.push(Line {
                text: listed.unwrap_or(text).trim_start_matches(['#', ' ']).replace("**", ""),
                indent: line.len() - line.trim_start().len(),
                is_item: listed.is_some(),
                is_heading: text.starts_with('#') || is_bold,
            });
        }
    }
    lines
}

fn sentences(line: &str) -> Vec<&str> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (at, mark) in line.match_indices(['.', '!', '?', '。']) {
        let end = at + mark.len();
        let is_abbreviation = ["e.g.", "i.e.", " vs."].iter().any(|short| line[..end].ends_with(short));
        if (mark == "。" || line[end..].starts_with(' ')) && !is_abbreviation {
            found.push(line[start..end].trim());
            start = end;
        }
    }
    found.push(line[start..].trim());
    found.retain(|sentence| !sentence.is_empty());
    found
}

/// The phrases of each section of the rules that one answer contains. Only these are looked for in its sentences.
struct Cues {
    next_label: Vec<&'static str>,
    next_sentence: Vec<&'static str>,
    undone_start: Vec<&'static str>,
    undone: Vec<&'static str>,
    attempt: Vec<&'static str>,
    unsolved: Vec<&'static str>,
}

impl Cues {
    fn of(answer: &str) -> Self {
        let answer = lowered(answer);
        let present = |section| phrases(section).filter(|phrase| answer.contains(phrase)).collect();
        Self {
            next_label: present("next-label"),
            next_sentence: present("next-sentence"),
            undone_start: present("undone-start"),
            undone: present("undone"),
            attempt: present("attempt"),
            unsolved: present("unsolved"),
        }
    }

    /// If the sentence announces the next steps, returns what follows its label.
    fn after_next_label<'a>(&self, sentence: &'a str, may_lack_colon: bool) -> Option<&'a str> {
        let (label, rest) = sentence.split_once([':', '：']).or(may_lack_colon.then_some((sentence, "")))?;
        if label.len() > MAX_LABEL_BYTES || self.next_label.is_empty() {
            return None;
        }
        let label = lowered(label.split('(').next().unwrap_or_default());
        let label = label.trim_matches(|c: char| !c.is_alphanumeric());
        let is_padding = |words: &str| {
            let mut words = words.trim();
            while let Some(known) = phrases("label-padding").find(|known| starts_with(words, known)) {
                words = words[known.len()..].trim_start();
            }
            words.is_empty()
        };
        let mut around = self.next_label.iter().filter_map(|phrase| label.split_once(phrase));
        around.any(|(before, after)| is_padding(before) && is_padding(after)).then_some(rest.trim())
    }

    fn is_dead_end(&self, sentence: &str) -> bool {
        let opens = |cues: &[&str]| cues.iter().any(|cue| starts_with(sentence, cue));
        opens(&self.undone_start)
            || self.undone.iter().any(|cue| has(sentence, cue))
            || (opens(&self.attempt) && phrases("turn").any(|turn| has(sentence, turn)))
    }
}

/// Whether the sentence states something, and neither asks nor supposes it.
fn is_statement(sentence: &str) -> bool {
    !is_question(sentence) && !phrases("supposing").any(|word| has(sentence, word))
}

/// The open items of the list with which `lines` start, without their sub-items.
fn open_items(lines: &[Line]) -> Vec<String> {
    let Some(first) = lines.first().filter(|first| first.is_item) else { return Vec::new() };
    let list = lines
        .iter()
        .take_while(|line| line.indent > first.indent || (line.is_item && line.indent == first.indent));
    let items = list.filter(|line| line.indent == first.indent).map(|line| line.text.as_str());
    let is_done = |text: &&str| ["[x]", "[X]", "✅", "✓", "~~"].iter().any(|mark| text.starts_with(mark));
    items
        .filter(|text| !is_done(text))
        .map(|text| item(text.trim_start_matches("[ ]").trim_end_matches(':')))
        .collect()
}

/// Joins lines into one text, in which headings and items can still be told apart.
fn run_together(lines: &[Line], most: usize) -> String {
    let mut text = String::new();
    for line in lines {
        if text.len() > 4 * most {
            break;
        }
        text += &line.text;
        text += match line.text.ends_with(['.', ':', '!', '?', ',', ';', '。']) {
            true => " ",
            false if line.is_heading => ": ",
            false => "; ",
        };
    }
    shorten(&safe::one_line(text.trim_end_matches([' ', ';', ':'])), most)
}

/// The question at the answer's end, with the choices that are listed below it.
fn closing_question(lines: &[Line]) -> String {
    let Some(start) = lines.iter().rposition(|line| !line.is_item) else { return String::new() };
    let (line, choices) = (&lines[start], &lines[start + 1..]);
    let sentences = sentences(&line.text);
    let asks_by_choices =
        line.text.ends_with(':') && choices.last().is_some_and(|last| is_question(&last.text));
    if line.is_heading || !(is_question(&line.text) || asks_by_choices) {
        return String::new();
    }
    let statements = sentences[..sentences.len() - 1].iter().rposition(|sentence| !is_question(sentence));
    let question = sentences[statements.map_or(0, |last| last + 1)..].join(" ");
    shorten(&safe::one_line(&format!("{question} {}", run_together(choices, LEAD_CHARS))), LEAD_CHARS)
}

/// Whether the answer says that all tests pass, and takes nothing of that back.
pub fn says_all_pass(answer: &str) -> bool {
    let answer = lowered(answer);
    let claims = |line: &str| {
        let is_qualified = ["not", "except", "but"].iter().any(|word| has(line, word));
        phrases("all-pass").any(|phrase| line.contains(phrase)) && !is_qualified && is_statement(line)
    };
    answer.lines().any(claims) && !phrases("unsolved").any(|phrase| has(&answer, phrase))
}

impl Closing {
    pub fn of(answer: &str) -> Self {
        let (lines, cues) = (prose(answer), Cues::of(answer));
        let mut closing = Self { question: closing_question(&lines), ..Self::default() };
        let mut lead_end = lines.len();
        for (number, line) in lines.iter().enumerate() {
            let below = &lines[number + 1..];
            if closing.read_line(&cues, line, below) {
                lead_end = lead_end.min(number + usize::from(sentences(&line.text).len() > 1));
            }
        }
        closing.lead = run_together(&lines[..lead_end], LEAD_CHARS);
        closing
            .next_steps
            .retain(|step| !["none", "nothing", "n/a"].iter().any(|no| starts_with(&lowered(step), no)));
        closing.next_steps.dedup();
        closing.next_steps.truncate(MAX_STEPS);
        closing.dead_ends.truncate(MAX_FAILURES);
        closing.unsolved.truncate(MAX_FAILURES);
        closing
    }

    /// Returns whether the line announces the next steps.
    fn read_line(&mut self, cues: &Cues, line: &Line, below: &[Line]) -> bool {
        let mut sentences = sentences(&line.text);
        let may_lack_colon = sentences.len() == 1 && !line.is_item;
        let label = sentences
            .iter()
            .enumerate()
            .find_map(|(at, sentence)| Some((at, cues.after_next_label(sentence, may_lack_colon)?)));
        if let Some((at, rest)) = label {
            let rest = format!("{rest} {}", sentences.split_off(at)[1..].join(" "));
            match below.first() {
                _ if !rest.trim().is_empty() => self.next_steps.push(item(&rest)),
                Some(next) if line.is_item && next.indent <= line.indent => {}
                Some(next) if !next.is_item && !next.is_heading => self.next_steps.push(item(&next.text)),
                _ => self.next_steps.extend(open_items(below)),
            }
        }
        for (at, sentence) in sentences.iter().enumerate() {
            let lower = lowered(sentence);
            let lower = lower.trim_start_matches(|c: char| !c.is_alphanumeric());
            if cues.next_sentence.iter().any(|cue| starts_with(lower, cue)) && !is_question(lower) {
                self.next_steps.push(item(sentence));
            } else if cues.is_dead_end(lower) && is_statement(lower) {
                if self.dead_ends.last().is_some_and(|last| last.contains(sentence)) {
                    continue;
                }
                let is_short = sentence.len() < SELF_CONTAINED_BYTES;
                let around =
                    if is_short { at.saturating_sub(1)..sentences.len().min(at + 2) } else { at..at + 1 };
                let told = sentences[around].join(" ");
                // The sentence before may be an attempt that has been noted already.
                self.dead_ends.pop_if(|last| told.contains(last.as_str()));
                self.dead_ends.push(shorten(&safe::one_line(&told), LEAD_CHARS));
            } else if cues.unsolved.iter().any(|cue| has(lower, cue)) && is_statement(lower) {
                self.unsolved.push(item(sentence.trim_end_matches(':')));
            }
        }
        label.is_some()
    }

    /// Writes a short answer that reads as this closing again.
    pub fn as_answer(&self) -> String {
        let mut lines = vec![self.lead.clone()];
        let failures = self.dead_ends.iter().chain(&self.unsolved);
        lines.extend(failures.filter(|failure| !self.lead.contains(failure.as_str())).cloned());
        if !self.next_steps.is_empty() {
            lines.push("Next steps:".to_owned());
            lines.extend(self.next_steps.iter().map(|step| format!("- {step}")));
        }
        lines.push(self.question.clone());
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn next_steps_are_taken_only_where_they_are_announced() {
        for (answer, expected) in [
            (
                "Done. Next steps:\n- add a lock\n  - maybe two\n- ship it\n\nThat is all.",
                "add a lock|ship it",
            ),
            ("## What's left\n\n1. [x] parse\n2. **Print** it\n## Notes\n- old", "Print it"),
            ("It builds. Next: wire up the route.", "wire up the route."),
            ("Here are the remaining steps:\n* migrate", "migrate"),
            ("It builds. I still need to add the index.", "I still need to add the index."),
            ("Remaining: none.", ""),
            ("I fixed the remaining issues:\n- a typo", ""),
            ("The loop:\n```\n// TODO: speed up\n```", ""),
        ] {
            assert_eq!(Closing::of(answer).next_steps.join("|"), expected, "{answer}");
        }
    }

    #[test]
    fn dead_ends_come_with_their_reason() {
        for (answer, expected) in [
            ("Reverted: the lock deadlocks. Next steps:\n- wait", "Reverted: the lock deadlocks."),
            ("The cache served old prices. I reverted it.", "The cache served old prices. I reverted it."),
            ("I tried a pool, but it leaks. I reverted it.", "I tried a pool, but it leaks. I reverted it."),
            ("If that didn't work, restart it.", ""),
            ("The file is reverted when the user resets.", ""),
        ] {
            assert_eq!(Closing::of(answer).dead_ends.join("|"), expected, "{answer}");
        }
    }

    #[test]
    fn only_a_question_at_the_end_is_open() {
        for (answer, expected) in [
            ("It works. Shall I push?", "Shall I push?"),
            ("Shall I:\n1. Push?\n2. Wait?", "Shall I: Push? Wait?"),
            ("Why did it fail?\nThe disk was full.", ""),
        ] {
            assert_eq!(Closing::of(answer).question, expected, "{answer}");
        }
    }
}
