//! Four cells of a row at a time, for the schedules that keep cells in registers.
//!
//! Every `offset` is that of a quad which the arrays hold.

use crate::args::{Banks, QUAD};
use crate::number::Number;
use crate::rule::State;
use crate::simt::{Global, WARP, warp};

pub type Quad<S> = [S; QUAD];

impl Banks {
    #[inline(always)]
    pub(super) unsafe fn read_quad<S: State>(&self, bank: u64, offset: i64) -> Quad<S> {
        let mut quad = [S::zero(); QUAD];
        for field in 0..S::FIELDS {
            // SAFETY: the quad is in bounds and aligned, and nothing writes it.
            let cells = unsafe { self.cell::<S::Cell>(bank, field, offset).lanes::<QUAD>().read_constant() };
            for i in 0..QUAD {
                quad[i] = S::from_fn(|other| if other == field { cells[i] } else { quad[i].field(other) });
            }
        }
        quad
    }

    /// As [`Self::write`].
    #[inline(always)]
    pub(super) unsafe fn write_quad<S: State>(&self, levels: usize, offset: i64, next: Quad<S>, before: Quad<S>) {
        for field in 0..S::FIELDS {
            let cells = |[a, b, c, d]: Quad<S>| [a.field(field), b.field(field), c.field(field), d.field(field)];
            // SAFETY: the quad is in bounds and aligned, and no other thread has it.
            unsafe {
                self.cell::<S::Cell>(self.next, field, offset).lanes().write(cells(next));
                if levels == 2 && self.writes_before {
                    self.cell::<S::Cell>(self.before_next, field, offset).lanes().write(cells(before));
                }
            }
        }
    }

    /// The coefficient `x` cells past a quad's start. It is read with its own quad, and the compiler merges the reads.
    #[inline(always)]
    pub(super) unsafe fn coefficient_by_quad<T: Copy>(&self, array: usize, offset: i64, x: i32) -> T {
        let (quads, lane) = (x >> QUAD.ilog2(), x as usize % QUAD);
        let first = Global::<T>::at(self.coefficients[array]).offset(offset).lanes::<QUAD>();
        // SAFETY: the quad is in the array or its padding, and nothing writes it.
        unsafe { first.offset(quads.into()).read_once()[lane] }
    }
}

/// The `state` of the lane before (-1) or after (1) this one. The warp's two ends get each other's, which is stale.
///
/// # Safety
/// Every lane of the warp calls this.
#[inline(always)]
pub unsafe fn beside<S: State>(state: S, side: i32) -> S {
    let lane = warp::lane_id().wrapping_add_signed(side) % WARP;
    S::from_fn(
        #[inline(always)]
        |field| {
            let (raw, mut theirs) = (state.field(field).to_raw(), 0);
            for word in 0..size_of::<S::Cell>().div_ceil(4) {
                // SAFETY: passed on to the caller.
                theirs |= u128::from(unsafe { warp::shuffle((raw >> (32 * word)) as u32, lane) }) << (32 * word);
            }
            Number::from_raw(theirs)
        },
    )
}
