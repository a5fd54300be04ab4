//! What the files of a run need to know of its stepper.

use super::Stepper;
use crate::{Array, Result, Slab, View};

impl Stepper {
    /// This rank's share of the grid, or all of it.
    pub(crate) fn slab(&self) -> Slab {
        self.sweeper.mesh.slab.clone().unwrap_or_else(|| Slab::whole(&self.sweeper.mesh.shape))
    }

    pub(crate) fn field_count(&self) -> usize {
        self.sweeper.traits().kept_fields()
    }

    /// Every array that changes as it runs but the traces, each with its name and this rank's share of it.
    pub(crate) fn named_arrays(&self) -> Result<Vec<(String, Slab, View<'_>)>> {
        let fields = self.field_count();
        let named = |(number, view)| (format!("field{}_level{}", number % fields, number / fields), self.slab(), view);
        let mut arrays = Vec::from_iter(self.arrays().into_iter().enumerate().map(named));
        for layers in &self.sweeper.beside.layers {
            arrays.extend(layers.remembered(&self.sweeper.mesh)?);
        }
        Ok(arrays)
    }

    pub(crate) fn receiver_count(&self) -> Option<usize> {
        self.sweeper.beside.receivers.as_ref().map(|receivers| receivers.places.len())
    }

    /// To be called before [`Self::named_arrays`] are overwritten. Only one rank takes the stored traces.
    pub(crate) fn go_back_to(&mut self, step: u64, traces: Option<Array>) -> Result<()> {
        self.ready_for(0)?;
        if let Some(receivers) = &mut self.sweeper.beside.receivers {
            receivers.replace_traces(traces)?;
        }
        self.sweeper.unsettle();
        self.set_step(step)
    }
}
