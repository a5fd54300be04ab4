//! The steps of a chain, as the package describes them.

use crate::lent;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use rustencil::{Align, Chain, ChainOperand, Filter, Mode, Nan, Scalar, Weights, Window};

#[derive(Clone, Copy, FromPyObject)]
pub enum Number {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

impl From<Number> for Scalar {
    fn from(number: Number) -> Self {
        match number {
            Number::Signed(value) => value.into(),
            Number::Unsigned(value) => value.into(),
            Number::Float(value) => value.into(),
        }
    }
}

/// The fields of `_steps.Request`.
#[derive(FromPyObject)]
pub struct Request {
    kind: String,
    axes: Vec<isize>,
    modes: Vec<String>,
    cval: Number,
    origins: Vec<isize>,
    sizes: Vec<usize>,
    /// The bytes of f64 numbers.
    cells: PyBackedBytes,
    number: f64,
    sigmas: Vec<f64>,
    orders: Vec<u32>,
    nan: String,
    min_count: Option<u64>,
    is_trailing: bool,
}

/// The fields of `_steps.Step`.
#[derive(FromPyObject)]
pub struct Step {
    kind: String,
    inputs: Vec<usize>,
    numbers: Vec<Number>,
    request: Option<Request>,
    dtype: Option<(char, usize)>,
}

fn unknown(word: &str) -> PyErr {
    PyValueError::new_err(format!("{word:?} is not known"))
}

impl Request {
    pub fn filter(&self) -> PyResult<Filter> {
        let &Self { ref sizes, number, ref sigmas, ref orders, .. } = self;
        let weights = || Weights::new(Vec::from_iter(self.cells()), sizes);
        let window = || match self.cells.is_empty() {
            true => Window::from(&sizes[..]),
            false => Window::mask(Vec::from_iter(self.cells().map(|cell| cell != 0.0)), sizes),
        };
        let radii = || Vec::from_iter(sizes.iter().map(|size| size / 2));
        let filter = match &*self.kind {
            "min" => Filter::min(window()),
            "max" => Filter::max(window()),
            "raised_min" => Filter::raised_extreme(weights(), true),
            "raised_max" => Filter::raised_extreme(weights(), false),
            "median" => Filter::median(window()),
            "percentile" => Filter::percentile(window(), number),
            "open" => Filter::open(window()),
            "close" => Filter::close(window()),
            "tophat" => Filter::tophat(window()),
            "black_tophat" => Filter::black_tophat(window()),
            "gradient" => Filter::morphological_gradient(window()),
            "sum" => Filter::sum(window()),
            "mean" => Filter::mean(window()),
            "var" => Filter::var(window(), number as u64),
            "std" => Filter::std(window(), number as u64),
            "correlate" => Filter::correlate(weights()),
            "convolve" => Filter::convolve(weights()),
            "gaussian" => Filter::gaussian_derivative(&sigmas[..], &orders[..]).radius(radii()),
            "unsharp" => Filter::unsharp_mask(&sigmas[..], number).radius(radii()),
            "savgol" => Filter::savgol_derivative(&sizes[..], number as u32, &orders[..]),
            "sobel" => Filter::sobel(number as isize),
            "prewitt" => Filter::prewitt(number as isize),
            "laplace" => Filter::laplace(),
            other => return Err(unknown(other)),
        };
        let mode =
            |name: &String| Mode::ALL.iter().copied().find(|mode| mode.name() == name).ok_or_else(|| unknown(name));
        let modes = self.modes.iter().map(mode).collect::<PyResult<Vec<_>>>()?;
        let nan = match &*self.nan {
            "propagate" => Nan::Propagate,
            "omit" => Nan::Omit,
            "keep" => Nan::Keep,
            other => return Err(unknown(other)),
        };
        let align = if self.is_trailing { Align::Trailing } else { Align::Center };
        let filter = self.min_count.into_iter().fold(filter, Filter::min_count).nan(nan).align(align);
        Ok(filter.axes(&self.axes[..]).mode(modes).cval(self.cval).origin(&self.origins[..]))
    }

    fn keeps_masks(&self) -> bool {
        let picks = ["min", "max", "median", "percentile", "open", "close", "tophat", "black_tophat", "gradient"];
        let uses = |mode: Mode| self.modes.iter().any(|name| name == mode.name());
        // The median of an even number of cells can be a half, and a window that has too few gives NaN.
        let can_lack_cells = uses(Mode::Shrink) || self.min_count.is_some();
        let is_halved = self.kind == "median" && self.cell_count().is_multiple_of(2);
        picks.contains(&&*self.kind) && !can_lack_cells && !is_halved && (is_bit(self.cval) || !uses(Mode::Constant))
    }

    fn cells(&self) -> impl Iterator<Item = f64> {
        self.cells.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes))
    }

    /// Only its parity is right for a box too large to count.
    fn cell_count(&self) -> usize {
        match self.cells.is_empty() {
            true => self.sizes.iter().fold(1, |count, &size| count.wrapping_mul(size)),
            false => self.cells().filter(|&cell| cell != 0.0).count(),
        }
    }
}

fn is_bit(number: Number) -> bool {
    [0.into(), 1.into(), 0.0.into(), 1.0.into()].contains(&Scalar::from(number))
}

/// For each step, whether it makes only 0 and 1. `of_bools` says that the inputs hold only those.
fn masks(steps: &[Step], of_bools: bool) -> Vec<bool> {
    let mut masks: Vec<bool> = Vec::new();
    for step in steps {
        let of_masks = step.inputs.iter().all(|&at| masks.get(at) == Some(&true));
        masks.push(match (&*step.kind, &step.request) {
            (_, Some(request)) => of_masks && request.keeps_masks(),
            ("input", _) => of_bools,
            ("threshold", _) => true,
            ("minimum" | "maximum" | "saturating_sub", _) => of_masks && step.numbers.iter().copied().all(is_bit),
            _ => false,
        });
    }
    masks
}

/// Whether the last step makes only 0 and 1.
pub fn gives_mask(steps: &[Step], of_bools: bool) -> bool {
    masks(steps, of_bools).last() == Some(&true)
}

/// Each step uses earlier ones, and the last is the result. `of_bools` promises that every cell of each input is 0 or 1.
pub fn chain(steps: &[Step], of_bools: bool) -> PyResult<Chain> {
    let mut results: Vec<Chain> = Vec::new();
    for (step, is_mask) in steps.iter().zip(masks(steps, of_bools)) {
        let incomplete = || PyValueError::new_err(format!("the step {:?} lacks an operand", step.kind));
        let input = |index: usize| step.inputs.get(index).and_then(|&at| results.get(at)).ok_or_else(incomplete);
        let number = |index: usize| step.numbers.get(index).map(|&number| Scalar::from(number)).ok_or_else(incomplete);
        let right = || input(1).map(ChainOperand::from).or_else(|_| number(0).map(ChainOperand::from));
        let result = match (&*step.kind, &step.request) {
            (_, Some(request)) => input(0)?.then(request.filter()?.of_mask(of_bools && is_mask)),
            ("input", _) if let [Number::Signed(index @ 0..)] = step.numbers[..] => Chain::input(index as usize),
            ("astype", _) => input(0)?.clone(),
            ("nodata", _) => input(0)?.nodata(number(0)?),
            ("threshold", _) => input(0)?.then(Filter::threshold(number(0)?)),
            ("add", _) => input(0)? + right()?,
            ("sub", _) => input(0)? - right()?,
            ("mul", _) => input(0)? * right()?,
            ("div", _) => input(0)? / right()?,
            ("saturating_sub", _) => input(0)?.saturating_sub(right()?),
            ("minimum", _) => input(0)?.minimum(right()?),
            ("maximum", _) => input(0)?.maximum(right()?),
            ("hypot", _) => input(0)?.hypot(right()?),
            ("abs", _) => input(0)?.abs(),
            ("sqrt", _) => input(0)?.sqrt(),
            ("clip", _) => input(0)?.clip(number(0)?, number(1)?),
            (other, _) => return Err(unknown(other)),
        };
        results.push(match step.dtype {
            Some((kind, bits)) => result.dtype(lent::dtype(kind, bits)?),
            None => result,
        });
    }
    results.pop().ok_or_else(|| PyValueError::new_err("a chain has at least one step"))
}
