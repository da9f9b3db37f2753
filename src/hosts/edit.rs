//! A planned change to one of the user's files.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::layout;
use crate::config::Paths;
use crate::sys::files;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Edit {
    pub path: PathBuf,
    /// Empty for a file that does not exist.
    pub(super) before: String,
    pub after: String,
}

impl Edit {
    pub fn open(path: PathBuf) -> Result<Self> {
        // Messages name the path, so it gets only the system's own separators.
        let path: PathBuf = path.components().collect();
        let before = files::read_text(&path)?.unwrap_or_default();
        Ok(Self { after: before.clone(), path, before })
    }

    /// `change` sees and returns plain line feeds; a file that has CRLF keeps it.
    pub fn then(self, change: impl FnOnce(&str) -> Result<String>) -> Result<Self> {
        let is_crlf = self.before.contains("\r\n")
            && self.before.matches("\r\n").count() == self.before.matches('\n').count();
        let plain = if is_crlf { self.after.replace("\r\n", "\n") } else { self.after };
        let after = change(&plain)
            .with_context(|| format!("left {} alone; mend it and run this again", self.path.display()))?;
        Ok(Self { after: if is_crlf { after.replace('\n', "\r\n") } else { after }, ..self })
    }

    pub fn replaces_pmb_ai(&self) -> bool {
        super::servers::is_pmb_ais(&self.before) && !super::servers::is_pmb_ais(&self.after)
    }

    /// Hooks that were there already get another workspace.
    pub fn moves_hooks(&self) -> bool {
        let workspace = |text: &str| {
            let hook = text.lines().find(|line| line.contains(" hook ") && line.contains("--host"))?;
            Some(hook.split([' ', '"']).skip_while(|word| *word != "--workspace").nth(1).map(str::to_owned))
        };
        workspace(&self.before).zip(workspace(&self.after)).is_some_and(|(before, after)| before != after)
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

    /// Once all that pmb added is gone again, the file is as it first was, or is not there.
    pub fn apply(&self, paths: &Paths) -> Result<()> {
        let original = layout::original(paths, &self.path, &self.before);
        let mentions = |text: &str| text.to_lowercase().matches("pmb").count();
        let is_all_out = mentions(&self.after) < mentions(&self.before)
            && mentions(&self.after) == mentions(&original.text);
        let after = if is_all_out { &original.text } else { &self.after };
        if after.is_empty() && !self.path.is_symlink() && !(is_all_out && original.existed) {
            files::remove_if_present(&self.path)?;
            layout::remove_new_folders(paths, &self.path, original.new_folders);
        } else {
            layout::note_new_folders(paths, &self.path);
            Self { path: self.path.clone(), before: self.before.clone(), after: after.clone() }.write()?;
        }
        layout::remember(paths, &self.path, &original, after);
        Ok(())
    }

    /// In the encoding that the file has.
    pub fn write(&self) -> Result<()> {
        let now = files::read_text(&self.path)?.unwrap_or_default();
        ensure!(now == self.before, "{} changed just now; run this again", self.path.display());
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
