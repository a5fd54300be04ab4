//! Elastic waves, as velocities and stresses on a staggered grid.

use core::ops::Range;
use rustencil_gpu::rule::*;

parameters! {
    /// Of order 4 in space. Fields 0 to 2 are the velocity along each axis, and lie half a cell further along that axis.
    /// Fields 3 to 5 are the normal stresses. Fields 6 to 8 are the shear stresses across axes 0, 1 and 2, and lie half a
    /// cell further along the other two. The coefficients are one over the density, and Lamé's λ and μ.
    ///
    /// The spacing is 1, so it is stable while `dt` times the speed of P waves is below 0.49.
    pub struct Elastic { pub dt: f32 }
}

/// The field of the stress on two axes.
const STRESS: [[usize; 3]; 3] = [[3, 8, 7], [8, 4, 6], [7, 6, 5]];

/// A field's derivative along an axis, half a cell after the field's own place or half a cell before it.
#[inline(always)]
fn slope(cell: &impl Neighbourhood<Elastic, 3>, field: usize, axis: usize, is_after: bool) -> f32 {
    let last = if is_after { 2 } else { 1 };
    let near = cell.along(axis, last - 1)[field] - cell.along(axis, last - 2)[field];
    let far = cell.along(axis, last)[field] - cell.along(axis, last - 3)[field];
    9.0 / 8.0 * near - 1.0 / 24.0 * far
}

impl Rule<3> for Elastic {
    type State = [f32; 9];
    const RADIUS: usize = 2;
    const FOOTPRINT: Footprint = Footprint::Star;
    const COEFFICIENTS: usize = 3;
    const STAGES: &[Range<usize>] = &[0..3, 3..9];

    fn next(&self, cell: &impl Neighbourhood<Self, 3>) -> [f32; 9] {
        let mut own = cell.centre();
        let scaled = |array: usize| self.dt * cell.coefficient(array, [0; 3]);
        if cell.stage() == 0 {
            for (axis, [a, b, c]) in STRESS.into_iter().enumerate() {
                let force = slope(cell, a, 0, axis == 0) + slope(cell, b, 1, axis == 1) + slope(cell, c, 2, axis == 2);
                own[axis] += scaled(0) * force;
            }
        } else {
            let stretches = [slope(cell, 0, 0, false), slope(cell, 1, 1, false), slope(cell, 2, 2, false)];
            let pressure = scaled(1) * (stretches[0] + stretches[1] + stretches[2]);
            for (axis, [a, b]) in [(0, [1, 2]), (1, [2, 0]), (2, [0, 1])] {
                own[3 + axis] += pressure + 2.0 * scaled(2) * stretches[axis];
                own[6 + axis] += scaled(2) * (slope(cell, a, b, true) + slope(cell, b, a, true));
            }
        }
        own
    }
}
