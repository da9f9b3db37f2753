//! The kernel for x86-64 processors that have AVX-512 with VNNI.

use std::arch::x86_64::*;

use super::{PANEL, Tile, WEIGHT_OFFSET};

/// How far ahead of the product the next weights are fetched, in bytes.
const PREFETCH: usize = 4096;

#[target_feature(enable = "avx512f,avx512bw,popcnt")]
pub fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "avx512f,avx512vnni")]
pub unsafe fn multiply(rows: &[i8], sums: &[i32], panel: &[u8], tile: &mut Tile) {
    // SAFETY: the caller checked the sizes.
    unsafe {
        match sums.len() {
            1 => multiply_rows::<1>(rows, sums, panel, tile),
            2 => multiply_rows::<2>(rows, sums, panel, tile),
            3 => multiply_rows::<3>(rows, sums, panel, tile),
            4 => multiply_rows::<4>(rows, sums, panel, tile),
            5 => multiply_rows::<5>(rows, sums, panel, tile),
            6 => multiply_rows::<6>(rows, sums, panel, tile),
            _ => {}
        }
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn multiply_rows<const ROWS: usize>(rows: &[i8], sums: &[i32], panel: &[u8], tile: &mut Tile) {
    let depth = panel.len() / PANEL;
    let mut totals: [[__m512i; 4]; ROWS] =
        std::array::from_fn(|row| [_mm512_set1_epi32(-WEIGHT_OFFSET * sums[row]); 4]);
    // SAFETY: `k` stays below `depth`, by which the caller sized `rows` and `panel`.
    unsafe {
        for k in (0..depth).step_by(4) {
            let at = panel.as_ptr().add(k * PANEL);
            let weights: [__m512i; 4] = std::array::from_fn(|n| {
                _mm_prefetch::<_MM_HINT_T1>(at.wrapping_add(PREFETCH + 64 * n).cast());
                _mm512_loadu_si512(at.add(64 * n).cast())
            });
            for (row, totals) in totals.iter_mut().enumerate() {
                let inputs =
                    _mm512_set1_epi32(rows.as_ptr().add(row * depth + k).cast::<i32>().read_unaligned());
                for (total, weights) in totals.iter_mut().zip(weights) {
                    *total = _mm512_dpbusd_epi32(*total, weights, inputs);
                }
            }
        }
        for (out, totals) in tile.iter_mut().zip(totals) {
            out.as_mut_ptr().cast::<[__m512i; 4]>().write_unaligned(totals);
        }
    }
}
