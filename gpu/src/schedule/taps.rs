//! The general window over several axes: any footprint, layout and type.
//!
//! A block stages a tile and its halo in shared memory, and each thread visits its own window there. A window too
//! large for that is read from global memory.

use super::{losses, typed};
use crate::args::{Buffers, Run, TapsArgs};
use crate::boundary::Place;
use crate::formula::{Fold, Keys, Losses, Max, Outcome};
use crate::layout::Axis;
use crate::number::Number;
use crate::simt::{Global, Shared, argument, thread};
use crate::tuning::TAPS_THREADS;
use core::mem::offset_of;

/// One thread's window.
struct Window<'a, F> {
    buffers: &'a Buffers,
    args: &'a TapsArgs,
    /// Where the other axes put the tile, and its first output on its own three.
    place: Place,
    start: [i64; 3],
    /// The thread's output within the tile.
    own: [u32; 3],
    tile: Shared<F>,
}

#[inline(always)]
fn split(index: u32, lens: [u32; 3]) -> [u32; 3] {
    [index % lens[0], index / lens[0] % lens[1], index / lens[0] / lens[1]]
}

#[inline(always)]
fn sum(a: [u32; 3], b: [u32; 3]) -> [u32; 3] {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

impl<F: Fold> Window<'_, F> {
    #[inline(always)]
    fn axis(&self, axis: u32) -> Axis {
        // SAFETY: callers stay below `axis_count`, which is at least 3.
        unsafe { argument(self.args, offset_of!(TapsArgs, axes), axis) }
    }

    /// A cell of the tile or its halo, from global memory.
    #[inline(always)]
    fn fetch(&self, mut at: [u32; 3]) -> F {
        let (mut place, mut start) = (self.place, self.start);
        // A rolled loop keeps this to one copy of the edge rules.
        for axis in 0..thread::opaque(3) {
            place = place.and(self.axis(axis).place(start[0] + i64::from(at[0])));
            (start, at) = ([start[1], start[2], 0], [at[1], at[2], 0]);
        }
        // SAFETY: `place` gives only offsets that the input holds.
        unsafe { typed::load(self.buffers, &self.args.source, place) }
    }

    #[inline(always)]
    fn offset(&self, at: [u32; 3]) -> u32 {
        at[0] + self.args.extent[0] * (at[1] + self.args.extent[1] * at[2])
    }

    #[inline(always)]
    fn each_in(&self, run: Run, mut visit: impl FnMut(F)) {
        let (mut at, direction) = (sum(self.own, run.start), self.args.direction);
        if self.args.staged {
            let (first, step) = (self.tile.offset(self.offset(at)), self.offset(direction));
            // SAFETY: the run lies in the staged tile, which nothing writes until the next barrier.
            (0..run.len).for_each(|cell| visit(unsafe { first.offset(cell * step).read() }));
        } else {
            for _ in 0..run.len {
                visit(self.fetch(at));
                at = sum(at, direction);
            }
        }
    }

    #[inline(always)]
    fn each_cell(&self, mut visit: impl FnMut(F)) {
        for run in 0..self.args.runs {
            // SAFETY: the second buffer holds that many runs.
            self.each_in(
                unsafe { Global::<Run>::at(self.buffers.second).offset(run.into()).read_constant() },
                &mut visit,
            );
        }
    }
}

impl<A: Number> Keys<A::Key> for Window<'_, Max<A>> {
    #[inline(always)]
    fn each(&self, mut visit: impl FnMut(A::Key)) {
        self.each_cell(|cell| visit(cell.0));
    }
}

/// Merges each window's cells, with weights if there are any.
#[inline(always)]
pub unsafe fn fold<F: Fold>(buffers: &Buffers, args: &TapsArgs) {
    let formula = |window: &Window<F>| {
        let (mut fold, mut weights) = (F::EMPTY, Global::<F::Number>::at(buffers.weights));
        window.each_cell(|cell| {
            let weight = match buffers.weights {
                0 => F::Number::ONE,
                // SAFETY: a weight buffer holds one weight per cell of the runs.
                _ => unsafe { weights.read_constant() },
            };
            fold = fold.weigh(cell, weight);
            weights = weights.offset(1);
        });
        fold.outcome(None, &args.sink, args.sink.dtype.is_float())
    };
    // SAFETY: the contract is this module's.
    unsafe { run(buffers, args, formula) }
}

/// Picks each window's median or percentile.
#[inline(always)]
pub unsafe fn rank<A: Number>(buffers: &Buffers, args: &TapsArgs) {
    let formula = |window: &Window<Max<A>>| {
        let mut centre = Max::EMPTY;
        window.each_in(Run { start: args.centre, len: args.rank.outliers.into() }, |cell| centre = cell);
        args.rank.select(window, centre, &args.sink)
    };
    // SAFETY: the contract is this module's.
    unsafe { run(buffers, args, formula) }
}

#[inline(always)]
unsafe fn run<F: Fold>(buffers: &Buffers, args: &TapsArgs, formula: impl Fn(&Window<F>) -> Outcome<F::Number>) {
    thread::launch_bounds::<TAPS_THREADS, 2>();
    let own = split(thread::thread_idx_x(), args.tile);
    let mut lost = Losses::default();
    let mut tile = u64::from(thread::block_idx_x());
    while tile < args.tiles {
        let mut window = Window { buffers, args, place: Place::At(0), start: [0; 3], own, tile: Shared::dynamic() };
        let (mut rest, mut output, mut inside) = (tile, 0, own[2] < args.tile[2]);
        for index in 0..3 {
            let (axis, len) = (&args.axes[index], u64::from(args.tile[index]));
            let count = (axis.len as u64).div_ceil(len);
            (window.start[index], rest) = ((rest % count * len) as i64, rest / count);
            let position = window.start[index] + i64::from(own[index]);
            (output, inside) = (output + position * axis.output_stride, inside && position < axis.len);
        }
        for index in 3..args.axis_count {
            let axis = window.axis(index);
            let position = (rest % axis.len as u64) as i64;
            rest /= axis.len as u64;
            (window.place, output) = (window.place.and(axis.place(position)), output + position * axis.output_stride);
        }
        // SAFETY: the whole block takes the same tiles. Each staged cell has one writer, and each output one thread.
        unsafe {
            if args.staged {
                thread::sync_threads(); // Slower threads may still be reading the previous tile.
                let cells = args.extent[0] * args.extent[1] * args.extent[2];
                thread::block_stride(cells, |cell| {
                    window.tile.offset(cell).write(window.fetch(split(cell, args.extent)))
                });
                thread::sync_threads(); // Neighbours are about to read what this thread wrote.
            }
            if inside {
                typed::store_outcome(buffers, &args.sink, output, formula(&window), &mut lost);
            }
        }
        tile += u64::from(thread::grid_dim_x());
    }
    // SAFETY: no thread has returned.
    unsafe { losses::report(buffers, lost) };
}
