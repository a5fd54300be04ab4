//! Moves rows between the caller's strided arrays and a tile. The CPU engine touches raw memory only here.

use multiversion::multiversion;
use rustencil_gpu::formula::{Fold, Losses, Sink, Source};
use rustencil_gpu::number::Number;
use rustencil_gpu::with_dtype;

/// Evenly spaced cells of an array. The offset and the stride count cells.
#[derive(Clone, Copy)]
pub struct Row {
    pub address: u64,
    pub offset: i64,
    pub stride: i64,
}

impl Row {
    /// Calls `visit` with each item and its cell. Contiguous rows get a loop of their own, which vectorises.
    #[inline(always)]
    fn each<T, I>(self, items: impl Iterator<Item = I>, mut visit: impl FnMut(I, *mut T)) {
        let first = (self.address as *mut T).wrapping_offset(self.offset as isize);
        if self.stride == 1 {
            items.enumerate().for_each(|(i, item)| visit(item, first.wrapping_add(i)));
        } else {
            items
                .enumerate()
                .for_each(|(i, item)| visit(item, first.wrapping_offset(i as isize * self.stride as isize)));
        }
    }

    /// # Safety
    /// The row has as many cells of `T` as there are items, and no other thread is writing them.
    #[inline(always)]
    pub unsafe fn read<T: Copy, I>(self, items: impl Iterator<Item = I>, mut take: impl FnMut(I, T)) {
        // SAFETY: passed on to the caller.
        self.each(items, |item, cell: *mut T| take(item, unsafe { cell.read() }));
    }

    /// # Safety
    /// The row has as many cells of `T` as there are values, and no other thread is using them.
    #[inline(always)]
    pub unsafe fn write<T: Copy>(self, values: impl Iterator<Item = T>) {
        // SAFETY: passed on to the caller.
        self.each(values, |value, cell: *mut T| unsafe { cell.write(value) });
    }
}

/// # Safety
/// As for [`Row::read`], with the source's type.
#[multiversion(targets("x86_64+avx2+fma"))]
pub unsafe fn load<F: Fold>(source: &Source, row: Row, folds: &mut [F]) {
    let source = *source;
    with_dtype!(source.dtype, T => {
        // No plan sums floats as integers.
        if const { !T::IS_FLOAT || F::Number::IS_FLOAT } {
            // SAFETY: passed on to the caller.
            unsafe { row.read(folds.iter_mut(), #[inline(always)] |fold, cell: T| *fold = source.lift(cell)) }
        }
    });
}

/// # Safety
/// As for [`Row::write`], with the sink's type.
#[multiversion(targets("x86_64+avx2+fma"))]
pub unsafe fn store<F: Fold>(sink: &Sink, folds: &[F], row: Row) -> Losses {
    let (sink, mut lost) = (*sink, Losses::default());
    // SAFETY: passed on to the caller.
    with_dtype!(sink.dtype, U => unsafe { row.write(folds.iter().map(#[inline(always)] |&fold| sink.finish::<F, U>(fold, &mut lost))) });
    lost
}
