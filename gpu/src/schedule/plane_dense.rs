//! The tuned window of any footprint or weights, over two or three axes.
//!
//! A thread advances a long stretch of its column at once. For each column of the window it reads that stretch from
//! shared memory just once, and slides the taps over it in registers. A mask skips the taps that are zero.

use super::{output, plane::Tile};
use crate::args::{Buffers, DenseArgs, Stretch, setting};
use crate::formula::{Fold, Losses};
use crate::simt::{Global, Shared, argument, thread};
use crate::tuning::{DENSE_TAPS, DENSE_VECTORS};
use core::mem::offset_of;

/// A tile has `ROWS`, which are [`DENSE_VECTORS`] vectors of `L` cells. A window's planes are staged in turn.
#[inline(always)]
pub unsafe fn run<F: Fold, const L: usize, const ROWS: usize>(buffers: &Buffers, args: &DenseArgs) {
    setting::launch_bounds();
    let (plane, tile) = (&args.plane, Tile::<F>::of_block(buffers, &args.plane));
    let active = thread::thread_idx_x() < tile.len[0];
    let mut folds = [F::EMPTY; ROWS];
    let (mut depth, mut stretch, mut weights) = (0, 0, Global::<F::Number>::at(buffers.weights));
    // SAFETY: every thread takes the same turns. Each plane has at least one stretch, with its weights, and the rows
    // of its taps are staged.
    unsafe {
        loop {
            tile.stage::<L, ROWS>(depth);
            thread::sync_threads(); // Neighbours are about to read what this thread wrote.
            if setting::planes() == 1 {
                // The loop then goes, and the folds need no registers until here.
                folds = [F::EMPTY; ROWS];
            }
            if active {
                let column = Shared::<F>::dynamic().offset(thread::thread_idx_x() * plane.pitch).lanes::<L>();
                let end = stretch + args.stretches_per_plane;
                loop {
                    let Stretch { mask, offset } = argument(args, offset_of!(DenseArgs, stretches), stretch);
                    let mask = if setting::mask() == 0 { mask.into() } else { setting::mask() };
                    slide::<F, L, ROWS>(&mut folds, column.offset(offset.into()).cast(), weights, mask);
                    (stretch, weights) = (stretch + 1, weights.offset(DENSE_TAPS as i64));
                    if stretch == end {
                        break;
                    }
                }
            }
            depth += 1;
            if setting::planes() == 1 || depth == plane.size[2] {
                break;
            }
            thread::sync_threads(); // Slower threads may still be reading this plane.
        }
    }

    let mut lost = Losses::default();
    // SAFETY: an active thread's column is in the tile, and no thread has returned.
    unsafe {
        if active {
            for first in (0..DENSE_VECTORS * L / 8).map(|eighth| eighth * 8) {
                tile.store::<_, 8>(first as u32, 0, core::array::from_fn(|row| folds[first + row]), &mut lost);
            }
        }
        output::report(buffers, lost);
    }
}

/// Adds the taps of one mask.
///
/// # Safety
/// `column` is staged for the tile's rows and those of the mask's last tap, and there is a weight for each bit.
#[inline(always)]
unsafe fn slide<F: Fold, const L: usize, const ROWS: usize>(
    folds: &mut [F; ROWS],
    column: Shared<F>,
    weights: Global<F::Number>,
    mask: u32,
) {
    let mut cells = [F::EMPTY; DENSE_VECTORS * 4 + DENSE_TAPS];
    let read = |cells: &mut [F], vector: usize| {
        // SAFETY: passed on to the caller.
        cells[vector * L..][..L].copy_from_slice(&unsafe { column.lanes::<L>().offset(vector as u32).read() });
    };
    (0..DENSE_VECTORS).for_each(|vector| read(&mut cells, vector));
    let mut add = |cells: &[F], tap: usize, weight: F::Number| {
        if mask >> tap & 1 != 0 {
            for row in 0..ROWS {
                folds[row] = folds[row].weigh(cells[row + tap], weight);
            }
        }
    };
    // SAFETY: passed on to the caller.
    let fetch = |group: usize| unsafe { weights.lanes::<L>().offset(group as i64).read_constant() };
    // Each group's weights are fetched while the group before is added.
    // SAFETY: passed on to the caller.
    let (first, mut next) = (unsafe { weights.offset(DENSE_TAPS as i64 - 1).read_constant() }, fetch(0));
    add(&cells, 0, first);
    // After the first tap, each vector of cells lets a group of taps follow.
    for group in 0..DENSE_TAPS / L {
        if mask >> (group * L + 1) == 0 {
            return;
        }
        read(&mut cells, DENSE_VECTORS + group);
        let current = next;
        if group + 1 < DENSE_TAPS / L {
            next = fetch(group + 1);
        }
        for tap in group * L + 1..DENSE_TAPS.min((group + 1) * L + 1) {
            add(&cells, tap, current[(tap - 1) % L]);
        }
    }
}
