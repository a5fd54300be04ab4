//! Single cells of a sweep's arrays. Every `offset` is that of a cell which the array holds.

use crate::args::Banks;
use crate::rule::State;
use crate::simt::{Global, backend::advance_once as advance};

impl Banks {
    /// The same arrays of `T`, from `offset` on.
    #[inline(always)]
    pub(super) fn shifted<T>(&self, offset: i64) -> Self {
        let bytes = offset * size_of::<T>() as i64;
        let optional = |address: u64, bytes: i64| if address == 0 { 0 } else { advance(address, bytes) };
        let mut coefficients = self.coefficients;
        for array in 0..coefficients.len() {
            coefficients[array] = advance(coefficients[array], bytes);
        }
        Self {
            current: advance(self.current, bytes),
            previous: advance(self.previous, bytes),
            next: advance(self.next, bytes),
            before_next: optional(self.before_next, bytes),
            mask: optional(self.mask, offset),
            coefficients,
            ..*self
        }
    }

    #[inline(always)]
    pub(super) fn cell<T: Copy>(&self, bank: u64, field: usize, offset: i64) -> Global<T> {
        Global::at(bank).offset(field as i64 * self.field_stride + offset)
    }

    /// `bank` is one that the sweep does not write.
    #[inline(always)]
    pub(super) unsafe fn read<S: State>(&self, bank: u64, offset: i64) -> S {
        // SAFETY: the cell is in bounds, and nothing writes it.
        S::from_fn(
            #[inline(always)]
            |field| unsafe { self.cell(bank, field, offset).read_constant() },
        )
    }

    /// Zero for a rule of one level.
    #[inline(always)]
    pub(super) unsafe fn read_previous<S: State>(&self, levels: usize, offset: i64) -> S {
        // SAFETY: passed on to the caller.
        if levels == 2 { unsafe { self.read(self.previous, offset) } } else { S::zero() }
    }

    /// Writes a cell that this thread owns, and its values one step earlier if they are wanted.
    #[inline(always)]
    pub(super) unsafe fn write<S: State>(&self, levels: usize, offset: i64, next: S, before: S) {
        for field in 0..S::FIELDS {
            // SAFETY: the cell is in bounds, and no other thread has it.
            unsafe {
                self.cell(self.next, field, offset).write(next.field(field));
                if levels == 2 && self.before_next != 0 {
                    self.cell(self.before_next, field, offset).write(before.field(field));
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn prefetch<S: State>(&self, bank: u64, offset: i64) {
        for field in 0..S::FIELDS {
            self.cell::<S::Cell>(bank, field, offset).prefetch();
        }
    }

    #[inline(always)]
    pub(super) unsafe fn coefficient<T: Copy>(&self, array: usize, offset: i64) -> T {
        // SAFETY: the cell is in the array or its padding, and nothing writes it.
        unsafe { Global::at(self.coefficients[array]).offset(offset).read_once() }
    }

    #[inline(always)]
    pub(super) unsafe fn is_masked(&self, offset: i64) -> bool {
        // SAFETY: the cell is in bounds, and nothing writes it.
        self.mask != 0 && unsafe { Global::<u8>::at(self.mask).offset(offset).read_constant() } != 0
    }

    #[inline(always)]
    pub(super) unsafe fn table_item<T: Copy>(&self, index: u64) -> T {
        // SAFETY: the table has at least one item, and nothing writes it.
        unsafe { Global::at(self.table).offset(index.min(self.table_last) as i64).read_once() }
    }
}
