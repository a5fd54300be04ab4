//! Element-wise arithmetic.

use super::{Losses, Outcome, Source, convert, round::divide_to_even};
use crate::number::Number;
use crate::simt::math;

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    /// The left operand, unchanged. Of the right one, only whether it is missing counts.
    Copy,
    /// A difference that saturates, as a filter's result does.
    Excess,
    Minimum,
    /// The greater operand, but no more than a limit.
    Maximum,
    /// Of the left operand. An integer saturates.
    Abs,
    /// These two are for floats.
    Sqrt,
    Hypot,
}

impl Operation {
    /// Only [`Self::Maximum`] has a `limit`.
    #[inline(always)]
    pub fn apply<T: Number>(self, left: T, right: T, limit: T, losses: &mut Losses) -> Outcome<T> {
        // Keys put -0 below 0, so that every engine picks the same zero.
        let is_below = |a: T, b: T| a.key() < b.key();
        let (value, wrapped) = match self {
            Self::Add => left.plus_flagged(right),
            Self::Sub => left.minus_flagged(right),
            Self::Mul => left.times_flagged(right),
            Self::Div if T::IS_FLOAT => (left.over(right), false),
            Self::Div => return quotient(left.cast(), right.cast(), losses),
            Self::Copy => (left, false),
            Self::Excess => (excess(left, right, losses), false),
            Self::Minimum => (if is_below(right, left) { right } else { left }, false),
            Self::Maximum => {
                let greater = if is_below(left, right) { right } else { left };
                (if is_below(limit, greater) { limit } else { greater }, false)
            }
            Self::Abs if T::IS_FLOAT => (magnitude(left), false),
            Self::Abs => (integer_magnitude(left, losses), false),
            Self::Sqrt => (root(left), false),
            Self::Hypot => (hypot(left, right), false),
        };
        losses.wrapped = losses.wrapped.wrapping_add(u32::from(wrapped));
        Outcome::Number(value)
    }
}

#[inline(always)]
fn excess<T: Number>(left: T, right: T, losses: &mut Losses) -> T {
    let (difference, outside) = left.minus_flagged(right);
    losses.clipped = losses.clipped.wrapping_add(u32::from(outside));
    let end = if left < right { T::LOWEST } else { T::HIGHEST };
    if outside { end } else { difference }
}

/// The lowest value of a signed type has no opposite.
#[inline(always)]
fn integer_magnitude<T: Number>(value: T, losses: &mut Losses) -> T {
    let is_clipped = value < T::ZERO && value == T::LOWEST;
    losses.clipped = losses.clipped.wrapping_add(u32::from(is_clipped));
    let opposite = if is_clipped { T::HIGHEST } else { T::ZERO.minus(value) };
    if value < T::ZERO { opposite } else { value }
}

/// Of a float.
#[inline(always)]
fn magnitude<T: Number>(value: T) -> T {
    T::from_raw(value.to_raw() & (u128::MAX >> (129 - 8 * size_of::<T>())))
}

/// Of a float. The host plans it for no integer.
#[inline(always)]
fn root<T: Number>(value: T) -> T {
    match (T::IS_FLOAT, size_of::<T>()) {
        (true, 4) => math::f32::sqrt(value.cast()).cast(),
        (true, _) => math::f64::sqrt(value.cast()).cast(),
        _ => value,
    }
}

/// Of floats, to within 1.25 units in the last place. A power of two keeps the squares from overflowing or vanishing.
#[inline(always)]
fn hypot<T: Number>(left: T, right: T) -> T {
    let power = |exponent: i64| f64::from_bits(((1023 + exponent) as u64) << 52).cast::<T>();
    let (safe, shift) = if size_of::<T>() == 4 { (40, 90) } else { (400, 700) };
    let (a, b) = (magnitude(left), magnitude(right));
    // In this order, swapping the operands changes no bit.
    let (long, short) = if a < b { (b, a) } else { (a, b) };
    let (scale, back) = if long > power(safe) {
        (power(-shift), power(shift))
    } else if long < power(-safe) {
        (power(shift), power(-shift))
    } else {
        (T::ONE, T::ONE)
    };
    let (long, short) = (long.times(scale), short.times(scale));
    root(long.fused(long, short.times(short))).times(back)
}

/// The IEEE quotient of two integers, fitted into an integer type: 0/0 is NaN, and an infinity saturates.
#[inline(always)]
fn quotient<T: Number>(left: i128, right: i128, losses: &mut Losses) -> Outcome<T> {
    let exact = match (left, right) {
        (0, 0) => return Outcome::Missing,
        (_, 0) => left.signum() * i128::MAX,
        (_, ..0) => divide_to_even(-left, -right),
        _ => divide_to_even(left, right),
    };
    Outcome::Number(convert(exact, losses))
}

/// Converts an operand to the result type: integers wrap as in C, and floats round and saturate.
#[inline(always)]
pub fn operand<S: Number, T: Number>(cell: S, source: &Source, losses: &mut Losses) -> Option<T> {
    if source.is_missing(cell) {
        None
    } else if S::IS_FLOAT || T::IS_FLOAT {
        Some(convert(cell, losses))
    } else {
        let value: T = cell.cast();
        losses.wrapped = losses.wrapped.wrapping_add(u32::from(value.cast::<i128>() != cell.cast()));
        Some(value)
    }
}
