//! Fits a pass to the tuned line kernels, if its window runs along contiguous memory.

use super::axis::{Stage, Window};
use super::pass::{Pass, holds_all};
use super::{Accumulator, Launch, Limits, Slot};
use rustencil_gpu::args::LineArgs;
use rustencil_gpu::entry::LINE;
use rustencil_gpu::formula::{CHUNK, DIRECT_TOTALS};
use rustencil_gpu::layout::{Axis, Divisor};
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::{
    LINE_THREADS, LINE_VECTORS, SCAN_CACHE_FRACTION, SCAN_MOST_THREADS, SCAN_THREADS, SHORTEST_LINE, line_lanes,
};

/// A pass, seen as lines. Sizes count cells unless they say otherwise.
struct Lines<'a> {
    pass: &'a Window,
    along: Axis,
    outer: [Axis; 2],
    channels: u64,
    lanes: u64,
}

/// How a kernel cuts a line.
struct Cut {
    threads: u64,
    tiles: u64,
    tile_chunks: u64,
    line_chunks: u64,
    tile_cells: u64,
    shared_bytes: u64,
}

pub(super) fn launch(pass: &Window, stage: Stage, limits: &Limits) -> Option<Launch> {
    let lines = Lines::new(pass, stage)?;
    match stage {
        Stage::Direct => lines.launch("direct", lines.direct(), limits),
        Stage::Totals => lines.launch("totals", lines.totals(), limits),
        Stage::Scan if pass.slots.second == Slot::None => None,
        Stage::Scan => lines.launch("scan", lines.scan_apart(), limits),
    }
}

/// The single launch for a long window that fits in a tile.
pub(super) fn scan_in_one(pass: &Window, limits: &Limits) -> Option<Launch> {
    let lines = Lines::new(pass, Stage::Scan).filter(|_| pass.split().middle() <= DIRECT_TOTALS)?;
    let halo = pass.split().reach as u64 + 1;
    // The smallest block in which the halo is at most an eighth, or else the largest that fits.
    let enough = SCAN_THREADS.iter().position(|&threads| u64::from(threads) / lines.channels >= 8 * halo);
    let last_resort = (pass.formula.fold_bytes() <= 4).then_some(&SCAN_MOST_THREADS);
    SCAN_THREADS[..=enough.unwrap_or(SCAN_THREADS.len() - 1)].iter().rev().chain(last_resort).find_map(|&threads| {
        let own = (u64::from(threads) / lines.channels).checked_sub(halo).filter(|&own| own >= halo)?;
        lines.launch("scan", lines.chunked(lines.scan_chunks(), own, |own| [own + halo, 0]), limits)
    })
}

impl<'a> Lines<'a> {
    fn new(pass: &'a Window, stage: Stage) -> Option<Self> {
        let (along, outer) = (pass.axes[pass.along], &pass.axes[pass.along + 1..]);
        let channels = pass.channels(pass.along)?;
        let reach = if stage == Stage::Totals { CHUNK as i64 } else { 1 };
        let fits = along.len * channels * reach >= SHORTEST_LINE
            && outer.len() <= 2
            // A tile of 32-bit integers is staged in the input's type.
            && (pass.cval_cell.is_some() || pass.formula.accumulator != Accumulator::I64);
        let cell_bytes = if pass.source.folds { pass.formula.accumulator.bytes() } else { pass.source.dtype.bytes() };
        let outer = [0, 1].map(|axis| outer.get(axis).copied().unwrap_or(Axis::batch(1, 0, 0)));
        fits.then_some(Self { pass, along, outer, channels: channels as u64, lanes: line_lanes(cell_bytes) as u64 })
    }

    fn direct(&self) -> Cut {
        let (formula, per_thread) = (self.pass.formula, LINE_VECTORS as u64 * self.lanes);
        // A misaligned output moves the tiles back by up to one cell less than a vector.
        let cells = self.along.len as u64 * self.channels + self.lanes - 1;
        let tiles = cells.div_ceil(u64::from(LINE_THREADS) * per_thread);
        let threads = cells.div_ceil(tiles * per_thread).next_multiple_of(WARP.into());
        let weights = ((self.pass.size as u64 - 1) * self.channels + self.lanes).next_multiple_of(self.lanes);
        let tile_cells = threads * per_thread + weights;
        let staged_bytes =
            if formula.accumulator == Accumulator::I64 { self.pass.source.dtype.bytes() } else { formula.fold_bytes() };
        let shared_bytes = tile_cells * staged_bytes as u64 + weights * formula.accumulator.bytes() as u64;
        Cut { threads, tiles, tile_chunks: 0, line_chunks: 0, tile_cells, shared_bytes }
    }

    fn totals(&self) -> Cut {
        self.chunked(self.along.len as u64, u64::from(SCAN_THREADS[0]) / self.channels, |own| [own, 0])
    }

    fn scan_apart(&self) -> Cut {
        let own = (u64::from(SCAN_THREADS[0]) / self.channels - 1) / 2;
        self.chunked(self.scan_chunks(), own, |own| [own, own + 1])
    }

    fn scan_chunks(&self) -> u64 {
        self.pass.split().chunks(self.along.len) as u64
    }

    /// Equal tiles of at most `most` chunks. `staged` gives the chunks in each of the two parts of shared memory.
    fn chunked(&self, line_chunks: u64, most: u64, staged: impl Fn(u64) -> [u64; 2]) -> Cut {
        let tiles = line_chunks.div_ceil(most);
        let tile_chunks = line_chunks.div_ceil(tiles);
        let parts = staged(tile_chunks);
        let [first, second] =
            parts.map(|chunks| (chunks * CHUNK as u64 * self.channels).next_multiple_of(self.lanes) + self.lanes);
        let threads = ((parts[0] + parts[1]) * self.channels).next_multiple_of(WARP.into());
        let shared_bytes = (first + second) * self.pass.formula.fold_bytes() as u64;
        Cut { threads, tiles, tile_chunks, line_chunks, tile_cells: first, shared_bytes }
    }

    fn launch(&self, schedule: &str, cut: Cut, limits: &Limits) -> Option<Launch> {
        let Window { pass: Pass { source, sink, slots, .. }, size, .. } = *self.pass;
        let name = self.pass.tuned_name(&format!("line_{schedule}"), schedule != "totals")?;
        let (kernel, lines) = (LINE.find(&name)?, self.outer[0].len * self.outer[1].len);
        let grid = limits.tiled(lines * cut.tiles as i64, cut.threads as u32, cut.shared_bytes as usize)?;
        // With no other block on its multiprocessor, nothing would load while it computes.
        let alone = cut.threads > SCAN_THREADS[SCAN_THREADS.len() - 1].into();
        let args = LineArgs {
            source,
            sink,
            along: self.along,
            outer: self.outer,
            rows: Divisor::new(self.outer[0].len as u32),
            channels: Divisor::new(self.channels as u32),
            tiles: Divisor::new(cut.tiles as u32),
            single: lines == 1 && self.outer.iter().all(holds_all),
            // Only a direct window reads this, and its size fits in shared memory.
            size: size as u32,
            split: self.pass.split(),
            tile_chunks: cut.tile_chunks as u32,
            line_chunks: cut.line_chunks as i64,
            tile_cells: cut.tile_cells as u32,
            ahead: if alone { limits.cache_bytes / SCAN_CACHE_FRACTION / source.dtype.bytes() as u32 } else { 0 },
        };
        Some(Launch::new(kernel, grid, slots, args))
    }
}
