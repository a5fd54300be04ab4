//! Translates a simulation's options into a stepper, and into the settings that a checkpoint remembers.

use super::places;
use super::stepping::StopRule;
use crate::cli::reader::Reader;
use crate::cli::simulations::{FieldOptions, Simulation};
use crate::cli::{Failure, usage};
use crate::files::Checkpoint;
use crate::io::{self, DistributedArray, Stored};
use crate::{Arithmetic, Array, Device, Domain, End, Heat, Operand, Slab, Stepper, View, Wave};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

/// With only `--tol`, give up after this many steps for each axis and each square of the longest one's cells. At the
/// default `dt` and one diffusivity, the slowest mode has by then shrunk by a factor of e^100.
const PATIENCE: f64 = 100.0;
const LEAST_PATIENCE: f64 = 1e5;

/// All that shapes a run beside its arrays, by the options' names.
type Settings = BTreeMap<String, String>;

/// The value of an option that is a number or a file.
pub enum NumberOrArray {
    Number(f64),
    Cells(Array),
}

impl NumberOrArray {
    /// Of a file it reads the slab, and without one all.
    pub fn read(option: &str, text: &str, slab: Option<&Slab>, reader: &Reader) -> Result<Self, Failure> {
        match text.parse() {
            Ok(number) => Ok(Self::Number(number)),
            Err(_) if !Path::new(text).exists() => {
                Err(Failure::Usage(format!("--{option} {text} is neither a number nor a file")))
            }
            Err(_) => Ok(Self::Cells(read_cells(Path::new(text), slab, reader)?)),
        }
    }

    pub fn operand(&self) -> Operand<'_> {
        match self {
            Self::Number(number) => (*number).into(),
            Self::Cells(array) => array.into(),
        }
    }

    fn setting(&self, slab: Option<&Slab>) -> Result<String, Failure> {
        match self {
            Self::Number(number) => Ok(format!("{number:?}")),
            Self::Cells(array) => fingerprint(array.view(), slab),
        }
    }
}

/// A file of which ranks can each read their own rows.
pub fn open_stored(path: &Path, reader: &Reader) -> Result<Stored, Failure> {
    let name = path.display();
    reader.stored(path)?.ok_or_else(|| {
        usage!(
            "several ranks read only NPY and raw files, and {name} is neither; convert it, as in \
             `stencil add {name} --with 0 -o FILE.npy`"
        )
    })
}

fn read_cells(path: &Path, slab: Option<&Slab>, reader: &Reader) -> Result<Array, Failure> {
    let check = |shape: &[usize]| match slab.map(Slab::global_shape).filter(|&grid| grid != shape) {
        Some(grid) => Err(usage!("{} has shape {shape:?}, and the field has {grid:?}", path.display())),
        None => Ok(()),
    };
    let Some(slab) = slab.filter(|slab| !slab.is_whole()) else {
        return reader.complete(path).and_then(|array| check(array.shape()).map(|()| array));
    };
    let stored = open_stored(path, reader)?;
    check(&stored.contents.shape)?;
    Ok(io::read_slab(&stored, slab, &reader.device)?)
}

/// Of the grid that the cells are a slab of, or else of the cells. It does not depend on the number of ranks.
fn fingerprint(cells: View, slab: Option<&Slab>) -> Result<String, Failure> {
    let whole = Slab::whole(cells.shape());
    let slab = slab.unwrap_or(&whole);
    let checksum = DistributedArray { slab, cells }.hash()?.finalize();
    Ok(format!("{} {:?} with CRC-32 {checksum:08x}", cells.dtype(), slab.global_shape()))
}

/// What every simulation has.
pub struct Setup<'a> {
    field: &'a FieldOptions,
    slab: &'a Slab,
    first: Arc<Array>,
    mask: Option<Array>,
    settings: Settings,
}

impl<'a> Setup<'a> {
    /// `given` says that the first field came from a file or an earlier step, and not from the options.
    pub fn new(
        name: &str,
        field: &'a FieldOptions,
        slab: &'a Slab,
        (mut first, given): (Arc<Array>, bool),
        resumed: Option<&Checkpoint>,
        reader: &Reader,
    ) -> Result<Self, Failure> {
        if let Some(dtype) = field.dtype.filter(|&dtype| dtype != first.dtype()) {
            first = Arithmetic::copy().dtype(dtype).apply(&*first, 0)?.into();
        }
        let mask = field.hold.as_deref().map(|path| read_cells(path, Some(slab), reader)).transpose()?;
        let start = match resumed {
            // It takes no steps, and so has no checkpoint.
            _ if name == "poisson" => String::new(),
            _ if given => fingerprint(first.view(), Some(slab))?,
            Some(checkpoint) if field.shape.is_empty() => {
                checkpoint.run().settings.get("input").cloned().unwrap_or_default()
            }
            _ => format!("--fill {:?}", field.fill),
        };
        Ok(Self {
            field,
            slab,
            first,
            mask,
            settings: [("operation".into(), name.into()), ("input".into(), start)].into(),
        })
    }

    pub fn first(&self) -> View<'_> {
        self.first.view()
    }

    /// Frees the arrays, which the stepper has copied.
    pub fn into_settings(self) -> Settings {
        self.settings
    }

    pub fn domain(&self, spacing: &[f64]) -> Domain<'_> {
        self.mask.iter().fold(self.field.domain().spacing(spacing).slab(self.slab), Domain::hold)
    }

    /// The stepper at step 0, and when to stop it. It also completes the settings.
    pub fn stepper(&mut self, simulation: &Simulation, reader: &Reader) -> Result<(Stepper, StopRule), Failure> {
        let (mut settings, grid, shape) = (Vec::new(), Some(self.slab), self.slab.global_shape());
        let mut value = |option: &'static str, text: &str, slab: Option<&Slab>| {
            let value = NumberOrArray::read(option, text, slab, reader)?;
            settings.push((option, value.setting(slab)?));
            Ok::<_, Failure>(value)
        };
        let (stepper, timed, tolerance, dx) = match simulation {
            Simulation::Iterate { weights, tol, timed } => {
                let weights = reader.numbers("weights", weights)?;
                settings.push((
                    "weights",
                    fingerprint(Device::cpu().upload(&weights.values, &weights.shape)?.view(), None)?,
                ));
                (Stepper::iterate(weights, self.first(), &self.domain(&[1.0]))?, timed, *tol, &[1.0][..])
            }
            Simulation::Heat { diffusivity, source, tol, spacing, timed } => {
                let (diffusivity, source) = (value("diffusivity", diffusivity, grid)?, value("source", source, grid)?);
                let heat =
                    spacing.dt.0.into_iter().fold(Heat::new(diffusivity.operand()).source(source.operand()), Heat::dt);
                (heat.start(self.first(), &self.domain(&spacing.dx))?, timed, *tol, &spacing.dx[..])
            }
            Simulation::Wave { speed, order, source, at, receivers, velocity, spacing, timed, .. } => {
                let (speed, velocity) = (value("speed", speed, grid)?, value("velocity", velocity, grid)?);
                let wave = Wave::new(speed.operand()).order(*order).velocity(velocity.operand());
                let middle = Vec::from_iter(shape.iter().map(|len| (len / 2) as f64));
                let at = if at.is_empty() { vec![middle] } else { places::read("at", at, shape.len(), reader)? };
                let wave = spacing.dt.0.into_iter().fold(wave, Wave::dt);
                let wave = match places::only_cell(&at) {
                    Some(cell) => wave.at(&cell),
                    None => wave.sources(&at),
                };
                let (records, receivers) =
                    (!receivers.is_empty(), places::read("receivers", receivers, shape.len(), reader)?);
                let wave = if records { wave.receivers(&receivers) } else { wave };
                let (text, values) = (source.as_deref().unwrap_or("0"), &mut None);
                let wave = match text.strip_prefix("ricker:").map(str::parse::<f64>) {
                    None if text != "ricker" => wave.source(values.insert(value("source", text, None)?).operand()),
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
                let listed = |places: &[Vec<f64>]| {
                    let numbers = places.concat();
                    fingerprint(Device::cpu().upload(&numbers, &[numbers.len()])?.view(), None)
                };
                let at = places::only_cell(&at).map_or_else(|| listed(&at), |cell| Ok(format!("{cell:?}")))?;
                settings.extend([("order", order.to_string()), ("at", at)]);
                settings.extend(records.then(|| listed(&receivers)).transpose()?.map(|list| ("receivers", list)));
                (wave.start(self.first(), &self.domain(&spacing.dx))?, timed, None, &spacing.dx[..])
            }
            Simulation::Poisson { .. } => unreachable!("it is solved, and takes no steps"),
        };

        let mut sides = self.domain(dx).all_sides(shape.len());
        sides.sort_by_key(|&(axis, end, _)| (axis, end == End::High));
        settings.extend([
            ("boundary", sides.iter().map(|side| side.2.to_string()).collect::<Vec<_>>().join(" ")),
            ("dx", format!("{:?}", dx.iter().cycle().take(shape.len()).collect::<Vec<_>>())),
            ("dt", format!("{:?}", stepper.dt())),
            ("hold", self.mask.as_ref().map_or(Ok("none".into()), |mask| fingerprint(mask.view(), grid))?),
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
        Ok((stepper, StopRule { end, tolerance }))
    }
}
