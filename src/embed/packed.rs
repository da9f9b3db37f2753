//! The packed model file, which a process maps and uses without parsing.
//!
//! A header is followed by the arrays of [`Weights`] in the order that [`Weights::read`] takes
//! them, each starting on a multiple of [`ALIGN`] bytes, in this machine's byte order.

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};

pub const WIDTH: usize = 384;
pub const INNER_WIDTH: usize = 4 * WIDTH;
/// The most tokens that the encoder reads, including the start and end tokens around the text.
pub const WINDOW: usize = 128;
pub const ALIGN: usize = 64;
pub const MAGIC: [u8; 8] = *b"pmbpack1";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub magic: [u8; 8],
    pub layers: u32,
    pub vocabulary: u32,
    pub trie_bytes: u32,
    /// This is zero for a WordPiece tokenizer.
    pub charsmap_bytes: u32,
    /// The id of the control token that starts a text.
    pub first_mark: u32,
    /// The id of the control token that ends a text.
    pub last_mark: u32,
    pub unknown: u32,
    pub unknown_score: f32,
    /// This is 1 for a cross-encoder, and 0 otherwise.
    pub has_head: u32,
}

pub struct Linear<'a> {
    /// The weights are laid out in panels, as [`super::kernel`] wants them.
    pub weights: &'a [u8],
    pub scales: &'a [f32],
    pub bias: &'a [f32],
}

pub struct Norm<'a> {
    pub gain: &'a [f32],
    pub bias: &'a [f32],
}

pub struct Layer<'a> {
    pub query_key_value: Linear<'a>,
    pub attention_out: Linear<'a>,
    pub attention_norm: Norm<'a>,
    pub up: Linear<'a>,
    pub down: Linear<'a>,
    pub norm: Norm<'a>,
}

/// The extra weights of a cross-encoder.
pub struct Head<'a> {
    /// This vector is added to each token of the second text.
    pub second_type: &'a [f32],
    pub pooler: &'a [f32],
    pub pooler_bias: &'a [f32],
    pub classifier: &'a [f32],
    pub classifier_bias: &'a [f32],
}

pub struct Weights<'a> {
    pub header: &'a Header,
    pub charsmap: &'a [u8],
    pub trie: &'a [u8],
    /// The log probability of each token.
    pub token_scores: &'a [f32],
    pub words: &'a [Word],
    pub positions: &'a [f32],
    pub norm: Norm<'a>,
    /// Where the layers start in the file. Encoding any text reads everything from there on.
    pub layers_offset: usize,
    pub layers: Vec<Layer<'a>>,
    pub head: Option<Head<'a>>,
    /// The embeddings of the background notes and of the intents' anchors, one after another.
    pub references: &'a [u8],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Word {
    pub scale: f32,
    pub values: [i8; WIDTH],
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take<T: Pod>(&mut self, count: usize) -> Result<&'a [T]> {
        let bytes = count * size_of::<T>();
        let (taken, rest) =
            self.0.split_at_checked(bytes.next_multiple_of(ALIGN)).context("it is cut short")?;
        self.0 = rest;
        Ok(bytemuck::cast_slice(&taken[..bytes]))
    }

    fn linear(&mut self, inputs: usize, outputs: usize) -> Result<Linear<'a>> {
        Ok(Linear {
            weights: self.take(inputs * outputs)?,
            scales: self.take(outputs)?,
            bias: self.take(outputs)?,
        })
    }

    fn norm(&mut self) -> Result<Norm<'a>> {
        Ok(Norm { gain: self.take(WIDTH)?, bias: self.take(WIDTH)? })
    }

    fn head(&mut self) -> Result<Head<'a>> {
        Ok(Head {
            second_type: self.take(WIDTH)?,
            pooler: self.take(WIDTH * WIDTH)?,
            pooler_bias: self.take(WIDTH)?,
            classifier: self.take(WIDTH)?,
            classifier_bias: self.take(1)?,
        })
    }

    fn layer(&mut self) -> Result<Layer<'a>> {
        Ok(Layer {
            query_key_value: self.linear(WIDTH, 3 * WIDTH)?,
            attention_out: self.linear(WIDTH, WIDTH)?,
            attention_norm: self.norm()?,
            up: self.linear(WIDTH, INNER_WIDTH)?,
            down: self.linear(INNER_WIDTH, WIDTH)?,
            norm: self.norm()?,
        })
    }
}

impl<'a> Weights<'a> {
    /// Only slices the file: no page but the first is touched.
    pub fn read(file: &'a [u8]) -> Result<Self> {
        let mut reader = Reader(file);
        let header: &Header = &reader.take(1)?[0];
        ensure!(header.magic == MAGIC, "it is not in this version's format");
        Ok(Self {
            header,
            charsmap: reader.take(header.charsmap_bytes as usize)?,
            trie: reader.take(header.trie_bytes as usize)?,
            token_scores: reader.take(header.vocabulary as usize)?,
            words: reader.take(header.vocabulary as usize)?,
            positions: reader.take(WINDOW * WIDTH)?,
            norm: reader.norm()?,
            layers_offset: file.len() - reader.0.len(),
            layers: (0..header.layers).map(|_| reader.layer()).collect::<Result<_>>()?,
            head: if header.has_head == 1 { Some(reader.head()?) } else { None },
            references: reader.0,
        })
    }
}
