//! The notes that were read from a repository's rules files and decision records.

use super::{Memory, Origin};

/// The `source` of such a note.
pub const SOURCE: &str = "repo";
/// This key of the metadata lists the files that state the note, from the repository's root.
pub const FILES: &str = "rule_files";
/// This key of the metadata marks a rule that its file gives to an agent only on request.
pub const ON_REQUEST: &str = "on_request";

/// The hosts keep their rules in these folders, which speak for the folder that holds them.
const HOST_FOLDERS: [&str; 3] = [".claude/", ".cursor/", ".github/"];

/// The folder to which a rules file applies. It ends with a slash, unless it is the root and so empty.
pub fn folder_of(file: &str) -> &str {
    let mut length = 0;
    for part in file.split_inclusive('/') {
        if !part.ends_with('/') || HOST_FOLDERS.contains(&part) {
            break;
        }
        length += part.len();
    }
    &file[..length]
}

impl Memory {
    /// Whether only the repository's files stand behind the memory. This ends once someone approves it or
    /// says the same. `IS_REPOSITORY_NOTE` in `store/repositories.rs` has the same rule in SQL.
    pub fn is_repository_note(&self) -> bool {
        self.provenance.source.as_deref() == Some(SOURCE) && self.trust() == Origin::Import
    }

    pub fn rule_files(&self) -> impl Iterator<Item = &str> {
        self.metadata_list(FILES)
    }

    /// Whether the note's file means it for every session, whichever files that works on.
    pub fn always_applies(&self) -> bool {
        self.annotations.paths.is_empty() && !self.metadata.contains_key(ON_REQUEST)
    }
}
