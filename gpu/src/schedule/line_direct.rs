//! The tuned short window: a block stages a tile and its halo in shared memory, and each thread slides over it.
//!
//! The tile keeps the input's alignment and the results keep the output's, so every access is a whole vector wherever
//! the arrays start. The difference becomes leading weights of zero, as do the gaps between interleaved channels. One
//! kernel therefore serves every size, origin and alignment.

use super::{line::Line, losses};
use crate::args::{Buffers, LineArgs};
use crate::formula::{Fold, Losses};
use crate::number::Number;
use crate::simt::{Global, Shared, thread};
use crate::tuning::{LINE_THREADS, LINE_VECTORS, line_vectors_together};

/// Cells of `T` are staged as `S`, merged as `F` and stored as `U`.
#[inline(always)]
pub unsafe fn run<T: Number, S: Fold, F: Fold + From<S>, U: Number, const V: usize>(
    buffers: &Buffers,
    args: &LineArgs,
) {
    thread::launch_bounds::<LINE_THREADS, 1>();
    let line = Line::<T, U, V>::of_block(buffers, args);
    let (threads, channels) = (thread::block_dim_x(), args.channels);
    let vectors = threads * LINE_VECTORS as u32;
    let start = i64::from(line.tile) * i64::from(vectors * V as u32) - i64::from(line.output.misalignment(V));
    if start >= line.cells() {
        return;
    }
    let from = args.along.first * i64::from(channels.value) + start;
    let (shift, span) = (line.shift(from), (args.size - 1) * channels.value + 1);
    let groups = (shift + span).div_ceil(V as u32);

    let tile = Shared::<S>::dynamic();
    let weights = tile.offset(args.tile_cells).cast::<F::Number>();
    // SAFETY: the plan sized shared memory for the largest shift, and each thread writes its own weights.
    unsafe {
        thread::block_stride(groups * V as u32, |slot| weights.offset(slot).write(weight(buffers, args, slot, shift)));
        line.stage::<S, { LINE_VECTORS + 1 }>(tile, from, vectors + groups);
        thread::sync_threads(); // Neighbours are about to read what this thread wrote.
    }

    let results = line.results(start, 0..vectors * V as u32);
    let mut lost = Losses::default();
    let together = line_vectors_together(V * size_of::<F>());
    let rounds = (LINE_VECTORS / together) as u32;
    for round in 0..if rounds > 1 { thread::opaque(rounds) } else { 1 } {
        let mine = |i: usize| thread::thread_idx_x() + (round * together as u32 + i as u32) * threads;
        // SAFETY: `vectors + groups` vectors were staged, and nothing writes shared memory after the barrier.
        let staged = |vector: u32| unsafe { tile.lanes::<V>().offset(vector).read() };
        let mut folds = [[F::EMPTY; V]; LINE_VECTORS];
        let mut near = [[S::EMPTY; V]; LINE_VECTORS];
        (0..together).for_each(|i| near[i] = staged(mine(i)));
        for group in 0..groups {
            let mut far = near;
            (0..together).for_each(|i| far[i] = staged(mine(i) + group + 1));
            // SAFETY: `groups` vectors of weights were written before the barrier.
            let weights = unsafe { weights.lanes::<V>().offset(group).read() };
            for tap in 0..V {
                if weights[tap] != F::Number::ZERO {
                    for (i, lane) in (0..together * V).map(|cell| (cell / V, cell % V)) {
                        let cell = if lane + tap < V { near[i][lane + tap] } else { far[i][lane + tap - V] };
                        folds[i][lane] = folds[i][lane].weigh(cell.into(), weights[tap]);
                    }
                }
            }
            near = far;
        }
        for i in 0..together {
            // SAFETY: the threads' vectors are distinct.
            unsafe { line.store(&results, mine(i), folds[i], &mut lost) };
        }
    }
    if !U::IS_FLOAT {
        // SAFETY: a block returns early only as a whole.
        unsafe { losses::report(buffers, lost) };
    }
}

/// The weight of the cell `slot` places into the tile, for the tile's first output.
#[inline(always)]
fn weight<A: Number>(buffers: &Buffers, args: &LineArgs, slot: u32, shift: u32) -> A {
    let (tap, channel) = args.channels.split(slot.saturating_sub(shift));
    if slot < shift || channel != 0 || tap >= args.size {
        A::ZERO
    } else if buffers.weights == 0 {
        A::ONE
    } else {
        // SAFETY: a weight buffer holds one weight per tap.
        unsafe { Global::<A>::at(buffers.weights).offset(tap.into()).read_constant() }
    }
}
