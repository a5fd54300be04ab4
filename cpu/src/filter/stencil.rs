//! A filter's window as sizes and weights, in the order of the request's axes.

use super::limit::{cells, check_box, check_sides, check_window};
use super::{Align, Filter, Kind, Outline, PerAxis, Weights, Window, savgol};
use crate::Result;
use crate::engine::host;
use crate::error::{ensure, invalid};

/// Of a list of weights: the request's, the job's, and an offset and a weight for each tap.
const COPIES: usize = 4;

/// A Gaussian reaches this many sigmas, as in SciPy.
const TRUNCATE: f64 = 4.0;
/// As in SciPy, an axis whose sigma is no more than this is skipped.
pub(super) const LEAST_SIGMA: f64 = 1e-15;
/// Long before this, a truncated Gaussian's derivative is mostly rounding error.
const HIGHEST_ORDER: u32 = 32;

pub(super) enum Stencil {
    /// Every cell, with no weights.
    Box,
    /// The product of one list of weights per axis. An axis that is skipped has none.
    Separable(Vec<Option<Vec<f64>>>),
    /// Row-major weights. Those of a footprint are 0 and 1.
    Dense(Vec<f64>),
}

/// One value per window axis.
pub(super) fn each<T: Clone>(name: &str, values: &PerAxis<T>, count: usize) -> Result<Vec<T>> {
    match &values.0[..] {
        [value] => Ok(vec![value.clone(); count]),
        values if values.len() == count => Ok(values.to_vec()),
        values => Err(invalid!("{name} has {} values, but the window spans {count} axes", values.len())),
    }
}

/// Refuses a filter past the limit before any of its lists is made.
fn check_size(filter: &Filter, axes: usize, radii: Option<&[usize]>) -> Result<()> {
    match &filter.kind {
        Kind::Window(_, window) | Kind::Morphology(_, window) => match each("size", &window.sizes, axes) {
            Ok(sizes) if filter.kind.is_separable() => check_box(&sizes),
            Ok(sizes) => check_window(&sizes, "choose a smaller size or radius"),
            // The footprint's own check has better words for that.
            Err(_) => Ok(()),
        },
        Kind::Raised(_, weights) | Kind::Correlate(weights) => check_window(&weights.shape, "give fewer weights"),
        Kind::Savgol { size, .. } => check_sides(&each("size", size, axes)?, "choose a smaller size"),
        Kind::Gaussian { sigma, .. } | Kind::Gaussians(_, sigma) => {
            let side = |(axis, sigma): (usize, f64)| {
                ensure!(
                    sigma >= 0.0 && sigma.is_finite(),
                    "sigma is {sigma}; it must be a finite number of at least 0"
                );
                let radius = gaussian_radius(sigma, radii.map(|radii| radii[axis])).unwrap_or(0);
                Ok(radius.saturating_mul(2).saturating_add(1))
            };
            let sides = each("sigma", sigma, axes)?.into_iter().enumerate().map(side).collect::<Result<Vec<_>>>()?;
            check_sides(&sides, format_args!("choose a smaller sigma than {:?}, or a smaller radius", sigma.0))
        }
        Kind::Slope(..) | Kind::Laplace | Kind::Threshold(_) | Kind::Rule(_) => Ok(()),
    }
}

/// A list of weights. Planning takes a few copies of it, and it is an error if those would not fit in memory.
pub(super) fn listed(weights: impl ExactSizeIterator<Item = f64>) -> Result<Vec<f64>> {
    let (len, mut list) = (weights.len(), Vec::new());
    let bytes = (len * COPIES) as u128 * size_of::<f64>() as u128;
    host::check_fits(bytes)?;
    // Only the allocator knows of a limit on the address space.
    list.try_reserve_exact(len * COPIES).map_err(|_| host::out_of_memory(bytes))?;
    list.shrink_to(len);
    list.extend(weights);
    Ok(list)
}

/// Weights from each cell's index. The window is within the limit.
pub(super) fn tabulate(sizes: &[usize], weight: impl Fn(&[usize]) -> f64) -> Result<Vec<f64>> {
    let mut index = vec![0; sizes.len()];
    listed((0..cells(sizes) as usize).map(|_| {
        let own = weight(&index);
        for (i, &size) in index.iter_mut().zip(sizes).rev() {
            *i = if *i + 1 < size { *i + 1 } else { 0 };
            if *i > 0 {
                break;
            }
        }
        own
    }))
}

impl Stencil {
    /// The sizes and the stencil, on these axes of an array that has `rank`.
    pub fn new(filter: &Filter, axes: &[usize], rank: usize) -> Result<(Vec<i64>, Self)> {
        let threes = vec![3; axes.len()];
        let radii = filter.radius.as_ref().map(|radius| each("radius", radius, axes.len())).transpose()?;
        let takes_radius = matches!(filter.kind, Kind::Gaussian { .. } | Kind::Gaussians(..));
        ensure!(radii.is_none() || takes_radius, "only a Gaussian takes a radius; give the others their size");
        check_size(filter, axes.len(), radii.as_deref())?;
        let separable = |lists: Vec<Option<Vec<f64>>>| {
            (lists.iter().map(|list| list.as_ref().map_or(1, Vec::len)).collect(), Self::Separable(lists))
        };
        let gaussians = |sigma, order| {
            let axes = each("sigma", sigma, axes.len())?.into_iter().zip(each("order", order, axes.len())?);
            let list =
                |(axis, (sigma, order))| gaussian(sigma, order, radii.as_ref().map(|radii: &Vec<usize>| radii[axis]));
            axes.enumerate().map(list).collect::<Result<_>>().map(separable)
        };
        let blur = 0.into();
        let (sizes, mut stencil) = match &filter.kind {
            Kind::Window(_, window) | Kind::Morphology(_, window) => Self::footprint(window, axes.len())?,
            Kind::Threshold(_) => (vec![1; axes.len()], Self::Box),
            Kind::Rule(rule) => {
                let (own, spanned) = (rule.traits.axes, axes.len());
                ensure!(
                    own == spanned,
                    "the rule is for {own} axes, but the window spans {spanned}; choose which with axes"
                );
                (vec![2 * rule.traits.radius + 1; own], Self::Box)
            }
            Kind::Correlate(weights) => {
                check_shape("weights", weights.values.len(), &weights.shape, axes.len())?;
                for (index, weight) in weights.values.iter().enumerate() {
                    ensure!(weight.is_finite(), "weight {index} is {weight}; weights must be finite");
                }
                (weights.shape.clone(), Self::Dense(listed(weights.values.iter().copied())?))
            }
            Kind::Raised(_, Weights { values, shape }) => {
                check_shape("heights", values.len(), shape, axes.len())?;
                ensure!(values.iter().any(|height| !height.is_nan()), "the structure is empty");
                (shape.clone(), Self::Dense(listed(values.iter().map(|height| f64::from(!height.is_nan())))?))
            }
            Kind::Gaussian { sigma, order } => gaussians(sigma, order)?,
            Kind::Gaussians(_, sigma) => gaussians(sigma, &blur)?,
            Kind::Savgol { size, degree, order } => {
                let (sizes, orders) = (each("size", size, axes.len())?, each("order", order, axes.len())?);
                let list = |((size, order), origin): ((usize, u32), isize)| {
                    let trails = filter.align == Align::Trailing;
                    let own = if trails { size as f64 - 1.0 } else { (size / 2) as f64 + origin as f64 };
                    let fit = savgol::Fit::new(size, *degree, order, own)?;
                    (size > 1).then(|| tabulate(&[size], |cell| fit.weight(cell[0]))).transpose()
                };
                let options = sizes.into_iter().zip(orders).zip(each("origin", &filter.origin, axes.len())?);
                separable(options.map(list).collect::<Result<_>>()?)
            }
            &Kind::Slope(axis, middle) => {
                let along = axes
                    .iter()
                    .position(|&spanned| [axis, axis.saturating_add_unsigned(rank)].contains(&(spanned as isize)));
                let along = along
                    .ok_or_else(|| invalid!("the slope's axis {axis} is not one of the window's axes {axes:?}"))?;
                let factor = |(axis, &i): (usize, &usize)| {
                    if axis == along { [-1.0, 0.0, 1.0][i] } else { [1.0, middle, 1.0][i] }
                };
                (
                    threes.clone(),
                    Self::Dense(tabulate(&threes, |index| index.iter().enumerate().map(factor).product())?),
                )
            }
            Kind::Laplace => {
                let weight = |index: &[usize]| {
                    [-2.0 * axes.len() as f64, 1.0, 0.0, 0.0][index.iter().filter(|&&i| i != 1).count()]
                };
                (threes.clone(), Self::Dense(tabulate(&threes, weight)?))
            }
        };
        if let (Self::Dense(weights), true) = (&mut stencil, filter.reversed) {
            weights.reverse();
        }
        Ok((sizes.into_iter().map(|size| size as i64).collect(), stencil))
    }

    fn footprint(window: &Window, axes: usize) -> Result<(Vec<usize>, Self)> {
        if let Outline::Mask(mask) = &window.outline {
            check_shape("footprint's cells", mask.len(), &window.sizes.0, axes)?;
            ensure!(mask.contains(&true), "the footprint is empty: none of its {} cells is marked", mask.len());
        }
        let sizes = each("size", &window.sizes, axes)?;
        ensure!(!sizes.contains(&0), "size {sizes:?} is empty; every size is at least 1");
        let weights = match &window.outline {
            Outline::Box => return Ok((sizes, Self::Box)),
            Outline::Mask(mask) => listed(mask.iter().map(|&inside| f64::from(inside)))?,
            Outline::Ellipsoid => ellipsoid(&sizes)?,
        };
        Ok((sizes, if weights.contains(&0.0) { Self::Dense(weights) } else { Self::Box }))
    }
}

fn check_shape(what: &str, len: usize, shape: &[usize], axes: usize) -> Result<()> {
    ensure!(len > 0, "the {what} are empty");
    ensure!(cells(shape) == len as u128, "{len} {what} do not fill the shape {shape:?}");
    ensure!(
        shape.len() == axes,
        "the {what} have {} axes, but the window spans {axes}; choose which with axes",
        shape.len()
    );
    Ok(())
}

/// In whole numbers, so that a cell exactly on the outline is inside. An odd size's outline passes through its outermost
/// cells' centres, and an even size's along their edges.
fn ellipsoid(sizes: &[usize]) -> Result<Vec<f64>> {
    let squared_diameter = |&size: &usize| (size as u64 & !1).max(1).pow(2);
    let whole: u64 = sizes.iter().map(squared_diameter).product();
    let axes: Vec<(usize, u64)> = sizes.iter().map(|size| (*size, whole / squared_diameter(size))).collect();
    let share = |(&i, &(size, scale)): (&usize, &(usize, u64))| ((2 * i + 1).abs_diff(size) as u64).pow(2) * scale;
    tabulate(sizes, |index| f64::from(index.iter().zip(&axes).map(share).sum::<u64>() <= whole))
}

/// None if the axis is skipped.
fn gaussian_radius(sigma: f64, given: Option<usize>) -> Option<usize> {
    (sigma > LEAST_SIGMA).then(|| given.unwrap_or((TRUNCATE * sigma + 0.5) as usize))
}

/// The weights along one axis, or none if it is skipped.
fn gaussian(sigma: f64, order: u32, radius: Option<usize>) -> Result<Option<Vec<f64>>> {
    ensure!(order <= HIGHEST_ORDER, "order is {order}; the limit is {HIGHEST_ORDER}");
    let Some(radius) = gaussian_radius(sigma, radius) else { return Ok(None) };
    let scaled = |tap: usize| (tap as f64 - radius as f64) / sigma;
    let bell = tabulate(&[2 * radius + 1], |tap| (-0.5 * scaled(tap[0]) * scaled(tap[0])).exp())?;
    let total: f64 = bell.iter().sum();
    // A derivative of the bell is the bell times a Hermite polynomial. Correlating and not convolving drops its sign.
    let hermite =
        |x: f64| (0..order).fold((0.0, 1.0), |(previous, last), n| (last, x * last - f64::from(n) * previous)).1;
    let weights = listed(
        bell.iter().enumerate().map(|(tap, bell)| bell / total * hermite(scaled(tap)) / sigma.powi(order as i32)),
    )?;
    ensure!(
        weights.iter().all(|weight| weight.is_finite()),
        "sigma {sigma} is too small for a derivative of order {order}"
    );
    Ok(Some(weights))
}
