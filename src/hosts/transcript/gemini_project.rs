//! Finds the project folder of a session of Gemini CLI, whose file has only a hash of that folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::hosts::json;
use crate::model::hex;
use crate::sys::files;

/// A session that names its folder at all does so early.
const MAX_SEARCHED_RECORDS: usize = 2000;
const MAX_PATH_BYTES: usize = 4096;

/// `file` is `tmp/NAME/chats/session-….jsonl` in Gemini's folder, unless it was copied. `records` are its lines.
pub fn folder(file: &Path, hash: &str, records: impl Iterator<Item = Value>) -> Option<PathBuf> {
    let above = |levels: usize| file.ancestors().nth(levels).unwrap_or(file);
    if let Ok(Some(marked)) = files::read_text(&above(2).join(".project_root"))
        && Path::new(marked.trim()).is_absolute()
    {
        return Some(marked.trim().into());
    }
    let mut search = Search { hash, tried: HashSet::new() };
    let registry = json::read_file(&above(4).join("projects.json")).unwrap_or_default();
    for (folder, name) in registry["projects"].as_object().into_iter().flatten() {
        if name.as_str().is_some_and(|name| above(2).ends_with(name)) || search.has_hash(Path::new(folder)) {
            return Some(folder.into());
        }
    }
    let here = std::env::current_dir().ok().and_then(|here| search.above(&here));
    here.or_else(|| records.take(MAX_SEARCHED_RECORDS).find_map(|record| search.within(&record)))
}

/// Older versions noted the folder nowhere, so the paths that the session mentions are tried against the hash.
struct Search<'a> {
    hash: &'a str,
    tried: HashSet<PathBuf>,
}

impl Search<'_> {
    fn has_hash(&mut self, folder: &Path) -> bool {
        self.tried.insert(folder.to_owned())
            && hex(&Sha256::digest(folder.to_string_lossy().as_bytes())) == self.hash
    }

    fn above(&mut self, path: &Path) -> Option<PathBuf> {
        path.ancestors().find(|folder| self.has_hash(folder)).map(Path::to_owned)
    }

    fn within(&mut self, value: &Value) -> Option<PathBuf> {
        match value {
            Value::String(text) => {
                let lines = text.lines().filter(|line| line.len() <= MAX_PATH_BYTES);
                let items = lines.map(|line| Path::new(line.trim_start_matches([' ', '-'])));
                items.filter(|path| path.is_absolute()).find_map(|path| self.above(path))
            }
            Value::Array(items) => items.iter().find_map(|item| self.within(item)),
            Value::Object(fields) => fields.values().find_map(|field| self.within(field)),
            _ => None,
        }
    }
}
