//! Rules that add up their neighbourhood row by row.

use super::{Footprint, Neighbourhood, Rule, State, around::last_axes};

/// A [`Rule`] that is a sum over the rows of its neighbourhood, from zero and in row-major order.
///
/// A kernel can then keep one running sum per output in place of every row with its neighbours, which halves the
/// registers of a 5x5 box.
pub trait Linear<const AXES: usize>: Copy + Send + Sync + 'static {
    /// As [`Rule::State`].
    type State: State;
    /// As [`Rule::RADIUS`].
    const RADIUS: usize;
    /// As [`Rule::FOOTPRINT`].
    const FOOTPRINT: Footprint;

    /// Adds one row to `sum`. `row` is the offset of the row's middle cell, and `cell(x)` lies `x` cells along it.
    fn add_row(&self, sum: Self::State, row: [i32; AXES], cell: impl Fn(i32) -> Self::State) -> Self::State;
}

#[diagnostic::do_not_recommend]
impl<L: Linear<AXES>, const AXES: usize> Rule<AXES> for L {
    type State = L::State;
    const RADIUS: usize = L::RADIUS;
    const FOOTPRINT: Footprint = L::FOOTPRINT;
    const BY_ROWS: bool = true;

    #[inline(always)]
    fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> L::State {
        let [planes, rows] = [3, 2].map(|axes| if AXES >= axes { L::RADIUS as i32 } else { 0 });
        let mut sum = State::zero();
        for z in -planes..planes + 1 {
            for y in -rows..rows + 1 {
                if z == 0 || y == 0 || matches!(L::FOOTPRINT, Footprint::Box) {
                    sum = self.add_row(
                        sum,
                        last_axes([z, y, 0]),
                        #[inline(always)]
                        |x| cell.get(last_axes([z, y, x])),
                    );
                }
            }
        }
        sum
    }

    #[inline(always)]
    fn fold_row(&self, sum: L::State, row: [i32; AXES], cell: impl Fn(i32) -> L::State) -> L::State {
        self.add_row(sum, row, cell)
    }
}
