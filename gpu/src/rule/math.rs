//! Functions of `f32` and `f64` that work on the GPU, where methods such as `x.sqrt()` do not exist.
//!
//! Every engine runs the same code for them, so all give the same bits. `sqrt` and `mul_add` are single instructions,
//! and correctly rounded. `exp` of an f32 takes about twenty. The others are calls, most of them into the `libm` crate.

use super::Real;
use crate::simt::math as native;

/// Applies one of two functions, by the type.
macro_rules! by_type {
    ($narrow:path, $wide:path, $($argument:ident),*) => {
        if size_of::<T>() == 4 { T::from_f32($narrow($($argument.cast()),*)) } else { T::from_f64($wide($($argument.cast()),*)) }
    };
}

/// The square root.
#[inline(always)]
pub fn sqrt<T: Real>(x: T) -> T {
    by_type!(native::f32::sqrt, native::f64::sqrt, x)
}

/// `a * b + c`, rounded once. Rust never fuses the two by itself, so this also saves an instruction.
#[inline(always)]
pub fn mul_add<T: Real>(a: T, b: T, c: T) -> T {
    a.fused(b, c)
}

/// `x % y`, exactly. The operator itself is inexact on the GPU, and the builder refuses it.
// `libm`'s can panic as far as the compiler knows, which would cost a rule its fast kernels.
#[inline(never)]
pub fn rem<T: Real>(x: T, y: T) -> T {
    let (mut rest, divisor) = (x.greater(-x), y.greater(-y));
    if !(rest < T::HIGHEST && divisor > T::ZERO) {
        return T::from_f32(f32::NAN);
    } else if rest < divisor {
        return x;
    }
    // Long division. Each subtraction is of numbers within a factor of two, and so is exact.
    let mut multiple = divisor;
    while multiple + multiple <= rest {
        multiple = multiple + multiple;
    }
    while multiple >= divisor {
        rest = if rest >= multiple { rest - multiple } else { rest };
        multiple = multiple * T::from_f32(0.5);
    }
    if x < T::ZERO { -rest } else { rest }
}

/// e to the power `x`.
#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    by_type!(narrow_exp, wide_exp, x)
}

#[inline(never)]
fn wide_exp(x: f64) -> f64 {
    libm::exp(x)
}

/// `libm`'s has a division and many branches, which make an image filter several times slower.
#[inline(always)]
fn narrow_exp(x: f32) -> f32 {
    use core::f32::consts::{LN_2, LOG2_E};
    const LN_2_REST: f32 = (core::f64::consts::LN_2 - LN_2 as f64) as f32;
    /// Adding this leaves a number's nearest integer in the sum's low bits.
    const ROUNDER: f32 = (3 << 22) as f32;

    // Beyond these the result is 0 or infinity. NaN passes through.
    let x = x.clamp(-105.0, 89.0);
    let rounded = mul_add(x, LOG2_E, ROUNDER);
    let (twos, whole) = (rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32, rounded - ROUNDER);
    let rest = mul_add(whole, -LN_2_REST, mul_add(whole, -LN_2, x));
    // Taylor's series. With |rest| below 0.35, the next term is under 1e-8.
    let mut series = 1.0 / 5040.0;
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = mul_add(series, rest, 1.0 / factorial);
    }
    // In two halves, since the power of two itself may be out of range.
    let power = |twos: i32| f32::from_bits((twos.wrapping_add(127) << 23) as u32);
    series * power(twos >> 1) * power(twos.wrapping_sub(twos >> 1))
}

macro_rules! from_libm {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) = $narrow:ident, $wide:ident;)*) => {$(
        $(#[$doc])*
        // A sweep holds up to a hundred copies of its rule, and these are long.
        #[inline(never)]
        pub fn $name<T: Real>($($argument: T),*) -> T {
            by_type!(libm::$narrow, libm::$wide, $($argument),*)
        }
    )*};
}

from_libm! {
    /// The natural logarithm.
    ln(x) = logf, log;
    /// The sine of `x` radians.
    sin(x) = sinf, sin;
    /// The cosine of `x` radians.
    cos(x) = cosf, cos;
    /// `x` to the power `y`.
    powf(x, y) = powf, pow;
}

#[cfg(test)]
mod tests {
    #[test]
    fn rem_is_the_hosts_remainder() {
        let edges = [0.0, -0.0, 1.0, -6.0, 0.1, 1e-45, 4e-45, f32::MAX, f32::INFINITY, f32::NAN];
        let numbers: std::vec::Vec<f32> = (0..=u32::MAX).step_by(9_999_991).map(f32::from_bits).chain(edges).collect();
        for (&x, &y) in numbers.iter().flat_map(|x| numbers.iter().map(move |y| (x, y))) {
            let (found, expected) = (super::rem(x, y), x % y);
            assert!(found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()), "{x} % {y}");
        }
    }

    #[test]
    fn exp_of_an_f32_is_within_one_unit_in_the_last_place() {
        for x in (0..=u32::MAX).step_by(97).map(f32::from_bits).chain([f32::INFINITY, f32::NEG_INFINITY]) {
            let (found, expected) = (super::exp(x), f64::from(x).exp() as f32);
            assert!(if x.is_nan() { found.is_nan() } else { found.to_bits().abs_diff(expected.to_bits()) <= 1 }, "{x}");
        }
    }
}
