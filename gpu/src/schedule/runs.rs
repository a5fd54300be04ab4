//! Extremes over any footprint, at a cost that follows its *runs* of adjacent cells, and not their length.
//!
//! A thread has a stretch of outputs along the runs' axis. It takes the runs from the longest to the shortest. Each is
//! merged cell by cell into a stretch in registers, and between two runs that stretch is merged with itself, shifted by
//! the difference of their lengths. By the end, every run has been lengthened to its own length.
//!
//! Registers limit how far that goes, so longer runs take further *levels*. Before each, the staged cells are themselves
//! lengthened in shared memory. A window that is too large for that memory is staged in pieces.

use super::cuboid::{Cuboid, walked};
use super::output::{self, first_cells};
use crate::args::{Buffers, CuboidArgs, NO_RUN, RunLevel, RunStep, RunsArgs, setting};
use crate::formula::{Fold, Losses};
use crate::simt::{Global, Shared, thread};
use crate::tuning::{RUNS_BLOCKS, RUNS_GRAIN, RUNS_LOADS, RUNS_THREADS};

/// Makes each cell of a line stand for the next `N`, with one load and one store. A window is the end of one chunk of
/// `N` cells, and the start of the next.
///
/// # Safety
/// The line has `len` cells, at least `N`, and is this thread's alone.
#[inline(always)]
unsafe fn lengthen_by_chunks<F: Fold, const N: usize>(line: Shared<F>, len: u32) {
    // SAFETY: passed on to the caller. Past the line's end, its last cell stands in.
    unsafe {
        let chunk = |first: u32| core::array::from_fn(|i| line.offset((first + i as u32).min(len - 1)).read());
        let (mut ends, mut first): ([F; N], _) = (chunk(0), 0);
        while first + N as u32 <= len {
            let (next, mut start): ([F; N], _) = (chunk(first + N as u32), F::EMPTY);
            (1..N).rev().for_each(|i| ends[i - 1] = ends[i - 1].merge(ends[i]));
            for i in 0..N {
                line.offset(first + i as u32).write(ends[i].merge(start));
                start = start.merge(next[i]);
            }
            (ends, first) = (next, first + N as u32);
        }
    }
}

/// Makes each staged cell stand for the next `to` cells of its line, and not for `from`.
///
/// The lines follow one another in shared memory, and end on `RUNS_GRAIN - 1` cells that no window holds.
///
/// # Safety
/// Every thread of the block calls this. The cells are staged, and nothing else uses them until the next barrier.
#[inline(always)]
unsafe fn lengthen_staged<F: Fold, const CHUNK: usize>(args: &CuboidArgs, from: u32, to: u32) {
    let extent = args.extent.map(|len| len.value);
    let (pitch, len) = (walked(extent) | 1, walked(extent) + 1 - RUNS_GRAIN as u32);
    let lines: u32 = (0..3).map(|axis| if setting::walk() == axis as u32 { 1 } else { extent[axis] }).product();
    thread::block_stride(lines, |line| {
        let (line, mut span) = (Shared::<F>::dynamic().offset(line * pitch), from);
        if from == 1 && to >= CHUNK as u32 {
            // SAFETY: the line is this thread's alone, and is no shorter than a run.
            unsafe { lengthen_by_chunks::<F, CHUNK>(line, len) };
            span = CHUNK as u32;
        }
        while span < to {
            let (shift, mut first) = (span.min(to - span), 0);
            span += shift;
            while first + span <= len {
                // SAFETY: the cells lie in the line, which is this thread's alone.
                unsafe {
                    let cell = |i: usize| line.offset(first + i as u32);
                    let merged: [F; RUNS_GRAIN] =
                        core::array::from_fn(|i| cell(i).read().merge(cell(i).offset(shift).read()));
                    (0..RUNS_GRAIN).for_each(|i| cell(i).write(merged[i]));
                }
                first += RUNS_GRAIN as u32;
            }
        }
    });
}

/// Visits the first `OUTPUTS + extra` of `0..CELLS` in rising order, or a few more.
#[inline(always)]
fn each_cell<const OUTPUTS: usize, const CELLS: usize>(extra: u32, mut visit: impl FnMut(usize)) {
    for group in 0..CELLS / RUNS_GRAIN {
        let first = group * RUNS_GRAIN;
        // LLVM would join the two tests, and the driver's compiler could then not decide the first.
        if let Some(past) = first.checked_sub(OUTPUTS)
            && (thread::opaque((past as u32 >= setting::most_extra()).into()) != 0 || past as u32 >= extra)
        {
            return;
        }
        for cell in first..first + RUNS_GRAIN {
            visit(cell);
        }
    }
}

/// The extremes over one level's runs.
///
/// # Safety
/// There are so many steps, and their runs lead from `corner` to staged cells.
#[inline(always)]
unsafe fn take_level<F: Fold, const OUTPUTS: usize, const CELLS: usize>(
    corner: Shared<F>,
    steps: Global<RunStep>,
    count: u32,
) -> [F; CELLS] {
    let (mut stretch, mut taken) = ([F::EMPTY; CELLS], 0);
    // SAFETY: passed on to the caller.
    unsafe {
        let mut next = steps.read_constant();
        while taken < count {
            taken += 1;
            let RunStep { offset, extra, lengthen } = next;
            next = steps.offset(taken.min(count - 1).into()).read_constant();
            if offset != NO_RUN {
                each_cell::<OUTPUTS, CELLS>(
                    extra.into(),
                    #[inline(always)]
                    |i| stretch[i] = stretch[i].merge(corner.offset(offset + i as u32).read()),
                );
            }
            for shift in [1, 2, 4, 8] {
                if shift as u32 <= setting::most_extra() && usize::from(lengthen) == shift {
                    each_cell::<OUTPUTS, CELLS>(
                        u32::from(extra - lengthen),
                        #[inline(always)]
                        |i| stretch[i] = stretch[i].merge(stretch[(i + shift).min(CELLS - 1)]),
                    );
                }
            }
        }
    }
    stretch
}

/// A thread has `OUTPUTS`, `CELLS` is twice as many, and `CHUNK` half. Merging a fold twice must change nothing.
#[inline(always)]
pub unsafe fn run<F: Fold, const OUTPUTS: usize, const CELLS: usize, const CHUNK: usize>(
    buffers: &Buffers,
    args: &RunsArgs,
) {
    // On some cards, folds of 16 bytes need more registers than two blocks would leave.
    if size_of::<F>() > 8 {
        thread::launch_bounds::<RUNS_THREADS, 1>();
    } else {
        thread::launch_bounds::<RUNS_THREADS, RUNS_BLOCKS>();
    }
    let (staged, mut steps) = (Shared::<F>::dynamic(), Global::<RunStep>::at(buffers.weights));
    let (mut folds, mut lost) = ([F::EMPTY; OUTPUTS], Losses::default());
    // SAFETY: all threads take the same levels. Between two barriers, the staged cells are either only read, or each
    // has one writer. Each output has one thread.
    unsafe {
        let cuboid = Cuboid::<F>::new(buffers, &args.cuboid, thread::block_idx_x());
        let at = cuboid.job(thread::thread_idx_x());
        let is_active = cuboid.has_output(at);
        let mut index = 0;
        loop {
            let level = Global::<RunLevel>::at(buffers.second).offset(index.into()).read_constant();
            thread::sync_threads(); // Slower threads may still be reading the last level's cells.
            if level.span_before == 0 {
                cuboid.stage::<RUNS_LOADS>(level.corner, |position, cell| staged.offset(position).write(cell));
                thread::sync_threads(); // Other threads are about to read what this one staged.
            }
            if level.span > level.span_before.max(1) {
                lengthen_staged::<F, CHUNK>(&args.cuboid, level.span_before.max(1), level.span);
                thread::sync_threads(); // Other threads are about to read the lines that this one lengthened.
            }
            if setting::one_level() {
                // The loop then goes, and the folds need no registers until here.
                folds = [F::EMPTY; OUTPUTS];
            }
            if is_active {
                let stretch = take_level::<F, OUTPUTS, CELLS>(staged.offset(cuboid.position(at)), steps, level.steps);
                folds =
                    core::array::from_fn(
                        |i| if setting::one_level() { stretch[i] } else { folds[i].merge(stretch[i]) },
                    );
            }
            (steps, index) = (steps.offset(level.steps.into()), index + 1);
            if setting::one_level() || index == args.levels {
                break;
            }
        }
        if is_active {
            let (step, wanted) = (cuboid.output_step(), walked(cuboid.len) - walked(at));
            for first in (0..OUTPUTS / 8).map(|eighth| eighth * 8) {
                let wanted = first_cells(wanted.saturating_sub(first as u32).min(8));
                let output = cuboid.output(at).offset(first as i64 * step);
                output.strided::<8>(step, core::array::from_fn(|i| folds[first + i]), wanted, &mut lost);
            }
        }
        output::report(buffers, lost);
    }
}
