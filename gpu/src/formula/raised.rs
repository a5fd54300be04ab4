//! Grey morphology with a structure that is not flat.

use super::{Fold, Outcome, Sink};
use crate::number::Number;

/// The largest sum of a cell and its weight, which here is a height and may be zero. `A` is a float.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Raised<A>(pub A);

macro_rules! raised {
    ($($float:ty),*) => {$(
        impl Fold for Raised<$float> {
            type Number = $float;
            const EMPTY: Self = Self(<$float>::LOWEST);
            const SPOILED: Option<Self> = Some(Self(<$float>::NAN));

            #[inline(always)]
            fn of(cell: $float) -> Self {
                Self(cell)
            }

            #[inline(always)]
            fn reversed(self, reverse: bool) -> Self {
                if reverse { Self(0.0 - self.0) } else { self }
            }

            #[inline(always)]
            fn merge(self, later: Self) -> Self {
                if (later.0 > self.0) | later.0.is_nan() { later } else { self }
            }

            #[inline(always)]
            fn weigh(self, later: Self, height: $float) -> Self {
                self.merge(Self(later.0 + height))
            }

            #[inline(always)]
            fn outcome(self, _: Option<$float>, sink: &Sink) -> Outcome<$float> {
                Outcome::Number(self.reversed(sink.reverse).0)
            }
        }
    )*};
}
raised!(f32, f64);
