//! A fluid by the lattice Boltzmann method, with 19 velocities in three dimensions (D3Q19).

use rustencil_gpu::rule::*;

parameters! {
    /// Flow along the last axis, between two walls across axis 0. Each field is the share of the fluid that moves at one of
    /// [`Self::VELOCITIES`].
    pub struct Channel {
        /// One over the time in which collisions restore the equilibrium. The viscosity is `(1 / rate - 0.5) / 3`.
        pub rate: f32,
        /// What the flow gains in speed in a step.
        pub push: f32,
        /// The indices of the two planes of solid cells. The fluid sticks half a cell from each.
        pub walls: [i32; 2],
    }
}

impl Channel {
    /// After the one at rest, they come in opposite pairs.
    #[rustfmt::skip]
    pub const VELOCITIES: [[i32; 3]; 19] = [
        [0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1],
        [1, 1, 0], [-1, -1, 0], [1, -1, 0], [-1, 1, 0], [1, 0, 1], [-1, 0, -1],
        [1, 0, -1], [-1, 0, 1], [0, 1, 1], [0, -1, -1], [0, 1, -1], [0, -1, 1],
    ];

    /// A field's share of a fluid at rest.
    #[inline(always)]
    pub const fn weight(field: usize) -> f32 {
        match field {
            0 => 1.0 / 3.0,
            1..7 => 1.0 / 18.0,
            _ => 1.0 / 36.0,
        }
    }
}

/// `value` times -1, 0 or 1. The compiler may not drop a product with zero, since that could be NaN.
#[inline(always)]
fn times(sign: i32, value: f32) -> f32 {
    if sign == 0 { -0.0 } else { sign as f32 * value }
}

impl Rule<3> for Channel {
    type State = [f32; 19];
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Box;

    fn next(&self, cell: &impl Neighbourhood<Self, 3>) -> [f32; 19] {
        let (mut arrived, mut density, mut momentum) = ([0.0; 19], 0.0, [0.0; 3]);
        for (field, &[z, y, x]) in Self::VELOCITIES.iter().enumerate() {
            let share = cell.get([-z, -y, -x])[field];
            (arrived[field], density) = (share, density + share);
            momentum = [momentum[0] + times(z, share), momentum[1] + times(y, share), momentum[2] + times(x, share)];
        }
        let volume = 1.0 / density;
        let [w, v, u] = [momentum[0] * volume, momentum[1] * volume, momentum[2] * volume];
        let (still, plane) = (1.0 - 1.5 * (w * w + v * v + u * u), cell.position()[0]);
        let (is_solid, mut next) = (plane == self.walls[0] || plane == self.walls[1], arrived);
        for (field, &[z, y, x]) in Self::VELOCITIES.iter().enumerate() {
            let (along, share) = (times(z, w) + times(y, v) + times(x, u), Self::weight(field) * density);
            let equilibrium = share * (still + along * (3.0 + 4.5 * along));
            let collided =
                arrived[field] + self.rate * (equilibrium - arrived[field]) + times(x, 3.0 * self.push * share);
            let opposite = if field == 0 { 0 } else { ((field - 1) ^ 1) + 1 };
            next[field] = if is_solid { arrived[opposite] } else { collided };
        }
        next
    }
}
