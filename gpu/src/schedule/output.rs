//! Stores for the tuned kernels, which learn the output's type from their settings.
//!
//! Results are first converted on the assumption that they fit the type. Only if one does not, they are stored again
//! one by one, saturated and counted.

use super::bits::bits_as;
use super::divisions::cells_in;
use super::losses;
use crate::args::{Buffers, setting};
use crate::formula::{Fold, InRange, Losses, Outcome, Sink};
use crate::number::Number;
use crate::simt::{Global, thread};
use crate::unroll::map;
use crate::{DType, with_dtype};
use core::marker::PhantomData;

/// Whether a plan ever stores results of the accumulator `A` as `U`.
const fn yields<A: Number, U: Number>() -> bool {
    !(A::IS_FLOAT && size_of::<A>() == 4) || size_of::<U>() <= if U::IS_FLOAT { 4 } else { 2 }
}

/// Calls `$function` with a first type argument of the width of the output's cells.
macro_rules! by_width {
    ($function:ident::<_ $(, $more:tt)*>($($argument:expr),*)) => {
        match setting::output_bytes() {
            1 => $function::<u8 $(, $more)*>($($argument),*),
            2 => $function::<u16 $(, $more)*>($($argument),*),
            8 if const { yields::<F::Number, u64>() } => $function::<u64 $(, $more)*>($($argument),*),
            _ => $function::<u32 $(, $more)*>($($argument),*),
        }
    };
}

/// The output, from some cell on. Offsets and strides count cells, or folds if it takes those.
#[derive(Clone, Copy)]
pub struct Output<F> {
    sink: Sink,
    address: Global<u8>,
    fold: PhantomData<F>,
}

impl<F: Fold> Output<F> {
    #[inline(always)]
    pub fn new(buffers: &Buffers, sink: &Sink) -> Self {
        let sink = Sink {
            dtype: setting::output(),
            folds: setting::output_folds(),
            has_nodata: setting::output_nodata(),
            reverse: setting::output_reversed(),
            unsigned: setting::unsigned(),
            derived: setting::derived(),
            quotient: setting::quotient(),
            marks: setting::marks(),
            ..*sink
        };
        Self { sink, address: Global::at(buffers.output), fold: PhantomData }
    }

    #[inline(always)]
    pub fn offset(self, cells: i64) -> Self {
        Self { address: self.address.offset(cells * i64::from(setting::output_bytes())), ..self }
    }

    /// The same output, for another fold of the same accumulator. It takes cells, and not folds.
    #[inline(always)]
    pub fn cast<G>(self) -> Output<G> {
        Output { sink: self.sink, address: self.address, fold: PhantomData }
    }

    /// How many cells this is past the start of an aligned vector of `V`.
    #[inline(always)]
    pub fn misalignment<const V: usize>(&self) -> u32 {
        cells_in(self.address.address() as u32, setting::output_bytes()) % V as u32
    }

    /// The place of a fold, in an output that takes folds.
    #[inline(always)]
    pub fn as_folds(&self) -> Global<F> {
        self.address.cast()
    }

    /// Stores those of `N` results, `stride` apart, that have a bit in `wanted`.
    ///
    /// # Safety
    /// They are cells of the output that no other thread writes.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    pub unsafe fn strided<const N: usize>(&self, stride: i64, folds: [F; N], wanted: u32, lost: &mut Losses) {
        #[inline(always)]
        unsafe fn store<U: Copy, W: Copy, const N: usize>(first: Global<u8>, stride: i64, words: [W; N], wanted: u32) {
            let mut cell = first.cast::<U>();
            for i in 0..N {
                if wanted >> i & 1 != 0 {
                    // SAFETY: passed on to the caller.
                    unsafe { cell.write(bits_as(words[i])) };
                }
                cell = cell.advance(stride);
            }
        }
        // SAFETY: passed on to the caller.
        unsafe {
            if self.sink.folds {
                return store::<F, F, N>(self.address, stride, folds, wanted);
            }
            let (words, fit) = self.words(folds);
            by_width!(store::<_, u64, N>(self.address, stride, words, wanted));
            if !fit {
                self.one_by_one(stride, folds, wanted, lost);
            }
        }
    }

    /// Stores the results of an aligned vector that have a bit in `wanted`.
    ///
    /// # Safety
    /// As for [`Self::strided`].
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    pub unsafe fn vector<const V: usize>(&self, folds: [F; V], wanted: u32, lost: &mut Losses) {
        #[inline(always)]
        unsafe fn store<U: Copy, W: Copy, const V: usize>(first: Global<u8>, words: [W; V]) {
            // SAFETY: passed on to the caller.
            unsafe { first.cast::<[U; V]>().write(map(words, bits_as)) }
        }
        // SAFETY: passed on to the caller.
        unsafe {
            if wanted == (1 << V) - 1 {
                if self.sink.folds {
                    return store::<F, F, V>(self.address, folds);
                }
                if let (words, true) = self.words(folds) {
                    return by_width!(store::<_, u64, V>(self.address, words));
                }
            }
            self.one_by_one(1, folds, wanted, lost);
        }
    }

    /// The results' bits, and whether all of them are right.
    #[inline(always)]
    fn words<const N: usize>(&self, folds: [F; N]) -> ([u64; N], bool) {
        let (sink, outcomes) = (&self.sink, map(folds, |fold| fold.outcome(None, &self.sink)));
        match sink.dtype {
            DType::F32 => {
                (map(outcomes, |outcome| bits_as(sink.cell::<_, f32>(outcome, &mut Losses::default()))), true)
            }
            DType::F64 if const { yields::<F::Number, f64>() } => {
                (map(outcomes, |outcome| bits_as(sink.cell::<_, f64>(outcome, &mut Losses::default()))), true)
            }
            integer => {
                let (mut range, mut present) = (InRange::new(8 * setting::output_bytes(), integer.is_signed()), true);
                let words = map(outcomes, |outcome| {
                    let (value, missing) = match outcome {
                        // Without a no-data value, the range's test finds NaN.
                        Outcome::Number(value) => (value, sink.has_nodata && value.is_nan()),
                        _ => (F::Number::ZERO, true),
                    };
                    let whole = range.convert(if missing { F::Number::ZERO } else { value });
                    present &= !missing;
                    if missing { sink.nodata.get() } else { whole.cast() }
                });
                (words, range.held() && (present || sink.has_nodata))
            }
        }
    }

    /// A rolled loop, with the folds moving past it, keeps this rare path to one copy of `finish`.
    ///
    /// # Safety
    /// As for [`Self::strided`].
    #[inline(always)]
    unsafe fn one_by_one<const N: usize>(&self, stride: i64, mut folds: [F; N], mut wanted: u32, lost: &mut Losses) {
        let mut cell = *self;
        while wanted != 0 {
            // SAFETY: passed on to the caller.
            unsafe {
                match wanted & 1 {
                    0 => {}
                    _ if self.sink.folds => cell.as_folds().write(folds[0]),
                    _ => cell.finish(folds[0].outcome(None, &self.sink), lost),
                }
            }
            folds = core::array::from_fn(|i| folds[(i + 1) % N]);
            (cell, wanted) = (cell.offset(stride), thread::opaque(wanted >> 1));
        }
    }

    /// Stores one result.
    ///
    /// # Safety
    /// This is a cell of the output that no other thread writes.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    pub unsafe fn finish(&self, outcome: Outcome<F::Number>, lost: &mut Losses) {
        with_dtype!(self.sink.dtype, U => if const { yields::<F::Number, U>() } {
            // SAFETY: passed on to the caller.
            unsafe { self.address.cast::<U>().write(self.sink.cell(outcome, lost)) }
        });
    }
}

/// Hands the losses to the host, if the output can have any.
///
/// # Safety
/// Every lane of the warp calls this.
#[inline(always)]
pub unsafe fn report(buffers: &Buffers, lost: Losses) {
    if !(setting::output().is_float() || setting::output_folds()) {
        // SAFETY: passed on to the caller.
        unsafe { losses::report(buffers, lost) };
    }
}

/// A mask of the first `count` of at most 31 cells.
#[inline(always)]
pub fn first_cells(count: u32) -> u32 {
    (1 << count) - 1
}
