//! Chooses the tiles' shape.
//!
//! From one tile for everything, it halves whichever axis frees memory at the least cost in halos and in short runs.

use super::ends::Ends;
use super::program::{LaneMemory, TileProgram, TiledJob};
use crate::array::Layout;
use crate::chain::region::Region;
use crate::error::invalid;
use crate::{PlannedKernel, Result};

/// One tile comes in while another goes out, and a third is worked on.
const LANES: usize = 3;
/// Starting a run of cells in a file, or a tile, takes about as long as moving so many bytes.
const RUN_BYTES: f64 = 4096.0;
const TILE_BYTES: f64 = 256.0 * 1024.0;
/// A lane that is larger than this is made smaller while that costs next to nothing. The first tile's upload and the
/// last one's download overlap nothing, and pinning memory is slow. Far below it, the pauses between copies would count.
const AMPLE_BYTES: usize = 320 << 20;
const NEXT_TO_NOTHING: f64 = 1.02;
/// Between two arrays in memory, a pinned buffer is made smaller than this at a somewhat higher cost, so that it can be kept.
pub(super) const KEPT_STAGING_BYTES: usize = 48 << 20;
const LITTLE: f64 = 1.15;
/// Tiles whose halos multiply the work by more than this would look like a hang.
const MOST_WORK: f64 = 64.0;

pub(crate) struct Tiling {
    /// Tiles at the far ends may be shorter.
    pub tile: Vec<usize>,
    /// Those of the first tile.
    pub kernels: Vec<PlannedKernel>,
    shape: Vec<usize>,
    pub(super) lanes: usize,
    pub(super) needed: LaneMemory,
    /// The lanes' memory holds workspace that slower kernels do without.
    pub(super) spare: bool,
    /// What a tile of one cell needs. With another algorithm, that can be more than a larger tile does.
    for_one_cell: LaneMemory,
    /// Of all the tiles: the bytes that their buffers hold, and the same with the cost of starting.
    pub(super) work: f64,
    cost: f64,
}

impl Tiling {
    /// One tile for the whole result, which has cells.
    #[cfg(feature = "cli")]
    pub(super) fn whole(job: &TiledJob) -> Result<Self> {
        Self::measure(job, job.chain.shape().into(), true, LaneMemory::default())
    }

    pub(super) fn choose(job: &TiledJob, limit_bytes: u64) -> Result<Self> {
        let within = |spare| Self::within(job, limit_bytes, spare);
        within(true).or_else(|_| within(false))
    }

    fn within(job: &TiledJob, limit_bytes: u64, spare: bool) -> Result<Self> {
        let for_one_cell = Self::measure(job, vec![1; job.chain.shape().len()], spare, LaneMemory::default())?.needed;
        let mut tiling = Self::measure(job, job.chain.shape().into(), spare, for_one_cell)?;
        let (most_work, mut least) = (MOST_WORK * tiling.work, tiling.bytes());
        while tiling.bytes() > limit_bytes {
            tiling = tiling.halved(job, most_work)?.ok_or_else(|| {
                invalid!("tiles with these windows need {least} bytes of memory, and the limit is {limit_bytes}")
            })?;
            least = least.min(tiling.bytes());
        }
        let limits = (most_work, limit_bytes);
        tiling = tiling.halved_while(job, limits, NEXT_TO_NOTHING, |needed| needed.bytes() > AMPLE_BYTES)?;
        let has_file = job.ends.inputs.iter().chain([&job.ends.output]).any(|end| end.is_file);
        tiling.halved_while(job, limits, LITTLE, |needed| !has_file && needed.staging_bytes > KEPT_STAGING_BYTES)
    }

    /// It stops early if the cost would grow by more than a factor, or a limit be passed.
    fn halved_while(
        mut self,
        job: &TiledJob,
        (most_work, limit_bytes): (f64, u64),
        factor: f64,
        is_too_large: impl Fn(LaneMemory) -> bool,
    ) -> Result<Self> {
        let most_cost = self.cost * factor;
        while is_too_large(self.needed) {
            match self.halved(job, most_work)? {
                Some(next) if next.cost <= most_cost && next.bytes() <= limit_bytes => self = next,
                _ => break,
            }
        }
        Ok(self)
    }

    fn halved(&self, job: &TiledJob, most_work: f64) -> Result<Option<Self>> {
        let mut choices = Vec::new();
        for axis in (0..self.tile.len()).filter(|&axis| self.tile[axis] > 1) {
            let mut tile = self.tile.clone();
            tile[axis] = tile[axis].div_ceil(2);
            choices.push(Self::measure(job, tile, self.spare, self.for_one_cell)?);
        }
        let price = |tiling: &Self| tiling.cost * tiling.needed.bytes() as f64;
        Ok(choices.into_iter().filter(|tiling| tiling.work <= most_work).min_by(|a, b| price(a).total_cmp(&price(b))))
    }

    /// Moves a tile to the start, the middle or the end of each axis in turn, wherever it needs most. A lane splits any
    /// other that turns out larger.
    fn measure(job: &TiledJob, tile: Vec<usize>, spare: bool, for_one_cell: LaneMemory) -> Result<Self> {
        let shape = job.chain.shape().to_vec();
        let mut tiling = Self {
            tile,
            kernels: Vec::new(),
            shape,
            lanes: 1,
            needed: for_one_cell,
            for_one_cell,
            spare,
            work: 0.0,
            cost: 0.0,
        };
        if job.device.engine().limits().is_some() {
            tiling.lanes = LANES.min(tiling.count());
        }
        let program = TileProgram::new(job, &tiling.region(0), spare)?;
        let first = tiling.include(&program, &job.ends);
        tiling.kernels = program.kernels;
        // Each kind of memory can have its own worst place.
        for kind in (0..first.len()).filter(|&kind| first[kind] > 0) {
            let (mut worst, mut most) = (tiling.region(0), first[kind]);
            for axis in 0..tiling.shape.len() {
                let (len, last) = (tiling.tile[axis] as i64, (tiling.shape[axis] - tiling.tile[axis]) as i64);
                for start in [last / 2, last].into_iter().filter(|&start| start > 0) {
                    let mut moved = worst.clone();
                    moved[axis] = start..start + len;
                    let bytes = tiling.include(&TileProgram::new(job, &moved, spare)?, &job.ends)[kind];
                    if bytes > most {
                        (worst, most) = (moved, bytes);
                    }
                }
            }
        }
        Ok(tiling)
    }

    /// Makes room for one tile. It gives the bytes of each kind of memory that it needs, and of all its buffers: those that
    /// share memory can grow along one axis unseen, and then count along the next.
    fn include(&mut self, program: &TileProgram, ends: &Ends) -> [usize; 4] {
        let outer =
            program.reads.iter().map(|read| (&ends.inputs[read.index], read)).chain([(&ends.output, &program.write)]);
        let runs: f64 = outer.map(|(end, transfer)| runs(&transfer.buffer.layout, &end.layout, end.is_fortran)).sum();
        let buffers = program.reads.iter().map(|read| read.buffer).chain(program.tasks.iter().map(|task| task.output));
        let (bytes, count) = (buffers.map(|place| place.layout.bytes() as f64).sum::<f64>(), self.count() as f64);
        self.work = self.work.max(count * bytes);
        self.cost = self.cost.max(count * (bytes + runs * RUN_BYTES + TILE_BYTES));
        self.needed = self.needed.max(program.needed);
        [program.needed.device_bytes, program.needed.staging_bytes, program.needed.scratch_bytes, bytes as usize]
    }

    /// The memory of all the lanes.
    pub fn bytes(&self) -> u64 {
        (self.needed.bytes() as u64).saturating_mul(self.lanes as u64)
    }

    pub fn count(&self) -> usize {
        self.shape.iter().zip(&self.tile).map(|(len, &tile)| len.div_ceil(tile)).product()
    }

    /// The tiles are numbered in row-major order.
    pub(super) fn region(&self, mut number: usize) -> Region {
        let range = |(&len, &tile): (&usize, &usize)| {
            let start = number % len.div_ceil(tile) * tile;
            number /= len.div_ceil(tile);
            start as i64..len.min(start + tile) as i64
        };
        let mut region: Region = self.shape.iter().zip(&self.tile).rev().map(range).collect();
        region.reverse();
        region
    }
}

/// How many runs of cells a buffer makes in the array that it is a box of.
fn runs(buffer: &Layout, whole: &Layout, is_fortran: bool) -> f64 {
    let [buffer, whole] = [buffer, whole].map(|layout| if is_fortran { layout.reversed() } else { *layout });
    (buffer.len() / buffer.shared_run(whole.strides()).1) as f64
}
