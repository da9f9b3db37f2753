//! The int8 matrix product, over weights that were packed into its layout beforehand.
//!
//! Every kernel sums the same integers, so all machines give the same vectors.

/// The number of output channels in one panel. A panel holds, for each four inputs, four bytes a channel.
pub const PANEL: usize = 64;
/// A weight is stored as a `u8` with this offset added, because VNNI multiplies unsigned bytes.
pub const WEIGHT_OFFSET: i32 = 128;
/// This many rows are multiplied at once. With four vectors a row, they fill the AVX-512 registers.
pub const TILE_ROWS: usize = 6;

pub type Tile = [[i32; PANEL]; TILE_ROWS];

/// A set of instructions that this processor has. The field is private so that only [`Kernel::available`]
/// can make a value, which is what the `unsafe` calls below rely on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel(Instructions);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Vnni,
}

impl Kernel {
    /// Lists the kernels that this processor can run, the fastest last.
    pub fn available() -> Vec<Self> {
        #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut))]
        let mut kernels = vec![Self(Instructions::Portable)];
        // These tests must cover every feature that the functions in `x86` enable.
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
            kernels.push(Self(Instructions::Avx2));
            if is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vnni")
            {
                kernels.push(Self(Instructions::Vnni));
            }
        }
        kernels
    }

    fn name(self) -> &'static str {
        match self.0 {
            Instructions::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Instructions::Vnni => "vnni",
        }
    }

    fn named_or_fastest(name: &str) -> Self {
        let available = Self::available();
        let named = available.iter().find(|kernel| kernel.name().eq_ignore_ascii_case(name));
        *named.unwrap_or(&available[available.len() - 1])
    }

    /// Returns the fastest kernel, unless `PMB_KERNEL` names another that can run.
    pub fn best() -> Self {
        static BEST: std::sync::OnceLock<Kernel> = std::sync::OnceLock::new();
        *BEST.get_or_init(|| Self::named_or_fastest(&std::env::var("PMB_KERNEL").unwrap_or_default()))
    }

    /// Runs `work`, which must be inlined, compiled for this kernel's instructions.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            Instructions::Portable => work(),
            // SAFETY: only `available` makes a `Kernel`, and it has tested the processor for these features.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { x86::with_avx2(work) },
            #[cfg(target_arch = "x86_64")]
            Instructions::Vnni => unsafe { x86::with_avx512(work) },
        }
    }

    /// Multiplies up to [`TILE_ROWS`] rows, with values in -127..=127, by one panel.
    /// `sums` holds each row's total.
    pub fn multiply(self, rows: &[i8], sums: &[i32], panel: &[u8], tile: &mut Tile) {
        let depth = panel.len() / PANEL;
        assert!(sums.len() <= TILE_ROWS && rows.len() == sums.len() * depth && depth.is_multiple_of(8));
        match self.0 {
            Instructions::Portable => portable(rows, depth, panel, tile),
            // SAFETY: `available` has tested the processor, and the assertion above has checked the sizes.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { x86::avx2(rows, depth, panel, tile) },
            #[cfg(target_arch = "x86_64")]
            Instructions::Vnni => unsafe { x86::vnni(rows, sums, panel, tile) },
        }
    }
}

/// Works lane by lane and sums across lanes only at the end, so that the compiler vectorises it
/// for any processor. Two products fit an `i16`.
fn portable(rows: &[i8], depth: usize, panel: &[u8], tile: &mut Tile) {
    const LANES: usize = 16;
    let groups = panel.as_chunks::<{ 4 * PANEL }>().0.as_chunks::<2>().0;
    for (row, out) in rows.chunks_exact(depth).zip(tile) {
        let mut totals = [[0_i32; LANES]; 4 * PANEL / LANES];
        for (inputs, [first, second]) in row.as_chunks::<8>().0.iter().zip(groups) {
            let spread = |start: usize| -> [i16; LANES] {
                std::array::from_fn(|lane| inputs[start + lane % 4].into())
            };
            let (a, b) = (spread(0), spread(4));
            let weights = first.as_chunks::<LANES>().0.iter().zip(second.as_chunks::<LANES>().0);
            for (totals, (first, second)) in totals.iter_mut().zip(weights) {
                let weight = |stored: u8| i16::from(stored) - WEIGHT_OFFSET as i16;
                for lane in 0..LANES {
                    totals[lane] += i32::from(weight(first[lane]) * a[lane] + weight(second[lane]) * b[lane]);
                }
            }
        }
        for (out, lanes) in out.iter_mut().zip(totals.as_flattened().as_chunks::<4>().0) {
            *out = lanes.iter().sum();
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{PANEL, Tile, WEIGHT_OFFSET};

    /// How far ahead of the product the next weights are fetched, in bytes.
    const PREFETCH: usize = 4096;

    #[target_feature(enable = "avx2,popcnt")]
    pub fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "avx512f,avx512bw,popcnt")]
    pub fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    pub unsafe fn vnni(rows: &[i8], sums: &[i32], panel: &[u8], tile: &mut Tile) {
        // SAFETY: the caller checked the sizes.
        unsafe {
            match sums.len() {
                1 => vnni_rows::<1>(rows, sums, panel, tile),
                2 => vnni_rows::<2>(rows, sums, panel, tile),
                3 => vnni_rows::<3>(rows, sums, panel, tile),
                4 => vnni_rows::<4>(rows, sums, panel, tile),
                5 => vnni_rows::<5>(rows, sums, panel, tile),
                6 => vnni_rows::<6>(rows, sums, panel, tile),
                _ => {}
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    unsafe fn vnni_rows<const ROWS: usize>(rows: &[i8], sums: &[i32], panel: &[u8], tile: &mut Tile) {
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

    #[target_feature(enable = "avx2")]
    pub unsafe fn avx2(rows: &[i8], depth: usize, panel: &[u8], tile: &mut Tile) {
        // SAFETY: the caller checked the sizes.
        unsafe {
            match rows.len() / depth {
                1 => avx2_rows::<1>(rows, depth, panel, tile),
                2 => avx2_rows::<2>(rows, depth, panel, tile),
                3 => avx2_rows::<3>(rows, depth, panel, tile),
                4 => avx2_rows::<4>(rows, depth, panel, tile),
                5 => avx2_rows::<5>(rows, depth, panel, tile),
                6 => avx2_rows::<6>(rows, depth, panel, tile),
                _ => {}
            }
        }
    }

    /// `maddubs` would saturate on full-range bytes, so each weight's sign moves to its input.
    #[target_feature(enable = "avx2")]
    unsafe fn avx2_rows<const ROWS: usize>(rows: &[i8], depth: usize, panel: &[u8], tile: &mut Tile) {
        let (ones, offset) = (_mm256_set1_epi16(1), _mm256_set1_epi8(i8::MIN));
        for channel in (0..PANEL).step_by(8) {
            let mut totals = [_mm256_setzero_si256(); ROWS];
            // SAFETY: `k` stays below `depth`, by which the caller sized `rows` and `panel`.
            unsafe {
                for k in (0..depth).step_by(4) {
                    let at = panel.as_ptr().add(k * PANEL + channel * 4);
                    _mm_prefetch::<_MM_HINT_T1>(at.wrapping_add(panel.len()).cast());
                    let weights = _mm256_xor_si256(_mm256_loadu_si256(at.cast()), offset);
                    let sizes = _mm256_abs_epi8(weights);
                    for (row, total) in totals.iter_mut().enumerate() {
                        let inputs = _mm256_set1_epi32(
                            rows.as_ptr().add(row * depth + k).cast::<i32>().read_unaligned(),
                        );
                        let pairs = _mm256_maddubs_epi16(sizes, _mm256_sign_epi8(inputs, weights));
                        *total = _mm256_add_epi32(*total, _mm256_madd_epi16(pairs, ones));
                    }
                }
                for (out, total) in tile.iter_mut().zip(totals) {
                    _mm256_storeu_si256(out.as_mut_ptr().add(channel).cast(), total);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_selects_only_a_kernel_that_the_processor_has() {
        let available = Kernel::available();
        assert_eq!(Kernel::named_or_fastest("Portable"), available[0]);
        assert_eq!(Some(&Kernel::named_or_fastest("unheard-of")), available.last());
        for name in ["avx2", "vnni"] {
            assert!(available.contains(&Kernel::named_or_fastest(name)));
        }
    }

    #[test]
    fn every_kernel_gives_the_exact_product() {
        let mut random = fastrand::Rng::with_seed(4);
        for (count, extreme) in (1..=TILE_ROWS).flat_map(|count| [(count, false), (count, true)]) {
            let mut value = || if extreme { [-127, 127][random.usize(..2)] } else { random.i8(-127..) };
            let depth = 384;
            let rows: Vec<i8> = (0..count * depth).map(|_| value()).collect();
            let panel: Vec<u8> = (0..PANEL * depth).map(|_| value().cast_unsigned() ^ 0x80).collect();
            let sums: Vec<i32> =
                rows.chunks(depth).map(|row| row.iter().map(|&x| i32::from(x)).sum()).collect();
            for kernel in Kernel::available() {
                let mut tile = [[0; PANEL]; TILE_ROWS];
                kernel.multiply(&rows, &sums, &panel, &mut tile);
                for (row, channel) in (0..count).flat_map(|row| (0..PANEL).map(move |c| (row, c))) {
                    let weight =
                        |k: usize| i32::from(panel[k / 4 * 4 * PANEL + channel * 4 + k % 4]) - WEIGHT_OFFSET;
                    let exact: i32 = (0..depth).map(|k| i32::from(rows[row * depth + k]) * weight(k)).sum();
                    assert_eq!(tile[row][channel], exact, "{kernel:?}");
                }
            }
        }
    }
}
