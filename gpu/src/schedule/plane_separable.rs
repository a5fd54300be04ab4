//! The tuned separable window: both axes of an image in one pass over memory.
//!
//! A block walks down a strip, 16 rows at a time. Each thread keeps its column's last rows in registers, and filters
//! down them. The results cross shared memory, so that each thread then filters along 16 cells of one row, and cross
//! back to be stored side by side.

use super::losses;
use super::plane::{Tile, add_tap, weight};
use crate::args::{Buffers, SeparableArgs};
use crate::formula::{Fold, Losses};
use crate::number::Number;
use crate::simt::{Shared, thread};
use crate::tuning::{
    SEPARABLE_BATCH as BATCH, SEPARABLE_GROUP as GROUP, SEPARABLE_SLACK as SLACK, separable_most_threads,
};
use core::mem::offset_of;

/// Odd, so that neither the threads of a row nor those of a column meet in a bank.
const PITCH: u32 = BATCH as u32 + 1;

/// `SPAN` is a batch plus the longest halo.
#[inline(always)]
pub unsafe fn run<T: Number, F: Fold, U: Number, const SPAN: usize>(buffers: &Buffers, args: &SeparableArgs) {
    let window_bytes = SPAN * size_of::<F>();
    // The next batch loads while this one is filtered: into registers where there are enough, or else into the cache.
    let prefetch = window_bytes <= 192;
    match separable_most_threads(size_of::<F>()) {
        256 => thread::launch_bounds::<256, 1>(),
        _ => thread::launch_bounds::<512, 1>(),
    }
    let (plane, tile, own) = (&args.plane, Tile::of_block(buffers, &args.plane), thread::thread_idx_x());
    let (column, place) = tile.column(own);
    let place = tile.in_plane(place, 0);
    let down = Shared::<F>::dynamic();
    let across = down.offset((thread::block_dim_x() + SLACK) * PITCH);
    let put = |target: Shared<F>, step: u32, folds: [F; BATCH]| {
        // SAFETY: callers pass cells that are this thread's alone until the next barrier.
        (0..BATCH).for_each(|i| unsafe { target.offset(i as u32 * step).write(folds[i]) });
    };
    if args.both {
        thread::block_stride(SLACK, |extra| {
            put(down.offset((thread::block_dim_x() + extra) * PITCH), 1, [F::EMPTY; BATCH])
        });
    }

    let halo = plane.size[1] as i32 - 1;
    let (mut window, mut loaded) = ([F::EMPTY; SPAN], [T::Word::ZERO; BATCH]);
    let mut lost = Losses::default();
    // The first turns only fill the window.
    let mut row = -(((plane.size[1] - 1).div_ceil(BATCH as u32) + u32::from(prefetch)) as i32) * BATCH as i32;
    while row < tile.len[1] as i32 {
        // SAFETY: every thread takes the same turns. Between two barriers each buffer is either read or written.
        unsafe {
            if !prefetch {
                loaded = tile.load::<T, BATCH>(place, row + halo, BATCH as u32);
                tile.prefetch::<T, BATCH>(place, row + halo + BATCH as i32);
            }
            window = core::array::from_fn(|i| {
                if i < SPAN - BATCH { window[i + BATCH] } else { tile.lift(loaded[i + BATCH - SPAN]) }
            });
            if prefetch && row + (BATCH as i32) < tile.len[1] as i32 {
                loaded = tile.load::<T, BATCH>(place, row + halo + BATCH as i32, BATCH as u32);
            }
            if row >= 0 {
                let mut folds = filter_down(args, &window);
                if args.both {
                    put(down.offset(column * PITCH), 1, folds);
                    thread::sync_threads(); // Rows are about to be read by other threads than their columns'.
                    let (stretch, channel) = plane.channels.split(own / BATCH as u32);
                    let first = stretch * BATCH as u32 * plane.channels.value + channel;
                    let (at, step) = (first * PITCH + own % BATCH as u32, thread::opaque(PITCH * plane.channels.value));
                    if first < tile.len[0] {
                        put(across.offset(at), step, filter_across::<F, SPAN>(args, down.offset(at), step));
                    }
                    thread::sync_threads(); // And columns by other threads than their rows'.
                    let mine = across.offset(own.min(tile.len[0] - 1) * PITCH);
                    folds = core::array::from_fn(|i| mine.offset(i as u32).read());
                }
                if own < tile.len[0] {
                    tile.store::<F, U, BATCH>(row as u32, 0, folds, &mut lost);
                }
            }
        }
        row += BATCH as i32;
    }
    if !U::IS_FLOAT {
        // SAFETY: no thread has returned.
        unsafe { losses::report(buffers, lost) };
    }
}

/// Adds a group of taps, whose weights are at `offset` in the arguments. A `full` one is added with no test per tap.
#[inline(always)]
fn add_group<F: Fold>(
    folds: &mut [F; BATCH],
    cells: &[F],
    args: &SeparableArgs,
    offset: usize,
    first: usize,
    full: bool,
) {
    let mut add = |known: bool| {
        for tap in first..first + GROUP {
            // SAFETY: both arrays of weights hold the most taps of any kernel.
            add_tap(folds, &cells[tap..], unsafe { weight(args, offset, tap) }, known);
        }
    };
    if full { add(true) } else { add(false) }
}

/// The window ends on the last tap, which follows the groups.
#[inline(always)]
fn filter_down<F: Fold, const SPAN: usize>(args: &SeparableArgs, window: &[F; SPAN]) -> [F; BATCH] {
    let (last, offset, mut folds) = (SPAN - BATCH, offset_of!(SeparableArgs, down), [F::EMPTY; BATCH]);
    for group in 0..last / GROUP {
        if ((group + 1) * GROUP) as u32 + args.plane.size[1] > last as u32 + 1 {
            add_group(&mut folds, window, args, offset, group * GROUP, args.full[0] >> group & 1 != 0);
        }
    }
    // SAFETY: as in `add_group`.
    add_tap(&mut folds, &window[last..], unsafe { weight(args, offset, last) }, false);
    folds
}

/// The window starts on the first tap, which the groups follow.
///
/// # Safety
/// The row is written for a batch, the window and the rest of its last group.
#[inline(always)]
unsafe fn filter_across<F: Fold, const SPAN: usize>(args: &SeparableArgs, row: Shared<F>, step: u32) -> [F; BATCH] {
    let (offset, mut cells, mut folds) = (offset_of!(SeparableArgs, across), [F::EMPTY; SPAN], [F::EMPTY; BATCH]);
    // SAFETY: passed on to the caller, and as in `add_group`.
    unsafe {
        (0..BATCH).for_each(|i| cells[i] = row.offset(i as u32 * step).read());
        add_tap(&mut folds, &cells, weight(args, offset, 0), false);
        for group in 0..(SPAN - BATCH) / GROUP {
            let first = group * GROUP + 1;
            if first as u32 >= args.plane.size[0] {
                break;
            }
            (first + BATCH - 1..first + BATCH - 1 + GROUP).for_each(|i| cells[i] = row.offset(i as u32 * step).read());
            add_group(&mut folds, &cells, args, offset, first, args.full[1] >> group & 1 != 0);
        }
    }
    folds
}
