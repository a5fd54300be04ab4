//! What the line kernels share: finding a block's line, staging a stretch of it, and storing results.
//!
//! With interleaved channels a line is taken flat: `C` channels at `n` positions are `n * C` cells, and the taps of a
//! window lie `C` cells apart.

use crate::args::{Buffers, LineArgs};
use crate::boundary::Place;
use crate::formula::{Fold, Losses};
use crate::number::Number;
use crate::simt::{Global, Shared, thread};
use core::ops::Range;

/// A block's line of `T`, bound for `U`, moved in vectors of `V` cells.
pub struct Line<'a, T, U, const V: usize> {
    args: &'a LineArgs,
    /// Where the outer axes put the line. It may lie wholly past an edge.
    place: Place,
    input: Global<T>,
    pub output: Global<U>,
    pub index: u32,
    /// The block's place along the line.
    pub tile: u32,
}

impl<'a, T: Number, U: Copy, const V: usize> Line<'a, T, U, V> {
    #[inline(always)]
    pub fn of_block(buffers: &Buffers, args: &'a LineArgs) -> Self {
        let (input, output) = (Global::at(buffers.input), Global::at(buffers.output));
        let mut line = Self { args, place: Place::At(0), input, output, index: 0, tile: thread::block_idx_x() };
        if !args.single {
            (line.index, line.tile) = args.tiles.split(line.tile);
            let (slow, fast) = args.rows.split(line.index);
            let ([rows, planes], row, plane) = (&args.outer, i64::from(fast), i64::from(slow));
            line.place = rows.place(row).and(planes.place(plane));
            line.output = line.output.offset(row * rows.output_stride + plane * planes.output_stride);
            if let Place::At(offset) = line.place {
                line.input = line.input.offset(offset);
            }
        }
        line
    }

    #[inline(always)]
    fn channels(&self) -> i64 {
        self.args.channels.value.into()
    }

    /// The outputs in the line.
    #[inline(always)]
    pub fn cells(&self) -> i64 {
        self.args.along.len * self.channels()
    }

    /// How far the input's global cell `from` lies past the start of an aligned vector.
    #[inline(always)]
    pub fn shift(&self, from: i64) -> u32 {
        self.input.offset(from - self.args.along.edge.held_start * self.channels()).misalignment(V)
    }

    /// Fills `tile` with `vectors` aligned vectors, the first of which holds the global cell `from`.
    ///
    /// # Safety
    /// Every thread of the block calls this. The tile has room, and is read only after a barrier.
    #[inline(always)]
    pub unsafe fn stage<S: Fold, const LOADS: usize>(&self, tile: Shared<S>, from: i64, vectors: u32) {
        let (edge, lanes) = (&self.args.along.edge, V as u32);
        let base = from - edge.held_start * self.channels() - i64::from(self.shift(from));
        // The vectors that the input holds whole. The rest go cell by cell, which keeps edges out of this loop.
        let within = |cell: i64| (cell >> V.ilog2()).max(0).min(vectors.into()) as u32;
        let low = within(V as i64 - 1 - base);
        let high = within(edge.held_len * self.channels() - base).max(low);
        let (low, high) = if matches!(self.place, Place::At(_)) { (low, high) } else { (0, 0) };

        let (source, threads) = (self.input.offset(base).lanes::<V>(), thread::block_dim_x());
        let mut vector = low + thread::thread_idx_x();
        while vector < high {
            // All the loads go out before the first is waited for.
            let mut loaded = [[T::ZERO; V]; LOADS];
            for load in 0..LOADS {
                let at = vector + load as u32 * threads;
                if at < high {
                    // SAFETY: vectors in `low..high` are aligned and inside the input.
                    loaded[load] = unsafe { source.offset(at.into()).read_constant() };
                }
            }
            for load in 0..LOADS {
                let at = vector + load as u32 * threads;
                if at < high {
                    // SAFETY: each vector of the tile belongs to one thread.
                    unsafe {
                        tile.lanes().offset(at).write(loaded[load].map(|cell| self.args.source.lift::<S, T>(cell)))
                    };
                }
            }
            vector += LOADS as u32 * threads;
        }
        thread::block_stride((vectors - (high - low)) * lanes, |job| {
            let at = if job < low * lanes { job } else { job + (high - low) * lanes };
            // SAFETY: each remaining cell of the tile belongs to one thread.
            unsafe { tile.offset(at).write(self.cell(base + i64::from(at))) };
        });
    }

    /// Starts bringing `count` cells from the global cell `from` into the cache, as far as the input holds them.
    #[inline(always)]
    pub fn prefetch(&self, from: i64, count: u32) {
        let (edge, sector) = (&self.args.along.edge, (32 / size_of::<T>()) as u32);
        thread::block_stride(if matches!(self.place, Place::At(_)) { count.div_ceil(sector) } else { 0 }, |job| {
            let cell = from - edge.held_start * self.channels() + i64::from(job * sector);
            if (0..edge.held_len * self.channels()).contains(&cell) {
                self.input.offset(cell).prefetch();
            }
        });
    }

    /// Any cell, counted from the input's first.
    #[inline(always)]
    fn cell<S: Fold>(&self, cell: i64) -> S {
        let (edge, channels) = (&self.args.along.edge, self.channels());
        let position = if channels == 1 { cell } else { cell.div_euclid(channels) };
        let place = edge.place(edge.held_start + position).times(channels);
        match place.and(self.place.times(0)) {
            Place::At(offset) => {
                // SAFETY: `place` gives only positions that the input holds, and the channel is in range.
                self.args.source.lift(unsafe { self.input.offset(offset + cell - position * channels).read_constant() })
            }
            Place::Constant => self.args.source.constant(),
            Place::LeftOut => S::EMPTY,
        }
    }
}

/// Where a block's results go: an aligned stretch of the output, of which some cells are the block's to write.
pub struct Results<U> {
    start: Global<U>,
    owned: Range<u32>,
}

impl<T: Number, U: Number, const V: usize> Line<'_, T, U, V> {
    /// The stretch that starts at the aligned cell `start`. The block owns `wanted`, as far as the line goes.
    #[inline(always)]
    pub fn results(&self, start: i64, wanted: Range<u32>) -> Results<U> {
        let limit = |cell: i64| (cell - start).max(wanted.start.into()).min(wanted.end.into()) as u32;
        Results { start: self.output.offset(start), owned: limit(0)..limit(self.cells()) }
    }

    /// Finishes and stores the cells of one vector that the block owns.
    ///
    /// # Safety
    /// No other thread stores this vector.
    #[inline(always)]
    pub unsafe fn store<F: Fold>(&self, results: &Results<U>, vector: u32, folds: [F; V], lost: &mut Losses) {
        let (first, owned) = (vector * V as u32, &results.owned);
        let target = results.start.offset(first.into());
        // SAFETY: owned cells are in the output, and the stretch starts on an aligned vector.
        unsafe {
            if first >= owned.start
                && first + V as u32 <= owned.end
                && let Some(words) = self.args.sink.specialised(
                    #[inline(always)]
                    |sink| sink.finish_all::<F, U, V>(folds),
                )
            {
                return target.lanes().write(words.map(Number::cast::<U>));
            }
            // A rolled loop, with the folds moving past it, keeps this rare path to one copy of `finish`.
            let mut folds = folds;
            for lane in 0..thread::opaque(V as u32) {
                if owned.contains(&(first + lane)) {
                    target.offset(lane.into()).write(self.args.sink.finish(folds[0], lost));
                }
                folds = core::array::from_fn(|lane| folds[(lane + 1) % V]);
            }
        }
    }
}
