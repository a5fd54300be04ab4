//! Which fold a job uses, as a value that can be turned into a type or a kernel.

use super::Fit;
use crate::{Error, Result, Scalar};
use rustencil_gpu::entry::{Family, Kernel};
use rustencil_gpu::number::{Bits, Number};

/// The type in which a filter's arithmetic is done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Accumulator {
    F32,
    F64,
    I32,
    I64,
    I128,
}

/// Evaluates `$body` with `$A` standing for the accumulator's type.
macro_rules! with_accumulator {
    ($accumulator:expr, $A:ident => $body:expr) => {
        with_accumulator!(@ $accumulator, $A, $body, F32 f32 F64 f64 I32 i32 I64 i64 I128 i128)
    };
    (@ $accumulator:expr, $A:ident, $body:expr, $($variant:ident $type:ident)*) => {
        match $accumulator {
            $($crate::plan::Accumulator::$variant => {
                type $A = $type;
                $body
            })*
        }
    };
}

impl Accumulator {
    pub fn bytes(self) -> usize {
        with_accumulator!(self, A => size_of::<A>())
    }

    pub fn bits(self, value: Scalar) -> Bits {
        with_accumulator!(self, A => Bits::new(value.cast::<A>()))
    }

    pub fn reciprocal(self, value: u64) -> Bits {
        with_accumulator!(self, A => Bits::new(A::ONE.over(value.max(1).cast())))
    }

    /// The numbers as the device reads them.
    pub fn bytes_of(self, values: &[f64]) -> Vec<u8> {
        with_accumulator!(self, A => values.iter().flat_map(|value| value.cast::<A>().to_ne_bytes()).collect())
    }
}

/// A fold of the device crate's `formula` module.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FoldKind {
    Sum,
    Normalised,
    Max,
    Raised,
    Spread,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Formula {
    pub fold: FoldKind,
    pub accumulator: Accumulator,
    /// The fold also counts its cells.
    pub counted: bool,
}

/// Evaluates `$body` with `$F` standing for the formula's fold.
macro_rules! with_fold {
    ($formula:expr, $F:ident => $body:expr) => {
        with_fold!(@ $formula, $F, $body,
            (Sum, F32, false) Sum<f32>, (Sum, F64, false) Sum<f64>,
            (Sum, I32, false) Sum<i32>, (Sum, I64, false) Sum<i64>, (Sum, I128, false) Sum<i128>,
            (Sum, F32, true) Counted<Sum<f32>>, (Sum, F64, true) Counted<Sum<f64>>,
            (Sum, I32, true) Counted<Sum<i32>>, (Sum, I64, true) Counted<Sum<i64>>, (Sum, I128, true) Counted<Sum<i128>>,
            (Normalised, F32, false) Normalised<f32>, (Normalised, _, false) Normalised<f64>,
            (Normalised, F32, true) Counted<Normalised<f32>>, (Normalised, _, true) Counted<Normalised<f64>>,
            (Max, F32, false) Max<f32>, (Max, F64, false) Max<f64>,
            (Max, I32, false) Max<i32>, (Max, I64, false) Max<i64>, (Max, I128, false) Max<i128>,
            (Max, I128, true) Counted<Max<i128>>, (Max, _, true) Counted<Max<f64>>,
            (Raised, F32, _) Raised<f32>, (Raised, _, _) Raised<f64>,
            (Spread, _, _) Spread)
    };
    (@ $formula:expr, $F:ident, $body:expr, $(($kind:ident, $accumulator:pat, $counted:pat) $fold:ty),*) => {{
        use rustencil_gpu::formula::*;
        use $crate::plan::Accumulator::*;
        match ($formula.fold, $formula.accumulator, $formula.counted) {
            $(($crate::plan::FoldKind::$kind, $accumulator, $counted) => {
                type $F = $fold;
                $body
            })*
        }
    }};
}
pub(crate) use {with_accumulator, with_fold};

impl Formula {
    pub(super) fn kernel<A>(self, family: &Family<A>) -> Fit<Kernel<A>> {
        with_fold!(self, F => family.of::<F>())
            .ok_or("no tuned kernel of this shape does this arithmetic in these types")
    }

    /// The kernel of a family that takes whatever the others do not.
    pub(super) fn required<A>(self, family: &Family<A>) -> Result<Kernel<A>> {
        self.kernel(family)
            .map_err(|_| Error::Kernel { kernel: format!("{self:?}"), log: "is not in this build".into() })
    }

    /// Whether any order of merging gives the same bits.
    pub fn is_exact(self) -> bool {
        with_fold!(self, F => F::EXACT)
    }

    pub fn fold_bytes(self) -> usize {
        with_fold!(self, F => size_of::<F>())
    }
}
