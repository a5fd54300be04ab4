//! An image's opacity is never filtered. It waits here, and joins the result.

use super::stage::Stage;
use crate::cli::{Failure, usage};
use crate::io::Axes;
use crate::scalar::range;
use crate::{Arithmetic, Array, DType, View};

/// With an axis of one sample at the end.
pub struct Alpha(Array);

/// The value of full opacity.
fn opaque(dtype: DType) -> f64 {
    if dtype.is_float() { 1.0 } else { *range(dtype).end() as f64 }
}

/// A copy of the colours alone, and their axes.
pub fn colours(image: View, axes: &Axes) -> Result<(Array, Axes), Failure> {
    let last = image.shape().len() - 1;
    let colours = Arithmetic::copy().apply(image.slice(last, 0..image.shape()[last] - 1)?, 0)?;
    Ok((colours, Axes { alpha: false, ..axes.clone() }))
}

impl Alpha {
    pub fn of(image: View) -> Result<Self, Failure> {
        let (last, samples) = (image.shape().len() - 1, image.shape()[image.shape().len() - 1]);
        Ok(Self(Arithmetic::copy().apply(image.slice(last, samples - 1..samples)?, 0)?))
    }

    /// A result of another type gets the same share of full opacity.
    pub fn join(&self, result: &Stage) -> Result<(Array, Axes), Failure> {
        let (mut shape, dtype) = (result.array.shape().to_vec(), result.array.dtype());
        let last = self.0.shape().len() - 1;
        if shape.len() != last + 1 {
            return Err(usage!("a result of shape {shape:?} has other axes than the image, and cannot take its alpha"));
        }
        let kept = |axis: usize| result.start[axis]..result.start[axis] + shape[axis];
        let mut alpha = (0..last).try_fold(self.0.view(), |view, axis| view.slice(axis, kept(axis)))?;
        let scaled;
        if dtype != alpha.dtype() {
            scaled = Arithmetic::mul().dtype(DType::F64).apply(alpha, opaque(dtype) / opaque(alpha.dtype()))?;
            alpha = scaled.view();
        }
        let colours = shape[last];
        shape[last] += 1;
        let mut image = Array::unwritten(alpha.device, &shape, dtype)?;
        Arithmetic::copy().apply_into(&*result.array, 0, image.view_mut().slice(last, 0..colours)?)?;
        Arithmetic::copy().apply_into(alpha, 0, image.view_mut().slice(last, colours..colours + 1)?)?;
        Ok((image, Axes { alpha: true, ..result.axes.clone() }))
    }
}
