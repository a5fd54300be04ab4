//! Takes tiles through one at a time, on a stream and in memory of its own. Several lanes overlap their work.

use super::ends::{self, Outer};
use super::program::{LaneMemory, TileProgram, TiledJob, Transfer};
use super::staging::Staging;
use crate::chain::Task;
use crate::chain::region::{self, Region};
use crate::error::invalid;
use crate::place::Place;
use crate::{Array, DType, Error, Plan, Report, Result, View, ViewMut};
use std::sync::{Mutex, PoisonError};

/// What one node has computed and lost. Cells in a halo count once for each tile that needed them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub cells: u64,
    pub report: Report,
    pub(super) nan: u64,
}

/// What all the lanes share.
pub(super) struct LaneContext<'a, E> {
    pub job: &'a TiledJob<'a>,
    pub inputs: &'a [Outer<'a, E>],
    pub output: &'a Outer<'a, E>,
    /// Taking turns in each direction keeps the lanes out of step, so that both directions are always busy.
    pub upload: Mutex<()>,
    pub download: Mutex<()>,
}

pub(super) struct Lane<'a, E> {
    context: &'a LaneContext<'a, E>,
    needed: LaneMemory,
    /// As in [`TileProgram::new`].
    spare: bool,
    memory: Array,
    staging: Array,
    /// For each node: its plan, and the cells that it has computed.
    plans: Vec<(Option<Plan>, u64)>,
}

/// The cells at a place, if `memory` begins at `start_bytes` of a lane's.
fn at(memory: &Array, start_bytes: isize, place: Place) -> View<'_> {
    let (whole, offset) = (memory.view(), (place.offset_bytes - start_bytes) as u64);
    assert!(place.layout.extent(offset).end <= whole.layout.len() as u64, "a place lies outside its lane");
    View { address: whole.address + offset, layout: place.layout, ..whole }
}

impl<'a, E: From<Error>> Lane<'a, E> {
    pub fn new(context: &'a LaneContext<'a, E>, needed: LaneMemory, spare: bool, staging: &Staging) -> Result<Self> {
        let device = context.job.device.sibling()?;
        Ok(Self {
            context,
            needed,
            spare,
            memory: Array::unwritten(&device, &[needed.device_bytes], DType::U8)?,
            staging: staging.take(context.job.device, needed.staging_bytes)?,
            plans: context.job.chain.nodes.iter().map(|_| (None, 0)).collect(),
        })
    }

    /// No other lane has any of this tile.
    pub fn take(&mut self, tile: &Region) -> Result<(), E> {
        let mut program = TileProgram::new(self.context.job, tile, self.spare)?;
        if !self.needed.holds(program.needed) {
            if let Some(halves) = halves(tile) {
                return halves.iter().try_for_each(|half| self.take(half));
            }
            // Near an edge, a cell's windows are cut into pieces for which another algorithm may be chosen than was
            // measured. It does without optional workspace, and the threads' own buffers may be a little larger.
            program = TileProgram::new(self.context.job, tile, false)?;
            if !self.needed.holds(LaneMemory { scratch_bytes: 0, ..program.needed }) {
                return Err(invalid!("the window of cell {tile:?} does not fit the memory limit").into());
            }
        }
        for transfer in &program.reads {
            self.read(transfer)?;
        }
        for task in program.tasks {
            self.start(task, program.buffer_bytes)?;
        }
        // Waiting here leaves the way out to another lane meanwhile.
        self.memory.device().synchronize()?;
        self.write(&program.write)
    }

    fn read(&self, &Transfer { index, ref buffer, ref boxes }: &Transfer) -> Result<(), E> {
        let (device, is_staged) = (self.memory.device(), self.context.job.ends.inputs[index].is_staged);
        let turn = || self.context.upload.lock().unwrap_or_else(PoisonError::into_inner);
        for (region, place) in boxes {
            let target =
                if is_staged { at(&self.staging, buffer.offset_bytes, *place) } else { at(&self.memory, 0, *place) };
            match &self.context.inputs[index] {
                Outer::Stored(read, _) => read(region, ViewMut(target))?,
                Outer::Memory(source) => {
                    let (mover, _turn) = if is_staged { (target.device, None) } else { (device, Some(turn())) };
                    // SAFETY: the target is this lane's. The host copies only what is on the host.
                    unsafe { ends::copy(mover, source.within(region)?, target)? }
                }
            }
        }
        if is_staged {
            let _turn = turn();
            // SAFETY: both are this lane's.
            unsafe {
                ends::copy(device, at(&self.staging, buffer.offset_bytes, *buffer), at(&self.memory, 0, *buffer))?
            };
        }
        Ok(())
    }

    fn start(&mut self, Task { node, job, inputs, output }: Task, buffer_bytes: usize) -> Result<()> {
        let inputs: Vec<View> = inputs.into_iter().map(|place| at(&self.memory, 0, place)).collect();
        let (output, (plan, cells)) = (at(&self.memory, 0, output), &mut self.plans[node]);
        *cells += output.layout.len() as u64;
        let plan = match plan {
            Some(plan) => plan.retarget(job, &inputs, output).map(|()| plan)?,
            None => plan.insert(Plan::new(job, &inputs, output)?),
        };
        let workspace = self.memory.view().slice(0, buffer_bytes..self.needed.device_bytes)?;
        plan.run_with(&inputs, ViewMut(output), Some(ViewMut(workspace)))
    }

    fn write(&self, Transfer { buffer, boxes, .. }: &Transfer) -> Result<(), E> {
        let (mut cells, region) = (at(&self.memory, 0, *buffer), &boxes[0].0);
        let mut turn = Some(self.context.download.lock().unwrap_or_else(PoisonError::into_inner));
        if self.context.job.ends.output.is_staged {
            let staged = at(&self.staging, buffer.offset_bytes, *buffer);
            // SAFETY: both are this lane's.
            unsafe { ends::copy(cells.device, cells, staged)? };
            (cells, _) = (staged, turn.take());
        }
        match self.context.output {
            Outer::Stored(write, _) => write(region, ViewMut(cells)),
            Outer::Memory(target) => {
                // SAFETY: the output is borrowed alone, and this box of it is this lane's.
                unsafe { ends::copy(cells.device, cells, target.within(region)?) }.map_err(E::from)
            }
        }
    }

    /// Adds what each node has lost, and gives up the pinned buffer.
    pub fn finish(mut self, tallies: &mut [Tally]) -> Result<Array> {
        for ((plan, cells), tally) in self.plans.iter_mut().zip(tallies) {
            tally.cells += *cells;
            match plan.as_mut().map(Plan::finish).transpose() {
                Ok(report) => tally.report = tally.report.and(report.unwrap_or_default()),
                Err(Error::NanInIntegers { count, .. }) => tally.nan += count,
                Err(other) => return Err(other),
            }
        }
        Ok(self.staging)
    }
}

/// A tile of one cell has none.
fn halves(tile: &Region) -> Option<[Region; 2]> {
    let longest = region::lens(tile).into_iter().enumerate().filter(|axis| axis.1 > 1).max_by_key(|axis| axis.1);
    let (axis, len) = longest?;
    let (mut halves, middle) = ([tile.clone(), tile.clone()], tile[axis].start + len as i64 / 2);
    (halves[0][axis].end, halves[1][axis].start) = (middle, middle);
    Some(halves)
}
