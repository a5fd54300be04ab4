//! A request with every default filled in and every check passed.

use super::{FoldKind, Formula, RuleJob};
use crate::error::{ensure, invalid};
use crate::layout::Layout;
use crate::scalar::range;
use crate::{DType, Mode, Result, Scalar};
use rustencil_gpu::args::CellAxis;
use rustencil_gpu::formula::{Operation, Rank, Sink, Source};
use rustencil_gpu::layout::Axis;
use rustencil_gpu::number::Bits;

pub(crate) enum Job {
    Filter(FilterJob),
    Cells(CellJob),
    Rule(RuleJob),
}

pub(crate) struct FilterJob {
    /// In the array's order, each with the window's size along it.
    pub axes: Vec<Axis>,
    pub sizes: Vec<i64>,
    pub method: Method,
    pub formula: Formula,
    pub source: Source,
    pub sink: Sink,
    /// The input's type holds `cval`.
    pub cval_is_cell: bool,
    /// Every cell is 0 or 1, and so is `cval`.
    pub is_mask: bool,
}

impl FilterJob {
    /// Whether an axis can keep just the input's cells until its own step, which then applies the edge rule.
    ///
    /// Otherwise every earlier step also runs over its halo, and long windows would cost the product of theirs. The
    /// bits are the same, unless an earlier step changes the value of a `constant` edge.
    pub fn can_defer_edge(&self, axis: usize) -> bool {
        let Method::Steps(steps) = &self.method else {
            return false;
        };
        let Formula { fold, counted, .. } = self.formula;
        let unchanged = fold == FoldKind::Max || (fold == FoldKind::Sum && self.source.cval == Bits::default());
        steps[1..].iter().any(|step| step.axis == axis)
            && (self.axes[axis].edge.mode != Mode::Constant || (unchanged && !counted))
    }

    /// How many more cells an axis has with its halo than the input holds.
    pub fn halo_beyond_input(&self, axis: usize) -> i64 {
        self.axes[axis].len + self.sizes[axis] - 1 - self.axes[axis].edge.held_len
    }
}

/// How a window's cells are combined. The order of rounding follows from it, so it never depends on the layout.
pub(crate) enum Method {
    /// One axis after another. There is at least one step.
    Steps(Vec<Step>),
    /// Cell after cell.
    Taps(Footprint),
    Rank(Footprint, Rank),
}

/// A window along one axis.
pub(crate) struct Step {
    pub axis: usize,
    pub weights: Option<Vec<f64>>,
}

/// The cells of a window that spans several axes, and their weights. A cell whose weight is zero is outside.
pub(crate) struct Footprint {
    /// The window's axes and sizes, in the order of the taps, slowest first: planes, columns, rows.
    pub axes: Vec<(usize, usize)>,
    pub weights: Vec<f64>,
    /// What the fold takes in place of each weight, unless this is empty.
    pub heights: Vec<f64>,
    /// On each of those axes, where the output's own cell is.
    pub centre: Vec<usize>,
}

impl Footprint {
    /// What the fold takes with each cell.
    pub fn factors(&self) -> &[f64] {
        if self.heights.is_empty() { &self.weights } else { &self.heights }
    }

    /// Each cell that is inside: its offset along each axis, and its factor.
    pub fn taps(&self) -> impl Iterator<Item = ([usize; 3], f64)> {
        self.weights.iter().enumerate().filter(|tap| *tap.1 != 0.0).map(|(mut position, _)| {
            let (mut offsets, factor) = ([0; 3], self.factors()[position]);
            for (offset, &(_, size)) in offsets.iter_mut().zip(&self.axes).rev() {
                (*offset, position) = (position % size, position / size);
            }
            (offsets, factor)
        })
    }
}

#[derive(Clone)]
pub(crate) struct CellJob {
    pub operation: Operation,
    pub sources: [Source; 2],
    pub sink: Sink,
    /// The right operand, unless that is an array.
    pub scalar: Option<Bits>,
    /// Fastest first. There is at least one.
    pub axes: Vec<CellAxis>,
    /// Only a [`Program`](super::Program) can take this.
    pub next: Option<NextOperation>,
}

/// An operation on a job's result, in the same type.
#[derive(Clone, Copy)]
pub(crate) struct NextOperation {
    pub operation: Operation,
    /// The other operand, unless that is the job's last input, which is laid out like the output.
    pub scalar: Option<Bits>,
    pub is_left: bool,
    pub limit: Bits,
}

impl CellJob {
    /// One job for this one and the `next`, which takes its result as the operand of this number. All their arrays have
    /// the same type and layout.
    pub fn joined(&self, next: &Self, operand: usize) -> Option<Self> {
        let is_plain = |job: &Self| {
            let has_marks = job.sink.has_nodata || job.sources.iter().any(|source| source.has_nodata);
            job.next.is_none() && job.has_tuned_operation() && !has_marks
        };
        let (operation, scalar, limit) = (next.operation, next.scalar, next.sink.parameter);
        let joined =
            Self { next: Some(NextOperation { operation, scalar, is_left: operand == 1, limit }), ..self.clone() };
        (is_plain(self) && is_plain(next) && operation != Operation::Copy).then_some(joined)
    }

    pub(super) fn has_tuned_operation(&self) -> bool {
        self.operation != Operation::Div || self.sink.dtype.is_float()
    }
}

/// An input of this type. A no-data value that the type cannot hold marks no cell.
pub(crate) fn source_for(dtype: DType, nodata: Option<Scalar>) -> Source {
    let nodata = nodata.and_then(|value| value.as_cell(dtype));
    let (has_nodata, nodata) = (nodata.is_some(), nodata.unwrap_or_default());
    Source {
        cval: Bits::default(),
        nodata,
        dtype,
        folds: false,
        has_nodata,
        cval_is_missing: false,
        omit: false,
        reverse: false,
        unsigned: false,
    }
}

/// An output of this type.
pub(crate) fn sink_for(dtype: DType, nodata: Option<Scalar>) -> Result<Sink> {
    let Some(value) = nodata.filter(|_| !dtype.is_float()) else {
        return Ok(Sink::plain(dtype));
    };
    let refusal =
        || invalid!("nodata {value} is not a value of {dtype}, which holds {:?}; choose another dtype", range(dtype));
    Ok(Sink { nodata: value.as_cell(dtype).ok_or_else(refusal)?, has_nodata: true, ..Sink::plain(dtype) })
}

pub(crate) fn check_output(output: &Layout, shape: &[usize], dtype: Option<DType>) -> Result<()> {
    ensure!(output.shape() == shape, "the output has shape {:?}, but the result has {shape:?}", output.shape());
    let wanted = dtype.unwrap_or(output.dtype);
    ensure!(wanted == output.dtype, "dtype is {wanted}, but the output holds {}", output.dtype);
    Ok(())
}
