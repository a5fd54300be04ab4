//! Maxima, minima and thresholds.

use super::{Fold, Outcome, Sink};
use crate::number::Number;

/// The largest key. The two extreme keys stand for "no cell" and "spoiled": a float's are both NaNs, and where
/// cells can be missing the plan gives integers an accumulator with room to spare.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Max<A: Number>(pub A::Key);

impl<A: Number> Fold for Max<A> {
    type Number = A;
    const EMPTY: Self = Self(A::Key::LOWEST);
    const SPOILED: Option<Self> = Some(Self(A::Key::HIGHEST));
    const EXACT: bool = true;

    #[inline(always)]
    fn of(cell: A) -> Self {
        Self(cell.key())
    }

    #[inline(always)]
    fn reversed(self, reverse: bool) -> Self {
        Self(self.0 ^ (-i64::from(reverse)).cast())
    }

    #[inline(always)]
    fn as_unsigned(self, unsigned: bool) -> Self {
        if unsigned && !A::IS_FLOAT && size_of::<A>() <= 8 { Self(self.0 ^ A::Key::LOWEST) } else { self }
    }

    #[inline(always)]
    fn merge(self, later: Self) -> Self {
        Self(self.0.greater(later.0))
    }

    #[inline(always)]
    fn outcome(self, _: Option<A>, sink: &Sink) -> Outcome<A> {
        let value = A::from_key(self.reversed(sink.reverse).as_unsigned(sink.unsigned).0);
        let missing = !A::IS_FLOAT && sink.marks && (self.0 == A::Key::LOWEST || self.0 == A::Key::HIGHEST);
        if sink.derived {
            Outcome::Number(if !missing && value > sink.parameter.get() { A::ONE } else { A::ZERO })
        } else if missing {
            Outcome::Missing
        } else {
            Outcome::Number(value)
        }
    }
}
