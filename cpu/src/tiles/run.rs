//! Runs a chain in tiles: hands those to the lanes, and adds up what they lost.

use super::ends::{Ends, Outer};
use super::lane::{Lane, LaneContext, Tally};
use super::program::TiledJob;
use super::staging::Staging;
use super::tiling::Tiling;
use crate::chain::region;
use crate::engine::host;
use crate::engine::threads::Interrupt;
use crate::{CheckedChain, Device, Error, Result};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A chain whose result has cells, with its arrays.
pub(crate) struct TiledRun<'a, E> {
    job: TiledJob<'a>,
    inputs: &'a [Outer<'a, E>],
    output: &'a Outer<'a, E>,
}

/// Leaves a fifth to the driver, the allocator and other programs.
fn most_of(free_bytes: u64) -> u64 {
    free_bytes / 5 * 4
}

impl<'a, E: From<Error> + Send> TiledRun<'a, E> {
    pub fn new(
        chain: &'a CheckedChain,
        device: &'a Device,
        inputs: &'a [Outer<'a, E>],
        output: &'a Outer<'a, E>,
    ) -> Result<Self> {
        let end = |(node, input): (usize, &Outer<E>)| input.end(device, *chain.layout(node), true);
        let ends = Ends {
            inputs: chain.inputs().zip(inputs).map(end).collect::<Result<_>>()?,
            output: output.end(device, *chain.result(), false)?,
        };
        Ok(Self { job: TiledJob { chain, device, ends }, inputs, output })
    }

    /// Whether the device has room for all the arrays at once.
    #[cfg(feature = "cli")]
    pub fn fits_whole(&self) -> Result<bool> {
        let needed = Tiling::whole(&self.job)?.needed;
        Ok((needed.device_bytes.saturating_add(needed.scratch_bytes) as u64)
            < most_of(self.job.device.engine().free_bytes()?))
    }

    /// On the CPU, tiles within twice the largest input, if whole arrays would be large and take more. A GPU's memory is
    /// there to be used.
    #[cfg(feature = "cli")]
    pub fn lean_tiling(&self) -> Result<Option<Tiling>> {
        /// Less than this is not worth saving.
        const LEAST_BYTES: u64 = 1 << 30;
        /// Nor is memory worth halos that multiply the work by more than this.
        const MOST_LEAN_WORK: f64 = 2.0;
        if self.job.device.engine().limits().is_some() {
            return Ok(None);
        }
        let whole = Tiling::whole(&self.job)?;
        let limit_bytes =
            self.job.ends.inputs.iter().map(|end| 2 * end.layout.bytes() as u64).fold(LEAST_BYTES, u64::max);
        // The threads' buffers are a small addition to an input and its result.
        if whole.bytes() <= limit_bytes + limit_bytes / 20 {
            return Ok(None);
        }
        // Windows that are too large for any tiles still work on whole arrays.
        Ok(self.tiling(Some(limit_bytes)).ok().filter(|tiling| tiling.work <= MOST_LEAN_WORK * whole.work))
    }

    /// Tiles that stay within a limit, and within the memory that is free.
    pub fn tiling(&self, limit_bytes: Option<u64>) -> Result<Tiling> {
        let free_bytes = most_of(self.job.device.engine().free_bytes()?.min(host::free_bytes()));
        Tiling::choose(&self.job, limit_bytes.unwrap_or(u64::MAX).min(free_bytes))
    }

    /// Gives a tally for each node. `progress` hears of the result's cells as they are done.
    pub fn run(&self, tiling: &Tiling, staging: &Staging, progress: &(dyn Fn(usize) + Sync)) -> Result<Vec<Tally>, E> {
        let Self { job, inputs, output } = self;
        // The lanes have streams of their own, and earlier work may still be writing an input.
        job.device.synchronize()?;
        let context = LaneContext { job, inputs, output, upload: Mutex::default(), download: Mutex::default() };
        let mut lanes = (0..tiling.lanes)
            .map(|_| Lane::new(&context, tiling.needed, tiling.spare, staging))
            .collect::<Result<Vec<_>>>()?;

        let (next, count) = (AtomicUsize::new(0), tiling.count());
        let interrupt = Interrupt::current();
        let drive = |lane: &mut Lane<E>| {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let mut tiles = numbers.take_while(|&number| number < count).map(|number| tiling.region(number));
            let taken = tiles.try_for_each(|tile| {
                interrupt
                    .during(|| Interrupt::check().map_err(E::from).and_then(|()| lane.take(&tile)))
                    .map(|()| progress(region::lens(&tile).iter().product()))
            });
            // A failure leaves no tile to the other lanes.
            taken.inspect_err(|_| next.store(count, Ordering::Relaxed))
        };
        std::thread::scope(|scope| {
            let (first, others) = lanes.split_first_mut().expect("there is at least one lane");
            // If the system has no thread for a lane, the rest do its share.
            let spawn = |lane| std::thread::Builder::new().spawn_scoped(scope, || drive(lane)).ok();
            let threads: Vec<_> = others.iter_mut().filter_map(spawn).collect();
            threads.into_iter().fold(drive(first), |so_far, thread| {
                so_far.and(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        })?;

        let mut tallies = vec![Tally::default(); job.chain.nodes.len()];
        staging.keep(lanes.into_iter().map(|lane| lane.finish(&mut tallies)).collect::<Result<_>>()?);
        match tallies.iter().zip(&job.chain.nodes).find(|(tally, _)| tally.nan > 0) {
            Some((tally, node)) => Err(Error::NanInIntegers { count: tally.nan, dtype: node.layout.dtype }.into()),
            None => Ok(tallies),
        }
    }
}
