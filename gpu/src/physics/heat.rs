//! The heat equation by forward Euler steps.
//!
//! Both rules add differences to the cell, so a uniform field stays uniform to the bit. Weights that only nearly sum
//! to 1 would make it drift.

use crate::rule::{Footprint, Neighbourhood, Real, Rule, offset_along, unrolled};

/// One diffusivity for all cells. With `SOURCES`, array 0 holds what each cell gains in a step.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Diffusion<T, const AXES: usize, const SOURCES: bool> {
    /// Diffusivity times the time step, over the square of each axis's spacing.
    pub rates: [T; AXES],
    /// What every cell gains in a step, unless there is an array of that.
    pub gain: T,
}

impl<T: Real, const AXES: usize, const SOURCES: bool> Rule<AXES> for Diffusion<T, AXES, SOURCES> {
    type State = T;
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;
    const COEFFICIENTS: usize = SOURCES as usize;

    #[inline(always)]
    fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> T {
        let centre = cell.centre();
        let mut change = if SOURCES { cell.coefficient(0, [0; AXES]) } else { self.gain };
        unrolled!(for back in 0..AXES => {
            let axis = AXES - 1 - back;
            let bend = centre.fused(T::from_i64(-2), cell.along(axis, -1) + cell.along(axis, 1));
            change = self.rates[axis].fused(bend, change);
        });
        centre + change
    }
}

/// A diffusivity per cell, in conservative form: what leaves a cell through a face enters its neighbour.
///
/// Each axis has an array with the rate of the face between each cell and the next along it. With `SOURCES`, a last array
/// holds what each cell gains in a step.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Conduction<T, const AXES: usize, const SOURCES: bool> {
    /// What every cell gains in a step, unless there is an array of that.
    pub gain: T,
}

impl<T: Real, const AXES: usize, const SOURCES: bool> Rule<AXES> for Conduction<T, AXES, SOURCES> {
    type State = T;
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;
    const COEFFICIENTS: usize = AXES + SOURCES as usize;

    #[inline(always)]
    fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> T {
        let centre = cell.centre();
        let mut change = if SOURCES { cell.coefficient(AXES, [0; AXES]) } else { self.gain };
        unrolled!(for back in 0..AXES => {
            let axis = AXES - 1 - back;
            change = cell.coefficient(axis, offset_along(axis, -1)).fused(cell.along(axis, -1) - centre, change);
            change = cell.coefficient(axis, [0; AXES]).fused(cell.along(axis, 1) - centre, change);
        });
        centre + change
    }
}
