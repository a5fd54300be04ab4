//! A rule as a filter: any layout, batch axes and edge modes. A job's outputs share the cells that they load.

use crate::args::{Buffers, JobAxis, RULE_FILTER_CELLS, RuleFilter, RuleFilterArgs};
use crate::formula::inner_outputs;
use crate::layout::divide;
use crate::rule::{Cell, Rule, State, Traits};
use crate::simt::{Global, argument, thread};
use crate::tuning::{GENERAL_THREADS, shared_cells};
use core::mem::offset_of;

/// The kernel, which is empty for a rule that cannot be a filter.
#[inline(always)]
pub unsafe fn run<R: Rule<AXES>, const AXES: usize>(buffers: &Buffers, args: &RuleFilterArgs<R>) {
    thread::launch_bounds::<GENERAL_THREADS, 4>();
    if const { !Traits::of::<R, AXES>().can_filter() } {
        return;
    }
    let (filter, together) = (&args.filter, const { shared_cells(Traits::of::<R, AXES>()) });
    thread::grid_stride(
        filter.jobs,
        #[inline(always)]
        |mut job| {
            let (mut at, mut from, mut to, mut is_inner) = ([0; AXES], filter.start, 0, true);
            for axis in 0..filter.rank {
                // SAFETY: the plan filled in that many axes.
                let axis: JobAxis = unsafe { argument(args, offset_of!(RuleFilter, axes), axis) };
                let index;
                (job, index) = divide(job, axis.jobs);
                (from, to) = (from + index as i64 * axis.strides[0], to + index as i64 * axis.strides[1]);
                for own in 0..AXES {
                    at[own] += index as i64 * axis.steps[own];
                }
            }
            for axis in 0..AXES {
                let (inner, cells) = (inner_outputs(&filter.window[axis], R::RADIUS), [RULE_FILTER_CELLS, 1, 1][axis]);
                is_inner &= (inner.start <= at[axis]) & (at[axis] + cells as i64 <= inner.end);
                to += at[axis] * filter.window[axis].output_stride;
            }
            let input = Global::<Cell<R, AXES>>::at(buffers.input).offset(from);
            // SAFETY: both ways to a result read only cells that the input holds. Each output is in one job.
            let read = |offset: i64| unsafe { input.offset(offset).read_once() };
            // SAFETY: as above.
            let write = |cell: usize, value: Cell<R, AXES>| unsafe {
                Global::at(buffers.output).offset(to + cell as i64 * filter.window[0].output_stride).write(value)
            };
            let later = |cell: usize| {
                let mut at = at;
                at[0] += cell as i64;
                at
            };
            let mut done = 0;
            while done < RULE_FILTER_CELLS && later(done)[0] < filter.window[0].len {
                if is_inner {
                    let mut results = [State::zero(); RULE_FILTER_CELLS];
                    for cell in 0..together {
                        results[cell] = args.inner(later(done + cell), read);
                    }
                    for cell in 0..together {
                        write(done + cell, results[cell]);
                    }
                } else {
                    write(done, args.anywhere(later(done), read));
                }
                // Hidden, so that the loop stays rolled.
                done = thread::opaque((done + if is_inner { together } else { 1 }) as u32) as usize;
            }
        },
    );
}
