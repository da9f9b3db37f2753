//! A first look at a path, from which each importer tells whether the path is in its format.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::store::Foreign;
use crate::sys::{files, packed, tree};

const START_BYTES: u64 = 256 << 10;
const MAX_LISTED_FILES: usize = 5000;

/// How sure an importer is of a path. The surest importer reads it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// Many formats look like this, as any JSON does, or a folder with a README.
    Low,
    /// The path has the format's keys or files, which another format might hold too.
    Medium,
    /// The path has keys or files that other formats are unlikely to hold.
    High,
    /// The path has the format's own ending, signature, table or layout.
    Certain,
}

pub enum Sample<'a> {
    File {
        path: &'a Path,
        start: Start,
    },
    /// A SQLite file.
    Database(Foreign),
    /// `files` holds the first few thousand paths below the folder.
    Folder {
        path: &'a Path,
        files: Vec<PathBuf>,
    },
}

/// The first 256 KB of a file, as text.
pub struct Start(pub String);

impl Start {
    pub fn of(file: &Path) -> Result<Self> {
        let opened = packed::open(file).context("it cannot be opened")?;
        let mut bytes = Vec::new();
        files::decoded(opened).take(START_BYTES).read_to_end(&mut bytes)?;
        Ok(Self(String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The start of the first `.jsonl` file among these.
    pub fn of_first_jsonl(files: &[PathBuf]) -> Option<Self> {
        let is_jsonl =
            |file: &&PathBuf| packed::plain_path(file).extension().is_some_and(|ending| ending == "jsonl");
        let file = files.iter().find(is_jsonl)?;
        Self::of(file).ok()
    }

    pub fn has_json_key(&self, key: &str) -> bool {
        self.0.contains(&format!("\"{key}\":")) || self.0.contains(&format!("\"{key}\" :"))
    }

    pub fn looks_like_json(&self) -> bool {
        self.0.trim_start().starts_with(['{', '['])
    }
}

impl<'a> Sample<'a> {
    pub fn of(path: &'a Path) -> Result<Self> {
        if path.is_dir() {
            let files = tree::walk(path).take(MAX_LISTED_FILES).map(|entry| entry.into_path()).collect();
            return Ok(Self::Folder { path, files });
        }
        let start = Start::of(path)?;
        if !start.0.starts_with("SQLite format 3") {
            return Ok(Self::File { path, start });
        }
        let database = Foreign::open(path)?;
        // A first query makes a damaged database fail as damaged, rather than as an unknown format.
        database.has_table("")?;
        Ok(Self::Database(database))
    }

    pub fn has_table(&self, table: &str) -> bool {
        matches!(self, Self::Database(database) if database.has_table(table).unwrap_or(false))
    }
}
