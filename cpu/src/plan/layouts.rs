//! Chooses the layouts in which a job runs. If the caller's would take a slow kernel, an array is first copied into
//! a layout that does not. The order of rounding follows the array's axes, so the bits are the same.

use super::pass::Arrays;
use super::{CellJob, FilterJob, Limits, Program, Slot, Slots, cells, passes};
use crate::Result;
use rustencil_gpu::args::CellAxis;
use rustencil_gpu::layout::Axis;

/// The axes of an array with no gaps, fastest first, or `None` to keep the caller's array.
type Order<'a> = Option<&'a [usize]>;

/// An operand whose fastest axis is not the output's is first copied into the output's order.
pub(super) fn element_wise(job: &CellJob, limits: &Limits) -> Result<Program> {
    let second = if job.scalar.is_some() { Slot::None } else { Slot::Input(1) };
    let last = Slot::Input(1 + usize::from(job.scalar.is_none()));
    let weights = if job.next.is_some_and(|next| next.scalar.is_none()) { last } else { Slot::None };
    let mut slots = Slots { input: Slot::Input(0), second, output: Slot::Output, weights };
    let as_given = Program::from(cells::launch(job, slots, limits)?);
    if as_given.is_tuned() {
        return Ok(as_given);
    }
    let (mut program, mut job) = (Program::default(), job.clone());
    for (operand, input) in [&mut slots.input, &mut slots.second].into_iter().enumerate() {
        if *input == Slot::None || !cells::is_in_another_order(&job.axes, operand) {
            continue;
        }
        // It stays broadcast where it is.
        let lens: Vec<i64> =
            job.axes.iter().map(|axis| if axis.strides[operand] == 0 { 1 } else { axis.len }).collect();
        let (dtype, order) = (job.sources[operand].dtype, Vec::from_iter(0..lens.len()));
        let (output, strides) = reserve(&mut program, &lens, &order, dtype.bytes())?;
        let axes = copy_axes(&lens, job.axes.iter().map(|axis| axis.strides[operand]), strides.iter().copied());
        program.launches.push(cells::copy(dtype, axes, *input, output, limits)?);
        for (axis, stride) in job.axes.iter_mut().zip(strides).filter(|(axis, _)| axis.strides[operand] != 0) {
            axis.strides[operand] = stride;
        }
        *input = output;
    }
    // A number has no strides of its own.
    job.axes.iter_mut().filter(|_| second == Slot::None).for_each(|axis| axis.strides[1] = axis.strides[0]);
    job.axes = cells::merged(job.axes);
    program.launches.push(cells::launch(&job, slots, limits)?);
    Ok(first_tuned([program], as_given))
}

pub(super) fn filter(job: &FilterJob, limits: &Limits) -> Result<Program> {
    let as_given = with_orders(job, [None; 2], false, limits)?;
    if as_given.is_tuned() && !job.is_mask {
        return Ok(as_given);
    }
    let order = |key: &dyn Fn(usize, &Axis) -> (bool, i64)| {
        let mut order: Vec<usize> = (0..job.axes.len()).rev().collect();
        order.sort_by_key(|&axis| key(axis, &job.axes[axis]));
        order
    };
    let like_input = order(&|_, axis| (false, axis.input_stride.abs()));
    let like_output = order(&|_, axis| (false, axis.output_stride.abs()));
    // The window's axes as in row-major order, and then the others.
    let window_first = order(&|axis, _| (job.sizes[axis] == 1, 0));
    let choices = [[None; 2], [Some(&like_output[..]), None], [None, Some(&like_input)], [Some(&window_first[..]); 2]];
    // A copy of a broadcast input could be far larger than the input.
    let is_broadcast = job.axes.iter().any(|axis| axis.input_stride == 0 && axis.edge.held_len > 1);
    let choices = choices.into_iter().take(if is_broadcast { 1 } else { usize::MAX });
    Ok(first_tuned(choices.filter_map(|orders| with_orders(job, orders, true, limits).ok()), as_given))
}

/// If none is tuned, the layout is not what stands in the way, and the last one's reason is the one to give.
fn first_tuned(with_more_workspace: impl IntoIterator<Item = Program>, mut as_given: Program) -> Program {
    let mut reason = None;
    for program in with_more_workspace {
        if program.is_tuned() {
            return Program { with_less_workspace: Some(as_given.into()), ..program };
        }
        reason = program.launches.iter().rev().find_map(|launch| launch.slow);
    }
    as_given.launches.iter_mut().for_each(|launch| launch.slow = launch.slow.map(|own| reason.unwrap_or(own)));
    as_given
}

fn with_orders(job: &FilterJob, [input, output]: [Order; 2], spare: bool, limits: &Limits) -> Result<Program> {
    let mut program = Program::default();
    let mut arrays = Arrays { axes: job.axes.clone(), input: Slot::Input(0), output: Slot::Output };
    if let Some(order) = input {
        let lens: Vec<i64> = job.axes.iter().map(|axis| axis.edge.held_len).collect();
        let (slot, strides) = reserve(&mut program, &lens, order, job.source.dtype.bytes())?;
        let axes = copy_axes(&lens, job.axes.iter().map(|axis| axis.input_stride), strides.iter().copied());
        program.launches.push(cells::copy(job.source.dtype, axes, arrays.input, slot, limits)?);
        arrays.axes.iter_mut().zip(strides).for_each(|(axis, stride)| axis.input_stride = stride);
        arrays.input = slot;
    }
    let Some(order) = output else {
        return passes::add(&mut program, job, &arrays, spare, limits).map(|()| program);
    };
    let lens: Vec<i64> = job.axes.iter().map(|axis| axis.len).collect();
    let (slot, strides) = reserve(&mut program, &lens, order, job.sink.dtype.bytes())?;
    arrays.axes.iter_mut().zip(&strides).for_each(|(axis, &stride)| axis.output_stride = stride);
    arrays.output = slot;
    passes::add(&mut program, job, &arrays, spare, limits)?;
    let axes = copy_axes(&lens, strides.into_iter(), job.axes.iter().map(|axis| axis.output_stride));
    program.launches.push(cells::copy(job.sink.dtype, axes, slot, Slot::Output, limits)?);
    Ok(program)
}

fn copy_axes(lens: &[i64], from: impl Iterator<Item = i64>, to: impl Iterator<Item = i64>) -> Vec<CellAxis> {
    lens.iter().zip(from.zip(to)).map(|(&len, (from, to))| CellAxis { len, strides: [from, from, to] }).collect()
}

/// Workspace for an array, and its strides.
fn reserve(program: &mut Program, lens: &[i64], order: &[usize], cell_bytes: usize) -> Result<(Slot, Vec<i64>)> {
    let slot =
        program.reserve(lens.iter().fold(cell_bytes as u128, |bytes, &len| bytes.saturating_mul(len as u128)))?;
    let (mut strides, mut stride) = (vec![0; lens.len()], 1);
    for &axis in order {
        (strides[axis], stride) = (stride, stride * lens[axis]);
    }
    Ok((slot, strides))
}
