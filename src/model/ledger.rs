//! What pmb itself has noted about a memory. A caller cannot set any of it.
//!
//! Format 1 of the store, the export and the sync remote keeps these fields among the metadata. So they are
//! folded into it on the way out, and taken from it on the way in.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Time;

/// The names of the ledger's fields.
const FIELDS: [&str; 9] = [
    "sources",
    "cite",
    "source_path",
    "edited_at",
    "notified",
    "repeated",
    "last_said",
    "said_again_in",
    "unpinned_importance",
];
/// A caller's metadata that has one of those names is stored under this key.
const SHADOWED: &str = "pmb.shadowed";

/// A note remembers this many of the turns that repeated it.
const MAX_SAYINGS: usize = 50;

/// The turn in which a memory's words were said. Not every host names its turns, so the time is kept too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saying {
    pub session: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The ULIDs of the memories from which pmb derived this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<Vec<String>>,
    /// Where an imported text stands in its source, such as a file and a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cite: Option<String>,
    /// The file that still holds the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_path: Option<String>,
    /// When the text was last reworded, in milliseconds, so that an older export does not undo the edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited_at: Option<i64>,
    /// The user has been shown this reminder.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub notified: bool,
    /// How often the user has said it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeated: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_said: Option<Time>,
    /// The latest turns in which the user said it again, from which an erasure takes its words too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub said_again_in: Vec<Saying>,
    /// The importance that a pinned memory had before, unless that was its kind's usual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unpinned_importance: Option<f64>,
}

/// Removes a field if it has pmb's own form. Any other value came from a caller of an earlier release.
fn take<T: DeserializeOwned>(stored: &mut Map<String, Value>, name: &str) -> Option<T> {
    let value = T::deserialize(stored.get(name)?).ok()?;
    stored.shift_remove(name);
    Some(value)
}

impl Ledger {
    /// Leaves in `stored` only what the caller gave.
    pub fn take_from(stored: &mut Map<String, Value>) -> Self {
        let is_ulid = |item: &Value| item.as_str().is_some_and(|text| ulid::Ulid::from_string(text).is_ok());
        let names_memories =
            stored.get("sources").and_then(Value::as_array).is_some_and(|items| items.iter().all(is_ulid));
        let ledger = Self {
            sources: if names_memories { take(stored, "sources") } else { None },
            cite: take(stored, "cite"),
            source_path: take(stored, "source_path"),
            edited_at: take(stored, "edited_at"),
            notified: take(stored, "notified").unwrap_or(false),
            repeated: take(stored, "repeated"),
            last_said: take(stored, "last_said"),
            said_again_in: take(stored, "said_again_in").unwrap_or_default(),
            unpinned_importance: take(stored, "unpinned_importance"),
        };
        if let Some(Value::Object(shadowed)) = stored.shift_remove(SHADOWED) {
            stored.extend(shadowed);
        }
        ledger
    }

    /// The form that is stored, from which [`Self::take_from`] gets both parts back.
    pub fn folded_into(&self, metadata: &Map<String, Value>) -> Map<String, Value> {
        let (mut folded, mut shadowed) = (Map::new(), Map::new());
        for (name, value) in metadata {
            let is_reserved = FIELDS.contains(&name.as_str()) || name == SHADOWED;
            let target = if is_reserved { &mut shadowed } else { &mut folded };
            target.insert(name.clone(), value.clone());
        }
        if !shadowed.is_empty() {
            folded.insert(SHADOWED.to_owned(), shadowed.into());
        }
        self.shown_with(&folded)
    }

    /// The form that results show: the caller's metadata with these fields on top.
    pub fn shown_with(&self, metadata: &Map<String, Value>) -> Map<String, Value> {
        let mut shown = metadata.clone();
        if let Value::Object(own) = json!(self) {
            shown.extend(own);
        }
        shown
    }

    pub fn add_saying(&mut self, saying: Saying) {
        self.said_again_in.push(saying);
        self.said_again_in.drain(..self.said_again_in.len().saturating_sub(MAX_SAYINGS));
    }

    pub fn sources(&self) -> &[String] {
        self.sources.as_deref().unwrap_or_default()
    }

    pub fn source_file(&self) -> Option<PathBuf> {
        self.source_path.as_ref().map(PathBuf::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callers_fields_and_pmbs_own_come_back_apart() {
        let mut random = fastrand::Rng::with_seed(1);
        let values =
            [json!("a"), json!(7), json!(true), json!([crate::model::new_ulid()]), json!({"cite": "b"})];
        for _ in 0..200 {
            let mut given = Map::new();
            for name in FIELDS.into_iter().chain([SHADOWED, "other"]) {
                if random.bool() {
                    given.insert(name.to_owned(), values[random.usize(..values.len())].clone());
                }
            }
            let ledger = Ledger {
                cite: random.bool().then(|| "notes.md:3".to_owned()),
                sources: random.bool().then(Vec::new),
                notified: random.bool(),
                ..Ledger::default()
            };
            let mut stored = ledger.folded_into(&given);
            assert_eq!(Ledger::take_from(&mut stored), ledger);
            assert_eq!(stored, given);
        }
    }

    #[test]
    fn sources_that_an_earlier_release_took_from_a_caller_stay_the_callers() {
        let mut stored = Map::from_iter([("sources".to_owned(), json!(["docs/ops.md"]))]);
        assert_eq!(Ledger::take_from(&mut stored), Ledger::default());
        assert_eq!(stored["sources"], json!(["docs/ops.md"]));
    }
}
