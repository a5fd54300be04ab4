//! A request with every default filled in and every check passed.

use crate::array::Layout;
use crate::error::{ensure, invalid};
use crate::scalar::range;
use crate::{DType, Result, Scalar};
use rustencil_gpu::args::CellAxis;
use rustencil_gpu::formula::{Operation, Sink, Source};
use rustencil_gpu::layout::Axis;
use rustencil_gpu::number::{Bits, Number};

pub(crate) enum Job {
    Filter(FilterJob),
    Cells(CellJob),
}

pub(crate) struct FilterJob {
    /// In the array's order.
    pub axes: Vec<Axis>,
    /// In the order in which they are taken. There is at least one.
    pub steps: Vec<Step>,
    pub formula: Formula,
    pub source: Source,
    pub sink: Sink,
    /// `cval` is a value of the input's type.
    pub cval_fits: bool,
}

/// A window along one axis.
pub(crate) struct Step {
    pub axis: usize,
    pub size: i64,
    pub weights: Option<Vec<f64>>,
}

impl Step {
    /// The cells that count.
    pub fn cells(&self) -> u64 {
        self.weights.as_ref().map_or(self.size as u64, |weights| weights.iter().filter(|&&w| w != 0.0).count() as u64)
    }
}

impl FilterJob {
    /// The window's size along an axis.
    pub fn size(&self, axis: usize) -> i64 {
        self.steps.iter().find(|step| step.axis == axis).map_or(1, |step| step.size)
    }
}

pub(crate) struct CellJob {
    pub operation: Operation,
    pub sources: [Source; 2],
    pub sink: Sink,
    /// The right operand, unless that is an array.
    pub scalar: Option<Bits>,
    /// Fastest first. There is at least one.
    pub axes: Vec<CellAxis>,
}

/// The type in which a filter's arithmetic is done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Accumulator {
    F32,
    F64,
    I32,
    I64,
    I128,
}

/// Evaluates `$body` with `$A` standing for the accumulator's type.
macro_rules! with_accumulator {
    ($accumulator:expr, $A:ident => $body:expr) => {
        with_accumulator!(@ $accumulator, $A, $body, F32 f32 F64 f64 I32 i32 I64 i64 I128 i128)
    };
    (@ $accumulator:expr, $A:ident, $body:expr, $($variant:ident $type:ident)*) => {
        match $accumulator {
            $(Accumulator::$variant => {
                type $A = $type;
                $body
            })*
        }
    };
}

impl Accumulator {
    pub fn name(self) -> &'static str {
        with_accumulator!(self, A => A::NAME)
    }

    pub fn bytes(self) -> usize {
        with_accumulator!(self, A => size_of::<A>())
    }

    pub fn bits(self, value: Scalar) -> Bits {
        with_accumulator!(self, A => Bits::new(value.cast::<A>()))
    }

    pub fn reciprocal(self, value: u64) -> Bits {
        with_accumulator!(self, A => Bits::new(A::ONE.over(value.max(1).cast())))
    }

    /// The numbers as the device reads them.
    pub fn bytes_of(self, values: &[f64]) -> Vec<u8> {
        with_accumulator!(self, A => values.iter().flat_map(|value| value.cast::<A>().to_ne_bytes()).collect())
    }
}

/// Which fold a filter uses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Formula {
    pub accumulator: Accumulator,
    /// Cells can be missing or left out.
    pub counted: bool,
}

/// Evaluates `$body` with `$F` standing for the formula's fold.
macro_rules! with_fold {
    ($formula:expr, $F:ident => $body:expr) => {
        with_fold!(@ $formula, $F, $body,
            (F32, false) Sum<f32>, (F64, false) Sum<f64>, (I32, _) Sum<i32>, (I64, false) Sum<i64>, (I128, false) Sum<i128>,
            (F32, true) Counted<Sum<f32>>, (F64, true) Counted<Sum<f64>>, (I64, true) Counted<Sum<i64>>,
            (I128, true) Counted<Sum<i128>>)
    };
    (@ $formula:expr, $F:ident, $body:expr, $($pattern:tt $fold:ty),*) => {{
        use rustencil_gpu::formula::*;
        use $crate::plan::Accumulator::*;
        match ($formula.accumulator, $formula.counted) {
            $($pattern => {
                type $F = $fold;
                $body
            })*
        }
    }};
}
pub(crate) use with_fold;

impl Formula {
    /// Its part of a kernel's name.
    pub fn name(self) -> String {
        format!("{}sum_{}", if self.counted { "counted_" } else { "" }, self.accumulator.name())
    }

    pub fn fold_bytes(self) -> usize {
        with_fold!(self, F => size_of::<F>())
    }
}

/// An input of this type. A no-data value that the type cannot hold marks no cell.
pub(crate) fn source_for(dtype: DType, nodata: Option<Scalar>) -> Source {
    let nodata = nodata.and_then(|value| value.as_cell(dtype));
    let (has_nodata, nodata) = (nodata.is_some(), nodata.unwrap_or_default());
    Source { cval: Bits::default(), nodata, dtype, folds: false, has_nodata, cval_is_missing: false, omit: false }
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
