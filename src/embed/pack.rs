//! Turns a published model into the packed file.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use base64::Engine;
use bytemuck::Pod;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::kernel::{Kernel, PANEL};
use super::math::quantize;
use super::packed::{ALIGN, Header, MAGIC, WIDTH, WINDOW, Word};
use super::{Mapped, Model};
use crate::sys::files;

/// SentencePiece scores an unknown character this far below its rarest token.
const UNKNOWN_PENALTY: f32 = 10.0;

#[derive(Deserialize)]
struct TokenizerFile {
    added_tokens: Vec<AddedToken>,
    normalizer: Normalizer,
    model: TokenizerModel,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
}

#[derive(Deserialize)]
struct Normalizer {
    #[serde(default)]
    precompiled_charsmap: String,
    /// The steps of a normalizer that is a sequence.
    #[serde(default)]
    normalizers: Vec<Normalizer>,
}

impl Normalizer {
    fn charsmap(self) -> String {
        self.normalizers.into_iter().next().map_or(self.precompiled_charsmap, Self::charsmap)
    }
}

#[derive(Deserialize)]
struct TokenizerModel {
    vocab: Vocabulary,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Vocabulary {
    Unigram(Vec<(String, f32)>),
    WordPiece(BTreeMap<String, u32>),
}

struct Packer<'a> {
    tensors: SafeTensors<'a>,
    out: Vec<u8>,
}

pub fn pack(model: Model, tokenizer: &Path, safetensors: &Path, target: &Path) -> Result<()> {
    let tokenizer = serde_json::from_slice(&files::map(tokenizer)?)?;
    let mapped = files::map(safetensors)?;
    let tensors = SafeTensors::deserialize(&mapped)?;
    let mut packer = Packer { tensors, out: Vec::new() };
    packer.model(model, tokenizer)?;

    if !packer.is_cross_encoder() {
        let mut file = memmap2::MmapMut::map_anon(packer.out.len())?;
        file.copy_from_slice(&packer.out);
        let mapped = Mapped::new(model, file.make_read_only()?);
        packer.out.extend(super::embed_references(|text| mapped.embed(text, Kernel::best()))?);
    }
    // One large write gives large pages in the cache, which a hook maps with few faults.
    files::write_atomic(target, &packer.out)
}

/// WordPiece lists single characters first and then words by frequency, so Zipf's law gives
/// scores on Unigram's scale.
fn wordpiece_scores(ids: &BTreeMap<String, u32>) -> Vec<f32> {
    let first_word = ids.get("the").copied().unwrap_or(0);
    let score =
        |id: u32| id.checked_sub(first_word).map_or(0.0, |rank| -6.0 - (rank as f32 + 6.0).ln().min(9.0));
    (0..ids.len() as u32).map(score).collect()
}

fn as_floats(bytes: &[u8], kind: Dtype) -> Result<Vec<f32>> {
    match kind {
        Dtype::F32 => Ok(bytemuck::pod_collect_to_vec(bytes)),
        // A bfloat16 is the upper half of a 32-bit float.
        Dtype::BF16 => Ok(bytes
            .as_chunks()
            .0
            .iter()
            .map(|[low, high]| f32::from_le_bytes([0, 0, *low, *high]))
            .collect()),
        _ => bail!("the model's weights are {kind:?}, which pmb cannot read"),
    }
}

impl<'a> Packer<'a> {
    fn tensor(&self, name: &str) -> Result<safetensors::tensor::TensorView<'a>> {
        Ok(self.tensors.tensor(name).or_else(|_| self.tensors.tensor(&format!("bert.{name}")))?)
    }

    fn is_cross_encoder(&self) -> bool {
        self.tensor("classifier.weight").is_ok()
    }

    fn model(&mut self, model: Model, tokenizer: TokenizerFile) -> Result<()> {
        let has_layer = |n: &u32| self.tensor(&format!("encoder.layer.{n}.output.dense.bias")).is_ok();
        let layers = (0..).take_while(has_layer).count() as u32;
        let vocabulary = self.tokenizer(tokenizer, layers)?;

        let table = self.tensor("embeddings.word_embeddings.weight")?;
        let mut rows = Vec::with_capacity(vocabulary);
        for row in table.data().chunks_exact(table.dtype().bitsize() / 8 * WIDTH).take(vocabulary) {
            let mut values = [0; WIDTH];
            rows.push(Word { scale: quantize(&as_floats(row, table.dtype())?, &mut values), values });
        }
        self.write(&rows)?;

        // The first token type is folded into the positions.
        let mut positions = self.floats("embeddings.position_embeddings.weight")?;
        let types = self.floats("embeddings.token_type_embeddings.weight")?;
        for (value, add) in positions.iter_mut().zip(types[..WIDTH].iter().cycle()) {
            *value += add;
        }
        // Granite is a RoBERTa, which keeps its first two positions for padding.
        let first_position = if model == Model::Granite { 2 } else { 0 };
        self.write(&positions[first_position * WIDTH..][..WINDOW * WIDTH])?;
        self.norm("embeddings")?;
        for layer in 0..layers {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            self.linear(&["query", "key", "value"].map(|part| name(&format!("attention.self.{part}"))))?;
            self.linear(&[name("attention.output.dense")])?;
            self.norm(&name("attention.output"))?;
            self.linear(&[name("intermediate.dense")])?;
            self.linear(&[name("output.dense")])?;
            self.norm(&name("output"))?;
        }
        if self.is_cross_encoder() {
            self.write(
                &types[WIDTH..].iter().zip(&types).map(|(second, first)| second - first).collect::<Vec<_>>(),
            )?;
            for name in ["pooler.dense.weight", "pooler.dense.bias", "classifier.weight", "classifier.bias"] {
                self.write(&self.floats(name)?)?;
            }
        }
        Ok(())
    }

    /// Writes the header and the tokenizer, and returns the number of tokens.
    fn tokenizer(&mut self, file: TokenizerFile, layers: u32) -> Result<usize> {
        let (mut ids, scores): (BTreeMap<String, u32>, Vec<f32>) = match file.model.vocab {
            Vocabulary::Unigram(tokens) => {
                (0..).zip(tokens).map(|(id, (token, score))| ((token, id), score)).unzip()
            }
            Vocabulary::WordPiece(ids) => (ids.clone(), wordpiece_scores(&ids)),
        };
        ids.retain(|token, _| file.added_tokens.iter().all(|added| added.content != *token));
        let trie = fst::Map::from_iter(ids.iter().map(|(token, id)| (token, u64::from(*id))))?.into_fst();
        let charsmap = base64::prelude::BASE64_STANDARD.decode(file.normalizer.charsmap())?;
        let mark = |names: [&str; 2]| {
            let token = file.added_tokens.iter().find(|token| names.contains(&token.content.as_str()));
            token.map(|token| token.id).with_context(|| format!("the tokenizer has no {}", names[0]))
        };
        self.write(&[Header {
            magic: MAGIC,
            layers,
            vocabulary: scores.len() as u32,
            trie_bytes: trie.size() as u32,
            charsmap_bytes: charsmap.len() as u32,
            first_mark: mark(["<s>", "[CLS]"])?,
            last_mark: mark(["</s>", "[SEP]"])?,
            unknown: mark(["<unk>", "[UNK]"])?,
            unknown_score: scores.iter().copied().fold(0.0, f32::min) - UNKNOWN_PENALTY,
            has_head: self.is_cross_encoder().into(),
        }])?;
        self.write(&charsmap)?;
        self.write(trie.as_bytes())?;
        self.write(&scores)?;
        Ok(scores.len())
    }

    /// Writes the named linear layers, which share their input, as one layer.
    fn linear(&mut self, names: &[String]) -> Result<()> {
        let joined = |part: &str| -> Result<Vec<f32>> {
            let parts = names.iter().map(|name| self.floats(&format!("{name}.{part}")));
            Ok(parts.collect::<Result<Vec<_>>>()?.concat())
        };
        let (weights, bias) = (joined("weight")?, joined("bias")?);
        let depth = weights.len() / bias.len();
        let mut panels = vec![0_u8; weights.len()];
        let mut scales = Vec::new();
        let mut row = vec![0; depth];
        for (channel, values) in weights.chunks_exact(depth).enumerate() {
            scales.push(quantize(values, &mut row));
            let start = channel / PANEL * PANEL * depth + channel % PANEL * 4;
            for (k, value) in row.iter().enumerate() {
                panels[start + k / 4 * 4 * PANEL + k % 4] = value.cast_unsigned() ^ 0x80;
            }
        }
        self.write(&panels)?;
        self.write(&scales)?;
        self.write(&bias)
    }

    fn norm(&mut self, name: &str) -> Result<()> {
        self.write(&self.floats(&format!("{name}.LayerNorm.weight"))?)?;
        self.write(&self.floats(&format!("{name}.LayerNorm.bias"))?)
    }

    fn floats(&self, name: &str) -> Result<Vec<f32>> {
        let tensor = self.tensor(name)?;
        as_floats(tensor.data(), tensor.dtype())
    }

    fn write<T: Pod>(&mut self, values: &[T]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        self.out.write_all(bytes)?;
        Ok(self.out.write_all(&[0; ALIGN][..bytes.len().next_multiple_of(ALIGN) - bytes.len()])?)
    }
}
