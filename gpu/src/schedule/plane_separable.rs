//! A separable window over both axes of an image, in one pass over memory.
//!
//! A block walks down a strip, a batch of rows at a time. Each thread keeps its column's last rows in registers, and
//! filters down them. The results cross shared memory, so that each thread then filters along a batch of cells of one
//! row, and cross back to be stored side by side.

use super::divisions::position_and_channel;
use super::input::Fetched;
use super::output;
use super::plane::{Tile, add_tap};
use crate::args::{Buffers, SEPARABLE_TAPS, SeparableArgs, setting};
use crate::formula::{Fold, Losses};
use crate::number::Number;
use crate::simt::{Shared, thread};
use crate::tuning::{SEPARABLE_WINDOW_BYTES, spaced_bytes};
use core::mem::offset_of;

/// `SPAN` is a `BATCH` plus the longest halo. Shorter windows use the end of it, and the rest takes no registers.
#[inline(always)]
pub unsafe fn run<F: Fold, const BATCH: usize, const SPAN: usize>(buffers: &Buffers, args: &SeparableArgs) {
    setting::launch_bounds();
    let (tile, own) = (Tile::<F>::of_block(buffers, &args.plane), thread::thread_idx_x());
    let (batch, channels, halo) = (BATCH as u32, setting::channels(), setting::rows() - 1);
    // The next batch loads while this one is filtered: into registers where there are enough, or else into the cache.
    let early = (batch + halo) * size_of::<F>() as u32 <= SEPARABLE_WINDOW_BYTES;
    let (column, place) = tile.column(own);
    let place = tile.in_plane(place, 0);

    // The pitch is odd, so that neither the threads of a row nor those of a column meet in a bank.
    let cell = |column: u32, row: u32| {
        Shared::<u8>::dynamic().offset((column * (batch + 1) + row) * spaced_bytes(size_of::<F>())).cast::<F>()
    };
    // A row's last batch may reach past the block's columns. The results of the second axis come after those.
    let (slack, threads) = (batch * channels, thread::block_dim_x());
    let across = threads + slack;
    // SAFETY: each of these cells has one writer, and the first barrier comes before any reader.
    thread::block_stride(slack * batch, |job| unsafe { cell(threads + job / batch, job % batch).write(F::EMPTY) });

    let (mut window, mut loaded) = ([F::EMPTY; SPAN], Fetched::<F, BATCH>::unused());
    let mut lost = Losses::default();
    // The first turns only fill the window.
    let mut row = -(((halo.div_ceil(batch) + u32::from(early)) * batch) as i32);
    while row < tile.len[1] as i32 {
        // SAFETY: every thread takes the same turns. Between two barriers each buffer is either read or written.
        unsafe {
            let (first, next) = (row + halo as i32, row + (halo + batch) as i32);
            if !early {
                loaded = tile.load::<BATCH, BATCH>(place, first, batch);
                tile.prefetch::<BATCH>(place, next, batch);
            }
            let lifted: [F; BATCH] = tile.input.lift(&loaded);
            window =
                core::array::from_fn(|i| if i < SPAN - BATCH { window[i + BATCH] } else { lifted[i + BATCH - SPAN] });
            if early && row + (batch as i32) < tile.len[1] as i32 {
                loaded = tile.load::<BATCH, BATCH>(place, next, batch);
            }
            if row >= 0 {
                let folds: [F; BATCH] = filter(&window, setting::rows(), args, offset_of!(SeparableArgs, down));
                (0..BATCH).for_each(|i| cell(column, i as u32).write(folds[i]));
                thread::sync_threads(); // Rows are about to be read by other threads than their columns'.
                let (stretch, channel) = position_and_channel(own / batch);
                let first = stretch * batch * channels + channel;
                if first < tile.len[0] {
                    let (mut cells, unused) = ([F::EMPTY; SPAN], (SPAN - BATCH + 1) as u32 - setting::columns());
                    for i in 0..SPAN {
                        if i as u32 >= unused {
                            cells[i] = cell(first + (i as u32 - unused) * channels, own % batch).read();
                        }
                    }
                    let folds: [F; BATCH] = filter(&cells, setting::columns(), args, offset_of!(SeparableArgs, across));
                    (0..BATCH).for_each(|i| cell(across + first + i as u32 * channels, own % batch).write(folds[i]));
                }
                thread::sync_threads(); // And columns by other threads than their rows'.
                if own < tile.len[0] {
                    let folds = core::array::from_fn(|i| cell(across + own, i as u32).read());
                    tile.store::<_, BATCH>(row as u32, 0, folds, &mut lost);
                }
            }
        }
        row += batch as i32;
    }
    // SAFETY: no thread has returned.
    unsafe { output::report(buffers, lost) };
}

/// The windows of `size` cells, the last of which ends on the last cell. Any weights are at `offset` in the arguments.
#[inline(always)]
fn filter<F: Fold, const BATCH: usize, const SPAN: usize>(
    cells: &[F; SPAN],
    size: u32,
    args: &SeparableArgs,
    offset: usize,
) -> [F; BATCH] {
    if F::EXACT || !F::Number::IS_FLOAT || !setting::weighted() {
        return F::boxes(cells, size);
    }
    let (mut folds, most) = ([F::EMPTY; BATCH], SPAN - BATCH + 1);
    for tap in 0..most {
        if tap as u32 + size >= most as u32 {
            // SAFETY: each list of weights holds the most taps of any kernel.
            unsafe {
                add_tap(&mut folds, &cells[tap..], args, offset + (SEPARABLE_TAPS - most + tap) * size_of::<u64>())
            };
        }
    }
    folds
}
