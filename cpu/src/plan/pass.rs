//! One trip through memory: from one buffer to another, with the axes in memory order.

use super::{FilterJob, FoldKind, Formula, Program, Slot, Slots};
use crate::{DType, Mode, Result};
use rustencil_gpu::boundary::Edge;
use rustencil_gpu::formula::{Sink, Source};
use rustencil_gpu::layout::Axis;
use rustencil_gpu::number::Bits;
use rustencil_gpu::tuning::MOST_CHANNELS;

#[derive(Clone)]
pub(super) struct Pass {
    pub formula: Formula,
    pub source: Source,
    pub sink: Sink,
    pub slots: Slots,
    /// In the order of the final output's memory, fastest first.
    pub axes: Vec<Axis>,
    /// Each one's index in the job.
    order: Vec<usize>,
    pub cval_cell: Option<Bits>,
}

impl Pass {
    /// The whole job as one pass. Batch axes are joined where they continue one another.
    pub fn new(job: &FilterJob, spanned: &[usize]) -> Self {
        let whole = |(index, axis): &(usize, Axis)| !spanned.contains(index) && axis.first == axis.edge.held_start;
        let mut axes: Vec<_> =
            job.axes.iter().copied().enumerate().filter(|axis| !(whole(axis) && axis.1.len == 1)).collect();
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
        let (order, axes) = axes.into_iter().unzip();
        let slots = Slots { input: Slot::Input(0), output: Slot::Output, ..Slots::default() };
        Self { formula: job.formula, source: job.source, sink: job.sink, slots, axes, order, cval_cell: job.cval_cell }
    }

    /// Where one of the window's axes is in this pass.
    pub fn position(&self, axis: usize) -> usize {
        self.order.iter().position(|&index| index == axis).expect("a pass keeps the window's axes")
    }

    /// Sends the results to new workspace, as folds. A maximum is one of its cells, so with `as_cells` it stays one.
    pub fn keep(&mut self, program: &mut Program, as_cells: bool) -> Result<()> {
        let Source { dtype, has_nodata, reverse, .. } = self.source;
        // A cell could not say that its window was empty.
        let shrinks = self.axes.iter().any(|axis| axis.edge.mode == Mode::Shrink);
        let gaps = has_nodata || shrinks || self.source.cval_is_missing;
        let exact = self.cval_cell.is_some() && !gaps && !self.formula.counted;
        let as_cells = as_cells && self.formula.fold == FoldKind::Max && exact && !self.source.folds;
        let bytes = if as_cells { dtype.bytes() } else { self.formula.fold_bytes() };
        let cells = self.axes.iter().fold(1u128, |cells, axis| cells.saturating_mul(axis.len as u128));
        self.slots.output = program.reserve(cells.saturating_mul(bytes as u128))?;
        self.sink = Sink { folds: !as_cells, reverse: reverse && as_cells, ..Sink::plain(dtype) };
        let mut stride = 1;
        for axis in &mut self.axes {
            (axis.output_stride, stride) = (stride, stride * axis.len);
        }
        Ok(())
    }

    /// A pass that reads this one's kept results, and so far only copies them.
    pub fn reader(&self) -> Self {
        let read =
            |axis: &Axis| Axis { input_stride: axis.output_stride, edge: Edge::exact(axis.first, axis.len), ..*axis };
        Self {
            source: Source { folds: self.sink.folds, has_nodata: false, ..self.source },
            slots: Slots { input: self.slots.output, ..Slots::default() },
            axes: self.axes.iter().map(read).collect(),
            cval_cell: if self.sink.folds { Some(Bits::default()) } else { self.cval_cell },
            ..self.clone()
        }
    }

    /// How many channels are interleaved along an axis, if it is contiguous with them in both buffers.
    pub fn channels(&self, position: usize) -> Option<i64> {
        let channels = match self.axes[..position] {
            [] => 1,
            [axis] if (axis.input_stride, axis.output_stride) == (1, 1) && holds_all(&axis) => axis.len,
            _ => return None,
        };
        let axis = self.axes.get(position)?;
        (channels <= MOST_CHANNELS && (axis.input_stride, axis.output_stride) == (channels, channels))
            .then_some(channels)
    }

    /// The name that a tuned kernel for this pass would have.
    pub fn tuned_name(&self, schedule: &str, with_output: bool) -> Option<String> {
        // Sums that do not count are plain numbers, so to a tuned kernel they are cells of the accumulator's type.
        let plain = self.formula.fold == FoldKind::Sum && !self.formula.counted;
        let cells = |folds: bool, dtype: DType| {
            if folds { plain.then(|| self.formula.accumulator.name()) } else { Some(dtype.name()) }
        };
        let name = format!("{schedule}_{}_{}", self.formula.name(), cells(self.source.folds, self.source.dtype)?);
        Some(if with_output { format!("{name}_{}", cells(self.sink.folds, self.sink.dtype)?) } else { name })
    }
}

/// Whether output `i` reads input `i` all along the axis.
pub(super) fn holds_all(axis: &Axis) -> bool {
    axis.first == axis.edge.held_start && axis.len <= axis.edge.held_len
}
