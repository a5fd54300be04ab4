//! Loads and stores for the general kernels, which learn the cell types at run time.

use crate::args::Buffers;
use crate::boundary::Place;
use crate::formula::{Fold, Losses, Outcome, Sink, Source};
use crate::number::Number;
use crate::simt::Global;
use crate::with_dtype;

/// # Safety
/// An offset in `place` is a cell of the input.
#[inline(always)]
pub unsafe fn load<F: Fold>(buffers: &Buffers, source: &Source, place: Place) -> F {
    let offset = match place {
        Place::At(offset) => offset,
        Place::Constant => return source.constant(),
        Place::LeftOut => return F::EMPTY,
    };
    // SAFETY: the caller vouches for the offset, and a filter never writes its input.
    unsafe {
        if source.folds {
            return Global::<F>::at(buffers.input).offset(offset).read_constant();
        }
        with_dtype!(source.dtype, T => {
            // No plan sums floats as integers; saying so halves the code.
            if T::IS_FLOAT && !F::Number::IS_FLOAT {
                return F::EMPTY;
            }
            source.lift(Global::<T>::at(buffers.input).offset(offset).read_constant())
        })
    }
}

/// # Safety
/// `offset` is a cell of the output that no other thread writes.
#[inline(always)]
pub unsafe fn store<F: Fold>(buffers: &Buffers, sink: &Sink, offset: i64, fold: F, losses: &mut Losses) {
    // SAFETY: the caller vouches for the offset.
    unsafe {
        if sink.folds {
            return Global::<F>::at(buffers.output).offset(offset).write(fold);
        }
        store_outcome(buffers, sink, offset, fold.outcome(None, sink, sink.dtype.is_float()), losses);
    }
}

/// # Safety
/// As for [`store`].
#[inline(always)]
pub unsafe fn store_outcome<A: Number>(
    buffers: &Buffers,
    sink: &Sink,
    offset: i64,
    outcome: Outcome<A>,
    losses: &mut Losses,
) {
    // SAFETY: the caller vouches for the offset.
    with_dtype!(sink.dtype, U => unsafe { Global::<U>::at(buffers.output).offset(offset).write(sink.cell(outcome, losses)) });
}
