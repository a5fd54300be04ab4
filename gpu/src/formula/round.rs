//! Fitting a result into its type, and keeping count of what does not fit.

use crate::number::Number;

/// How many results could not be stored as they were.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    /// NaN, bound for an integer type that has no no-data value.
    pub nan: u32,
    pub clipped: u32,
    pub wrapped: u32,
}

impl Losses {
    #[inline(always)]
    pub fn to_array(self) -> [u32; 3] {
        [self.nan, self.clipped, self.wrapped]
    }
}

/// Rounds half to even and saturates. `value` is not NaN unless `U` is a float.
#[inline(always)]
pub fn convert<A: Number, U: Number>(value: A, losses: &mut Losses) -> U {
    if U::IS_FLOAT {
        return value.cast();
    }
    if A::IS_FLOAT {
        let whole = value.rounded();
        // One past the highest value is a power of two, which a float holds exactly. The highest itself may not fit.
        let half = (U::HIGHEST.cast::<u64>() / 2 + 1).cast::<A>();
        losses.clipped = losses.clipped.wrapping_add(u32::from(whole < U::LOWEST.cast() || whole >= half.plus(half)));
        return whole.cast();
    }
    // The ends of the range that both types share. In the value's own width, clamping takes no branch.
    let low: A = U::LOWEST.cast::<i128>().max(A::LOWEST.cast()).cast();
    let high: A = U::HIGHEST.cast::<i128>().min(A::HIGHEST.cast()).cast();
    let fitted = value.greater(low).lesser(high);
    losses.clipped = losses.clipped.wrapping_add(u32::from(fitted != value));
    fitted.cast()
}

/// The exact quotient of two integers, rounded half to even. The divisor is positive.
#[inline(always)]
pub fn divide_to_even<A: Number>(dividend: A, divisor: A) -> A {
    let mut floor = dividend.over(divisor);
    let mut below = dividend.minus(floor.times(divisor));
    if below < A::ZERO {
        (floor, below) = (floor.minus(A::ONE), below.plus(divisor));
    }
    let above = divisor.minus(below);
    if below > above || (below == above && floor.to_raw() & 1 == 1) { floor.plus(A::ONE) } else { floor }
}
