//! Poisson's equation: the request, and conjugate gradients.

use super::Domain;
use super::domain::Equation;
use super::mesh::Mesh;
use super::multigrid::Multigrid;
use super::network::Network;
use super::stepper::finite;
use crate::error::ensure;
use crate::scalar::float_for;
use crate::{Arithmetic, Array, DType, Error, Operand, Result, Summary, View};
use rustencil_gpu::args::Stage;

/// With nothing held, a source whose sum is this share of its magnitudes, or less, counts as balanced. Rounding a
/// balanced one to f32 stays below it.
const BALANCE: f64 = 1e-6;

/// `-∇·(diffusivity ∇u) = source`, by conjugate gradients with a multigrid preconditioner, in f64 whatever the field's type.
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// let edges = Device::auto().zeros(&[21, 21], DType::F64)?;
/// let solution = Poisson::new(1.0).solve(&edges, &Domain::default().spacing(0.05))?;
/// assert!((solution.field.to_vec::<f64>()?[220] - 0.0735267).abs() < 1e-7);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Poisson<'a> {
    source: Operand<'a>,
    diffusivity: Operand<'a>,
    tolerance: f64,
    most_steps: u64,
}

/// What [`Poisson::solve`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Solution {
    /// In the type of the first field. Integers become f32, or f64 above 16 bits.
    pub field: Array,
    /// The iterations that it took.
    pub steps: u64,
    /// The L2 norm of the residual over that of the first field's, worked out afresh from the solution in f64.
    pub residual: f64,
}

impl<'a> Poisson<'a> {
    /// The source is a number, or an array of the field's shape.
    pub fn new(source: impl Into<Operand<'a>>) -> Self {
        Self { source: source.into(), diffusivity: 1.into(), tolerance: 1e-8, most_steps: 1000 }
    }

    /// A number, or an array of the field's shape, above zero. The default is 1. As in [`Heat`](crate::Heat), the face
    /// between two cells takes the harmonic mean of theirs.
    pub fn diffusivity(mut self, diffusivity: impl Into<Operand<'a>>) -> Self {
        self.diffusivity = diffusivity.into();
        self
    }

    /// The share of the first residual's L2 norm at which to stop. The default is 1e-8.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// The iterations after which to give up. The default is 1000.
    pub fn most_steps(mut self, steps: u64) -> Self {
        self.most_steps = steps;
        self
    }

    /// `field` gives the held cells' values, and the first guess for the others.
    ///
    /// If no cell is held and no side loses heat, the source and the fluxes must sum to zero, and the solution has the guess's mean.
    pub fn solve<'b>(&self, field: impl Into<View<'b>>, domain: &Domain) -> Result<Solution> {
        self.solve_reporting(field.into(), domain, &|_| ())
    }

    /// After each iteration, `report` hears how much of the work is done, from 0 to 1. It can fall now and then.
    pub(crate) fn solve_reporting(&self, field: View, domain: &Domain, report: &dyn Fn(f64)) -> Result<Solution> {
        ensure!(self.tolerance > 0.0, "the tolerance is {}; it must be positive", self.tolerance);
        let mut mesh = Mesh::new(field, DType::F64, domain, &[1; 3], 0)?.for_equation(Some(Equation::Heat))?;
        mesh.arrange_fields(1)?;
        mesh.check("the field", field.into())?;
        ensure!(!mesh.is_part(), "Poisson's equation is solved on a whole grid, not on a part");
        mesh.check("the source", self.source)?;
        let array = || Array::unwritten(&mesh.device, &mesh.shape, DType::F64);
        let (mut u, mut source, held) = (array()?, array()?, mesh.held_cells(domain.held)?);
        mesh.start(0, field, u.view())?;
        mesh.scale("the source", self.source, 1.0, source.view())?;
        let network = Network::new(&mesh, self.diffusivity, &source)?;
        let floating = Summary::of(&held)?.linf == 0.0 && network.leaks.is_none();
        if floating {
            let Summary { sum, l1, .. } = Summary::of(&source)?;
            ensure!(
                sum.cast::<f64>().abs() <= BALANCE * l1,
                "no cell is fixed and the source is unbalanced, so there is no solution: it sums to {sum}; \
                 fix a side, or subtract its mean"
            );
            set_mean(&mut source, 0.0)?;
        }
        let guess_mean = floating.then(|| mean(&u)).transpose()?;
        let work = [array()?, array()?, array()?, array()?];
        let solver = Solver {
            grids: Multigrid::new(&mesh, network, held)?,
            request: self,
            u: &u,
            source: &source,
            work,
            floating,
        };
        let (steps, residual) = solver.run(report)?;
        if let Some(guess_mean) = guess_mean {
            set_mean(&mut u, guess_mean)?;
        }
        let dtype = float_for(field.dtype());
        let field = if dtype == DType::F64 { u } else { Arithmetic::copy().dtype(dtype).apply(&u, 0)? };
        finite(field.view(), steps)?;
        Ok(Solution { field, steps, residual })
    }
}

fn mean(array: &Array) -> Result<f64> {
    Summary::of(array).map(|summary| summary.sum.cast::<f64>() / summary.count as f64)
}

fn set_mean(array: &mut Array, wanted: f64) -> Result<()> {
    let shift = wanted - mean(array)?;
    Arithmetic::add().apply_in_place(array, shift).map(drop)
}

struct Solver<'a> {
    grids: Multigrid,
    request: &'a Poisson<'a>,
    u: &'a Array,
    source: &'a Array,
    work: [Array; 4],
    /// No cell is held.
    floating: bool,
}

impl Solver<'_> {
    /// The iterations, and the residual's share.
    fn run(&self, report: &dyn Fn(f64)) -> Result<(u64, f64)> {
        let (Poisson { tolerance, most_steps, .. }, residual, mut step) = (self.request.clone(), &self.work[0], 0);
        let afresh = |scale, step| {
            self.grids.finest(Stage::Residual, [self.u, self.source], scale, residual)?;
            finite(residual.view(), step)
        };
        // Residuals are scaled to start near 1, so that their squares neither overflow nor vanish.
        let largest = afresh(1.0, 0)?.linf;
        if largest < f64::MIN_POSITIVE {
            return Ok((0, 0.0));
        }
        let (first, mut reached) = (afresh(1.0 / largest, 0)?.l2, 1.0);
        // Each iteration shrinks the residual by about the same factor.
        let report = |norm: f64| report((norm / first).log(0.5 * tolerance).clamp(0.0, 1.0));
        // The residual that the iterations update drifts from the true one, so they restart until that is small too.
        while reached > tolerance {
            step = self.iterate(step, largest, 0.5 * tolerance * first, &report)?;
            let before = std::mem::replace(&mut reached, afresh(1.0 / largest, step)?.l2 / first);
            if reached > tolerance && step == most_steps {
                return Err(Error::NotConverged { step, reached, tolerance });
            } else if reached > tolerance && reached > 0.9 * before {
                return Err(Error::Stalled { step, reached, tolerance });
            }
        }
        Ok((step, reached))
    }

    /// Improves `u` until the residual, which `unscale` brings back to its size, has the norm `goal`. Returns the step.
    ///
    /// `report` hears each iteration's norm.
    fn iterate(&self, mut step: u64, unscale: f64, goal: f64, report: &dyn Fn(f64)) -> Result<u64> {
        let (grids, [residual, direction, image, product]) = (&self.grids, &self.work);
        let dot = |a, b, step| {
            grids.finest(Stage::Multiply, [a, b], 0.0, product)?;
            finite(product.view(), step).map(|summary| summary.sum.cast::<f64>())
        };
        let (mut last, mut norm) = (None, Summary::of(residual)?.l2);
        // Below this, the updated residual has nothing to do with the true one.
        let goal = goal.max(norm * f64::EPSILON);
        while step < self.request.most_steps && norm > goal {
            if self.floating {
                // Rounding leaves a mean in the residual, which no step can remove and the cycle would amplify.
                Arithmetic::sub().apply_in_place(crate::ViewMut(residual.view()), mean(residual)?)?;
            }
            let rough = if last.is_some() { image } else { direction };
            grids.cycle(0, residual, rough)?;
            let energy = dot(residual, rough, step)?;
            if let Some(last) = last.replace(energy) {
                grids.finest(Stage::Combine, [rough, direction], energy / last, direction)?;
            }
            grids.finest(Stage::Apply, [direction, direction], 0.0, image)?;
            let length = energy / dot(direction, image, step)?;
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            grids.finest(Stage::Combine, [self.u, direction], length * unscale, self.u)?;
            grids.finest(Stage::Combine, [residual, image], -length, residual)?;
            step += 1;
            norm = finite(residual.view(), step)?.l2;
            report(norm);
        }
        Ok(step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::engine::threads::Interrupt;
    use std::cell::RefCell;

    #[test]
    fn progress_is_about_the_share_of_the_iterations_taken() {
        let (field, shares) = (Device::cpu().zeros(&[65, 90], DType::F64).unwrap(), RefCell::new(Vec::new()));
        let report = |share| shares.borrow_mut().push(share);
        let steps = Poisson::new(1.0).solve_reporting(field.view(), &Domain::default(), &report).unwrap().steps;
        let shares = shares.into_inner();
        assert_eq!((shares.len() as u64, shares.last()), (steps, Some(&1.0)));
        for (taken, share) in (1..).zip(&shares) {
            assert!((share - f64::from(taken) / steps as f64).abs() < 0.2, "{shares:?}");
        }
    }

    #[test]
    fn an_interrupt_stops_the_building_of_the_grids() {
        let (field, interrupt) = (Device::cpu().zeros(&[9, 9], DType::F64).unwrap(), Interrupt::pending());
        let mesh = Mesh::new(field.view(), DType::F64, &Domain::default(), &[1; 3], 0).unwrap();
        let held = mesh.held_cells(None).unwrap();
        let network = Network::new(&mesh, 1.into(), &field).unwrap();
        interrupt.raise();
        assert!(matches!(interrupt.during(|| Multigrid::new(&mesh, network, held)), Err(Error::Interrupted)));
    }
}
