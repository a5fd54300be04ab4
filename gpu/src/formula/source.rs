//! From an input cell to a fold.

use super::Fold;
use crate::DType;
use crate::number::{Bits, Number};

/// What the input's cells are, and which of them are missing.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Source {
    /// In the accumulator's type.
    pub cval: Bits,
    /// In the cells' type.
    pub nodata: Bits,
    pub dtype: DType,
    /// The input holds the folds that an earlier pass left, and not cells.
    pub folds: bool,
    pub has_nodata: bool,
    pub cval_is_missing: bool,
    /// Missing cells are left out. Otherwise they spoil their windows.
    pub omit: bool,
    /// Cells are compared in reverse, which turns a maximum into a minimum.
    pub reverse: bool,
    /// The cells are of the unsigned type that is as wide as `dtype`, and are only compared.
    pub unsigned: bool,
}

impl Source {
    #[inline(always)]
    pub fn is_missing<T: Number>(&self, cell: T) -> bool {
        cell.is_nan() || (self.has_nodata && cell == self.nodata.get())
    }

    #[inline(always)]
    pub fn lift<F: Fold, T: Number>(&self, cell: T) -> F {
        self.fold(cell.cast(), self.is_missing(cell))
    }

    /// A cell past a `constant` edge.
    #[inline(always)]
    pub fn constant<F: Fold>(&self) -> F {
        self.fold(self.cval.get(), self.cval_is_missing)
    }

    #[inline(always)]
    fn fold<F: Fold>(&self, value: F::Number, missing: bool) -> F {
        match F::SPOILED {
            Some(_) if missing && self.omit => F::EMPTY,
            Some(spoiled) if missing => spoiled,
            _ => F::of(value).as_unsigned(self.unsigned).reversed(self.reverse),
        }
    }
}
