//! Copies of an array's cells: on its device, and to and from the host.

#[cfg(feature = "ndarray")]
mod ndarrays;

use crate::engine::host;
use crate::error::ensure;
use crate::layout::Rows;
use crate::{Arithmetic, Array, Device, Element, Report, Result, View, ViewMut};

impl Device {
    /// A row-major array of these elements. [`Vector`](crate::Vector) elements add a last axis for their lanes.
    pub fn upload<T: Element>(&self, elements: &[T], shape: &[usize]) -> Result<Array> {
        let lanes = Some(T::LANES).filter(|&lanes| lanes > 1);
        let mut array = Array::unwritten(self, &shape.iter().copied().chain(lanes).collect::<Vec<_>>(), T::DTYPE)?;
        array.view_mut().write(elements)?;
        Ok(array)
    }
}

impl Array {
    /// A row-major copy on the same device. See [`View::to_array`].
    pub fn try_clone(&self) -> Result<Self> {
        self.view().to_array()
    }

    /// Downloads the cells in row-major order. See [`View::to_vec`].
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }
}

impl<'a> View<'a> {
    /// Copies the cells into a new row-major array on the same device, and waits for it.
    ///
    /// ```
    /// # use rustencil_link as _;
    /// # use rustencil::*;
    /// let image = Device::auto().upload(&[1u8, 2, 3, 4, 5, 6], &[2, 3])?;
    /// let transposed = image.view().permute(&[1, 0])?.to_array()?;
    /// assert_eq!((transposed.shape(), transposed.strides()), (&[3, 2][..], &[2, 1][..]));
    /// assert_eq!(transposed.to_vec::<u8>()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_array(&self) -> Result<Array> {
        Arithmetic::copy().apply(*self, 0)
    }

    /// Waits for the device, and downloads the cells in row-major order.
    ///
    /// `T` is the cells' type, or a [`Vector`](crate::Vector) of it whose lanes divide their number.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.elements::<T>()?;
        self.download()
    }

    /// The cells' bytes, in row-major order.
    pub(crate) fn to_bytes(self) -> Result<Vec<u8>> {
        self.download()
    }

    /// The size of `T` divides that of all the cells.
    fn download<T: Element>(&self) -> Result<Vec<T>> {
        let Some(rows) = self.rows() else {
            return self.to_array()?.view().download();
        };
        let (bytes, mut elements) = (rows.count * rows.bytes, Vec::<T>::new());
        let len = bytes.div_ceil(size_of::<T>());
        host::reserve(&mut elements, len)?;
        // SAFETY: the rows are this view's cells, which fill `len` elements exactly, and any bytes are a valid element.
        unsafe {
            self.device.engine().download(self.address, rows, elements.as_mut_ptr().cast())?;
            elements.set_len(len);
        }
        Ok(elements)
    }

    /// The rows for a direct copy. The driver's 2D copies take pitches below 2^31.
    fn rows(&self) -> Option<Rows> {
        self.layout.rows().filter(|rows| rows.count == 1 || rows.pitch_bytes <= i32::MAX as usize)
    }
}

impl ViewMut<'_> {
    /// Copies cells of the same device and shape, and waits for it. They are converted as in [`Arithmetic`].
    pub fn assign<'a>(&mut self, source: impl Into<View<'a>>) -> Result<Report> {
        Arithmetic::copy().apply_into(source, 0, self)
    }

    /// Uploads new values for all the cells, in row-major order. A pitched array takes them in one 2D copy.
    pub fn write<T: Element>(&mut self, elements: &[T]) -> Result<()> {
        let (view, len) = (self.0, self.0.elements::<T>()?);
        ensure!(elements.len() == len, "shape {:?} takes {len} elements, not {}", view.shape(), elements.len());
        // SAFETY: an element has no padding.
        self.write_bytes(unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) })
    }

    /// As [`Self::write`], from the cells' bytes.
    pub(crate) fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let view = self.0;
        assert_eq!(bytes.len(), view.layout.bytes());
        let Some(rows) = view.rows() else {
            let mut dense = Array::unwritten(view.device, view.shape(), view.dtype())?;
            dense.view_mut().write_bytes(bytes)?;
            return Arithmetic::copy().apply_into(&dense, 0, self).map(drop);
        };
        // SAFETY: the rows are this view's cells, which it borrows alone, and are exactly as many bytes.
        unsafe { view.device.engine().upload(bytes.as_ptr(), view.address, rows) }
    }
}
