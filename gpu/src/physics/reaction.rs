//! A rule of two coupled fields, which keeps the schedules honest about them.

use crate::number::Number;
use crate::rule::{Footprint, Neighbourhood, Rule};

/// Gray and Scott's reaction of two chemicals that diffuse, with a time step and a spacing of 1.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct GrayScott {
    pub diffusivities: [f32; 2],
    pub feed: f32,
    pub kill: f32,
}

impl Rule<2> for GrayScott {
    type State = [f32; 2];
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;

    #[inline(always)]
    fn next(&self, cell: &impl Neighbourhood<Self, 2>) -> [f32; 2] {
        let centre @ [u, v] = cell.centre();
        let (north, west, east, south) = (cell.get([-1, 0]), cell.get([0, -1]), cell.get([0, 1]), cell.get([1, 0]));
        let [spread_u, spread_v] = [0, 1].map(|i| {
            let laplacian = centre[i].fused(-4.0, north[i] + west[i] + east[i] + south[i]);
            self.diffusivities[i].fused(laplacian, centre[i])
        });
        let reaction = u * v * v;
        [self.feed.fused(1.0 - u, spread_u - reaction), (-self.feed - self.kill).fused(v, spread_v + reaction)]
    }
}
