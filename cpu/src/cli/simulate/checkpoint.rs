//! Checkpoints. `docs/simulations.md` states the format, which every later release must still open.

use crate::cli::Failure;
use crate::io::npz::{self, Archive};
use crate::io::{self, Meter, naming};
use crate::{Arithmetic, Array, Device, Element, Stepper};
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
    /// The time levels of the one field, newest first. There is at least one.
    pub arrays: Vec<Array>,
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

    pub fn write(path: &Path, stepper: &Stepper, settings: &Settings, standing: Standing) -> Result<(), Failure> {
        let (host, text) = (Device::cpu(), serde_json::json!(settings).to_string());
        let facts = [
            ("format_version", host.upload(&[FORMAT_VERSION], &[])?),
            ("step", host.upload(&[stepper.step()], &[])?),
            ("dt", host.upload(&[stepper.dt()], &[])?),
            ("change", host.upload(&[standing.change], &[])?),
            ("finished", host.upload(&[u8::from(standing.finished)], &[])?),
            ("settings", host.upload(text.as_bytes(), &[text.len()])?),
        ];
        let levels = stepper.arrays().into_iter().enumerate().map(|(level, array)| (name(level), array));
        let arrays: Vec<_> = facts.iter().map(|(name, array)| (name.to_string(), array.view())).chain(levels).collect();
        Ok(io::save(path, |out| npz::write(&arrays, out, &Meter::hidden()))?)
    }

    pub fn read(path: &Path, device: &Device) -> Result<Self, Failure> {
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
        let mut arrays = Vec::new();
        while arrays.is_empty() || archive.names.contains(&name(arrays.len())) {
            arrays.push(naming(path, || archive.read(&name(arrays.len()), device, &Meter::hidden()))?);
        }
        Ok(Self { path: path.into(), step, change, settings, arrays })
    }

    /// Puts the stepper where the stored run was, unless the command describes another run. Returns the change.
    pub fn restore(self, stepper: &mut Stepper, settings: &Settings) -> Result<f64, Failure> {
        let differs = |what: &str, stored: &str, given: &str| {
            let path = self.path.display();
            Failure::Usage(format!(
                "{path} is of a run whose {what} is {stored}, and this one's is {given}; repeat that run's options"
            ))
        };
        let describe = |array: crate::View| format!("{} {:?}", array.dtype(), array.shape());
        let given = describe(stepper.field());
        if let Some(stored) = self.arrays.iter().map(|array| describe(array.view())).find(|stored| *stored != given) {
            return Err(differs("field", &stored, &given));
        }
        // The others follow from the operation, and dt from most of the others.
        let mut stored: Vec<_> = self.settings.iter().collect();
        stored.sort_by_key(|(key, _)| (*key != "operation", *key == "dt"));
        if let Some((key, stored)) = stored.into_iter().find(|&(key, stored)| settings.get(key) != Some(stored)) {
            return Err(differs(key, stored, settings.get(key).map_or("not given", String::as_str)));
        }
        if self.arrays.len() != stepper.arrays().len() {
            return Err(differs(
                "number of time levels",
                &self.arrays.len().to_string(),
                &stepper.arrays().len().to_string(),
            ));
        }
        for (stored, array) in self.arrays.iter().zip(stepper.arrays_mut()) {
            Arithmetic::copy().apply_into(stored, 0, array)?;
        }
        stepper.set_step(self.step)?;
        Ok(self.change)
    }
}
