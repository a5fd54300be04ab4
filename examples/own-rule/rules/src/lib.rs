//! What one cell becomes. This is all the code that runs on the GPU.

#![no_std]
#![forbid(unsafe_code)]

mod elastic;
mod fluid;
mod maxwell;

pub use elastic::Elastic;
pub use fluid::Channel;
pub use maxwell::Maxwell;

use rustencil_gpu::rule::*;

parameters! {
    /// Conway's Game of Life, on cells of 0 and 1.
    pub struct Life;

    /// Two chemicals that diffuse and react. The time step and the spacing are 1.
    pub struct GrayScott { pub diffusivities: [f32; 2], pub feed: f32, pub kill: f32 }

    /// Smooths an image, but not across steps that are well above `edge`. It is stable for a `rate` of up to 0.25.
    pub struct PeronaMalik { pub edge: f32, pub rate: f32 }

    /// The five-point heat equation, to compare with the library's own.
    pub struct Heat { pub rate: f64 }
}

impl Rule<2> for Life {
    type State = u8;
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Box;

    fn next(&self, cell: &impl Neighbourhood<Self, 2>) -> u8 {
        let row = |y| cell.get([y, -1]) + cell.get([y, 0]) + cell.get([y, 1]);
        let neighbours = row(-1) + row(0) + row(1) - cell.centre();
        u8::from(neighbours == 3 || (neighbours == 2 && cell.centre() == 1))
    }
}

impl Rule<2> for GrayScott {
    type State = [f32; 2];
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;

    fn next(&self, cell: &impl Neighbourhood<Self, 2>) -> [f32; 2] {
        let [u, v] = cell.centre();
        let around = |i: usize| at!(cell, -1, 0)[i] + at!(cell, 0, -1)[i] + at!(cell, 0, 1)[i] + at!(cell, 1, 0)[i];
        let reaction = u * v * v;
        [
            u + self.diffusivities[0] * (around(0) - 4.0 * u) - reaction + self.feed * (1.0 - u),
            v + self.diffusivities[1] * (around(1) - 4.0 * v) + reaction - (self.feed + self.kill) * v,
        ]
    }
}

impl Rule<2> for PeronaMalik {
    type State = f32;
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;

    fn next(&self, cell: &impl Neighbourhood<Self, 2>) -> f32 {
        let falloff = -1.0 / (self.edge * self.edge);
        let flow = |neighbour: f32| {
            let step = neighbour - cell.centre();
            step * math::exp(falloff * step * step)
        };
        let inflow = flow(at!(cell, -1, 0)) + flow(at!(cell, 0, -1)) + flow(at!(cell, 0, 1)) + flow(at!(cell, 1, 0));
        cell.centre() + self.rate * inflow
    }
}

impl Rule<2> for Heat {
    type State = f64;
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;

    fn next(&self, cell: &impl Neighbourhood<Self, 2>) -> f64 {
        let around = at!(cell, -1, 0) + at!(cell, 0, -1) + at!(cell, 0, 1) + at!(cell, 1, 0);
        cell.centre() + self.rate * (around - 4.0 * cell.centre())
    }
}
