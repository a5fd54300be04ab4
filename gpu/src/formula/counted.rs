//! Windows from which cells can be missing.

use super::{Fold, Outcome, Sink};
use crate::number::Number;

/// A fold that also counts its cells. A negative count marks a window that a missing cell has spoiled.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Counted<F: Fold> {
    fold: F,
    count: F::Number,
}

impl<F: Fold> Counted<F> {
    #[inline(always)]
    fn count_with(self, later: Self) -> F::Number {
        let zero = F::Number::ZERO;
        // A float's mark is minus infinity, which survives addition by itself.
        let spoiled = !F::Number::IS_FLOAT && (self.count < zero || later.count < zero);
        if spoiled { F::Number::LOWEST } else { self.count.plus(later.count) }
    }
}

impl<F: Fold> Fold for Counted<F> {
    type Number = F::Number;
    const EMPTY: Self = Self { fold: F::EMPTY, count: F::Number::ZERO };
    const SPOILED: Option<Self> = Some(Self { fold: F::EMPTY, count: F::Number::LOWEST });

    #[inline(always)]
    fn of(cell: F::Number) -> Self {
        Self { fold: F::of(cell), count: F::Number::ONE }
    }

    #[inline(always)]
    fn reversed(self, reverse: bool) -> Self {
        Self { fold: self.fold.reversed(reverse), ..self }
    }

    #[inline(always)]
    fn merge(self, later: Self) -> Self {
        Self { fold: self.fold.merge(later.fold), count: self.count_with(later) }
    }

    #[inline(always)]
    fn weigh(self, later: Self, weight: F::Number) -> Self {
        Self { fold: self.fold.weigh(later.fold, weight), count: self.count_with(later) }
    }

    #[inline(always)]
    fn outcome(self, _: Option<F::Number>, sink: &Sink, to_float: bool) -> Outcome<F::Number> {
        if self.count < sink.min_count.get() {
            return Outcome::Missing;
        }
        self.fold.outcome(Some(self.count), sink, to_float)
    }
}
