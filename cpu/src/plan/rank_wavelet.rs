//! Fits a rank over a long stretch of a line to the kernels of a wavelet matrix.

use super::cuboids::{CuboidSplit, equal_shares};
use super::rank_pass::RankPass;
use super::{Accumulator, Fit, Formula, Launch, Limits, Program, Slots, require};
use rustencil_gpu::args::{LevelArgs, WaveletArgs};
use rustencil_gpu::entry::{WAVELET_COUNT, WAVELET_KEYS, WAVELET_SELECT, WAVELET_SPLIT};
use rustencil_gpu::layout::Divisor;
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;

/// A level has an entry for each 32 keys, and one for their end. Each thread has one.
fn level_blocks(keys: u32) -> u32 {
    keys / (32 * WAVELET_THREADS) + 1
}

pub(super) fn launches(program: &mut Program, pass: &RankPass, limits: &Limits) -> Fit<Vec<Launch>> {
    let (cuboids, formula, keys, size) = (&pass.cuboids, pass.pass.formula, pass.keys(), pass.args.cells);
    require(cuboids.size() == [size, 1, 1] && size <= WAVELET_LONGEST, Limits::TOO_LARGE)?;
    let keys_each = WAVELET_KEYS_EACH / cuboids.fold_bytes.div_ceil(8) as u32;
    let most_keys = (keys_each * limits.multiprocessors).max(2 * size);
    let [_, outputs] = equal_shares(cuboids.axes[0].len as u64, (most_keys - size).into()).next().unwrap_or_default();
    let outputs = [outputs as u32, 1, 1];
    let cutting = CuboidSplit { walk: 0, ..CuboidSplit::dense(outputs, [1; 3], cuboids.extent(outputs), CUBOID_LOADS) };
    let len = cutting.extent[0];
    let shares = Vec::from_iter(cuboids.launches(&cutting, (most_keys / len).into())?);

    let most_keys = shares[0].count * len;
    let mut reserve = |bytes: usize| program.reserve(bytes as u128).map_err(|_| Limits::TOO_LARGE);
    let key_bytes = most_keys as usize * cuboids.fold_bytes;
    let (mut orders, counts) =
        ([reserve(key_bytes)?, reserve(key_bytes)?], reserve(4 * level_blocks(most_keys) as usize)?);
    let level_pitch = level_blocks(most_keys) * WAVELET_THREADS + 1;
    let level_bytes = 8 * level_pitch as usize;
    let levels = reserve(keys.bits as usize * level_bytes)?;

    // The levels see only the keys' bits.
    let accumulator = match formula.accumulator {
        Accumulator::F32 => Accumulator::I32,
        Accumulator::F64 => Accumulator::I64,
        integer => integer,
    };
    let of_keys = Formula { accumulator, ..formula };
    let level_kernels = [of_keys.kernel(&WAVELET_COUNT)?, of_keys.kernel(&WAVELET_SPLIT)?];
    let (settings, least_cells) = (pass.settings(cuboids.settings(&cutting)), pass.pass.least_cells());
    let mut launches = Vec::new();
    for cuboid in shares {
        let cuboid_count = cuboid.count;
        let over_cuboids = |family, cells_per_block: u32, cells: u32, second| -> Fit<Launch> {
            let blocks = Divisor::new(cells.div_ceil(cells_per_block));
            let grid = limits.tiled(i64::from(cuboid_count) * i64::from(blocks.value), WAVELET_THREADS, 0)?;
            let args = WaveletArgs { cuboid, rank: pass.args, keys, blocks, level_pitch, least_cells };
            let launch = Launch::new(formula.kernel(family)?, grid, Slots { second, ..cuboids.slots }, args);
            Ok(Launch { slow: cuboids.scattered(), ..launch.with(settings) })
        };
        launches.push(over_cuboids(&WAVELET_KEYS, WAVELET_THREADS * CUBOID_LOADS as u32, len, orders[0])?);
        // A shorter last batch takes as many blocks, so that its levels end where the others do.
        let grid = limits.tiled(level_blocks(most_keys).into(), WAVELET_THREADS, 8 * WARP as usize)?;
        for (level, bit) in (0..keys.bits).rev().enumerate() {
            let second = levels.after(level * level_bytes);
            let slots = Slots { input: orders[0], second, output: orders[1], weights: counts };
            let args = LevelArgs { keys: cuboid_count * len, bit };
            launches.extend(level_kernels.map(|kernel| Launch::new(kernel, grid, slots, args)));
            orders.swap(0, 1);
        }
        launches.push(over_cuboids(&WAVELET_SELECT, WAVELET_THREADS, outputs[0], levels)?);
    }
    Ok(launches)
}
