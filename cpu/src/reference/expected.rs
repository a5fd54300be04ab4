//! What a result may be.

use super::{limits, real, whole};
use crate::{DType, Scalar};

/// One right result, before it is fitted into the result type.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    /// NaN, or in integers the no-data value.
    Missing,
    /// Exactly this fraction. The denominator is positive.
    Ratio(i128, i128),
    /// The first number, to within the second.
    Near(f64, f64),
}

impl Expected {
    /// Whether a cell of `dtype` is right.
    pub fn accepts(self, got: Scalar, dtype: DType, nodata: Option<Scalar>) -> bool {
        let fit = |value: i128| value.clamp(limits(dtype).0, limits(dtype).1);
        // Rounding is monotonic, so the rounded ends of an interval bound every right result.
        let store = |value: f64| if dtype == DType::F32 { f64::from(value as f32) } else { value };
        match (self, got) {
            (Self::Near(value, _), _) if value.is_nan() => Self::Missing.accepts(got, dtype, nodata),
            (Self::Missing, Scalar::Float(got)) => got.is_nan(),
            (Self::Missing, Scalar::Int(got)) => got == nodata.and_then(whole).unwrap_or(0),
            (Self::Ratio(top, bottom), Scalar::Int(got)) => got == fit(nearest_even(top, bottom)),
            (Self::Ratio(top, 1), _) if dtype == DType::F32 => real(got) == f64::from(top as f32),
            (Self::Ratio(top, bottom), _) => {
                let value = top as f64 / bottom as f64;
                Self::Near(value, if bottom == 1 { 0.0 } else { value.abs() * f64::EPSILON })
                    .accepts(got, dtype, nodata)
            }
            (Self::Near(value, bound), _) if value.is_infinite() && bound != 0.0 => {
                Self::Near(value, 0.0).accepts(got, dtype, nodata)
            }
            (Self::Near(value, bound), Scalar::Float(got)) => {
                (store(value - bound)..=store(value + bound)).contains(&got)
            }
            (Self::Near(value, bound), Scalar::Int(got)) => {
                let [low, high] = [value - bound, value + bound].map(|end| fit(end.round_ties_even() as i128));
                (low..=high).contains(&got)
            }
        }
    }

    /// Whether the result is NaN.
    pub fn is_missing(self) -> bool {
        matches!(self, Self::Missing) || matches!(self, Self::Near(value, _) if value.is_nan())
    }
}

pub(super) fn nearest_even(top: i128, bottom: i128) -> i128 {
    let (floor, twice_rest) = (top.div_euclid(bottom), 2 * top.rem_euclid(bottom));
    floor + i128::from(twice_rest > bottom || (twice_rest == bottom && floor % 2 != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_results_are_rejected() {
        let accepts = |expected: Expected, got: Scalar, dtype| expected.accepts(got, dtype, None);
        assert!(
            accepts(Expected::Ratio(5, 2), 2.into(), DType::U8) && !accepts(Expected::Ratio(5, 2), 3.into(), DType::U8)
        );
        assert!(
            accepts(Expected::Ratio(300, 1), 255.into(), DType::U8)
                && !accepts(Expected::Ratio(300, 1), 44.into(), DType::U8)
        );
        assert!(accepts(Expected::Near(1.0, 0.1), 1.05.into(), DType::F64));
        for wrong in [1.2, f64::NAN, f64::INFINITY] {
            assert!(!accepts(Expected::Near(1.0, 0.1), wrong.into(), DType::F64));
        }
        assert!(!accepts(Expected::Missing, 0.0.into(), DType::F32));
        assert!(!accepts(Expected::Near(f64::INFINITY, f64::INFINITY), 1.0.into(), DType::F64));
    }
}
