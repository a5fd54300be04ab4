//! Maxwell's equations on Yee's grid.

use core::ops::Range;
use rustencil_gpu::rule::*;

parameters! {
    /// Fields 0 to 2 are E along each axis, and lie half a cell further along that axis. Fields 3 to 5 are H, which lies
    /// half a cell further along the other two, and half a step later. The coefficient is one over the permittivity.
    ///
    /// The spacing and the speed of light in a vacuum are 1, so it is stable for a `dt` of up to 0.577.
    pub struct Maxwell { pub dt: f32 }
}

impl Rule<3> for Maxwell {
    type State = [f32; 6];
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;
    const COEFFICIENTS: usize = 1;
    const STAGES: &[Range<usize>] = &[0..3, 3..6];

    fn next(&self, cell: &impl Neighbourhood<Self, 3>) -> [f32; 6] {
        let mut own = cell.centre();
        // E takes the curl of H by differences with the cell before, and then H that of E with the cell after.
        let (changed, curled, side, rate) = match cell.stage() {
            0 => (0, 3, -1, -self.dt * cell.coefficient(0, [0; 3])),
            _ => (3, 0, 1, -self.dt),
        };
        for (axis, [a, b]) in [(0, [1, 2]), (1, [2, 0]), (2, [0, 1])] {
            let along_a = cell.along(a, side)[curled + b] - own[curled + b];
            let along_b = cell.along(b, side)[curled + a] - own[curled + a];
            own[changed + axis] += rate * (along_a - along_b);
        }
        own
    }
}
