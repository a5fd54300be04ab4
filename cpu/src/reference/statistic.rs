//! Statistics of a window's cells that are not sums.

use super::{Expected, real, whole};
use crate::Scalar;
use std::cmp::Ordering;

/// Exact, also between 64-bit integers and floats.
pub fn compare(a: Scalar, b: Scalar) -> Ordering {
    whole(a).zip(whole(b)).map_or(real(a).total_cmp(&real(b)), |(a, b)| a.cmp(&b))
}

/// A cell as a result. `unit` is the precision in which the engines hold a float.
pub fn exactly(cell: Scalar, unit: f64) -> Expected {
    match cell {
        Scalar::Int(value) => Expected::Ratio(value, 1),
        // Only a `cval` can be changed by rounding to f32, and no cell of an f32 array is.
        Scalar::Float(value) if unit > f64::EPSILON && value as f32 != 0.0 && (value as f32).is_finite() => {
            Expected::Near((value as f32).into(), 0.0)
        }
        Scalar::Float(value) => Expected::Near(value, 0.0),
    }
}

/// The median of sorted cells, and its value.
pub fn median(sorted: &[Scalar], unit: f64) -> (Expected, f64) {
    match [sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2]] {
        [Scalar::Int(low), Scalar::Int(high)] => (Expected::Ratio(low + high, 2), (low + high) as f64 / 2.0),
        [low, high] if sorted.len() % 2 == 1 => (exactly(low, unit), real(high)),
        [low, high] => {
            let (value, size) = (real(low) / 2.0 + real(high) / 2.0, real(low).abs().max(real(high).abs()));
            (Expected::Near(value, 2.0 * unit * size + super::tiny(unit)), value)
        }
    }
}

/// The variance or its root, by two passes over the cells' distances from the first.
pub fn variance(cells: &[Scalar], ddof: u64, root: bool, roundings: f64) -> Expected {
    let (count, distances): (f64, Vec<f64>) =
        (cells.len() as f64, cells.iter().map(|&cell| real(cell) - real(cells[0])).collect());
    if count <= ddof as f64 {
        return Expected::Missing;
    }
    let mean = distances.iter().sum::<f64>() / count;
    let value = distances.iter().map(|distance| (distance - mean).powi(2)).sum::<f64>() / (count - ddof as f64);
    // Each merge rounds a mean, relative to the cells' range, and that error meets a distance of at most the range.
    let range = 2.0 * distances.iter().fold(0.0, |most: f64, distance| most.max(distance.abs()));
    let bound = (roundings + count) * 4.0 * f64::EPSILON * range * range * count / (count - ddof as f64);
    match (root, value == 0.0) {
        (true, true) => Expected::Near(0.0, 0.0),
        (true, false) => Expected::Near(value.sqrt(), bound / value.sqrt()),
        _ => Expected::Near(value, bound),
    }
}
