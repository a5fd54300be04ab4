//! The reference for window filters: visit every cell of every window.

use super::{Expected, Grid, Reference, index_of, is_missing, is_narrow, real, whole, wide::WideSum};
use crate::filter::Kind;
use crate::{Align, DType, Filter, Mode, Nan, PerAxis, Scalar};

/// The right result of a filter on a whole array.
pub struct FilterReference<'a> {
    filter: &'a Filter,
    input: Grid<'a>,
    /// The window's axes, with their modes.
    axes: Vec<(usize, Mode)>,
    sizes: Vec<usize>,
    /// Each cell of the window: its offsets from the output along those axes, and its weight.
    taps: Vec<(Vec<i64>, f64)>,
}

fn nth<T: Copy>(values: &PerAxis<T>, i: usize) -> T {
    values.0[i % values.0.len()]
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
    pub fn new(filter: &'a Filter, input: Grid<'a>) -> Self {
        let rank = input.shape.len() as isize;
        let trailing = filter.align == Align::Trailing;
        let mode =
            |i| filter.mode.as_ref().map_or(if trailing { Mode::Shrink } else { Mode::Reflect }, |modes| nth(modes, i));
        let given = filter.axes.clone().unwrap_or((0..rank).collect());
        let axes: Vec<_> =
            given.iter().enumerate().map(|(i, axis)| (((axis + rank) % rank) as usize, mode(i))).collect();
        let (sizes, weights) = match &filter.kind {
            Kind::Sum(window) | Kind::Mean(window) => ((0..axes.len()).map(|i| nth(&window.sizes, i)).collect(), None),
            Kind::Correlate(weights) | Kind::Convolve(weights) => (weights.shape.clone(), Some(&weights.values)),
        };
        let offset = |(i, tap): (usize, usize)| {
            let (tap, last) = (tap as i64, sizes[i] as i64 - 1);
            let centre = sizes[i] as i64 / 2 + nth(&filter.origin, i) as i64;
            match (matches!(filter.kind, Kind::Convolve(_)), axes[i].1 == Mode::Valid, trailing) {
                (false, true, _) => tap,
                (false, _, true) => tap - last,
                (false, ..) => tap - centre,
                (true, true, _) => last - tap,
                (true, _, true) => -tap,
                (true, ..) => centre - tap,
            }
        };
        let tap =
            |at| (index_of(at, &sizes).into_iter().enumerate().map(offset).collect(), weights.map_or(1.0, |w| w[at]));
        let taps = (0..sizes.iter().product()).map(tap).filter(|tap| tap.1 != 0.0).collect();
        Self { filter, input, axes, sizes, taps }
    }

    /// The cells of one window with their weights, or `None` if a missing cell spoils it.
    fn window(&self, index: &[usize]) -> Option<Vec<(Scalar, f64)>> {
        let (mut cells, mut at) = (Vec::new(), index.to_vec());
        'taps: for (offsets, weight) in &self.taps {
            let mut constant = false;
            for (&(axis, mode), offset) in self.axes.iter().zip(offsets) {
                match inside(index[axis] as i64 + offset, self.input.shape[axis] as i64, mode) {
                    Some(found) => at[axis] = found,
                    None if mode == Mode::Constant => constant = true,
                    None => continue 'taps,
                }
            }
            let (cell, dtype) =
                if constant { (self.filter.cval, DType::F64) } else { (self.input.at(&at), self.input.dtype) };
            match is_missing(cell, dtype, self.filter.nodata) {
                true if self.filter.nan == Nan::Omit => {}
                true => return None,
                false => cells.push((cell, *weight)),
            }
        }
        Some(cells)
    }

    /// The most roundings between a cell and a result, as `docs/operations.md` derives.
    fn roundings(&self, weighted: bool) -> f64 {
        let along = |&size: &usize| size.min(128 + 18 * (size.ilog(17) as usize + 1));
        (if weighted { self.taps.len() } else { self.sizes.iter().map(along).sum() } + 4) as f64
    }
}

impl Reference for FilterReference<'_> {
    fn shape(&self) -> Vec<usize> {
        let mut shape = self.input.shape.clone();
        for (&(axis, mode), size) in self.axes.iter().zip(&self.sizes) {
            shape[axis] = if mode == Mode::Valid { (shape[axis] + 1).saturating_sub(*size) } else { shape[axis] };
        }
        shape
    }

    fn dtype(&self) -> DType {
        let input = self.input.dtype;
        self.filter.dtype.unwrap_or(match self.filter.kind {
            _ if input.is_float() => input,
            Kind::Mean(_) => input,
            Kind::Sum(_) => {
                if input.is_signed() {
                    DType::I64
                } else {
                    DType::U64
                }
            }
            _ => {
                if is_narrow(input) {
                    DType::F32
                } else {
                    DType::F64
                }
            }
        })
    }

    fn nodata(&self) -> Option<Scalar> {
        self.filter.nodata
    }

    fn cell(&self, index: &[usize]) -> Expected {
        let mean = matches!(self.filter.kind, Kind::Mean(_));
        let weighted = matches!(self.filter.kind, Kind::Correlate(_) | Kind::Convolve(_));
        let least = self.filter.min_count.map_or(self.taps.len().min(1), |count| count as usize).max(mean.into());
        let Some(cells) = self.window(index).filter(|cells| cells.len() >= least) else {
            return Expected::Missing;
        };
        let divisor = if mean { cells.len() } else { 1 };
        let constant = self.axes.iter().any(|axis| axis.1 == Mode::Constant);
        let whole_edges = !constant || whole(self.filter.cval).is_some() || real(self.filter.cval).is_nan();
        if !weighted && !self.input.dtype.is_float() && whole_edges {
            return Expected::Ratio(cells.iter().filter_map(|cell| whole(cell.0)).sum(), divisor as i128);
        }
        let mut sum = WideSum::default();
        cells.iter().for_each(|&(cell, weight)| sum.add_product(weight, cell));
        let (unit, tiny) = match is_narrow(self.input.dtype) && is_narrow(self.dtype()) {
            true => (f64::from(f32::EPSILON) / 2.0, f64::from(f32::from_bits(1))),
            false => (f64::EPSILON / 2.0, f64::from_bits(1)),
        };
        let bound = self.roundings(weighted) * (unit * sum.magnitude / divisor as f64 + tiny);
        Expected::Near(sum.value() / divisor as f64, bound)
    }
}
