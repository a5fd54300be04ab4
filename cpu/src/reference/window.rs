//! Lists the cells of a filter's window.

use super::index_of;
use crate::filter::{Kind, Outline};
use crate::{Align, Filter, Mode, PerAxis};

#[derive(Clone)]
pub struct Tap {
    /// From the output, along each of the window's axes.
    pub offsets: Vec<i64>,
    pub weight: f64,
    /// The size of the terms from which the weight was worked out, to which its own error is proportional.
    pub scale: f64,
    /// In a structure that is not flat.
    pub height: f64,
}

pub struct Window {
    /// The window's axes, with their modes.
    pub axes: Vec<(usize, Mode)>,
    pub sizes: Vec<usize>,
    pub taps: Vec<Tap>,
    /// The offsets of the output's own cell, which are not zero on a `valid` axis.
    pub centre: Vec<i64>,
}

fn nth<T: Copy>(values: &PerAxis<T>, i: usize) -> T {
    values.0[i % values.0.len()]
}

/// Each weight of a Gaussian's derivative, with its scale. The Hermite polynomial is summed term by term.
fn gaussian(sigma: f64, order: u32) -> Vec<(f64, f64)> {
    if sigma == 0.0 {
        return vec![(1.0, 1.0)];
    }
    let radius = (4.0 * sigma).round() as i64;
    let bell = |tap: i64| (-0.5 * (tap as f64 / sigma) * (tap as f64 / sigma)).exp();
    let total: f64 = (-radius..=radius).map(bell).sum();
    let factorial = |n: u32| (1..=n).map(f64::from).product::<f64>();
    let weight = |tap: i64| {
        let term = |m: u32| {
            let power = (tap as f64 / sigma).powi((order - 2 * m) as i32) * (-0.5f64).powi(m as i32);
            power * factorial(order) / factorial(m) / factorial(order - 2 * m) * bell(tap)
                / total
                / sigma.powi(order as i32)
        };
        ((0..=order / 2).map(term).sum(), (0..=order / 2).map(|m| term(m).abs()).sum())
    };
    (-radius..=radius).map(weight).collect()
}

impl Window {
    pub fn new(filter: &Filter, rank: usize) -> Self {
        let (rank, trailing) = (rank as isize, filter.align == Align::Trailing);
        let mode =
            |i| filter.mode.as_ref().map_or(if trailing { Mode::Shrink } else { Mode::Reflect }, |modes| nth(modes, i));
        let given = filter.axes.clone().unwrap_or((0..rank).collect());
        let axes: Vec<_> =
            given.iter().enumerate().map(|(i, axis)| (((axis + rank) % rank) as usize, mode(i))).collect();
        let lists: Vec<Vec<(f64, f64)>> = (0..axes.len())
            .map(|i| match &filter.kind {
                Kind::Gaussian { sigma, order } => gaussian(nth(sigma, i), nth(order, i)),
                Kind::Slope(axis, _) if (axis + rank) % rank == axes[i].0 as isize => {
                    vec![(-1.0, 1.0), (0.0, 0.0), (1.0, 1.0)]
                }
                &Kind::Slope(_, middle) => vec![(1.0, 1.0), (middle, middle), (1.0, 1.0)],
                Kind::Laplace => vec![(1.0, 1.0); 3],
                Kind::Window(_, window) => vec![(1.0, 1.0); nth(&window.sizes, i)],
                Kind::Raised(_, weights) | Kind::Correlate(weights) => vec![(1.0, 1.0); weights.shape[i]],
                Kind::Threshold(_) => vec![(1.0, 1.0)],
                other => panic!("{other:?} is tested against its definition, and has no reference here"),
            })
            .collect();
        let sizes: Vec<usize> = lists.iter().map(Vec::len).collect();

        let offset = |(i, &tap): (usize, &usize)| {
            let (tap, last) = (tap as i64, sizes[i] as i64 - 1);
            let centre = sizes[i] as i64 / 2 + nth(&filter.origin, i) as i64;
            match (filter.reversed, axes[i].1 == Mode::Valid, trailing) {
                (false, true, _) => tap,
                (false, _, true) => tap - last,
                (false, ..) => tap - centre,
                (true, true, _) => last - tap,
                (true, _, true) => -tap,
                (true, ..) => centre - tap,
            }
        };
        let tap = |at: usize| {
            let index = index_of(at, &sizes);
            let product =
                |part: fn((f64, f64)) -> f64| index.iter().zip(&lists).map(|(&i, list)| part(list[i])).product();
            let radial = |(&i, &size): (&usize, &usize)| {
                ((i as f64 - (size as f64 - 1.0) / 2.0) / (size / 2).max(1) as f64).powi(2)
            };
            let height = if let Kind::Raised(_, heights) = &filter.kind { heights.values[at] } else { 0.0 };
            let weight = match &filter.kind {
                Kind::Raised(..) => (!height.is_nan()).into(),
                Kind::Correlate(weights) => weights.values[at],
                Kind::Window(_, window) => match &window.outline {
                    Outline::Box => 1.0,
                    Outline::Mask(mask) => mask[at].into(),
                    Outline::Ellipsoid => (index.iter().zip(&sizes).map(radial).sum::<f64>() < 1.0 + 1e-12).into(),
                },
                Kind::Laplace => {
                    let on_line = |axis: &usize| index.iter().enumerate().all(|(other, &i)| other == *axis || i == 1);
                    (0..index.len()).filter(on_line).map(|axis| [1.0, -2.0, 1.0][index[axis]]).sum()
                }
                _ => product(|entry| entry.0),
            };
            let scale =
                if let Kind::Gaussian { .. } = filter.kind { product(|entry| entry.1) } else { f64::abs(weight) };
            Tap { offsets: index.iter().enumerate().map(offset).collect(), weight, scale, height }
        };
        let taps = (0..sizes.iter().product()).map(tap).filter(|tap| tap.weight != 0.0).collect();
        let own = |(&(_, mode), &size): (&(usize, Mode), &usize)| match mode {
            Mode::Valid => (if trailing { size - 1 } else { size / 2 }) as i64,
            _ => 0,
        };
        Self { centre: axes.iter().zip(&sizes).map(own).collect(), axes, sizes, taps }
    }
}
