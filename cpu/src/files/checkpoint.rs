//! Checkpoints. `docs/simulations.md` states the format, which every later release must still open.

use crate::error::{ensure, invalid};
use crate::io::npz::{self, Archive};
use crate::io::{Cause, DistributedArray, Meter, naming, save_on_first_rank};
use crate::{DType, Device, Element, Result, Slab, Stepper, ViewMut};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

const FORMAT_VERSION: u32 = 2;
/// The arrays that format 1 can hold. A checkpoint with no others keeps that number, so older releases can read it.
const OF_FORMAT_1: [&str; 2] = ["field0_level0", "field0_level1"];
const TRACES: &str = "traces";

/// What a [`Checkpoint`] remembers beside a stepper's arrays and step. Start from the default, and set what you need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RunState {
    /// Whatever shapes the run, by names of your choice. [`Checkpoint::restore`] refuses a run whose settings differ.
    pub settings: BTreeMap<String, String>,
    /// In a run to a tolerance, the change in the last step that was measured. The default is infinity.
    pub change: f64,
    /// Whether the run got to its end.
    pub finished: bool,
}

impl Default for RunState {
    fn default() -> Self {
        Self { settings: BTreeMap::new(), change: f64::INFINITY, finished: false }
    }
}

/// A simulation's state in an NPZ file, from which it goes on with the bits of an unbroken run.
///
/// The file does not hold the rule or its coefficients. Start a stepper as the first run did, and restore into it:
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// use rustencil::files::{Checkpoint, RunState};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("rod.npz");
///
/// let rod = Device::auto().upload(&[1.0, 0.0, 4.0, 0.0, 0.0], &[5])?;
/// let start = || Heat::new(1.0).start(&rod, &Domain::default());
/// let mut run = RunState::default();
/// run.settings.insert("diffusivity".into(), "1".into());
///
/// let mut first = start()?;
/// first.advance(7)?;
/// Checkpoint::save(&path, &first, &run)?;
///
/// let mut second = start()?;
/// Checkpoint::open(&path)?.restore(&mut second, &run.settings)?;
/// assert_eq!((second.step(), second.field().to_vec::<f64>()?), (7, first.field().to_vec()?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// If the stepper is on a [`Slab`], every rank makes the same calls, and the file holds the whole
/// grid, so any number of ranks can go on from it.
pub struct Checkpoint {
    path: PathBuf,
    step: u64,
    dt: Option<f64>,
    run: RunState,
    /// The name, type and shape of each of the stepper's arrays. The first is the first field's newest level.
    arrays: Vec<(String, DType, Vec<usize>)>,
    /// Their cells stay here until there is a stepper to take them.
    archive: Archive,
}

/// What a stepper's arrays are, as far as their names tell.
fn make_up<'a>(names: impl Iterator<Item = &'a str> + Clone) -> [(&'static str, String); 3] {
    let count =
        |start: &str, end: &str| names.clone().filter(|name| name.starts_with(start) && name.ends_with(end)).count();
    let layers =
        BTreeSet::from_iter(names.clone().filter_map(|name| name.strip_prefix("layer")?.strip_suffix("_memory0")));
    [
        ("number of fields", count("field", "_level0").to_string()),
        ("number of time levels", count("field0_level", "").to_string()),
        ("set of matched layers", format!("{layers:?}")),
    ]
}

/// One of the small arrays, if it is of this type.
fn fact<T: Element>(archive: &mut Archive, name: &str) -> Result<Option<Vec<T>>, Cause> {
    Ok(archive.read(name, &Device::cpu(), &Meter::hidden())?.to_vec().ok())
}

fn number<T: Element>(archive: &mut Archive, name: &str) -> Result<T, Cause> {
    match fact(archive, name)?.as_deref() {
        Some(&[number]) => Ok(number),
        _ => Err(invalid!("its {name} is damaged").into()),
    }
}

fn is_unfinished(archive: &mut Archive) -> bool {
    matches!(number::<u8>(archive, "finished"), Ok(0))
}

impl Checkpoint {
    /// Waits for the stepper, and writes its state. An old file is replaced only once the new one is complete, and a
    /// field that holds NaN or infinity is [an error](crate::Error::NotFinite) that leaves the old one.
    pub fn save(path: impl AsRef<Path>, stepper: &Stepper, run: &RunState) -> Result<()> {
        stepper.check()?;
        let (mut own, traces) =
            (stepper.named_arrays()?, stepper.receiver_count().map(|_| stepper.traces()).transpose()?);
        own.extend(traces.iter().map(|traces| (TRACES.into(), Slab::whole(traces.shape()), traces.view())));
        let version = if own.iter().all(|array| OF_FORMAT_1.contains(&&*array.0)) { 1 } else { FORMAT_VERSION };
        let (host, text) = (Device::cpu(), serde_json::json!(run.settings).to_string());
        let facts = [
            ("format_version", host.upload(&[version], &[])?),
            ("step", host.upload(&[stepper.step()], &[])?),
            ("dt", host.upload(&[stepper.dt()], &[])?),
            ("change", host.upload(&[run.change], &[])?),
            ("finished", host.upload(&[u8::from(run.finished)], &[])?),
            ("settings", host.upload(text.as_bytes(), &[text.len()])?),
        ];
        // Rank 0 has the facts as well as any, so they need no gathering.
        let whole = facts.each_ref().map(|(_, array)| Slab::whole(array.shape()));
        let facts = (facts.iter().zip(&whole))
            .map(|((name, array), slab)| (name.to_string(), DistributedArray { slab, cells: array.view() }));
        let own = own.iter().map(|(name, slab, cells)| (name.clone(), DistributedArray { slab, cells: *cells }));
        let arrays: Vec<_> = facts.chain(own).collect();
        save_on_first_rank(&stepper.slab(), path.as_ref(), |out| {
            npz::write_with(&arrays, out, DistributedArray::write_npy)
        })
    }

    /// Reads all but the fields' cells. It opens the checkpoints of `stencil` too.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        naming(path, || {
            let mut archive = Archive::open(path)?;
            let version: u32 = number(&mut archive, "format_version")?;
            ensure!(version > 0, "its format_version is damaged");
            ensure!(
                version <= FORMAT_VERSION,
                "its format version is {version}, and this release reads up to {FORMAT_VERSION}"
            );
            let (step, change) = (number(&mut archive, "step")?, number(&mut archive, "change")?);
            let settings = fact(&mut archive, "settings")?.and_then(|text| serde_json::from_slice(&text).ok());
            let settings = settings.ok_or_else(|| invalid!("its settings are damaged"))?;
            let run = RunState { settings, change, finished: !is_unfinished(&mut archive) };
            let is_later = |name: &String| {
                (name.starts_with("field") || name.starts_with("layer") || name == TRACES) && name != OF_FORMAT_1[0]
            };
            let later = Vec::from_iter(archive.names.iter().filter(|name| is_later(name)).cloned());
            let describe = |name: String| archive.describe(&name).map(|(dtype, shape)| (name, dtype, shape));
            let arrays = [OF_FORMAT_1[0].into()].into_iter().chain(later).map(describe).collect::<Result<_, _>>()?;
            Ok(Self { path: path.into(), step, dt: number(&mut archive, "dt").ok(), run, arrays, archive })
        })
    }

    /// Whether a file says that its run was cut short, whatever its format version.
    #[cfg(feature = "cli")]
    pub(crate) fn is_of_unfinished_run(path: &Path) -> bool {
        Archive::open(path).is_ok_and(|mut archive| is_unfinished(&mut archive))
    }

    /// How many steps had been taken.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// The shape of the whole grid.
    pub fn shape(&self) -> &[usize] {
        &self.arrays[0].2
    }

    /// The type of its cells.
    pub fn dtype(&self) -> DType {
        self.arrays[0].1
    }

    /// What was saved beside the stepper.
    pub fn run(&self) -> &RunState {
        &self.run
    }

    /// Gives a stepper the stored arrays and step.
    ///
    /// It refuses a stepper of another type, shape or time step, or with other fields, layers or receivers, and `settings` that lack or change a stored one. The
    /// stepper is then as it was. If the file's cells prove damaged, some of its arrays may have been replaced.
    pub fn restore(mut self, stepper: &mut Stepper, settings: &BTreeMap<String, String>) -> Result<()> {
        if let Some([what, stored, given]) = self.difference(stepper, settings)? {
            let path = self.path.display();
            return Err(invalid!(
                "{path} is of a run whose {what} is {stored}, and this one's is {given}; repeat that run's options"
            ));
        }
        let (device, takes_traces) = (
            stepper.field().device().clone(),
            stepper.receiver_count().is_some() && stepper.slab().ranks().rank() == 0,
        );
        let traces = || naming(&self.path, || self.archive.read(TRACES, &device, &Meter::hidden()));
        stepper.go_back_to(self.step, takes_traces.then(traces).transpose()?)?;
        for (name, slab, array) in stepper.named_arrays()? {
            // The stepper is borrowed alone.
            ViewMut(array).assign(&self.archive.read_slab(&self.path, &name, &slab, &device)?)?;
        }
        Ok(())
    }

    /// The first thing that differs, with its stored and its given value.
    fn difference(&self, stepper: &Stepper, settings: &BTreeMap<String, String>) -> Result<Option<[String; 3]>> {
        let (own, dtype) = (stepper.named_arrays()?, stepper.field().dtype());
        let stored_as = |name: &str| {
            let found = self.arrays.iter().find(|array| array.0 == name);
            found.map_or("missing".into(), |(_, dtype, shape)| format!("{dtype} {shape:?}"))
        };
        let mut arrays = own.iter().map(|(name, slab, _)| {
            let what = if name.starts_with("field") { "field" } else { name };
            (what, stored_as(name), Some(format!("{dtype} {:?}", slab.global_shape())))
        });
        // The command line's other settings follow from its operation, and its dt from most of the others.
        let mut stored: Vec<_> = self.run.settings.iter().collect();
        stored.sort_by_key(|(key, _)| (*key != "operation", *key == "dt"));
        let stored = stored.into_iter().map(|(key, value)| (key.as_str(), value.clone(), settings.get(key).cloned()));
        let make_up = make_up(self.arrays.iter().map(|array| &*array.0))
            .into_iter()
            .zip(make_up(own.iter().map(|array| &*array.0)));
        let make_up = make_up.map(|((what, stored), (_, given))| (what, stored, Some(given)));
        let traces =
            stepper.receiver_count().map_or("missing".into(), |count| format!("{dtype} [{}, {count}]", self.step));
        let dt = self.dt.map(|dt| ("dt", format!("{dt:?}"), Some(format!("{:?}", stepper.dt()))));
        let all = arrays.next().into_iter().chain(stored).chain(make_up).chain(arrays);
        let mut all = all.chain([("array of traces", stored_as(TRACES), Some(traces))]).chain(dt);
        let found = all.find(|(_, stored, given)| Some(stored) != given.as_ref());
        Ok(found.map(|(what, stored, given)| [what.into(), stored, given.unwrap_or("not given".into())]))
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Checkpoint of {} {:?} at step {}", self.dtype(), self.shape(), self.step)
    }
}
