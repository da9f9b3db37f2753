//! Markdown as a tree of blocks with plain text and line numbers.

use anyhow::{Result, ensure};
use pulldown_cmark::{CodeBlockKind, Event, OffsetIter, Options, Parser, Tag, TagEnd};

const MAX_DEPTH: usize = 40;

pub enum Block {
    Heading {
        level: usize,
        text: String,
    },
    Text(Text),
    Code {
        language: String,
        code: Text,
    },
    /// Each item is a run of blocks. A table is a list of its rows.
    List(Vec<Vec<Block>>),
}

#[derive(Default)]
pub struct Text {
    pub line: usize,
    pub text: String,
}

struct Reader<'a> {
    source: &'a str,
    events: OffsetIter<'a>,
    line_starts: Vec<usize>,
}

/// Authors wrap rules in tags such as `<important>`, inside which Markdown would see no lists.
fn is_lone_tag(line: &str) -> bool {
    let name = line.trim().strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    name.is_some_and(|name| {
        name.trim_start_matches('/').starts_with(char::is_alphabetic) && !name.contains(['<', ':'])
    })
}

/// Removes lone tags, and the indentation that all lines share, which Markdown would take for code.
fn tidied(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let shared = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let mut is_fenced = false;
    let mut lines = Vec::new();
    for line in text.lines() {
        is_fenced ^= line.trim_start().starts_with("```");
        lines.push(if !is_fenced && is_lone_tag(line) { "" } else { line.get(shared..).unwrap_or_default() });
    }
    lines.join("\n")
}

pub fn read(text: &str) -> Result<Vec<Block>> {
    let source = tidied(text);
    let events =
        Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS).into_offset_iter();
    let line_starts = source.match_indices('\n').map(|(at, _)| at + 1).collect();
    Reader { source: &source, events, line_starts }.blocks(0)
}

/// The text of all the blocks, on one line.
pub fn flat(blocks: &[Block]) -> String {
    let mut parts = Vec::new();
    for block in blocks {
        match block {
            Block::Text(Text { text, .. }) => parts.push(text.replace('\n', " ")),
            Block::List(items) => {
                let items: Vec<String> = items.iter().map(|item| flat(item)).collect();
                let items: Vec<&str> =
                    items.iter().map(|item| item.trim_end_matches(['.', ';', ','])).collect();
                parts.push(items.join("; ") + ".");
            }
            Block::Heading { .. } | Block::Code { .. } => {}
        }
    }
    parts.join(" ")
}

impl Reader<'_> {
    fn line(&self, at: usize) -> usize {
        1 + self.line_starts.partition_point(|start| *start <= at)
    }

    /// Reads blocks up to the end of the one that holds them.
    fn blocks(&mut self, depth: usize) -> Result<Vec<Block>> {
        ensure!(depth <= MAX_DEPTH, "its lists are nested too deeply");
        let mut blocks = Vec::new();
        let mut open = Text::default();
        while let Some((event, range)) = self.events.next() {
            if let Some(piece) = self.inline(&event, range.clone()) {
                if open.text.is_empty() {
                    open.line = self.line(range.start);
                }
                open.text += &piece;
                continue;
            }
            close(&mut open, &mut blocks);
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    blocks
                        .push(Block::Heading { level: level as usize, text: flat(&self.blocks(depth + 1)?) });
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    let language = match kind {
                        CodeBlockKind::Fenced(name) => {
                            name.split_whitespace().next().unwrap_or_default().to_lowercase()
                        }
                        CodeBlockKind::Indented => String::new(),
                    };
                    let mut code = Text { line: self.line(range.start), text: String::new() };
                    while let Some((Event::Text(piece), _)) = self.events.next() {
                        code.text += &piece;
                    }
                    blocks.push(Block::Code { language, code });
                }
                Event::Start(Tag::List(_)) => blocks.push(Block::List(self.parts(depth)?)),
                Event::Start(Tag::Table(_)) => blocks.push(self.table(depth)?),
                Event::Start(_) => blocks.extend(self.blocks(depth + 1)?),
                Event::End(_) => break,
                _ => {}
            }
        }
        close(&mut open, &mut blocks);
        Ok(blocks)
    }

    /// Reads the items of a list, or the cells of a row.
    fn parts(&mut self, depth: usize) -> Result<Vec<Vec<Block>>> {
        let mut parts = Vec::new();
        while let Some((Event::Start(_), _)) = self.events.next() {
            parts.push(self.blocks(depth + 1)?);
        }
        Ok(parts)
    }

    /// Each cell of a row is given with the name of its column.
    fn table(&mut self, depth: usize) -> Result<Block> {
        let mut columns: Option<Vec<String>> = None;
        let mut rows = Vec::new();
        while let Some((Event::Start(_), range)) = self.events.next() {
            let cells: Vec<String> = self.parts(depth)?.iter().map(|cell| flat(cell)).collect();
            let Some(columns) = &columns else {
                columns = Some(cells);
                continue;
            };
            let filled = columns.iter().zip(&cells).filter(|(_, cell)| !cell.is_empty());
            let named: Vec<String> = filled.map(|(column, cell)| format!("{column}: {cell}")).collect();
            rows.push(vec![Block::Text(Text { line: self.line(range.start), text: named.join("; ") })]);
        }
        Ok(Block::List(rows))
    }

    /// The plain text of an event within a line, or `None` for the start or end of a block.
    fn inline(&self, event: &Event, range: std::ops::Range<usize>) -> Option<String> {
        let (before, written) = (&self.source[..range.start], &self.source[range]);
        // What looks like emphasis may be part of a name, such as `__init__.py` or `src/*/a/*.ts`.
        let marks = |count: usize| {
            let is_name = before.ends_with(|c: char| c.is_ascii_alphanumeric() || "/.".contains(c))
                || (written.starts_with("__") && !written.contains(' '))
                || written.trim_start_matches('*').starts_with(['/', '.']);
            if is_name { written[..count].to_owned() } else { String::new() }
        };
        Some(match event {
            Event::Text(text) => text.to_string(),
            Event::Code(code) => format!("`{code}`"),
            Event::InlineHtml(html) if !html.starts_with("<!--") => html.to_string(),
            Event::SoftBreak | Event::HardBreak => "\n".to_owned(),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => marks(2),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => marks(1),
            Event::Start(Tag::Link { .. }) if written.starts_with('[') => "[".to_owned(),
            Event::End(TagEnd::Link) if written.starts_with('[') => {
                written[written.rfind(']').unwrap_or(written.len())..].to_owned()
            }
            Event::Start(Tag::Image { .. } | Tag::Link { .. })
            | Event::End(TagEnd::Image | TagEnd::Link)
            | Event::InlineHtml(_)
            | Event::TaskListMarker(_) => String::new(),
            _ => return None,
        })
    }
}

fn close(open: &mut Text, blocks: &mut Vec<Block>) {
    let Text { line, text } = std::mem::take(open);
    if !text.trim().is_empty() {
        blocks.push(Block::Text(Text { line, text: text.trim().to_owned() }));
    }
}
