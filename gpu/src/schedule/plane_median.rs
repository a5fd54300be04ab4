//! The tuned square medians of 3, 5 and 7 cells a side. `formula/network.rs` has the method.

use super::{output, plane::Tile, rank};
use crate::args::{Buffers, MedianArgs, setting};
use crate::formula::{Fold, Losses, Max, Middle, Rank, middles, shared_rows, sorted_row};
use crate::number::Number;
use crate::simt::{Shared, thread};

/// One row of a window.
#[derive(Clone, Copy)]
struct Row<K> {
    sorted: [K; 8],
    middle: K,
    /// Its cells that are left out.
    absent: u32,
}

/// What the sorted cells of a window give.
struct Found<K> {
    /// The middle cell of those that are present, and the next.
    keys: [K; 2],
    absent: u32,
    is_spoiled: bool,
    centre: K,
}

/// Works out a thread's column, `STRETCH` outputs at a time. Those share their sorted rows, and the code and the
/// registers grow with them. Without `lacks`, no window lacks a cell.
///
/// # Safety
/// The tile is staged, and nothing writes it any more.
#[inline(always)]
unsafe fn column<A: Number, G: Fold, const SIZE: usize, const STRETCH: usize, const L: usize, const ROWS: usize>(
    (tile, pitch): (&Tile<Max<A>>, u32),
    lacks: bool,
    result: impl Fn(Found<A::Key>) -> G,
    lost: &mut Losses,
) {
    let stretches = if thread::thread_idx_x() < tile.len[0] { (ROWS / STRETCH) as u32 } else { 0 };
    let one = thread::opaque_one().cast();
    for stretch in 0..thread::opaque(stretches) {
        let first = stretch * STRETCH as u32;
        let corner = Shared::<A::Key>::dynamic().offset(thread::thread_idx_x() * pitch + first);
        let mut rows = [Row { sorted: [A::Key::HIGHEST; 8], middle: A::Key::HIGHEST, absent: 0 }; 24];
        let mut results = [G::EMPTY; STRETCH];
        for vector in 0..(STRETCH + SIZE - 1).div_ceil(L) {
            let column = |column: usize| corner.offset(column as u32 * pitch * setting::channels());
            // SAFETY: an active thread's columns are staged.
            let keys: [[A::Key; L]; SIZE] =
                core::array::from_fn(|i| unsafe { column(i).lanes().offset(vector as u32).read() });
            for lane in 0..L {
                let (row, keys): (_, [A::Key; SIZE]) = (vector * L + lane, core::array::from_fn(|i| keys[i][lane]));
                let absent = keys.iter().map(|&key| u32::from(lacks & (key == A::Key::LOWEST))).sum();
                rows[row] = Row { sorted: sorted_row(keys, one), middle: keys[SIZE / 2], absent };
                // This row completes a pair of windows.
                if row >= SIZE && row % 2 == 1 && row - SIZE < STRETCH {
                    let top = row - SIZE;
                    let shared = shared_rows::<_, SIZE>(&core::array::from_fn(|i| rows[top + 1 + i].sorted), one);
                    let shared_absent: u32 = (1..SIZE).map(|i| rows[top + i].absent).sum();
                    for window in 0..2 {
                        let (own, centre) = (rows[top + window * SIZE], rows[top + window + SIZE / 2].middle);
                        let largest = shared[SIZE * (SIZE - 1) - 1].greater(own.sorted[SIZE - 1]);
                        let is_spoiled = rank::can_spoil::<A>() && largest == A::Key::HIGHEST;
                        let absent = shared_absent + own.absent;
                        let keys = middles::<_, SIZE>(&shared, &own.sorted, absent);
                        results[top + window] = result(Found { keys, absent, is_spoiled, centre });
                    }
                }
            }
        }
        // SAFETY: the thread's column is in the tile.
        unsafe { tile.store(first, 0, results, lost) };
    }
}

/// A tile has `ROWS`, in vectors of `L` cells. `STRETCH` is at most 16.
#[inline(always)]
pub unsafe fn run<A: Number, const SIZE: usize, const STRETCH: usize, const L: usize, const ROWS: usize>(
    buffers: &Buffers,
    args: &MedianArgs,
) {
    setting::launch_bounds();
    let tile = Tile::<Max<A>>::of_block(buffers, &args.plane);
    let (staged, mut lost) = ((&tile, args.plane.pitch), Losses::default());
    // SAFETY: every thread stages, and nothing writes the tile after the barrier.
    unsafe {
        tile.stage::<L, ROWS>(0);
        thread::sync_threads(); // Neighbours are about to read what this thread wrote.
        if setting::outliers() || (setting::lacks() && (setting::omit() || tile.crosses_an_edge())) {
            let rank = Rank { outliers: setting::outliers(), ..args.rank };
            column::<A, _, SIZE, 8, L, ROWS>(
                staged,
                setting::lacks(),
                #[inline(always)]
                |Found { keys: [low, next], absent, is_spoiled, centre }| {
                    // A full window has an odd number of cells. Of an even number, a percentile takes the upper middle.
                    let high = if absent % 2 == 1 { next } else { low };
                    let keys = [if setting::two_places() { low } else { high }, high];
                    let keys = if rank.keeps(keys, Max::<A>(centre)) { [centre; 2] } else { keys };
                    if is_spoiled | (absent > args.most_absent) { Middle::EMPTY } else { Middle::<A>(keys) }
                },
                &mut lost,
            );
        } else {
            let median = |found: Found<_>| Max::<A>(if found.is_spoiled { A::Key::HIGHEST } else { found.keys[0] });
            column::<A, _, SIZE, STRETCH, L, ROWS>(staged, false, median, &mut lost);
        }
        output::report(buffers, lost);
    }
}
