//! The heat equation.

use super::domain::Equation;
use super::mesh::Mesh;
use super::sources::{HeatRates, Physics};
use super::sweeper::Sweeper;
use super::walls::{Wall, reciprocal};
use super::{Boundary, Domain, End, Stepper, inputs};
use crate::error::ensure;
use crate::scalar::float_for;
use crate::{Arithmetic, Array, Operand, Result, View, ViewMut};

/// `∂u/∂t = ∇·(diffusivity ∇u) + source`, by explicit steps of second order in space and first in time.
#[derive(Clone, Debug)]
#[must_use]
pub struct Heat<'a> {
    diffusivity: Operand<'a>,
    source: Operand<'a>,
    dt: Option<f64>,
}

impl<'a> Heat<'a> {
    /// The diffusivity is a number, or an array of the field's shape. The face between two cells takes the harmonic
    /// mean of theirs, so layers conduct in series and a cell of 0 insulates.
    pub fn new(diffusivity: impl Into<Operand<'a>>) -> Self {
        Self { diffusivity: diffusivity.into(), source: 0.into(), dt: None }
    }

    /// What a cell gains per unit of time: a number, or an array of the field's shape.
    pub fn source(mut self, source: impl Into<Operand<'a>>) -> Self {
        self.source = source.into();
        self
    }

    /// The time step, which may not pass `1 / (2 max(diffusivity) Σ 1/spacing²)`. The default is 0.9 of that.
    pub fn dt(mut self, dt: f64) -> Self {
        self.dt = Some(dt);
        self
    }

    /// A stepper that starts from a copy of `field`. Integers become f32, or f64 above 16 bits.
    pub fn start<'b>(&self, field: impl Into<View<'b>>, domain: &Domain) -> Result<Stepper> {
        let field = field.into();
        let mesh =
            Mesh::new(field, float_for(field.dtype()), domain, &[1; 3], 1)?.for_equation(Some(Equation::Heat))?;
        mesh.check("the field", field.into())?;
        let (least, greatest) = mesh.check("the diffusivity", self.diffusivity)?.into_inner();
        ensure!(least >= 0.0, "the diffusivity has the value {least}; it cannot be negative");
        let map = if let Operand::Array(map) = self.diffusivity { Some(map) } else { None };
        ensure!(
            self.dt.is_some() || map.is_none() || !mesh.is_lone_part(),
            "a part sees only its own diffusivities; give dt"
        );
        let closeness = mesh.spacing.iter().map(|step| 1.0 / (step * step));
        let dt = inputs::time_step(self.dt, 0.5 / (greatest * closeness.clone().sum::<f64>()))?;
        let rate = |closeness: f64| mesh.check_fits("diffusivity * dt / spacing²", greatest * dt * closeness);
        let along = closeness.map(rate).collect::<Result<_>>()?;
        let varying = map.is_some() || mesh.sides.iter().any(|side| matches!(side.2, Boundary::Convective { .. }));
        let mut rates = HeatRates { dt, along, varying, walls: Vec::new() };

        let rule = rates.rule(&mesh, Some(0.0));
        let mut sweeper = Sweeper::new(mesh, rule, &[field], domain.held)?;
        if varying {
            write_faces(&sweeper, self.diffusivity, dt)?;
        }
        for wall in sweeper.mesh.walls() {
            rates.walls.extend(gains(&sweeper, &wall, dt)?.map(|gains| (wall, gains)));
        }
        rates.set_source(&mut sweeper, self.source)?;
        Stepper::new(sweeper, Physics::Heat(rates), dt)
    }
}

/// The faces between a wall's cells and their mirror images.
fn wall_faces<'a>(sweeper: &'a Sweeper, wall: &Wall) -> View<'a> {
    let mut ranges = Vec::from_iter(sweeper.mesh.axes().iter().map(|span| 0..span.len));
    let face = if wall.end == End::Low { -1 } else { wall.index as i32 };
    ranges[wall.axis] = face..face + 1;
    sweeper.mesh.window(&sweeper.coefficients[wall.axis], 0, &ranges)
}

/// What the cells beside a wall gain in a step, whatever their values, unless that is nothing.
fn gains(sweeper: &Sweeper, wall: &Wall, dt: f64) -> Result<Option<Array>> {
    let mesh = &sweeper.mesh;
    match wall.surroundings {
        Some((_, ambient)) if ambient != 0.0 => {
            let twice = mesh.check_fits("twice the ambient value", 2.0 * ambient)?;
            Arithmetic::mul().apply(wall_faces(sweeper, wall), twice).map(Some)
        }
        None if wall.flux != 0.0 => {
            let gains = Array::unwritten(&mesh.device, wall.cells(mesh.view(sweeper.spare(), 0))?.shape(), mesh.dtype)?;
            mesh.scale("flux * dt / spacing", wall.flux.into(), dt / mesh.spacing[wall.axis], gains.view())?;
            Ok(Some(gains))
        }
        _ => Ok(None),
    }
}

/// Works out each face's rate as `2 / (1/a + 1/b)` of its two cells' rates, which is 0 if either is.
fn write_faces(sweeper: &Sweeper, diffusivity: Operand, dt: f64) -> Result<()> {
    let (mesh, resistances) = (&sweeper.mesh, &sweeper.mesh.allocate(1, sweeper.mesh.dtype)?);
    let scratch = mesh.device.zeros(&mesh.shape, mesh.dtype)?;
    let divide = |numerator: f64, cells: View| {
        inputs::fill(numerator, scratch.view())?;
        Arithmetic::div().apply_into(&scratch, cells, ViewMut(cells))
    };
    for (axis, step) in mesh.spacing.iter().enumerate() {
        let (own, faces) = (mesh.view(resistances, 0), &sweeper.coefficients[axis]);
        mesh.scale("dt / spacing²", diffusivity, dt / (step * step), own)?;
        // Adding zero turns -0 into 0, whose reciprocal would cancel another's.
        Arithmetic::add().apply_in_place(ViewMut(own), 0.0)?;
        divide(1.0, own)?;
        mesh.pad(resistances, 0, 1)?;
        let shifted = mesh
            .axes()
            .iter()
            .enumerate()
            .map(|(other, span)| i32::from(other == axis)..span.len + i32::from(other == axis));
        let next = mesh.window(resistances, 0, &shifted.collect::<Vec<_>>());
        Arithmetic::add().apply_into(own, next, ViewMut(mesh.view(faces, 0)))?;
        divide(2.0, mesh.view(faces, 0))?;
        mesh.pad(faces, 0, 1)?;
        // Through a face to its image of the opposite sign, a cell loses twice its value times the face's rate. So a wall
        // that resists the flow counts twice.
        for wall in mesh.walls().filter(|wall| wall.axis == axis) {
            let Some((resistance, _)) = wall.surroundings else { continue };
            let both = Arithmetic::add().apply(wall.cells(own)?, 2.0 * step * resistance / dt)?;
            inputs::copy(reciprocal(1.0, both.view())?.view(), wall_faces(sweeper, &wall))?;
        }
    }
    Ok(())
}
