//! A text as the encoder sees it: one int8 vector, and the signs of each telling token's vector.
//!
//! Signs alone match tokens as well as whole vectors do, in an eighth of the space.

use bytemuck::{Pod, Zeroable};

use super::kernel::Kernel;
use super::math::{add_scaled, dot, quantize, sum_of};
use super::packed::WIDTH;

const MAX_TOKENS: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Signs([u64; WIDTH / 64]);

impl Signs {
    fn of<T: Copy + Default + PartialOrd>(values: &[T]) -> Self {
        let word = |n: usize| {
            values[n * 64..][..64].iter().fold(0, |bits, value| bits << 1 | u64::from(*value > T::default()))
        };
        Self(std::array::from_fn(word))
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
    /// Gives `values` the length 1.
    scale: f32,
    tokens: u32,
    values: [i8; WIDTH],
}

/// Borrowed from a mapped file or from an [`Encoded`].
#[derive(Clone, Copy)]
pub struct Embedding<'a> {
    head: &'a Head,
    pub tokens: &'a [Token],
}

/// How well the tokens of two texts find partners in each other, from -1 to 1.
pub struct TokenMatch {
    /// For each token of the first text.
    pub best: Vec<f32>,
    /// The weighted mean for the second text's tokens.
    pub reverse: f32,
}

impl<'a> Embedding<'a> {
    /// The one that `bytes` starts with.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let (head, rest) = bytes.split_at_checked(size_of::<Head>())?;
        let head: &Head = bytemuck::try_from_bytes(head).ok()?;
        let tokens = bytemuck::try_cast_slice(rest.get(..head.tokens as usize * size_of::<Token>())?).ok()?;
        (head.scale > 0.0 && head.scale <= 1.0 && tokens.len() <= MAX_TOKENS).then_some(Self { head, tokens })
    }

    pub fn size(&self) -> usize {
        size_of::<Head>() + size_of_val(self.tokens)
    }

    pub fn signs(&self) -> Signs {
        Signs::of(&self.head.values)
    }

    pub fn cosine(&self, other: &Embedding) -> f32 {
        let product = Kernel::best().run(
            #[inline(always)]
            || dot(&self.head.values, &other.head.values),
        );
        product as f32 * self.head.scale * other.head.scale
    }

    pub fn match_tokens(&self, other: &Embedding) -> TokenMatch {
        let (mut mine, mut theirs) = ([WIDTH as u32 / 2; MAX_TOKENS], [WIDTH as u32 / 2; MAX_TOKENS]);
        Kernel::best().run(
            #[inline(always)]
            || {
                for (token, mine) in self.tokens.iter().zip(&mut mine) {
                    for (partner, theirs) in other.tokens.iter().zip(&mut theirs) {
                        let distance = token.signs.distance(&partner.signs);
                        (*mine, *theirs) = (distance.min(*mine), distance.min(*theirs));
                    }
                }
            },
        );
        let similarity = |distance: &u32| 1.0 - 2.0 * *distance as f32 / WIDTH as f32;
        TokenMatch {
            best: mine[..self.tokens.len()].iter().map(similarity).collect(),
            reverse: other.weighted_mean(theirs.iter().map(similarity)),
        }
    }

    /// Of one value for each token.
    pub fn weighted_mean(&self, values: impl IntoIterator<Item = f32>) -> f32 {
        let total: f32 = self.tokens.iter().map(|token| token.weight).sum();
        self.tokens.iter().zip(values).map(|(token, value)| token.weight * value).sum::<f32>()
            / total.max(1e-6)
    }
}

/// An embedding in its stored form. Whole words keep it aligned.
pub struct Encoded(Vec<u64>);

impl Encoded {
    /// From the encoder's state for each token. A text of stop words alone keeps all its tokens.
    pub(super) fn new(states: &[f32], weights: &[f32]) -> Self {
        let mut mean = [0.0; WIDTH];
        states.chunks_exact(WIDTH).for_each(|state| add_scaled(&mut mean, state, 1.0));
        let floor = if weights.iter().all(|weight| *weight == 0.0) { 1.0 } else { 0.0 };
        let tokens = states.chunks_exact(WIDTH).zip(weights).filter(|(_, weight)| **weight + floor > 0.0);
        let tokens = tokens.map(|(state, weight)| Token {
            signs: Signs::of(state),
            weight: weight + floor,
            padding: 0,
        });
        Self::from_vector(&mean, &tokens.take(MAX_TOKENS).collect::<Vec<_>>())
    }

    fn from_vector(vector: &[f32; WIDTH], tokens: &[Token]) -> Self {
        let mut values = [0; WIDTH];
        quantize(vector, &mut values);
        let scale = sum_of(&values.map(f32::from), |value| value * value).max(1.0).sqrt().recip();
        let head = Head { scale, tokens: tokens.len() as u32, values };
        Self(bytemuck::pod_collect_to_vec(
            &[bytemuck::bytes_of(&head), bytemuck::cast_slice(tokens)].concat(),
        ))
    }

    #[cfg(test)]
    pub(super) fn from_reference(vector: &[f32]) -> Self {
        Self::from_vector(vector.try_into().unwrap(), &[])
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    pub fn view(&self) -> Embedding<'_> {
        Embedding::read(self.bytes()).expect("it was built in this form")
    }
}
