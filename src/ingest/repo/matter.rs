//! A file's front matter. It is read line by line, because Cursor writes globs that are not valid YAML.

#[derive(Default)]
pub struct Matter {
    /// Each key in lower case, with the text after its colon and on the lines that go on from it.
    fields: Vec<(String, Vec<String>)>,
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\'']).trim()
}

fn field(line: &str) -> Option<(String, Vec<String>)> {
    let (key, value) = line.split_once(':')?;
    let is_key =
        key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c));
    is_key.then(|| (key.trim().to_lowercase(), vec![value.to_owned()]))
}

/// Splits at the commas that are not inside braces.
fn items(list: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let is_separator = |c: char| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    };
    list.split(is_separator).collect()
}

impl Matter {
    /// Returns the matter, and the text with empty lines in its place. Editors sometimes leave two blocks.
    pub fn take_from(text: &str) -> (Self, String) {
        let mut matter = Self::default();
        let mut lines: Vec<&str> = text.lines().collect();
        let mut done = 0;
        while let Some(start) = (done..lines.len()).find(|at| !lines[*at].trim().is_empty())
            && lines[start].trim_end() == "---"
            && let Some(end) = (start + 1..lines.len()).find(|at| lines[*at].trim_end() == "---")
            && lines[start + 1..end].iter().any(|line| field(line).is_some())
        {
            for line in &lines[start + 1..end] {
                if let Some(field) = field(line) {
                    matter.fields.push(field);
                } else if let Some((_, values)) = matter.fields.last_mut() {
                    values.push(line.trim().trim_start_matches("- ").to_owned());
                }
            }
            lines[start..=end].fill("");
            done = end;
        }
        (matter, lines.join("\n"))
    }

    /// The lines of a key's value, without comments and without YAML's words for nothing.
    fn lines(&self, key: &str) -> impl Iterator<Item = &str> {
        let values = self.fields.iter().filter(move |(name, _)| name == key).flat_map(|(_, values)| values);
        let plain = values.map(|value| value.split(" #").next().unwrap_or_default().trim());
        plain.filter(|value| {
            !["", "null", "~", "|", ">", ">-", "[]"].contains(&unquoted(value)) && !value.starts_with('#')
        })
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.lines(key).next().map(unquoted)
    }

    /// Reads a YAML list in either form, or items with commas between them.
    pub fn list(&self, key: &str) -> Vec<String> {
        let mut joined = self.lines(key).collect::<Vec<_>>().join(",");
        if let Some(inside) = joined.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            joined = inside.to_owned();
        }
        items(&joined).into_iter().map(unquoted).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_are_read_in_every_spelling() {
        for value in [
            " *.sql,web/*.{ts,tsx}",
            " \"*.sql, web/*.{ts,tsx}\"",
            " ['*.sql', \"web/*.{ts,tsx}\"] # both",
            "\n  - \"*.sql\"\n  - web/*.{ts,tsx}",
            " [\n  \"*.sql\",\n  \"web/*.{ts,tsx}\",\n]",
        ] {
            let text = format!("---\ndescription: a: b\nglobs:{value}\nalwaysApply: false\n---\nRule");
            let (matter, body) = Matter::take_from(&text);
            assert_eq!(matter.list("globs"), ["*.sql", "web/*.{ts,tsx}"], "{value}");
            assert_eq!((body.trim(), body.lines().count()), ("Rule", text.lines().count()));
        }
    }
}
