//! What the image kernels share: a thread owns a column, and moves a stretch of it at a time.
//!
//! A warp's cells then lie side by side in every row, whatever the width, pitch or alignment, and each thread applies
//! the edge rule along the row just once. Interleaved channels are columns like any other, and their taps lie further
//! apart. Shared memory holds a tile column by column.

use super::divisions::{cells_in, position_and_channel};
use super::input::{Absent, Fetched, Input};
use super::output::{Output, first_cells};
use crate::args::{Buffers, PlaneArgs, setting};
use crate::boundary::Place;
use crate::formula::{Fold, Losses};
use crate::layout::ShortAxis;
use crate::number::Number;
use crate::simt::{Shared, thread, warp};
use crate::tuning::{DENSE_TAPS, DENSE_VECTORS};
use crate::unroll::up_to;

/// Where a column is in the input. Unlike a [`Place`], it is joined with another with no branch.
#[derive(Clone, Copy)]
pub struct Column {
    offset: i64,
    held: bool,
    left_out: bool,
}

impl Column {
    #[inline(always)]
    fn along(self, axis: &ShortAxis, index: u32) -> Self {
        let index = axis.held(index as i32);
        Self {
            offset: self.offset + i64::from(index.unwrap_or(0)) * axis.input_stride,
            held: self.held & index.is_some(),
            left_out: self.left_out | (index.is_none() & !axis.constant),
        }
    }
}

/// A block's outputs. Lists run over columns, rows and planes.
pub struct Tile<'a, F> {
    pub input: Input<F>,
    output: Output<F>,
    args: &'a PlaneArgs,
    start: [u32; 3],
    pub len: [u32; 3],
    batch: u32,
}

impl<'a, F: Fold> Tile<'a, F> {
    #[inline(always)]
    pub fn of_block(buffers: &Buffers, args: &'a PlaneArgs) -> Self {
        let (rest, column) = args.tiles[0].split(thread::block_idx_x());
        let (mut row, mut plane, mut batch) = (rest, 0, 0);
        if !args.single {
            let (rest, second) = args.tiles[1].split(rest);
            let (rest, third) = args.tiles[2].split(rest);
            (row, plane, batch) = if args.planes_first { (third, second, rest) } else { (second, third, rest) };
        }
        let start = [column * args.tile[0], row * args.tile[1], plane * args.tile[2]];
        let lens = [args.columns.len * setting::channels(), args.rows.len, args.planes.len];
        let len = |axis: usize| args.tile[axis].min(lens[axis] - start[axis]);
        let (input, output) = (Input::new(buffers, &args.source), Output::new(buffers, &args.sink));
        Self { input, output, args, start, len: [len(0), len(1), len(2)], batch }
    }

    /// The tile's columns with their halo.
    #[inline(always)]
    pub fn width(&self) -> u32 {
        self.len[0] + (self.args.size[0] - 1) * setting::channels()
    }

    /// Whether a window reaches past the rows or the columns that the input holds.
    #[inline(always)]
    pub fn crosses_an_edge(&self) -> bool {
        let PlaneArgs { columns, rows, size, .. } = self.args;
        let left = columns.first * setting::channels() as i32 + self.start[0] as i32;
        let top = rows.first + self.start[1] as i32;
        let (right, bottom) = (left + self.width() as i32, top + (self.len[1] + size[1] - 1) as i32);
        (left.min(top) < 0)
            | (right > (columns.held_len * setting::channels()) as i32)
            | (bottom > rows.held_len as i32)
    }

    /// The column that a job stages, and its place in the input. The first jobs take the outputs' own columns, which
    /// keeps a warp's loads aligned, and the last take the halo. Jobs past the width load a column again, which is
    /// cheaper than telling them apart.
    #[inline(always)]
    pub fn column(&self, job: u32) -> (u32, Column) {
        let (args, width) = (self.args, self.width());
        let turned = job.min(width - 1) + args.lead;
        let column = if turned < width { turned } else { turned - width };
        let (position, channel) = position_and_channel(self.start[0] + column);
        let place = Column { offset: channel.into(), held: true, left_out: false }.along(&args.columns, position);
        (if job < width { column } else { job }, if args.single { place } else { place.along(&args.batch, self.batch) })
    }

    /// A column's place in a plane, which is counted from the start of the tile's first window.
    #[inline(always)]
    pub fn in_plane(&self, column: Column, plane: u32) -> Column {
        if self.args.single { column } else { column.along(&self.args.planes, self.start[2] + plane) }
    }

    /// Starts loading a stretch of a column: its first `count` cells, rounded up to `GRAIN` or to `N`, which is at most 32.
    ///
    /// # Safety
    /// Every lane of the warp calls this, with the same rows. `column` comes from this tile.
    #[inline(always)]
    pub unsafe fn load<const N: usize, const GRAIN: usize>(
        &self,
        column: Column,
        first: i32,
        count: u32,
    ) -> Fetched<F, N> {
        let (rows, first) = (&self.args.rows, self.start[1] as i32 + first);
        let (input, start) = (self.input.offset(column.offset), rows.first + first);
        let end = start + count.next_multiple_of(GRAIN as u32).min(N as u32) as i32;
        // SAFETY: each row is checked to be one that the input holds, or else is its first, and the test is the same in all lanes.
        unsafe {
            if !warp::any(!column.held | (start < 0) | (end > rows.held_len as i32)) {
                return input
                    .offset(i64::from(start) * rows.input_stride)
                    .strided::<N, GRAIN>(rows.input_stride, count);
            }
            // Each lane applies the edge rule to one row, for the whole warp.
            let mine = rows.held(first + warp::lane_id() as i32);
            let line = if column.held {
                Place::At(0)
            } else if column.left_out {
                Place::LeftOut
            } else {
                Place::Constant
            };
            let (absent, mut indices) = (Absent::new(line, warp::ballot(mine.is_none()), rows.constant), [0; N]);
            up_to::<N, GRAIN>(
                count,
                #[inline(always)]
                |row| indices[row] = warp::shuffle(mine.unwrap_or(0), row as u32),
            );
            input.scattered::<u32, N, GRAIN>(indices, rows.input_stride, absent, count)
        }
    }

    /// Starts bringing `count` of `N` rows of a warp's columns into the cache. The lanes that share a sector divide its rows.
    #[inline(always)]
    pub fn prefetch<const N: usize>(&self, column: Column, first: i32, count: u32) {
        let (rows, sharers) = (&self.args.rows, cells_in(32, setting::input_bytes()).min(N.next_power_of_two() as u32));
        let own = thread::opaque(thread::thread_idx_x()) & (sharers - 1);
        let start = rows.first + self.start[1] as i32 + first + own as i32;
        let mut cell = self.input.offset(column.offset + i64::from(start) * rows.input_stride);
        for turn in 0..N.div_ceil(32 / size_of::<F>().min(32)) as u32 {
            if turn * sharers < count
                && column.held
                && own + turn * sharers < count
                && (start as u32).wrapping_add(turn * sharers) < rows.held_len
            {
                cell.prefetch();
            }
            cell = cell.offset(i64::from(sharers) * rows.input_stride);
        }
    }

    /// Writes the vectors of `L` cells that hold the first `count` of `cells`.
    ///
    /// # Safety
    /// The column is this thread's alone until the next barrier, and has room.
    #[inline(always)]
    pub unsafe fn put<const L: usize, const N: usize>(&self, column: Shared<F>, cells: &Fetched<F, N>, count: u32) {
        let folds: [F; N] = self.input.lift(cells);
        up_to::<N, L>(count, |first| {
            if first % L == 0 {
                let folds: [F; L] = core::array::from_fn(|lane| folds[(first + lane).min(N - 1)]);
                // SAFETY: passed on to the caller.
                unsafe { column.offset(first as u32).lanes().write(folds) };
            }
        });
    }

    /// Copies one plane of the tile and its halo into shared memory. The setting `rows` is the window's, or any number
    /// above [`DENSE_TAPS`] for a taller one.
    ///
    /// # Safety
    /// Every thread of the block calls this, with the same plane. Shared memory is free until the next barrier.
    #[inline(always)]
    pub unsafe fn stage<const L: usize, const ROWS: usize>(&self, plane: u32) {
        const { assert!(ROWS == DENSE_VECTORS * L) };
        const STRETCH: u32 = DENSE_TAPS as u32;
        let (rows, own) = (ROWS as u32, thread::thread_idx_x());
        let (end, near_halo) = (rows + self.args.size[1] - 1, setting::rows() - 1);
        let find = |job: u32| {
            let (column, place) = self.column(job);
            (Shared::<F>::dynamic().offset(column * self.args.pitch), self.in_plane(place, plane))
        };
        // SAFETY: the loads are the same for every thread, and each column has one job.
        unsafe {
            // For most windows this is the whole tile, and all of it goes out before any is waited for.
            let (target, place) = find(own);
            let (body, halo) =
                (self.load::<ROWS, ROWS>(place, 0, rows), self.load::<DENSE_TAPS, 2>(place, rows as i32, near_halo));
            if self.args.ahead != 0 {
                self.prefetch::<ROWS>(place, self.args.ahead as i32, rows);
            }
            if own < self.width() {
                self.put::<L, _>(target, &body, rows);
                self.put::<L, _>(target.offset(rows), &halo, near_halo);
            }
            let (mut first_job, mut from) = (0, rows + STRETCH);
            loop {
                if from >= end {
                    (first_job, from) = (first_job + thread::block_dim_x(), 0);
                }
                if first_job >= self.width() {
                    return;
                }
                let (target, place) = find(first_job + own);
                let cells = self.load::<DENSE_TAPS, 4>(place, from as i32, end - from);
                if first_job + own < self.width() {
                    self.put::<L, _>(target.offset(from), &cells, end - from);
                }
                from += STRETCH;
            }
        }
    }

    /// Finishes and stores a stretch of this thread's column, as far as the tile goes.
    ///
    /// # Safety
    /// The thread's column and the plane are in the tile.
    #[inline(always)]
    pub unsafe fn store<G: Fold, const N: usize>(&self, row: u32, plane: u32, folds: [G; N], lost: &mut Losses) {
        let (args, stride) = (self.args, self.args.rows.output_stride);
        let mut offset =
            i64::from(self.start[0] + thread::opaque(thread::thread_idx_x())) + i64::from(self.start[1] + row) * stride;
        if !args.single {
            offset += i64::from(self.start[2] + plane) * args.planes.output_stride
                + i64::from(self.batch) * args.batch.output_stride;
        }
        let wanted = first_cells(self.len[1].saturating_sub(row).min(N as u32));
        // SAFETY: the rows are in the tile, and the column is this thread's alone.
        unsafe { self.output.cast::<G>().offset(offset).strided(stride, folds, wanted, lost) };
    }
}

/// Adds one tap to `N` outputs, whose cells follow one another. All threads skip a zero together.
///
/// # Safety
/// `args` is the kernel's last parameter, and holds the weight's bits in the `u64` at `offset`.
#[inline(always)]
pub unsafe fn add_tap<Args, F: Fold, const N: usize>(folds: &mut [F; N], cells: &[F], args: &Args, offset: usize) {
    // SAFETY: passed on to the caller. The host and the GPU are little-endian, so a narrower weight comes first.
    let weight: F::Number = unsafe { crate::simt::argument(args, offset, 0) };
    if !setting::sparse() || weight.to_raw() != 0 {
        for output in 0..N {
            folds[output] = folds[output].weigh(cells[output], weight);
        }
    }
}
