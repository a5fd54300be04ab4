//! Single cells of a sweep's arrays. Every `offset` is that of a cell which the array holds.

use crate::args::Banks;
use crate::rule::{State, has_field};
use crate::simt::Global;

impl Banks {
    /// The same arrays of `T`, from `cells` and then `bytes` further on.
    #[inline(always)]
    pub(super) fn shifted<T>(&self, cells: i64, bytes: u32) -> Self {
        let shift = |address: u64, size: usize| {
            let own = bytes / (size_of::<T>() / size) as u32;
            Global::<u8>::at(address).advance_once(cells * size as i64).offset(own.into()).address()
        };
        let mut coefficients = self.coefficients;
        for array in 0..coefficients.len() {
            coefficients[array] = shift(coefficients[array], size_of::<T>());
        }
        Self {
            current: shift(self.current, size_of::<T>()),
            previous: shift(self.previous, size_of::<T>()),
            next: shift(self.next, size_of::<T>()),
            before_next: shift(self.before_next, size_of::<T>()),
            mask: shift(self.mask, 1),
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

    /// Where a field lies in the middle of a step. Earlier launches have computed those that have a bit in `done`.
    #[inline(always)]
    pub(super) fn latest<T: Copy>(&self, done: u32, field: usize) -> Global<T> {
        let bank = if has_field(done, field) { self.next } else { self.current };
        Global::<T>::at(bank).advance_once(field as i64 * self.field_stride)
    }

    /// Loads of one address merge, and those of fields that are not used go.
    #[inline(always)]
    pub(super) unsafe fn read_latest<S: State>(&self, done: u32, offset: i64) -> S {
        S::from_fn(
            #[inline(always)]
            // SAFETY: the cell is in bounds, and this launch writes only the fields of a later stage.
            |field| unsafe { self.latest(done, field).offset(offset).read_once() },
        )
    }

    /// Writes those fields of an owned cell that have a bit.
    #[inline(always)]
    pub(super) unsafe fn write_fields<S: State>(&self, fields: u32, offset: i64, next: S) {
        for field in 0..S::FIELDS {
            if has_field(fields, field) {
                // SAFETY: the cell is in bounds, and no other thread has it.
                unsafe { self.latest(fields, field).offset(offset).write(next.field(field)) };
            }
        }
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
                if levels == 2 && self.writes_before {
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

    /// Prefetches the level before and the coefficients, as far as the rule has them.
    #[inline(always)]
    pub(super) fn prefetch_others<S: State>(&self, levels: usize, coefficients: usize, offset: i64) {
        if levels == 2 {
            self.prefetch::<S>(self.previous, offset);
        }
        for array in 0..coefficients {
            self.prefetch::<S::Cell>(self.coefficients[array], offset);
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
        self.masked && unsafe { Global::<u8>::at(self.mask).offset(offset).read_constant() } != 0
    }

    #[inline(always)]
    pub(super) unsafe fn table_item<T: Copy>(&self, index: u64) -> T {
        // SAFETY: the table has at least one item, and nothing writes it.
        unsafe { Global::at(self.table).offset(index.min(self.table_last) as i64).read_once() }
    }
}
