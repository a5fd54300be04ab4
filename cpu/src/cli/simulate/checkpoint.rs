//! Checkpoints. `docs/simulations.md` states the format, which every later release must still open.

use super::save;
use crate::cli::Failure;
use crate::io::npz::{self, Archive};
use crate::io::{Meter, Spread, naming};
use crate::{Arithmetic, DType, Device, Element, Slab, Stepper};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const FORMAT_VERSION: u32 = 1;

/// All that shapes a run beside its arrays, by the options' names.
pub type Settings = BTreeMap<String, String>;

/// How far a run has come, beside its step.
#[derive(Clone, Copy)]
pub struct Standing {
    /// The change in the last step that was measured for `--tol`.
    pub change: f64,
    /// Whether the run got to its end.
    pub finished: bool,
}

pub struct Checkpoint {
    path: PathBuf,
    step: u64,
    change: f64,
    pub settings: Settings,
    /// The type and shape of the one field's time levels, newest first. There is at least one.
    pub levels: Vec<(DType, Vec<usize>)>,
    /// Their cells stay here until there is a stepper to take them.
    archive: Archive,
}

fn name(level: usize) -> String {
    format!("field0_level{level}")
}

/// One of the small arrays, if it is of this type.
fn fact<T: Element>(archive: &mut Archive, path: &Path, name: &str) -> Result<Option<Vec<T>>, Failure> {
    Ok(naming(path, || archive.read(name, &Device::cpu(), &Meter::hidden()))?.to_vec().ok())
}

impl Checkpoint {
    /// Refuses to start afresh over the checkpoint of a run that was cut short.
    pub fn protect(path: &Path) -> Result<(), Failure> {
        let finished =
            Archive::open(path).ok().and_then(|mut archive| fact::<u8>(&mut archive, path, "finished").ok()?);
        let path = path.display();
        match finished.as_deref() {
            Some([0]) => {
                Err(Failure::Usage(format!("{path} holds an unfinished run; go on with --resume {path}, or delete it")))
            }
            _ => Ok(()),
        }
    }

    pub fn write(
        path: &Path,
        stepper: &Stepper,
        slab: &Slab,
        settings: &Settings,
        standing: Standing,
    ) -> Result<(), Failure> {
        let (host, text) = (Device::cpu(), serde_json::json!(settings).to_string());
        let facts = [
            ("format_version", host.upload(&[FORMAT_VERSION], &[])?),
            ("step", host.upload(&[stepper.step()], &[])?),
            ("dt", host.upload(&[stepper.dt()], &[])?),
            ("change", host.upload(&[standing.change], &[])?),
            ("finished", host.upload(&[u8::from(standing.finished)], &[])?),
            ("settings", host.upload(text.as_bytes(), &[text.len()])?),
        ];
        // Rank 0 has the facts as well as any, so they need no gathering.
        let whole = facts.each_ref().map(|(_, array)| Slab::whole(array.shape()));
        let facts = facts
            .iter()
            .zip(&whole)
            .map(|((name, array), slab)| (name.to_string(), Spread { slab, cells: array.view() }));
        let levels =
            stepper.arrays().into_iter().enumerate().map(|(level, cells)| (name(level), Spread { slab, cells }));
        let arrays: Vec<_> = facts.chain(levels).collect();
        save(slab, path, |out| npz::write_with(&arrays, out, Spread::write_npy))
    }

    pub fn open(path: &Path) -> Result<Self, Failure> {
        let mut archive = naming(path, || Archive::open(path))?;
        let failure = |cause: &str| Failure::Failed(format!("{}: {cause}", path.display()));
        match fact(&mut archive, path, "format_version")?.as_deref() {
            Some([FORMAT_VERSION]) => {}
            Some(&[newer]) if newer > FORMAT_VERSION => {
                return Err(failure(&format!(
                    "its format version is {newer}, and this release reads up to {FORMAT_VERSION}"
                )));
            }
            _ => return Err(failure("its format_version is damaged")),
        }
        let Some(&[step]) = fact(&mut archive, path, "step")?.as_deref() else {
            return Err(failure("its step is damaged"));
        };
        let Some(&[change]) = fact(&mut archive, path, "change")?.as_deref() else {
            return Err(failure("its change is damaged"));
        };
        let settings = fact(&mut archive, path, "settings")?.and_then(|text| serde_json::from_slice(&text).ok());
        let settings = settings.ok_or_else(|| failure("its settings are damaged"))?;
        let mut levels = Vec::new();
        while levels.is_empty() || archive.names.contains(&name(levels.len())) {
            levels.push(naming(path, || archive.describe(&name(levels.len())))?);
        }
        Ok(Self { path: path.into(), step, change, settings, levels, archive })
    }

    /// Puts the stepper where the stored run was, unless the command describes another run. Returns the change.
    pub fn restore(mut self, stepper: &mut Stepper, slab: &Slab, settings: &Settings) -> Result<f64, Failure> {
        let differs = |what: &str, stored: &str, given: &str| {
            let path = self.path.display();
            Failure::Usage(format!(
                "{path} is of a run whose {what} is {stored}, and this one's is {given}; repeat that run's options"
            ))
        };
        let describe = |dtype: DType, shape: &[usize]| format!("{dtype} {shape:?}");
        let given = describe(stepper.field().dtype(), slab.global_shape());
        if let Some(stored) =
            self.levels.iter().map(|(dtype, shape)| describe(*dtype, shape)).find(|stored| *stored != given)
        {
            return Err(differs("field", &stored, &given));
        }
        // The others follow from the operation, and dt from most of the others.
        let mut stored: Vec<_> = self.settings.iter().collect();
        stored.sort_by_key(|(key, _)| (*key != "operation", *key == "dt"));
        if let Some((key, stored)) = stored.into_iter().find(|&(key, stored)| settings.get(key) != Some(stored)) {
            return Err(differs(key, stored, settings.get(key).map_or("not given", String::as_str)));
        }
        if self.levels.len() != stepper.arrays().len() {
            return Err(differs(
                "number of time levels",
                &self.levels.len().to_string(),
                &stepper.arrays().len().to_string(),
            ));
        }
        for (level, array) in stepper.arrays_mut().into_iter().enumerate() {
            let stored = self.archive.read_slab(&self.path, &name(level), slab, array.view().device())?;
            Arithmetic::copy().apply_into(&stored, 0, array)?;
        }
        stepper.set_step(self.step)?;
        Ok(self.change)
    }
}
