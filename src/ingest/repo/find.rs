//! Finds the rules files and the decision records of a repository.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::words;
use crate::sys::files;

/// Any folder may have these files.
const NAMES: [&str; 7] = [
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".cursorrules",
    ".github/copilot-instructions.md",
];
/// Any folder may have these folders of rules, whose files have these endings.
const FOLDERS: [(&str, &[&str]); 3] = [
    (".claude/rules", &[".md"]),
    (".cursor/rules", &[".mdc", ".md"]),
    (".github/instructions", &[".instructions.md"]),
];
const MAX_FILES: usize = 2000;
const MAX_FOLDERS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Rules,
    Decision,
}

pub struct Found {
    pub path: PathBuf,
    /// The path from the repository's root, with slashes.
    pub name: String,
    pub form: Form,
}

/// Whether a path is named as only a rules file is.
pub fn is_rules_file(path: &Path) -> bool {
    NAMES.iter().any(|name| path.ends_with(name)) || path.extension().is_some_and(|ending| ending == "mdc")
}

/// The folders that are neither hidden, ignored, vendored nor another repository.
fn own_folders(top: &Path) -> impl Iterator<Item = PathBuf> {
    let is_own = |entry: &ignore::DirEntry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && !words::is_in("vendored", &entry.file_name().to_string_lossy().to_lowercase())
            && !entry.path().join(".git").exists()
    };
    let walk = ignore::WalkBuilder::new(top).require_git(false).parents(false).filter_entry(is_own).build();
    walk.flatten().map(ignore::DirEntry::into_path)
}

/// adr-tools notes in `.adr-dir` where a project keeps its records.
fn chosen_decision_folder(top: &Path) -> Option<PathBuf> {
    let note = top.join(".adr-dir");
    if !note.is_file() || files::size(&note) > 4096 {
        return None;
    }
    Some(top.join(files::read_text(&note).ok()??.trim()))
}

fn is_decision_record(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let Some(stem) = name.strip_suffix(".md").or(name.strip_suffix(".markdown")) else { return false };
    let is_template =
        stem.split(|c: char| !c.is_alphabetic()).filter(|word| !["", "adr"].contains(word)).eq(["template"]);
    !is_template && !["readme", "index"].contains(&stem) && !is_rules_file(file)
}

/// Lists the files, those nearest to the root first and links after the others. A rules file counts even if
/// git ignores it, as it usually does CLAUDE.local.md.
pub fn all(top: &Path) -> Result<Vec<Found>> {
    let is_inside = |path: &Path| path.exists() && files::resolve(path).starts_with(top);
    let chosen = chosen_decision_folder(top);
    let mut found = Vec::new();
    for (count, folder) in own_folders(top).enumerate() {
        ensure!(
            count < MAX_FOLDERS,
            "it has over {MAX_FOLDERS} folders; list the generated ones in .gitignore or .ignore"
        );
        let mut paths = Vec::from(NAMES.map(|name| (folder.join(name), Form::Rules)));
        for (name, endings) in FOLDERS {
            let rules = folder.join(name);
            if is_inside(&rules) {
                let has_ending =
                    |file: &PathBuf| endings.iter().any(|ending| file.to_string_lossy().ends_with(ending));
                paths.extend(
                    files::walk(&rules).into_iter().filter(has_ending).map(|file| (file, Form::Rules)),
                );
            }
        }
        let mut parts = folder.strip_prefix(top)?.iter();
        if chosen.as_ref() == Some(&folder)
            || parts.any(|part| words::is_in("decision-folders", &part.to_string_lossy().to_lowercase()))
        {
            let entries =
                std::fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
            paths.extend(entries.filter(|file| is_decision_record(file)).map(|file| (file, Form::Decision)));
        }
        for (path, form) in paths {
            if path.is_file() && is_inside(&path) {
                found.push(Found { name: files::slashed(path.strip_prefix(top)?), path, form });
            }
        }
        ensure!(
            found.len() <= MAX_FILES,
            "it has over {MAX_FILES} rules files and decision records; list some of their folders in .ignore"
        );
    }
    found.sort_by_cached_key(|file| {
        (file.form, file.name.matches('/').count(), file.path.is_symlink(), file.name.clone())
    });
    Ok(found)
}
