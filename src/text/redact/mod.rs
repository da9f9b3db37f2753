//! Takes secrets and `<private>` passages out of text before it is written anywhere.

mod families;
mod named;
mod names;
mod patterns;
mod private;
mod scan;
#[cfg(test)]
mod tests;
mod values;
mod visible;

use std::ops::Range;

use anyhow::Result;
use serde_json::{Map, Value};

pub use private::strip_private;
use visible::Visible;

const MASK_START: &str = "[redacted:";
const LONGEST_MASK: usize = 24;

/// Where a secret stands in a text, and the label of its mask.
struct Secret {
    range: Range<usize>,
    label: &'static str,
}

/// Whether the file's name says that it exists to hold secrets.
pub fn is_secrets_file(file: &std::path::Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let marks =
        [".env", "secret", "credential", ".pem", ".key", "id_rsa", "id_ed", ".netrc", ".npmrc", ".pgpass"];
    marks.iter().any(|mark| name.contains(mark))
}

/// The name of an object's `value` field, which another field gives in `{"name": "password", "value": …}`.
pub fn name_of_pair(fields: &Map<String, Value>) -> String {
    let name = ["name", "key"].iter().find_map(|key| fields.get(*key)?.as_str());
    name.unwrap_or_default().to_owned()
}

/// The default has the built-in rules only.
#[derive(Default)]
pub struct Redactor {
    own_patterns: Vec<regex::Regex>,
}

impl Redactor {
    pub fn new(own_patterns: &[String]) -> Result<Self> {
        let compiled = own_patterns.iter().map(|pattern| regex::Regex::new(pattern));
        Ok(Self { own_patterns: compiled.collect::<Result<_, _>>()? })
    }

    fn secrets(&self, text: &str) -> Vec<Secret> {
        let mut secrets = scan::secrets(text);
        for pattern in &self.own_patterns {
            secrets.extend(
                pattern.find_iter(text).map(|found| Secret { range: found.range(), label: "custom" }),
            );
        }
        secrets.retain(|secret| !secret.range.is_empty() && !is_in_mask(text, &secret.range));
        secrets
    }

    pub fn clean(&self, text: &str) -> String {
        let text = strip_private(text);
        let mut secrets = Vec::new();
        if let Some(visible) = Visible::of(&text) {
            for Secret { range, label } in self.secrets(&visible.text) {
                secrets.push(Secret { range: visible.in_original(range), label });
            }
            // A hidden character may also be all that parts a token from the word before it.
            secrets.extend(scan::tokens(&text));
        } else {
            secrets = self.secrets(&text);
        }
        secrets.sort_by_key(|secret| secret.range.start);

        let (mut clean, mut from) = (String::with_capacity(text.len()), 0);
        for Secret { range, label } in secrets {
            if range.start >= from {
                clean.extend([&text[from..range.start], MASK_START, label, "]"]);
            }
            from = from.max(range.end);
        }
        clean + &text[from..]
    }

    /// Cleans before it cuts, because half a secret matches no shape.
    pub fn clean_and_shorten(&self, text: &str, max_chars: usize) -> String {
        const LONGEST_SECRET: usize = 2048;
        let text = strip_private(text);
        super::shorten(self.clean(super::head(&text, max_chars * 4 + LONGEST_SECRET)).trim(), max_chars)
    }

    /// Cleans a text by which something is looked up. Two that differ only in a secret stay different.
    pub fn clean_id(&self, id: &str) -> String {
        // No built-in rule takes a bare UUID for a secret, and most hooks would load the rules for this alone.
        let is_uuid = id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        if is_uuid && self.own_patterns.is_empty() {
            return id.to_owned();
        }
        let cleaned = self.clean(id);
        if cleaned == id {
            cleaned
        } else {
            format!("{cleaned}#{:08x}", crate::model::stable_hash(id) as u32)
        }
    }

    /// Cleans a value that only its name may give away, such as that of `password`.
    pub fn clean_named(&self, name: &str, value: &str) -> String {
        let value = self.clean(value);
        if names::gives_away(name, &value) { format!("{MASK_START}secret]") } else { value }
    }

    pub fn clean_json(&self, name: &str, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.clean_named(name, text),
            Value::Number(number) if names::gives_away(name, &number.to_string()) => {
                *value = format!("{MASK_START}secret]").into();
            }
            Value::Array(items) => {
                for item in items {
                    self.clean_json(name, item);
                }
            }
            Value::Object(fields) => {
                let pair_name = name_of_pair(fields);
                for (key, mut field) in std::mem::take(fields) {
                    self.clean_json(if key == "value" { &pair_name } else { &key }, &mut field);
                    fields.insert(self.clean_id(&key), field);
                }
            }
            _ => {}
        }
    }
}

/// Whether the range starts in a mask from an earlier cleaning, which must stay as it is.
fn is_in_mask(text: &str, range: &Range<usize>) -> bool {
    let before = super::head(text, range.start + MASK_START.len());
    let near = super::tail(before, LONGEST_MASK + MASK_START.len());
    let Some(offset) = near.rfind(MASK_START) else { return false };
    let start = before.len() - near.len() + offset;
    let Some(length) = super::head(&text[start..], LONGEST_MASK).find(']') else { return false };
    // A range that has a whole mask at its start goes on into text that may still be secret.
    let end = start + length + 1;
    range.end <= end || (start < range.start && range.start < end)
}
