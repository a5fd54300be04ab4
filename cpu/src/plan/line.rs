//! Fits a window to the line kernels, if it runs along contiguous memory.

use super::axis_window::{AxisWindow, WindowTask, batch_args, joined};
use super::{Fit, Launch, Limits, Program, Slot, require};
use rustencil_gpu::args::{LineArgs, Settings};
use rustencil_gpu::entry::{Kernel, LINE_DIRECT, LINE_SCAN};
use rustencil_gpu::formula::CHUNK;
use rustencil_gpu::layout::{Axis, Divisor};
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;

/// A window, seen as lines. Sizes count cells unless they say otherwise.
pub(super) struct Lines<'a> {
    window: &'a AxisWindow,
    task: WindowTask,
    kernel: Kernel<LineArgs>,
    batch: Vec<Axis>,
    channels: u64,
    fold_bytes: usize,
}

/// How a kernel splits a line among its blocks.
pub(super) struct LineSplit {
    threads: u64,
    tiles: u64,
    tile_chunks: u64,
    line_chunks: u64,
    tile_bytes: u64,
    shared_bytes: u64,
}

impl<'a> Lines<'a> {
    pub fn new(window: &'a AxisWindow, task: WindowTask) -> Fit<Self> {
        let channels = window.channels(window.along)?;
        let reach = if task == WindowTask::Totals { CHUNK as i64 } else { 1 };
        require(window.axis().len * channels * reach >= SHORTEST_LINE, "the lines are too short to fill a block")?;
        let kernel = window.formula.kernel(if task == WindowTask::Direct { &LINE_DIRECT } else { &LINE_SCAN })?;
        let batch = joined(window.axes[window.along + 1..].to_vec());
        Ok(Self { window, task, kernel, batch, channels: channels as u64, fold_bytes: window.formula.fold_bytes() })
    }

    fn direct(&self) -> LineSplit {
        let (lanes, vectors) = (LINE_LANES as u64, LINE_VECTORS as u64);
        // A misaligned output moves the tiles back by up to one cell less than a vector.
        let cells = self.window.axis().len as u64 * self.channels + lanes - 1;
        // Threads past the end of a line still compute, so on short lines a smaller block may waste fewer.
        let (most, tiles) =
            (u64::from(line_threads(self.fold_bytes)), |threads: u64| cells.div_ceil(threads * vectors * lanes));
        let sizes = (WARP.into()..=most).rev().filter(|threads| threads % u64::from(WARP) == 0);
        let threads = sizes.min_by_key(|&threads| tiles(threads) * (threads + u64::from(WARP) / 4)).unwrap_or(most);
        let tiles = tiles(threads);
        let groups = ((self.window.size as u64 - 1) * self.channels + lanes).div_ceil(lanes);
        let tile_bytes = (threads * vectors + groups) * u64::from(spaced_bytes(LINE_LANES * self.fold_bytes));
        let shared_bytes = tile_bytes + groups * lanes * self.window.formula.accumulator.bytes() as u64;
        LineSplit { threads, tiles, tile_chunks: 0, line_chunks: 0, tile_bytes, shared_bytes }
    }

    fn totals(&self) -> LineSplit {
        self.chunked(self.window.axis().len as u64, u64::from(SCAN_THREADS[0]) / self.channels, |own| [own, 0])
    }

    /// For a window that fits in a tile: the smallest block in which the halo is at most an eighth, or else the largest.
    pub fn scan_in_one(&self, limits: &Limits) -> Option<LineSplit> {
        let (halo, most) = (self.window.split().reach as u64 + 1, scan_most_threads(self.fold_bytes));
        let enough = SCAN_THREADS.iter().position(|&threads| u64::from(threads) / self.channels >= 8 * halo);
        let sizes = SCAN_THREADS[..=enough.unwrap_or(SCAN_THREADS.len() - 1)].iter().rev().chain([&most]);
        sizes.filter(|&&threads| threads <= most).find_map(|&threads| {
            let own = (u64::from(threads) / self.channels).checked_sub(halo).filter(|&own| own >= halo)?;
            let split = self.chunked(self.scan_chunks(), own, |own| [own + halo, 0]);
            (split.shared_bytes <= limits.shared_bytes.into()).then_some(split)
        })
    }

    fn scan_apart(&self, limits: &Limits) -> LineSplit {
        let chunk_bytes = (CHUNK * self.fold_bytes) as u64;
        let threads = u64::from(SCAN_THREADS[0]).min(u64::from(limits.shared_bytes) * 7 / 8 / chunk_bytes);
        self.chunked(self.scan_chunks(), ((threads / self.channels).max(3) - 1) / 2, |own| [own, own + 1])
    }

    fn scan_chunks(&self) -> u64 {
        self.window.split().chunks(self.window.axis().len) as u64
    }

    /// Equal tiles of at most `most` chunks. `staged` gives the chunks in each of the two parts of shared memory.
    fn chunked(&self, line_chunks: u64, most: u64, staged: impl Fn(u64) -> [u64; 2]) -> LineSplit {
        let (tiles, lanes) = (line_chunks.div_ceil(most), scan_lanes(self.fold_bytes) as u64);
        let tile_chunks = line_chunks.div_ceil(tiles);
        let parts = staged(tile_chunks);
        let [first, second] = parts.map(|chunks| {
            ((chunks * CHUNK as u64 * self.channels).next_multiple_of(lanes) + lanes) * self.fold_bytes as u64
        });
        let threads = ((parts[0] + parts[1]) * self.channels).next_multiple_of(WARP.into());
        LineSplit { threads, tiles, tile_chunks, line_chunks, tile_bytes: first, shared_bytes: first + second }
    }

    pub fn launch(self, program: &mut Program, limits: &Limits) -> Fit<Launch> {
        let (window, (batch, batch_axes)) = (self.window, batch_args(&self.batch));
        let split = match (self.task, window.slots.second) {
            (WindowTask::Direct, _) => self.direct(),
            (WindowTask::Totals, _) => self.totals(),
            (WindowTask::Scan, Slot::None) => self.scan_in_one(limits).ok_or(Limits::TOO_LARGE)?,
            (WindowTask::Scan, _) => self.scan_apart(limits),
        };
        let blocks = self.batch.iter().fold(split.tiles as i64, |blocks, axis| blocks.saturating_mul(axis.len));
        let grid = limits.tiled(blocks, split.threads as u32, split.shared_bytes as usize)?;
        let settings = Settings { batch_axes, channels: Some(self.channels as u32), ..window.settings() };
        let settings = match self.task {
            WindowTask::Direct => settings.bounded(line_threads(self.fold_bytes), line_blocks(self.fold_bytes)),
            // The larger bound also lets two usual blocks share a multiprocessor, so that one loads while the other computes.
            task => Settings { totals: Some(task == WindowTask::Totals), ..settings }
                .bounded(scan_most_threads(self.fold_bytes), 1),
        };
        let ahead_bytes = match self.task {
            WindowTask::Direct => limits.cache_bytes / PREFETCH_CACHE_FRACTION,
            // With no other block on its multiprocessor, nothing would load while it computes.
            _ if 2 * split.threads > scan_most_threads(self.fold_bytes).into() => {
                limits.cache_bytes / SCAN_CACHE_FRACTION
            }
            _ => 0,
        };
        let args = LineArgs {
            source: window.source,
            sink: window.sink,
            along: window.axis(),
            batch,
            tiles: Divisor::new(split.tiles as u32),
            // Only a direct window reads this, and its size fits in shared memory.
            size: window.size as u32,
            split: window.split(),
            tile_chunks: split.tile_chunks as u32,
            line_chunks: split.line_chunks as i64,
            tile_bytes: split.tile_bytes as u32,
            ahead: ahead_bytes / settings.input_bytes.unwrap_or(1),
        };
        let slots = super::Slots { weights: window.add_weights(program, 1), ..window.slots };
        Ok(Launch::new(self.kernel, grid, slots, args).with(settings))
    }
}
