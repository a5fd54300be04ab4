//! Time stepping from the textbook's formulas, one step and one cell at a time, in f64.

use super::index_of;
use crate::Boundary;

/// What a step does. Arrays are row-major.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names are those of the requests")]
pub enum Law {
    Weights {
        values: Vec<f64>,
        shape: Vec<usize>,
    },
    Heat {
        diffusivity: Vec<f64>,
        source: Vec<f64>,
        dt: f64,
    },
    /// The arrays are the field and its values a step earlier. It has no absorbing layers.
    Wave {
        speed: Vec<f64>,
        order: u32,
        dt: f64,
        at: Vec<usize>,
        signal: Vec<f64>,
    },
    GrayScott {
        diffusivities: [f64; 2],
        feed: f64,
        kill: f64,
    },
}

/// A simulation on the host.
#[derive(Clone, Debug)]
pub struct StepReference {
    /// The grid's.
    pub shape: Vec<usize>,
    /// For each axis.
    pub spacing: Vec<f64>,
    /// The low and the high side of each axis. The values of fixed ones are already in the arrays.
    pub sides: Vec<[Boundary; 2]>,
    /// For each cell, or empty.
    pub held: Vec<bool>,
    /// What a step does.
    pub law: Law,
}

/// The weight of the cell at a distance above 0 in the central second derivative of radius `radius`.
fn second_derivative(radius: i64, distance: i64) -> f64 {
    let factorial = |n: i64| (1..=n).product::<i64>() as f64;
    let sign = if distance % 2 == 1 { 2.0 } else { -2.0 };
    sign * factorial(radius).powi(2)
        / ((distance * distance) as f64 * factorial(radius - distance) * factorial(radius + distance))
}

impl StepReference {
    /// How far a step looks along an axis.
    pub fn radius(&self, axis: usize) -> usize {
        match &self.law {
            Law::Weights { shape, .. } => shape[axis] / 2,
            Law::Wave { order, .. } => *order as usize / 2,
            _ => 1,
        }
    }

    /// Whether a side or the mask holds a cell.
    pub fn is_held(&self, position: usize) -> bool {
        let holds =
            |side| matches!(side, Boundary::Fixed | Boundary::FixedAt(_) | Boundary::Absorbing(_) | Boundary::Pml(_));
        let in_rim = |(axis, &i): (usize, &usize)| {
            let [low, high] = self.sides[axis].map(holds);
            (low && i < self.radius(axis)) || (high && i + self.radius(axis) >= self.shape[axis])
        };
        self.held.get(position) == Some(&true) || index_of(position, &self.shape).iter().enumerate().any(in_rim)
    }

    /// The position of the cell that is seen `away` from `index`.
    fn seen(&self, index: &[usize], away: impl Fn(usize) -> i64) -> usize {
        (0..index.len()).fold(0, |position, axis| {
            let (len, wanted) = (self.shape[axis] as i64, index[axis] as i64 + away(axis));
            let turned = wanted.rem_euclid(2 * len);
            let periodic = self.sides[axis][0] == Boundary::Periodic;
            position * len as usize
                + if periodic || turned < len { turned % len } else { 2 * len - 1 - turned } as usize
        })
    }

    /// The sign of that cell. Each turn at an antisymmetric side flips it.
    fn sign(&self, index: &[usize], away: impl Fn(usize) -> i64) -> f64 {
        let of_axis = |axis: usize| {
            let turns = (index[axis] as i64 + away(axis)).div_euclid(self.shape[axis] as i64);
            // The sides take turns, from the one that is passed first.
            let side = |turn: i64| self.sides[axis][usize::from((turns > 0) == (turn % 2 == 0))];
            (0..turns.abs()).map(|turn| if side(turn) == Boundary::Antisymmetric { -1.0 } else { 1.0 }).product::<f64>()
        };
        (0..index.len()).map(of_axis).product()
    }

    /// What flows into a cell of this value and diffusivity through the sides that give a flux or convect.
    fn inflow(&self, index: &[usize], value: f64, diffusivity: f64) -> f64 {
        let through = |(axis, end): (usize, usize)| {
            let flux = match self.sides[axis][end] {
                _ if index[axis] != end * (self.shape[axis] - 1) => 0.0,
                Boundary::Flux(flux) => flux,
                Boundary::Convective { coefficient, ambient } => {
                    (ambient - value) / (1.0 / coefficient + 0.5 * self.spacing[axis] / diffusivity)
                }
                _ => 0.0,
            };
            flux / self.spacing[axis]
        };
        (0..index.len()).flat_map(|axis| [(axis, 0), (axis, 1)]).map(through).sum()
    }

    /// The arrays after step number `step`.
    pub fn step(&self, arrays: &[Vec<f64>], step: u64) -> Vec<Vec<f64>> {
        let mut next = arrays.to_vec();
        if let Law::Wave { .. } = self.law {
            next[1].clone_from(&arrays[0]);
        }
        for here in (0..arrays[0].len()).filter(|&here| !self.is_held(here)) {
            for (array, value) in next.iter_mut().zip(self.cell(arrays, here, step)) {
                array[here] = value;
            }
        }
        next
    }

    fn cell(&self, arrays: &[Vec<f64>], here: usize, step: u64) -> Vec<f64> {
        let (index, u) = (index_of(here, &self.shape), &arrays[0]);
        // The sum over the neighbours of their differences from this cell, each times a weight and over its spacing².
        let differences = |u: &[f64], radius: i64, weight: &dyn Fn(i64, usize) -> f64| {
            let mut sum = 0.0;
            for (axis, spacing) in self.spacing.iter().enumerate() {
                for distance in (-radius..=radius).filter(|&distance| distance != 0) {
                    let away = |other| if other == axis { distance } else { 0 };
                    let there = self.seen(&index, away);
                    sum += weight(distance.abs(), there) * (self.sign(&index, away) * u[there] - u[here])
                        / spacing.powi(2);
                }
            }
            sum
        };
        match &self.law {
            Law::Weights { values, shape } => {
                let term = |(tap, weight): (usize, &f64)| {
                    let tap = index_of(tap, shape);
                    let away = |axis: usize| tap[axis] as i64 - shape[axis] as i64 / 2;
                    weight * self.sign(&index, away) * u[self.seen(&index, away)]
                };
                vec![values.iter().enumerate().filter(|tap| *tap.1 != 0.0).map(term).sum()]
            }
            Law::Heat { diffusivity: k, source, dt } => {
                let face = |_, there: usize| {
                    if k[here] == 0.0 { 0.0 } else { 2.0 * k[here] * k[there] / (k[here] + k[there]) }
                };
                vec![u[here] + dt * (differences(u, 1, &face) + source[here] + self.inflow(&index, u[here], k[here]))]
            }
            Law::Wave { speed, order, dt, at, signal } => {
                let radius = i64::from(order / 2);
                let laplacian = differences(u, radius, &|distance, _| second_derivative(radius, distance));
                let push = signal.get(step as usize).filter(|_| index == *at).unwrap_or(&0.0)
                    / self.spacing.iter().product::<f64>();
                let acceleration = speed[here].powi(2) * laplacian + push;
                vec![2.0 * u[here] - arrays[1][here] + dt * dt * acceleration / if step == 0 { 2.0 } else { 1.0 }]
            }
            Law::GrayScott { diffusivities, feed, kill } => {
                let [spread_u, spread_v] = [0, 1].map(|i| diffusivities[i] * differences(&arrays[i], 1, &|_, _| 1.0));
                let (u, v) = (u[here], arrays[1][here]);
                vec![u + spread_u - u * v * v + feed * (1.0 - u), v + spread_v + u * v * v - (feed + kill) * v]
            }
        }
    }

    /// How far an engine that rounds to `epsilon` may be off after some steps of a stable law, among values up to `size`.
    ///
    /// A step rounds at most twice for each cell that it looks at, and a few times more. A wave adds up its errors twice.
    pub fn error_bound(&self, steps: u64, epsilon: f64, size: f64) -> f64 {
        let (cells, growth) = match &self.law {
            Law::Weights { values, .. } => (values.len(), steps),
            Law::Wave { order, .. } => (*order as usize * self.shape.len(), steps * (steps + 1) / 2),
            _ => (2 * self.shape.len(), steps),
        };
        (2 * cells + 8) as f64 * (growth + 1) as f64 * epsilon * size
    }
}
