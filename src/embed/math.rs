//! Small loops that are inlined into [`super::Kernel::run`] and vectorised there.

const LANES: usize = 16;

/// Folds in sixteen lanes, since the compiler may not reorder sums of floats by itself.
#[inline(always)]
fn fold(values: &[f32], term: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [0.0; LANES];
    let (chunks, rest) = values.as_chunks::<LANES>();
    for chunk in chunks {
        for (lane, value) in lanes.iter_mut().zip(chunk) {
            *lane = join(*lane, term(*value));
        }
    }
    lanes.into_iter().chain(rest.iter().map(|value| term(*value))).fold(0.0, join)
}

#[inline(always)]
pub fn sum_of(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    fold(values, term, |a, b| a + b)
}

/// Scales `values` into -127..=127 and returns what one step is worth.
#[inline(always)]
pub fn quantize(values: &[f32], out: &mut [i8]) -> f32 {
    /// Adding this leaves the rounded integer in a float's lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let largest = fold(values, f32::abs, |a, b| if b > a { b } else { a });
    let factor = 127.0 / largest.max(f32::MIN_POSITIVE * 256.0);
    for (out, value) in out.iter_mut().zip(values) {
        *out = (value * factor + ROUNDER).to_bits() as i8;
    }
    largest / 127.0
}

#[inline(always)]
pub fn dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).fold(0, |sum, (a, b)| sum.wrapping_add(i32::from(*a) * i32::from(*b)))
}

#[inline(always)]
pub fn add_scaled(out: &mut [f32], values: &[f32], factor: f32) {
    for (out, value) in out.iter_mut().zip(values) {
        *out += value * factor;
    }
}
