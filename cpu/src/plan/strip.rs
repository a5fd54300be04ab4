//! Fits a window along one axis to the strip kernels, which take any layout.

use super::axis_window::{AxisWindow, WindowTask};
use super::{Grid, Launch, Limits, Program, Reason, Slot};
use crate::{Error, Result};
use rustencil_gpu::args::{Settings, StripArgs};
use rustencil_gpu::entry::{STRIP_DIRECT, STRIP_SCAN};
use rustencil_gpu::formula::CHUNK;
use rustencil_gpu::layout::{Divisor, ShortAxis};
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;

/// The lines and stretches of a block.
#[derive(Clone, Copy)]
struct BlockShape {
    width: u64,
    stretches: u64,
}

/// A window, seen as strips of lines.
pub(super) struct Strips<'a> {
    window: &'a AxisWindow,
    task: WindowTask,
    lines: u64,
    /// The stretches of a whole line.
    line_stretches: u64,
    /// The most threads in a block, and the blocks to a multiprocessor.
    bounds: (u32, u32),
}

impl<'a> Strips<'a> {
    pub fn new(window: &'a AxisWindow, task: WindowTask) -> Self {
        let (len, fold_bytes) = (window.axis().len, window.formula.fold_bytes());
        let (line_stretches, bounds) = match task {
            WindowTask::Direct => {
                ((len as u64).div_ceil(stretch_cells(fold_bytes) as u64), strip_direct_bounds(fold_bytes, window.size))
            }
            WindowTask::Totals => (len as u64, strip_scan_bounds(fold_bytes)),
            WindowTask::Scan => (window.split().chunks(len) as u64, strip_scan_bounds(fold_bytes)),
        };
        let lines = window.batch().iter().map(|axis| axis.len as u64).product();
        Self { window, task, lines, line_stretches, bounds }
    }

    /// Whether a warp's cells lie side by side, in the input and in the output.
    pub fn are_adjacent(&self) -> bool {
        let fastest = self.window.batch().first().copied();
        fastest.is_some_and(|axis| axis.input_stride.abs() <= 1 && axis.output_stride.abs() == 1)
    }

    /// The folds of shared memory for each line: the prefixes of one chunk more than a segment has, and any totals.
    fn pitch(&self, BlockShape { stretches, .. }: BlockShape) -> u64 {
        let totals =
            if self.window.slots.second == Slot::None { stretches + 1 + self.window.split().reach as u64 } else { 0 };
        if self.task == WindowTask::Scan { ((stretches + 1) * CHUNK as u64 + totals) | 1 } else { 0 }
    }

    fn shared_bytes(&self, block: BlockShape) -> u64 {
        self.pitch(block) * block.width * self.window.formula.fold_bytes() as u64
    }

    /// Equal segments, as long as the threads and the shared memory allow. Short lines leave room for wider strips.
    fn block(&self, limits: &Limits) -> BlockShape {
        let (warp, threads) = (u64::from(WARP), u64::from(self.bounds.0));
        let width = match self.window.size as u64 {
            _ if self.lines <= STRIP_LINES => self.lines,
            size if size < CHUNK as u64 || (self.task == WindowTask::Direct && size == CHUNK as u64) => {
                threads.min(self.lines / warp * warp)
            }
            size if size <= threads / STRIP_LINES * CHUNK as u64 * 3 / 4 => STRIP_LINES,
            _ => warp,
        };
        // Equal strips waste the fewest threads.
        let width = self.lines.div_ceil(self.lines.div_ceil(width)).next_multiple_of(warp).min(width);
        let stretches = self.line_stretches.div_ceil(self.line_stretches.div_ceil(threads / width));
        let mut block = BlockShape { width: (threads / stretches / warp * warp).clamp(width, self.lines), stretches };
        while self.shared_bytes(block) > limits.shared_bytes.into() && block.width * block.stretches > 1 {
            match block.width > warp || block.stretches <= 2 && block.width > 1 {
                true => block.width = block.width.div_ceil(2),
                false => block.stretches = block.stretches.div_ceil(2),
            }
        }
        block
    }

    /// Whether a scan does well to find its own middles.
    pub fn scan_in_one(&self, limits: &Limits) -> bool {
        let block = self.block(limits);
        let segments =
            if block.stretches == self.line_stretches { 2 * STRIP_SCAN_SEGMENTS } else { STRIP_SCAN_SEGMENTS };
        self.window.split().reach <= segments * block.stretches as i64
    }

    /// `slow` says why no better kernel takes the window, if these suit it badly.
    pub fn add(&self, program: &mut Program, slow: Option<Reason>, limits: &Limits) -> Result<()> {
        let (window, block, along) = (self.window, self.block(limits), self.window.axis());
        let (strips, segments) = (self.lines.div_ceil(block.width), self.line_stretches.div_ceil(block.stretches));
        let halo_bytes = window.size.max(CHUNK as i64) as u64 * u64::from(window.settings().input_bytes.unwrap_or(1));
        let cached_lines = u64::from(limits.cache_bytes / PREFETCH_CACHE_FRACTION) / halo_bytes;
        let is_short = self.task == WindowTask::Direct && window.size <= STRIP_SHORT_WINDOW;
        let band_lines = STRIP_BAND_LINES.max(if is_short { cached_lines } else { 0 });
        let band = strips.div_ceil(strips.div_ceil(band_lines.div_ceil(block.width)));
        // So many blocks would write terabytes.
        let blocks = u32::try_from(strips.next_multiple_of(band).saturating_mul(segments)).ok();
        let bytes =
            u128::from(self.lines) * along.len as u128 * u128::from(window.settings().output_bytes.unwrap_or(1));
        let blocks = blocks
            .filter(|&blocks| blocks < Divisor::LIMIT)
            .ok_or_else(|| Error::OutOfMemory { device: "any device".into(), bytes })?;

        // Totals step through the axis a chunk at a time.
        let reach = if self.task == WindowTask::Totals { along.len * (CHUNK as i64 - 1) + 1 } else { window.size };
        let (short, (batch, batch_axes)) = (ShortAxis::new(&along, reach), window.batch_args());
        let (family, mut slots) =
            (if self.task == WindowTask::Direct { &STRIP_DIRECT } else { &STRIP_SCAN }, window.slots);
        let mut settings = Settings { batch_axes, long_axis: Some(short.is_none()), ..window.settings() };
        settings = settings.bounded(self.bounds.0, self.bounds.1);
        if self.task == WindowTask::Direct {
            let group = stretch_cells(window.formula.fold_bytes());
            slots.weights = window.add_weights(program, group);
            settings.last_taps = Some(((window.size - 1) % group as i64) as u32 + 1);
            settings.whole_groups = Some(window.size > group as i64);
            settings.weighted = Some(window.weights.is_some());
            settings.sparse = Some(window.weights.as_ref().is_some_and(|weights| weights.contains(&0.0)));
        } else {
            settings.totals = Some(self.task == WindowTask::Totals);
        }
        let args = StripArgs {
            source: window.source,
            sink: window.sink,
            along,
            short: short.unwrap_or_default(),
            batch,
            lines: self.lines,
            width: Divisor::new(block.width as u32),
            stretches: block.stretches as u32,
            band: Divisor::new(band as u32),
            segments: Divisor::new(segments as u32),
            first_block: 0,
            size: window.size,
            split: window.split(),
            line_chunks: self.line_stretches as i64,
            pitch: self.pitch(block) as u32,
            inner_lines: window.axes[..window.along].iter().map(|axis| axis.len as u64).product(),
        };
        let threads = ((block.width * block.stretches) as u32).next_multiple_of(WARP);
        for first_block in (0..blocks).step_by(limits.blocks.max(1) as usize) {
            let blocks = [(blocks - first_block).min(limits.blocks), 1];
            let grid = Grid { blocks, threads: [threads, 1], shared_bytes: self.shared_bytes(block) as u32 };
            let launch = Launch::new(window.formula.required(family)?, grid, slots, StripArgs { first_block, ..args });
            program.launches.push(Launch { slow, ..launch.with(settings) });
        }
        Ok(())
    }
}
