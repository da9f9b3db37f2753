//! Fields of wire structs that never fail to parse, so that one odd field does not lose a whole event.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

const MAX_ID_BYTES: usize = 200;

/// A field that is `None` when it is missing or has an unexpected type.
///
/// Read its struct with [`wire`] and not from text, where a parser cannot go on after an error.
pub struct Tolerant<T>(pub Option<T>);

pub type Text = Tolerant<String>;

/// Reads a wire struct, which has `#[serde(default)]` and `Tolerant` fields.
pub fn wire<T: DeserializeOwned + Default>(payload: &Value) -> T {
    T::deserialize(payload).unwrap_or_default()
}

impl<T> Default for Tolerant<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Tolerant<T> {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        Ok(Self(T::deserialize(field).ok()))
    }
}

impl<T: Default> Tolerant<T> {
    pub fn or_default(self) -> T {
        self.0.unwrap_or_default()
    }
}

impl Text {
    /// Hosts send an empty string for what they do not have, so that counts as missing.
    pub fn get(self) -> Option<String> {
        self.0.filter(|text| !text.is_empty())
    }

    pub fn is(&self, expected: &str) -> bool {
        self.0.as_deref() == Some(expected)
    }

    /// This text, or `other` if this one is missing.
    pub fn or(self, other: Self) -> Self {
        Self(self.get().or(other.0))
    }

    /// The text, cut to a length that is safe to store as an id.
    pub fn id(self) -> Option<String> {
        let mut id = self.get()?;
        id.truncate(crate::text::head(&id, MAX_ID_BYTES).len());
        Some(id)
    }
}
