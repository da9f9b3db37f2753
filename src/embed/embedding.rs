//! A text as the encoder sees it: one int8 vector, and the signs of the vector of each token that bears on
//! the topic.
//!
//! Signs alone match tokens as well as whole vectors do, in an eighth of the space.

use bytemuck::{Pod, Zeroable};

use super::kernel::Kernel;
use super::math::{dot, quantize};
use super::packed::WIDTH;

const MAX_TOKENS: usize = 64;
const MAX_WIDTH: usize = 8192;

/// One bit for each value of a vector, which is set if the value is positive.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Signs([u64; WIDTH / 64]);

impl Signs {
    /// Takes the signs of the first [`WIDTH`] values, which are enough to shortlist candidates.
    fn of(values: &[f32]) -> Self {
        let mut words = [0; WIDTH / 64];
        for (word, values) in words.iter_mut().zip(values.chunks(64)) {
            *word = values.iter().fold(0, |bits, value| bits << 1 | u64::from(*value > 0.0));
        }
        Self(words)
    }

    /// The signs of the embeddings' mean after `centre` is subtracted from it. `centre` may be empty.
    pub fn around<'a>(centre: &[f32], embeddings: impl Iterator<Item = Embedding<'a>>) -> Self {
        let mut values = mean(embeddings);
        for (value, centre) in values.iter_mut().zip(centre) {
            *value -= centre;
        }
        Self::of(&values)
    }

    #[inline(always)]
    pub fn distance(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(a, b)| (a ^ b).count_ones()).sum()
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Token {
    signs: Signs,
    pub weight: f32,
    padding: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    /// Multiplying `values` by this gives a vector of length 1.
    scale: f32,
    tokens: u16,
    /// The width is a multiple of 8, to keep the tokens aligned.
    width: u16,
}

/// A view of one embedding, borrowed from a mapped file or from an [`Encoded`].
#[derive(Clone, Copy)]
pub struct Embedding<'a> {
    scale: f32,
    values: &'a [i8],
    pub tokens: &'a [Token],
}

impl<'a> Embedding<'a> {
    /// Reads the embedding that `bytes` starts with.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let (head, rest) = bytes.split_at_checked(size_of::<Head>())?;
        let head: &Head = bytemuck::try_from_bytes(head).ok()?;
        let (values, rest) = rest.split_at_checked(head.width.into())?;
        let tokens =
            bytemuck::try_cast_slice(rest.get(..usize::from(head.tokens) * size_of::<Token>())?).ok()?;
        let embedding = Self { scale: head.scale, values: bytemuck::cast_slice(values), tokens };
        (head.scale > 0.0 && head.scale <= 1.0 && tokens.len() <= MAX_TOKENS).then_some(embedding)
    }

    /// Reads all the embeddings that follow each other in `bytes`.
    pub fn read_all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> + Clone {
        std::iter::from_fn(move || {
            let embedding = Self::read(bytes)?;
            bytes = &bytes[embedding.size()..];
            Some(embedding)
        })
    }

    fn size(&self) -> usize {
        size_of::<Head>() + self.values.len() + size_of_val(self.tokens)
    }

    pub fn cosine(&self, other: &Embedding) -> f32 {
        let product = Kernel::best().run(
            #[inline(always)]
            || dot(self.values, other.values),
        );
        product as f32 * self.scale * other.scale
    }

    /// For each token, how well its best partner in `other` matches it, up to 1.
    pub fn match_tokens(&self, other: &Embedding) -> Vec<f32> {
        let mut nearest = vec![WIDTH as u32 / 2; self.tokens.len()];
        Kernel::best().run(
            #[inline(always)]
            || {
                for (token, nearest) in self.tokens.iter().zip(&mut nearest) {
                    for partner in other.tokens {
                        *nearest = token.signs.distance(&partner.signs).min(*nearest);
                    }
                }
            },
        );
        nearest.into_iter().map(|distance| 1.0 - 2.0 * distance as f32 / WIDTH as f32).collect()
    }

    /// The mean of `values`, one for each token, weighted by the tokens' weights.
    pub fn weighted_mean(&self, values: impl IntoIterator<Item = f32>) -> f32 {
        let total: f32 = self.tokens.iter().map(|token| token.weight).sum();
        self.tokens.iter().zip(values).map(|(token, value)| token.weight * value).sum::<f32>()
            / total.max(1e-6)
    }
}

/// The mean of the embeddings, each scaled to length 1. Only their first [`WIDTH`] values count.
pub(super) fn mean<'a>(embeddings: impl Iterator<Item = Embedding<'a>>) -> Vec<f32> {
    let (mut sum, mut count) = (vec![0.0; WIDTH], 0.0_f32);
    for embedding in embeddings {
        count += 1.0;
        for (sum, value) in sum.iter_mut().zip(embedding.values) {
            *sum += f32::from(*value) * embedding.scale;
        }
    }
    sum.into_iter().map(|value| value / count.max(1.0)).collect()
}

/// One or more embeddings in their stored form. The bytes are held as `u64`s to keep them aligned.
#[derive(Clone)]
pub struct Encoded(Vec<u64>);

impl Encoded {
    /// Builds an embedding from the text's vector and each token's state. Tokens without weight are dropped,
    /// unless the text has only stop words.
    pub(super) fn new(vector: &[f32], states: &[f32], weights: &[f32]) -> Self {
        let floor = if weights.iter().all(|weight| *weight == 0.0) { 1.0 } else { 0.0 };
        let tokens = states.chunks_exact(WIDTH).zip(weights).filter(|(_, weight)| **weight + floor > 0.0);
        let tokens = tokens.map(|(state, weight)| Token {
            signs: Signs::of(state),
            weight: weight + floor,
            padding: 0,
        });
        Self::from_vector(vector, &tokens.take(MAX_TOKENS).collect::<Vec<_>>())
    }

    pub(super) fn from_vector(vector: &[f32], tokens: &[Token]) -> Self {
        let mut values = vec![0; vector.len().min(MAX_WIDTH).next_multiple_of(8)];
        quantize(vector, &mut values);
        let scale = (dot(&values, &values) as f32).max(1.0).sqrt().recip();
        let head = Head { scale, tokens: tokens.len() as u16, width: values.len() as u16 };
        let parts: [&[u8]; 3] =
            [bytemuck::bytes_of(&head), bytemuck::cast_slice(&values), bytemuck::cast_slice(tokens)];
        Self(bytemuck::pod_collect_to_vec(&parts.concat()))
    }

    pub fn joined(parts: impl Iterator<Item = Self>) -> Self {
        Self(parts.flat_map(|part| part.0).collect())
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// The first of the embeddings.
    pub fn view(&self) -> Embedding<'_> {
        Embedding::read(self.bytes()).expect("it was built in this form")
    }
}
