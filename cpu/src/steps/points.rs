//! A wave's sources and receivers at any places. Both are weighted sums of scattered cells, on the device.

use super::mesh::Mesh;
use super::places::Place;
use super::step_under_way::{StepUnderWay, upload_reals};
use crate::error::ensure;
use crate::{Array, Result, View};
use rustencil_gpu::entry::POINTS;
use rustencil_gpu::formula::beside_rules::PointSums;
use rustencil_gpu::number::Number;
use rustencil_gpu::with_dtype;
use std::collections::BTreeMap;

/// For each place in an output, the places in an input and their weights.
type Terms = BTreeMap<i64, Vec<(i64, f64)>>;

/// The arrays of [`PointSums`].
struct Sums {
    starts: Array,
    targets: Array,
    places: Array,
    weights: Array,
}

impl Sums {
    fn new(mesh: &Mesh, terms: &Terms) -> Result<Self> {
        ensure!(terms.len() < 1 << 30, "the sources or receivers touch {} cells; the limit is 2^30", terms.len());
        let upload = |values: Vec<i64>| mesh.device.upload(&values, &[values.len()]);
        let ends = terms.values().scan(0, |end, own| {
            *end += own.len() as i64;
            Some(*end)
        });
        let (places, weights): (_, Vec<f64>) = terms.values().flatten().copied().unzip();
        Ok(Self {
            starts: upload([0].into_iter().chain(ends).collect())?,
            targets: upload(terms.keys().copied().collect())?,
            places: upload(places)?,
            weights: upload_reals(&mesh.device, &weights, mesh.dtype)?,
        })
    }

    /// # Safety
    /// The input and the output are in the banks or in `other`, and hold the terms' places and targets.
    unsafe fn run(
        &self,
        step: &StepUnderWay,
        (input, input_stride): (u64, i64),
        (output, accelerates): (u64, bool),
        other: &Array,
    ) -> Result<()> {
        let arrays = [&self.starts, &self.targets, &self.places, &self.weights];
        let [starts, targets, places, weights] = arrays.map(|array| array.view().address);
        let work = PointSums { starts, targets, places, weights, input, input_stride, output, accelerates };
        let own = Vec::from_iter(arrays.map(|array| (array, false)).into_iter().chain([(other, !accelerates)]));
        // SAFETY: passed on to the caller.
        unsafe { step.run((&POINTS, work), &[[0..1, 0..1, 0..self.targets.shape()[0] as i32]], &own) }
    }
}

fn row_address(table: &Array, row: u64) -> u64 {
    table.view().address + row * (table.shape()[1] * table.dtype().bytes()) as u64
}

pub(super) struct Sources(Sums);

impl Sources {
    /// The places have been checked.
    pub fn new(mesh: &Mesh, places: &[Place]) -> Result<Self> {
        let owned = &mesh.owned[3 - mesh.shape.len()..];
        let find = |axis: usize, cell: i32| {
            let (span, (cell, flips)) = (mesh.axes()[axis], mesh.global_span(axis).signed_source(cell));
            Some((cell - span.origin, flips != 0)).filter(|own| owned[axis].contains(&own.0) && span.is_free(own.0))
        };
        let mut terms = Terms::new();
        for (source, place) in (0..).zip(places) {
            mesh.taps(place, find)
                .into_iter()
                .for_each(|(cell, weight)| terms.entry(cell).or_default().push((source, weight)));
        }
        Sums::new(mesh, &terms).map(Self)
    }

    /// The table has a row for each step, with one value for all sources or one for each. Its last row holds for ever.
    pub fn complete(&self, step: &StepUnderWay, table: &Array) -> Result<()> {
        let input =
            (row_address(table, step.sweep.step.min(step.sweep.banks.table_last)), (table.shape()[1] > 1).into());
        // SAFETY: the table has a column for each source unless the stride is 0, and the targets are cells at hand.
        unsafe { self.0.run(step, input, (step.sweep.banks.next, true), table) }
    }
}

pub(super) struct Receivers {
    pub places: Vec<Place>,
    /// Of those whose nearest cell below is owned here. The others' columns stay zero.
    sums: Sums,
    /// A row for each step, and some to spare.
    traces: Array,
}

impl Receivers {
    pub fn new(mesh: &Mesh, places: Vec<Place>) -> Result<Self> {
        ensure!(!places.is_empty(), "the list of the receivers' places is empty");
        places.iter().try_for_each(|place| mesh.check_place("the receiver", place))?;
        let is_owned = |place: &Place| {
            let mut axes = mesh.axes().iter().zip(&mesh.owned[3 - mesh.shape.len()..]).zip(place);
            axes.all(|((span, owned), at)| owned.contains(&((at.floor() as i32).max(0) - span.origin)))
        };
        // A step's halo holds all the cells around an owned one.
        let find = |axis: usize, cell: i32| {
            let (index, flips) = mesh.axes()[axis].signed_source(cell - mesh.axes()[axis].origin);
            Some((index, flips != 0))
        };
        let own = (0..).zip(&places).filter(|(_, place)| is_owned(place));
        let sums = Sums::new(mesh, &own.map(|(column, place)| (column, mesh.taps(place, find))).collect())?;
        Ok(Self { sums, traces: mesh.device.zeros(&[0, places.len()], mesh.dtype)?, places })
    }

    /// Makes room for the rows of so many steps.
    pub fn reserve(&mut self, steps: u64) -> Result<()> {
        let (rows, steps) = (self.traces.shape()[0], steps.try_into().unwrap_or(usize::MAX));
        if steps > rows {
            let (device, columns) = (self.traces.device(), self.places.len());
            let mut longer = device.zeros(&[steps.max(rows + rows / 2), columns], self.traces.dtype())?;
            longer.view_mut().slice(0, 0..rows)?.assign(&self.traces)?;
            self.traces = longer;
        }
        Ok(())
    }

    /// Records the field from which a step starts.
    pub fn record(&mut self, step: &StepUnderWay) -> Result<()> {
        self.reserve(step.sweep.step + 1)?;
        let output = (row_address(&self.traces, step.sweep.step), false);
        // SAFETY: the places are cells at hand, and the targets are columns of a row that the traces have.
        unsafe { self.sums.run(step, (step.sweep.banks.current, 1), output, &self.traces) }
    }

    /// The rows of so many steps. Rank 0 gets every rank's columns.
    pub fn traces(&self, mesh: &Mesh, steps: u64) -> Result<Array> {
        let own = self.traces.view().slice(0, 0..steps as usize)?;
        let Some(slab) = mesh.slab.as_ref().filter(|_| own.layout.len() > 0) else { return own.to_array() };
        with_dtype!(mesh.dtype, T => {
            let (mut all, mut cursor) = (vec![T::ZERO; own.layout.len()], (0..own.layout.len()).cycle());
            slab.ranks().gather(own, |band: View| {
                band.to_vec::<T>().map(|cells| cells.into_iter().zip(&mut cursor).for_each(|(cell, at)| all[at] = all[at].plus(cell)))
            })?;
            mesh.device.upload(&all, own.shape())
        })
    }

    /// Forgets the traces, or replaces them by stored ones.
    #[cfg(feature = "files")]
    pub fn replace_traces(&mut self, stored: Option<Array>) -> Result<()> {
        let zeros = || self.traces.device().zeros(self.traces.shape(), self.traces.dtype());
        self.traces = stored.map_or_else(zeros, |stored| stored.view().to_array())?;
        Ok(())
    }
}
