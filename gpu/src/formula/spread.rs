//! Variances and standard deviations.

use super::{Fold, Outcome, Sink};
use crate::simt::math;

/// Cells as their mean and their squared distances from it, merged by the rule of Chan, Golub and LeVeque.
///
/// The mean is kept as one of the cells plus an offset. Every rounding is then relative to the cells' spread, and not
/// to their size, so adding a large constant to the input changes nothing.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Spread {
    pivot: f64,
    offset: f64,
    squares: f64,
    count: f64,
}

impl Fold for Spread {
    type Number = f64;
    const EMPTY: Self = Self { pivot: 0.0, offset: 0.0, squares: 0.0, count: 0.0 };

    #[inline(always)]
    fn of(cell: f64) -> Self {
        Self { pivot: cell, offset: 0.0, squares: if cell.is_finite() { 0.0 } else { f64::NAN }, count: 1.0 }
    }

    #[inline(always)]
    fn merge(self, later: Self) -> Self {
        let (count, gap) = (self.count + later.count, (later.pivot - self.pivot) + (later.offset - self.offset));
        let shift = gap * (later.count / count);
        let squares = self.squares + later.squares + gap * shift * self.count;
        match (self.count == 0.0, later.count == 0.0) {
            (true, _) => later,
            (_, true) => self,
            _ => Self { pivot: self.pivot, offset: self.offset + shift, squares, count },
        }
    }

    #[inline(always)]
    fn outcome(self, _: Option<f64>, sink: &Sink, _: bool) -> Outcome<f64> {
        let freedom = self.count - sink.parameter.get::<f64>();
        match self.squares / freedom {
            _ if freedom <= 0.0 => Outcome::Missing,
            variance => Outcome::Number(if sink.derived { math::f64::sqrt(variance) } else { variance }),
        }
    }
}
