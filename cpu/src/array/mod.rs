//! Arrays that live on a device.

mod borrowed;
mod pieces;
mod runs;
mod view;

pub(crate) use crate::layout::{Layout, Rows};
pub(crate) use pieces::{PIECE_CELLS, index_of};
pub(crate) use runs::offset;
pub use view::{View, ViewMut};

use crate::engine::Memory;
use crate::{DType, Device, Result};
use std::fmt;

/// An array of up to 8 axes that owns its memory on a [`Device`].
pub struct Array {
    device: Device,
    memory: Memory,
    layout: Layout,
}

impl Array {
    /// A row-major array whose cells the caller is about to write.
    pub(crate) fn unwritten(device: &Device, shape: &[usize], dtype: DType) -> Result<Self> {
        let layout = Layout::dense(shape, dtype)?;
        Ok(Self::new(device, device.engine().allocate(layout.bytes())?, layout))
    }

    fn new(device: &Device, memory: Memory, layout: Layout) -> Self {
        Self { device: device.clone(), memory, layout }
    }

    /// The number of cells along each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The distance between neighbours along each axis, in cells.
    pub fn strides(&self) -> &[isize] {
        self.layout.strides()
    }

    /// The type of the cells.
    pub fn dtype(&self) -> DType {
        self.layout.dtype
    }

    /// Where the array lives.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Borrows the array for reading.
    pub fn view(&self) -> View<'_> {
        View { device: &self.device, address: self.memory.address(), layout: self.layout, needs_wait: false }
    }

    /// Borrows the array for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut(self.view())
    }
}

impl Device {
    /// A row-major array of zeros.
    pub fn zeros(&self, shape: &[usize], dtype: DType) -> Result<Array> {
        let layout = Layout::dense(shape, dtype)?;
        Ok(Array::new(self, self.engine().zeros(layout.bytes())?, layout))
    }

    /// A 2D array of zeros whose rows are padded, so that each starts at an address that suits the device.
    pub fn zeros_pitched(&self, rows: usize, columns: usize, dtype: DType) -> Result<Array> {
        let layout = Layout::dense(&[rows, columns], dtype)?;
        if layout.len() == 0 {
            return self.zeros(layout.shape(), dtype);
        }
        let (memory, pitch_bytes) = self.engine().zeros_pitched(rows, columns * dtype.bytes())?;
        Ok(Array::new(self, memory, layout.with_stride(0, (pitch_bytes / dtype.bytes()) as isize)))
    }

    /// A row-major array of zeros on the CPU, which this device copies at its full rate: for a GPU, it is page-locked.
    ///
    /// Reach its cells with [`Array::as_mut_slice`]. Locking is slow, so use such an array many times.
    pub fn pinned(&self, shape: &[usize], dtype: DType) -> Result<Array> {
        let layout = Layout::dense(shape, dtype)?;
        Ok(Array::new(&Self::cpu(), self.engine().pinned(layout.bytes())?, layout))
    }
}

impl<'a> From<&'a Array> for View<'a> {
    fn from(array: &'a Array) -> Self {
        array.view()
    }
}

impl<'a> From<&'a mut Array> for ViewMut<'a> {
    fn from(array: &'a mut Array) -> Self {
        array.view_mut()
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array of {} {:?} on {}", self.dtype(), self.shape(), self.device)
    }
}
