//! A packed model, used as it is mapped.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use memmap2::Mmap;

use super::packed::{WIDTH, WINDOW, Weights};
use super::tokenizer::Tokenizer;
use super::{Encoded, Kernel, bert};
use crate::sys::files;

/// In a pair, so that a long query leaves room for the memory.
const MAX_QUERY_TOKENS: usize = 48;

pub struct Mapped {
    file: Mmap,
    charsmap: OnceLock<Option<spm_precompiled::Precompiled>>,
}

impl Mapped {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = files::map(path)?;
        Weights::read(&file)?;
        Ok(Self::new(file))
    }

    pub(super) fn new(file: Mmap) -> Self {
        Self { file, charsmap: OnceLock::new() }
    }

    /// The ids of a text's tokens, and how much each says of its topic.
    pub fn tokens(&self, text: &str) -> Result<(Vec<u32>, Vec<f32>)> {
        Ok(Tokenizer::new(&Weights::read(&self.file)?, &self.charsmap)?.encode(text))
    }

    pub(super) fn embed(&self, text: &str, kernel: Kernel) -> Result<Encoded> {
        let (ids, importance) = self.tokens(text)?;
        Ok(Encoded::new(&bert::encode(&Weights::read(&self.file)?, &ids, ids.len(), kernel), &importance))
    }

    /// The mean of the tokens' states after the first `layers` layers.
    pub fn layer_mean(&self, text: &str, layers: usize) -> Result<Vec<f32>> {
        let (mut weights, ids) = (Weights::read(&self.file)?, self.tokens(text)?.0);
        weights.layers.truncate(layers);
        let mut mean = vec![0.0; WIDTH];
        for state in bert::encode(&weights, &ids, ids.len(), Kernel::best()).chunks_exact(WIDTH) {
            super::math::add_scaled(&mut mean, state, 1.0 / ids.len() as f32);
        }
        Ok(mean)
    }

    /// A cross-encoder's logit that `text` answers `query`.
    pub fn relevance(&self, query: &str, text: &str) -> Result<f32> {
        let weights = Weights::read(&self.file)?;
        let (mut ids, second) = (self.tokens(query)?.0, self.tokens(text)?.0);
        ids.truncate(ids.len().min(MAX_QUERY_TOKENS) - 1);
        ids.push(weights.header.last_mark);
        let first_length = ids.len();
        ids.extend(second[1..second.len() - 1].iter().take(WINDOW - first_length - 1));
        ids.push(weights.header.last_mark);
        let states = bert::encode(&weights, &ids, first_length, Kernel::best());
        Ok(bert::classify(weights.head.as_ref().context("this model is no cross-encoder")?, &states))
    }

    pub(super) fn references(&self) -> &[u8] {
        Weights::read(&self.file).map_or(&[], |weights| weights.references)
    }
}
