//! All that one tile takes: its transfers, its jobs, and the memory for them.

use super::ends::Ends;
use crate::array::Layout;
use crate::chain::region::Region;
use crate::chain::{Buffer, Task, Tasks};
use crate::engine::threads;
use crate::place::{Base, Place};
use crate::plan::{Job, Program};
use crate::{CheckedChain, Device, PlannedKernel, Result};
use std::ops::Range;

/// A buffer, and the boxes of an outer array that it holds.
pub(super) struct Transfer {
    /// Which of the inputs that array is. It is 0 for the output.
    pub index: usize,
    pub buffer: Place,
    pub boxes: Vec<(Vec<Range<usize>>, Place)>,
}

pub(super) struct TileProgram {
    /// One for each input that is used.
    pub reads: Vec<Transfer>,
    pub tasks: Vec<Task>,
    pub write: Transfer,
    /// The buffers take so much, and the tasks' workspace follows them.
    pub buffer_bytes: usize,
    pub needed: LaneMemory,
    pub kernels: Vec<PlannedKernel>,
}

/// A chain on a device, between its outer arrays.
pub(super) struct TiledJob<'a> {
    pub chain: &'a CheckedChain,
    pub device: &'a Device,
    pub ends: Ends,
}

/// The memory of one lane.
#[derive(Clone, Copy, Default)]
pub(super) struct LaneMemory {
    pub device_bytes: usize,
    /// Pinned, for one transfer at a time.
    pub staging_bytes: usize,
    /// What the CPU's threads allocate for themselves.
    pub scratch_bytes: usize,
}

impl LaneMemory {
    pub fn bytes(self) -> usize {
        self.device_bytes.saturating_add(self.staging_bytes).saturating_add(self.scratch_bytes)
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            device_bytes: self.device_bytes.max(other.device_bytes),
            staging_bytes: self.staging_bytes.max(other.staging_bytes),
            scratch_bytes: self.scratch_bytes.max(other.scratch_bytes),
        }
    }

    pub fn holds(self, other: Self) -> bool {
        self.max(other).bytes() == self.bytes()
    }
}

impl TileProgram {
    /// The tile has cells. `spare` says whether it may use workspace that slower kernels do without.
    pub fn new(TiledJob { chain, device, ends }: &TiledJob, tile: &Region, spare: bool) -> Result<Self> {
        let inputs: Vec<usize> = chain.inputs().collect();
        let locate = |node: usize, lens: &[usize]| {
            let is_fortran = inputs.binary_search(&node).is_ok_and(|index| ends.inputs[index].is_fortran);
            let layout = if is_fortran { Layout::fortran } else { Layout::dense };
            Ok((layout(lens, chain.layout(node).dtype)?, Base::Workspace))
        };
        let Tasks { buffers, tasks, bytes: end } = Tasks::part(chain, tile, &locate)?;
        let transfer = |index, buffer: &Buffer| Ok(Transfer { index, buffer: buffer.place, boxes: buffer.boxes()? });
        let read = |(index, &node): (usize, &usize)| buffers[node].as_ref().map(|buffer| transfer(index, buffer));
        let reads = inputs.iter().enumerate().filter_map(read).collect::<Result<Vec<_>>>()?;
        let write = transfer(0, buffers.last().and_then(Option::as_ref).expect("the result has a buffer"))?;

        let transfers = reads.iter().map(|read| (read, &ends.inputs[read.index])).chain([(&write, &ends.output)]);
        let staged = transfers.filter(|(_, end)| end.is_staged).map(|(transfer, _)| transfer.buffer.layout.bytes());
        let mut needed = LaneMemory { device_bytes: end, staging_bytes: staged.max().unwrap_or(0), scratch_bytes: 0 };
        let mut kernels = Vec::new();
        for task in &tasks {
            needed = needed.max(match (device.engine().limits(), &task.job) {
                (Some(limits), job) => {
                    let program = Program::new(job, limits)?;
                    let program = program.within(if spare { usize::MAX } else { 0 });
                    kernels.extend(program.launches.iter().map(PlannedKernel::of));
                    LaneMemory { device_bytes: end + program.workspace_bytes, ..needed }
                }
                (None, Job::Filter(job)) => {
                    LaneMemory { scratch_bytes: threads::scratch_bytes(job).try_into().unwrap_or(usize::MAX), ..needed }
                }
                (None, Job::Cells(_) | Job::Rule(_)) => needed,
            });
        }
        Ok(Self { reads, tasks, write, buffer_bytes: end, needed, kernels })
    }
}
