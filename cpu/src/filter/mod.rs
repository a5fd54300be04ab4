//! Window filters: the request. The modules beside this one check it and turn it into a job.

mod balance;
mod geometry;
mod kinds;
mod limit;
mod method;
mod numerics;
mod options;
mod rule;
mod savgol;
mod stencil;

pub(crate) use kinds::{Combination, Kind, Morphology, Statistic};
pub(crate) use limit::check_window;
pub(crate) use options::Outline;
pub use options::{Align, Nan, Part, PerAxis, Weights, Window};

use crate::array::Layout;
use crate::plan::{Job, check_output};
use crate::{DType, Mode, Result, Scalar, View};
use geometry::Geometry;
use rustencil_gpu::layout::Axis;

/// An operation in which each output depends on a window of the input. Geometry follows `scipy.ndimage`.
///
/// Options are checked when the filter meets an array, so building one never fails.
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// let readings = Device::auto().upload(&[1.0, 2.0, f64::NAN, 4.0], &[4])?;
/// let smooth = Filter::mean(3).mode(Mode::Shrink).nan(Nan::Omit).apply(&readings)?;
/// assert_eq!(smooth.to_vec::<f64>()?, [1.5, 1.5, 3.0, 4.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Filter {
    pub(crate) kind: Kind,
    pub(crate) axes: Option<Vec<isize>>,
    pub(crate) mode: Option<PerAxis<Mode>>,
    pub(crate) cval: Scalar,
    pub(crate) origin: PerAxis<isize>,
    pub(crate) align: Align,
    pub(crate) nan: Nan,
    pub(crate) min_count: Option<u64>,
    pub(crate) dtype: Option<DType>,
    pub(crate) nodata: Option<Scalar>,
    pub(crate) part: Option<Part>,
    pub(crate) radius: Option<PerAxis<usize>>,
    /// The window is reversed along every axis, as in a convolution.
    pub(crate) reversed: bool,
    pub(crate) is_mask: bool,
}

impl Filter {
    pub(crate) fn new(kind: Kind) -> Self {
        Self {
            kind,
            axes: None,
            mode: None,
            cval: Scalar::Int(0),
            origin: 0.into(),
            align: Align::default(),
            nan: Nan::default(),
            min_count: None,
            dtype: None,
            nodata: None,
            part: None,
            radius: None,
            reversed: false,
            is_mask: false,
        }
    }

    /// The axes that the window spans; the others are batches. Negative ones count from the end. Weights, ranks and
    /// windows that are not boxes span at most three.
    ///
    /// The default is all of them. Lists in other options pair with these as they are written.
    pub fn axes(mut self, axes: impl Into<PerAxis<isize>>) -> Self {
        self.axes = Some(axes.into().0);
        self
    }

    /// How the axes continue past their ends. The default is [`Mode::Reflect`].
    pub fn mode(mut self, mode: impl Into<PerAxis<Mode>>) -> Self {
        self.mode = Some(mode.into());
        self
    }

    /// The value past a [`Mode::Constant`] edge. The default is 0.
    pub fn cval(mut self, value: impl Into<Scalar>) -> Self {
        self.cval = value.into();
        self
    }

    /// Shifts the window as in SciPy: a positive origin moves it to lower indices, or in `convolve` to higher ones.
    pub fn origin(mut self, origin: impl Into<PerAxis<isize>>) -> Self {
        self.origin = origin.into();
        self
    }

    /// Where the window lies, relative to its output.
    pub fn align(mut self, align: Align) -> Self {
        self.align = align;
        self
    }

    /// What NaN and no-data cells do to their windows.
    pub fn nan(mut self, rule: Nan) -> Self {
        self.nan = rule;
        self
    }

    /// With fewer cells than this left in a window, the result is NaN. The default is 1.
    pub fn min_count(mut self, count: u64) -> Self {
        self.min_count = Some(count);
        self
    }

    /// The result type. Integer results are rounded half to even and saturated, once, at the end.
    pub fn dtype(mut self, dtype: DType) -> Self {
        self.dtype = Some(dtype);
        self
    }

    /// Input cells of this value count as NaN, and NaN becomes this value in an integer result.
    pub fn nodata(mut self, value: impl Into<Scalar>) -> Self {
        self.nodata = Some(value.into());
        self
    }

    /// Promises that every cell is 0 or 1, which lets a GPU hold them as bits. It is for the interfaces that have a type for
    /// bool, and changes with any release.
    #[doc(hidden)]
    pub fn of_mask(mut self, is_mask: bool) -> Self {
        self.is_mask = is_mask;
        self
    }

    /// How many cells a Gaussian reaches on each side. The default is `4 sigma`, rounded. Other filters refuse it.
    pub fn radius(mut self, radius: impl Into<PerAxis<usize>>) -> Self {
        self.radius = Some(radius.into());
        self
    }

    /// Filters one piece of a larger array.
    pub fn part(mut self, part: Part) -> Self {
        self.part = Some(part);
        self
    }

    /// The shape and type of the result.
    pub fn output<'a>(&self, input: impl Into<View<'a>>) -> Result<(Vec<usize>, DType)> {
        let input = input.into();
        let dtype = self.dtype.unwrap_or_else(|| self.kind.default_dtype(input.dtype()));
        Ok((self.output_shape(input.shape())?, dtype))
    }

    pub(crate) fn output_shape(&self, shape: &[usize]) -> Result<Vec<usize>> {
        Ok(Geometry::new(self, shape)?.output_shape())
    }

    /// For each axis of an array, the window's cells, and how many of them come before its output.
    pub(crate) fn windows(&self, shape: &[usize]) -> Result<Vec<(usize, usize)>> {
        let Geometry { sizes, centre, .. } = Geometry::new(self, shape)?;
        Ok(sizes.into_iter().zip(centre).map(|(size, before)| (size as usize, before as usize)).collect())
    }

    /// A Gaussian's sigma for each of the window's axes, which is 0 where the axis is skipped.
    pub(crate) fn sigmas(&self, shape: &[usize]) -> Result<Vec<f64>> {
        let (Kind::Gaussian { sigma, .. } | Kind::Gaussians(_, sigma)) = &self.kind else { return Ok(Vec::new()) };
        let sigmas = stencil::each("sigma", sigma, Geometry::new(self, shape)?.window_axes.len())?;
        Ok(sigmas.into_iter().map(|sigma| if sigma > stencil::LEAST_SIGMA { sigma } else { 0.0 }).collect())
    }

    /// Whether it takes one job from the one type to the other. `chain::composite` spells out the others.
    pub(crate) fn is_simple(&self, input: DType, output: DType) -> bool {
        match &self.kind {
            Kind::Rule(rule) => [input, output] == [rule.traits.dtype; 2] && self.nodata.is_none(),
            Kind::Morphology(..) | Kind::Gaussians(..) => false,
            _ => self.nan != Nan::Keep,
        }
    }

    /// Whether it always makes whole numbers of whole numbers.
    pub(crate) fn is_exact(&self) -> bool {
        let (Kind::Window(_, window) | Kind::Morphology(_, window)) = &self.kind else {
            return matches!(self.kind, Kind::Threshold(_));
        };
        let shrinks =
            self.align == Align::Trailing || self.mode.as_ref().is_some_and(|modes| modes.0.contains(&Mode::Shrink));
        let is_odd = match &window.outline {
            Outline::Mask(cells) => cells.iter().filter(|&&inside| inside).count() % 2 == 1,
            _ => window.sizes.0.iter().all(|size| size % 2 == 1),
        };
        let is_whole = match self.kind {
            Kind::Window(Statistic::Mean | Statistic::Variance(..), _) => false,
            Kind::Window(Statistic::Median | Statistic::Outliers(_), _) => {
                is_odd && !shrinks && self.nan == Nan::Propagate
            }
            _ => true,
        };
        let can_lack_cells = self.min_count > Some(1) || (shrinks && matches!(window.outline, Outline::Mask(_)));
        is_whole && !can_lack_cells && self.cval.whole().is_some()
    }

    /// The filter is simple.
    pub(crate) fn job(&self, input: &Layout, output: &Layout) -> Result<Job> {
        let geometry = Geometry::new(self, input.shape())?;
        check_output(output, &geometry.output_shape(), self.dtype)?;
        self.job_in(geometry, input, output)
    }

    fn job_in(&self, geometry: Geometry, input: &Layout, output: &Layout) -> Result<Job> {
        match &self.kind {
            Kind::Rule(own) => rule::job(self, own, geometry, [input, output]).map(Job::Rule),
            _ => numerics::job(self, geometry, input, output).map(Job::Filter),
        }
    }

    /// Checks a simple filter. It gives the layout of a new output, and each axis with the window's size along it.
    pub(crate) fn check_with_dense_output(&self, input: &Layout, dtype: DType) -> Result<(Layout, Vec<(Axis, i64)>)> {
        let geometry = Geometry::new(self, input.shape())?;
        let output = Layout::dense(&geometry.output_shape(), dtype)?;
        let axes = geometry.axes(input, &output).into_iter().zip(geometry.sizes.clone()).collect();
        self.job_in(geometry, input, &output).map(|_| (output, axes))
    }
}
