//! Three models on volumes. Each can be set up at any size, and has an experiment whose answer is known exactly.

use crate::Kernels;
use example_rules::{Channel, Elastic, Maxwell};
use rustencil::{Boundary, Device, Domain, End, Field, Result, Stencil, Stepper, View};
use std::array::from_fn;
use std::f64::consts::PI;

/// What an experiment has measured, and what theory says.
#[derive(Debug)]
pub struct Finding {
    pub what: String,
    pub measured: f64,
    pub exact: f64,
}

type Volume = Field<f32, 3>;

fn uniform(device: &Device, shape: [usize; 3], value: f32) -> Result<Volume> {
    Field::from_fn(device, shape, |_| value)
}

fn cell(field: View, at: [usize; 3]) -> Result<f64> {
    let own = (0..3).try_fold(field, |view, axis| view.slice(axis, at[axis]..at[axis] + 1))?;
    Ok(own.to_vec::<f32>()?[0].into())
}

/// The value of one cell of one field, now and after each of the next steps.
fn record(stepper: &mut Stepper, field: usize, at: [usize; 3], steps: usize) -> Result<Vec<f64>> {
    let step = |_| cell(stepper.arrays()[field], at).and_then(|value| stepper.advance(1).map(|()| value));
    (0..steps).map(step).collect()
}

const VISCOSITY: f64 = 0.15;
const PUSH: f64 = 1e-4;

/// A fluid at rest, whose first and last planes are walls.
pub fn channel(device: &Device, shape: [usize; 3]) -> Result<Stepper> {
    let rule =
        Channel { rate: (1.0 / (3.0 * VISCOSITY + 0.5)) as f32, push: PUSH as f32, walls: [0, shape[0] as i32 - 1] };
    let shares = (0..19).map(|field| uniform(device, shape, Channel::weight(field))).collect::<Result<Vec<_>>>()?;
    Stencil::new(Kernels, rule).start(from_fn::<_, 19, _>(|field| &shares[field]), [], &Domain::new(Boundary::Periodic))
}

/// The steady flow has Poiseuille's parabola of speeds.
pub fn channel_flow(device: &Device) -> Result<Vec<Finding>> {
    let (width, mut fluid) = (16, channel(device, [18, 2, 3])?);
    fluid.advance(3000)?;
    let speed = |plane: usize| {
        let (mut density, mut momentum) = (0.0, 0.0);
        for (field, velocity) in fluid.arrays().into_iter().zip(Channel::VELOCITIES) {
            let share = cell(field, [plane, 1, 1])?;
            (density, momentum) = (density + share, momentum + share * f64::from(velocity[2]));
        }
        let height = plane as f64 - 0.5;
        Ok(Finding {
            what: format!("speed {height} cells from the wall"),
            // The fields are those after the push, and the fluid's speed is that halfway through it.
            measured: momentum / density - PUSH / 2.0,
            exact: PUSH / (2.0 * VISCOSITY) * height * (f64::from(width) - height),
        })
    };
    [2, 4, 8, 13].into_iter().map(speed).collect()
}

const LIGHT_DT: f64 = 0.5;
const PERMITTIVITY: f64 = 2.25;

/// A box with metal walls, filled with glass. It starts in the mode that has half a wave along each axis.
pub fn cavity(device: &Device, shape: [usize; 3]) -> Result<Stepper> {
    let waves = shape.map(|len| PI / (len - 1) as f64);
    // With these, the field has no divergence on the grid, and so no part that stands still.
    let strengths: [f64; 3] = from_fn(|axis| [1.0, 2.0, -3.0][axis] * waves[0] / (waves[axis] / 2.0).sin());
    let electric = |own: usize| {
        let along = |axis: usize, index: usize| match axis == own {
            true => (waves[axis] * (index as f64 + 0.5)).cos(),
            false if index + 1 == shape[axis] => 0.0,
            false => (waves[axis] * index as f64).sin(),
        };
        let profiles: [Vec<f64>; 3] = from_fn(|axis| (0..shape[axis]).map(|index| along(axis, index)).collect());
        Field::from_fn(device, shape, |[z, y, x]| {
            (strengths[own] * profiles[0][z] * profiles[1][y] * profiles[2][x]) as f32
        })
    };
    // At a wall, the two parts of E that lie in it stay zero. The other fields lie half a cell from it, and are free.
    let mut walls = Domain::new(Boundary::Insulated);
    for (axis, field) in [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)] {
        walls = [End::Low, End::High]
            .into_iter()
            .fold(walls, |walls, end| walls.field_side(field, axis, end, Boundary::Fixed));
    }
    let (none, glass) = (uniform(device, shape, 0.0)?, uniform(device, shape, PERMITTIVITY.recip() as f32)?);
    let fields = [&electric(0)?, &electric(1)?, &electric(2)?, &none, &none, &none];
    Stencil::new(Kernels, Maxwell { dt: LIGHT_DT as f32 }).start(fields, [&glass], &walls)
}

/// The cavity rings at a frequency that follows from its sides.
pub fn cavity_frequency(device: &Device) -> Result<Vec<Finding>> {
    let shape = [21, 25, 31];
    let trace = record(&mut cavity(device, shape)?, 2, [7, 9, 5], 400)?;
    let crossings = trace.windows(2).enumerate().filter(|(_, pair)| pair[0] * pair[1] < 0.0);
    let times = Vec::from_iter(crossings.map(|(step, pair)| LIGHT_DT * (step as f64 + pair[0] / (pair[0] - pair[1]))));
    let span = times.last().zip(times.first()).map_or(f64::NAN, |(last, first)| last - first);
    let exact = (shape.iter().map(|len| ((len - 1) as f64).powi(-2)).sum::<f64>() / PERMITTIVITY).sqrt() / 2.0;
    Ok(vec![Finding { what: "frequency".into(), measured: (times.len() as f64 - 1.0) / 2.0 / span, exact }])
}

const ROCK_DT: f64 = 0.2;
/// The density, and the speeds of P and S waves, of a soft rock and a hard one.
const ROCKS: [[f64; 3]; 2] = [[1.0, 1.0, 0.55], [1.3, 1.8, 1.0]];

/// Ground that repeats along every axis, and is hard where `is_hard` says. `velocity` takes an axis and a place.
pub fn ground(
    device: &Device,
    shape: [usize; 3],
    is_hard: impl Fn([usize; 3]) -> bool,
    velocity: impl Fn(usize, [f64; 3]) -> f64,
) -> Result<Stepper> {
    let map = |of: fn([f64; 3]) -> f64| Field::from_fn(device, shape, |at| of(ROCKS[usize::from(is_hard(at))]) as f32);
    let maps =
        [map(|[rho, ..]| 1.0 / rho)?, map(|[rho, p, s]| rho * (p * p - 2.0 * s * s))?, map(|[rho, _, s]| rho * s * s)?];
    let moving = |own: usize| {
        let place = |at: [usize; 3]| from_fn(|axis| at[axis] as f64 + if axis == own { 0.5 } else { 0.0 });
        Field::from_fn(device, shape, |at| velocity(own, place(at)) as f32)
    };
    let (none, velocities) = (uniform(device, shape, 0.0)?, [moving(0)?, moving(1)?, moving(2)?]);
    let fields: [&Volume; 9] = from_fn(|field| velocities.get(field).unwrap_or(&none));
    Stencil::new(Kernels, Elastic { dt: ROCK_DT as f32 }).start(
        fields,
        maps.each_ref(),
        &Domain::new(Boundary::Periodic),
    )
}

/// When a trace peaks, between its steps. The first velocities are those of half a step before the stresses, which are zero.
fn arrival(trace: &[f64]) -> f64 {
    let peak = (1..trace.len() - 1).max_by(|&a, &b| trace[a].total_cmp(&trace[b])).unwrap_or(1);
    let [before, at, after] = [trace[peak - 1], trace[peak], trace[peak + 1]];
    ROCK_DT * (peak as f64 - 0.5 + (before - after) / (2.0 * (before - 2.0 * at + after)))
}

/// A flat pulse takes the sum of each layer's thickness over its speed. A slanted one has the same speeds.
pub fn arrival_times(device: &Device) -> Result<Vec<Finding>> {
    let (pulse, mut findings) = (|distance: f64| (-(distance / 4.0).powi(2)).exp(), Vec::new());
    for (name, wave, along) in [("P", 1, 0), ("S", 2, 1)] {
        // It starts at plane 60, meets the hard rock halfway between planes 99 and 100, and is heard at plane 140.
        let source = |axis: usize, at: [f64; 3]| if axis == along { pulse(at[0] - 60.0) } else { 0.0 };
        let mut layers = ground(device, [300, 2, 3], |at| (100..200).contains(&at[0]), source)?;
        let exact = 39.5 / ROCKS[0][wave] + (40.5 + [0.5, 0.0][along]) / ROCKS[1][wave];
        let measured = arrival(&record(&mut layers, along, [140, 0, 0], (1.2 * exact / ROCK_DT) as usize)?);
        findings.push(Finding { what: format!("time of {name} through two layers"), measured, exact });

        // This one travels along the cube's diagonal, and each cell's sum of indices says how far.
        let (side, direction) = (64.0, [[1.0, 1.0, 1.0], [1.0, 1.0, -2.0]][along]);
        let past_front = |at: [f64; 3]| ((at.iter().sum::<f64>() + side / 2.0) % side - side / 2.0) / 3f64.sqrt();
        let source = |axis: usize, at| direction[axis] * pulse(past_front(at) * 1.5);
        let mut block = ground(device, [side as usize; 3], |_| true, source)?;
        let exact = 20.5 / 3f64.sqrt() / ROCKS[1][wave];
        let measured = arrival(&record(&mut block, 0, [6, 7, 7], (1.3 * exact / ROCK_DT) as usize)?);
        findings.push(Finding { what: format!("time of {name} along a diagonal"), measured, exact });
    }
    Ok(findings)
}
