//! Secrets that a regular expression of `rules/secrets.txt` finds.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::Secret;
use super::values::Check;
use crate::text::rule_lines;

/// This stands for the rest of a shell command, up to a flag.
const ARGUMENTS: &str = r"(?: (?:[^\n|;&]|\\\r?\n)*?)?[ \t]";
/// This stands for one argument, with or without quotes.
const VALUE: &str = r#"(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`-][^\s"'`]*))"#;

pub struct Pattern {
    label: &'static str,
    check: Check,
    pub triggers: &'static str,
    /// If there are any of these literals, the text must have one of them too.
    also_needs: &'static str,
    source: &'static str,
    /// The pattern is compiled on first use, because compiling them all would cost a hook more than all its
    /// other work.
    regex: OnceLock<Regex>,
}

pub fn all() -> Vec<Pattern> {
    let read = |line: &'static str| {
        let mut fields = line.splitn(5, '\t');
        let mut next = || fields.next().expect("a rule has five fields");
        let (label, check, triggers, also_needs, source) = (next(), next(), next(), next(), next());
        let check = match check {
            "shape" => Check::Shape,
            "value" => Check::Given,
            "random" => Check::MadeUp,
            _ => Check::Long,
        };
        Pattern { label, check, triggers, also_needs, source, regex: OnceLock::new() }
    };
    rule_lines(include_str!("../../../rules/secrets.txt")).map(read).collect()
}

impl Pattern {
    pub fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let source = self.source.replace("<arguments>", ARGUMENTS).replace("<value>", VALUE);
            RegexBuilder::new(&source).unicode(false).build().expect("a test compiles each pattern")
        })
    }

    pub fn secrets(&self, text: &str) -> Vec<Secret> {
        let mut secrets = Vec::new();
        let occurs = |literal: &str| text.contains(&literal.replace('·', " "));
        if self.also_needs != "-" && !self.also_needs.split(' ').any(occurs) {
            return secrets;
        }
        for groups in self.regex().captures_iter(text.as_bytes()) {
            let Some(found) = groups.iter().flatten().last() else { continue };
            let range = text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end());
            let value = &text[range.clone()];
            let is_quoted = text[..range.start].ends_with(['"', '\'']);
            if self.check == Check::Shape
                || (self.check.accepts(value) && (is_quoted || !super::values::is_code(value)))
            {
                secrets.push(Secret { range, label: self.label });
            }
        }
        secrets
    }
}
