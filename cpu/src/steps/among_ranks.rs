//! Splits a simulation's grid, and its fields, among ranks.

use super::{Domain, Field};
use crate::error::invalid;
use crate::{Device, Element, Ranks, Result, Slab};
use rustencil_gpu::rule::State;

impl Ranks {
    /// Gives each rank consecutive rows of a grid, as evenly as they go.
    ///
    /// `radius` is how far one step looks along the first axis. `domain` says whether that axis is periodic.
    pub fn split(&self, shape: &[usize], radius: usize, domain: &Domain) -> Result<Slab> {
        self.split_rows(shape, radius, domain.wraps_rows())
    }
}

impl Slab {
    /// This rank's array of a field whose cells are worked out on the host, each from its index in the whole grid.
    pub fn field<T: Element + State<Cell = T>, const AXES: usize>(
        &self,
        device: &Device,
        mut cell: impl FnMut([usize; AXES]) -> T,
    ) -> Result<Field<T, AXES>> {
        let shape = self.shape().try_into().ok().filter(|_| AXES > 0);
        let shape =
            shape.ok_or_else(|| invalid!("a field on {AXES} axes is no grid of shape {:?}", self.global_shape()))?;
        let first = self.held_rows()[0].start;
        Field::from_fn(device, shape, |mut index| {
            index[0] = (first + index[0]) % self.global_shape()[0];
            cell(index)
        })
    }
}
