//! Chooses a filter's arithmetic: the fold, the accumulator, and how missing cells are tracked.

use super::balance::balance;
use super::stencil::Stencil;
use super::{Filter, Kind, Nan, Statistic, geometry::Geometry, method};
use crate::array::Layout;
use crate::error::ensure;
use crate::plan::{Accumulator, FilterJob, FoldKind, Formula, Method, sink_for, source_for};
use crate::scalar::{float_for, range};
use crate::{DType, Mode, Result, Scalar};
use rustencil_gpu::formula::{Quotient, largest_quick_mean};

pub(super) fn job(filter: &Filter, geometry: Geometry, input: &Layout, output: &Layout) -> Result<FilterJob> {
    let (kind, dtype) = (&filter.kind, input.dtype);
    let (mut method, cells) = method::choose(kind, &geometry)?;
    let statistic = if let Kind::Window(statistic, _) = kind { Some(*statistic) } else { None };
    // A sum of no cells is 0, but nothing else is defined for them.
    let sums = statistic == Some(Statistic::Sum) || matches!(kind, Kind::Correlate(_)) || kind.is_derivative();
    let min_count = filter.min_count.unwrap_or(cells.min(1)).max((!sums).into());
    ensure!(min_count <= cells, "min_count {min_count} is more than the window's {cells} cells");

    let mut source = source_for(dtype, filter.nodata);
    let (constant, shrinks) = (geometry.crosses(Mode::Constant), geometry.crosses(Mode::Shrink));
    let is_nodata = filter.nodata.is_some_and(|nodata| nodata.is_same(filter.cval));
    source.cval_is_missing = constant && (is_nodata || filter.cval.cast::<f64>().is_nan());
    source.omit = filter.nan == Nan::Omit;
    source.reverse = matches!(kind, Kind::Window(Statistic::Min, _) | Kind::Raised(Statistic::Min, _));
    let cval = if constant && !source.cval_is_missing { filter.cval } else { Scalar::Int(0) };
    // Rounding keeps the order, so an edge that is only compared can be rounded first, and integers stay exact.
    let picks = matches!(statistic, Some(Statistic::Min | Statistic::Max | Statistic::Percentile(_)));
    let cval = match cval {
        Scalar::Float(value) if picks && !output.dtype.is_float() => Scalar::Float(value.round_ties_even()),
        _ => cval,
    };
    ensure!(
        !((kind.is_derivative() || matches!(kind, Kind::Raised(..))) && (shrinks || source.omit)),
        "{} cannot leave cells out, so it refuses {}",
        match kind {
            Kind::Savgol { .. } => "savgol",
            Kind::Raised(..) => "a structure that is not flat",
            _ => "a derivative",
        },
        if shrinks {
            "mode shrink, which is also the default for a trailing window; choose a mode such as nearest or valid"
        } else {
            "nan omit and keep"
        }
    );
    // A NaN that propagates needs no help, because floating-point arithmetic carries it.
    let gaps = shrinks || source.has_nodata || source.cval_is_missing || (source.omit && dtype.is_float());

    let ranks = matches!(method, Method::Rank(..));
    let (fold, counted) = match (kind, statistic) {
        (_, Some(Statistic::Variance(..))) => (FoldKind::Spread, false),
        (Kind::Threshold(_), _) | (_, Some(Statistic::Min | Statistic::Max)) => (FoldKind::Max, gaps && min_count > 1),
        (Kind::Raised(..), _) => (FoldKind::Raised, false),
        _ if ranks => (FoldKind::Max, false),
        (Kind::Gaussian { .. }, _) if gaps && !kind.is_derivative() => (FoldKind::Normalised, min_count > 1),
        _ => (FoldKind::Sum, gaps),
    };
    let lists = match (kind, &geometry.stencil) {
        (Kind::Raised(_, heights), _) => vec![&heights.values],
        (_, Stencil::Box) => Vec::new(),
        (_, Stencil::Separable(lists)) => lists.iter().flatten().collect(),
        (_, Stencil::Dense(weights)) => vec![weights],
    };
    let exact =
        !dtype.is_float() && (fold == FoldKind::Max || matches!(statistic, Some(Statistic::Sum | Statistic::Mean)));
    let plain_extreme = !gaps && matches!(statistic, Some(Statistic::Min | Statistic::Max));
    let accumulator = match (fold, cval.whole().filter(|_| exact)) {
        (FoldKind::Spread, _) => Accumulator::F64,
        (FoldKind::Max, Some(_)) if counted => Accumulator::I128,
        (FoldKind::Max, None) if counted => Accumulator::F64,
        (FoldKind::Max, Some(cval)) if dtype == DType::I32 && plain_extreme && i32::try_from(cval).is_ok() => {
            Accumulator::I32
        }
        // Keys need room for their two marks, and a median for sums of two.
        (FoldKind::Max, Some(cval)) => integer(largest(dtype, cval), 4, |_| true),
        (_, Some(cval)) => integer(largest(dtype, cval), cells, |bytes| {
            // A count needs room for its mark, and a mean is rounded by way of a float of as many bytes.
            (!counted || cells < 1 << (4 * bytes - 1)) && largest(dtype, cval) <= largest_quick_mean(bytes)
        }),
        // A count above 2^24 is not exact in f32.
        _ if [dtype, output.dtype].map(float_for) == [DType::F32; 2]
            && cells <= 1 << 24
            && lists.into_iter().flatten().copied().chain([cval.cast()]).all(survives_f32) =>
        {
            Accumulator::F32
        }
        _ => Accumulator::F64,
    };
    source.cval = accumulator.bits(cval);
    if let (Kind::Gaussian { .. }, Method::Steps(steps), false) = (kind, &mut method, kind.is_derivative()) {
        let balance = if accumulator == Accumulator::F32 { balance::<f32> } else { balance::<f64> };
        steps.iter_mut().flat_map(|step| &mut step.weights).try_for_each(|weights| balance(weights))?;
    }

    let threshold = matches!(kind, Kind::Threshold(_));
    let mut sink = sink_for(output.dtype, filter.nodata.filter(|_| !threshold))?;
    sink.derived = threshold || matches!(statistic, Some(Statistic::Mean | Statistic::Variance(_, true)));
    (sink.reverse, sink.marks) = (source.reverse, gaps && fold == FoldKind::Max);
    if exact && statistic == Some(Statistic::Mean) && output.dtype.is_float() {
        let sums_fit = cval.whole().is_some_and(|cval| largest(dtype, cval).saturating_mul(cells.into()) <= 1 << 24);
        sink.quotient = if sums_fit && output.dtype == DType::F32 { Quotient::F32 } else { Quotient::F64 };
    }
    sink.cells = accumulator.bits(cells.into());
    sink.reciprocal = accumulator.reciprocal(cells);
    sink.min_count = accumulator.bits(min_count.into());
    sink.parameter = accumulator.bits(match *kind {
        Kind::Window(Statistic::Variance(ddof, _), _) => {
            ensure!(ddof < cells, "ddof is {ddof}; it must be less than the window's {cells} cells");
            ddof.into()
        }
        Kind::Threshold(above) => comparable(above, dtype)?,
        _ => 0.into(),
    });
    // An f64 accumulator sees `cval` in full, which an f32 cell may not hold.
    let rounds =
        dtype == DType::F32 && accumulator == Accumulator::F64 && f64::from(cval.cast::<f32>()) != cval.cast::<f64>();
    let cval_is_cell = cval.as_cell(dtype).is_some() && !rounds;
    let formula = Formula { fold, accumulator, counted };
    Ok(FilterJob {
        axes: geometry.axes(input, output),
        sizes: geometry.sizes,
        method,
        formula,
        source,
        sink,
        cval_is_cell,
        is_mask: filter.is_mask && matches!(cval.whole(), Some(0 | 1)),
    })
}

/// Whether f32 holds the number to its full precision. If not, a tiny weight would count as none.
fn survives_f32(value: f64) -> bool {
    (value as f32).is_normal() || value.is_nan() || f64::from(value as f32) == value
}

/// The greatest magnitude of a cell.
fn largest(input: DType, cval: i128) -> i128 {
    *range(input).end().max(&-range(input).start()).max(&cval.abs())
}

/// The narrowest integer that no sum of `cells` values can overflow, and whose size in bytes `suits`.
fn integer(largest: i128, cells: u64, suits: impl Fn(usize) -> bool) -> Accumulator {
    match largest * i128::from(cells) {
        sum if sum <= i32::MAX.into() && suits(4) => Accumulator::I32,
        sum if sum <= i64::MAX.into() && suits(8) => Accumulator::I64,
        _ => Accumulator::I128,
    }
}

/// A threshold that the accumulator holds, and that parts the cells as `above` does. As in NumPy, f32 cells meet it as
/// an f32.
fn comparable(above: Scalar, dtype: DType) -> Result<Scalar> {
    ensure!(!above.cast::<f64>().is_nan(), "the threshold is NaN; it must be a number");
    let whole = if let Scalar::Int(whole) = above { whole } else { above.cast::<f64>().floor() as i128 };
    Ok(match dtype {
        // A finite threshold stays below infinity.
        DType::F32 if above.cast::<f64>().is_finite() => above.cast::<f32>().min(f32::MAX).into(),
        DType::F32 | DType::F64 => above,
        _ => Scalar::Int(whole.clamp(range(dtype).start() - 1, *range(dtype).end())),
    })
}
