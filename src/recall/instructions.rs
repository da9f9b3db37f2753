//! What a host has put into a session by itself, from files such as CLAUDE.md.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::model::Memory;
use crate::sys::files;
use crate::sys::git::Checkout;
use crate::text::published;

/// A note with fewer letters could occur in an instruction file by chance.
const MIN_QUOTED_LETTERS: usize = 16;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_IMPORTS: usize = 20;
/// This many files of a folder of rules are searched for published rules.
const MAX_FILES_OF_FOLDER: usize = 20;

#[derive(Default)]
pub struct Instructions {
    /// The letters of all that the host has loaded.
    letters: String,
    /// The files and the folders of rules that it has loaded.
    paths: Vec<PathBuf>,
    /// The same paths from the roots of their repositories. Only notes from a repository need them.
    names: std::cell::OnceCell<HashSet<PathBuf>>,
}

/// Keeps only the letters and digits, so that Markdown and line breaks do not hide a quote.
fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}

fn read(file: &Path) -> String {
    let is_readable = file.is_file() && files::size(file) <= MAX_FILE_BYTES;
    if is_readable { files::read_text(file).ok().flatten().unwrap_or_default() } else { String::new() }
}

impl Instructions {
    pub fn read(paths: &[PathBuf]) -> Self {
        let mut all = Self::default();
        for path in paths {
            match std::fs::metadata(path) {
                Ok(found) if found.is_dir() => all.add_folder(path),
                Ok(_) => all.add_file(path),
                Err(_) => {}
            }
        }
        all
    }

    fn add_file(&mut self, file: &Path) {
        let text = read(file);
        self.letters += &letters(&text);
        self.paths.push(file.to_owned());
        // A line such as "@AGENTS.md" has the host load that file too.
        for import in text.lines().filter_map(|line| line.strip_prefix('@')).take(MAX_IMPORTS) {
            let imported = file.with_file_name(import.trim());
            self.letters += &letters(&read(&imported));
            self.paths.push(imported);
        }
    }

    /// A host loads many of these files only for certain paths, so their text does not count as known. Only
    /// what the user has published there does.
    fn add_folder(&mut self, folder: &Path) {
        self.paths.push(folder.to_owned());
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_FILES_OF_FOLDER) {
            let text = read(&entry.path());
            if let Ok(Some(block)) = published::find(&text) {
                self.letters += &letters(&text[block]);
            }
        }
    }

    /// Whether the files have the memory's words.
    pub fn quote(&self, memory: &Memory) -> bool {
        if self.letters.is_empty() {
            return false;
        }
        let own = letters(&memory.text);
        if own.len() >= MIN_QUOTED_LETTERS {
            return self.letters.contains(&own);
        }
        self.letters.contains(&letters(&published::Entry::of(memory).line()))
    }

    /// Whether a note from a repository stands in one of the files. `home` is the user's home folder.
    pub fn have_file_of(&self, note: &Memory, home: &Path) -> bool {
        let name_of = |path: &PathBuf| {
            let path = files::resolve(path.parent()?).join(path.file_name()?);
            let top = Checkout::find(&path, home).map(|checkout| checkout.top);
            Some(path.strip_prefix(top.as_deref().or(path.parent())?).ok()?.to_owned())
        };
        let names = self.names.get_or_init(|| self.paths.iter().filter_map(name_of).collect());
        note.rule_files().map(Path::new).any(|file| {
            names.contains(file)
                || (note.always_applies() && file.ancestors().any(|folder| names.contains(folder)))
        })
    }
}
