//! The finest grid of Poisson's solver, as conductances between its cells and leaks to their surroundings.

use super::mesh::Mesh;
use super::walls::{add_scaled, reciprocal};
use crate::error::ensure;
use crate::{Arithmetic, Array, DType, Filter, Mode, Operand, Result, ViewMut};

pub(super) struct Network {
    /// For each of the grid's axes, at the greatest diffusivity.
    pub greatest: Vec<f64>,
    /// For each axis, from each cell to the next, unless they are all the greatest.
    pub faces: Vec<Array>,
    pub leaks: Option<Array>,
}

impl Network {
    /// It also adds to the source what comes in through the walls.
    pub fn new(mesh: &Mesh, diffusivity: Operand, source: &Array) -> Result<Self> {
        let (least, most) = mesh.check("the diffusivity", diffusivity)?.into_inner();
        ensure!(
            1e-100 <= least && most <= 1e100,
            "the diffusivity has the value {:?}; it must be from 1e-100 to 1e100",
            if least < 1e-100 { least } else { most }
        );
        let mut network = Self { greatest: Vec::new(), faces: Vec::new(), leaks: None };
        for (axis, step) in mesh.spacing.iter().enumerate() {
            network.greatest.push(most * step.powi(-2));
            if let Operand::Array(map) = diffusivity {
                let resistances = reciprocal(1.0, Arithmetic::copy().dtype(DType::F64).apply(map, 0)?.view())?;
                let with_next = Filter::mean(2).axes(axis as isize).origin(-1).mode(Mode::Wrap);
                network.faces.push(reciprocal(step.powi(-2), with_next.apply(&resistances)?.view())?);
            }
        }
        for wall in mesh.walls() {
            let (step, gains) = (mesh.spacing[wall.axis], wall.cells(source.view())?);
            let Some((resistance, ambient)) = wall.surroundings else {
                Arithmetic::add().apply_in_place(ViewMut(gains), wall.flux / step)?;
                continue;
            };
            // Half a cell and the wall resist in series.
            let own = Array::unwritten(&mesh.device, gains.shape(), DType::F64)?;
            let beside = if let Operand::Array(map) = diffusivity { wall.cells(map)?.into() } else { diffusivity };
            mesh.scale("the diffusivity", beside, 1.0, own.view())?;
            let both = Arithmetic::add().apply(&reciprocal(0.5 * step, own.view())?, resistance)?;
            let leak = reciprocal(1.0 / step, both.view())?;
            let leaks = match &network.leaks {
                Some(leaks) => leaks,
                None => network.leaks.insert(mesh.device.zeros(&mesh.shape, DType::F64)?),
            };
            add_scaled(wall.cells(leaks.view())?, leak.view(), 1.0)?;
            add_scaled(gains, leak.view(), ambient)?;
        }
        Ok(network)
    }
}
