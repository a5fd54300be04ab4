//! Weighted means of windows that lack some cells.

use super::{Fold, Outcome, Sink};
use crate::number::Number;

/// A weighted sum, and the sum of the weights that met a cell.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Normalised<A> {
    sum: A,
    weight: A,
}

impl<A: Number> Fold for Normalised<A> {
    type Number = A;
    const EMPTY: Self = Self { sum: A::ZERO, weight: A::ZERO };

    #[inline(always)]
    fn of(cell: A) -> Self {
        Self { sum: cell, weight: A::ONE }
    }

    #[inline(always)]
    fn merge(self, later: Self) -> Self {
        self.weigh(later, A::ONE)
    }

    #[inline(always)]
    fn weigh(self, later: Self, weight: A) -> Self {
        Self { sum: weight.fused(later.sum, self.sum), weight: weight.fused(later.weight, self.weight) }
    }

    #[inline(always)]
    fn outcome(self, _: Option<A>, _: &Sink, _: bool) -> Outcome<A> {
        Outcome::Number(self.sum.over(self.weight))
    }
}
