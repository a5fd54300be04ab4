//! A list of launches, and the memory that they need.

use super::{Job, cells, passes};
use crate::{Error, Result};
use rustencil_gpu::args::Buffers;
use rustencil_gpu::entry::{Entry, Kernel, Table};
use rustencil_gpu::layout::Divisor;
use rustencil_gpu::tuning::GENERAL_THREADS;
use std::any::Any;

/// What a plan may ask of a device.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Blocks in a grid. Grids are one-dimensional, so the far smaller limits on y and z never matter.
    pub blocks: u32,
    /// Per block.
    pub shared_bytes: u32,
    /// The second-level cache.
    pub cache_bytes: u32,
    /// How many blocks it takes to give each some work.
    pub multiprocessors: u32,
}

/// The limits of the oldest GPU that we support.
impl Default for Limits {
    fn default() -> Self {
        Self { blocks: Divisor::LIMIT - 1, shared_bytes: 64 << 10, cache_bytes: 1 << 20, multiprocessors: 14 }
    }
}

impl Limits {
    /// The grid of a tuned kernel, whose blocks do one tile each, if the device can launch it.
    pub(super) fn tiled(&self, blocks: i64, threads: u32, shared_bytes: usize) -> Option<Grid> {
        let blocks = u32::try_from(blocks).ok().filter(|&blocks| blocks <= self.blocks.min(Divisor::LIMIT - 1))?;
        let shared_bytes = u32::try_from(shared_bytes).ok().filter(|&bytes| bytes <= self.shared_bytes)?;
        Some(Grid { blocks: [blocks, 1], threads: [threads, 1], shared_bytes })
    }

    /// The grid of a general kernel, whose threads loop if there are more jobs than threads.
    pub(crate) fn general(&self, jobs: u64) -> Grid {
        let blocks = jobs.div_ceil(GENERAL_THREADS.into()).min(self.blocks.into()) as u32;
        Grid { blocks: [blocks, 1], threads: [GENERAL_THREADS, 1], shared_bytes: 0 }
    }
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub blocks: [u32; 2],
    pub threads: [u32; 2],
    pub shared_bytes: u32,
}

/// Memory, named before its address is known. Offsets count bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Slot {
    #[default]
    None,
    Input(usize),
    Output,
    Workspace(usize),
    Constants(usize),
}

/// What becomes a launch's [`Buffers`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slots {
    pub input: Slot,
    pub second: Slot,
    pub output: Slot,
    pub weights: Slot,
}

impl Slots {
    pub fn buffers(&self, losses: u64, address: impl Fn(Slot) -> u64) -> Buffers {
        let [input, second, output, weights] = [self.input, self.second, self.output, self.weights].map(address);
        Buffers { input, second, output, weights, losses }
    }
}

pub(crate) struct Launch {
    pub entry: &'static Entry,
    pub grid: Grid,
    pub slots: Slots,
    /// Of the entry's own argument type.
    args: Box<dyn Any + Send + Sync>,
}

impl Launch {
    pub fn new<A: Any + Send + Sync>(kernel: Kernel<A>, grid: Grid, slots: Slots, args: A) -> Self {
        Self { entry: kernel.entry(), grid, slots, args: Box::new(args) }
    }

    /// Launches a kernel that the table must have.
    pub fn required<A: Any + Send + Sync>(
        table: &Table<A>,
        name: &str,
        grid: Grid,
        slots: Slots,
        args: A,
    ) -> Result<Self> {
        let missing = || Error::Kernel { kernel: name.into(), log: "is not in this build".into() };
        Ok(Self::new(table.find(name).ok_or_else(missing)?, grid, slots, args))
    }

    pub fn args(&self) -> *const () {
        (&raw const *self.args).cast()
    }
}

#[derive(Default)]
pub(crate) struct Program {
    pub launches: Vec<Launch>,
    pub workspace_bytes: usize,
    /// Uploaded once.
    pub constants: Vec<u8>,
}

/// Each buffer starts on a cache line.
const ALIGNMENT: usize = 128;

impl Program {
    pub fn new(job: &Job, limits: &Limits) -> Result<Self> {
        match job {
            Job::Filter(job) if job.axes.iter().all(|axis| axis.len > 0) => passes::program(job, limits),
            Job::Cells(job) if job.axes.iter().all(|axis| axis.len > 0) => Ok(cells::launch(job, limits)?.into()),
            _ => Ok(Self::default()),
        }
    }

    pub(super) fn reserve(&mut self, bytes: u128) -> Result<Slot> {
        let start = self.workspace_bytes.next_multiple_of(ALIGNMENT);
        let bytes = bytes.saturating_add(start as u128);
        let end = isize::try_from(bytes).map_err(|_| Error::OutOfMemory { device: "any device".into(), bytes })?;
        self.workspace_bytes = end as usize;
        Ok(Slot::Workspace(start))
    }

    pub(super) fn constant(&mut self, bytes: &[u8]) -> Slot {
        let start = self.constants.len().next_multiple_of(ALIGNMENT);
        self.constants.resize(start, 0);
        self.constants.extend(bytes);
        Slot::Constants(start)
    }
}

impl From<Launch> for Program {
    fn from(launch: Launch) -> Self {
        Self { launches: vec![launch], ..Self::default() }
    }
}
