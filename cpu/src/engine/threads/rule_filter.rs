//! A rule of the user's own as a filter: each thread takes a stretch of a row.

use super::rule::catching_panics;
use crate::Result;
use crate::plan::{OutputRow, RuleJob};
use multiversion::multiversion;
use rayon::prelude::*;
use rustencil_gpu::args::RuleFilterArgs;
use rustencil_gpu::formula::inner_outputs;
use rustencil_gpu::rule::{Cell, Rule, State};
use std::array::from_fn;
use std::ops::Range;

/// The most outputs in a stretch.
const STRETCH: usize = 1024;

/// # Safety
/// The arrays are in host memory and have the job's layouts, and no other thread is using the output. It has cells.
pub unsafe fn run(job: &RuleJob, [input, output]: [u64; 2]) -> Result<()> {
    let (args, last, bytes) = (job.args(), job.window_axes.len() - 1, job.rule.traits.dtype.bytes() as i64);
    let (along, address) = (job.window_axes[last], &raw const args as u64);
    let (len, stretches) = (job.axes[along].len as usize, (job.axes[along].len as usize).div_ceil(STRETCH));
    let others = Vec::from_iter(job.axes.iter().enumerate().rev().filter(|axis| axis.0 != along));
    let rows: usize = others.iter().map(|axis| axis.1.len as usize).product();
    let fill = |stretch: usize| {
        let (mut row, first) = (stretch / stretches, stretch % stretches * STRETCH);
        let (mut at, mut from, mut to) = ([0; 3], args.filter.start, 0);
        at[last] = first as i64;
        for &(number, axis) in &others {
            let index = (row % axis.len as usize) as i64;
            row /= axis.len as usize;
            match job.window_axes.iter().position(|&own| own == number) {
                Some(own) => at[own] = index,
                None => (from, to) = (from + index * axis.input_stride, to + index * axis.output_stride),
            }
        }
        let [input, output] =
            [(input, from), (output, to)].map(|(start, cells)| start.wrapping_add_signed(cells * bytes));
        // SAFETY: passed on to the caller. The parameters are the rule's, and stretches do not share outputs.
        unsafe { (job.rule.fill_row)(address as _, &OutputRow { input, output, at, len: STRETCH.min(len - first) }) }
    };
    catching_panics(|| (0..rows * stretches).into_par_iter().for_each(fill))
}

/// # Safety
/// `args` is a `RuleFilterArgs<R>`, and the row lies in its arrays, which are in host memory.
pub unsafe fn fill_row<R: Rule<AXES>, const AXES: usize>(args: *const (), row: &OutputRow) {
    // SAFETY: passed on to the caller.
    let args = unsafe { &*args.cast::<RuleFilterArgs<R>>() };
    let (window, at, first) = (&args.filter.window, from_fn(|axis| row.at[axis]), row.at[AXES - 1]);
    let is_inner = (0..AXES - 1).all(|axis| inner_outputs(&window[axis], R::RADIUS).contains(&row.at[axis]));
    let Range { start, end } = if is_inner { inner_outputs(&window[AXES - 1], R::RADIUS) } else { 0..0 };
    let [start, end] = [start, end.max(start)].map(|index| (index - first).clamp(0, row.len as i64) as usize);
    let (input, mut results) = (row.input as *const Cell<R, AXES>, [State::zero(); STRETCH]);
    // SAFETY: both ways to a result read only cells that the input holds, and the outputs are this row's.
    unsafe {
        fill_inner::<R, AXES>(args, input, later(at, start), &mut results[start..end]);
        for cell in (0..start).chain(end..row.len) {
            results[cell] = args.anywhere(later(at, cell), |offset| input.wrapping_offset(offset as isize).read());
        }
        let offset: i64 = (0..AXES).map(|axis| row.at[axis] * window[axis].output_stride).sum();
        let (output, stride) =
            ((row.output as *mut Cell<R, AXES>).offset(offset as isize), window[AXES - 1].output_stride);
        match stride {
            1 => output.copy_from_nonoverlapping(results.as_ptr(), row.len),
            _ => (0..row.len).for_each(|cell| output.offset(cell as isize * stride as isize).write(results[cell])),
        }
    }
}

#[inline(always)]
fn later<const AXES: usize>(mut at: [i64; AXES], cells: usize) -> [i64; AXES] {
    at[AXES - 1] = at[AXES - 1].wrapping_add(cells as i64);
    at
}

/// # Safety
/// The input holds the windows of so many outputs from `at` on.
#[multiversion(targets("x86_64+avx2+fma"))]
unsafe fn fill_inner<R: Rule<AXES>, const AXES: usize>(
    args: &RuleFilterArgs<R>,
    input: *const Cell<R, AXES>,
    at: [i64; AXES],
    results: &mut [Cell<R, AXES>],
) {
    for (cell, result) in results.iter_mut().enumerate() {
        // SAFETY: passed on to the caller.
        *result = args.inner(
            later(at, cell),
            #[inline(always)]
            |offset| unsafe { input.wrapping_offset(offset as isize).read() },
        );
    }
}
