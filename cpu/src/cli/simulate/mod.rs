//! `iterate`, `heat`, `wave` and `poisson`: from the first field to the result.

mod frames;
mod places;
mod setup;
mod snapshots;
mod stepping;

pub use setup::open_stored;

use super::reader::Reader;
use super::simulations::{FieldOptions, Records, Simulation};
use super::{Failure, progress, tell, usage};
use crate::files::{self, Checkpoint, RunState, WriteOptions};
use crate::io;
use crate::{Arithmetic, Array, DType, Device, Poisson, Slab, Stepper, View};
use setup::{NumberOrArray, Setup};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A simulation, ready to meet its first field.
pub struct Simulator<'a> {
    pub name: &'static str,
    simulation: &'a Simulation,
    pub field: &'a FieldOptions,
    records: Option<&'a Records>,
    /// It is dropped once the stepper has its arrays.
    resumed: RefCell<Option<Checkpoint>>,
}

fn traces_of(simulation: &Simulation) -> Option<&Path> {
    if let Simulation::Wave { traces, .. } = simulation { traces.as_deref() } else { None }
}

impl<'a> Simulator<'a> {
    /// Refuses, before any work, a record that could not be written.
    pub fn new(simulation: &'a Simulation) -> Result<Self, Failure> {
        Self::on_rank(simulation, 0)
    }

    /// Only rank 0 writes, so the others need not even see the folders.
    pub fn on_rank(simulation: &'a Simulation, rank: usize) -> Result<Self, Failure> {
        let (name, field, records) = match simulation {
            Simulation::Iterate { timed, .. } => ("iterate", &timed.field, Some(&timed.records)),
            Simulation::Heat { timed, .. } => ("heat", &timed.field, Some(&timed.records)),
            Simulation::Wave { timed, .. } => ("wave", &timed.field, Some(&timed.records)),
            Simulation::Poisson { field, .. } => ("poisson", field, None),
        };
        let [probes, checkpoint, resume] =
            records.map_or([None; 3], |all| [&all.probes, &all.checkpoint, &all.resume].map(Option::as_deref));
        let files: [(_, _, &[&str]); 3] = [
            ("--probes", probes, &["csv"]),
            ("--checkpoint", checkpoint, &["npz"]),
            ("--traces", traces_of(simulation), &["npy", "csv"]),
        ];
        for (option, path, extensions) in files {
            let Some(path) = path else { continue };
            if !path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known))) {
                return Err(usage!(
                    "the name of {option} {} must end in .{}",
                    path.display(),
                    extensions.join(" or .")
                ));
            }
            if rank == 0 {
                io::check_writable(path)?;
            }
        }
        if let Some(path) =
            checkpoint.filter(|path| rank == 0 && resume.is_none() && Checkpoint::is_of_unfinished_run(path))
        {
            let path = path.display();
            return Err(usage!("{path} holds an unfinished run; go on with --resume {path}, or delete it"));
        }
        let resumed = resume.map(Checkpoint::open).transpose()?.into();
        Ok(Self { name, simulation, field, records, resumed })
    }

    pub fn inputs(&self) -> &'a [PathBuf] {
        &self.field.inputs
    }

    pub fn has_shape(&self) -> bool {
        !self.field.shape.is_empty()
    }

    /// What may name a file of values, beside the input.
    pub fn operands(&self) -> Vec<&'a Path> {
        let texts: Vec<&String> = match self.simulation {
            Simulation::Iterate { weights, .. } => vec![weights],
            Simulation::Heat { diffusivity, source, .. } => vec![diffusivity, source],
            Simulation::Wave { speed, source, velocity, at, receivers, .. } => {
                [speed, velocity].into_iter().chain(source).chain(at).chain(receivers).collect()
            }
            Simulation::Poisson { diffusivity, source, .. } => vec![diffusivity, source],
        };
        texts.into_iter().map(Path::new).chain(self.field.hold.as_deref()).collect()
    }

    /// The checkpoint to go on from, unless the run is to replace it.
    pub fn resumed_only(&self) -> Option<&'a Path> {
        let records = self.records?;
        let replaced = records.checkpoint.as_deref().map(io::identity);
        records.resume.as_deref().filter(|path| Some(io::identity(path)) != replaced)
    }

    /// The files that it writes along the way, by their options.
    pub fn records(&self) -> Vec<(&'static str, &'a Path)> {
        let all = self
            .records
            .map(|all| [("--probes", &all.probes), ("--checkpoint", &all.checkpoint), ("--snapshots", &all.snapshots)]);
        let all = all.into_iter().flatten().filter_map(|(option, path)| Some((option, path.as_deref()?)));
        all.chain(traces_of(self.simulation).map(|path| ("--traces", path))).collect()
    }

    /// The first field of a run that has no input.
    pub fn first(&self, reader: &Reader) -> Result<Array, Failure> {
        self.fill(&self.first_shape()?, &reader.device)
    }

    /// Its shape.
    pub fn first_shape(&self) -> Result<Vec<usize>, Failure> {
        match self.resumed.borrow().as_ref() {
            _ if self.has_shape() => Ok(self.field.shape.clone()),
            Some(checkpoint) => Ok(checkpoint.shape().into()),
            None => Err(usage!("give a file of the first values, or --shape")),
        }
    }

    /// Some cells of it. A checkpoint's own values replace them later.
    pub fn fill(&self, shape: &[usize], device: &Device) -> Result<Array, Failure> {
        let stored = self.resumed.borrow().as_ref().map(Checkpoint::dtype);
        let mut cells = device.zeros(shape, self.field.dtype.or(stored).unwrap_or(DType::F64))?;
        Arithmetic::add().apply_in_place(&mut cells, self.field.fill)?;
        Ok(cells)
    }

    /// `given` says that `first` is not from [`Self::first`]. `deliver` takes the result, before any pictures are drawn.
    pub fn run(
        &self,
        first: Arc<Array>,
        given: bool,
        reader: &Reader,
        deliver: impl FnOnce(View) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.run_slab(&Slab::whole(first.shape()), first, given, reader, deliver)
    }

    pub fn run_slab(
        &self,
        slab: &Slab,
        first: Arc<Array>,
        given: bool,
        reader: &Reader,
        deliver: impl FnOnce(View) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let resumed = self.resumed.take();
        let mut setup = Setup::new(self.name, self.field, slab, (first, given), resumed.as_ref(), reader)?;
        if let Simulation::Poisson { diffusivity, source, tol, steps, dx, .. } = self.simulation {
            let source = NumberOrArray::read("source", source, None, reader)?;
            let diffusivity = NumberOrArray::read("diffusivity", diffusivity, None, reader)?;
            let poisson =
                Poisson::new(source.operand()).diffusivity(diffusivity.operand()).tolerance(*tol).most_steps(*steps);
            let solution = progress::showing_shares("Solving", |report| {
                poisson.solve_reporting(setup.first(), &setup.domain(dx), report)
            })?;
            let rounded = if solution.field.dtype() == DType::F32 { ", before rounding to f32" } else { "" };
            let (steps, residual) = (solution.steps, solution.residual);
            tell(format_args!("Solved in {steps} steps, to {residual:.1e} of the first residual{rounded}."));
            return deliver(solution.field.view());
        }
        let (mut stepper, stop) = setup.stepper(self.simulation, reader)?;
        if !slab.ranks().any(stepper.has_free_cells())? {
            tell(format_args!("warning: the fixed sides hold every cell, so nothing will change"));
        } else {
            let probes = self.records.iter().flat_map(|records| &records.probe);
            let of_points = stepper.note_on_source().into_iter().chain(stepper.note_on_receivers());
            for note in of_points.chain(probes.filter_map(|at| stepper.note_on_probe(&at.0))) {
                tell(format_args!("warning: {note}"));
            }
        }
        let mut state = RunState { settings: setup.into_settings(), ..RunState::default() };
        if let Some(checkpoint) = resumed {
            state.change = checkpoint.run().change;
            checkpoint.restore(&mut stepper, &state.settings)?;
        }
        let deliver = |stepper: &Stepper| {
            if let Some(path) = traces_of(self.simulation) {
                let traces = stepper.traces()?;
                (slab.ranks().rank() == 0).then(|| files::write(path, &traces, &WriteOptions::new())).transpose()?;
            }
            deliver(stepper.field())
        };
        self.records.map_or(Ok(()), |records| stepping::run(&mut stepper, slab, stop, records, state, deliver))
    }
}
