//! Finds the value that follows a secret's name, in the syntax of any language, file or sentence.

use std::ops::Range;

use super::names::{self, Kind};
use super::values::{self, Check};
use super::{MASK_START, Secret};
use crate::text::{head, tail};

const QUOTES: [char; 3] = ['"', '\'', '`'];
const BLANKS: [char; 2] = [' ', '\t'];
/// No more than this is read to find or judge a value, so that a text full of names takes linear time.
const REACH: usize = 160;
/// The parameters that sign or authorise a URL, although their names say nothing elsewhere.
const URL_PARAMETERS: [&str; 6] = ["sig", "signature", "hmac", "code", "jwt", "sessionid"];

/// A name, with the text on both sides of it.
struct Name<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
    kind: Kind,
}

/// The text from where a value starts, and what the value must be.
struct Lead<'a> {
    rest: &'a str,
    if_quoted: Check,
    if_bare: Check,
}

fn starts_with_quote(text: &str) -> bool {
    text.trim_start_matches('\\').starts_with(QUOTES)
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches(BLANKS)
}

/// Splits off the letters with which a text starts.
fn split_word(text: &str) -> (&str, &str) {
    text.split_at(head(text, REACH).bytes().take_while(u8::is_ascii_alphabetic).count())
}

fn is_any(word: &str, choices: &[&str]) -> bool {
    choices.iter().any(|choice| choice.eq_ignore_ascii_case(word))
}

impl<'a> Name<'a> {
    fn read(text: &'a str, range: Range<usize>) -> Option<Self> {
        let (before, name, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
        // Test runners print `PASS:`, and a name that ends in a dot ends a sentence.
        if before.ends_with(MASK_START) || name.ends_with('.') || (name == "PASS" && !after.starts_with('='))
        {
            return None;
        }
        let mut found = Self { before, text: name, after, kind: Kind::Key };
        if found.is_in_url() && is_any(name.rsplit(['-', '_']).next()?, &URL_PARAMETERS) {
            return Some(found);
        }
        found.kind = match names::kind_of(name)? {
            // "API key" is one name in two words.
            Kind::Doubtful
                if names::kind_of(&format!("{}{name}", tail(before, 16))) == Some(Kind::Secret) =>
            {
                Kind::Secret
            }
            Kind::Doubtful if found.is_in_url() || found.is_variable() => Kind::Key,
            Kind::Secret if before.ends_with(';') && is_any(name, &["pwd"]) => Kind::Password,
            kind => kind,
        };
        Some(found)
    }

    fn is_in_url(&self) -> bool {
        self.after.starts_with('=') && (self.before.ends_with(['?', '&']) || self.before.ends_with("&amp;"))
    }

    /// Whether the name is written as those of environment variables are.
    fn is_variable(&self) -> bool {
        !self.text.contains(char::is_lowercase)
    }

    /// The check for a place that ordinary words and code take as often as values do.
    fn wary_check(&self) -> Check {
        if self.kind == Kind::Password { Check::MadeUp } else { self.kind.check() }
    }

    fn plain(&self, rest: &'a str) -> Lead<'a> {
        Lead { rest, if_quoted: self.kind.check(), if_bare: self.kind.check() }
    }

    fn plain_if_quoted(&self, rest: &'a str) -> Lead<'a> {
        Lead { if_bare: self.wary_check(), ..self.plain(rest) }
    }

    fn wary(&self, rest: &'a str) -> Lead<'a> {
        Lead { rest, if_quoted: self.wary_check(), if_bare: self.wary_check() }
    }

    /// The text after the quotes, brackets and stars that close the name.
    fn after_closers(&self) -> &'a str {
        self.after.trim_start_matches(['\\', '"', '\'', '`', ']', '*'])
    }

    /// Reads `name = value`, `"name": value` and their like.
    fn assignment(&self) -> Option<Lead<'a>> {
        let start = skip_blanks(self.after_closers());
        // A declaration may have a type between the name and the sign.
        let of_type = skip_blanks(start.strip_prefix(':').unwrap_or(start));
        let typed = of_type.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "&[]?".contains(c));
        if let Some(rest) = typed.strip_prefix(" = ")
            && starts_with_quote(rest)
            && (start.starts_with(':') || of_type.starts_with("string"))
        {
            return Some(self.plain(rest));
        }
        let signs = ["===", "==", "!=", ":=", "=>", "?=", "||=", "??=", "<-", "=", ":", "："];
        let sign = signs.into_iter().find(|sign| start.starts_with(sign) && !start.starts_with("::"))?;
        let after_sign = &start[sign.len()..];
        let rest = skip_blanks(after_sign.strip_prefix("**").unwrap_or(after_sign));
        let is_tight = self.after.len() == rest.len() + sign.len();
        if sign == "=" && is_tight {
            let is_given = self.is_variable() && self.kind == Kind::Secret && !self.text.ends_with("AUTH");
            return Some(if is_given {
                Lead { rest, if_quoted: Check::Given, if_bare: Check::Given }
            } else {
                self.plain(rest)
            });
        }
        if sign == ":" && self.before.ends_with('/') {
            return Some(Lead { rest, if_quoted: Check::Long, if_bare: Check::LongAndNoId });
        }
        // YAML and formatted code may put the value on the next line.
        let below = rest.trim_start_matches(['|', '>', '-', '\r']);
        if below.starts_with('\n') {
            return Some(Lead {
                rest: below.trim_start(),
                if_quoted: Check::Long,
                if_bare: Check::LongAndNoId,
            });
        }
        let line = head(rest, REACH).lines().next().unwrap_or_default().trim_end();
        let fills_line = !line.contains(' ') && !line.ends_with([',', ';', '.']);
        Some(if sign == ":" && fills_line { self.plain(rest) } else { self.plain_if_quoted(rest) })
    }

    /// Reads `<name>value</name>`.
    fn element(&self) -> Option<Lead<'a>> {
        let tag_start =
            tail(self.before, 20).trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == ':');
        if !tag_start.ends_with('<') {
            return None;
        }
        let rest = self.after[head(self.after, REACH).find('>')? + 1..].trim_start();
        let rest = rest.strip_prefix("<![CDATA[").unwrap_or(rest);
        let closing = format!("{}>", self.text);
        let is_closed = head(rest, REACH).split_once("</").is_some_and(|(_, tag)| tag.contains(&closing));
        Some(if is_closed {
            self.plain(rest)
        } else {
            Lead { rest, if_quoted: Check::Long, if_bare: Check::Long }
        })
    }

    /// Reads a name whose value is in the next field, as in `name: NAME, value: VALUE` or `NAME --body VALUE`.
    fn pair(&self) -> Option<Lead<'a>> {
        let mut rest = self.after;
        for _ in 0..4 {
            let (gap, from_word) = rest.split_at(head(rest, REACH).find(char::is_alphanumeric)?);
            let (word, after_word) = split_word(from_word);
            rest = after_word;
            let is_field = is_any(word, &["value", "parametervalue", "default"]);
            if gap.ends_with("--") && (is_field || word == "body") {
                return Some(self.plain(rest.strip_prefix([' ', '='])?));
            } else if gap.ends_with('<') && (is_field || word == "string") {
                return Some(self.plain(rest.strip_prefix('>')?));
            } else if is_field {
                let sign = skip_blanks(rest.trim_start_matches(['\\', '"', '\'']));
                return Some(self.plain(skip_blanks(sign.strip_prefix([':', '='])?)));
            } else if !is_any(word, &["name", "key", "type", "string", "securestring", "n"]) {
                return None;
            }
        }
        None
    }

    /// Reads `call("name", "value")` and `setName("value")`.
    fn argument(&self) -> Option<Lead<'a>> {
        if let Some(rest) = self.after.strip_prefix('(') {
            let sets =
                is_any(names::words_of(self.text).first()?, &["set", "with"]) || self.text.contains(".set");
            // Other calls, such as `get_secret("db-2")`, mostly take the name of a secret.
            let check = if sets { self.kind.check() } else { Check::LongAndNoId };
            return starts_with_quote(rest).then_some(Lead { rest, if_quoted: check, if_bare: check });
        }
        let rest = self.after_closers().strip_prefix(',')?.trim_start();
        if !starts_with_quote(self.after) || !starts_with_quote(rest) {
            return None;
        }
        let is_first = self.before.trim_end_matches(['\\', '"', '\'']).ends_with('(');
        let is_setting = self.text.starts_with('-') || (is_first && self.is_variable());
        Some(if is_setting { self.plain(rest) } else { self.wary(rest) })
    }

    /// Reads a value after a space: that of a flag, of a directive, or in a sentence.
    fn next_word(&self) -> Option<Lead<'a>> {
        let rest = skip_blanks(self.after_closers().strip_prefix(BLANKS)?);
        // In a sentence, "pass" is a verb.
        if rest.starts_with('-') || is_any(self.text, &["pass"]) {
            return None;
        }
        let is_bare = self.after.starts_with(BLANKS);
        if self.text.starts_with('-') && is_bare {
            return Some(self.plain(rest));
        }
        let is_passed_on = self.kind != Kind::Password && rest.starts_with("to ");
        if !is_passed_on && let Some(rest) = after_copula(rest) {
            return Some(self.wary(rest));
        }
        let is_sql = self.is_variable() || is_any(tail(self.before, 5), &["with "]);
        if is_sql && is_bare && rest.starts_with('\'') {
            return Some(self.plain(rest));
        }
        // After a plain word, a short value is more likely a term such as "argon2id".
        let is_identifier = self.text.contains('_') || self.text.ends_with("pass") && self.text.len() > 6;
        let is_long = head(rest, REACH).split_whitespace().next()?.len() >= 10;
        (is_identifier || is_long).then(|| self.wary(rest))
    }

    fn secret(&self, lead: Lead, text_length: usize) -> Option<Secret> {
        let (rest, length) = match opening_quote(lead.rest) {
            Some((quote, rest)) => {
                let length = quoted_length(rest, quote)?;
                // In `"password=" + name + "&"`, the quote closes a string instead of opening one.
                let is_between_strings =
                    rest.starts_with([' ', ',', ')', '+']) && rest[..length].contains(' ');
                (!is_between_strings && lead.if_quoted.accepts(&rest[..length])).then_some((rest, length))?
            }
            None => {
                let value = &lead.rest[..self.bare_length(head(lead.rest, REACH))];
                let is_code = values::is_code(value) || (!self.is_variable() && values::is_reference(value));
                (lead.if_bare.accepts(value) && !is_code).then(|| (lead.rest, self.bare_length(lead.rest)))?
            }
        };
        let start = text_length - rest.len();
        let label = if self.kind == Kind::Password { "password" } else { "secret" };
        Some(Secret { range: start..start + length, label })
    }

    /// The length of a value without quotes, less the punctuation of the text around it.
    fn bare_length(&self, rest: &str) -> usize {
        let ends_at = |(at, c): &(usize, char)| {
            let next = &rest[at + c.len_utf8()..];
            let starts_field = || split_word(next).1.starts_with(['=', ' ', '_']);
            match *c {
                '&' => self.is_in_url() || starts_field(),
                ';' | ',' => starts_field(),
                '<' => next.starts_with('/'),
                ']' => next.starts_with("]>"),
                '\\' => next.starts_with(['n', '"', '\'']),
                // The dashes, quotes and scripts from here on follow a value without a space.
                _ => c.is_whitespace() || QUOTES.contains(c) || *c >= '\u{2000}',
            }
        };
        let end = rest.char_indices().find(ends_at).map_or(rest.len(), |(at, _)| at);
        let mut value = rest[..end].trim_end_matches([',', ';', '.']);
        for (open, close) in [('(', ')'), ('{', '}'), ('[', ']')] {
            if !value.contains(open) {
                value = value.trim_end_matches(close);
            }
        }
        value.len()
    }
}

/// Finds the value in "is VALUE", "to VALUE" or "for the staging box is VALUE".
fn after_copula(mut rest: &str) -> Option<&str> {
    if let Some(value) = rest.strip_prefix("to ")
        && head(value, REACH).split_whitespace().next().is_some_and(|word| word.contains(char::is_numeric))
        && !head(value, REACH).contains(" is ")
    {
        return Some(value);
    }
    let has_owner = is_any(split_word(rest).0, &["for", "of", "to", "on"]);
    for _ in 0..if has_owner { 5 } else { 1 } {
        let (word, _) = head(rest, REACH).split_once(' ')?;
        rest = &rest[word.len() + 1..];
        if word.contains('\n') {
            return None;
        }
        if is_any(word, &["is", "was", "is:", "was:"]) || (has_owner && word.ends_with(':')) {
            return Some(rest.strip_prefix("now ").unwrap_or(rest));
        }
    }
    None
}

/// Splits off an opening quote, which may be escaped or have a prefix such as Python's `b`.
fn opening_quote(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix(['b', 'r', 'f', 'N', '@']).unwrap_or(text);
    let quote =
        ["\"\"\"", "\"", "'", "`", "\\\"", "\\'"].into_iter().find(|quote| text.starts_with(quote))?;
    Some(text.split_at(quote.len()))
}

/// The length of a string up to its closing quote. One that its line does not close ends at a space.
fn quoted_length(rest: &str, quote: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (at, c) in rest.char_indices() {
        if c == '\n' {
            break;
        }
        if !is_escaped && rest[at..].starts_with(quote) {
            return Some(at);
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    rest.split(char::is_whitespace).next().map(str::len)
}

/// Finds the secret, if there is one, that belongs to the name at `name`.
pub fn value_of(text: &str, name: Range<usize>) -> Option<Secret> {
    let name = Name::read(text, name)?;
    let syntaxes = [Name::pair, Name::assignment, Name::element, Name::argument, Name::next_word];
    syntaxes.iter().find_map(|syntax| name.secret(syntax(&name)?, text.len()))
}
