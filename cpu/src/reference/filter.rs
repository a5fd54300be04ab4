//! The reference for window filters: visit every cell of every window.

use super::statistic::{compare, exactly, median, variance};
use super::window::{Tap, Window};
use super::{Expected, Grid, Reference, index_of, is_missing, is_narrow, real, tiny, whole, wide::WideSum};
use crate::filter::{Kind, Morphology, Statistic};
use crate::{DType, Filter, Mode, Nan, Scalar};
use std::sync::Arc;

/// The right result of a filter on a whole array.
pub struct FilterReference<'a> {
    filter: Filter,
    input: Grid<'a>,
    window: Window,
    /// What a top-hat takes its opening from.
    minuend: Option<Grid<'a>>,
}

/// Walks an index back into `0..len`, one reflection or turn at a time.
fn inside(mut index: i64, len: i64, mode: Mode) -> Option<usize> {
    while !(0..len).contains(&index) {
        index = match mode {
            Mode::Nearest => index.clamp(0, len - 1),
            Mode::Wrap => index - index.signum() * len,
            Mode::Reflect if index < 0 => -1 - index,
            Mode::Reflect => 2 * len - 1 - index,
            Mode::Mirror if len == 1 => 0,
            Mode::Mirror if index < 0 => -index,
            Mode::Mirror => 2 * len - 2 - index,
            _ => return None,
        };
    }
    Some(index as usize)
}

impl<'a> FilterReference<'a> {
    /// The filter's part, if it has one, is ignored.
    pub fn new(filter: &Filter, input: Grid<'a>) -> Self {
        let Kind::Morphology(morphology @ (Morphology::Open | Morphology::Close | Morphology::Tophat), window) =
            &filter.kind
        else {
            return Self {
                filter: filter.clone(),
                window: Window::new(filter, input.shape.len()),
                input,
                minuend: None,
            };
        };
        let step = |max: bool| {
            let kind = Kind::Window(if max { Statistic::Max } else { Statistic::Min }, window.clone());
            Filter { kind, reversed: max, ..filter.clone() }
        };
        let closes = *morphology == Morphology::Close;
        // What f64 holds exactly is not rounded between the steps.
        let dtype = if input.dtype.is_float() || input.dtype.bytes() == 8 { input.dtype } else { DType::F64 };
        let first = FilterReference::new(&step(closes).dtype(dtype), input.clone());
        let between =
            Grid { cell: Arc::new(move |at| first.stored(&index_of(at, &first.input.shape))), dtype, ..input.clone() };
        let second = Self::new(&step(!closes).dtype(filter.dtype.unwrap_or(input.dtype)), between);
        Self { minuend: (*morphology == Morphology::Tophat).then_some(input), ..second }
    }

    /// A minimum or maximum, as the array between two steps holds it.
    fn stored(&self, index: &[usize]) -> Scalar {
        let Some(cells) = self.cells(index) else {
            return f64::NAN.into();
        };
        let ((low, high), cell) = (super::limits(self.input.dtype), self.extreme(&cells));
        match self.input.dtype {
            DType::F32 => (real(cell) as f32).into(),
            dtype if dtype == DType::F64 || dtype.bytes() <= 4 => real(cell).into(),
            _ => Scalar::Int(whole(cell).unwrap_or(real(cell).round_ties_even() as i128).clamp(low, high)),
        }
    }

    fn extreme(&self, cells: &[(Scalar, &Tap)]) -> Scalar {
        let sign = |order: std::cmp::Ordering| {
            if let Kind::Window(Statistic::Min, _) = self.filter.kind { order.reverse() } else { order }
        };
        cells
            .iter()
            .map(|cell| cell.0)
            .max_by(|&a, &b| sign(compare(a, b)))
            .expect("a window that has a result has a cell")
    }

    /// The cell at these offsets from an output, unless it is left out, and whether it is missing.
    fn neighbour(&self, index: &[usize], offsets: &[i64]) -> Option<(Scalar, bool)> {
        let (mut at, mut constant) = ([0; 8], false);
        at[..index.len()].copy_from_slice(index);
        for (&(axis, mode), offset) in self.window.axes.iter().zip(offsets) {
            match inside(index[axis] as i64 + offset, self.input.shape[axis] as i64, mode) {
                Some(found) => at[axis] = found,
                None if mode == Mode::Constant => constant = true,
                None => return None,
            }
        }
        let (cell, dtype) = if constant {
            (self.filter.cval, DType::F64)
        } else {
            (self.input.at(&at[..index.len()]), self.input.dtype)
        };
        Some((
            if self.is_exact() { cell } else { Scalar::Float(real(cell)) },
            is_missing(cell, dtype, self.filter.nodata),
        ))
    }

    /// Whether the cells are integers, and stay so.
    fn is_exact(&self) -> bool {
        let constant =
            self.window.axes.iter().zip(&self.window.sizes).any(|(axis, &size)| axis.1 == Mode::Constant && size > 1);
        let picks =
            matches!(self.filter.kind, Kind::Window(Statistic::Min | Statistic::Max | Statistic::Percentile(_), _));
        let stays_whole = picks && (self.minuend.is_some() || !self.dtype().is_float());
        !self.input.dtype.is_float()
            && (!constant || stays_whole || whole(self.filter.cval).is_some() || real(self.filter.cval).is_nan())
    }

    /// The cells of one window, or `None` if a missing cell spoils it or too few are left.
    fn cells(&self, index: &[usize]) -> Option<Vec<(Scalar, &Tap)>> {
        let mut cells = Vec::new();
        for tap in &self.window.taps {
            match self.neighbour(index, &tap.offsets) {
                Some((_, true)) if self.filter.nan == Nan::Propagate => return None,
                Some((cell, false)) => cells.push((cell, tap)),
                _ => {}
            }
        }
        let sums =
            matches!(self.filter.kind, Kind::Window(Statistic::Sum, _) | Kind::Correlate(_)) || self.is_derivative();
        let least =
            self.filter.min_count.map_or(self.window.taps.len().min(1), |count| count as usize).max((!sums).into());
        (cells.len() >= least).then_some(cells)
    }

    fn is_derivative(&self) -> bool {
        match &self.filter.kind {
            Kind::Gaussian { order, .. } => order.0.iter().sum::<u32>() > 0,
            kind => matches!(kind, Kind::Slope(..) | Kind::Laplace),
        }
    }

    /// The most roundings between a cell and a result, as `docs/operations.md` derives.
    fn roundings(&self) -> f64 {
        let (sizes, taps) = (&self.window.sizes, self.window.taps.len());
        let along = |&size: &usize| size.min(128 + 18 * (size.ilog(17) as usize + 1));
        let most: usize = match self.filter.kind {
            Kind::Gaussian { .. } => 2 * sizes.iter().map(|size| size + 8).sum::<usize>(),
            Kind::Window(..) if taps == sizes.iter().product::<usize>() => sizes.iter().map(along).sum(),
            _ => taps,
        };
        (most + 4) as f64
    }

    /// The relative error of one rounding.
    fn unit(&self) -> f64 {
        if is_narrow(self.input.dtype) && is_narrow(self.dtype()) {
            f64::from(f32::EPSILON) / 2.0
        } else {
            f64::EPSILON / 2.0
        }
    }

    fn weighted_sum(&self, cells: &[(Scalar, &Tap)], divisor: f64) -> Expected {
        let mut sum = WideSum::default();
        cells.iter().for_each(|&(cell, tap)| sum.add_product(tap.weight, cell));
        let magnitude: f64 = cells.iter().map(|&(cell, tap)| tap.scale * real(cell).abs()).sum();
        let per_rounding = self.unit() * magnitude / divisor + tiny(self.unit()) / divisor.min(1.0);
        Expected::Near(sum.value() / divisor, self.roundings() * per_rounding)
    }

    fn statistic(&self, statistic: Statistic, index: &[usize], cells: &[(Scalar, &Tap)]) -> Expected {
        let mut values: Vec<Scalar> = cells.iter().map(|cell| cell.0).collect();
        let (count, unit) = (values.len(), self.unit());
        if matches!(statistic, Statistic::Median | Statistic::Outliers(_) | Statistic::Percentile(_)) {
            values.sort_by(|&a, &b| compare(a, b));
        }
        match statistic {
            Statistic::Sum | Statistic::Mean => {
                let divisor = if statistic == Statistic::Mean { count } else { 1 };
                match self.is_exact() {
                    true => Expected::Ratio(values.into_iter().filter_map(whole).sum(), divisor as i128),
                    false => self.weighted_sum(cells, divisor as f64),
                }
            }
            Statistic::Variance(ddof, root) => variance(&values, ddof, root, self.roundings()),
            Statistic::Percentile(q) => {
                let place = count as f64 * (if q < 0.0 { q + 100.0 } else { q }) / 100.0;
                exactly(values[(place as usize).min(count - 1)], unit)
            }
            Statistic::Median => median(&values, unit).0,
            Statistic::Outliers(tolerance) => {
                let (expected, value) = median(&values, unit);
                let distance = |own: Scalar| match (expected, own) {
                    (Expected::Ratio(twice, 2), Scalar::Int(own)) => (2 * own - twice) as f64 / 2.0,
                    _ => real(own) - value,
                };
                match self.neighbour(index, &self.window.centre) {
                    Some((own, false)) if distance(own).abs() <= tolerance => exactly(own, unit),
                    _ => expected,
                }
            }
            _ => exactly(self.extreme(cells), unit),
        }
    }

    /// The cell, its height and their sum are each rounded once.
    fn raised(&self, is_min: bool, cells: &[(Scalar, &Tap)]) -> Expected {
        let sign = if is_min { -1.0 } else { 1.0 };
        let greatest =
            cells.iter().map(|&(cell, tap)| sign * real(cell) + tap.height).fold(f64::NEG_INFINITY, f64::max);
        let highest = cells.iter().map(|cell| cell.1.height.abs()).fold(0.0, f64::max);
        Expected::Near(sign * greatest, 3.0 * self.unit() * (greatest.abs() + highest))
    }

    fn tophat(&self, minuend: &Grid, index: &[usize]) -> Expected {
        let cells = [minuend.at(index), self.stored(index)];
        let in_f32 = minuend.dtype == DType::F32 && is_narrow(self.dtype());
        let in_integers = !self.dtype().is_float()
            && !([minuend.dtype, self.dtype()].contains(&DType::U64)
                && (minuend.dtype.is_signed() || self.dtype().is_signed()));
        match cells {
            _ if cells.iter().any(|&cell| is_missing(cell, minuend.dtype, self.filter.nodata)) => Expected::Missing,
            [Scalar::Int(cell), Scalar::Int(opened)] if in_integers => Expected::Ratio(cell - opened, 1),
            [cell, opened] if in_f32 => Expected::Near((real(cell) as f32 - real(opened) as f32).into(), 0.0),
            [cell, opened] => Expected::Near(real(cell) - real(opened), 0.0),
        }
    }
}

impl Reference for FilterReference<'_> {
    fn shape(&self) -> Vec<usize> {
        let mut shape = self.input.shape.clone();
        for (&(axis, mode), size) in self.window.axes.iter().zip(&self.window.sizes) {
            shape[axis] = if mode == Mode::Valid { (shape[axis] + 1).saturating_sub(*size) } else { shape[axis] };
        }
        shape
    }

    fn dtype(&self) -> DType {
        let (input, float) = (self.input.dtype, if is_narrow(self.input.dtype) { DType::F32 } else { DType::F64 });
        self.filter.dtype.unwrap_or(match self.filter.kind {
            Kind::Threshold(_) => DType::U8,
            Kind::Window(Statistic::Sum, _) if !input.is_float() => {
                if input.is_signed() {
                    DType::I64
                } else {
                    DType::U64
                }
            }
            Kind::Window(Statistic::Variance(..), _) | Kind::Raised(..) | Kind::Correlate(_) => float,
            _ if self.is_derivative() => float,
            _ => input,
        })
    }

    fn nodata(&self) -> Option<Scalar> {
        self.filter.nodata
    }

    fn cell(&self, index: &[usize]) -> Expected {
        if let Some(minuend) = &self.minuend {
            return self.tophat(minuend, index);
        }
        match (&self.filter.kind, self.cells(index)) {
            (&Kind::Threshold(above), cells) => {
                let above = if self.input.dtype == DType::F32 { (real(above) as f32).into() } else { above };
                Expected::Ratio(cells.is_some_and(|cells| compare(cells[0].0, above).is_gt()).into(), 1)
            }
            (_, None) => Expected::Missing,
            (&Kind::Window(statistic, _), Some(cells)) => self.statistic(statistic, index, &cells),
            (&Kind::Raised(statistic, _), Some(cells)) => self.raised(statistic == Statistic::Min, &cells),
            (Kind::Gaussian { .. }, Some(cells)) if !self.is_derivative() => {
                let mut weights = WideSum::default();
                cells.iter().for_each(|cell| weights.add_product(cell.1.weight, 1.into()));
                self.weighted_sum(&cells, weights.value())
            }
            (_, Some(cells)) => self.weighted_sum(&cells, 1.0),
        }
    }
}
