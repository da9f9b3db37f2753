//! Which memories are kept from a team. Sync asks here, and `store/fence.rs` has the same rules in SQL.

use super::{Memory, Origin};

/// These tags keep a memory from being shared with a team.
pub const PERSONAL_TAGS: [&str; 2] = ["private", "preference"];
/// The `source` of what was stored through the team server. Its `author` is the token's name.
pub const SERVER: &str = "server";

impl Memory {
    /// Whether the memory is about the user, or is marked as theirs alone.
    pub fn is_personal(&self) -> bool {
        self.keyed.as_ref().is_some_and(|keyed| keyed.key().starts_with("user."))
            || self.tags.iter().any(|tag| super::memory::is_personal_tag(tag))
            || self.metadata_text("category") == Some("preferences")
    }

    fn came_by_server(&self) -> bool {
        self.provenance.source.as_deref() == Some(SERVER)
    }

    /// Whether the team server keeps the memory from every token but the one that wrote it.
    pub fn is_withheld(&self) -> bool {
        // Everyone reads a repository's files in their own checkout, and some of those files are personal.
        self.draft
            || self.is_personal()
            || self.is_repository_note()
            || (self.is_record_of_session() && !self.came_by_server())
    }

    /// The token whose words these are. Once the user has reworded or approved them, they are the user's.
    pub fn token(&self) -> Option<&str> {
        self.provenance.author.as_deref().filter(|_| self.came_by_server() && self.origin != Origin::User)
    }

    /// Whether a token wrote this memory and cannot see `other`. No chore may then merge or chain the two,
    /// since that would let the token change `other`, or learn of it.
    pub fn is_blind_to(&self, other: &Self) -> bool {
        self.token().is_some() && other.is_withheld() && self.token() != other.token()
    }
}
