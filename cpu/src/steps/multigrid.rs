//! A hierarchy of grids, and the V-cycle on it that preconditions the Poisson solver.

use super::mesh::Mesh;
use super::network::Network;
use crate::engine::threads::{self, Interrupt};
use crate::plan::{Launch, Slots};
use crate::{Array, DType, Device, Result};
use rustencil_gpu::args::{Level, MultigridArgs, Stage};
use rustencil_gpu::entry::MULTIGRID;
use std::array::from_fn;

/// The factors of two Jacobi sweeps: one over each root of Chebyshev's polynomial for the eigenvalues from 0.4 to 2,
/// which are the waves too short for a coarser grid.
const RELAXATION: [f64; 2] = [1.5766, 0.5664];

/// An axis is halved unless another couples this many times more strongly. Relaxing smooths only along strong axes.
const WEAK_AXIS: f64 = 3.0;

struct GridLevel {
    level: Level,
    network: Vec<Array>,
    scratch: Array,
    /// The right-hand side and the answer of the next coarser level, unless this has a single cell.
    below: Option<[Array; 2]>,
}

pub(super) struct Multigrid {
    device: Device,
    held: Array,
    levels: Vec<GridLevel>,
}

impl Multigrid {
    pub fn new(mesh: &Mesh, finest: Network, held: Array) -> Result<Self> {
        let first = 3 - mesh.shape.len();
        let conductances: [f64; 3] = from_fn(|axis| axis.checked_sub(first).map_or(0.0, |axis| finest.greatest[axis]));
        let (shape, wraps) = (mesh.spans.map(|span| span.len), mesh.spans.map(|span| span.wraps));
        let address = |array: Option<&Array>| array.map_or(0, |array| array.view().address);
        let faces = |axis: usize| axis.checked_sub(first).and_then(|axis| finest.faces.get(axis));
        let network = from_fn(|part| address(part.checked_sub(1).map_or(finest.leaks.as_ref(), faces)));
        let mut level = Level { shape, wraps, halved: [false; 3], network, conductances, held: held.view().address };
        let mut grids = Self { device: mesh.device.clone(), held, levels: Vec::new() };
        let array = |shape: [i32; 3]| Array::unwritten(&mesh.device, &shape.map(|len| len as usize), DType::F64);
        let (mut network, mut coupling) = (Vec::from_iter(finest.faces.into_iter().chain(finest.leaks)), conductances);
        loop {
            let strongest = (0..3).filter(|&axis| level.shape[axis] > 1).map(|axis| coupling[axis]).fold(0.0, f64::max);
            level.halved = from_fn(|axis| level.shape[axis] > 1 && coupling[axis] * WEAK_AXIS >= strongest);
            let (coarser, last) = (level.coarser_shape(), level.shape == [1; 3]);
            let below = if last { None } else { Some([array(coarser)?, array(coarser)?]) };
            grids.levels.push(GridLevel {
                level,
                network: std::mem::take(&mut network),
                scratch: array(level.shape)?,
                below,
            });
            if last {
                return Ok(grids);
            }
            for (part, stage) in
                [Stage::Leaks, Stage::Conductances0, Stage::Conductances1, Stage::Conductances2].into_iter().enumerate()
            {
                level.network[part] = 0;
                if part == 0 || coarser[part - 1] > 1 {
                    let values = array(coarser)?;
                    grids.stage(grids.levels.len() - 1, stage, [None, None], 0.0, &values)?;
                    level.network[part] = values.view().address;
                    network.push(values);
                }
            }
            coupling = from_fn(|axis| coupling[axis] / if level.halved[axis] { 4.0 } else { 1.0 });
            (level.shape, level.held) = (coarser, 0);
        }
    }

    /// Runs a stage on the finest grid, where all its arrays have the grid's shape.
    pub fn finest(&self, stage: Stage, [x, b]: [&Array; 2], factor: f64, output: &Array) -> Result<()> {
        let cells = self.held.view().layout.len();
        assert!([x, b, output].iter().all(|array| array.dtype() == DType::F64 && array.view().layout.len() == cells));
        self.stage(0, stage, [Some(x), Some(b)], factor, output)
    }

    fn stage(
        &self,
        depth: usize,
        stage: Stage,
        inputs: [Option<&Array>; 2],
        factor: f64,
        output: &Array,
    ) -> Result<()> {
        Interrupt::check()?;
        let (GridLevel { level, network, .. }, engine) = (&self.levels[depth], self.device.engine());
        let [x, b] = inputs.map(|array| array.map_or(0, |array| array.view().address));
        let args = MultigridArgs { level: *level, stage, x, b, output: output.view().address, factor };
        let read =
            || inputs.into_iter().flatten().chain(network).chain([&self.held]).map(|array| (array.view(), false));
        // SAFETY: every array is the solver's own, and has the size of the grid that the stage takes it for.
        unsafe {
            let Some(limits) = engine.limits() else {
                threads::multigrid(&args);
                return Ok(());
            };
            let grid = limits.general(output.view().layout.len() as u64);
            let launch = Launch::new(MULTIGRID.of::<f64>().expect("it is in the table"), grid, Slots::default(), args);
            engine.launch(launch.entry, grid, launch.args(), &|| read().chain([(output.view(), true)]).collect())
        }
    }

    /// Writes a rough solution of `A x = b`. It is linear, symmetric and positive in `b`, as conjugate gradients need.
    pub fn cycle(&self, depth: usize, b: &Array, x: &Array) -> Result<()> {
        let GridLevel { scratch, below, .. } = &self.levels[depth];
        let relax = |from, factor, to| self.stage(depth, Stage::Relax, [from, Some(b)], factor, to);
        let Some([coarse_b, coarse_x]) = below else { return relax(None, 1.0, x) };
        relax(None, RELAXATION[0], scratch)?;
        relax(Some(scratch), RELAXATION[1], x)?;
        self.stage(depth, Stage::Restrict, [Some(x), Some(b)], 0.0, coarse_b)?;
        self.cycle(depth + 1, coarse_b, coarse_x)?;
        self.stage(depth, Stage::Prolong, [Some(x), Some(coarse_x)], 0.0, x)?;
        relax(Some(x), RELAXATION[1], scratch)?;
        relax(Some(scratch), RELAXATION[0], x)
    }
}
