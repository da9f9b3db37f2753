//! The marked block of a rules file that `pmb lessons publish` writes.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use super::safe;
use crate::model::Memory;

const START_MARK: &str = "<!-- pmb:rules:start";
const START: &str = "<!-- pmb:rules:start (managed by `pmb lessons publish`) -->";
const END: &str = "<!-- pmb:rules:end -->";
const PATHS_START: &str = " (applies to `";
const ID_START: &str = " <!-- pmb ";
const ID_END: &str = " -->";
/// The backslashes keep a rule from opening or closing a comment, and Markdown does not show them.
const ESCAPES: [(&str, &str); 2] = [("<!--", "<\\!--"), ("-->", "--\\>")];

/// One rule, which is one line of the block.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub text: String,
    pub paths: Vec<String>,
    /// The short id of the memory in its author's store. A line that was added by hand has none.
    pub id: Option<String>,
}

impl Entry {
    pub fn of(memory: &Memory) -> Self {
        let id = Some(memory.short_id().to_owned());
        Self { text: memory.text.clone(), paths: memory.annotations.paths.clone(), id }
    }

    pub fn read(line: &str) -> Option<Self> {
        let mut rest = line.trim().strip_prefix("- ")?;
        let mut id = None;
        if let Some((before, mark)) = rest.strip_suffix(ID_END).and_then(|rest| rest.rsplit_once(ID_START)) {
            (rest, id) = (before, Some(mark.to_owned()));
        }
        let rest =
            ESCAPES.iter().fold(rest.to_owned(), |text, (plain, escaped)| text.replace(escaped, plain));
        Some(match rest.strip_suffix("`)").and_then(|rest| rest.rsplit_once(PATHS_START)) {
            Some((text, paths)) => {
                Self { text: text.to_owned(), paths: paths.split("`, `").map(str::to_owned).collect(), id }
            }
            None => Self { text: rest, paths: Vec::new(), id },
        })
    }

    pub fn line(&self) -> String {
        let mut text = self.text.clone();
        if !self.paths.is_empty() {
            text += &format!("{PATHS_START}{}`)", self.paths.join("`, `"));
        }
        let text =
            ESCAPES.iter().fold(safe::one_line(&text), |text, (plain, escaped)| text.replace(plain, escaped));
        match &self.id {
            Some(id) => format!("- {text}{ID_START}{id}{ID_END}"),
            None => format!("- {text}"),
        }
    }
}

/// A file in the middle of a merge says two things, so it is neither read nor written.
pub fn check_is_merged(file: &str) -> Result<()> {
    let has = |mark: &str| file.lines().any(|line| line.starts_with(mark));
    ensure!(!has("<<<<<<< ") && !has(">>>>>>> "), "it has conflict markers; finish the merge first");
    Ok(())
}

/// Finds the bytes between the block's two marker lines.
pub fn find(file: &str) -> Result<Option<Range<usize>>> {
    let (mut starts, mut ends, mut at) = (Vec::new(), Vec::new(), 0);
    for line in file.split_inclusive('\n') {
        let plain = line.trim_start_matches('\u{feff}').trim();
        if plain.starts_with(START_MARK) {
            starts.push(at + line.len());
        } else if plain == END {
            ends.push(at);
        }
        at += line.len();
    }
    match (starts.as_slice(), ends.as_slice()) {
        ([], []) => Ok(None),
        ([start], [end]) if start <= end => Ok(Some(*start..*end)),
        _ => bail!("pmb's block is damaged; it needs one {START_MARK} --> line, and after it one {END} line"),
    }
}

/// Gives the block these lines, and leaves every other byte of the file. A new block goes at the end.
pub fn with_lines(file: &str, lines: &[String]) -> Result<String> {
    let line_end = if file.split_inclusive('\n').next().is_some_and(|first| first.ends_with("\r\n")) {
        "\r\n"
    } else {
        "\n"
    };
    let content: String = lines.iter().flat_map(|line| [line, line_end]).collect();
    if let Some(inside) = find(file)? {
        return Ok(format!("{}{content}{}", &file[..inside.start], &file[inside.end..]));
    }
    let gap = match file {
        "" => String::new(),
        _ if file.ends_with('\n') => line_end.to_owned(),
        _ => line_end.repeat(2),
    };
    Ok(format!("{file}{gap}{START}{line_end}{content}{END}{line_end}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_leaves_its_line_and_each_entry_reads_back() {
        for text in [END, START, "a <!-- pmb 12345678 -->", "<!-->", "Use `-->` in charts"] {
            let entry = Entry {
                text: text.to_owned(),
                paths: vec!["a/**".into(), "b".into()],
                id: Some("ID".into()),
            };
            let file = with_lines("# Rules", &[entry.line()]).unwrap();
            assert_eq!(Entry::read(&file[find(&file).unwrap().unwrap()]), Some(entry));
        }
    }
}
