//! Rules that use every part of the interface. Those of integers show any cell that comes from the wrong place.

#![no_std]
#![forbid(unsafe_code)]

use core::ops::Range;
use rustencil_gpu::rule::*;

parameters! {
    /// Two levels, two fields, two coefficient arrays, the position and the step, on any axes.
    pub struct Hash { pub odd: bool, pub factors: [u32; 2] }
    /// A box on three axes.
    pub struct Cube;
    /// Too wide for the streaming kernels, and on two axes also for tiles.
    pub struct Wide;
    /// No neighbours.
    pub struct Local;
    /// A linear rule.
    pub struct Rows;
    /// A wide star on three axes, which changes signs and then looks at them.
    pub struct Signs;
    /// Fields 1 to 7 are functions of field 0.
    pub struct Functions;
    /// Panics where a cell is 0.
    pub struct Divide;
    /// Two stages, which a GPU takes in one pass. The last field is scratch.
    pub struct TwoStages { pub salt: i32 }
    /// Three stages of radius 2, which take a pass each. The last field is scratch.
    pub struct ThreeStages { pub salt: i32 }
    /// A filter that tells every cell of its box from every other.
    pub struct Skewed;
}

pub fn mix(hash: u32, value: u32) -> u32 {
    hash.wrapping_mul(31).wrapping_add(value)
}

impl<const AXES: usize> Rule<AXES> for Hash {
    type State = [u32; 2];
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;
    const COEFFICIENTS: usize = 2;
    const LEVELS: usize = 2;

    fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> [u32; 2] {
        let mut hash = mix(cell.previous()[1], cell.step() as u32);
        for axis in 0..AXES {
            let mut offset = [0; AXES];
            offset[axis] = 1;
            hash = mix(mix(hash, cell.along(axis, -1)[0]), cell.along(axis, 1)[1]);
            hash = mix(mix(hash, cell.position()[axis] as u32), cell.coefficient(1, offset));
        }
        [
            hash.wrapping_mul(self.factors[0]) ^ u32::from(self.odd),
            mix(cell.centre()[0], cell.coefficient(0, [0; AXES])) ^ self.factors[1],
        ]
    }
}

impl Rule<3> for Cube {
    type State = u16;
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Box;

    fn next(&self, cell: &impl Neighbourhood<Self, 3>) -> u16 {
        at!(cell, -1, 1, -1).wrapping_mul(3).wrapping_add(at!(cell, 1, 0, 1))
    }
}

impl<const AXES: usize> Rule<AXES> for Wide {
    type State = i64;
    const RADIUS: usize = 20;
    const FOOTPRINT: Footprint = Footprint::Box;

    fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> i64 {
        cell.get([-20; AXES]).wrapping_mul(3).wrapping_sub(cell.along(0, 19))
    }
}

impl Rule<2> for Local {
    type State = i8;
    const RADIUS: usize = 0;
    const FOOTPRINT: Footprint = Footprint::Star;

    fn next(&self, cell: &impl Neighbourhood<Self, 2>) -> i8 {
        cell.centre().wrapping_mul(3).wrapping_add(cell.position()[1] as i8)
    }
}

impl Linear<2> for Rows {
    type State = u8;
    const RADIUS: usize = 2;
    const FOOTPRINT: Footprint = Footprint::Box;

    fn add_row(&self, sum: u8, [y, _]: [i32; 2], cell: impl Fn(i32) -> u8) -> u8 {
        sum.wrapping_mul(3).wrapping_add(cell(y)).wrapping_add(cell(1))
    }
}

impl Linear<3> for Rows {
    type State = u8;
    const RADIUS: usize = 2;
    const FOOTPRINT: Footprint = Footprint::Star;

    fn add_row(&self, sum: u8, [z, y, _]: [i32; 3], cell: impl Fn(i32) -> u8) -> u8 {
        sum.wrapping_mul(3).wrapping_add(if z | y == 0 { cell(-2) ^ cell(1) } else { cell(0) })
    }
}

/// The opposite of -32768 is -32768, and stays negative in 32 bits.
#[inline(always)]
pub fn of_signs([a, b, c]: [i16; 3]) -> i16 {
    ((i32::from(a.wrapping_neg()) >> 2) + (i32::from(b.wrapping_abs()) >> 3)) as i16 ^ c
}

impl Rule<3> for Signs {
    type State = i16;
    const RADIUS: usize = 3;
    const FOOTPRINT: Footprint = Footprint::Star;

    fn next(&self, cell: &impl Neighbourhood<Self, 3>) -> i16 {
        of_signs([at!(cell, 0, 0, 3), at!(cell, -3, 0, 0), at!(cell, 0, 2, 0) ^ at!(cell, 0, 0, -1)])
    }
}

impl Rule<1> for Functions {
    type State = [f64; 8];
    const RADIUS: usize = 0;
    const FOOTPRINT: Footprint = Footprint::Star;

    fn next(&self, cell: &impl Neighbourhood<Self, 1>) -> [f64; 8] {
        functions(cell.centre()[0])
    }
}

impl Rule<2> for Functions {
    type State = [f32; 8];
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;

    fn next(&self, cell: &impl Neighbourhood<Self, 2>) -> [f32; 8] {
        functions(cell.centre()[0])
    }
}

fn functions<T: Real>(x: T) -> [T; 8] {
    [
        x,
        math::sqrt(x),
        math::exp(-x),
        math::ln(x),
        math::sin(x),
        math::cos(x),
        math::powf(x, math::cos(x)),
        math::rem(x, math::sqrt(x)),
    ]
}

impl Rule<2> for Divide {
    type State = u32;
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Star;

    fn next(&self, cell: &impl Neighbourhood<Self, 2>) -> u32 {
        1 + 1000 / at!(cell, -1, 0)
    }
}

/// What a stage of the two rules below makes of each field. `cell` and `coefficient` take an axis and a distance along it.
#[inline(always)]
pub fn staged<const AXES: usize>(
    [salt, radius]: [i32; 2],
    (step, position): (u64, [i32; AXES]),
    cell: impl Fn(usize, i32) -> [i32; 3],
    coefficient: impl Fn(usize, i32) -> i32,
) -> [i32; 3] {
    let ([a, b, c], mut hash) = (cell(0, 0), mix(salt as u32, step as u32));
    for (axis, &index) in position.iter().enumerate() {
        let (low, high) = (cell(axis, -radius), cell(axis, 1));
        for value in [low[0], low[1], low[2], high[0], high[1], high[2], index, coefficient(axis, radius)] {
            hash = mix(hash, value as u32);
        }
    }
    [mix(hash, a as u32) as i32, mix(b as u32, hash) as i32, hash as i32 ^ c]
}

macro_rules! staged_rule {
    ($rule:ident, $radius:literal, $stages:expr) => {
        impl<const AXES: usize> Rule<AXES> for $rule {
            type State = [i32; 3];
            const RADIUS: usize = $radius;
            const FOOTPRINT: Footprint = Footprint::Star;
            const COEFFICIENTS: usize = 1;
            const STAGES: &[Range<usize>] = &$stages;
            const SCRATCH: usize = 1;

            fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> [i32; 3] {
                let coefficient = |axis: usize, distance: i32| {
                    let mut offset = [0; AXES];
                    offset[axis] = distance;
                    cell.coefficient(0, offset)
                };
                let numbers = [self.salt.wrapping_add(cell.stage() as i32), $radius];
                staged(
                    numbers,
                    (cell.step(), cell.position()),
                    |axis, distance| cell.along(axis, distance),
                    coefficient,
                )
            }
        }
    };
}
staged_rule!(TwoStages, 1, [1..3, 0..1]);
staged_rule!(ThreeStages, 2, [0..1, 2..3, 1..2]);

/// The weight of a cell of [`Skewed`], which is exact in f32.
#[inline(always)]
pub fn skewed_weight<const AXES: usize>(offset: [i32; AXES]) -> f32 {
    offset.iter().fold(0, |number, distance| 3 * number + distance + 1) as f32 + 1.0
}

impl<const AXES: usize> Rule<AXES> for Skewed {
    type State = f32;
    const RADIUS: usize = 1;
    const FOOTPRINT: Footprint = Footprint::Box;

    fn next(&self, cell: &impl Neighbourhood<Self, AXES>) -> f32 {
        let mut sum = 0.0;
        for number in 0..const { 3i32.pow(AXES as u32) } {
            let (mut offset, mut rest) = ([0; AXES], number);
            for distance in &mut offset {
                (*distance, rest) = (rest % 3 - 1, rest / 3);
            }
            sum += skewed_weight(offset) * cell.get(offset);
        }
        sum
    }
}
