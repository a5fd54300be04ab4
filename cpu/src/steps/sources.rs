//! The sources of heat and waves, which can be replaced while a stepper runs.

use super::erased_rule::ErasedRule;
use super::mesh::Mesh;
use super::places::Place;
use super::sweeper::Sweeper;
use super::walls::{Wall, add_scaled};
use super::{inputs, with_mesh};
use crate::error::{ensure, invalid};
use crate::{Array, Operand, Result};
use rustencil_gpu::number::Number;
use rustencil_gpu::physics::{Conduction, Diffusion};

/// A wave's table has a value for every step up to the last of its source.
const LATEST_START: u64 = 1 << 30;

/// What a stepper remembers of its request, to take another source.
pub(super) enum Physics {
    Sourceless,
    OwnRule,
    Heat(HeatRates),
    Wave(PointSource),
}

/// The numbers of a heat rule, which changes with the kind of its source.
pub(super) struct HeatRates {
    pub dt: f64,
    /// For each axis, at the greatest diffusivity.
    pub along: Vec<f64>,
    pub varying: bool,
    /// With what each cell beside it gains in a step.
    pub walls: Vec<(Wall, Array)>,
}

impl HeatRates {
    /// `gain` is what every cell gains in a step, unless that is an array.
    pub fn rule(&self, mesh: &Mesh, gain: Option<f64>) -> ErasedRule {
        with_mesh!(mesh, T, AXES => {
            let rates = std::array::from_fn(|axis| self.along[axis].cast());
            match gain {
                Some(gain) if self.varying => ErasedRule::new(Conduction::<T, AXES, false> { gain: gain.cast() }),
                None if self.varying => ErasedRule::new(Conduction::<T, AXES, true> { gain: 0.0 }),
                Some(gain) => ErasedRule::new(Diffusion::<T, AXES, false> { rates, gain: gain.cast() }),
                None => ErasedRule::new(Diffusion::<T, AXES, true> { rates, gain: 0.0 }),
            }
        })
    }

    pub fn set_source(&self, sweeper: &mut Sweeper, source: Operand) -> Result<()> {
        let (least, greatest) = sweeper.mesh.check("the source", source)?.into_inner();
        sweeper.mesh.check_fits("source * dt", self.dt * greatest.max(-least))?;
        let uniform = matches!(source, Operand::Scalar(_)) && self.walls.is_empty();
        sweeper.change_rule(self.rule(&sweeper.mesh, uniform.then_some(self.dt * least)))?;
        if uniform {
            return Ok(());
        }
        let gains = sweeper.mesh.view(&sweeper.coefficients[sweeper.traits().coefficients - 1], 0);
        sweeper.mesh.scale("source * dt", source, self.dt, gains)?;
        self.walls.iter().try_for_each(|(wall, gain)| add_scaled(wall.cells(gains)?, gain.view(), 1.0))
    }
}

/// A wave's sources.
pub(super) struct PointSource {
    /// What a source of 1 adds to its cell in a step.
    pub gain: f64,
    pub places: Vec<Place>,
    /// The cell of the whole grid that is nearest to one of them, if that is held.
    pub held_cell: Option<Vec<usize>>,
    /// Whether all its values are 0.
    pub is_silent: bool,
}

impl PointSource {
    pub fn set_source(&mut self, sweeper: &mut Sweeper, start: u64, source: Operand) -> Result<()> {
        let (mesh, (least, greatest)) = (&sweeper.mesh, inputs::finite_range("the source", source)?.into_inner());
        let loudest = mesh.check_fits("source * dt² / cell volume", self.gain * greatest.max(-least))?;
        let is_silent = loudest == 0.0;
        if let Some(cell) = self.held_cell.as_ref().filter(|_| !is_silent) {
            return Err(invalid!("the source at {cell:?} is in a held cell, where it would do nothing"));
        }
        let (values, silence, columns) = match source {
            Operand::Scalar(_) => (1, 0, 1),
            Operand::Array(series) => match *series.shape() {
                [steps] => (steps, 1, 1),
                [steps, columns] if columns == self.places.len() => (steps, 1, columns),
                _ => {
                    return Err(invalid!(
                        "a wave's source is one value per step, or a row per step with one for each of its {} places, \
                         and this has shape {:?}",
                        self.places.len(),
                        series.shape()
                    ));
                }
            },
        };
        ensure!(start <= LATEST_START, "the source starts at step {start}; the limit is {LATEST_START}");
        let start = start as usize;
        let table: Array = mesh.device.zeros(&[start + values + silence, columns], mesh.dtype)?;
        let rows = table.view().slice(0, start..start + values)?;
        let rows = if let Operand::Array(series) = source { rows.reshape(series.shape())? } else { rows };
        mesh.scale("dt² / cell volume", source, self.gain, rows)?;
        (sweeper.table, self.is_silent) = (table, is_silent);
        Ok(())
    }
}
