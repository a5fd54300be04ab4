//! The arrays of `ndarray`.

use crate::error::{ensure, invalid};
use crate::{Array, Device, Element, Result, View, ViewMut};
use ndarray::{ArrayD, ArrayRef, Dimension};
use std::sync::LazyLock;

/// It holds nothing. A view only needs a device to refer to.
static HOST: LazyLock<Device> = LazyLock::new(Device::cpu);

fn check_lanes<T: Element>() -> Result<()> {
    ensure!(T::LANES == 1, "an ndarray's elements must be single cells; give its vectors an axis of their own");
    Ok(())
}

impl<'a> View<'a> {
    /// Borrows an array or a view of `ndarray`, of any strides, for the CPU.
    ///
    /// ```
    /// # use rustencil_link as _;
    /// # use rustencil::*;
    /// let image = ndarray::array![[1u8, 2], [3, 4]];
    /// let mut sums = ndarray::Array2::<u16>::zeros((2, 2));
    /// Filter::sum([1, 2]).apply_into(View::from_ndarray(&image.t())?, ViewMut::from_ndarray(&mut sums)?)?;
    /// assert_eq!(sums, ndarray::array![[2, 4], [4, 6]]);
    ///
    /// // A GPU needs a copy there, and one back.
    /// let highest = Filter::max(2).apply(&Device::auto().upload_ndarray(&image)?)?;
    /// assert_eq!(highest.view().to_ndarray::<u8>()?, image.into_dyn());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_ndarray<T: Element, D: Dimension>(array: &'a ArrayRef<T, D>) -> Result<Self> {
        check_lanes::<T>()?;
        // SAFETY: these are the array's cells, which are borrowed, and work on the host has ended when its call returns.
        unsafe { Self::from_raw_parts(&HOST, array.as_ptr().cast(), T::DTYPE, array.shape(), array.strides()) }
    }

    /// Waits for the device, and downloads the cells.
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayD<T>> {
        check_lanes::<T>()?;
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?)
            .map_err(|error| invalid!("shape {:?}: {error}", self.shape()))
    }
}

impl<'a> ViewMut<'a> {
    /// See [`View::from_ndarray`].
    pub fn from_ndarray<T: Element, D: Dimension>(array: &'a mut ArrayRef<T, D>) -> Result<Self> {
        check_lanes::<T>()?;
        let first = array.as_mut_ptr().cast();
        // SAFETY: as there, and the cells are borrowed alone.
        unsafe { Self::from_raw_parts(&HOST, first, T::DTYPE, array.shape(), array.strides()) }
    }
}

impl Device {
    /// A row-major copy of an array or a view of `ndarray`.
    pub fn upload_ndarray<T: Element, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Array> {
        check_lanes::<T>()?;
        match array.as_slice() {
            Some(cells) => self.upload(cells, array.shape()),
            None => self.upload(&View::from_ndarray(array)?.to_vec::<T>()?, array.shape()),
        }
    }
}
