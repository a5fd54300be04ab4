//! What the image kernels share: a thread owns a column, and moves a stretch of it at a time.
//!
//! A warp's cells then lie side by side in every row, whatever the width, pitch or alignment, and each thread applies
//! the edge rule along the row just once. Interleaved channels are columns like any other, and their taps lie further
//! apart. Shared memory holds a tile column by column.

use crate::args::{Buffers, PlaneArgs};
use crate::formula::{Fold, Losses, Source};
use crate::layout::ShortAxis;
use crate::number::Number;
use crate::simt::{Global, Shared, arbitrary, thread, warp};
use crate::tuning::{DENSE_TAPS, DENSE_VECTORS};

/// Where a column is in the input. One that is not held lies past a `constant` edge.
#[derive(Clone, Copy)]
pub struct Column {
    offset: i64,
    held: bool,
}

impl Column {
    #[inline(always)]
    fn along(self, axis: &ShortAxis, index: u32) -> Self {
        let index = axis.held(index as i32);
        Self {
            offset: self.offset + i64::from(index.unwrap_or(0)) * axis.input_stride,
            held: self.held & index.is_some(),
        }
    }
}

/// A block's outputs. Lists run over columns, rows and planes.
pub struct Tile<'a> {
    buffers: &'a Buffers,
    args: &'a PlaneArgs,
    start: [u32; 3],
    pub len: [u32; 3],
    batch: u32,
}

impl<'a> Tile<'a> {
    #[inline(always)]
    pub fn of_block(buffers: &'a Buffers, args: &'a PlaneArgs) -> Self {
        let (rest, column) = args.tiles[0].split(thread::block_idx_x());
        let (mut row, mut plane, mut batch) = (rest, 0, 0);
        if !args.single {
            let (rest, second) = args.tiles[1].split(rest);
            let (rest, third) = args.tiles[2].split(rest);
            (row, plane, batch) = if args.planes_first { (third, second, rest) } else { (second, third, rest) };
        }
        let start = [column * args.tile[0], row * args.tile[1], plane * args.tile[2]];
        let lens = [args.columns.len * args.channels.value, args.rows.len, args.planes.len];
        let len = |axis: usize| args.tile[axis].min(lens[axis] - start[axis]);
        Self { buffers, args, start, len: [len(0), len(1), len(2)], batch }
    }

    /// The tile's columns with their halo.
    #[inline(always)]
    pub fn width(&self) -> u32 {
        self.len[0] + (self.args.size[0] - 1) * self.args.channels.value
    }

    /// The column that a job stages, and its place in the input. The first jobs take the outputs' own columns, which
    /// keeps a warp's loads aligned, and the last take the halo. Jobs past the width load a column again, which is
    /// cheaper than telling them apart.
    #[inline(always)]
    pub fn column(&self, job: u32) -> (u32, Column) {
        let (args, width) = (self.args, self.width());
        let turned = job.min(width - 1) + args.lead;
        let column = if turned < width { turned } else { turned - width };
        let (position, channel) = args.channels.split(self.start[0] + column);
        let place = Column { offset: channel.into(), held: true }.along(&args.columns, position);
        (if job < width { column } else { job }, if args.single { place } else { place.along(&args.batch, self.batch) })
    }

    /// A column's place in a plane, which is counted from the start of the tile's first window.
    #[inline(always)]
    pub fn in_plane(&self, column: Column, plane: u32) -> Column {
        if self.args.single { column } else { column.along(&self.args.planes, self.start[2] + plane) }
    }

    /// Starts loading a stretch of a column: its first `count` cells, rounded up to four or to `N`, which is at most
    /// 32. Cells that are not the input's are `cval`: these kernels run only when none is left out.
    ///
    /// # Safety
    /// Every lane of the warp calls this, with the same rows. `column` comes from this tile.
    #[inline(always)]
    pub unsafe fn load<T: Number, const N: usize>(&self, column: Column, first: i32, count: u32) -> [T::Word; N] {
        let (rows, first) = (&self.args.rows, self.start[1] as i32 + first);
        let (input, start) = (Global::<T>::at(self.buffers.input).offset(column.offset), rows.first + first);
        let end = start + count.next_multiple_of(4).min(N as u32) as i32;
        let mut cells: [T::Word; N] = core::array::from_fn(|_| arbitrary());
        // SAFETY: each row is checked to be one that the input holds, and the test is the same in all lanes.
        unsafe {
            if !warp::any(!column.held | (start < 0) | (end > rows.held_len as i32)) {
                let mut cell = input.offset(i64::from(start) * rows.input_stride);
                for row in 0..N {
                    if row % 4 == 0 && row as u32 >= count {
                        break;
                    }
                    (cells[row], cell) = (cell.read_constant().cast(), cell.advance(rows.input_stride));
                }
                return cells;
            }
            // Each lane applies the edge rule to one row, for the whole warp.
            let mine = rows.held(first + warp::lane_id() as i32).unwrap_or(u32::MAX);
            let (limit, cval) = (if column.held { u32::MAX } else { 0 }, self.args.cval.get::<T>().cast());
            for row in 0..N {
                if row % 4 == 0 && row as u32 >= count {
                    break;
                }
                let index = warp::shuffle(mine, row as u32);
                let cell = input.offset(i64::from(index as i32) * i64::from(rows.input_stride as i32));
                cells[row] = if index < limit { cell.read_constant().cast() } else { cval };
            }
        }
        cells
    }

    /// Starts bringing `N` rows of a warp's columns into the cache. The lanes that share a sector divide its rows.
    #[inline(always)]
    pub fn prefetch<T: Number, const N: usize>(&self, column: Column, first: i32) {
        let (rows, sharers) = (&self.args.rows, (32 / size_of::<T>()).min(N) as u32);
        let own = thread::opaque(thread::thread_idx_x()) % sharers;
        let start = rows.first + self.start[1] as i32 + first + own as i32;
        let mut cell = Global::<T>::at(self.buffers.input).offset(column.offset + i64::from(start) * rows.input_stride);
        for turn in 0..(N as u32).div_ceil(sharers) {
            if column.held
                && own + turn * sharers < N as u32
                && (start as u32).wrapping_add(turn * sharers) < rows.held_len
            {
                cell.prefetch();
            }
            cell = cell.advance(i64::from(sharers) * rows.input_stride);
        }
    }

    /// These kernels run only without a no-data value, which spares a test per cell.
    #[inline(always)]
    pub fn lift<F: Fold, T: Number>(&self, cell: T) -> F {
        Source { has_nodata: false, ..self.args.source }.lift(cell)
    }

    /// Writes the vectors of `L` cells that hold the first `count` of `cells`.
    ///
    /// # Safety
    /// The column is this thread's alone until the next barrier, and has room.
    #[inline(always)]
    pub unsafe fn put<T: Number, F: Fold, const L: usize, const N: usize>(
        &self,
        column: Shared<F>,
        cells: [T; N],
        count: u32,
    ) {
        for vector in 0..N.div_ceil(L) {
            if (vector * L) as u32 >= count {
                return;
            }
            let folds: [F; L] = core::array::from_fn(|lane| self.lift(cells[(vector * L + lane).min(N - 1)]));
            // SAFETY: passed on to the caller.
            unsafe { column.lanes().offset(vector as u32).write(folds) };
        }
    }

    /// Copies one plane of the tile and its halo into shared memory.
    ///
    /// # Safety
    /// Every thread of the block calls this, with the same plane. Shared memory is free until the next barrier.
    #[inline(always)]
    pub unsafe fn stage<T: Number, F: Fold, const L: usize, const ROWS: usize>(&self, plane: u32) {
        const { assert!(ROWS == DENSE_VECTORS * L) };
        const STRETCH: u32 = DENSE_TAPS as u32;
        let (rows, own) = (ROWS as u32, thread::thread_idx_x());
        let end = rows + self.args.size[1] - 1;
        let find = |job: u32| {
            let (column, place) = self.column(job);
            (Shared::<F>::dynamic().offset(column * self.args.pitch), self.in_plane(place, plane))
        };
        // SAFETY: the loads are the same for every thread, and each column has one job.
        unsafe {
            // For most windows this is the whole tile, and all of it goes out before any is waited for.
            let (target, place) = find(own);
            let (body, halo) =
                (self.load::<T, ROWS>(place, 0, rows), self.load::<T, DENSE_TAPS>(place, rows as i32, end - rows));
            if self.args.ahead != 0 {
                self.prefetch::<T, ROWS>(place, self.args.ahead as i32);
            }
            if own < self.width() {
                self.put::<_, F, L, _>(target, body, rows);
                self.put::<_, F, L, _>(target.offset(rows), halo, end - rows);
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
                let cells = self.load::<T, DENSE_TAPS>(place, from as i32, end - from);
                if first_job + own < self.width() {
                    self.put::<_, F, L, _>(target.offset(from), cells, end - from);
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
    pub unsafe fn store<F: Fold, U: Number, const N: usize>(
        &self,
        row: u32,
        plane: u32,
        mut folds: [F; N],
        lost: &mut Losses,
    ) {
        const GROUP: usize = 4;
        let (args, stride) = (self.args, self.args.rows.output_stride);
        let mut offset =
            i64::from(self.start[0] + thread::opaque(thread::thread_idx_x())) + i64::from(self.start[1] + row) * stride;
        if !args.single {
            offset += i64::from(self.start[2] + plane) * args.planes.output_stride
                + i64::from(self.batch) * args.batch.output_stride;
        }
        let (mut cell, mut done) = (Global::<U>::at(self.buffers.output).offset(offset), 0);
        let rows = self.len[1].saturating_sub(row).min(N as u32);
        // SAFETY: the rows are in the tile, and the column is this thread's alone.
        unsafe {
            if rows == N as u32 {
                args.sink.specialised(
                    #[inline(always)]
                    |sink| {
                        for first in 0..N / GROUP {
                            let group: [F; GROUP] = core::array::from_fn(|i| folds[first * GROUP + i]);
                            let Some(words) = sink.finish_all::<F, U, GROUP>(group) else { return };
                            for i in 0..GROUP {
                                cell.write(words[i].cast());
                                cell = cell.advance(stride);
                            }
                            done += GROUP as u32;
                        }
                    },
                );
            }
            // A rolled loop, with the folds moving past it, keeps this rare path to one copy of `finish`.
            let mut row = 0;
            while done < rows {
                if thread::opaque(row) == done {
                    cell.write(args.sink.finish(folds[0], lost));
                    (cell, done) = (cell.advance(stride), done + 1);
                }
                (folds, row) = (core::array::from_fn(|row| folds[(row + 1) % N]), row + 1);
            }
        }
    }
}

/// A weight in the kernel's arguments, which holds its bits in a `u64`.
///
/// # Safety
/// As for [`argument`](crate::simt::argument).
#[inline(always)]
pub unsafe fn weight<Args, A: Number>(args: &Args, offset: usize, tap: usize) -> A {
    // SAFETY: passed on to the caller. The host and the GPU are little-endian, so a narrower weight comes first.
    unsafe { crate::simt::argument(args, offset + tap * size_of::<u64>(), 0) }
}

/// Adds one tap to `N` outputs, whose cells follow one another. Unless the weight is `known` not to be zero, all threads
/// skip a zero together.
#[inline(always)]
pub fn add_tap<F: Fold, const N: usize>(folds: &mut [F; N], cells: &[F], weight: F::Number, known: bool) {
    if known || weight.to_raw() != 0 {
        for output in 0..N {
            folds[output] = folds[output].weigh(cells[output], weight);
        }
    }
}
