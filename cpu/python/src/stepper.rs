//! A simulation under way.

use crate::devices::{self, Place};
use crate::lent::Lent;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use rustencil::files::{self, Checkpoint, RunState};
use rustencil::{Device, Domain, End, Error, Heat, Operand, Poisson, Result, Wave, Weights};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// Work that waits looks for Ctrl-C after about this many cell steps.
const CELL_STEPS_PER_LOOK: u64 = 1 << 28;

fn stride(stepper: &rustencil::Stepper) -> u64 {
    let cells = stepper.field().shape().iter().product::<usize>() as u64;
    (CELL_STEPS_PER_LOOK / cells.max(1 << 10)).max(stepper.fused_steps())
}

#[derive(FromPyObject)]
enum Values {
    Cells(Lent),
    Number(f64),
}

impl Values {
    fn operand<'a>(&'a self, device: &'a Device) -> Result<Operand<'a>> {
        match self {
            Self::Cells(cells) => cells.view(device).map(Operand::from),
            Self::Number(number) => Ok((*number).into()),
        }
    }
}

/// The fields of `_simulation.Simulation`.
#[derive(FromPyObject)]
pub struct Simulation {
    kind: String,
    boundary: String,
    /// An axis, whether it is the high end, and its boundary.
    sides: Vec<(usize, bool, String)>,
    spacing: Vec<f64>,
    hold: Option<Lent>,
    dt: Option<f64>,
    medium: Values,
    source: Values,
    velocity: Values,
    order: u32,
    ricker: Option<f64>,
    at: Option<Vec<Vec<f64>>>,
    receivers: Option<Vec<Vec<f64>>>,
    weights: Vec<f64>,
    sizes: Vec<usize>,
}

impl Simulation {
    fn domain<'a>(&'a self, device: &'a Device) -> Result<Domain<'a>> {
        let mut domain = Domain::new(self.boundary.parse()?).spacing(&self.spacing[..]);
        for (axis, is_high, boundary) in &self.sides {
            domain = domain.side(*axis, if *is_high { End::High } else { End::Low }, boundary.parse()?);
        }
        Ok(self.hold.as_ref().map(|mask| mask.view(device)).transpose()?.into_iter().fold(domain, Domain::hold))
    }

    fn start(&self, field: &Lent, device: &Device) -> Result<rustencil::Stepper> {
        let domain = self.domain(device)?;
        let (field, medium, source) = (field.view(device)?, self.medium.operand(device)?, self.source.operand(device)?);
        match &*self.kind {
            "heat" => self.dt.into_iter().fold(Heat::new(medium).source(source), Heat::dt).start(field, &domain),
            "wave" => {
                let wave = Wave::new(medium).order(self.order).velocity(self.velocity.operand(device)?).source(source);
                let wave = self.ricker.into_iter().fold(wave, Wave::ricker);
                let wave = self.at.iter().fold(wave, |wave, places| wave.sources(places));
                let wave = self.receivers.iter().fold(wave, |wave, places| wave.receivers(places));
                self.dt.into_iter().fold(wave, Wave::dt).start(field, &domain)
            }
            "iterate" => rustencil::Stepper::iterate(Weights::new(&self.weights[..], &self.sizes), field, &domain),
            other => Err(Error::Invalid(format!("{other:?} is not known"))),
        }
    }
}

/// Writes the solution to `target`, and returns its steps and its residual.
#[pyfunction]
pub fn poisson(
    py: Python,
    simulation: Simulation,
    field: Lent,
    target: Lent,
    stream: usize,
    tolerance: f64,
    most_steps: u64,
) -> PyResult<(u64, f64)> {
    devices::with(py, field.place, stream, |_, device| {
        let solver = Poisson::new(simulation.source.operand(device)?).diffusivity(simulation.medium.operand(device)?);
        let solver = solver.tolerance(tolerance).most_steps(most_steps);
        let solution = solver.solve(field.view(device)?, &simulation.domain(device)?)?;
        target.view_mut(device)?.assign(solution.field.view())?;
        Ok((solution.steps, solution.residual))
    })
}

#[pyclass(frozen, module = "rustencil._native")]
pub struct Stepper {
    stepper: Mutex<rustencil::Stepper>,
    place: Place,
    /// Keeps the stream alive. It is dropped after the stepper, which waits for it.
    _stream: Py<PyAny>,
}

impl Stepper {
    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut rustencil::Stepper, &Device) -> Result<T> + Send,
    ) -> PyResult<T> {
        // A thread of the pool must not wait for a lock that another of its tasks holds, so the caller's thread takes it.
        let mut stepper = self.stepper.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let (device, stepper) = (stepper.field().device().clone(), &mut *stepper);
        devices::released(py, self.place, || work(stepper, &device))
    }
}

#[pymethods]
impl Stepper {
    #[new]
    fn new(py: Python, simulation: Simulation, field: Lent, stream: usize, owner: Py<PyAny>) -> PyResult<Self> {
        let stepper = devices::with(py, field.place, stream, |_, device| simulation.start(&field, device))?;
        Ok(Self { stepper: stepper.into(), place: field.place, _stream: owner })
    }

    /// The step, the time step, and the type of the cells.
    fn facts(&self, py: Python) -> PyResult<(u64, f64, &'static str)> {
        self.with(py, |stepper, _| Ok((stepper.step(), stepper.dt(), stepper.field().dtype().name())))
    }

    fn note_on_source(&self, py: Python) -> PyResult<Option<String>> {
        self.with(py, |stepper, _| Ok(stepper.note_on_source()))
    }

    fn note_on_receivers(&self, py: Python) -> PyResult<Option<String>> {
        self.with(py, |stepper, _| Ok(stepper.note_on_receivers()))
    }

    fn advance(&self, py: Python, mut steps: u64) -> PyResult<()> {
        while steps > 0 {
            steps -= self.with(py, |stepper, device| {
                let now = if device.gpu().is_some() { steps } else { steps.min(stride(stepper)) };
                // In place, so that a graph that holds earlier steps stays right.
                stepper.advance_in_place(now).map(|()| now)
            })?;
            py.check_signals()?;
        }
        Ok(())
    }

    fn settle(&self, py: Python, tolerance: f64, mut most_steps: u64) -> PyResult<()> {
        let mut is_settled = |stepper: &mut rustencil::Stepper, _: &Device| {
            // It stops for Ctrl-C only where it would look at a step anyway, so the result is that of one call.
            let look = stepper
                .step()
                .saturating_add(stride(stepper))
                .checked_next_multiple_of(rustencil::Stepper::SETTLE_INTERVAL);
            let now = look.map_or(most_steps, |look| most_steps.min(look - stepper.step()));
            most_steps -= now;
            match stepper.settle(tolerance, now) {
                Err(Error::NotConverged { .. }) if most_steps > 0 => Ok(false),
                other => other.map(|()| true),
            }
        };
        while !self.with(py, &mut is_settled)? {
            py.check_signals()?;
        }
        Ok(())
    }

    fn check(&self, py: Python) -> PyResult<()> {
        self.with(py, |stepper, _| stepper.check())
    }

    fn read(&self, py: Python, target: Lent) -> PyResult<()> {
        self.with(py, |stepper, device| target.view_mut(device)?.assign(stepper.field()).map(drop))
    }

    fn read_traces(&self, py: Python, target: Lent) -> PyResult<()> {
        self.with(py, |stepper, device| target.view_mut(device)?.assign(&stepper.traces()?).map(drop))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.with(py, |stepper, _| Checkpoint::save(path, stepper, &RunState::default()))
    }

    /// The settings that the command line stores have no counterpart here, so they are taken as they are.
    fn restore(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.with(py, |stepper, _| {
            let checkpoint = Checkpoint::open(path)?;
            let settings = checkpoint.run().settings.clone();
            checkpoint.restore(stepper, &settings)
        })
    }

    fn probes(&self, py: Python, path: PathBuf, cells: Vec<Vec<usize>>, resumes: bool) -> PyResult<Probes> {
        let open = |stepper: &mut rustencil::Stepper, _: &Device| match resumes {
            true => files::Probes::resume(path, stepper, &cells),
            false => files::Probes::create(path, stepper, &cells),
        };
        self.with(py, open).map(Probes)
    }

    fn write(&self, py: Python, source: Lent) -> PyResult<()> {
        self.with(py, |stepper, device| stepper.arrays_mut()[0].assign(source.view(device)?).map(drop))
    }

    fn set_source(&self, py: Python, source: Values, start: u64) -> PyResult<()> {
        self.with(py, |stepper, device| stepper.set_source_from(start, source.operand(device)?))
    }
}

#[pyclass(module = "rustencil._native")]
pub struct Probes(files::Probes);

#[pymethods]
impl Probes {
    fn record(&mut self, py: Python, stepper: &Stepper) -> PyResult<()> {
        stepper.with(py, |stepper, _| self.0.record(stepper))
    }

    fn flush(&mut self, py: Python) -> PyResult<()> {
        py.detach(|| self.0.flush()).map_err(crate::raise)
    }
}
