//! One trip through memory: from one buffer to another, with the axes in memory order.

use super::{Accumulator, FilterJob, Fit, FoldKind, Formula, Program, Slot, Slots, require, with_accumulator};
use crate::{DType, Mode, Result};
use rustencil_gpu::args::Settings;
use rustencil_gpu::boundary::Edge;
use rustencil_gpu::formula::{Sink, Source};
use rustencil_gpu::layout::Axis;
use rustencil_gpu::number::Number;
use rustencil_gpu::tuning::MOST_CHANNELS;

/// Where a filter's input and output are: the caller's arrays, or copies in other layouts.
pub(super) struct Arrays {
    /// The job's, with the strides of these arrays.
    pub axes: Vec<Axis>,
    pub input: Slot,
    pub output: Slot,
}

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
    /// Every result is a value of the input's type.
    picks_cells: bool,
    /// And every cell is 0 or 1.
    pub is_mask: bool,
    /// A window of an extreme or a rank can lack cells.
    pub lacks: bool,
}

impl Pass {
    /// The whole job as one pass. Batch axes are joined where they continue one another.
    pub fn new(job: &FilterJob, arrays: &Arrays, spanned: &[usize]) -> Self {
        let whole = |(index, axis): &(usize, Axis)| !spanned.contains(index) && axis.first == axis.edge.held_start;
        let mut axes: Vec<_> =
            arrays.axes.iter().copied().enumerate().filter(|axis| !(whole(axis) && axis.1.len == 1)).collect();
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
        let slots = Slots { input: arrays.input, output: arrays.output, ..Slots::default() };
        // A cell could not say that its window was empty.
        let picks_cells = job.formula.fold == FoldKind::Max && job.cval_is_cell && !job.sink.marks;
        let is_mask = picks_cells && job.is_mask && job.formula.accumulator == Accumulator::I32;
        let FilterJob { formula, source, sink, .. } = *job;
        let lacks = sink.marks && (source.omit || job.axes.iter().any(|axis| axis.edge.mode == Mode::Shrink));
        Self { formula, source, sink, slots, axes, order, picks_cells, is_mask, lacks }
    }

    /// For work that only compares cells. Their keys then need no room for marks or sums.
    pub fn with_narrowest_keys(&self) -> Self {
        let (own, mut pass) = (self.source.dtype, self.clone());
        // Unsigned cells pass as signed ones, so the output must take their bits as they are.
        let suits = self.picks_cells && (own.is_signed() || (own == self.sink.dtype && !self.sink.derived));
        let (signed, accumulator) = match (own, self.formula.accumulator) {
            (DType::I32 | DType::U32, Accumulator::I64) if suits => (DType::I32, Accumulator::I32),
            (DType::I64 | DType::U64, Accumulator::I128) if suits => (DType::I64, Accumulator::I64),
            _ => return pass,
        };
        pass.formula.accumulator = accumulator;
        if own != signed {
            (pass.source.dtype, pass.source.unsigned, pass.sink.dtype, pass.sink.unsigned) =
                (signed, true, signed, true);
        }
        pass
    }

    /// The fewest cells that give a result.
    pub fn least_cells(&self) -> u32 {
        with_accumulator!(self.formula.accumulator, A => self.sink.min_count.get::<A>().cast::<u32>()).max(1)
    }

    /// Where one of the window's axes is in this pass.
    pub fn position(&self, axis: usize) -> usize {
        self.order.iter().position(|&index| index == axis).expect("a pass keeps the window's axes")
    }

    /// Sends the results to new workspace, as folds. A maximum is one of its cells, so with `as_cells` it stays one.
    pub fn keep(&mut self, program: &mut Program, as_cells: bool) -> Result<()> {
        let Source { dtype, reverse, folds, .. } = self.source;
        let as_cells = as_cells && self.picks_cells && !folds;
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
            ..self.clone()
        }
    }

    /// How many channels are interleaved along an axis, if it is contiguous with them in both buffers.
    pub fn channels(&self, position: usize) -> Fit<i64> {
        const APART: &str = "the window's last axis is not contiguous in both arrays";
        let channels = match self.axes[..position] {
            [] => 1,
            [axis] if (axis.input_stride, axis.output_stride) == (1, 1) && holds_all(&axis) => axis.len,
            _ => return Err(APART),
        };
        let Axis { input_stride, output_stride, .. } = self.axes[position];
        require(channels <= MOST_CHANNELS && [input_stride, output_stride] == [channels; 2], APART).map(|()| channels)
    }

    /// Those that every tuned kernel takes.
    pub fn settings(&self) -> Settings {
        Settings::of_types(&self.source, &self.sink, self.formula.fold_bytes())
    }
}

/// Whether output `i` reads input `i` all along the axis.
pub(super) fn holds_all(axis: &Axis) -> bool {
    axis.first == axis.edge.held_start && axis.len <= axis.edge.held_len
}
