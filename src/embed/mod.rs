//! Sentence encoders that a cold process maps and runs in a few milliseconds.

mod bert;
mod embedding;
mod install;
mod kernel;
mod math;
mod pack;
mod packed;
#[cfg(test)]
mod parity;
mod tokenizer;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

pub use embedding::{Embedding, Encoded, Signs};
pub use install::install;
pub use kernel::Kernel;

use crate::sys::files;
use packed::Weights;
use tokenizer::Tokenizer;

crate::model::named_enum! {
    Model "model" {
        Multilingual = "paraphrase-multilingual-MiniLM-L12-v2",
        /// Half the work and more exact, where both texts are English.
        English = "all-MiniLM-L6-v2",
    }
}

impl Model {
    /// Names its vectors too: raise the number when they change.
    pub fn file_stem(self) -> String {
        format!("{self}.1")
    }

    pub fn file(self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.pmb", self.file_stem()))
    }
}

pub struct Encoder {
    file: memmap2::Mmap,
    charsmap: OnceLock<Option<spm_precompiled::Precompiled>>,
}

impl Encoder {
    pub fn open(model: Model, folder: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            let encoder = Self::from_mapped(files::map(&model.file(folder))?);
            let notes = crate::text::rule_lines(include_str!("../../rules/background.txt")).count();
            ensure!(encoder.background().len() == notes, "it is cut short or damaged");
            Ok(encoder)
        };
        open().with_context(|| format!("cannot use the model {}", model.file(folder).display()))
    }

    fn from_mapped(file: memmap2::Mmap) -> Self {
        Self { file, charsmap: OnceLock::new() }
    }

    pub fn embed(&self, text: &str) -> Result<Encoded> {
        self.embed_with(text, Kernel::best())
    }

    fn embed_with(&self, text: &str, kernel: Kernel) -> Result<Encoded> {
        let weights = Weights::read(&self.file)?;
        let (ids, importance) = Tokenizer::new(&weights, &self.charsmap)?.encode(text);
        Ok(Encoded::new(&bert::encode(&weights, &ids, kernel), &importance))
    }

    /// Notes that bear on nothing in particular.
    pub fn background(&self) -> Vec<Embedding<'_>> {
        let mut rest = Weights::read(&self.file).map_or(&[][..], |weights| weights.background);
        let notes = std::iter::from_fn(|| {
            let note = Embedding::read(rest)?;
            rest = &rest[note.size()..];
            Some(note)
        });
        notes.collect()
    }
}

/// The models of a folder, each mapped on first use. Without any, recall is by words alone.
pub struct Encoders {
    folder: PathBuf,
    opened: [OnceLock<Option<Encoder>>; Model::ALL.len()],
}

impl Encoders {
    pub fn open(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), opened: Default::default() }
    }

    pub fn get(&self, model: Model) -> Option<&Encoder> {
        self.opened[model as usize].get_or_init(|| Encoder::open(model, &self.folder).ok()).as_ref()
    }
}
