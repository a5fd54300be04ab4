//! Rules: what a cell becomes in one step. A rule knows nothing of threads, tiles, edges or fused steps.
//!
//! ```
//! use rustencil_gpu::rule::*;
//!
//! parameters! {
//!     pub struct Heat { pub rate: f32 }
//! }
//!
//! impl Rule<2> for Heat {
//!     type State = f32;
//!     const RADIUS: usize = 1;
//!     const FOOTPRINT: Footprint = Footprint::Star;
//!
//!     fn next(&self, cell: &impl Neighbourhood<Self, 2>) -> f32 {
//!         let around = at!(cell, -1, 0) + at!(cell, 0, -1) + at!(cell, 0, 1) + at!(cell, 1, 0);
//!         cell.centre() + self.rate * (around - 4.0 * cell.centre())
//!     }
//! }
//! ```

mod around;
mod linear;
#[cfg(not(shipped))]
pub mod math;
mod parameters;
mod state;
mod traits;

use core::ops::Range;

#[doc(inline)]
pub use crate::{__at as at, __parameters as parameters};
pub use linear::Linear;
pub use parameters::Parameters;
pub use state::{Real, State};
#[doc(hidden)]
pub use {
    crate::__in_stage as in_stage,
    around::{Around, checked, last_axes},
    linear::each_row,
    state::has_field,
    traits::Traits,
};

/// Which cells within its radius a rule looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Footprint {
    /// Those that differ from the centre along one axis at most.
    Star,
    /// All of them.
    Box,
}

/// The type of a rule's cells.
pub type Cell<R, const AXES: usize> = <<R as Rule<AXES>>::State as State>::Cell;

/// A function from a cell's neighbourhood on a grid of `AXES` axes to the cell's next values.
///
/// The type is declared in [`parameters!`], and its fields are the rule's parameters.
pub trait Rule<const AXES: usize>: Parameters {
    /// What a cell holds: a number, or an array with one for each field.
    type State: State;
    /// How far the rule looks along an axis.
    const RADIUS: usize;
    /// Which cells within that radius it looks at.
    const FOOTPRINT: Footprint;
    /// How many read-only arrays it has: at most 8, of the fields' type and shape.
    const COEFFICIENTS: usize = 0;
    /// 2 if it also looks at the cell's own values of the step before, and otherwise 1.
    const LEVELS: usize = 1;
    /// Splits a step into at most 8 stages, by the fields that each computes, such as `&[0..3, 3..6]`. Every field is in
    /// one stage. The default is a single stage.
    ///
    /// A stage sees what the earlier ones have computed, also in its neighbours. So a step looks as far as the radius
    /// times the number of stages. A rule with stages has one level, and at most 32 fields.
    const STAGES: &'static [Range<usize>] = &[];
    /// How many of the last fields only carry values from one stage to later ones. Each step starts with zeros in them,
    /// and a program neither gives nor gets them.
    const SCRATCH: usize = 0;

    /// The cell's values after the step. With [`Self::STAGES`], it is called for each [`Neighbourhood::stage`], and only
    /// that stage's fields are taken from the result.
    ///
    /// A kernel also calls it on cells whose results it throws away, so it must return whatever the values are.
    fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> Self::State;

    /// Whether the rule is [`Linear`], and [`Self::fold_row`] therefore exists.
    #[doc(hidden)]
    const BY_ROWS: bool = false;

    #[doc(hidden)]
    fn fold_row(&self, sum: Self::State, _row: [i32; AXES], _cell: impl Fn(i32) -> Self::State) -> Self::State {
        sum
    }
}

/// What a rule can see. Offsets count cells from the centre along each axis, and must lie in the rule's footprint.
///
/// Only the library implements it.
pub trait Neighbourhood<R: Rule<AXES>, const AXES: usize>: around::Sealed {
    /// The values of a neighbour. It panics outside the footprint. For a constant offset, [`at!`] checks that when the
    /// rule is compiled.
    fn get(&self, offset: [i32; AXES]) -> R::State;
    /// The cell's own values one step ago. The rule must declare two [`Rule::LEVELS`].
    fn previous(&self) -> R::State;
    /// A neighbour's cell of one of the read-only arrays. It panics outside the footprint, or past the last array.
    fn coefficient(&self, array: usize, offset: [i32; AXES]) -> Cell<R, AXES>;
    /// The cell's index in the whole grid.
    fn position(&self) -> [i32; AXES];
    /// How many steps came before this one.
    fn step(&self) -> u64;
    /// Which of the [`Rule::STAGES`] this is, counted from 0. A branch on it costs nothing.
    fn stage(&self) -> usize;
    /// An item of the read-only table, which continues with its last item for ever.
    #[doc(hidden)]
    fn table(&self, index: u64) -> Cell<R, AXES>;

    /// The cell's own values.
    #[inline(always)]
    fn centre(&self) -> R::State {
        self.get([0; AXES])
    }

    /// The values of the neighbour that lies `distance` cells along one axis.
    #[inline(always)]
    fn along(&self, axis: usize, distance: i32) -> R::State {
        self.get(offset_along(axis, distance))
    }
}

/// The offset of `distance` cells along one axis.
#[inline(always)]
pub(crate) fn offset_along<const AXES: usize>(axis: usize, distance: i32) -> [i32; AXES] {
    let mut offset = [0; AXES];
    offset[axis] = distance;
    offset
}

/// A loop over `0..$count` that is written out, for a constant count of at most 9.
///
/// On the host, LLVM leaves the outer one of two loops rolled, and then cannot vectorise the rule along a row.
macro_rules! unrolled {
    (for $index:ident in 0..$count:expr => $body:block) => {
        const { assert!(matches!($count, 0..=9), "the radius of a linear rule is at most 4") };
        unrolled!(@ $index, $count, $body, 0 1 2 3 4 5 6 7 8)
    };
    (@ $index:ident, $count:expr, $body:block, $($number:literal)*) => {
        $(if const { $number < $count } {
            let $index: usize = $number;
            $body
        })*
    };
}
pub(crate) use unrolled;

/// The values of the neighbour at a constant offset: `at!(cell, -1, 0)`. Outside the rule's radius or footprint, it
/// does not compile.
#[doc(hidden)]
#[macro_export]
macro_rules! __at {
    ($cell:expr, $x:expr) => {
        $crate::__at!(@ $cell, 1, 0, 0, $x)
    };
    ($cell:expr, $y:expr, $x:expr) => {
        $crate::__at!(@ $cell, 2, 0, $y, $x)
    };
    ($cell:expr, $z:expr, $y:expr, $x:expr) => {
        $crate::__at!(@ $cell, 3, $z, $y, $x)
    };
    // The function is declared here so that rustc blames the caller's line.
    (@ $cell:expr, $axes:literal, $z:expr, $y:expr, $x:expr) => {{
        #[inline(always)]
        fn at_offset<R: $crate::rule::Rule<$axes>, const Z: i32, const Y: i32, const X: i32>(
            cell: &impl $crate::rule::Neighbourhood<R, $axes>,
        ) -> R::State {
            const {
                let inside = $crate::rule::Traits::of::<R, $axes>().covers([Z, Y, X]);
                assert!(inside, "the offset is outside the rule's radius or footprint");
            }
            cell.get($crate::rule::last_axes([Z, Y, X]))
        }
        at_offset::<_, { $z }, { $y }, { $x }>($cell)
    }};
}
