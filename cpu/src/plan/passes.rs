//! Turns a filter into passes along single axes, and each pass into launches.
//!
//! The first pass meets every edge. It also covers the halos that later passes need, so those read plain arrays.

use super::{FilterJob, Formula, Launch, Limits, Program, Slot, Slots, line};
use crate::Result;
use rustencil_gpu::args::AxisArgs;
use rustencil_gpu::boundary::Edge;
use rustencil_gpu::entry::AXIS;
use rustencil_gpu::formula::{CHUNK, DIRECT_CELLS, DIRECT_TOTALS, Sink, Source, Split};
use rustencil_gpu::layout::Axis;

/// A window along one axis, from one buffer to another.
#[derive(Clone)]
pub(super) struct Pass {
    pub formula: Formula,
    pub source: Source,
    pub sink: Sink,
    pub slots: Slots,
    /// In the order of the final output's memory, fastest first.
    pub axes: Vec<Axis>,
    /// Which of them the window spans.
    pub along: usize,
    pub size: i64,
    pub cval_fits: bool,
}

/// What a launch does with a pass.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Direct,
    /// Merges one chunk per output, starting with the chunk at which the first window starts.
    Totals,
    Scan,
}

impl Pass {
    pub fn split(&self) -> Split {
        Split::new(self.size, self.axes[self.along].first)
    }

    /// Sends the results to new workspace, as folds.
    fn keep(&mut self, program: &mut Program) -> Result<()> {
        let cells = self.axes.iter().fold(1u128, |cells, axis| cells.saturating_mul(axis.len as u128));
        self.slots.output = program.reserve(cells.saturating_mul(self.formula.fold_bytes() as u128))?;
        self.sink = Sink { folds: true, ..Sink::plain(self.sink.dtype) };
        let mut stride = 1;
        for axis in &mut self.axes {
            (axis.output_stride, stride) = (stride, stride * axis.len);
        }
        Ok(())
    }

    /// A pass that reads this one's kept results, and so far only copies them.
    fn reader(&self) -> Self {
        let read =
            |axis: &Axis| Axis { input_stride: axis.output_stride, edge: Edge::exact(axis.first, axis.len), ..*axis };
        Self {
            source: Source { folds: true, has_nodata: false, ..self.source },
            slots: Slots { input: self.slots.output, ..Slots::default() },
            axes: self.axes.iter().map(read).collect(),
            cval_fits: true,
            ..*self
        }
    }
}

pub(super) fn program(job: &FilterJob, limits: &Limits) -> Result<Program> {
    let (order, axes) = arrange(job);
    let slots = Slots { input: Slot::Input(0), ..Slots::default() };
    let FilterJob { formula, source, sink, cval_fits, .. } = *job;
    let mut pass = Pass { formula, source, sink, slots, axes: axes.clone(), along: 0, size: 0, cval_fits };
    for (axis, &index) in pass.axes.iter_mut().zip(&order) {
        axis.len += job.size(index) - 1;
    }
    let mut program = Program::default();
    for (done, step) in (1..).zip(&job.steps) {
        pass.along = order.iter().position(|&index| index == step.axis).expect("`arrange` keeps the window's axes");
        pass.size = step.size;
        pass.axes[pass.along].len -= step.size - 1;
        if let Some(weights) = &step.weights {
            pass.slots.weights = program.constant(&formula.accumulator.bytes_of(weights));
        }
        if done < job.steps.len() {
            pass.keep(&mut program)?;
        } else {
            (pass.sink, pass.slots.output) = (sink, Slot::Output);
            pass.axes.iter_mut().zip(&axes).for_each(|(axis, last)| axis.output_stride = last.output_stride);
        }
        window(&mut program, pass.clone(), DIRECT_CELLS, limits)?;
        pass = pass.reader();
    }
    Ok(program)
}

/// The job's axes with their indices, fastest first, and with batch axes joined where they continue one another.
fn arrange(job: &FilterJob) -> (Vec<usize>, Vec<Axis>) {
    let spanned = |index: usize| job.steps.iter().any(|step| step.axis == index);
    let whole = |&(index, axis): &(usize, Axis)| !spanned(index) && axis.first == axis.edge.held_start;
    let mut axes: Vec<_> =
        job.axes.iter().copied().enumerate().filter(|entry| !(whole(entry) && entry.1.len == 1)).collect();
    axes.sort_by_key(|(_, axis)| axis.output_stride.abs());
    axes.dedup_by(|slow, fast| {
        let Axis { len, input_stride, output_stride, .. } = fast.1;
        let continues = (slow.1.input_stride, slow.1.output_stride) == (len * input_stride, len * output_stride);
        let joins = continues && whole(slow) && whole(fast);
        if joins {
            fast.1 = Axis::batch(len * slow.1.len, input_stride, output_stride);
        }
        joins
    });
    axes.into_iter().unzip()
}

/// Adds the launches of a pass. `formula/order.rs` in the device crate describes the method for long windows.
fn window(program: &mut Program, mut pass: Pass, longest_direct: i64, limits: &Limits) -> Result<()> {
    if pass.size <= longest_direct || pass.slots.weights != Slot::None {
        return launch(program, &pass, Method::Direct, limits);
    }
    if let Some(launch) = line::scan_in_one(&pass, limits) {
        program.launches.push(launch);
        return Ok(());
    }
    let (along, split) = (pass.along, pass.split());
    if split.middle() > 0 {
        let chunks = split.chunks(pass.axes[along].len);
        let mut totals = pass.clone();
        totals.axes[along].first = (split.first_chunk + 1) * CHUNK as i64;
        totals.axes[along].len = chunks + split.middle() - 1;
        totals.size = CHUNK as i64;
        totals.keep(program)?;
        launch(program, &totals, Method::Totals, limits)?;

        // From here on the axis counts chunks.
        totals.axes[along].first = split.first_chunk + 1;
        let mut middles = totals.reader();
        (middles.axes[along].len, middles.size) = (chunks, split.middle());
        middles.keep(program)?;
        pass.slots.second = middles.slots.output;
        window(program, middles, DIRECT_TOTALS, limits)?;
    }
    launch(program, &pass, Method::Scan, limits)
}

fn launch(program: &mut Program, pass: &Pass, method: Method, limits: &Limits) -> Result<()> {
    let launch = line::launch(pass, method, limits).map_or_else(|| general(pass, method, limits), Ok)?;
    program.launches.push(launch);
    Ok(())
}

fn general(pass: &Pass, method: Method, limits: &Limits) -> Result<Launch> {
    let mut others = pass.axes.clone();
    let along = others.remove(pass.along);
    let lines = |axes: &[Axis]| axes.iter().map(|axis| axis.len as u64).product::<u64>();
    let along_jobs = if method == Method::Scan { pass.split().chunks(along.len) } else { along.len } as u64;
    let args = AxisArgs {
        source: pass.source,
        sink: pass.sink,
        along,
        others: std::array::from_fn(|axis| others.get(axis).copied().unwrap_or_default()),
        other_count: others.len() as u32,
        inner_jobs: lines(&others[..pass.along]),
        along_jobs,
        jobs: along_jobs * lines(&others),
        size: pass.size,
        step: if method == Method::Totals { pass.size } else { 1 },
        split: pass.split(),
    };
    let name = format!("axis_{}_{}", if method == Method::Scan { "scan" } else { "direct" }, pass.formula.name());
    Launch::required(&AXIS, &name, limits.general(args.jobs), pass.slots, args)
}
