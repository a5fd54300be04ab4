//! Turns a footprint into the levels and steps of the runs kernel.

use super::cuboids::{Point, position};
use rustencil_gpu::args::{NO_RUN, RunLevel, RunStep};
use std::collections::BTreeMap;

/// Adjacent cells along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Run {
    start: Point,
    len: u32,
}

pub(super) fn runs(taps: impl Iterator<Item = Point>, axis: usize) -> Vec<Run> {
    let line = |at: Point| [at[(axis + 1) % 3], at[(axis + 2) % 3]];
    let mut taps = Vec::from_iter(taps);
    taps.sort_unstable_by_key(|&tap| (line(tap), tap[axis]));
    let adjacent = |a: &Point, b: &Point| line(*a) == line(*b) && a[axis] + 1 == b[axis];
    taps.chunk_by(adjacent).map(|run| Run { start: run[0], len: run.len() as u32 }).collect()
}

/// The runs in each piece of the window, shortest first, by the piece's corner. Starts count from that corner.
pub(super) type Pieces = BTreeMap<Point, Vec<Run>>;

pub(super) fn pieces(runs: &[Run], axis: usize, size: Point) -> Pieces {
    let mut pieces = Pieces::new();
    for mut run in runs.iter().copied() {
        while run.len > 0 {
            let start: Point = std::array::from_fn(|i| run.start[i] % size[i]);
            let len = run.len.min(size[axis] - start[axis]);
            pieces.entry(std::array::from_fn(|i| run.start[i] - start[i])).or_default().push(Run { start, len });
            (run.start[axis], run.len) = (run.start[axis] + len, run.len - len);
        }
    }
    pieces.values_mut().for_each(|runs| runs.sort_by_key(|run| run.len));
    pieces
}

#[derive(Default)]
pub(super) struct Levels {
    pub levels: Vec<RunLevel>,
    pub steps: Vec<RunStep>,
}

impl Levels {
    /// No run is more than `most_extra` longer than its level's span.
    pub fn new(pieces: &Pieces, most_extra: u32, strides: Point) -> Self {
        let mut all = Self::default();
        for (&corner, runs) in pieces {
            let (mut span_before, mut runs) = (0, &runs[..]);
            while let Some(shortest) = runs.first() {
                // Registers make up a small difference for less than shared memory does.
                let span = if span_before == 0 && shortest.len <= most_extra / 2 { 1 } else { shortest.len };
                let (own, longer) = runs.split_at(runs.partition_point(|run| run.len <= span + most_extra));
                let steps = steps(own, span, strides);
                all.levels.push(RunLevel { corner, span_before, span, steps: steps.len() as u32, padding: [0; 2] });
                all.steps.extend(steps.into_iter().rev());
                (span_before, runs) = (span, longer);
            }
        }
        all
    }

    /// How many times the staged cells are lengthened. Each time can double their span, or take single cells to a `chunk`.
    pub fn lengthenings(&self, chunk: u32) -> u32 {
        let doublings = |from: u32, to: u32| to.div_ceil(from).next_power_of_two().ilog2();
        let times = |level: &RunLevel| match level.span_before {
            ..=1 if level.span >= chunk => 1 + doublings(chunk, level.span),
            from => doublings(from.max(1), level.span),
        };
        self.levels.iter().map(times).sum()
    }

    /// The work of a thread with so many outputs, in loads from shared memory. A merge costs half of one.
    pub fn cost(&self, outputs: u32) -> f64 {
        let per_cell = |step: &RunStep| f64::from(step.offset != NO_RUN) + 0.5 * f64::from(step.lengthen != 0);
        let steps: f64 =
            self.steps.iter().map(|step| per_cell(step) * f64::from(outputs + u32::from(step.extra))).sum();
        steps + self.levels.len() as f64 * f64::from(outputs)
    }
}

/// A level's steps from the last to the first. A shift of more than the cells that are covered would leave a gap.
fn steps(runs: &[Run], span: u32, strides: Point) -> Vec<RunStep> {
    let (mut steps, mut extra) = (Vec::<RunStep>::new(), 0);
    for run in runs {
        while span + extra < run.len {
            let lengthen = 1 << (run.len - span - extra).min(span + extra).min(8).ilog2();
            extra += lengthen;
            steps.push(RunStep { offset: NO_RUN, extra: extra as u16, lengthen: lengthen as u16 });
        }
        let offset = position(run.start, strides);
        match steps.last_mut() {
            Some(step) if step.offset == NO_RUN => step.offset = offset,
            _ => steps.push(RunStep { offset, extra: extra as u16, lengthen: 0 }),
        }
    }
    steps
}
