//! Sums, weighted sums and means.

use super::{Fold, Outcome, Sink, round::divide_to_even};
use crate::number::Number;

#[repr(transparent)]
#[derive(Clone, Copy, Debug)]
pub struct Sum<A>(pub A);

impl<A: Number> Fold for Sum<A> {
    type Number = A;
    const EMPTY: Self = Self(A::ZERO);

    #[inline(always)]
    fn of(cell: A) -> Self {
        Self(cell)
    }

    #[inline(always)]
    fn merge(self, later: Self) -> Self {
        Self(self.0.plus(later.0))
    }

    /// Weighted filters always work in floating point, so an integer's weight is one.
    #[inline(always)]
    fn weigh(self, later: Self, weight: A) -> Self {
        if A::IS_FLOAT { Self(weight.fused(later.0, self.0)) } else { self.merge(later) }
    }

    #[inline(always)]
    fn outcome(self, count: Option<A>, sink: &Sink, to_float: bool) -> Outcome<A> {
        let cells = count.unwrap_or(sink.cells.get());
        if !sink.derived {
            Outcome::Number(self.0)
        } else if A::IS_FLOAT {
            let reciprocal = count.map_or(sink.reciprocal.get(), |count| A::ONE.over(count));
            Outcome::Number(divide(self.0, cells, reciprocal))
        } else if to_float {
            Outcome::Real(self.0.cast::<f64>() / cells.cast::<f64>())
        } else {
            Outcome::Number(divide_to_even(self.0, cells))
        }
    }
}

/// Multiplies by the reciprocal and corrects by the exact remainder. That costs a third of a division, and unlike the
/// bare product it is exact whenever the quotient is, so the mean of ones is one.
#[inline(always)]
fn divide<A: Number>(sum: A, count: A, reciprocal: A) -> A {
    let estimate = sum.times(reciprocal);
    let corrected = estimate.fused(A::ZERO.minus(count), sum).fused(reciprocal, estimate);
    // An infinite sum has no remainder.
    if corrected.is_nan() { estimate } else { corrected }
}

/// A tile of 32-bit cells stays narrow in shared memory, and widens as it is summed.
macro_rules! widen {
    ($($narrow:ty),*) => {$(
        impl From<Sum<$narrow>> for Sum<i64> {
            #[inline(always)]
            fn from(narrow: Sum<$narrow>) -> Self {
                Self(narrow.0.into())
            }
        }
    )*};
}
widen!(u32, i32);
