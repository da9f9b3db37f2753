//! The files of instructions that a host puts into every session by itself.

use std::path::{Path, PathBuf};

use super::table::ClaudeFallback;
use crate::config::Paths;
use crate::model::journal::Host;

pub struct Loaded {
    /// The host looks for these in the working folder and above. It reads the first in its own folder too.
    /// A name may be that of a folder of rules.
    pub names: &'static [&'static str],
    pub looks_above_repository: bool,
    /// A further file, relative to the folder of the session's transcript.
    pub beside_transcript: Option<&'static str>,
}

impl Loaded {
    pub const AGENTS_MD: Self =
        Self { names: &["AGENTS.md"], looks_above_repository: false, beside_transcript: None };
}

/// The files that the host would load in `folder`, whether they exist or not.
pub fn files(paths: &Paths, host: Host, folder: &Path, transcript: Option<&Path>) -> Vec<PathBuf> {
    let agent = super::agent(host);
    let loaded = &agent.loaded;
    let mut files = Vec::from_iter(loaded.names.first().map(|name| agent.folder(paths).join(name)));
    for folder in folder.ancestors() {
        files.extend(loaded.names.iter().map(|name| folder.join(name)));
        if agent.claude_fallback != ClaudeFallback::None && !folder.join("AGENTS.md").exists() {
            files.push(folder.join("CLAUDE.md"));
        }
        if folder == paths.user_home || (!loaded.looks_above_repository && folder.join(".git").exists()) {
            break;
        }
    }
    if let Some(name) = loaded.beside_transcript
        && let Some(transcript) = transcript
    {
        files.push(transcript.with_file_name(name));
    }
    files
}
