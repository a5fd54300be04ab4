//! The cells of a host array, as slices.

use super::{Array, View};
use crate::error::ensure;
use crate::{Element, Result};

impl Array {
    /// The cells of a host array in row-major order, with no copy. A GPU's array, or a pitched one, is refused.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        let (first, len) = self.host_cells()?;
        // SAFETY: these are the array's own cells, and work on the host has ended when its call returns.
        Ok(unsafe { std::slice::from_raw_parts(first, len) })
    }

    /// As [`Self::as_slice`], for writing.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        let (first, len) = self.host_cells()?;
        // SAFETY: as there, and the array is borrowed alone.
        Ok(unsafe { std::slice::from_raw_parts_mut(first, len) })
    }

    /// As [`Self::as_slice`], whatever the type.
    #[cfg(feature = "files")]
    pub(crate) fn host_bytes(&self) -> Result<&[u8]> {
        rustencil_gpu::with_dtype!(self.dtype(), T => self.as_slice::<T>().map(bytemuck::cast_slice))
    }

    fn host_cells<T: Element>(&self) -> Result<(*mut T, usize)> {
        ensure!(self.device.gpu().is_none(), "the array is on {}; download it with to_vec", self.device);
        ensure!(self.layout.is_dense(), "the array has gaps between its rows; copy it with to_vec");
        let first = self.memory.address() as *mut T;
        ensure!(first.is_aligned(), "the array is not aligned for vectors of {} lanes", T::LANES);
        Ok((first, self.view().elements::<T>()?))
    }
}

impl View<'_> {
    /// How many `T` the cells make.
    pub(crate) fn elements<T: Element>(&self) -> Result<usize> {
        let cells = self.layout.len();
        ensure!(T::DTYPE == self.dtype(), "the array holds {}, not {}", self.dtype(), T::DTYPE);
        ensure!(cells.is_multiple_of(T::LANES), "{cells} cells do not fill whole vectors of {} lanes", T::LANES);
        Ok(cells / T::LANES)
    }
}

/// The offset of a cell that is numbered in row-major order.
pub(crate) fn offset(mut number: usize, shape: &[usize], strides: &[isize]) -> isize {
    let along = |(&len, &stride): (&usize, &isize)| {
        let index = number % len;
        number /= len;
        index as isize * stride
    };
    shape.iter().zip(strides).rev().map(along).sum()
}

#[cfg(feature = "files")]
impl super::ViewMut<'_> {
    /// Hands over the bytes of each [shared run](crate::layout::Layout::shared_run) of a host array, with its offset under the other strides.
    pub(crate) fn each_run<E>(
        &mut self,
        other: &[isize],
        mut take: impl FnMut(isize, &mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let view = self.0;
        assert!(view.device.gpu().is_none(), "a GPU's cells cannot be read in place");
        let ((axes, cells), bytes) = (view.layout.shared_run(other), view.dtype().bytes());
        let outer = &view.shape()[..view.shape().len() - axes];
        (0..view.layout.len() / cells.max(1)).try_for_each(|run| {
            let [own, theirs] = [view.strides(), other].map(|strides| offset(run, outer, strides));
            let first = view.address.wrapping_add_signed((own * bytes as isize) as i64) as *mut u8;
            // SAFETY: the run is cells of this view, which borrows them alone.
            take(theirs, unsafe { std::slice::from_raw_parts_mut(first, cells * bytes) })
        })
    }
}
