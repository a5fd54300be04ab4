//! Steps that a filter takes, for weights that no rule's kernels fuse.

use super::mesh::Mesh;
use super::step_under_way::StepUnderWay;
use crate::plan::{Region, cells, frame};
use crate::{Array, Filter, Mode, Part, Plan, Result, View, ViewMut, Weights};
use rustencil_gpu::entry::HOLD;
use rustencil_gpu::formula::beside_rules::Hold;
use std::collections::hash_map::{Entry, HashMap};

pub(super) struct Correlation {
    filter: Filter,
    /// By the free cells that each computes.
    plans: HashMap<Region, Plan>,
}

impl Correlation {
    /// At a fixed side or behind a halo, the edge mode changes no result.
    pub fn new(weights: Weights, mesh: &Mesh) -> Self {
        let modes = Vec::from_iter(mesh.axes().iter().map(|span| if span.wraps { Mode::Wrap } else { Mode::Reflect }));
        Self { filter: Filter::correlate(weights).mode(modes), plans: HashMap::new() }
    }

    /// The plan for a region's free cells, if it has any, with its input and output.
    pub fn plan<'a>(
        &mut self,
        mesh: &Mesh,
        region: &Region,
        [current, next]: [&'a Array; 2],
    ) -> Result<Option<(&mut Plan, [View<'a>; 2])>> {
        let free = mesh.free_among(region);
        if cells(&free) == 0 {
            return Ok(None);
        }
        let own = &free[3 - mesh.shape.len()..];
        let (input, output) = (mesh.view(current, 0), mesh.window(next, 0, own));
        let plan = match self.plans.entry(free.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let wanted = Vec::from_iter(own.iter().map(|range| range.start as usize..range.end as usize));
                let part = Part::new(&mesh.shape, &vec![0; own.len()], &wanted);
                unknown.insert(self.filter.clone().part(part).prepare(input, output)?)
            }
        };
        Ok(Some((plan, [input, output])))
    }

    /// Writes a region of the next bank.
    pub fn step(&mut self, step: &StepUnderWay, region: &Region, banks: [&Array; 2]) -> Result<()> {
        if let Some((plan, [input, output])) = self.plan(step.mesh, region, banks)? {
            plan.run(&[input], ViewMut(output))?;
        }
        let held =
            if step.sweep.banks.masked { vec![region.clone()] } else { frame(region, &step.mesh.free_among(region)) };
        // SAFETY: the regions are cells at hand.
        unsafe { step.run((&HOLD, Hold(Default::default())), &held, &[]) }
    }
}
