//! The files of instructions that a host puts into every session by itself.

use std::path::{Path, PathBuf};

use crate::config::Paths;
use crate::model::journal::Host;

/// Those that it would load in `folder`, whether they exist or not.
pub fn files(paths: &Paths, host: Host, folder: &Path, transcript: Option<&Path>) -> Vec<PathBuf> {
    let names: &[&str] = match host {
        Host::ClaudeCode => &["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"],
        Host::Gemini => &["GEMINI.md"],
        _ => &["AGENTS.md"],
    };
    let mut files = vec![super::agent(host).folder(paths).join(names[0])];
    for folder in folder.ancestors() {
        files.extend(names.iter().map(|name| folder.join(name)));
        // Only Claude Code looks above the repository.
        if folder == paths.user_home || (host != Host::ClaudeCode && folder.join(".git").exists()) {
            break;
        }
    }
    if host == Host::ClaudeCode {
        files.extend(transcript.map(|file| file.with_file_name("memory/MEMORY.md")));
    }
    files
}
