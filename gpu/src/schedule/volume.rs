//! Weights or a footprint of up to 7x7x7 cells.
//!
//! A block walks through the planes, and reads each just once. A plane goes through shared memory, and adds to the
//! planes of outputs that it touches, which wait in registers.

use super::input::Fetched;
use super::output;
use super::plane::{Tile, add_tap};
use crate::args::{Buffers, VOLUME_SIDE as SIDE, VolumeArgs, setting};
use crate::formula::{Fold, Losses};
use crate::simt::{Shared, WARP, thread};
use crate::tuning::{VOLUME_EARLY_DEPTH, VOLUME_VECTORS};
use crate::unroll::up_to;
use core::mem::offset_of;

/// A thread has `ROWS` outputs, which are [`VOLUME_VECTORS`] vectors of `L`. With the tallest halo they make `SPAN`.
#[inline(always)]
pub unsafe fn run<F: Fold, const L: usize, const ROWS: usize, const SPAN: usize>(buffers: &Buffers, args: &VolumeArgs) {
    const { assert!(ROWS == VOLUME_VECTORS * L && SPAN == ROWS + SIDE - 1) };
    setting::launch_bounds();
    let (tile, pitch) = (Tile::<F>::of_block(buffers, &args.plane), args.plane.pitch);
    let (column, place) = tile.column(thread::thread_idx_x());
    let (depth, span) = (setting::planes(), ROWS as u32 + setting::rows() - 1);
    let planes = tile.len[2] + depth - 1;
    // `folds[SIDE - 1 - i]` are the outputs whose windows have `i` more planes after the current one.
    let mut folds = [[F::EMPTY; ROWS]; SIDE];
    let mut loaded = Fetched::<F, SPAN>::unused();
    let mut lost = Losses::default();
    // The next plane loads while this one is added: into registers where there are enough, or else into the cache.
    let early = u32::from(depth <= VOLUME_EARLY_DEPTH);
    if early == 1 {
        // SAFETY: every thread loads the same rows.
        loaded = unsafe { tile.load::<SPAN, 1>(tile.in_plane(place, 0), 0, span) };
        tile.prefetch::<SPAN>(tile.in_plane(place, 1), 0, span);
    }
    // Prefetching one plane beyond the loads lifts a 7-point star from 0.88 of a copy's speed to 0.95. One more gains nothing.
    let ahead = early + 1;
    for turn in 0..planes {
        // Addresses are cheaper to work out again than to keep.
        let [own, column] = [thread::thread_idx_x(), column].map(thread::opaque);
        // Two buffers take turns, so one barrier keeps the readers of each apart from its writers.
        let staged = Shared::<F>::dynamic().offset(turn % 2 * thread::block_dim_x() * pitch);
        // SAFETY: every thread takes the same turns, and writes only its own column.
        unsafe {
            if early == 0 {
                loaded = tile.load::<SPAN, 1>(tile.in_plane(place, turn), 0, span);
            }
            tile.put::<L, SPAN>(staged.offset(column * pitch), &loaded, span);
            if early == 1 && turn + 1 < planes {
                loaded = tile.load::<SPAN, 1>(tile.in_plane(place, turn + 1), 0, span);
            }
            if turn + ahead < planes {
                tile.prefetch::<SPAN>(tile.in_plane(place, turn + ahead), 0, span);
            }
            thread::sync_threads(); // Neighbours are about to read what this thread wrote.

            // Near the ends of the walk, some of the outputs that this plane touches are another block's.
            let output = |later: u32| Some((turn + later + 1).wrapping_sub(depth)).filter(|&plane| plane < tile.len[2]);
            let columns = if own / WARP * WARP < tile.len[0] { args.plane.size[0] } else { 0 };
            let source = |across: u32| staged.offset((own.min(tile.len[0] - 1) + across * setting::channels()) * pitch);
            let wanted = |later| output(later).is_some();
            if setting::mask() == 0 {
                // Unrolled, this would fetch a column ahead, for which there are no registers.
                for across in 0..columns {
                    add_column::<F, L, ROWS, SIDE>(&mut folds, source(across).lanes(), args, across, wanted, |_, _| {
                        true
                    });
                }
            } else if columns > 0 {
                for across in 0..3 {
                    let has =
                        |later: u32, row: u32| setting::mask() >> VolumeArgs::bit([2 - later, across, row]) & 1 != 0;
                    add_column::<F, L, ROWS, 3>(&mut folds, source(across).lanes(), args, across, wanted, has);
                }
            }
            if let (Some(plane), true) = (output(0), own < tile.len[0]) {
                tile.store(0, plane, folds[SIDE - 1], &mut lost);
            }
        }
        for plane in (0..SIDE).rev() {
            folds[plane] =
                if plane > 0 && ((SIDE - plane) as u32) < depth { folds[plane - 1] } else { [F::EMPTY; ROWS] };
        }
    }
    // SAFETY: no thread has returned.
    unsafe { output::report(buffers, lost) };
}

/// Adds those taps that one column of the window `has` to each plane of outputs that is `wanted`. The window has at `MOST` so
/// many planes and rows.
///
/// # Safety
/// `source` is staged, with its halo.
#[inline(always)]
unsafe fn add_column<F: Fold, const L: usize, const ROWS: usize, const MOST: usize>(
    folds: &mut [[F; ROWS]; SIDE],
    source: Shared<[F; L]>,
    args: &VolumeArgs,
    column: u32,
    wanted: impl Fn(u32) -> bool,
    has: impl Fn(u32, u32) -> bool,
) {
    const VECTORS: usize = VOLUME_VECTORS + SIDE / 2;
    let (mut vectors, staged) = ([[F::EMPTY; L]; VECTORS], (ROWS as u32 + setting::rows() - 1).div_ceil(L as u32));
    // SAFETY: passed on to the caller.
    up_to::<VECTORS, 1>(staged, |vector| vectors[vector] = unsafe { source.offset(vector as u32).read() });
    for plane in SIDE - MOST..SIDE {
        let later = (SIDE - 1 - plane) as u32;
        if later < setting::planes() && wanted(later) {
            up_to::<MOST, 1>(setting::rows(), |row| {
                let offset = offset_of!(VolumeArgs, weights)
                    + ((column as usize * SIDE + plane) * SIDE + row) * size_of::<u64>();
                if has(later, row as u32) {
                    // SAFETY: the arguments hold the weights of the largest window.
                    unsafe { add_tap(&mut folds[plane], &vectors.as_flattened()[row..], args, offset) };
                }
            });
        }
    }
}
