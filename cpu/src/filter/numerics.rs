//! Chooses a filter's arithmetic: the result type, the accumulator, and how missing cells are tracked.

use super::{Filter, Kind, Nan, Weights, geometry::Geometry};
use crate::array::Layout;
use crate::error::ensure;
use crate::plan::{Accumulator, FilterJob, Formula, Step, sink_for, source_for};
use crate::scalar::{float_for, range};
use crate::{DType, Mode, Result, Scalar};

pub(super) fn default_dtype(kind: &Kind, input: DType) -> DType {
    match kind {
        Kind::Sum(_) if !input.is_float() => {
            if input.is_signed() {
                DType::I64
            } else {
                DType::U64
            }
        }
        Kind::Sum(_) | Kind::Mean(_) => input,
        Kind::Correlate(_) | Kind::Convolve(_) => float_for(input),
    }
}

pub(super) fn job(filter: &Filter, geometry: &Geometry, input: &Layout, output: &Layout) -> Result<FilterJob> {
    let steps = steps(&filter.kind, geometry)?;
    let cells: u64 = steps.iter().map(Step::cells).product();
    let mean = matches!(filter.kind, Kind::Mean(_));
    let min_count = filter.min_count.unwrap_or(cells.min(1)).max(mean.into());
    ensure!(min_count <= cells, "min_count {min_count} is more than the window's {cells} cells");

    let mut source = source_for(input.dtype, filter.nodata);
    let cval = if geometry.crosses(Mode::Constant) { filter.cval } else { Scalar::Int(0) };
    let is_nodata = filter.nodata.is_some_and(|nodata| geometry.crosses(Mode::Constant) && same(nodata, cval));
    source.cval_is_missing = is_nodata || cval.cast::<f64>().is_nan();
    source.omit = filter.nan == Nan::Omit;
    let cval = if source.cval_is_missing { Scalar::Int(0) } else { cval };
    // A NaN that propagates needs no help, because floating-point arithmetic carries it.
    let counted = geometry.crosses(Mode::Shrink)
        || source.has_nodata
        || source.cval_is_missing
        || (source.omit && input.dtype.is_float());

    let weights = || steps.iter().flat_map(|step| step.weights.iter().flatten().copied());
    let accumulator = match cval.whole() {
        Some(cval) if !input.dtype.is_float() && weights().next().is_none() => exact(input.dtype, cval, cells, counted),
        // A count above 2^24 is not exact in f32.
        _ if [input.dtype, output.dtype].map(float_for) == [DType::F32; 2]
            && cells <= 1 << 24
            && weights().chain([cval.cast()]).all(survives_f32) =>
        {
            Accumulator::F32
        }
        _ => Accumulator::F64,
    };
    source.cval = accumulator.bits(cval);

    let mut sink = sink_for(output.dtype, filter.nodata)?;
    sink.mean = mean;
    sink.cells = accumulator.bits(cells.into());
    sink.reciprocal = accumulator.reciprocal(cells);
    sink.min_count = accumulator.bits(min_count.into());
    let formula = Formula { accumulator, counted };
    let cval_fits = cval.as_cell(input.dtype).is_some();
    Ok(FilterJob { axes: geometry.axes(input, output), steps, formula, source, sink, cval_fits })
}

fn same(a: Scalar, b: Scalar) -> bool {
    a.whole().zip(b.whole()).map_or(a == b, |(a, b)| a == b)
}

/// Whether f32 holds the number to its full precision. If not, a tiny weight would count as none.
fn survives_f32(value: f64) -> bool {
    (value as f32).is_normal() || f64::from(value as f32) == value
}

/// The narrowest integer that no sum of `cells` values can overflow.
fn exact(input: DType, cval: i128, cells: u64, counted: bool) -> Accumulator {
    match range(input).end().max(&-range(input).start()).max(&cval.abs()) * i128::from(cells) {
        largest if largest <= i32::MAX.into() && !counted => Accumulator::I32,
        largest if largest <= i64::MAX.into() => Accumulator::I64,
        _ => Accumulator::I128,
    }
}

/// A box is taken one axis at a time, the last first, however the array lies in memory.
fn steps(kind: &Kind, geometry: &Geometry) -> Result<Vec<Step>> {
    let step = |axis: usize, weights| Step { axis, size: geometry.sizes[axis], weights };
    let first = geometry.window_axes[0];
    Ok(match kind {
        Kind::Sum(_) | Kind::Mean(_) => {
            let axes = (0..geometry.sizes.len()).rev().filter(|&axis| geometry.sizes[axis] > 1);
            Some(axes.map(|axis| step(axis, None)).collect::<Vec<_>>())
                .filter(|steps| !steps.is_empty())
                .unwrap_or_else(|| vec![step(first, None)])
        }
        Kind::Correlate(weights) => vec![step(first, Some(finite(weights)?.to_vec()))],
        Kind::Convolve(weights) => vec![step(first, Some(finite(weights)?.iter().rev().copied().collect()))],
    })
}

fn finite(weights: &Weights) -> Result<&[f64]> {
    ensure!(weights.shape.len() == 1, "the weights have {} axes; the limit is 1", weights.shape.len());
    for (index, weight) in weights.values.iter().enumerate() {
        ensure!(weight.is_finite(), "weight {index} is {weight}; weights must be finite");
    }
    Ok(&weights.values)
}
