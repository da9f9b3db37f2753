//! Who last changed each field of a memory in this store, and when. Sync needs this to let a person's change
//! beat housekeeping.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hand {
    /// The user, a teammate, or an agent that works for one of them.
    Person,
    Upkeep,
}

/// One change to a field: its time in milliseconds, and the hash of the value that it set. The hash tells two
/// changes of the same moment apart without naming a device, since a copied store may pass for its original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark(pub i64, pub u32);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Numbered(u64, Mark);

#[derive(Default, Serialize, Deserialize)]
struct LastEdits {
    #[serde(skip_serializing_if = "Option::is_none")]
    person: Option<Numbered>,
    /// A change by upkeep is kept only if it came after the person's.
    #[serde(skip_serializing_if = "Option::is_none")]
    upkeep: Option<Numbered>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Edits {
    /// The memory's sequence number before the first of these edits.
    pub began_at_seq: i64,
    /// The number of the latest edit.
    pub count: u64,
    fields: BTreeMap<String, LastEdits>,
}

impl Edits {
    pub fn add(&mut self, name: &str, hand: Hand, mark: Mark) {
        self.count += 1;
        let edit = Some(Numbered(self.count, mark));
        let last = self.fields.entry(name.to_owned()).or_default();
        match hand {
            Hand::Person => *last = LastEdits { person: edit, upkeep: None },
            Hand::Upkeep => last.upkeep = edit,
        }
    }

    /// The edits whose number is above `count`. Those of one field come in the order in which they were made.
    pub fn after(&self, count: u64) -> Vec<(&str, Hand, Mark)> {
        let mut edits = Vec::new();
        for (name, last) in &self.fields {
            for (hand, edit) in [(Hand::Person, last.person), (Hand::Upkeep, last.upkeep)] {
                if let Some(Numbered(number, mark)) = edit
                    && number > count
                {
                    edits.push((name.as_str(), hand, mark));
                }
            }
        }
        edits
    }
}
