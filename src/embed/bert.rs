//! The forward pass of a BERT encoder over mapped int8 weights.

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Softmax};

use super::kernel::{Kernel, PANEL, TILE_ROWS};
use super::math::{add_scaled, quantize, sum_of};
use super::packed::{Head, INNER_WIDTH, Layer, Linear, Norm, WIDTH, WINDOW, Weights};

const HEAD: usize = 32;
const NORM_EPSILON: f32 = 1e-12;

/// Each token's state before the first layer, a row of [`WIDTH`] each. The tokens after `first_length` are
/// the second text of a pair.
pub fn start(weights: &Weights, tokens: &[u32], first_length: usize) -> Vec<f32> {
    let mut states = weights.positions[..tokens.len() * WIDTH].to_vec();
    for (state, token) in states.chunks_exact_mut(WIDTH).zip(tokens) {
        let word = &weights.words[*token as usize];
        for (state, value) in state.iter_mut().zip(&word.values) {
            *state += f32::from(*value) * word.scale;
        }
    }
    if let Some(head) = &weights.head {
        states
            .chunks_exact_mut(WIDTH)
            .skip(first_length)
            .for_each(|state| add_scaled(state, head.second_type, 1.0));
    }
    normalize(&mut states, &weights.norm);
    states
}

/// The states after these layers.
pub fn through(layers: &[Layer], states: Vec<f32>, kernel: Kernel) -> Vec<f32> {
    kernel.run(
        #[inline(always)]
        || forward(layers, states, usize::MAX, kernel),
    )
}

/// The first token's state after these layers. In the last layer, the other tokens are needed only to be attended to.
pub fn first_through(layers: &[Layer], states: Vec<f32>, kernel: Kernel) -> Vec<f32> {
    kernel.run(
        #[inline(always)]
        || forward(layers, states, 1, kernel),
    )
}

/// A cross-encoder's logit, from the state of the first token.
pub fn classify(head: &Head, states: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let pooled = head
        .pooler
        .chunks_exact(WIDTH)
        .zip(head.pooler_bias)
        .map(|(row, bias)| (dot(row, states) + bias).tanh());
    dot(&pooled.collect::<Vec<_>>(), head.classifier) + head.classifier_bias[0]
}

/// The last layer finishes only the first `wanted` tokens.
#[inline(always)]
fn forward(layers: &[Layer], mut states: Vec<f32>, wanted: usize, kernel: Kernel) -> Vec<f32> {
    let count = states.len() / WIDTH;
    let mut product = Product { kernel, rows: Vec::with_capacity(count * INNER_WIDTH) };
    let (mut wide, mut narrow) = (vec![0.0; count * INNER_WIDTH], vec![0.0; count * WIDTH]);
    for (n, layer) in layers.iter().enumerate() {
        let triples = &mut wide[..count * 3 * WIDTH];
        product.apply(&states, &layer.query_key_value, triples, Write::Replace);
        if n + 1 == layers.len() && wanted < count {
            states.truncate(wanted * WIDTH);
            narrow.truncate(wanted * WIDTH);
        }
        attend(triples, &mut narrow);
        product.apply(&narrow, &layer.attention_out, &mut states, Write::Add);
        normalize(&mut states, &layer.attention_norm);
        let inner = &mut wide[..states.len() / WIDTH * INNER_WIDTH];
        product.apply(&states, &layer.up, inner, Write::Replace);
        Gelu {}.map_mut(inner);
        product.apply(inner, &layer.down, &mut states, Write::Add);
        normalize(&mut states, &layer.norm);
    }
    states
}

#[derive(Clone, Copy, PartialEq)]
enum Write {
    Replace,
    Add,
}

/// Runs linear layers, and keeps the room for their quantised input.
struct Product {
    kernel: Kernel,
    rows: Vec<i8>,
}

impl Product {
    #[inline(always)]
    fn apply(&mut self, input: &[f32], linear: &Linear, out: &mut [f32], write: Write) {
        let width = linear.bias.len();
        let depth = linear.weights.len() / width;
        self.rows.resize(input.len(), 0);
        let mut row_scales = [0.0; WINDOW];
        for (n, (values, row)) in input.chunks_exact(depth).zip(self.rows.chunks_exact_mut(depth)).enumerate()
        {
            row_scales[n] = quantize(values, row);
        }
        let mut blocks = Vec::new();
        for rows in self.rows.chunks(TILE_ROWS * depth) {
            blocks.push(self.kernel.prepare(rows, depth));
        }
        let mut tile = [[0; PANEL]; TILE_ROWS];
        for (column, panel) in (0..).step_by(PANEL).zip(linear.weights.chunks_exact(PANEL * depth)) {
            let (scales, bias) = (&linear.scales[column..][..PANEL], &linear.bias[column..][..PANEL]);
            for (first, block) in (0..).step_by(TILE_ROWS).zip(&blocks) {
                for (row, totals) in (first..).zip(block.multiply(panel, &mut tile)) {
                    let out = &mut out[row * width + column..][..PANEL];
                    let mut values = [0.0; PANEL];
                    for n in 0..PANEL {
                        values[n] = totals[n] as f32 * row_scales[row] * scales[n] + bias[n];
                    }
                    match write {
                        Write::Replace => out.copy_from_slice(&values),
                        Write::Add => add_scaled(out, &values, 1.0),
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn normalize(states: &mut [f32], norm: &Norm) {
    for state in states.chunks_exact_mut(WIDTH) {
        let mean = sum_of(state, |value| value) / WIDTH as f32;
        let variance = sum_of(state, |value| (value - mean) * (value - mean)) / WIDTH as f32;
        let factor = (variance + NORM_EPSILON).sqrt().recip();
        for ((value, gain), bias) in state.iter_mut().zip(norm.gain).zip(norm.bias) {
            *value = (*value - mean) * factor * gain + bias;
        }
    }
}

/// Self-attention over rows that hold a token's query, key and value side by side. It is computed for as many of the
/// first tokens as `out` has room for.
#[inline(always)]
fn attend(triples: &[f32], out: &mut [f32]) {
    let count = triples.len() / (3 * WIDTH);
    let part = |token: usize, part: usize, head: usize| -> &[f32; HEAD] {
        &triples[(token * 3 + part) * WIDTH + head..].as_chunks::<HEAD>().0[0]
    };
    // The keys are transposed, so that a query meets a block of them in one pass.
    let mut keys = [[[0.0; HEAD]; HEAD]; WINDOW / HEAD];
    let mut shares = [[0.0; HEAD]; WINDOW / HEAD];
    for head in (0..WIDTH).step_by(HEAD) {
        for token in 0..count {
            for (row, value) in keys[token / HEAD].iter_mut().zip(part(token, 1, head)) {
                row[token % HEAD] = value / (HEAD as f32).sqrt();
            }
        }
        for token in 0..out.len() / WIDTH {
            for (shares, keys) in shares.iter_mut().zip(&keys[..count.div_ceil(HEAD)]) {
                *shares = weighted_sum(part(token, 0, head), |n| &keys[n]);
            }
            let shares = &mut shares.as_flattened_mut()[..count];
            Softmax::new_mut(shares).dispatch();
            out[token * WIDTH + head..][..HEAD].copy_from_slice(&weighted_sum(shares, |n| part(n, 2, head)));
        }
    }
}

/// Keeps two running sums, so that each addition need not wait for the one before.
#[inline(always)]
fn weighted_sum<'a>(weights: &[f32], row: impl Fn(usize) -> &'a [f32; HEAD]) -> [f32; HEAD] {
    let (mut even, mut odd) = ([0.0; HEAD], [0.0; HEAD]);
    let (pairs, last) = weights.as_chunks::<2>();
    for (n, [first, second]) in pairs.iter().enumerate() {
        add_scaled(&mut even, row(2 * n), *first);
        add_scaled(&mut odd, row(2 * n + 1), *second);
    }
    if let [last] = last {
        add_scaled(&mut even, row(weights.len() - 1), *last);
    }
    add_scaled(&mut even, &odd, 1.0);
    even
}
