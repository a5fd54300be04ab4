//! A step whose sweep has been started, for the work that completes it.

use super::mesh::Mesh;
use crate::engine::threads;
use crate::plan::{Limits, Region, cell_launch, cells};
use crate::{Array, DType, Device, Result, View};
use rustencil_gpu::args::{Sweep, SweepArgs, ZONES};
use rustencil_gpu::entry::{Entry, Family};
use rustencil_gpu::formula::beside_rules::CellWork;

pub(super) struct StepUnderWay<'a> {
    pub mesh: &'a Mesh,
    pub sweep: Sweep,
    /// The banks, each with whether it is written.
    pub arrays: &'a dyn Fn() -> Vec<(View<'a>, bool)>,
}

/// A family's kernel for a mesh of floats.
pub(super) fn entry<W>(family: &Family<SweepArgs<W>>, mesh: &Mesh) -> &'static Entry {
    let kernel = if mesh.dtype == DType::F32 { family.of::<f32>() } else { family.of::<f64>() };
    kernel.expect("the family has both floats").entry()
}

/// Numbers in a mesh's type.
pub(super) fn upload_reals(device: &Device, values: &[f64], dtype: DType) -> Result<Array> {
    match dtype {
        DType::F32 => device.upload(&Vec::from_iter(values.iter().map(|&value| value as f32)), &[values.len()]),
        _ => device.upload(values, &[values.len()]),
    }
}

impl StepUnderWay<'_> {
    /// Does some work at each index of the regions. Up to four that have cells are the zones of one launch.
    ///
    /// # Safety
    /// The work stays within the banks and its `own` arrays, and writes only those that are marked.
    pub unsafe fn run<W: CellWork>(
        &self,
        (family, work): (&Family<SweepArgs<W>>, W),
        regions: &[Region],
        own: &[(&Array, bool)],
    ) -> Result<()> {
        let (engine, entry) = (self.mesh.device.engine(), entry(family, self.mesh));
        let memory = || [(self.arrays)(), own.iter().map(|&(array, writes)| (array.view(), writes)).collect()].concat();
        for regions in Vec::from_iter(regions.iter().filter(|region| cells(region) > 0).cloned()).chunks(ZONES) {
            let launch = cell_launch(entry, regions, engine.limits().unwrap_or(&Limits::default()))?;
            let args = SweepArgs { sweep: Sweep { zones: launch.zones, ..self.sweep }, rule: work };
            // SAFETY: passed on to the caller.
            unsafe {
                match (engine.limits(), self.mesh.dtype) {
                    (Some(_), _) => engine.launch(entry, launch.grid, (&raw const args).cast(), &memory)?,
                    (None, DType::F32) => threads::beside_rules::<f32, W>(&args),
                    (None, _) => threads::beside_rules::<f64, W>(&args),
                }
            }
        }
        Ok(())
    }
}
