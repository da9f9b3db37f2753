//! Plain data that every other layer shares.

pub mod annotations;
pub mod conversation;
pub mod edits;
pub mod fields;
pub mod given;
pub mod journal;
pub mod ledger;
pub mod line;
pub mod memory;
pub mod privacy;
mod refusal;
pub mod repository;
pub mod time;
pub mod turn_line;

pub use annotations::Annotations;
pub use ledger::Ledger;
pub use memory::{Goal, GoalStatus, Keyed, Kind, Memory, Origin, Provenance, Scope};
pub use refusal::Refusal;
pub use time::Time;

/// Declares an enum whose variants are stored, parsed and printed by the same names.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident $what:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_meta])* $variant,)+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }
        }

        impl std::str::FromStr for $name {
            type Err = anyhow::Error;

            fn from_str(text: &str) -> anyhow::Result<Self> {
                let plain = |name: &str| name.trim().replace(['-', ' '], "_").to_lowercase();
                let exact = Self::ALL.iter().find(|item| item.name() == text);
                let loose = || Self::ALL.iter().find(|item| plain(item.name()) == plain(text));
                exact.or_else(loose).copied().ok_or_else(|| {
                    anyhow::anyhow!("unknown {} {text:?}: use {}", $what, [$($text),+].join(", "))
                })
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.pad(self.name())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(self.name())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use named_enum;

pub fn new_ulid() -> String {
    ulid::Ulid::generate().to_string()
}

/// FNV-1a. Its values are stored, so it must never change.
pub fn stable_hash(text: &str) -> u64 {
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
