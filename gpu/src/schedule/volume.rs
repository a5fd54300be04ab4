//! The tuned window of up to 3x3x3 cells.
//!
//! A block walks through the planes, and reads each just once. A plane goes through shared memory, and adds to the
//! three planes of outputs that it touches, which wait in registers.

use super::losses;
use super::plane::{Tile, add_tap, weight};
use crate::args::{Buffers, VolumeArgs};
use crate::formula::{Fold, Losses};
use crate::number::Number;
use crate::simt::{Shared, WARP, thread};
use crate::tuning::{DENSE_THREADS, VOLUME_AHEAD, VOLUME_VECTORS};
use core::mem::offset_of;

/// A thread has `ROWS` outputs, which are [`VOLUME_VECTORS`] vectors of `L`, and loads `SPAN`, which is two more.
#[inline(always)]
pub unsafe fn run<T: Number, F: Fold, U: Number, const L: usize, const ROWS: usize, const SPAN: usize>(
    buffers: &Buffers,
    args: &VolumeArgs,
) {
    const { assert!(ROWS == VOLUME_VECTORS * L && SPAN == ROWS + 2) };
    // Rounding to integers takes a few registers more than three blocks would leave.
    if U::IS_FLOAT {
        thread::launch_bounds::<DENSE_THREADS, 3>();
    } else {
        thread::launch_bounds::<DENSE_THREADS, 2>();
    }
    let (tile, pitch) = (Tile::of_block(buffers, &args.plane), args.plane.pitch);
    let (column, place) = tile.column(thread::thread_idx_x());
    let planes = tile.len[2] + 2;
    // `folds[i]` are the outputs for which the current plane is the window's plane `i`.
    let mut folds = [[F::EMPTY; ROWS]; 3];
    let mut loaded = [T::Word::ZERO; SPAN];
    let mut lost = Losses::default();
    // Each turn starts loading a plane, and works on the one before.
    for turn in 0..planes + 1 {
        // Addresses are cheaper to work out again than to keep.
        let [own, column] = [thread::thread_idx_x(), column].map(thread::opaque);
        // Two buffers take turns, so one barrier keeps the readers of each apart from its writers.
        let staged = Shared::<F>::dynamic().offset(turn % 2 * thread::block_dim_x() * pitch);
        // SAFETY: every thread takes the same turns, and writes only its own column.
        unsafe {
            tile.put::<_, F, L, SPAN>(staged.offset(column * pitch), loaded, SPAN as u32);
            if turn < planes {
                loaded = tile.load::<T, SPAN>(tile.in_plane(place, turn), 0, SPAN as u32);
            }
            if turn + VOLUME_AHEAD < planes {
                tile.prefetch::<T, SPAN>(tile.in_plane(place, turn + VOLUME_AHEAD), 0);
            }
            thread::sync_threads(); // Neighbours are about to read what this thread wrote.
            if turn == 0 || own / WARP * WARP >= tile.len[0] {
                continue;
            }
            // The size is 3. Unrolled, this would fetch a column ahead, for which there are no registers.
            for across in 0..args.plane.size[0] as usize {
                let source = staged
                    .offset((own.min(tile.len[0] - 1) + across as u32 * args.plane.channels.value) * pitch)
                    .lanes::<L>();
                let vectors: [[F; L]; VOLUME_VECTORS + 1] =
                    core::array::from_fn(|vector| source.offset(vector as u32).read());
                for plane in 0..3 {
                    for down in 0..3 {
                        let weight = weight(args, offset_of!(VolumeArgs, weights), plane * 9 + across * 3 + down);
                        add_tap(&mut folds[plane], &vectors.as_flattened()[down..], weight, false);
                    }
                }
            }
            if turn >= 3 && own < tile.len[0] {
                tile.store::<F, U, ROWS>(0, turn - 3, folds[2], &mut lost);
            }
            folds = [[F::EMPTY; ROWS], folds[0], folds[1]];
        }
    }
    if !U::IS_FLOAT {
        // SAFETY: no thread has returned.
        unsafe { losses::report(buffers, lost) };
    }
}
