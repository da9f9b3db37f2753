//! Runs the encoder's kernels by themselves, so that an emulator can check them without a build of all of pmb.
//!
//! Without arguments, it compares every kernel that the processor has with the portable one, and names them.
//! With a number, it multiplies a full tile that many times with the kernel that `PMB_KERNEL` names.

#[path = "../../src/embed/kernel/mod.rs"]
#[expect(dead_code)]
mod kernel;

use std::hint::black_box;

use kernel::{Kernel, PANEL, TILE_ROWS, Tile};

const WIDTH: usize = 384;

/// Returns seeded values in -127..=127, or with `is_extreme` only those two ends.
fn values(seed: u64, count: usize, is_extreme: bool) -> Vec<i8> {
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let value = ((state >> 33) % 255) as i16 - 127;
        if is_extreme { 127 * (value | 1).signum() as i8 } else { value as i8 }
    };
    (0..count).map(|_| next()).collect()
}

fn product(kernel: Kernel, rows: &[i8], weights: &[i8], times: usize) -> Tile {
    let panel: Vec<u8> = weights.iter().map(|weight| weight.cast_unsigned() ^ 0x80).collect();
    let block = kernel.prepare(black_box(rows), panel.len() / PANEL);
    let mut tile = [[0; PANEL]; TILE_ROWS];
    for _ in 0..times {
        block.multiply(&panel, black_box(&mut tile));
    }
    tile
}

fn main() {
    if let Some(times) = std::env::args().nth(1) {
        let (rows, weights) = (vec![1; TILE_ROWS * WIDTH], vec![1; PANEL * WIDTH]);
        let tile = product(Kernel::best(), &rows, &weights, times.parse().expect("a number"));
        assert_eq!(tile, [[WIDTH as i32; PANEL]; TILE_ROWS]);
        return;
    }
    let kernels = Kernel::available();
    for seed in 0..240 {
        let count = 1 + seed as usize % TILE_ROWS;
        let depth = [8, 24, WIDTH, 4 * WIDTH][seed as usize / TILE_ROWS % 4];
        let rows = values(seed, count * depth, seed % 5 == 0);
        let weights = values(!seed, PANEL * depth, seed % 5 == 0);
        let portable = product(kernels[0], &rows, &weights, 1);
        for &kernel in &kernels[1..] {
            assert_eq!(
                product(kernel, &rows, &weights, 1)[..count],
                portable[..count],
                "{kernel:?}, seed {seed}"
            );
        }
    }
    println!("{kernels:?}");
}
