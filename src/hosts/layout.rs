//! Remembers the spacing and the empty brackets that our edits disturb, so that disconnecting gives
//! back the very bytes. The record holds none of the file's words, which may be secrets.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{DiffTag, TextDiff};

use crate::config::Paths;
use crate::model::stable_hash;
use crate::sys::files;

/// How to get from a file as we left it to the file as we first found it.
#[derive(Serialize, Deserialize)]
struct Record {
    hash: u64,
    /// A range of characters, and what stood there.
    changes: Vec<(usize, usize, String)>,
    existed: bool,
    /// How many of the folders above it we made.
    new_folders: usize,
}

pub struct Original {
    pub text: String,
    pub existed: bool,
    pub new_folders: usize,
}

fn record_file(paths: &Paths, file: &Path) -> PathBuf {
    paths.home.join(".layouts").join(format!("{:016x}.json", stable_hash(&file.to_string_lossy())))
}

/// The file before our first edit, if nobody else has changed it since; or else the file as it is `now`.
pub fn original(paths: &Paths, file: &Path, now: &str) -> Original {
    let record = std::fs::read(record_file(paths, file))
        .ok()
        .and_then(|bytes| serde_json::from_slice::<Record>(&bytes).ok());
    let restored = record.filter(|record| record.hash == stable_hash(now)).and_then(|record| {
        let mut text: Vec<char> = now.chars().collect();
        for (start, end, old) in record.changes.iter().rev() {
            text.get(*start..*end)?;
            text.splice(*start..*end, old.chars());
        }
        Some(Original {
            text: text.into_iter().collect(),
            existed: record.existed,
            new_folders: record.new_folders,
        })
    });
    restored.unwrap_or_else(|| {
        let new_folders = file.ancestors().skip(1).take_while(|folder| !folder.exists()).count();
        Original { text: now.to_owned(), existed: file.exists(), new_folders }
    })
}

/// Without a record, disconnecting still keeps every comment and entry.
pub fn remember(paths: &Paths, file: &Path, original: &Original, now: &str) {
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_chars(now, &original.text);
    let old: Vec<char> = original.text.chars().collect();
    let changes = diff.ops().iter().map(|op| op.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
    let changes: Vec<(_, _, String)> =
        changes.map(|(_, place, source)| (place.start, place.end, old[source].iter().collect())).collect();
    let is_wordless = changes.iter().all(|(.., old)| !old.contains(char::is_alphanumeric));
    let record = Record {
        hash: stable_hash(now),
        changes,
        existed: original.existed,
        new_folders: original.new_folders,
    };
    let _ = match serde_json::to_vec(&record) {
        Ok(bytes) if is_wordless && now != original.text => {
            files::write_atomic(&record_file(paths, file), &bytes)
        }
        _ => files::remove_if_present(&record_file(paths, file)),
    };
}
