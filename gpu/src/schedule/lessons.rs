//! The simple kernels behind `stencil demo`. Read these first: the tuned kernels do the same with wider accesses.

use crate::args::{Add2dLesson, Buffers, LanesLesson, StencilLesson};
use crate::number::Number;
use crate::shared_array;
use crate::simt::{Global, thread};
use crate::tuning::{LESSON_RADIUS as RADIUS, LESSON_THREADS as THREADS};
use core::ops::DerefMut;

/// The textbook stencil: each thread sums one window.
///
/// Neighbouring windows overlap, so the block first copies its cells and a halo into shared memory. Each cell is
/// then fetched once and not seven times.
#[inline(always)]
pub unsafe fn stencil(buffers: &Buffers, args: &StencilLesson) {
    let (input, output) = (Global::<u32>::at(buffers.input), Global::<u32>::at(buffers.output));
    let tile = shared_array![u32; (THREADS + 2 * RADIUS) as usize];
    let (local, index) = (thread::thread_idx_x(), thread::index_1d() as i64);
    let cell = |index: i64| {
        let at = index + i64::from(args.halo);
        let inside = (0..i64::from(args.outputs + 2 * args.halo)).contains(&at);
        // SAFETY: the index was just checked.
        if inside { unsafe { input.offset(at).read() } } else { 0 }
    };
    // SAFETY: each cell of the tile has one writer, and is read only after the barrier. A thread past the end must
    // not return early: its neighbours need its cell, and the barrier needs every thread.
    unsafe {
        tile.offset(RADIUS + local).write(cell(index));
        if local < RADIUS {
            tile.offset(local).write(cell(index - i64::from(RADIUS)));
            tile.offset(RADIUS + THREADS + local).write(cell(index + i64::from(THREADS)));
        }
        thread::sync_threads(); // Neighbours are about to read what this thread wrote.
        let sum = (0..=2 * RADIUS).fold(0u32, |sum, tap| sum.saturating_add(tile.offset(local + tap).read()));
        if index < i64::from(args.outputs) {
            output.offset(index).write(sum);
        }
    }
}

/// The row and column of a thread in a 2D grid, if they are inside the array.
#[inline(always)]
fn row_and_column(args: &Add2dLesson) -> Option<(i64, i64)> {
    let row = thread::block_idx_y() * thread::block_dim_y() + thread::thread_idx_y();
    let column = thread::block_idx_x() * thread::block_dim_x() + thread::thread_idx_x();
    (row < args.rows && column < args.columns).then_some((row.into(), column.into()))
}

/// Adds a number to a flat row-major array, in which a row starts where the last one ends.
#[inline(always)]
pub unsafe fn add2d_flat(buffers: &Buffers, args: &Add2dLesson) {
    if let Some((row, column)) = row_and_column(args) {
        let cell = Global::<i32>::at(buffers.output).offset(row * i64::from(args.columns) + column);
        // SAFETY: the cell is inside the array, and is this thread's alone.
        unsafe { cell.write(cell.read().wrapping_add(args.addend)) };
    }
}

/// Adds a number to a pitched array, whose rows are padded so that each starts aligned. The pitch counts bytes.
#[inline(always)]
pub unsafe fn add2d_pitched(buffers: &Buffers, args: &Add2dLesson) {
    if let Some((row, column)) = row_and_column(args) {
        let cell =
            Global::<u8>::at(buffers.output).offset(row * i64::from(args.pitch_bytes)).cast::<i32>().offset(column);
        // SAFETY: the cell is inside the array, and is this thread's alone.
        unsafe { cell.write(cell.read().wrapping_add(args.addend)) };
    }
}

/// `output[i] = add(input[i], second[i])`, with one `i` per thread.
#[inline(always)]
unsafe fn zip<T: Copy>(buffers: &Buffers, len: u32, add: impl FnOnce(T, T) -> T) {
    let index = thread::index_1d();
    if index < len.into() {
        let [a, b, c] =
            [buffers.input, buffers.second, buffers.output].map(|at| Global::<T>::at(at).offset(index as i64));
        // SAFETY: the index is inside the three arrays, and is this thread's alone.
        unsafe { c.write(add(a.read(), b.read())) };
    }
}

/// Adds two arrays of numbers.
#[inline(always)]
pub unsafe fn add<T: Number>(buffers: &Buffers, len: &u32) {
    // SAFETY: the arrays have `len` cells.
    unsafe { zip(buffers, *len, T::plus) }
}

/// Adds two arrays of vectors, and a bias. A wider vector keeps more bytes in flight per thread.
#[inline(always)]
pub unsafe fn add_lanes<V: Copy + DerefMut<Target = [u32; N]>, const N: usize>(
    buffers: &Buffers,
    args: &LanesLesson<V>,
) {
    let add = |mut a: V, b: V| {
        for lane in 0..N {
            a[lane] = a[lane].wrapping_add(b[lane]).wrapping_add(args.bias[lane]);
        }
        a
    };
    // SAFETY: the arrays have that many vectors.
    unsafe { zip(buffers, args.vectors, add) }
}
