//! Arrays whose types say what they hold, for calls that a rule types.

use crate::array::PIECE_CELLS;
use crate::error::ensure;
use crate::{Array, Device, Element, Error, Result, View, ViewMut};
use rustencil_gpu::rule::State;
use std::marker::PhantomData;

/// An [`Array`] that is known to hold `T` on `AXES` axes.
///
/// `try_from` makes one of an `Array` with no copy, or of a [`View`] with one. `Array::from` and [`Self::view`] go back.
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// let array = Device::auto().upload(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2])?;
/// let first_row = Field::<f32, 2>::try_from(array.view().slice(0, 0..1)?)?;
/// assert_eq!(first_row.shape(), [1, 2]);
/// assert_eq!(Filter::max(3).apply(&first_row)?.to_vec::<f32>()?, [2.0, 2.0]);
/// assert!(Field::<f64, 2>::try_from(array).is_err());
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Field<T, const AXES: usize>(Array, PhantomData<T>);

impl<T: Element + State<Cell = T>, const AXES: usize> Field<T, AXES> {
    /// A field of these cells, in row-major order.
    pub fn upload(device: &Device, cells: &[T], shape: [usize; AXES]) -> Result<Self> {
        device.upload(cells, &shape)?.try_into()
    }

    /// A field whose cells are worked out on the host, each from its index.
    pub fn from_fn(device: &Device, shape: [usize; AXES], mut cell: impl FnMut([usize; AXES]) -> T) -> Result<Self> {
        let mut array = Array::unwritten(device, &shape, T::DTYPE)?;
        let (len, mut index) = (array.view().layout.len(), [0; AXES]);
        for start in (0..len).step_by(PIECE_CELLS) {
            let range = start..len.min(start + PIECE_CELLS);
            let next = |_| {
                let value = cell(index);
                for axis in (0..AXES).rev() {
                    index[axis] = (index[axis] + 1) % shape[axis];
                    if index[axis] > 0 {
                        break;
                    }
                }
                value
            };
            array.view_mut().reshape(&[len])?.slice(0, range.clone())?.write(&range.map(next).collect::<Vec<_>>())?;
        }
        array.try_into()
    }

    /// The number of cells along each axis.
    pub fn shape(&self) -> [usize; AXES] {
        std::array::from_fn(|axis| self.0.shape()[axis])
    }

    /// Downloads the cells in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.0.to_vec()
    }

    /// Borrows the field as an array.
    pub fn as_array(&self) -> &Array {
        &self.0
    }

    /// Borrows the field for reading.
    pub fn view(&self) -> View<'_> {
        self.0.view()
    }

    /// Borrows the field for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        self.0.view_mut()
    }

    /// A copy on the same device.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self(self.0.try_clone()?, PhantomData))
    }
}

impl<T: Element + State<Cell = T>, const AXES: usize> TryFrom<Array> for Field<T, AXES> {
    type Error = Error;

    fn try_from(array: Array) -> Result<Self> {
        let fits = (array.dtype(), array.shape().len()) == (T::DTYPE, AXES);
        ensure!(fits, "a field of {} on {AXES} axes cannot be made of an {array:?}", T::DTYPE);
        Ok(Self(array, PhantomData))
    }
}

impl<T: Element + State<Cell = T>, const AXES: usize> TryFrom<View<'_>> for Field<T, AXES> {
    type Error = Error;

    /// Copies the cells.
    fn try_from(view: View) -> Result<Self> {
        let (dtype, shape) = (view.dtype(), view.shape());
        let fits = (dtype, shape.len()) == (T::DTYPE, AXES);
        ensure!(fits, "a field of {} on {AXES} axes cannot be made of a view of {dtype} {shape:?}", T::DTYPE);
        Ok(Self(view.to_array()?, PhantomData))
    }
}

impl<T, const AXES: usize> From<Field<T, AXES>> for Array {
    fn from(field: Field<T, AXES>) -> Self {
        field.0
    }
}

impl<'a, T, const AXES: usize> From<&'a Field<T, AXES>> for View<'a> {
    fn from(field: &'a Field<T, AXES>) -> Self {
        field.0.view()
    }
}

impl<'a, T, const AXES: usize> From<&'a mut Field<T, AXES>> for ViewMut<'a> {
    fn from(field: &'a mut Field<T, AXES>) -> Self {
        field.0.view_mut()
    }
}

/// The fields of a rule whose cells hold `S`: a `&Field` for a number, and an array of them for an array.
///
/// A rule that has scratch fields takes [`WithoutScratch`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` are not the fields of a rule on {AXES} axes whose cells hold `{S}`",
    note = "pass `&field` for a number, or `[&first, &second]` for an array, each a `Field` of the rule's type and axes"
)]
pub trait Fields<S, const AXES: usize>: sealed::Sealed {
    /// As many fields, owned.
    type Output;

    #[doc(hidden)]
    const COUNT: usize;
    #[doc(hidden)]
    fn views(&self) -> Vec<View<'_>>;
    /// There is one array for each field, of the fields' type and axes.
    #[doc(hidden)]
    fn gather(arrays: Vec<Array>) -> Self::Output;
}

mod sealed {
    pub trait Sealed {}
}

impl<T, const AXES: usize> sealed::Sealed for &Field<T, AXES> {}
impl<T, const AXES: usize, const N: usize> sealed::Sealed for [&Field<T, AXES>; N] {}

impl<T, const AXES: usize> Fields<T, AXES> for &Field<T, AXES> {
    type Output = Field<T, AXES>;
    const COUNT: usize = 1;

    fn views(&self) -> Vec<View<'_>> {
        vec![self.0.view()]
    }

    fn gather(mut arrays: Vec<Array>) -> Self::Output {
        Field(arrays.remove(0), PhantomData)
    }
}

impl<T, const AXES: usize, const N: usize> Fields<[T; N], AXES> for [&Field<T, AXES>; N] {
    type Output = [Field<T, AXES>; N];
    const COUNT: usize = N;

    fn views(&self) -> Vec<View<'_>> {
        self.iter().map(|field| field.0.view()).collect()
    }

    fn gather(mut arrays: Vec<Array>) -> Self::Output {
        std::array::from_fn(|_| Field(arrays.remove(0), PhantomData))
    }
}

/// The fields of a rule that has [scratch fields](crate::rule::Rule::SCRATCH), which are left out:
/// `WithoutScratch([&u, &v])`.
#[derive(Clone, Copy, Debug)]
pub struct WithoutScratch<'a, T, const AXES: usize, const N: usize>(pub [&'a Field<T, AXES>; N]);

impl<T, const AXES: usize, const N: usize> sealed::Sealed for WithoutScratch<'_, T, AXES, N> {}

impl<T, const AXES: usize, const N: usize, const ALL: usize> Fields<[T; ALL], AXES> for WithoutScratch<'_, T, AXES, N> {
    type Output = [Field<T, AXES>; N];
    const COUNT: usize = N;

    fn views(&self) -> Vec<View<'_>> {
        self.0.views()
    }

    fn gather(arrays: Vec<Array>) -> Self::Output {
        <[&Field<T, AXES>; N]>::gather(arrays)
    }
}
