//! The kernel for x86-64 processors that have AVX2 but no VNNI.
//!
//! AVX2 multiplies bytes into 16-bit sums, and widening each of those would double the work. Most inputs are
//! small, because a row is scaled to its largest value. So a [`Plan`] divides the inputs into runs whose sums are
//! sure to fit 16 bits whatever the weights are, and only the sum of a whole run is widened.

use std::arch::x86_64::*;

use super::{PANEL, TILE_ROWS, Tile, WEIGHT_OFFSET};

/// This many channels are summed in one pass. With six rows, their sums take 12 of the 16 registers.
const STRIP: usize = 16;
/// A sum of products with weights in -127..=127 fits 16 bits while the sizes of its inputs add up to at most this.
const MAX_RUN_SIZE: i16 = i16::MAX / 127;
/// `maddubs` adds two products with stored weights, and saturates if their inputs add up to more than this.
const MAX_PAIR: i16 = i16::MAX / 255;

/// Four neighbouring inputs of each row. The struct is as large as a register.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
struct Step {
    inputs: [i32; TILE_ROWS],
    /// Where their weights start in a panel.
    offset: usize,
}

/// Steps that follow each other, and whose products are summed in 16 bits.
struct Run {
    /// The value that each row's two sums start from. It cancels the weights' offset, so a sum may wrap around on
    /// its way and still ends right.
    starts: [i32; TILE_ROWS],
    steps: usize,
}

/// The rows of one tile, in the order in which they are multiplied.
#[derive(Default)]
pub struct Plan {
    steps: Vec<Step>,
    runs: Vec<Run>,
}

#[target_feature(enable = "avx2,popcnt")]
pub fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[inline]
#[target_feature(enable = "avx2")]
fn any_above(values: __m256i, limit: i16) -> bool {
    _mm256_movemask_epi8(_mm256_cmpgt_epi16(values, _mm256_set1_epi16(limit))) != 0
}

impl Step {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn load(&self) -> __m256i {
        // SAFETY: a step has the size and the alignment of a register, and no padding.
        let whole = unsafe { _mm256_load_si256(std::ptr::from_ref(self).cast()) };
        _mm256_and_si256(whole, _mm256_setr_epi32(-1, -1, -1, -1, -1, -1, 0, 0))
    }

    fn masked(&self, mask: i32) -> Self {
        Self { inputs: self.inputs.map(|four| four & mask), offset: self.offset }
    }
}

impl Plan {
    #[target_feature(enable = "avx2")]
    pub fn new(rows: &[i8], depth: usize) -> Self {
        let mut steps = Vec::with_capacity(depth / 2);
        steps.extend((0..depth / 4).map(|n| Step { offset: n * 4 * PANEL, ..Step::default() }));
        for (n, row) in rows.chunks_exact(depth).enumerate() {
            for (step, four) in steps.iter_mut().zip(row.as_chunks::<4>().0) {
                step.inputs[n] = i32::from_ne_bytes(four.map(i8::cast_unsigned));
            }
        }
        split_large_pairs(&mut steps);
        Self { runs: runs_of(&steps), steps }
    }

    /// # Safety
    /// The panel must have the depth that the plan was made with.
    #[target_feature(enable = "avx2")]
    pub unsafe fn multiply(&self, rows: usize, panel: &[u8], tile: &mut Tile) {
        // SAFETY: the caller checked the depth.
        unsafe {
            match rows {
                1 => self.multiply_rows::<1>(panel, tile),
                2 => self.multiply_rows::<2>(panel, tile),
                3 => self.multiply_rows::<3>(panel, tile),
                4 => self.multiply_rows::<4>(panel, tile),
                5 => self.multiply_rows::<5>(panel, tile),
                6 => self.multiply_rows::<6>(panel, tile),
                _ => {}
            }
        }
    }

    #[target_feature(enable = "avx2")]
    unsafe fn multiply_rows<const ROWS: usize>(&self, panel: &[u8], tile: &mut Tile) {
        tile[..ROWS].fill([0; PANEL]);
        for channel in (0..PANEL).step_by(STRIP) {
            let mut rest = &self.steps[..];
            for run in &self.runs {
                let steps;
                (steps, rest) = rest.split_at(run.steps);
                let mut sums: [[__m256i; 2]; ROWS] =
                    std::array::from_fn(|row| [_mm256_set1_epi32(run.starts[row]); 2]);
                for step in steps {
                    // SAFETY: a step's offset is that of a whole group of weights in the panel.
                    let weights = unsafe {
                        let at = panel.as_ptr().add(step.offset + 4 * channel);
                        _mm_prefetch::<_MM_HINT_T1>(at.wrapping_add(panel.len()).cast());
                        at.cast::<[__m256i; 2]>().read_unaligned()
                    };
                    for (sums, inputs) in sums.iter_mut().zip(step.inputs) {
                        let inputs = _mm256_set1_epi32(inputs);
                        for (sum, weights) in sums.iter_mut().zip(weights) {
                            *sum = _mm256_add_epi16(*sum, _mm256_maddubs_epi16(weights, inputs));
                        }
                    }
                }
                for (totals, sums) in tile.iter_mut().zip(sums) {
                    for (totals, sum) in
                        totals[channel..][..STRIP].as_chunks_mut::<8>().0.iter_mut().zip(sums)
                    {
                        let (at, widened) =
                            (totals.as_mut_ptr().cast(), _mm256_madd_epi16(sum, _mm256_set1_epi16(1)));
                        // SAFETY: eight totals fill a register.
                        unsafe { _mm256_storeu_si256(at, _mm256_add_epi32(_mm256_loadu_si256(at), widened)) };
                    }
                }
            }
        }
    }
}

/// Where two neighbours are too large to be multiplied together, the second of each pair moves to a further step.
#[target_feature(enable = "avx2")]
fn split_large_pairs(steps: &mut Vec<Step>) {
    const FIRST_OF_EACH_PAIR: i32 = 0x00FF_00FF;
    for n in 0..steps.len() {
        let step = steps[n];
        if any_above(_mm256_abs_epi16(_mm256_maddubs_epi16(_mm256_set1_epi8(1), step.load())), MAX_PAIR) {
            steps[n] = step.masked(FIRST_OF_EACH_PAIR);
            steps.push(step.masked(!FIRST_OF_EACH_PAIR));
        }
    }
}

#[target_feature(enable = "avx2")]
fn runs_of(steps: &[Step]) -> Vec<Run> {
    let ones = _mm256_set1_epi8(1);
    let mut runs = Vec::with_capacity(steps.len() / 4);
    let mut rest = steps;
    while !rest.is_empty() {
        let (mut sizes, mut sums, mut count) = (_mm256_setzero_si256(), _mm256_setzero_si256(), 0);
        for step in rest {
            sizes = _mm256_add_epi16(sizes, _mm256_maddubs_epi16(_mm256_abs_epi8(step.load()), ones));
            // A run's first step always fits, since two inputs have a size of at most 256.
            if any_above(sizes, MAX_RUN_SIZE) {
                break;
            }
            sums = _mm256_add_epi16(sums, _mm256_maddubs_epi16(ones, step.load()));
            count += 1;
        }
        let starts = _mm256_mullo_epi16(sums, _mm256_set1_epi16(-WEIGHT_OFFSET as i16));
        // SAFETY: any 32 bytes are eight integers.
        let [starts @ .., _, _] = unsafe { std::mem::transmute::<__m256i, [i32; 8]>(starts) };
        runs.push(Run { starts, steps: count });
        rest = &rest[count..];
    }
    runs
}
