//! Rules that add up their neighbourhood row by row.

use super::{Footprint, Neighbourhood, Rule, State, around::last_axes, unrolled};

/// A [`Rule`] that is a sum over the rows of its neighbourhood, from zero and in row-major order.
///
/// A kernel can then keep one running sum per output in place of every row with its neighbours, which halves the
/// registers of a 5x5 box.
pub trait Linear<const AXES: usize>: super::Parameters {
    /// As [`Rule::State`].
    type State: State;
    /// As [`Rule::RADIUS`], and at most 4.
    const RADIUS: usize;
    /// As [`Rule::FOOTPRINT`].
    const FOOTPRINT: Footprint;

    /// Adds one row to `sum`. `row` is the offset of the row's middle cell, and `cell(x)` lies `x` cells along it.
    fn add_row(&self, sum: Self::State, row: [i32; AXES], cell: impl Fn(i32) -> Self::State) -> Self::State;
}

/// Calls `visit` with the offset of each row's middle cell, in the order in which a linear rule adds them.
#[inline(always)]
pub fn each_row<R: Rule<AXES>, const AXES: usize>(mut visit: impl FnMut([i32; 3])) {
    unrolled!(for plane in 0..if AXES > 2 && R::BY_ROWS { 2 * R::RADIUS + 1 } else { 1 } => {
        each_row_of::<R, AXES>(if AXES > 2 { plane as i32 - R::RADIUS as i32 } else { 0 }, &mut visit);
    });
}

#[inline(always)]
fn each_row_of<R: Rule<AXES>, const AXES: usize>(z: i32, visit: &mut impl FnMut([i32; 3])) {
    unrolled!(for row in 0..if AXES > 1 && R::BY_ROWS { 2 * R::RADIUS + 1 } else { 1 } => {
        let y = if AXES > 1 { row as i32 - R::RADIUS as i32 } else { 0 };
        if z == 0 || y == 0 || matches!(R::FOOTPRINT, Footprint::Box) {
            visit([z, y, 0]);
        }
    });
}

#[diagnostic::do_not_recommend]
impl<L: Linear<AXES>, const AXES: usize> Rule<AXES> for L {
    type State = L::State;
    const RADIUS: usize = L::RADIUS;
    const FOOTPRINT: Footprint = L::FOOTPRINT;
    const BY_ROWS: bool = true;

    #[inline(always)]
    fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> L::State {
        let mut sum = State::zero();
        each_row::<Self, AXES>(
            #[inline(always)]
            |row @ [z, y, _]| {
                sum = self.add_row(
                    sum,
                    last_axes(row),
                    #[inline(always)]
                    |x| cell.get(last_axes([z, y, x])),
                )
            },
        );
        sum
    }

    #[inline(always)]
    fn fold_row(&self, sum: L::State, row: [i32; AXES], cell: impl Fn(i32) -> L::State) -> L::State {
        self.add_row(sum, row, cell)
    }
}
