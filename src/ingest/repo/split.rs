//! Splits a rules file into statements that can each be read alone.

use super::outline::{self, Block, Text};
use super::{commands, words};
use crate::text::{passage, safe, shorten};

/// A longer paragraph is cut, so that an injection shows each statement whole.
const MAX_BYTES: usize = 450;
const MAX_LEAD_CHARS: usize = 140;
const MAX_TOPIC_CHARS: usize = 60;
/// A longer example in a programming language is left out.
const MAX_EXAMPLE_BYTES: usize = 160;
/// A text of at most this many words is a label or a fragment, which needs what stands around it.
const FRAGMENT_WORDS: usize = 3;
/// A sentence that introduces an example is kept without it only if it has this many words.
const SENTENCE_WORDS: usize = 8;

#[derive(Debug)]
pub struct Statement {
    pub line: usize,
    /// What the file says, with the lead-in without which it would mean something else.
    pub claim: String,
    /// The heading that tells what the claim is about. It may be empty.
    pub topic: String,
}

/// What stands above a block.
#[derive(Clone, Default)]
struct Context {
    topic: String,
    lead: String,
}

pub fn joined(label: &str, text: &str) -> String {
    let label = label.trim_end_matches([':', '：', ' ']);
    if label.is_empty() { text.to_owned() } else { format!("{label}: {text}") }
}

fn is_generic(label: &str) -> bool {
    words::of(label).all(|word| words::is_in("generic", &word))
}

fn introduces(text: &str) -> bool {
    text.ends_with([':', '：'])
}

fn is_label(text: &str) -> bool {
    words::count(text) <= FRAGMENT_WORDS && !text.ends_with(['.', '!', '`', '。'])
}

/// Whether the text only points elsewhere, or speaks of the file itself.
fn is_no_rule(text: &str) -> bool {
    let is_link = text.starts_with('[') && text.ends_with(')') && text.matches("](").count() == 1;
    let is_import = text.split_whitespace().all(|word| word.starts_with('@'));
    let is_preamble = ["This file ", "This document "].iter().any(|start| text.starts_with(start));
    is_link || is_import || (is_preamble && !words::has_any("directive", text))
}

impl Context {
    fn under_headings(headings: &[(usize, &str)]) -> Self {
        let mut context = Self::default();
        for (_, heading) in headings.iter().filter(|(_, heading)| !is_generic(heading)) {
            // A number or an emoji before the words says nothing.
            let heading: &str = match heading.split_once(' ') {
                Some((mark, rest)) if !mark.contains(char::is_alphabetic) => rest,
                _ => heading,
            };
            if words::starts_with("governing", heading)
                || words::of(heading).any(|word| word == "not" || word == "avoid")
            {
                context = context.led_by(heading);
            } else {
                context.topic = shorten(heading, MAX_TOPIC_CHARS);
            }
        }
        context
    }

    fn led_by(&self, lead_in: &str) -> Self {
        let mut context = self.clone();
        if !is_generic(lead_in) {
            context.lead = joined(&self.lead, &shorten(lead_in, MAX_LEAD_CHARS));
        }
        context
    }
}

/// Plain text often has one rule a line, which Markdown takes for a single paragraph.
fn has_a_rule_on_each_line(text: &str) -> bool {
    let starts_anew = |line: &str| {
        line.starts_with(|c: char| c.is_uppercase() || c == '•') && !words::starts_with("continuing", line)
    };
    text.contains('\n') && text.lines().all(starts_anew)
}

/// Makes a block of each such line. The lines after one that ends with a colon become its list.
fn with_lines_apart(blocks: Vec<Block>) -> Vec<Block> {
    let mut apart = Vec::new();
    for block in blocks {
        let Block::Text(paragraph) = &block else {
            apart.push(block);
            continue;
        };
        if !has_a_rule_on_each_line(&paragraph.text) {
            apart.push(block);
            continue;
        }
        let mut is_led = false;
        for (index, line) in paragraph.text.lines().enumerate() {
            let text = line.trim_start_matches(['•', ' ']).to_owned();
            let own = Block::Text(Text { line: paragraph.line + index, text });
            match apart.last_mut() {
                Some(Block::List(items)) if is_led && !introduces(line) => items.push(vec![own]),
                _ if is_led && !introduces(line) => apart.push(Block::List(vec![vec![own]])),
                _ => apart.push(own),
            }
            is_led |= introduces(line);
        }
    }
    apart
}

#[derive(Default)]
struct Splitter {
    statements: Vec<Statement>,
}

pub fn statements(blocks: Vec<Block>) -> Vec<Statement> {
    let blocks = with_lines_apart(blocks);
    let is_top_heading = |block: &&Block| matches!(block, Block::Heading { level: 1, .. });
    let has_title = blocks.iter().filter(is_top_heading).count() == 1;
    let mut splitter = Splitter::default();
    let mut headings: Vec<(usize, &str)> = Vec::new();
    for section in blocks.chunk_by(|_, next| !matches!(next, Block::Heading { .. })) {
        if let Some(Block::Heading { level, text }) = section.first() {
            headings.retain(|(above, _)| above < level);
            // The title names the whole file, which the citation does too.
            if *level > 1 || !has_title || words::starts_with("governing", text) {
                headings.push((*level, text));
            }
        }
        splitter.walk(section, &Context::under_headings(&headings));
    }
    splitter.statements
}

impl Splitter {
    fn add(&mut self, line: usize, text: &str, context: &Context) {
        if is_no_rule(text) {
            return;
        }
        for (offset, piece) in passage::split_within(text, MAX_BYTES) {
            let mut claim = joined(&context.lead, &safe::one_line(piece));
            let mut topic = context.topic.clone();
            if words::count(&claim) <= FRAGMENT_WORDS {
                claim = joined(&std::mem::take(&mut topic), &claim);
            }
            if words::count(&claim) > 1 {
                self.statements.push(Statement { line: line + offset - 1, claim, topic });
            }
        }
    }

    fn walk(&mut self, blocks: &[Block], context: &Context) {
        let mut rest = blocks;
        loop {
            rest = match rest {
                [] => return,
                [Block::Text(text), list @ Block::List(items), rest @ ..] => {
                    let fragments = outline::flat(std::slice::from_ref(list));
                    self.add_with_list(text, items, &fragments, context);
                    rest
                }
                [Block::Text(text), Block::Code { language, code }, rest @ ..] => {
                    self.add_with_code(text, language, code, context);
                    rest
                }
                [block, rest @ ..] => {
                    self.add_alone(block, context);
                    rest
                }
            };
        }
    }

    fn add_alone(&mut self, block: &Block, context: &Context) {
        match block {
            Block::Text(Text { text, .. }) if introduces(text) && words::count(text) < SENTENCE_WORDS => {}
            Block::Text(Text { line, text }) => self.add(*line, text, context),
            Block::Code { language, code } => {
                for group in commands::groups(language, code) {
                    self.add(group.line, &group.text, context);
                }
            }
            Block::List(items) => {
                for item in items {
                    self.walk(item, context);
                }
            }
            Block::Heading { .. } => {}
        }
    }

    /// Adds all but the last sentence of a long lead-in as a statement, and returns what is left to lead.
    fn lead_of<'a>(&mut self, lead_in: &'a Text, context: &Context) -> &'a str {
        match lead_in.text.rmatch_indices(['.', '!']).find(|(at, _)| starts_sentence(&lead_in.text[at + 1..]))
        {
            Some((at, _)) => {
                self.add(lead_in.line, &lead_in.text[..=at], context);
                lead_in.text[at + 1..].trim_start()
            }
            None => &lead_in.text,
        }
    }

    /// `fragments` is the whole list on one line.
    fn add_with_list(&mut self, before: &Text, items: &[Vec<Block>], fragments: &str, context: &Context) {
        let mut inner = context.clone();
        if introduces(&before.text) || is_label(&before.text) {
            let is_fragment = |item: &Vec<Block>| matches!(item.as_slice(), [Block::Text(Text { text, .. })] if words::count(text) <= FRAGMENT_WORDS);
            if items.iter().all(is_fragment) && before.text.len() + fragments.len() < MAX_BYTES {
                return self.add(before.line, &joined(&before.text, fragments), context);
            }
            inner = context.led_by(&safe::one_line(self.lead_of(before, context)));
        } else {
            self.add(before.line, &before.text, context);
        }
        for item in items {
            self.walk(item, &inner);
        }
    }

    fn add_with_code(&mut self, before: &Text, language: &str, code: &Text, context: &Context) {
        let groups = commands::groups(language, code);
        if let [only] = groups.as_slice()
            && before.text.len() + only.text.len() < MAX_BYTES
        {
            let sentence = before.text.trim_end_matches('.');
            return self.add(before.line, &joined(sentence, &only.text), context);
        }
        if !groups.is_empty() {
            let inner = context.led_by(&safe::one_line(self.lead_of(before, context)));
            for group in groups {
                self.add(group.line, &group.text, &inner);
            }
        } else if introduces(&before.text)
            && code.text.len() <= MAX_EXAMPLE_BYTES
            && code.text.trim().lines().count() == 1
        {
            self.add(before.line, &joined(&before.text, &format!("`{}`", code.text.trim())), context);
        } else if words::count(&before.text) >= SENTENCE_WORDS
            || !(introduces(&before.text) || is_label(&before.text))
        {
            self.add(before.line, before.text.trim_end_matches(':'), context);
        }
    }
}

/// Whether the text after a full stop is a new sentence.
fn starts_sentence(after: &str) -> bool {
    after.starts_with(char::is_whitespace) && after.trim_start().starts_with(char::is_uppercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_statement_stands_alone_and_knows_its_line() {
        let file = "# Shop\n\nThis file guides agents.\n\n@OTHER.md\n\n## Rules\n\n\
            - **Never** edit `gen/**` or __init__.py\n  by hand.\n- [Style](#style)\n\n\
            ## 2. Testing\n\nTests are slow. Before you push:\n\n- run the linter on every file\n- Frameworks:\n  - vitest\n  - msw\n\n\
            Run one test with:\n\n```sh\n$ just test NAME # quick\n```\n\nExample:\n\n```ts\nit(() => {\n});\n```\n\n\
            ## Don't\n\n<important>\n- use `any` in new code\n</important>\n\n\
            ## Tools\n\n| Task | Command |\n|---|---|\n| Lint | `just lint` |\n\nKeep every function small\nPrefer early returns to nesting\n";
        let found = statements(outline::read(file).unwrap());
        let lines: Vec<_> =
            found.iter().map(|one| format!("{} {}", one.line, joined(&one.topic, &one.claim))).collect();
        assert_eq!(
            lines,
            [
                "9 Never edit `gen/**` or __init__.py by hand.",
                "15 Testing: Tests are slow.",
                "17 Testing: Before you push: run the linter on every file",
                "18 Testing: Before you push: Frameworks: vitest; msw.",
                "22 Testing: Run one test with: `just test NAME` (quick)",
                "38 Don't: use `any` in new code",
                "45 Tools: Task: Lint; Command: `just lint`",
                "47 Tools: Keep every function small",
                "48 Tools: Prefer early returns to nesting",
            ]
        );
    }
}
