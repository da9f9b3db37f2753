//! MEMD.md as sections of entries. Writing it back gives the same text, whoever wrote it.

use jiff::civil::Date;

/// A bullet with what is indented below it, a `###` block, or a paragraph; or the lines between those.
#[derive(Default)]
pub struct Piece {
    pub raw: String,
}

pub struct Section {
    /// The name is empty for what comes before the first heading.
    pub name: String,
    pub(super) heading: String,
    pub pieces: Vec<Piece>,
}

pub struct Document {
    pub sections: Vec<Section>,
}

/// Whether the line is a marker that git puts before, after or at the common base of a conflict.
pub fn marks_conflict(line: &str) -> bool {
    ["<<<<<<<", "|||||||", ">>>>>>>"].iter().any(|marker| line.starts_with(marker))
}

/// The marker between a conflict's sides also underlines headings, so by itself it is no conflict.
fn is_marker(line: &str) -> bool {
    marks_conflict(line) || line.starts_with("=======")
}

/// Makes a text into the rest of one piece. The indent keeps a line from being read as a heading, and only a
/// code fence can hold a blank line.
fn indented(text: &str) -> String {
    let text = text.trim();
    let is_fence = |line: &str| line.trim_start().starts_with("```");
    let is_balanced = !is_fence(text) && text.lines().filter(|line| is_fence(line)).count() % 2 == 0;
    let text = if is_balanced { text.to_owned() } else { text.replace("```", "` ` `") };
    let (mut lines, mut is_fenced) = (Vec::new(), false);
    for line in text.lines() {
        is_fenced ^= is_fence(line);
        if is_fenced || !line.trim().is_empty() {
            lines.push(line);
        }
    }
    lines.join("\n  ")
}

impl Piece {
    /// The same piece, with its bullet and date, around another text.
    pub fn reworded(&self, text: &str) -> Self {
        let old = self.dated().1;
        let start = old.as_ptr().addr().saturating_sub(self.raw.as_ptr().addr());
        let (Some(before), Some(after)) = (self.raw.get(..start), self.raw.get(start + old.len()..)) else {
            return Self { raw: self.raw.clone() };
        };
        // A paragraph gets a bullet, since the new text could start like a heading.
        let bullet = if before.is_empty() { "- " } else { before };
        Self { raw: format!("{bullet}{}{after}", indented(text)) }
    }

    /// Whether the next line, outside a code fence, still belongs to this piece.
    fn goes_on_with(&self, line: &str) -> bool {
        if line.starts_with("### ") || is_marker(line) || is_marker(&self.raw) {
            return false;
        }
        if self.raw.starts_with("### ") {
            return true;
        }
        let is_open = !self.raw.trim().is_empty()
            && !self.raw.starts_with("# ")
            && !self.raw.trim_end().ends_with("-->");
        let starts_another =
            ["- ", "* ", "+ ", "# ", "<!--", "---"].iter().any(|mark| line.starts_with(mark));
        is_open && !starts_another && !line.trim().is_empty()
    }

    /// The text without its bullet. Blank lines, titles, comments and placeholders are no entries.
    pub fn entry(&self) -> Option<&str> {
        let text = self.raw.trim();
        let is_placeholder = text.starts_with(['_', '*', '('])
            && text.ends_with(['_', '*', ')'])
            && !text.starts_with("* ")
            && !text.starts_with("**");
        let is_frame = text.starts_with("# ")
            || text.starts_with("<!--")
            || text.starts_with('>')
            || is_marker(&self.raw)
            || !text.contains(char::is_alphanumeric);
        let plain =
            ["- ", "* ", "+ ", "### "].iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text);
        (!is_frame && !is_placeholder).then_some(plain)
    }

    /// Splits the entry into the date that it starts or ends with, and the rest.
    pub fn dated(&self) -> (Option<Date>, &str) {
        let text = self.entry().unwrap_or_default();
        let start = text.trim_start_matches(['[', '*', '(', '_']);
        if let Some(date) = start.get(..10).and_then(|date| date.parse().ok()) {
            let time =
                start[10..].strip_prefix([' ', 'T']).filter(|time| time.as_bytes().get(2) == Some(&b':'));
            let rest = time.map_or(&start[10..], |time| {
                time.trim_start_matches(|c: char| c.is_ascii_digit() || ":.Z".contains(c))
            });
            return (
                Some(date),
                rest.trim_start_matches(|c: char| "]*)_:—–-".contains(c) || c.is_whitespace()),
            );
        }
        let end = text.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '[']));
        end.and_then(|(rest, date)| Some((Some(date.parse().ok()?), rest.trim_end()))).unwrap_or((None, text))
    }
}

impl Section {
    pub fn entries(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().filter(|piece| piece.entry().is_some())
    }

    pub fn body(&self) -> String {
        self.pieces.iter().map(|piece| &*piece.raw).collect()
    }

    pub fn append(&mut self, text: &str) -> &Piece {
        let raw = format!("- {}\n", indented(text));
        let last =
            self.pieces.iter().rposition(|piece| !piece.raw.trim().is_empty() && piece.raw.trim() != "---");
        if last.is_none() && self.pieces.is_empty() {
            self.pieces.push(Piece { raw: "\n".to_owned() });
        }
        // After a `###` block, a bullet would be part of it.
        let raw = if last.is_some_and(|at| self.pieces[at].raw.starts_with("### ")) {
            format!("\n###{}", &raw[1..])
        } else {
            raw
        };
        let at = last.map_or(1, |at| at + 1);
        self.pieces.insert(at, Piece { raw });
        if at + 1 == self.pieces.len() {
            self.pieces.push(Piece { raw: "\n".to_owned() });
        }
        &self.pieces[at]
    }
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let mut sections = vec![Section { name: String::new(), heading: String::new(), pieces: Vec::new() }];
        let mut is_fenced = false;
        for line in text.split_inclusive('\n') {
            let was_fenced = is_fenced;
            is_fenced ^= line.trim_start().starts_with("```");
            if !was_fenced && let Some(name) = line.strip_prefix("## ") {
                sections.push(Section {
                    name: name.trim().to_owned(),
                    heading: line.to_owned(),
                    pieces: Vec::new(),
                });
                continue;
            }
            let Some(pieces) = sections.last_mut().map(|section| &mut section.pieces) else { continue };
            match pieces.last_mut() {
                Some(last) if was_fenced || last.goes_on_with(line) => last.raw.push_str(line),
                _ => pieces.push(Piece { raw: line.to_owned() }),
            }
        }
        Self { sections }
    }

    pub fn text(&self) -> String {
        self.sections.iter().map(|section| section.heading.clone() + &section.body()).collect()
    }

    /// Finds a section by its name, ignoring case, "and", "&", spaces and emoji.
    pub fn position(&self, name: &str) -> Option<usize> {
        let plain = |name: &str| {
            crate::text::analyze::words(&name.to_lowercase())
                .filter(|word| *word != "and")
                .collect::<String>()
        };
        let wanted = plain(name);
        if wanted.is_empty() {
            return None;
        }
        let find = |test: &dyn Fn(&str) -> bool| {
            self.sections.iter().position(|section| test(&plain(&section.name)))
        };
        find(&|own| own == wanted).or_else(|| {
            find(&|own| wanted.len() >= 4 && (own.starts_with(&wanted) || own.ends_with(&wanted)))
        })
    }

    /// Returns the section of that name, which is added if there is none.
    pub fn section(&mut self, name: &str) -> &mut Section {
        let mut text = self.text();
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        if self.position(name).is_none() {
            text += &format!(
                "{}## {}\n\n",
                if text.is_empty() || text.ends_with("\n\n") { "" } else { "\n" },
                name.trim()
            );
        }
        *self = Self::parse(&text);
        let at = self.position(name).unwrap_or(self.sections.len() - 1);
        &mut self.sections[at]
    }
}

#[cfg(test)]
mod tests {
    use super::Document;

    #[test]
    fn any_text_comes_back_as_it_was() {
        let lines = [
            "## A\n",
            "### b\n",
            "- [2020-01-02] é\n",
            "  more\n",
            "\n",
            "```\n",
            "# T\n",
            "<!-- x -->\n",
            "2020-01-0é",
            "(x)",
        ];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let text: String = (0..random.usize(..12)).map(|_| random.choice(lines).unwrap()).collect();
            let document = Document::parse(&text);
            assert_eq!(document.text(), text);
            assert!(
                document
                    .sections
                    .iter()
                    .flat_map(|section| section.entries())
                    .all(|piece| piece.raw.contains(piece.dated().1))
            );
        }
    }
}
