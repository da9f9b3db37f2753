//! A planned change to one of the user's files.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::sys::files;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Edit {
    pub path: PathBuf,
    /// Empty for a file that does not exist.
    before: String,
    pub after: String,
}

impl Edit {
    /// `change` sees and returns plain line feeds; a file that has CRLF keeps it.
    pub fn plan(path: PathBuf, change: impl FnOnce(&str) -> Result<String>) -> Result<Self> {
        let before = files::read_text(&path)?.unwrap_or_default();
        let is_crlf =
            before.contains("\r\n") && before.matches("\r\n").count() == before.matches('\n').count();
        let plain = if is_crlf { before.replace("\r\n", "\n") } else { before.clone() };
        let after = change(&plain)
            .with_context(|| format!("left {} alone; mend it and run this again", path.display()))?;
        Ok(Self { after: if is_crlf { after.replace('\n', "\r\n") } else { after }, path, before })
    }

    pub fn changes_anything(&self) -> bool {
        self.before != self.after
    }

    pub fn diff(&self) -> String {
        let name = self.path.display().to_string();
        similar::TextDiff::from_lines(&self.before, &self.after)
            .unified_diff()
            .header(&name, &name)
            .to_string()
    }

    /// A file with nothing left in it is removed, unless it is a link.
    pub fn apply(&self) -> Result<()> {
        let now = files::read_text(&self.path)?.unwrap_or_default();
        ensure!(now == self.before, "{} changed just now; run this again", self.path.display());
        if self.after.is_empty() && !self.path.is_symlink() {
            return files::remove_if_present(&self.path);
        }
        let utf16 = |bytes: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{}", self.after).encode_utf16().flat_map(bytes).collect()
        };
        let bytes: Vec<u8> = match std::fs::read(&self.path).unwrap_or_default().as_slice() {
            [0xff, 0xfe, ..] => utf16(u16::to_le_bytes),
            [0xfe, 0xff, ..] => utf16(u16::to_be_bytes),
            old if old.starts_with(UTF8_MARK) => [UTF8_MARK, self.after.as_bytes()].concat(),
            _ => self.after.clone().into_bytes(),
        };
        files::write_atomic(&self.path, &bytes)
    }
}
