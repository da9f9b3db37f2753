//! The int8 matrix product, over weights that were packed into its layout beforehand.
//!
//! Every kernel sums the same integers, so all machines give the same vectors.

#[cfg(target_arch = "aarch64")]
mod arm;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod vnni;

/// The number of output channels in one panel. A panel holds, for each four inputs, four bytes a channel.
pub const PANEL: usize = 64;
/// A weight is stored as a `u8` with this offset added, because VNNI and i8mm multiply unsigned bytes.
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
    #[cfg(target_arch = "aarch64")]
    Dotprod,
    #[cfg(target_arch = "aarch64")]
    I8mm,
}

impl Kernel {
    /// Lists the kernels that this processor can run, the fastest last.
    pub fn available() -> Vec<Self> {
        #[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), expect(unused_mut))]
        let mut kernels = vec![Self(Instructions::Portable)];
        // These tests must cover every feature that the functions of the other files here enable.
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
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("dotprod") {
            kernels.push(Self(Instructions::Dotprod));
            // The gain of i8mm is small, and has not been measured on Apple's processors.
            if std::arch::is_aarch64_feature_detected!("i8mm") && !cfg!(target_os = "macos") {
                kernels.push(Self(Instructions::I8mm));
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
            #[cfg(target_arch = "aarch64")]
            Instructions::Dotprod => "dotprod",
            #[cfg(target_arch = "aarch64")]
            Instructions::I8mm => "i8mm",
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
            Instructions::Avx2 => unsafe { avx2::with_avx2(work) },
            #[cfg(target_arch = "x86_64")]
            Instructions::Vnni => unsafe { vnni::with_avx512(work) },
            #[cfg(target_arch = "aarch64")]
            Instructions::Dotprod | Instructions::I8mm => unsafe { arm::with_dotprod(work) },
        }
    }

    /// Prepares up to [`TILE_ROWS`] rows of `depth` values in -127..=127, to multiply them by many panels.
    #[inline(always)]
    pub fn prepare(self, rows: &[i8], depth: usize) -> Block<'_> {
        assert!(
            rows.len() <= TILE_ROWS * depth && rows.len().is_multiple_of(depth) && depth.is_multiple_of(8)
        );
        let mut sums = [0; TILE_ROWS];
        for (sum, row) in sums.iter_mut().zip(rows.chunks_exact(depth)) {
            *sum = row.iter().fold(0_i32, |sum, value| sum.wrapping_add(i32::from(*value)));
        }
        Block {
            kernel: self,
            rows,
            depth,
            count: rows.len() / depth,
            sums,
            #[cfg(target_arch = "x86_64")]
            plan: match self.0 {
                // SAFETY: `available` has tested the processor.
                Instructions::Avx2 => unsafe { avx2::Plan::new(rows, depth) },
                _ => avx2::Plan::default(),
            },
        }
    }
}

/// The rows of one tile, prepared for one kernel.
pub struct Block<'a> {
    kernel: Kernel,
    rows: &'a [i8],
    depth: usize,
    count: usize,
    /// Each row's total, which cancels the weights' offset.
    sums: [i32; TILE_ROWS],
    #[cfg(target_arch = "x86_64")]
    plan: avx2::Plan,
}

impl Block<'_> {
    /// Multiplies the rows by one panel, and returns the part of the tile that holds their totals.
    pub fn multiply<'t>(&self, panel: &[u8], tile: &'t mut Tile) -> &'t [[i32; PANEL]] {
        assert_eq!(panel.len(), self.depth * PANEL);
        let (rows, depth, sums) = (self.rows, self.depth, &self.sums[..self.count]);
        match self.kernel.0 {
            Instructions::Portable => portable(rows, depth, panel, tile),
            // SAFETY: `available` has tested the processor, and `prepare` and the assertion above the sizes.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { self.plan.multiply(self.count, panel, tile) },
            #[cfg(target_arch = "x86_64")]
            Instructions::Vnni => unsafe { vnni::multiply(rows, sums, panel, tile) },
            #[cfg(target_arch = "aarch64")]
            Instructions::Dotprod => unsafe { arm::dotprod(rows, depth, panel, tile) },
            #[cfg(target_arch = "aarch64")]
            Instructions::I8mm => unsafe { arm::i8mm(rows, sums, panel, tile) },
        }
        &tile[..sums.len()]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_selects_only_a_kernel_that_the_processor_has() {
        let available = Kernel::available();
        assert_eq!(Kernel::named_or_fastest("Portable"), available[0]);
        assert_eq!(Some(&Kernel::named_or_fastest("unheard-of")), available.last());
        for name in ["avx2", "vnni", "dotprod", "i8mm"] {
            assert!(available.contains(&Kernel::named_or_fastest(name)));
        }
    }

    /// The AVX2 kernel treats small and large inputs differently, so the rows mix them. Extreme weights of one
    /// sign bring its 16-bit sums to their limit.
    #[test]
    fn every_kernel_gives_the_exact_product() {
        let mut random = fastrand::Rng::with_seed(4);
        for round in 0..120 {
            let (count, depth) = (1 + round % TILE_ROWS, [8, 24, 384][random.usize(..3)]);
            let usual = [0..=0, -3..=3, -20..=20, 0..=20, -65..=-63, 42..=44, -127..=127][round % 7].clone();
            let mut input =
                || if random.u8(..) < 8 { [-127, 127][random.usize(..2)] } else { random.i8(usual.clone()) };
            let rows: Vec<i8> = (0..count * depth).map(|_| input()).collect();
            let weights = [-127..=127, 127..=127, -127..=-127][random.usize(..3)].clone();
            let panel: Vec<u8> =
                (0..PANEL * depth).map(|_| random.i8(weights.clone()).cast_unsigned() ^ 0x80).collect();
            let weight = |channel: usize, k: usize| {
                i32::from(panel[k / 4 * 4 * PANEL + channel * 4 + k % 4]) - WEIGHT_OFFSET
            };
            let product = |row: &[i8]| -> [i32; PANEL] {
                std::array::from_fn(|channel| {
                    (0..depth).map(|k| i32::from(row[k]) * weight(channel, k)).sum()
                })
            };
            let exact: Vec<_> = rows.chunks(depth).map(product).collect();
            for kernel in Kernel::available() {
                let mut tile = [[1; PANEL]; TILE_ROWS];
                assert_eq!(
                    kernel.prepare(&rows, depth).multiply(&panel, &mut tile),
                    exact,
                    "{kernel:?}, round {round}"
                );
            }
        }
    }
}
