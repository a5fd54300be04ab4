//! The wave equation by leapfrog steps, with a point source and absorbing layers.

use crate::number::Number;
use crate::rule::{Footprint, Neighbourhood, Real, Rule, unrolled};

/// The absorbing layers at the two ends of an axis.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Layer<T> {
    /// The first and the last cell that lie in neither.
    pub clear: [i32; 2],
    /// At each end, the damping of a cell over the square of its depth in the layer.
    pub steepness: [T; 2],
    /// The smallest spacing over this axis's.
    pub closeness: T,
}

/// Order `2 * RADIUS` in space. Array 0 holds how many of the smallest spacings a wave travels in a step, and the table
/// what the source adds in each step.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Leapfrog<T, const AXES: usize, const RADIUS: usize> {
    /// For each axis, the weights of the second differences over 1, 2... cells.
    pub weights: [[T; RADIUS]; AXES],
    pub layers: [Layer<T>; AXES],
    pub source: [i32; AXES],
}

impl<T: Real, const AXES: usize, const RADIUS: usize> Rule<AXES> for Leapfrog<T, AXES, RADIUS> {
    type State = T;
    const RADIUS: usize = RADIUS;
    const FOOTPRINT: Footprint = Footprint::Star;
    const COEFFICIENTS: usize = 1;
    const LEVELS: usize = 2;

    #[inline(always)]
    fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> T {
        let (centre, previous, position) = (cell.centre(), cell.previous(), cell.position());
        let (travel, push) = (cell.coefficient(0, [0; AXES]), cell.table(cell.step()));
        let (mut laplacian, mut at_source) = (T::ZERO, true);
        unrolled!(for back in 0..AXES => {
            let axis = AXES - 1 - back;
            unrolled!(for term in 0..RADIUS => {
                let distance = term as i32 + 1;
                let bend = centre.fused(T::from_i64(-2), cell.along(axis, -distance) + cell.along(axis, distance));
                laplacian = self.weights[axis][term].fused(bend, laplacian);
            });
            at_source &= position[axis] == self.source[axis];
        });
        let kick = (travel * travel).fused(laplacian, if at_source { push } else { T::ZERO });
        // The first step starts from a velocity, and so has only half a step's acceleration.
        let free = centre + kick.fused(T::from_f32(if cell.step() == 0 { 0.5 } else { 1.0 }), centre - previous);

        // A layer damps u_t + c u_n, which is zero in a wave that leaves head-on. Such a wave enters with no echo at
        // any wavelength, turns at the wall, and dies on its way back (Israeli and Orszag, 1981).
        let (mut damping, mut drift) = (T::ZERO, T::ZERO);
        unrolled!(for back in 0..AXES => {
            let axis = AXES - 1 - back;
            let Layer { clear, steepness, closeness } = self.layers[axis];
            let depths = [clear[0].wrapping_sub(position[axis]), position[axis].wrapping_sub(clear[1])];
            let (low, high): (T, T) = (depths[0].max(0).cast(), depths[1].max(0).cast());
            let (low, high) = (low * low * steepness[0] * closeness, high * high * steepness[1] * closeness);
            damping = damping + (low + high);
            drift = ((high - low) * closeness).fused(cell.along(axis, 1) - cell.along(axis, -1), drift);
        });
        (-travel).fused(travel.fused(drift, damping * (free - previous)), free)
    }
}
