//! Translates a simulation's options into a stepper, and into the settings that a checkpoint remembers.

use super::args::{Field, Simulation};
use super::checkpoint::{Checkpoint, Settings};
use super::march::Goal;
use crate::cli::args::Run;
use crate::cli::{Failure, request, tell};
use crate::io::{self, Input};
use crate::{Arithmetic, Array, Boundary, DType, Device, Domain, End, Heat, Operand, Stepper, View, Wave};
use std::path::Path;

/// With only `--tol`, give up after this many steps for each axis and each square of the longest one's cells. At the
/// default `dt` and one diffusivity, the slowest mode has by then shrunk by a factor of e^100.
const PATIENCE: f64 = 100.0;
const LEAST_PATIENCE: f64 = 1e5;

/// The value of an option that is a number or a file.
pub enum Value {
    Number(f64),
    Cells(Array),
}

impl Value {
    pub fn read(option: &str, text: &str, run: &Run, device: &Device) -> Result<Self, Failure> {
        match text.parse() {
            Ok(number) => Ok(Self::Number(number)),
            Err(_) if !Path::new(text).exists() => {
                Err(Failure::Usage(format!("--{option} {text} is neither a number nor a file")))
            }
            Err(_) => Ok(Self::Cells(read(Path::new(text), run, device)?.array)),
        }
    }

    pub fn operand(&self) -> Operand<'_> {
        match self {
            Self::Number(number) => (*number).into(),
            Self::Cells(array) => array.into(),
        }
    }

    fn setting(&self) -> Result<String, Failure> {
        match self {
            Self::Number(number) => Ok(format!("{number:?}")),
            Self::Cells(array) => fingerprint(array.view()),
        }
    }
}

fn read(path: &Path, run: &Run, device: &Device) -> Result<Input, Failure> {
    let input = Input::read(path, run.column.as_deref(), device)?;
    if let (None, Some(doubt)) = (&run.column, input.doubt()) {
        tell(format_args!("note: {}: {doubt}", path.display()));
    }
    Ok(input)
}

fn fingerprint(array: View) -> Result<String, Failure> {
    Ok(format!("{} {:?} with CRC-32 {:08x}", array.dtype(), array.shape(), io::checksum(array)?))
}

/// What every simulation has.
pub struct Setup<'a> {
    field: &'a Field,
    pub input: Input,
    mask: Option<Array>,
    pub settings: Settings,
}

impl<'a> Setup<'a> {
    pub fn new(
        name: &str,
        field: &'a Field,
        resumed: Option<&Checkpoint>,
        run: &Run,
        device: &Device,
    ) -> Result<Self, Failure> {
        let stored = resumed.map(|checkpoint| checkpoint.arrays[0].view());
        let mut input: Input = match (&field.input, stored) {
            (Some(path), _) => read(path, run, device)?,
            (None, _) if !field.shape.is_empty() => {
                let dtype = field.dtype.or(stored.map(|stored| stored.dtype())).unwrap_or(DType::F64);
                Arithmetic::add().apply(&device.zeros(&field.shape, dtype)?, field.fill)?.into()
            }
            (None, Some(stored)) => Arithmetic::copy().apply(stored, 0)?.into(),
            (None, None) => return Err(Failure::Usage("give a file of the first values, or --shape".into())),
        };
        if let Some(dtype) = field.dtype.filter(|&dtype| dtype != input.array.dtype()) {
            input.array = Arithmetic::copy().dtype(dtype).apply(&input.array, 0)?;
        }
        let mask = field.hold.as_deref().map(|path| read(path, run, device).map(|mask| mask.array)).transpose()?;
        let start = match resumed {
            _ if field.input.is_some() => fingerprint(input.array.view())?,
            Some(checkpoint) if field.shape.is_empty() => checkpoint.settings.get("input").cloned().unwrap_or_default(),
            _ => format!("--fill {:?}", field.fill),
        };
        Ok(Self { field, input, mask, settings: [("operation".into(), name.into()), ("input".into(), start)].into() })
    }

    pub fn first(&self) -> View<'_> {
        self.input.array.view()
    }

    pub fn domain(&self, spacing: &[f64]) -> Domain<'_> {
        let mut domain = self.mask.iter().fold(Domain::new(self.field.boundary).spacing(spacing), Domain::hold);
        for side in &self.field.side {
            domain = side.ends.iter().fold(domain, |domain, &end| domain.side(side.axis, end, side.boundary));
        }
        domain
    }

    /// The stepper at step 0, and when to stop it. It also completes the settings.
    pub fn stepper(&mut self, simulation: &Simulation, run: &Run) -> Result<(Stepper, Goal), Failure> {
        let (device, mut settings) = (self.input.array.device(), Vec::new());
        let mut value = |option: &'static str, text: &str| {
            let value = Value::read(option, text, run, device)?;
            settings.push((option, value.setting()?));
            Ok::<_, Failure>(value)
        };
        let (stepper, timed, tolerance, dx) = match simulation {
            Simulation::Iterate { weights, tol, timed } => {
                let weights = request::numbers("weights", weights)?;
                settings.push(("weights", fingerprint(Device::cpu().upload(&weights.values, &weights.shape)?.view())?));
                (Stepper::iterate(weights, self.first(), &self.domain(&[1.0]))?, timed, *tol, &[1.0][..])
            }
            Simulation::Heat { diffusivity, source, tol, spacing, timed } => {
                let (diffusivity, source) = (value("diffusivity", diffusivity)?, value("source", source)?);
                let heat =
                    spacing.dt.0.into_iter().fold(Heat::new(diffusivity.operand()).source(source.operand()), Heat::dt);
                (heat.start(self.first(), &self.domain(&spacing.dx))?, timed, *tol, &spacing.dx[..])
            }
            Simulation::Wave { speed, order, source, at, velocity, spacing, timed } => {
                let (speed, velocity) = (value("speed", speed)?, value("velocity", velocity)?);
                let wave = Wave::new(speed.operand()).order(*order).velocity(velocity.operand());
                let wave = at.iter().fold(spacing.dt.0.into_iter().fold(wave, Wave::dt), |wave, at| wave.at(&at.0));
                let (text, values) = (source.as_deref().unwrap_or("0"), &mut None);
                let wave = match text.strip_prefix("ricker:").map(str::parse::<f64>) {
                    None if text != "ricker" => wave.source(values.insert(value("source", text)?).operand()),
                    Some(Ok(frequency)) => {
                        settings.push(("source", format!("ricker:{frequency:?}")));
                        wave.ricker(frequency)
                    }
                    _ => {
                        return Err(Failure::Usage(
                            "a wavelet needs its peak frequency, as in --source ricker:0.05".into(),
                        ));
                    }
                };
                let middle = self.first().shape().iter().map(|len| len / 2).collect();
                settings.extend([
                    ("order", order.to_string()),
                    ("at", format!("{:?}", at.as_ref().map_or(&middle, |at| &at.0))),
                ]);
                (wave.start(self.first(), &self.domain(&spacing.dx))?, timed, None, &spacing.dx[..])
            }
            Simulation::Poisson { .. } => unreachable!("it is solved, and takes no steps"),
        };

        let shape = self.input.array.shape();
        let mut sides = self.domain(dx).all_sides(shape.len());
        sides.sort_by_key(|&(axis, end, _)| (axis, end == End::High));
        settings.extend([
            ("boundary", sides.iter().map(|side| boundary_name(side.2)).collect::<Vec<_>>().join(" ")),
            ("dx", format!("{:?}", dx.iter().cycle().take(shape.len()).collect::<Vec<_>>())),
            ("dt", format!("{:?}", stepper.dt())),
            ("hold", self.mask.as_ref().map_or(Ok("none".into()), |mask| fingerprint(mask.view()))?),
        ]);
        self.settings.extend(settings.into_iter().map(|(key, value)| (key.into(), value)));

        if tolerance.is_some_and(|tolerance| tolerance.is_nan() || tolerance < 0.0) {
            return Err(Failure::Usage("--tol must be 0 or more".into()));
        }
        let longest = shape.iter().fold(1, |longest, &len| len.max(longest)) as f64;
        let patience = (PATIENCE * shape.len() as f64 * longest * longest).clamp(LEAST_PATIENCE, 1e18) as u64;
        let waves = matches!(simulation, Simulation::Wave { .. });
        let unsaid =
            || Failure::Usage(format!("say when to stop, with --steps{}", if waves { "" } else { " or --tol" }));
        let end = timed.steps.or(tolerance.map(|_| patience)).ok_or_else(unsaid)?;
        Ok((stepper, Goal { end, tolerance }))
    }
}

fn boundary_name(boundary: Boundary) -> String {
    match boundary {
        Boundary::Fixed => "fixed".into(),
        Boundary::FixedAt(value) => format!("fixed:{value:?}"),
        Boundary::Insulated => "insulated".into(),
        Boundary::Periodic => "periodic".into(),
        Boundary::Absorbing(cells) => format!("absorbing:{cells}"),
    }
}
