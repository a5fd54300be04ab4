//! Chooses the order in which a window's cells are combined. It follows the array's axes, and never its memory.
//!
//! Of the window's axes, the last is called the columns, the one before it the rows, and a third the planes.

use super::stencil::{Stencil, listed, tabulate};
use super::{Kind, Statistic, geometry::Geometry};
use crate::Result;
use crate::error::ensure;
use crate::plan::{Footprint, Method, Step};
use rustencil_gpu::formula::Rank;

/// The method, and the cells in a full window.
pub(super) fn choose(kind: &Kind, geometry: &Geometry) -> Result<(Method, u64)> {
    let Geometry { sizes, window_axes, stencil, .. } = geometry;
    let request = |axis: usize| window_axes.iter().position(|&spanned| spanned == axis);
    let matters = |axis: usize| match stencil {
        Stencil::Separable(lists) => request(axis).is_some_and(|i| lists[i].is_some()),
        _ => sizes[axis] > 1,
    };
    // The columns, the rows, the planes and any others.
    let mut axes: Vec<usize> = (0..sizes.len()).rev().filter(|&axis| matters(axis)).collect();
    if axes.is_empty() {
        axes.extend(window_axes.iter().max());
    }
    let ordered = |order: [usize; 3]| order.into_iter().chain(3..axes.len()).filter_map(|i| axes.get(i).copied());
    let inside = |weights: &[f64]| weights.iter().filter(|&&weight| weight != 0.0).count() as u64;

    let rank = rank(kind)?;
    let heights = if let Kind::Raised(_, heights) = kind { Some(&heights.values) } else { None };
    let one_axis = axes.len() == 1 && rank.is_none() && heights.is_none();
    if one_axis || (rank.is_none() && !matches!(stencil, Stencil::Dense(_))) {
        let weights = |axis| match stencil {
            Stencil::Box => None,
            Stencil::Separable(lists) => request(axis).and_then(|i| lists[i].as_ref()),
            Stencil::Dense(weights) => Some(weights),
        };
        let copy = |axis| weights(axis).map(|weights| listed(weights.iter().copied())).transpose();
        let steps =
            ordered([1, 0, 2]).map(|axis| Ok(Step { axis, weights: copy(axis)? })).collect::<Result<Vec<_>>>()?;
        let cells = steps.iter().map(|step| step.weights.as_deref().map_or(sizes[step.axis] as u64, inside)).product();
        return Ok((Method::Steps(steps), cells));
    }

    let axes: Vec<(usize, usize)> = ordered([2, 0, 1]).map(|axis| (axis, sizes[axis] as usize)).collect();
    // How far apart neighbours along each of those axes are in the request's weights.
    let stride = |axis| {
        window_axes.iter().rev().take_while(|&&later| later != axis).map(|&later| sizes[later] as usize).product()
    };
    let strides: Vec<usize> = axes.iter().map(|axis| stride(axis.0)).collect();
    let reordered = |values: Option<&Vec<f64>>| {
        tabulate(&axes.iter().map(|axis| axis.1).collect::<Vec<_>>(), |index| {
            values.map_or(1.0, |values| values[index.iter().zip(&strides).map(|(i, stride)| i * stride).sum::<usize>()])
        })
    };
    let weights = reordered(if let Stencil::Dense(weights) = stencil { Some(weights) } else { None })?;
    let heights = if heights.is_some() { reordered(heights)? } else { Vec::new() };
    let (cells, centre) = (inside(&weights), axes.iter().map(|axis| geometry.centre[axis.0] as usize).collect());
    let footprint = Footprint { axes, weights, heights, centre };
    Ok((if let Some(rank) = rank { Method::Rank(footprint, rank) } else { Method::Taps(footprint) }, cells))
}

fn rank(kind: &Kind) -> Result<Option<Rank>> {
    let median = Rank { median: true, ..Rank::default() };
    Ok(match *kind {
        Kind::Window(Statistic::Median, _) => Some(median),
        Kind::Window(Statistic::Outliers(tolerance), _) => {
            ensure!((0.0..).contains(&tolerance), "the tolerance for outliers is {tolerance}; it must be at least 0");
            Some(Rank { outliers: true, tolerance, ..median })
        }
        Kind::Window(Statistic::Percentile(q), _) => {
            ensure!((-100.0..=100.0).contains(&q), "percentile q is {q}; it must be from -100 to 100");
            Some(Rank { percentile: if q < 0.0 { q + 100.0 } else { q }, ..Rank::default() })
        }
        _ => None,
    })
}
