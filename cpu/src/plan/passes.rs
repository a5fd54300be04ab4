//! Turns a filter into passes over memory, as few as the kernels allow.
//!
//! The first pass usually meets every edge. It also covers the halos that later passes need, so those read plain arrays.

use super::axis::{self, Window};
use super::pass::Pass;
use super::plane::{self, Span};
use super::{FilterJob, FoldKind, Limits, Method, Program, Slot, Step, taps};
use crate::Result;
use rustencil_gpu::args::SEPARABLE_TAPS;
use rustencil_gpu::formula::DIRECT_CELLS;
use rustencil_gpu::layout::Axis;

pub(super) fn program(job: &FilterJob, limits: &Limits) -> Result<Program> {
    let (footprint, rank) = match &job.method {
        Method::Steps(steps) => return stepwise(job, steps, limits),
        Method::Taps(footprint) => (footprint, None),
        Method::Rank(footprint, rank) => (footprint, Some(*rank)),
    };
    let pass = Pass::new(job, &footprint.axes.iter().map(|axis| axis.0).collect::<Vec<_>>());
    let mut program = Program::default();
    let tuned = match rank {
        Some(rank) => plane::median(&pass, footprint, rank, limits),
        None => {
            plane::volume(&pass, footprint, limits).or_else(|| plane::dense(&mut program, &pass, footprint, limits))
        }
    };
    let launch = tuned.map_or_else(|| taps::launch(&mut program, &pass, footprint, rank, limits), Ok)?;
    program.launches.push(launch);
    Ok(program)
}

fn stepwise(job: &FilterJob, mut steps: &[Step], limits: &Limits) -> Result<Program> {
    let last = Pass::new(job, &steps.iter().map(|step| step.axis).collect::<Vec<_>>());
    let span = |step: &'_ Step| Span::new(last.position(step.axis), job.sizes[step.axis], step.weights.as_deref());
    // A box that is scanned is merged in another order than the image kernels follow. For a maximum that is no matter.
    let direct = |step: &Step| {
        let longest = if job.formula.fold == FoldKind::Max { SEPARABLE_TAPS as i64 } else { DIRECT_CELLS };
        step.weights.is_some() || job.sizes[step.axis] <= longest
    };
    let (mut program, mut before) = (Program::default(), last.clone());
    for step in steps {
        let axis = &mut before.axes[last.position(step.axis)];
        *axis = if job.defers_edge(step.axis) {
            axis.held()
        } else {
            Axis { len: axis.len + job.sizes[step.axis] - 1, ..*axis }
        };
    }

    while let [step, later @ ..] = steps {
        // The pass that takes the next `count` steps.
        let taking = |count: usize, program: &mut Program| {
            let mut pass = before.clone();
            for step in &steps[..count] {
                let (axis, whole) = (&mut pass.axes[last.position(step.axis)], job.axes[step.axis]);
                let edge = if job.defers_edge(step.axis) { whole.edge } else { axis.edge };
                *axis = Axis { len: whole.len, first: whole.first, edge, ..*axis };
            }
            if count < steps.len() {
                pass.keep(program, true)?;
            } else {
                (pass.sink, pass.slots.output) = (last.sink, Slot::Output);
                pass.axes.iter_mut().zip(&last.axes).for_each(|(axis, last)| axis.output_stride = last.output_stride);
            }
            Ok::<_, crate::Error>(pass)
        };
        let reserved = program.workspace_bytes;
        if let Some(next) = later.first().filter(|next| direct(step) && direct(next)) {
            let pass = taking(2, &mut program)?;
            if let Some(launch) = plane::separable(&pass, &span(step), Some(&span(next)), limits) {
                program.launches.push(launch);
                (before, steps) = (pass.reader(), &later[1..]);
                continue;
            }
            program.workspace_bytes = reserved;
        }
        let pass = taking(1, &mut program)?;
        let down = direct(step).then(|| span(step));
        let tuned = down.and_then(|down| {
            plane::separable(&pass, &down, None, limits).or_else(|| plane::column(&mut program, &pass, &down, limits))
        });
        if let Some(launch) = tuned {
            program.launches.push(launch);
        } else {
            let mut window = Window { pass: pass.clone(), along: last.position(step.axis), size: job.sizes[step.axis] };
            if let Some(weights) = &step.weights {
                window.slots.weights = program.constant(&job.formula.accumulator.bytes_of(weights));
            }
            axis::add(&mut program, window, DIRECT_CELLS, limits)?;
        }
        (before, steps) = (pass.reader(), later);
    }
    Ok(program)
}
