//! Private folders, atomic writes, and text as people save it.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::model::Time;

/// The name of a file that is still being written starts with this prefix.
pub const DRAFT: &str = ".pmb-";
/// The limit for a settings file. Claude Code's own can grow to tens of megabytes.
const MAX_TEXT_BYTES: u64 = 256 << 20;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Opens a file to read and write, creating it and its folder for the owner alone.
pub fn open_private(path: &Path) -> io::Result<File> {
    open_with(path, OpenOptions::new().write(true))
}

pub fn append_private(path: &Path) -> io::Result<File> {
    open_with(path, OpenOptions::new().append(true))
}

fn open_with(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    options.read(true).create(true).open(path).or_else(|error| match path.parent() {
        Some(folder) if error.kind() == io::ErrorKind::NotFound => {
            create_private_dir(folder)?;
            options.open(path)
        }
        _ => Err(error),
    })
}

pub fn touch(path: &Path) -> io::Result<()> {
    open_private(path)?.set_modified(std::time::SystemTime::now())
}

pub fn modified(path: &Path) -> Option<Time> {
    let moment = fs::metadata(path).and_then(|meta| meta.modified()).ok()?;
    jiff::Timestamp::try_from(moment).ok().map(Time::from)
}

/// How long ago a file was written, by the clock of its own disk. A network share's may be days from this machine's.
pub fn age(path: &Path) -> Option<Duration> {
    let written = fs::metadata(path).and_then(|meta| meta.modified()).ok()?;
    let new_file = tempfile::tempfile_in(path.parent()?).ok()?;
    let now = new_file.metadata().and_then(|meta| meta.modified()).ok()?;
    now.duration_since(written).ok()
}

/// Replaces a file in one step. A link is followed and an existing file's mode is kept.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let target = resolve(path);
        let folder = target.parent().context("it has no parent folder")?;
        create_private_dir(folder)?;
        // A file that `tempfile` opens itself is marked as temporary on Windows, and a rename keeps that mark.
        let create = |draft: &Path| open_with(draft, OpenOptions::new().write(true).create_new(true));
        let mut draft = tempfile::Builder::new().prefix(DRAFT).make_in(folder, create)?;
        fill(draft.as_file_mut())?;
        if let Ok(meta) = fs::metadata(&target) {
            draft.as_file().set_permissions(meta.permissions())?;
        }
        draft.as_file().sync_all()?;
        // Unlike `persist`, this also replaces a file that is open on Windows.
        fs::rename(draft.path(), &target)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |file| Ok(file.write_all(bytes)?))
}

pub fn remove_if_present(path: &Path) -> Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match removed {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}

/// Removes a file that readers may have mapped. Windows may keep its name taken until they are done, so there
/// it gets another name first.
pub fn remove_mapped(path: &Path) -> Result<()> {
    if cfg!(windows) {
        let aside = path.with_file_name(format!("{DRAFT}{}", crate::model::new_ulid()));
        if fs::rename(path, &aside).is_ok() {
            return remove_if_present(&aside);
        }
    }
    remove_if_present(path)
}

/// Replaces a file that readers may have mapped. Windows may refuse that, so there the file is missing meanwhile.
pub fn replace_mapped(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    if cfg!(windows) {
        remove_mapped(path)?;
    }
    replace(path, fill)
}

/// Removes the drafts that killed processes have left in a folder. Nobody else may be writing there.
pub fn remove_drafts(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(DRAFT) {
            // On Windows, this may be a removed file that a reader still has mapped.
            let removed = remove_if_present(&entry.path());
            if !cfg!(windows) {
                removed?;
            }
        }
    }
    Ok(())
}

/// An absolute path without `..`, and without links as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => resolve(parent).join(name),
            // The path ends in `..`, after a folder that an earlier command of the same line may make.
            (Some(parent), None) => {
                let mut folder = resolve(parent);
                folder.pop();
                folder
            }
            _ => path,
        }
    })
}

/// A relative path as git writes it.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Turns UTF-16 with a byte order mark into UTF-8, and drops the mark.
pub fn decoded(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// The text of a settings file, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let read = |file: File| -> Result<String> {
        ensure!(file.metadata()?.len() <= MAX_TEXT_BYTES, "it is larger than 256 MB");
        io::read_to_string(decoded(file)).context("it must be a UTF-8 or UTF-16 text file")
    };
    match File::open(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        opened => {
            let text = opened.map_err(Into::into).and_then(read);
            Ok(Some(text.with_context(|| format!("cannot read {}", path.display()))?))
        }
    }
}

/// Maps a file into memory, read-only. No type can stop another process from changing the file, so callers
/// must keep to these terms:
///
/// - Nobody may shorten the file, because reading past its new end raises SIGBUS. pmb replaces, removes or
///   extends its own models and indexes, and agents only append to their transcripts. Any other file, such
///   as a SQLite database or its WAL, must be read as a stream.
/// - The bytes may change while they are mapped: `index::vector_writer` overwrites slots and vectors in
///   place. A reader of such a file must treat it as plain numbers, and check each offset where it uses it.
pub fn map(path: &Path) -> io::Result<memmap2::Mmap> {
    // SAFETY: under the terms above, every mapped byte stays readable. A write in place does break Rust's
    // rule that borrowed bytes never change. pmb accepts that for the vectors alone, where every bit pattern
    // is valid and a torn read gives one wrong score.
    unsafe { memmap2::Mmap::map(&File::open(path)?) }
}

/// Every file below a folder.
pub fn walk(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.flat_map(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => walk(&entry.path()),
        _ => vec![entry.path()],
    });
    files.collect()
}

pub fn size(path: &Path) -> u64 {
    match fs::metadata(path) {
        Ok(meta) if meta.is_dir() => walk(path).iter().map(|file| size(file)).sum(),
        Ok(meta) => meta.len(),
        Err(_) => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_leads_back_out_of_folders_that_do_not_exist() {
        let folder = tempfile::tempdir().unwrap();
        let top = resolve(folder.path());
        assert_eq!(resolve(&top.join("new/inner/../../notes.txt")), top.join("notes.txt"));
        assert_eq!(resolve(&top.join("new/../..")), top.parent().unwrap());
    }
}
