//! From a fold to an output cell.

use super::{Fold, Losses, convert};
use crate::DType;
use crate::number::{Bits, Number};

/// A result that has yet to be fitted into the output's type.
#[derive(Clone, Copy)]
pub enum Outcome<A> {
    Number(A),
    /// An inexact result of exact integer arithmetic, for a floating-point output.
    Real(f64),
    Missing,
}

/// How an exact sum of integers is divided for a mean.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quotient {
    /// To the nearest integer.
    Whole,
    /// In f32, which holds every sum exactly.
    F32,
    F64,
}

/// What the output's cells are, and how a fold becomes one.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Sink {
    /// The cells in a full window. This and the next three are in the accumulator's type.
    pub cells: Bits,
    pub reciprocal: Bits,
    pub min_count: Bits,
    /// A variance's `ddof`, the threshold of a comparison, or the limit of an element-wise maximum.
    pub parameter: Bits,
    /// What NaN becomes in an integer output, in the output's type.
    pub nodata: Bits,
    pub dtype: DType,
    /// The output takes the folds as they are, for a later pass.
    pub folds: bool,
    pub has_nodata: bool,
    /// The result is the one derived from the fold: a sum's mean, a variance's root, or a maximum's comparison.
    pub derived: bool,
    /// These two are as in the source.
    pub reverse: bool,
    pub unsigned: bool,
    pub quotient: Quotient,
    /// The extreme keys of a maximum mark windows with missing cells.
    pub marks: bool,
}

impl Sink {
    /// An output that takes results as they come.
    pub fn plain(dtype: DType) -> Self {
        let none = Bits::default();
        Self {
            cells: none,
            reciprocal: none,
            min_count: none,
            nodata: none,
            dtype,
            folds: false,
            has_nodata: false,
            derived: false,
            reverse: false,
            unsigned: false,
            parameter: none,
            quotient: Quotient::Whole,
            marks: false,
        }
    }

    #[inline(always)]
    pub fn finish<F: Fold, U: Number>(&self, fold: F, losses: &mut Losses) -> U {
        self.cell(fold.outcome(None, self), losses)
    }

    /// Compiles `work` once for derived results and once for plain ones, so that its cells of `U` need no test each.
    #[inline(always)]
    pub fn specialised<U: Number, R>(&self, work: impl FnOnce(&Self) -> R) -> R {
        // Where f32 would do, f64 gives the same bits.
        let sink = Self { quotient: if U::IS_FLOAT { Quotient::F64 } else { Quotient::Whole }, ..*self };
        if self.derived { work(&Self { derived: true, ..sink }) } else { work(&Self { derived: false, ..sink }) }
    }

    #[inline(always)]
    pub fn cell<A: Number, U: Number>(&self, outcome: Outcome<A>, losses: &mut Losses) -> U {
        match outcome {
            Outcome::Number(value) if U::IS_FLOAT || !value.is_nan() => convert(value, losses),
            Outcome::Real(value) => value.cast(),
            _ if U::IS_FLOAT => f32::NAN.cast(),
            _ => {
                losses.nan = losses.nan.wrapping_add(u32::from(!self.has_nodata));
                self.nodata.get()
            }
        }
    }
}
