//! The snapshots on a personal remote, each in encrypted pieces.
//!
//! A piece is sealed together with its name, so a renamed one does not open and is no snapshot any more.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::beyond_limit;
use crate::config::Paths;
use crate::model::stable_hash;
use crate::store::Taken;
use crate::sync::Remote;
use crate::sys::{files, stamp};

const FOLDER: &str = "snapshots";
const PIECE_BYTES: u64 = 16 << 20;
/// A snapshot's last piece is written last, and has this ending.
const LAST: &str = ".last";

pub struct Uploaded {
    pub taken: Taken,
    /// The mark of the device that uploaded it. A device deletes only its own snapshots.
    device: u32,
    pieces: u64,
}

impl Uploaded {
    pub fn name(&self) -> String {
        format!("{}-{:08x}", self.taken.name(), self.device)
    }

    fn piece(&self, number: u64) -> String {
        let ending = if number == self.pieces { LAST } else { "" };
        format!("{FOLDER}/{}_{number:06}{ending}", self.name())
    }

    /// Returns `None` for any object but a last piece with the very name that pmb gives it.
    fn from_last_piece(object: &str) -> Option<Self> {
        let inside = object.strip_prefix(FOLDER)?.strip_prefix('/')?.strip_suffix(LAST)?;
        let (name, pieces) = inside.rsplit_once('_').filter(|(_, pieces)| pieces.len() == 6)?;
        let (taken, device) = name.rsplit_once('-')?;
        let snapshot = Self {
            taken: Taken::from_name(taken)?,
            device: u32::from_str_radix(device, 16).ok()?,
            pieces: pieces.parse().ok()?,
        };
        (snapshot.piece(snapshot.pieces) == object).then_some(snapshot)
    }

    pub fn download(&self, remote: &Remote, file: &mut impl Write) -> Result<()> {
        for piece in (1..=self.pieces).map(|number| self.piece(number)) {
            let plain = remote.objects.get(&piece)?.and_then(|sealed| remote.key.open(&piece, &sealed));
            let failed = || format!("{piece} is missing, damaged or renamed; try an older snapshot");
            file.write_all(&plain.with_context(failed)?)?;
        }
        Ok(())
    }
}

fn this_device(paths: &Paths) -> u32 {
    let created = std::fs::metadata(&paths.workspace).and_then(|meta| meta.created()).ok();
    (stable_hash(&format!("{} {}", paths.workspace.display(), stamp::of_time(created))) >> 32) as u32
}

/// Lists the snapshots of all devices in the order in which they were taken.
pub fn list(remote: &Remote) -> Result<Vec<Uploaded>> {
    let objects = remote.objects.list(FOLDER)?;
    let mut found: Vec<_> = objects.iter().filter_map(|object| Uploaded::from_last_piece(object)).collect();
    found.sort_by_key(|snapshot| (snapshot.taken.at, snapshot.device));
    Ok(found)
}

pub fn upload(paths: &Paths, remote: &Remote, file: &Path, taken: Taken) -> Result<Uploaded> {
    let mut reader = std::fs::File::open(file)?;
    let pieces = files::size(file).div_ceil(PIECE_BYTES);
    let snapshot = Uploaded { taken, device: this_device(paths), pieces };
    for piece in (1..=pieces).map(|number| snapshot.piece(number)) {
        let mut bytes = Vec::new();
        (&mut reader).take(PIECE_BYTES).read_to_end(&mut bytes)?;
        remote.objects.put(&piece, &remote.key.seal(&piece, &bytes)?)?;
    }
    Ok(snapshot)
}

pub fn delete_old(remote: &Remote, new: &Uploaded, keep: usize) -> Result<()> {
    let mut own = list(remote)?;
    own.retain(|snapshot| snapshot.device == new.device);
    for old in beyond_limit(&own, |snapshot| snapshot.taken, new.taken, keep) {
        // An object that does not open was put there, or renamed, by someone else.
        let last = old.piece(old.pieces);
        if remote.objects.get(&last)?.and_then(|sealed| remote.key.open(&last, &sealed)).is_none() {
            continue;
        }
        // The last piece goes first, so that a half-deleted snapshot is no longer listed.
        for number in (1..=old.pieces).rev() {
            remote.objects.delete(&old.piece(number))?;
        }
    }
    Ok(())
}
