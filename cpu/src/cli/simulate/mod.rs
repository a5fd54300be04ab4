//! `iterate`, `heat`, `wave` and `poisson`: from the first field to the result.

mod args;
mod checkpoint;
mod march;
mod probes;
mod setup;
mod snapshots;

pub use args::Simulation;

use super::args::Run;
use super::{Failure, devices, job, tell};
use crate::io::{self, Format, Input, Output};
use crate::{DType, Poisson, View};
use args::{Field, Records};
use checkpoint::Checkpoint;
use setup::{Setup, Value};
use std::io::Write;
use std::path::{Path, PathBuf};

pub fn run(simulation: &Simulation, run: &Run, out: &mut dyn Write) -> Result<(), Failure> {
    let (name, field, timed) = match simulation {
        Simulation::Iterate { timed, .. } => ("iterate", &timed.field, Some(timed)),
        Simulation::Heat { timed, .. } => ("heat", &timed.field, Some(timed)),
        Simulation::Wave { timed, .. } => ("wave", &timed.field, Some(timed)),
        Simulation::Poisson { field, .. } => ("poisson", field, None),
    };
    let records = timed.map(|timed| &timed.records);
    let target = job::target(run)?;
    check_files(simulation, field, records, run)?;
    let device = devices::open(run.device)?;
    let resumed = records
        .and_then(|records| records.resume.as_deref())
        .map(|path| Checkpoint::read(path, &device))
        .transpose()?;
    let mut setup = Setup::new(name, field, resumed.as_ref(), run, &device)?;

    // Whoever asked for pictures or probes does not want the whole grid printed too.
    let recorded =
        records.is_some_and(|all| all.snapshots.is_some() || all.probes.is_some() || all.checkpoint.is_some());
    let as_text = target.map_or(!recorded, |(_, format)| format == Format::Csv);
    if as_text && setup.first().shape().len() > 2 {
        return Err(Failure::Usage("text holds at most 2 axes; write this result with -o FILE.npy".into()));
    }
    let mut finish = |input: &Input, result: View| {
        let output = Output { cells: result, operation: name, first_row: 0 };
        match target {
            Some((path, format)) => Ok(input.save(&output, path, format)?),
            None if as_text => Ok(input.write_text(&output, out)?),
            None => Ok::<_, Failure>(()),
        }
    };

    if let Simulation::Poisson { source, tol, steps, dx, .. } = simulation {
        let source = Value::read("source", source, run, &device)?;
        let solution = Poisson::new(source.operand())
            .tolerance(*tol)
            .most_steps(*steps)
            .solve(setup.first(), &setup.domain(dx))?;
        let rounded = if solution.field.dtype() == DType::F32 { ", before rounding to f32" } else { "" };
        let (steps, residual) = (solution.steps, solution.residual);
        tell(format_args!("Solved in {steps} steps, to {residual:.1e} of the first residual{rounded}."));
        return finish(&setup.input, solution.field.view());
    }
    let (mut stepper, goal) = setup.stepper(simulation, run)?;
    if !stepper.has_free_cells() {
        tell(format_args!("warning: the fixed sides hold every cell, so nothing will change"));
    }
    let change = resumed.map_or(Ok(f64::INFINITY), |checkpoint| checkpoint.restore(&mut stepper, &setup.settings))?;
    records.map_or(Ok(()), |records| {
        march::run(&mut stepper, goal, change, records, &setup.settings, |result| finish(&setup.input, result))
    })
}

/// Refuses, before any work, a file that could not be written or that would overwrite another of the command's.
fn check_files(simulation: &Simulation, field: &Field, records: Option<&Records>, run: &Run) -> Result<(), Failure> {
    if run.nodata.is_some() {
        return Err(Failure::Usage("a simulation has no missing cells, so --nodata does not apply; see --hold".into()));
    }
    let (probes, checkpoint) = records.map_or((None, None), |all| (all.probes.as_deref(), all.checkpoint.as_deref()));
    for (option, path, extension) in [("--probes", probes, "csv"), ("--checkpoint", checkpoint, "npz")] {
        if let Some(path) = path.filter(|path| !path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension)))
        {
            return Err(Failure::Usage(format!("the name of {option} {} must end in .{extension}", path.display())));
        }
    }
    [run.output.as_deref(), probes, checkpoint].into_iter().flatten().try_for_each(io::check_writable)?;
    checkpoint.filter(|_| records.is_some_and(|all| all.resume.is_none())).map_or(Ok(()), Checkpoint::protect)?;

    let texts: Vec<&String> = match simulation {
        Simulation::Iterate { weights, .. } => vec![weights],
        Simulation::Heat { diffusivity, source, .. } => vec![diffusivity, source],
        Simulation::Wave { speed, source, velocity, .. } => [speed, velocity].into_iter().chain(source).collect(),
        Simulation::Poisson { .. } => Vec::new(),
    };
    let whole = |path: &Path| {
        let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_folder)
    };
    let others = [&field.input, &field.hold, &run.output].into_iter().flatten().map(PathBuf::as_path);
    match others
        .chain(texts.into_iter().map(Path::new))
        .find(|&other| probes.is_some_and(|probes| whole(probes) == whole(other)))
    {
        Some(other) => {
            Err(Failure::Usage(format!("--probes would overwrite {}; give it a file of its own", other.display())))
        }
        None => Ok(()),
    }
}
