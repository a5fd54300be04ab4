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

/// As [`convert`] to an integer type, if the value is in its range. If it may not be, sets bits in `stray`.
#[inline(always)]
pub fn convert_in_range<A: Number, U: Number>(value: A, stray: &mut u64) -> U::Word {
    // From here to 2^24 the floats are the integers, so adding it rounds half to even, and leaves the result in the
    // low bits. That is faster than the GPU's conversion.
    const SHIFT: f32 = (3 << 22) as f32;
    let (low, bits) = (U::LOWEST.cast::<i64>(), 8 * size_of::<U>() as u32);
    let whole: i64 = match (A::IS_FLOAT, size_of::<A>(), bits) {
        (true, 4, ..=16) => ((value.cast::<f32>() + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32).into(),
        (false, ..=8, _) => value.cast(),
        _ => {
            *stray = 1;
            0
        }
    };
    *stray |= match bits {
        64 => u64::from(whole < low),
        ..=16 if size_of::<A>() == 4 => ((whole as i32).wrapping_sub(low as i32) as u32 >> bits).into(),
        _ => whole.wrapping_sub(low) as u64 >> bits,
    };
    whole.cast()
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
