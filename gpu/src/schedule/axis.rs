//! The general window along one axis: any layout and type, straight from global memory.

use super::{losses, typed};
use crate::args::{AxisArgs, Buffers};
use crate::boundary::Place;
use crate::formula::{CHUNK, Fold, Losses};
use crate::layout::Axis;
use crate::number::Number;
use crate::simt::{Global, argument, thread};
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
        let (inner, rest) = (job % args.inner_jobs, job / args.inner_jobs);
        let mut found = Self { line: Place::At(0), output: 0, position: (rest % args.along_jobs) as i64 };
        let mut line = inner + rest / args.along_jobs * args.inner_jobs;
        for other in 0..args.other_count {
            // SAFETY: the plan filled in that many axes.
            let axis: Axis = unsafe { argument(args, offset_of!(AxisArgs, others), other) };
            let index = (line % axis.len as u64) as i64;
            line /= axis.len as u64;
            found.line = found.line.and(axis.place(index));
            found.output += index * axis.output_stride;
        }
        found
    }

    /// The cell `index` places after the start of the line's first window.
    #[inline(always)]
    fn cell<F: Fold>(&self, buffers: &Buffers, args: &AxisArgs, index: i64) -> F {
        // SAFETY: `place` gives only offsets that the input holds.
        unsafe { typed::load(buffers, &args.source, self.line.and(args.along.place(index))) }
    }
}

/// A thread merges one window from left to right, with weights if there are any.
#[inline(always)]
pub unsafe fn direct<F: Fold>(buffers: &Buffers, args: &AxisArgs) {
    let mut lost = Losses::default();
    thread::grid_stride(args.jobs, |job| {
        let job = Job::new(args, job);
        let mut fold = F::EMPTY;
        for tap in 0..args.size {
            let weight = match buffers.weights {
                0 => F::Number::ONE,
                // SAFETY: a weight buffer holds one weight per tap.
                weights => unsafe { Global::at(weights).offset(tap).read_constant() },
            };
            if weight != F::Number::ZERO {
                fold = fold.weigh(job.cell(buffers, args, job.position * args.step + tap * args.spacing), weight);
            }
        }
        let offset = job.output + job.position * args.along.output_stride;
        // SAFETY: each job is one output cell.
        unsafe { typed::store(buffers, &args.sink, offset, fold, &mut lost) };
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
