//! The general window along one axis: any layout and type, straight from global memory.

use super::{losses, typed};
use crate::args::{AxisArgs, Buffers};
use crate::boundary::Place;
use crate::formula::{CHUNK, Fold, Losses};
use crate::layout::{Axis, divide};
use crate::number::Number;
use crate::simt::{Global, argument, thread};
use crate::tuning::GENERAL_THREADS;
use core::mem::offset_of;

/// One job's line of the array, and its position on that line.
struct Job {
    line: Place,
    output: i64,
    position: i64,
}

impl Job {
    #[inline(always)]
    fn new(args: &AxisArgs, job: u64) -> Self {
        let (rest, inner) = divide(job, args.inner_jobs);
        let (outer, position) = divide(rest, args.along_jobs);
        let mut found = Self { line: Place::At(0), output: 0, position: position as i64 };
        let mut line = inner + outer * args.inner_jobs;
        for other in 0..args.other_count {
            // SAFETY: the plan filled in that many axes.
            let axis: Axis = unsafe { argument(args, offset_of!(AxisArgs, others), other) };
            let (later, index) = divide(line, axis.len as u64);
            found.line = found.line.and(axis.place(index as i64));
            (line, found.output) = (later, found.output + index as i64 * axis.output_stride);
        }
        found
    }

    /// The offset of a window's first cell, if the input holds them all.
    #[inline(always)]
    fn inside(&self, args: &AxisArgs, start: i64) -> Option<i64> {
        let (Axis { first, edge, input_stride, .. }, Place::At(line)) = (args.along, self.line) else { return None };
        edge.held(first + start + (args.size - 1) * args.spacing).filter(|_| args.size <= u32::MAX.into())?;
        Some(line + edge.held(first + start)? * input_stride)
    }

    /// The cell `index` places after the start of the line's first window.
    #[inline(always)]
    fn cell<F: Fold>(&self, buffers: &Buffers, args: &AxisArgs, index: i64) -> F {
        // SAFETY: `place` gives only offsets that the input holds.
        unsafe { typed::load(buffers, &args.source, self.line.and(args.along.place(index))) }
    }
}

/// Merges one window from left to right, with weights if there are any.
#[inline(always)]
fn window<F: Fold>(buffers: &Buffers, args: &AxisArgs, job: &Job, start: i64) -> F {
    let (mut fold, mut weights) = (F::EMPTY, Global::<F::Number>::at(buffers.weights));
    let mut merge = |cell: F| {
        // SAFETY: a weight buffer holds one weight per tap.
        let weight = if buffers.weights == 0 { F::Number::ONE } else { unsafe { weights.read_constant() } };
        let weighed = fold.weigh(cell, weight);
        (fold, weights) = (if weight == F::Number::ZERO { fold } else { weighed }, weights.advance(1));
    };
    let Some(first) = job.inside(args, start) else {
        (0..args.size).for_each(|tap| merge(job.cell(buffers, args, start + tap * args.spacing)));
        return fold;
    };
    let mut left = args.size as u32;
    let visit = |cell| {
        merge(cell);
        // Unrolled for each type, this loop would be most of the PTX.
        left = thread::opaque(left - 1);
        left != 0
    };
    // SAFETY: the input holds the window's first and last cells, and so those between.
    unsafe { typed::each(buffers, &args.source, [first, args.spacing * args.along.input_stride], visit) };
    fold
}

/// A thread works out a group of windows on one line.
#[inline(always)]
pub unsafe fn direct<F: Fold>(buffers: &Buffers, args: &AxisArgs) {
    // It mostly waits for memory, so more warps are worth a few spills. Wide folds would spill much more.
    if size_of::<F>() <= 8 {
        thread::launch_bounds::<GENERAL_THREADS, 8>();
    }
    let mut lost = Losses::default();
    thread::grid_stride(args.jobs, |job| {
        let (job, gap) = (Job::new(args, job), i64::from(args.gap));
        let lane = job.position & (gap - 1);
        let mut position = (job.position - lane) * i64::from(args.group) + lane;
        let end = args.along.len.min(position + gap * i64::from(args.group));
        while position < end {
            let fold: F = window(buffers, args, &job, position * args.step);
            let offset = job.output + position * args.along.output_stride;
            // SAFETY: each output cell is in one job's group.
            unsafe { typed::store(buffers, &args.sink, offset, fold, &mut lost) };
            position += gap;
        }
    });
    // SAFETY: no thread has returned.
    unsafe { losses::report(buffers, lost) };
}

/// A thread finishes the long windows that start in one chunk. Earlier passes left their middles in `second`.
#[inline(always)]
pub unsafe fn scan<F: Fold>(buffers: &Buffers, args: &AxisArgs) {
    let (chunk, rest) = (i64::from(thread::opaque(CHUNK as u32)), i64::from(args.split.rest));
    let mut lost = Losses::default();
    thread::grid_stride(args.jobs, |index| {
        let job = Job::new(args, index);
        let start = job.position * chunk - i64::from(args.split.phase);
        let mut suffixes = [F::EMPTY; CHUNK];
        let mut suffix = F::EMPTY;
        for cell in (0..chunk).rev() {
            suffix = job.cell::<F>(buffers, args, start + cell).merge(suffix);
            suffixes[cell as usize] = suffix;
        }
        let mut middle = match buffers.second {
            0 => F::EMPTY,
            // SAFETY: a buffer of middles holds one per job.
            middles => unsafe { Global::at(middles).offset(index as i64).read_constant() },
        };
        let mut prefix = F::EMPTY;
        for end in 0..rest + chunk {
            if end == chunk {
                (middle, prefix) = (middle.merge(prefix), F::EMPTY);
            }
            prefix = prefix.merge(job.cell(buffers, args, start + args.split.reach * chunk + end));
            let position = start + end - rest;
            if end >= rest && (0..args.along.len).contains(&position) {
                let fold = suffixes[(end - rest) as usize].merge(middle).merge(prefix);
                let offset = job.output + position * args.along.output_stride;
                // SAFETY: the position is an output, and its window starts in this job's chunk alone.
                unsafe { typed::store(buffers, &args.sink, offset, fold, &mut lost) };
            }
        }
    });
    // SAFETY: no thread has returned.
    unsafe { losses::report(buffers, lost) };
}
