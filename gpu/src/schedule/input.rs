//! Loads for the tuned kernels, which learn the input's type from their settings.
//!
//! Loading is apart from lifting, so that a kernel can start many loads, do other work, and only then wait for them.
//! In between, a cell's bits sit in a value of the fold's type, which is never narrower.

use super::bits::{bits_as, unpack};
use super::divisions::cells_in;
use crate::args::{Buffers, setting};
use crate::boundary::Place;
use crate::formula::{Fold, Source};
use crate::number::Number;
use crate::simt::{Global, arbitrary};
use crate::unroll::{map, up_to};
use crate::with_dtype;
use core::marker::PhantomData;

/// Whether a plan ever reads cells of `T` with the accumulator `A`. Saying so halves the code.
pub const fn feeds<T: Number, A: Number>() -> bool {
    match (T::IS_FLOAT, A::IS_FLOAT) {
        (true, false) => false,
        (false, true) => size_of::<T>() <= 2 || size_of::<A>() == 8,
        _ => size_of::<T>() <= size_of::<A>(),
    }
}

/// Which cells of a stretch the input does not hold, with a bit for each.
#[derive(Clone, Copy, Default)]
pub struct Absent {
    pub constant: u32,
    /// This wins over `constant`.
    pub left_out: u32,
}

impl Absent {
    /// For a stretch whose `outside` cells lie past an edge of its own axis, on a line that the other axes put at `line`.
    #[inline(always)]
    pub fn new(line: Place, outside: u32, edge_is_constant: bool) -> Self {
        let all = |holds: bool| if holds { u32::MAX } else { 0 };
        Self {
            constant: outside | all(line == Place::Constant),
            left_out: outside & all(!edge_is_constant) | all(line == Place::LeftOut),
        }
    }

    /// With the cells that lie past an edge of one more axis.
    #[inline(always)]
    pub fn and(self, outside: u32, edge_is_constant: bool) -> Self {
        Self { constant: self.constant | outside, left_out: self.left_out | if edge_is_constant { 0 } else { outside } }
    }
}

/// `N` cells of a column, on their way from memory.
#[derive(Clone, Copy)]
pub struct Fetched<F, const N: usize> {
    bits: [F; N],
    absent: Absent,
}

impl<F: Fold, const N: usize> Fetched<F, N> {
    /// Cells that no result depends on.
    #[inline(always)]
    pub fn unused() -> Self {
        Self { bits: core::array::from_fn(|_| bits_as(arbitrary::<u64>())), absent: Absent::default() }
    }
}

/// `V` adjacent cells, on their way from memory.
#[derive(Clone, Copy)]
pub struct FetchedVector<F, const V: usize>([F; V]);

impl<F: Fold, const V: usize> FetchedVector<F, V> {
    pub const UNUSED: Self = Self([F::EMPTY; V]);
}

/// Calls `$function` with a first type argument of the width of the input's cells.
macro_rules! by_width {
    ($function:ident::<_ $(, $more:tt)*>($($argument:expr),*)) => {
        match setting::input_bytes() {
            1 => $function::<u8 $(, $more)*>($($argument),*),
            2 => $function::<u16 $(, $more)*>($($argument),*),
            4 if size_of::<F>() > 4 => $function::<u32 $(, $more)*>($($argument),*),
            8 if size_of::<F>() > 8 => $function::<u64 $(, $more)*>($($argument),*),
            _ => $function::<F $(, $more)*>($($argument),*),
        }
    };
}

/// The input, from some cell on. Offsets and strides count cells, or folds if it holds those.
#[derive(Clone, Copy)]
pub struct Input<F> {
    source: Source,
    address: Global<u8>,
    fold: PhantomData<F>,
}

impl<F: Fold> Input<F> {
    #[inline(always)]
    pub fn new(buffers: &Buffers, source: &Source) -> Self {
        let source = Source {
            dtype: setting::input(),
            folds: setting::input_folds(),
            has_nodata: setting::input_nodata(),
            reverse: setting::input_reversed(),
            unsigned: setting::unsigned(),
            omit: setting::omit(),
            ..*source
        };
        Self { source, address: Global::at(buffers.input), fold: PhantomData }
    }

    #[inline(always)]
    pub fn offset(self, cells: i64) -> Self {
        Self { address: self.address.offset(cells * i64::from(setting::input_bytes())), ..self }
    }

    /// How many cells this is past the start of an aligned vector of `V`.
    #[inline(always)]
    pub fn misalignment<const V: usize>(&self) -> u32 {
        cells_in(self.address.address() as u32, setting::input_bytes()) % V as u32
    }

    /// Starts bringing the 32 bytes around the cell, which is in bounds, into the second-level cache.
    #[inline(always)]
    pub fn prefetch(&self) {
        self.address.prefetch();
    }

    /// Starts loading the first `count` of `N` cells that lie `stride` apart, rounded up to `GRAIN` or to `N`.
    ///
    /// # Safety
    /// The input holds them.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    pub unsafe fn strided<const N: usize, const GRAIN: usize>(&self, stride: i64, count: u32) -> Fetched<F, N> {
        #[inline(always)]
        unsafe fn load<T: Copy, F: Fold, const N: usize, const GRAIN: usize>(
            first: Global<u8>,
            stride: i64,
            count: u32,
        ) -> Fetched<F, N> {
            let (mut cells, mut cell) = (Fetched::unused(), first.cast::<T>());
            up_to::<N, GRAIN>(
                count,
                #[inline(always)]
                |i| {
                    // SAFETY: the caller vouches for the cells, and a filter never writes its input.
                    (cells.bits[i], cell) = (bits_as(unsafe { cell.read_constant() }), cell.advance(stride));
                },
            );
            cells
        }
        // SAFETY: passed on to the caller.
        unsafe { by_width!(load::<_, F, N, GRAIN>(self.address, stride, count)) }
    }

    /// As [`Self::strided`], for cells of which each has an index of its own. Absent ones are loaded too, which spares a
    /// test for each.
    ///
    /// # Safety
    /// The input holds every one.
    #[inline(always)]
    pub unsafe fn scattered<I: Copy + Into<i64>, const N: usize, const GRAIN: usize>(
        &self,
        indices: [I; N],
        stride: i64,
        absent: Absent,
        count: u32,
    ) -> Fetched<F, N> {
        #[inline(always)]
        unsafe fn load<T: Copy, F: Fold, const N: usize, const GRAIN: usize>(
            address: impl Fn(usize) -> Global<u8>,
            count: u32,
        ) -> [F; N] {
            let mut bits = Fetched::unused().bits;
            // SAFETY: the caller vouches for the cells, and a filter never writes its input.
            up_to::<N, GRAIN>(count, |i| bits[i] = bits_as(unsafe { address(i).cast::<T>().read_constant() }));
            bits
        }
        let stride_bytes = stride * i64::from(setting::input_bytes());
        let address = |i: usize| self.address.offset(indices[i].into() * stride_bytes);
        // SAFETY: passed on to the caller.
        Fetched { bits: unsafe { by_width!(load::<_, F, N, GRAIN>(address, count)) }, absent }
    }

    /// Starts loading a vector.
    ///
    /// # Safety
    /// The input holds it, and it is aligned.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    pub unsafe fn vector<const V: usize>(&self) -> FetchedVector<F, V> {
        #[inline(always)]
        unsafe fn load<T: Copy, F: Fold, const V: usize>(first: Global<u8>) -> FetchedVector<F, V> {
            // SAFETY: the caller vouches for the cells, and a filter never writes its input.
            FetchedVector(bits_as(unsafe { first.cast::<[T; V]>().read_constant() }))
        }
        // SAFETY: passed on to the caller.
        unsafe { by_width!(load::<_, F, V>(self.address)) }
    }

    #[inline(always)]
    pub fn lift<const N: usize>(&self, cells: &Fetched<F, N>) -> [F; N] {
        let Absent { constant, left_out } = cells.absent;
        let mut folds = map(self.lift_all(map(cells.bits, |bits| [bits])), |[fold]| fold);
        if constant | left_out != 0 {
            for i in 0..N {
                folds[i] = if constant >> i & 1 != 0 { self.source.constant() } else { folds[i] };
                folds[i] = if left_out >> i & 1 != 0 { F::EMPTY } else { folds[i] };
            }
        }
        folds
    }

    #[inline(always)]
    pub fn lift_vector<const V: usize>(&self, vector: FetchedVector<F, V>) -> [F; V] {
        self.lift_all([vector.0])[0]
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    fn lift_all<const V: usize, const N: usize>(&self, mut vectors: [[F; V]; N]) -> [[F; V]; N] {
        if !self.source.folds {
            with_dtype!(self.source.dtype, T => if const { feeds::<T, F::Number>() } {
                for vector in &mut vectors {
                    let bits = *vector;
                    *vector = core::array::from_fn(|lane| self.source.lift(unpack::<T>(bits, lane)));
                }
            });
        }
        vectors
    }
}
