//! The filters.

use super::{Filter, Outline, PerAxis, Weights, Window};
use crate::plan::FilterRule;
use crate::scalar::float_for;
use crate::{DType, Scalar};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Window(Statistic, Window),
    /// The greatest of the cells plus their heights, or with `Statistic::Min` the least of the cells less theirs.
    Raised(Statistic, Weights),
    Correlate(Weights),
    Gaussian {
        sigma: PerAxis<f64>,
        order: PerAxis<u32>,
    },
    Savgol {
        size: PerAxis<usize>,
        degree: u32,
        order: PerAxis<u32>,
    },
    /// The difference along an axis, smoothed along the others by 1, this weight and 1.
    Slope(isize, f64),
    Laplace,
    Threshold(Scalar),
    Morphology(Morphology, Window),
    /// With the sigma of its first Gaussian.
    Gaussians(Combination, PerAxis<f64>),
    /// One of the user's own.
    Rule(Arc<FilterRule>),
}

/// What is made of minima and maxima.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Morphology {
    Open,
    Close,
    Tophat,
    BlackTophat,
    Gradient,
}

/// What is made of Gaussians.
#[derive(Clone, Debug)]
pub(crate) enum Combination {
    GradientMagnitude,
    Laplacian,
    /// With the second sigma.
    Difference(PerAxis<f64>),
    /// With its amount.
    Unsharp(f64),
}

/// What is worked out from the cells of a window that has no weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Statistic {
    Sum,
    Mean,
    Min,
    Max,
    /// With its `ddof`, and whether its root is wanted.
    Variance(u64, bool),
    Median,
    /// With its tolerance.
    Outliers(f64),
    Percentile(f64),
}

impl Kind {
    /// Whether its weights have both signs by design. Its result is then a float. In one job, such weights cannot make up
    /// for cells that are left out.
    pub fn is_derivative(&self) -> bool {
        match self {
            Self::Gaussian { order, .. } => order.0.iter().any(|&order| order > 0),
            Self::Gaussians(combination, _) => !matches!(combination, Combination::Unsharp(_)),
            _ => matches!(self, Self::Savgol { .. } | Self::Slope(..) | Self::Laplace),
        }
    }

    /// Whether it needs its window's cells in order.
    pub fn is_rank(&self) -> bool {
        matches!(self, Self::Window(Statistic::Median | Statistic::Outliers(_) | Statistic::Percentile(_), _))
    }

    /// Whether the filter is taken one axis at a time, whatever its sizes.
    pub fn is_separable(&self) -> bool {
        match self {
            _ if self.is_rank() => false,
            Self::Window(_, window) | Self::Morphology(_, window) => window.outline == Outline::Box,
            Self::Gaussian { .. } | Self::Gaussians(..) | Self::Savgol { .. } | Self::Threshold(_) => true,
            Self::Raised(..) | Self::Correlate(_) | Self::Slope(..) | Self::Laplace | Self::Rule(_) => false,
        }
    }

    pub fn default_dtype(&self, input: DType) -> DType {
        match self {
            Self::Threshold(_) => DType::U8,
            Self::Rule(rule) => rule.traits.dtype,
            _ if input.is_float() => input,
            Self::Window(Statistic::Sum, _) => {
                if input.is_signed() {
                    DType::I64
                } else {
                    DType::U64
                }
            }
            Self::Window(Statistic::Variance(..), _) | Self::Raised(..) | Self::Correlate(_) => float_for(input),
            _ if self.is_derivative() => float_for(input),
            _ => input,
        }
    }
}

impl Filter {
    pub(crate) fn statistic(statistic: Statistic, window: impl Into<Window>) -> Self {
        Self::new(Kind::Window(statistic, window.into()))
    }

    /// The sum of each window. Integers are summed exactly, and give 64-bit integers.
    pub fn sum(window: impl Into<Window>) -> Self {
        Self::statistic(Statistic::Sum, window)
    }

    /// The mean of each window, in the input's type.
    pub fn mean(window: impl Into<Window>) -> Self {
        Self::statistic(Statistic::Mean, window)
    }

    /// The least cell of each window.
    pub fn min(window: impl Into<Window>) -> Self {
        Self::statistic(Statistic::Min, window)
    }

    /// The greatest cell of each window.
    pub fn max(window: impl Into<Window>) -> Self {
        Self::statistic(Statistic::Max, window)
    }

    /// The greatest of each window's cells plus their heights, or with `is_min` the least of the cells less theirs. A height
    /// of NaN is outside the window. It is for the interfaces that follow SciPy, and changes with any release.
    #[doc(hidden)]
    pub fn raised_extreme(heights: impl Into<Weights>, is_min: bool) -> Self {
        Self::new(Kind::Raised(if is_min { Statistic::Min } else { Statistic::Max }, heights.into()))
    }

    /// The squared distances from each window's mean, summed and divided by the number of cells less `ddof`.
    pub fn var(window: impl Into<Window>, ddof: u64) -> Self {
        Self::statistic(Statistic::Variance(ddof, false), window)
    }

    /// The root of [`Self::var`].
    pub fn std(window: impl Into<Window>, ddof: u64) -> Self {
        Self::statistic(Statistic::Variance(ddof, true), window)
    }

    /// The median of each window. Of an even number of cells, it is the mean of the middle two.
    pub fn median(window: impl Into<Window>) -> Self {
        Self::statistic(Statistic::Median, window)
    }

    /// Replaces by their median only the cells that are more than `tolerance` from it.
    pub fn median_outliers(window: impl Into<Window>, tolerance: f64) -> Self {
        Self::statistic(Statistic::Outliers(tolerance), window)
    }

    /// The cell that `q` percent of each sorted window come before, as in SciPy. A negative `q` counts from 100.
    pub fn percentile(window: impl Into<Window>, q: f64) -> Self {
        Self::statistic(Statistic::Percentile(q), window)
    }

    /// A minimum and then a maximum, which removes bright details smaller than the window.
    pub fn open(window: impl Into<Window>) -> Self {
        Self::new(Kind::Morphology(Morphology::Open, window.into()))
    }

    /// A maximum and then a minimum, which fills dark details smaller than the window.
    pub fn close(window: impl Into<Window>) -> Self {
        Self::new(Kind::Morphology(Morphology::Close, window.into()))
    }

    /// The input less its [opening](Self::open): the bright details alone.
    pub fn tophat(window: impl Into<Window>) -> Self {
        Self::new(Kind::Morphology(Morphology::Tophat, window.into()))
    }

    /// The [closing](Self::close) less the input: the dark details alone.
    pub fn black_tophat(window: impl Into<Window>) -> Self {
        Self::new(Kind::Morphology(Morphology::BlackTophat, window.into()))
    }

    /// The maximum less the minimum, which outlines objects. As in an opening, the maximum's window is reversed.
    pub fn morphological_gradient(window: impl Into<Window>) -> Self {
        Self::new(Kind::Morphology(Morphology::Gradient, window.into()))
    }

    /// The weighted sum of each window. A zero weight is outside the window. Integers give f32, or f64 above 16 bits.
    pub fn correlate(weights: impl Into<Weights>) -> Self {
        Self::new(Kind::Correlate(weights.into()))
    }

    /// As [`Self::correlate`], with the weights reversed.
    pub fn convolve(weights: impl Into<Weights>) -> Self {
        Self { reversed: true, ..Self::correlate(weights) }
    }

    /// A Gaussian blur that reaches four `sigma`, in the input's type. A `sigma` of 0 skips its axis.
    pub fn gaussian(sigma: impl Into<PerAxis<f64>>) -> Self {
        Self::gaussian_derivative(sigma, 0)
    }

    /// The derivative of [`Self::gaussian`], of the given `order` along each axis.
    pub fn gaussian_derivative(sigma: impl Into<PerAxis<f64>>, order: impl Into<PerAxis<u32>>) -> Self {
        Self::new(Kind::Gaussian { sigma: sigma.into(), order: order.into() })
    }

    /// The length of the gradient of [`Self::gaussian`]. Integers give f32, or f64 above 16 bits.
    pub fn gradient_magnitude(sigma: impl Into<PerAxis<f64>>) -> Self {
        Self::new(Kind::Gaussians(Combination::GradientMagnitude, sigma.into()))
    }

    /// The sum of the second derivatives of [`Self::gaussian`], which is lowest at bright spots of about that size.
    pub fn gaussian_laplace(sigma: impl Into<PerAxis<f64>>) -> Self {
        Self::new(Kind::Gaussians(Combination::Laplacian, sigma.into()))
    }

    /// The blur by `narrow` less that by `wide`, which keeps the details between the two sizes. Integers give floats.
    pub fn difference_of_gaussians(narrow: impl Into<PerAxis<f64>>, wide: impl Into<PerAxis<f64>>) -> Self {
        Self::new(Kind::Gaussians(Combination::Difference(wide.into()), narrow.into()))
    }

    /// The input plus `amount` times its difference from [`Self::gaussian`], which sharpens it. It keeps the input's type.
    pub fn unsharp_mask(sigma: impl Into<PerAxis<f64>>, amount: f64) -> Self {
        Self::new(Kind::Gaussians(Combination::Unsharp(amount), sigma.into()))
    }

    /// Savitzky and Golay's smoothing: the value, at the output's own cell, of the polynomial of this degree that fits the
    /// window best. It is taken along each axis in turn. Integers give f32, or f64 above 16 bits.
    pub fn savgol(size: impl Into<PerAxis<usize>>, degree: u32) -> Self {
        Self::savgol_derivative(size, degree, 0)
    }

    /// The derivative of the polynomial of [`Self::savgol`], of the given `order` along each axis. Cells are 1 apart.
    pub fn savgol_derivative(size: impl Into<PerAxis<usize>>, degree: u32, order: impl Into<PerAxis<u32>>) -> Self {
        Self::new(Kind::Savgol { size: size.into(), degree, order: order.into() })
    }

    /// The difference `-1 0 1` along one axis of the array, smoothed by `1 2 1` along the window's other axes.
    pub fn sobel(axis: isize) -> Self {
        Self::new(Kind::Slope(axis, 2.0))
    }

    /// As [`Self::sobel`], smoothed by `1 1 1`.
    pub fn prewitt(axis: isize) -> Self {
        Self::new(Kind::Slope(axis, 1.0))
    }

    /// The sum of the second differences `1 -2 1` along the window's axes.
    pub fn laplace() -> Self {
        Self::new(Kind::Laplace)
    }

    /// 1 where a cell is greater than `above`, and 0 elsewhere and at NaN, as u8.
    pub fn threshold(above: impl Into<Scalar>) -> Self {
        Self::new(Kind::Threshold(above.into()))
    }
}
