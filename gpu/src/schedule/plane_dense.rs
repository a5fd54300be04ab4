//! The tuned window of any footprint or weights, over two or three axes.
//!
//! A thread advances a long stretch of its column at once. For each column of the window it reads that stretch from
//! shared memory just once, and slides the taps over it in registers. A mask skips the taps that are zero.

use super::{losses, plane::Tile};
use crate::args::{Buffers, DenseArgs, Stretch};
use crate::formula::{Fold, Losses};
use crate::number::Number;
use crate::simt::{Global, Shared, argument, thread};
use crate::tuning::{DENSE_TAPS, DENSE_THREADS, DENSE_VECTORS};
use core::mem::offset_of;

/// A tile has `ROWS`, which are [`DENSE_VECTORS`] vectors of `L` cells.
///
/// With `DEEP` the window has several planes, which are staged in turn. That takes more registers.
#[inline(always)]
pub unsafe fn run<T: Number, F: Fold, U: Number, const L: usize, const ROWS: usize, const DEEP: bool>(
    buffers: &Buffers,
    args: &DenseArgs,
) {
    // As many blocks as leave each thread enough registers. Only a sum of f32 gets by with 96.
    if DEEP {
        thread::launch_bounds::<DENSE_THREADS, 1>();
    } else if L < 4 || !F::Number::IS_FLOAT || F::SPOILED.is_some() {
        thread::launch_bounds::<DENSE_THREADS, 3>();
    } else {
        thread::launch_bounds::<DENSE_THREADS, 4>();
    }
    let (plane, tile) = (&args.plane, Tile::of_block(buffers, &args.plane));
    let active = thread::thread_idx_x() < tile.len[0];
    let mut folds = [F::EMPTY; ROWS];
    let (mut stretch, mut weights) = (0, Global::<F::Number>::at(buffers.weights));
    for depth in 0..if DEEP { plane.size[2] } else { 1 } {
        // SAFETY: every thread takes the same turns.
        unsafe {
            if DEEP {
                thread::sync_threads(); // Slower threads may still be reading the previous plane.
            }
            tile.stage::<T, F, L, ROWS>(depth);
            thread::sync_threads(); // Neighbours are about to read what this thread wrote.
        }
        if !active {
            continue;
        }
        let column = Shared::<F>::dynamic().offset(thread::thread_idx_x() * plane.pitch);
        let end = stretch + args.stretches_per_plane;
        loop {
            // SAFETY: each plane has at least one stretch, with its weights, and the rows of its taps are staged.
            unsafe {
                let Stretch { offset_bytes, mask } = argument(args, offset_of!(DenseArgs, stretches), stretch);
                slide::<F, L, ROWS>(&mut folds, column.cast::<u8>().offset(offset_bytes).cast(), weights, mask);
            }
            (stretch, weights) = (stretch + 1, weights.offset(DENSE_TAPS as i64));
            if stretch == end {
                break;
            }
        }
    }

    let mut lost = Losses::default();
    // SAFETY: an active thread's column is in the tile, and no thread has returned.
    unsafe {
        if active {
            for first in 0..ROWS / 16 {
                tile.store::<F, U, 16>(
                    first as u32 * 16,
                    0,
                    core::array::from_fn(|row| folds[first * 16 + row]),
                    &mut lost,
                );
            }
        }
        if !U::IS_FLOAT {
            losses::report(buffers, lost);
        }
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
