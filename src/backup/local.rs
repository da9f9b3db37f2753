//! The snapshots in the workspace's folder. A file is judged by what it holds, since anyone may rename it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::beyond_limit;
use crate::config::Paths;
use crate::store::{Occasion, SnapshotContents, Taken};
use crate::sys::files;

pub struct Local {
    pub name: String,
    pub file: PathBuf,
    pub taken: Taken,
    /// This is `None` for a file that is named like a snapshot but cannot be read.
    pub contents: Option<SnapshotContents>,
}

impl Local {
    fn read(file: PathBuf) -> Option<Self> {
        let name = name_of(&file).filter(|_| file.is_file())?.to_owned();
        let contents = SnapshotContents::read(&file).ok();
        let taken = contents.as_ref().map(|contents| contents.taken).or_else(|| Taken::from_name(&name))?;
        Some(Self { name, file, taken, contents })
    }

    /// Tells whether this store made the file, and nobody has renamed or moved it since.
    fn is_own(&self, paths: &Paths, lineage: &str) -> bool {
        let Some(contents) = &self.contents else { return false };
        contents.lineage.as_ref().is_none_or(|own| own == lineage)
            && self.file == paths.snapshots().join(format!("{}.db", self.taken.name()))
            && !self.file.is_symlink()
    }
}

fn name_of(file: &Path) -> Option<&str> {
    file.file_name()?.to_str()?.strip_suffix(".db")
}

/// Lists the snapshots in the order in which they were taken.
pub fn list(paths: &Paths) -> Vec<Local> {
    let mut found: Vec<Local> = files::walk(&paths.snapshots()).into_iter().filter_map(Local::read).collect();
    found.sort_by(|a, b| (a.taken.at, &a.name).cmp(&(b.taken.at, &b.name)));
    found
}

/// Lists the files that have the name of a scheduled snapshot. It opens none, because a hook calls it.
pub fn scheduled_files(paths: &Paths) -> Vec<PathBuf> {
    let mut found = files::walk(&paths.snapshots());
    found.retain(|file| {
        let taken = name_of(file).and_then(Taken::from_name);
        taken.is_some_and(|taken| taken.occasion != Occasion::BeforeRestore)
    });
    found
}

pub fn delete_old(paths: &Paths, lineage: &str, new: Taken, keep: usize) -> Result<()> {
    let mut own = list(paths);
    own.retain(|snapshot| snapshot.is_own(paths, lineage));
    for old in beyond_limit(&own, |snapshot| snapshot.taken, new, keep) {
        files::remove_if_present(&old.file)?;
    }
    Ok(())
}
