//! Short vectors that move in one memory access.

use crate::element::{DType, Element, sealed::Sealed};
use core::fmt;
use core::ops::{Deref, DerefMut};

/// A cell type that comes in vectors of `N` lanes: all ten do, for 2, 4, 8 and 16 lanes.
pub trait Lanes<const N: usize>: Element {
    #[doc(hidden)]
    type Alignment: Copy + Send + Sync;
}

/// `N` cells of type `T`, usable as a buffer's element and as a by-value kernel argument.
///
/// On host and device alike its size is that of `[T; N]`, and it is aligned to that size or to 16 bytes, whichever is
/// less. No GPU that we target moves more than 16 bytes in one access.
///
/// ```
/// # use rustencil_gpu::Vector;
/// let lanes = Vector::new([1.0f32, 2.0, 3.0, 4.0]);
/// assert_eq!((lanes[2], align_of_val(&lanes)), (3.0, 16));
/// ```
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Vector<T: Lanes<N>, const N: usize> {
    alignment: [T::Alignment; 0],
    lanes: [T; N],
}

impl<T: Lanes<N>, const N: usize> Vector<T, N> {
    /// A vector of these lanes.
    pub const fn new(lanes: [T; N]) -> Self {
        Self { alignment: [], lanes }
    }
}

impl<T: Lanes<N>, const N: usize> From<[T; N]> for Vector<T, N> {
    fn from(lanes: [T; N]) -> Self {
        Self::new(lanes)
    }
}

impl<T: Lanes<N>, const N: usize> Default for Vector<T, N> {
    fn default() -> Self {
        Self::new([T::default(); N])
    }
}

impl<T: Lanes<N>, const N: usize> Deref for Vector<T, N> {
    type Target = [T; N];
    fn deref(&self) -> &[T; N] {
        &self.lanes
    }
}

impl<T: Lanes<N>, const N: usize> DerefMut for Vector<T, N> {
    fn deref_mut(&mut self) -> &mut [T; N] {
        &mut self.lanes
    }
}

impl<T: Lanes<N> + PartialEq, const N: usize> PartialEq for Vector<T, N> {
    fn eq(&self, other: &Self) -> bool {
        self.lanes == other.lanes
    }
}

impl<T: Lanes<N> + fmt::Debug, const N: usize> fmt::Debug for Vector<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lanes.fmt(f)
    }
}

impl<T: Lanes<N>, const N: usize> Sealed for Vector<T, N> {}

impl<T: Lanes<N>, const N: usize> Element for Vector<T, N> {
    const DTYPE: DType = T::DTYPE;
    const LANES: usize = N;
}

// SAFETY: a vector is plain numbers, with no pointer or padding.
#[cfg(all(feature = "cust", not(target_arch = "nvptx64")))]
unsafe impl<T: Lanes<N>, const N: usize> cust_core::DeviceCopy for Vector<T, N> {}

macro_rules! alignments {
    ($($name:ident $bytes:literal)*) => {$(
        #[repr(C, align($bytes))]
        #[derive(Clone, Copy)]
        pub struct $name(u8);
    )*};
}
alignments!(Align2 2 Align4 4 Align8 8 Align16 16);

/// The assertion is compiled for the host and for the device, so the two cannot disagree.
macro_rules! lanes {
    ($($type:ty),* => $widths:tt) => { $(lanes!(@ $type, $widths);)* };
    (@ $type:ty, [$($lanes:literal $alignment:ident),*]) => {$(
        impl Lanes<$lanes> for $type {
            type Alignment = $alignment;
        }
        const _: () = {
            let bytes = $lanes * size_of::<$type>();
            assert!(size_of::<Vector<$type, $lanes>>() == bytes);
            assert!(align_of::<Vector<$type, $lanes>>() == if bytes < 16 { bytes } else { 16 });
        };
    )*};
}
lanes!(u8, i8 => [2 Align2, 4 Align4, 8 Align8, 16 Align16]);
lanes!(u16, i16 => [2 Align4, 4 Align8, 8 Align16, 16 Align16]);
lanes!(u32, i32, f32 => [2 Align8, 4 Align16, 8 Align16, 16 Align16]);
lanes!(u64, i64, f64 => [2 Align16, 4 Align16, 8 Align16, 16 Align16]);
