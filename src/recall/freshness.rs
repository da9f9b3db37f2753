//! Ties a note to the files that it names, and tells when they have since changed a lot, moved or gone.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use crate::engine::Place;
use crate::graph::entities;
use crate::model::{Memory, stable_hash};
use crate::sys::git::Checkout;

/// The key of a memory's metadata under which its ties are stored.
pub const KEY: &str = "file_states";
/// A stale memory keeps this share of its score.
pub const STALE_SHARE: f32 = 0.6;
const MAX_FILES: usize = 20;
const MAX_READ_BYTES: u64 = 256 << 10;
const SKETCH_SIZE: usize = 32;
/// A file has changed a lot when its two versions share less than this of their lines.
const MIN_SHARED: f32 = 0.4;

/// The state that a file had when a note about it was written.
#[derive(Serialize, Deserialize)]
pub struct Tie {
    /// The file's path from the project's root.
    pub path: String,
    /// The id of the file's blob in git's index, by which the file is found after a move.
    blob: Option<String>,
    /// The smallest hashes of the file's lines, from which the share of common lines can be estimated.
    lines: BTreeSet<u32>,
}

fn sketch(file: &Path) -> Option<BTreeSet<u32>> {
    if !file.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    std::fs::File::open(file).ok()?.take(MAX_READ_BYTES).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().map(str::trim).filter(|line| line.len() > 2);
    let hash = |line: &str| (stable_hash(line).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as u32;
    let mut hashes: Vec<u32> = lines.map(hash).collect();
    hashes.sort_unstable();
    hashes.dedup();
    Some(hashes.into_iter().take(SKETCH_SIZE).collect())
}

fn has_changed_a_lot(old: &BTreeSet<u32>, new: &BTreeSet<u32>) -> bool {
    let sample: Vec<_> = old.union(new).take(SKETCH_SIZE).collect();
    let shared = sample.iter().filter(|hash| old.contains(hash) && new.contains(hash)).count();
    (shared as f32) < MIN_SHARED * sample.len() as f32
}

fn is_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// Reads a memory's ties, leaving out any whose path leads outside the project.
pub fn ties(memory: &Memory) -> Vec<Tie> {
    let ties = memory.metadata.get(KEY).and_then(|ties| Vec::<Tie>::deserialize(ties).ok());
    ties.unwrap_or_default().into_iter().filter(|tie| is_inside(&tie.path)).take(MAX_FILES).collect()
}

/// Ties a note to the present state of `given` and of the files that its text names.
pub fn tied(mut memory: Memory, place: &Place, given: &[String]) -> Memory {
    let names: Vec<&str> =
        given.iter().map(String::as_str).chain(entities::files(&memory.text)).take(MAX_FILES).collect();
    if names.is_empty() || memory.kind.is_bulk() || memory.project.is_none() || !place.top.is_absolute() {
        return memory;
    }
    let tracked = Checkout::at(&place.top).map(|checkout| checkout.tracked()).unwrap_or_default();
    let mut ties: Vec<Tie> = Vec::new();
    for name in names {
        let whole = crate::sys::files::resolve(&place.top.join(name));
        let Ok(relative) = whole.strip_prefix(&place.top).map(crate::sys::files::slashed) else {
            continue;
        };
        let ending = format!("/{relative}");
        let mut fitting = tracked.iter().filter(|(path, _)| path.ends_with(&ending));
        let path = match (fitting.next(), fitting.next()) {
            (Some((only, _)), None) if !whole.exists() => only.clone(),
            _ => relative,
        };
        let blob = tracked.iter().find(|(known, _)| *known == path).map(|(_, blob)| blob.to_string());
        if let Some(lines) = sketch(&place.top.join(&path))
            && ties.iter().all(|tie| tie.path != path)
        {
            ties.push(Tie { path, blob, lines });
        }
    }
    if !ties.is_empty() {
        memory.metadata.insert(KEY.to_owned(), serde_json::json!(ties));
    }
    memory
}

fn new_path(tie: &Tie, top: &Path) -> Option<String> {
    let tracked = Checkout::at(top)?.tracked();
    let name = Path::new(&tie.path).file_name();
    let is_alike =
        |path: &str| sketch(&top.join(path)).is_some_and(|lines| !has_changed_a_lot(&tie.lines, &lines));
    let kin = tracked.into_iter().filter(|(path, blob)| {
        Path::new(path).file_name() == name || tie.blob.as_deref().is_some_and(|old| blob == old)
    });
    kin.map(|(path, _)| path).take(20).find(|path| is_alike(path))
}

/// Lists each file that a memory is tied to, with what has become of it, or `None` if it has hardly changed.
pub fn changes(memory: &Memory, place: &Place) -> Vec<(String, Option<String>)> {
    let change = |tie: &Tie| match sketch(&place.top.join(&tie.path)) {
        Some(lines) => has_changed_a_lot(&tie.lines, &lines).then(|| "has changed a lot".to_owned()),
        None => Some(
            new_path(tie, &place.top).map_or("is gone".to_owned(), |path| format!("has moved to {path}")),
        ),
    };
    if memory.project != place.project_id() || !place.top.is_absolute() {
        return Vec::new();
    }
    ties(memory).iter().map(|tie| (tie.path.clone(), change(tie))).collect()
}

/// Says why a memory may be stale, as in "src/pay.rs is gone". Returns `None` for a fresh memory.
pub fn staleness(memory: &Memory, place: &Place) -> Option<String> {
    let changed: Vec<_> = changes(memory, place)
        .into_iter()
        .filter_map(|(path, change)| Some(format!("{path} {}", change?)))
        .take(3)
        .collect();
    (!changed.is_empty()).then(|| changed.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewrite_is_a_big_change_and_a_few_edits_are_not() {
        let folder = tempfile::tempdir().unwrap();
        let of_lines = |numbers: std::ops::Range<u32>| {
            let file = folder.path().join("a.rs");
            std::fs::write(&file, numbers.map(|n| format!("let x{n} = {n};\n")).collect::<String>()).unwrap();
            sketch(&file).unwrap()
        };
        let old = of_lines(0..200);
        assert!(!has_changed_a_lot(&old, &of_lines(10..210)));
        assert!(has_changed_a_lot(&old, &of_lines(190..390)));
        assert!(sketch(folder.path()).is_none());
    }
}
