//! Correlation with weights that are given at run time.

use crate::rule::{Footprint, Linear, Neighbourhood, Real, Rule, State, last_axes, unrolled};

/// Room for the largest weights, a box of 7x7.
pub const SMALL_WEIGHTS: usize = 49;

/// Weights in a box of `2 * RADIUS + 1` cells a side, in row-major order. A star skips those off its axes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SmallWeights<T, const AXES: usize, const RADIUS: usize, const BOX: bool>(pub [T; SMALL_WEIGHTS]);

impl<T: Real, const AXES: usize, const RADIUS: usize, const BOX: bool> Linear<AXES>
    for SmallWeights<T, AXES, RADIUS, BOX>
{
    type State = T;
    const RADIUS: usize = RADIUS;
    const FOOTPRINT: Footprint = if BOX { Footprint::Box } else { Footprint::Star };

    #[inline(always)]
    fn add_row(&self, mut sum: T, row: [i32; AXES], cell: impl Fn(i32) -> T) -> T {
        let radius = RADIUS as i32;
        let (mut middle, mut reach) = (0, radius);
        for axis in 0..AXES {
            middle = middle * (2 * radius + 1) + row[axis] + radius;
            if !BOX && row[axis] != 0 {
                reach = 0;
            }
        }
        unrolled!(for column in 0..2 * RADIUS + 1 => {
            let x = column as i32 - radius;
            if x.abs() <= reach {
                sum = self.0[(middle + x) as usize].fused(cell(x), sum);
            }
        });
        sum
    }
}

/// Weights of any size, which are in the table in row-major order. The host states how far they really reach.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct AnyWeights<T> {
    pub sizes: [i32; 3],
    pub cell: core::marker::PhantomData<T>,
}

impl<T: Real> Rule<3> for AnyWeights<T> {
    type State = T;
    const RADIUS: usize = u32::MAX as usize;
    const FOOTPRINT: Footprint = Footprint::Box;

    #[inline(always)]
    fn next(&self, cell: &impl Neighbourhood<Self, 3>) -> T {
        let [planes, rows, columns] = self.sizes.map(|size| -(size / 2)..size - size / 2);
        let (mut sum, mut tap) = (<T as State>::zero(), 0);
        for z in planes {
            for y in rows.clone() {
                // Over a range, this loop would not be unrolled, and its loads would not overlap.
                let mut x = columns.start;
                while x < columns.end {
                    let weight = cell.table(tap);
                    if weight != T::ZERO {
                        sum = weight.fused(cell.get(last_axes([z, y, x])), sum);
                    }
                    (x, tap) = (x + 1, tap + 1);
                }
            }
        }
        sum
    }
}
