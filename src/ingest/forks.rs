//! Sees to it that a turn which several transcripts repeat is stored once. The first file to tell a turn
//! claims it, and originals are read before their forks.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::hosts::transcript::{Setting, Transcript};
use crate::model::journal::Host;
use crate::model::stable_hash;
use crate::store::Store;

/// Under this source the store keeps the claims, by the hash of each turn's mark.
const CLAIMS: &str = "transcript turns";
/// So much of a file's start shows whether it is a fork.
const START_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Telling {
    First,
    /// This is the original of a turn that is known from a copy. It has the true date, but teaches nothing new.
    Original,
    Repeat,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Claim {
    /// The hash of the file's name.
    file: u64,
    /// If the file has only a copy, this is the hash of the session and the name that the turn was stored under.
    copied_as: Option<u64>,
}

/// The claims of the running import, which its threads share.
#[derive(Default)]
pub struct Told(Mutex<HashMap<String, Claim>>);

impl Told {
    /// Claims the turn that has just begun in a file. A new claim is added to `claims`.
    pub fn claim(
        &self,
        store: &Store,
        file: &str,
        setting: &Setting,
        claims: &mut Vec<(String, Claim)>,
    ) -> Result<Telling> {
        let Some(mark) = &setting.turn_mark else { return Ok(Telling::First) };
        let key = format!("{:016x}", stable_hash(mark));
        let stored_as =
            stable_hash(&format!("{} {}", setting.session, setting.turn.as_deref().unwrap_or_default()));
        let claim = Claim { file: stable_hash(file), copied_as: setting.is_copy.then_some(stored_as) };
        let stored: Option<Claim> =
            store.source_part(CLAIMS, &key)?.and_then(|claim| serde_json::from_str(&claim).ok());
        let mut running = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let can_replace_copy = !setting.is_copy && setting.turn.is_some();
        let telling = match running.get(&key).or(stored.as_ref()) {
            None => Telling::First,
            Some(earlier) if earlier.file == claim.file => return Ok(Telling::First),
            Some(earlier) if can_replace_copy && earlier.copied_as == Some(stored_as) => Telling::Original,
            Some(_) => return Ok(Telling::Repeat),
        };
        running.insert(key.clone(), claim.clone());
        claims.push((key, claim));
        Ok(telling)
    }
}

pub fn keep_claims(store: &Store, claims: &[(String, Claim)]) -> Result<()> {
    for (key, claim) in claims {
        store.set_source_part(CLAIMS, key, Some(&serde_json::to_string(claim)?))?;
    }
    Ok(())
}

fn first_setting(host: Host, file: &Path) -> Option<Setting> {
    let mut transcript = Transcript::open_ends(host, file, START_BYTES).ok()?;
    transcript.next().map(|_| transcript.setting)
}

/// Divides files into rounds, each of which must be done before the next. Sessions in removed folders wait
/// for the others, which make their repositories known. Forks come last.
pub fn rounds(host: Host, files: &[PathBuf], is_unchanged: impl Fn(&Path) -> bool) -> [Vec<&PathBuf>; 3] {
    let (mut originals, mut in_removed, mut forks) = (Vec::new(), Vec::new(), Vec::new());
    // A fork may have no sign of being one, except that its file is younger than its parent's.
    let mut by_age: Vec<&PathBuf> = files.iter().collect();
    by_age
        .sort_by_cached_key(|file| file.metadata().and_then(|meta| meta.created().or(meta.modified())).ok());
    let mut first_turns = HashSet::new();
    for file in by_age {
        let first = if is_unchanged(file) { None } else { first_setting(host, file) };
        let Some(Setting { is_copy, turn_mark, folder, .. }) = first else {
            originals.push(file);
            continue;
        };
        if is_copy || turn_mark.is_some_and(|mark| !first_turns.insert(stable_hash(&mark))) {
            forks.push(file);
        } else if folder.exists() {
            originals.push(file);
        } else {
            in_removed.push(file);
        }
    }
    originals.sort();
    [originals, in_removed, forks]
}
