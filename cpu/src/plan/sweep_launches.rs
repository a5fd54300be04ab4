//! Cuts the cells of a sweep into the tiles of each kernel.

use super::regions::{Region, cells};
use super::zones::{walks_in_waves, zone};
use super::{Grid, Limits};
use crate::{Error, Result};
use rustencil_gpu::args::{QUAD, Span, ZONES, Zone};
use rustencil_gpu::entry::{Entry, Schedule};
use rustencil_gpu::rule::Traits;
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;
use std::ops::Range;
use std::slice::from_ref;

pub(crate) struct SweepLaunch {
    pub entry: &'static Entry,
    pub grid: Grid,
    pub zones: [Zone; ZONES],
    /// For a kernel that takes one stage of a step.
    pub stage: u32,
}

/// All that the choice depends on.
pub(crate) struct SweepPlanner<'a> {
    pub rule: Traits,
    pub kernels: &'static [(Schedule, Entry)],
    pub spans: &'a [Span; 3],
    /// Of one array, with its padding.
    pub array_cells: usize,
    pub masked: bool,
    pub limits: &'a Limits,
}

impl SweepPlanner<'_> {
    pub(super) fn kernel(&self, schedule: Schedule) -> Option<&'static Entry> {
        self.kernels.iter().find(|kernel| kernel.0 == schedule).map(|kernel| &kernel.1)
    }

    fn cell_bytes(&self) -> usize {
        self.rule.fields * self.rule.dtype.bytes()
    }

    /// The cells of a tile of `tile`, halo included.
    pub(super) fn tile_room(&self) -> usize {
        (TILE_THREADS as usize * TILE_CELLS).min(self.limits.shared_bytes as usize / (2 * self.cell_bytes()))
    }

    pub(super) fn slab_bytes(&self) -> usize {
        slab_bytes(self.rule) * slab_copies(self.rule) as usize
    }

    pub(super) fn direct_launch(&self, region: &Region) -> Result<SweepLaunch> {
        cell_launch(self.required(Schedule::direct)?, from_ref(region), self.limits)
    }

    /// Rows take their fixed rims too, so that warps start on a cache line, and write whole sectors.
    fn with_rims_of_rows(&self, region: &Region) -> Region {
        let (span, [planes, rows, Range { start, end }]) = (&self.spans[2], region.clone());
        let start = if span.origin == 0 && start == span.free[0] { 0 } else { start };
        let end = if span.origin + span.len == span.global_len && end == span.free[1] { span.len } else { end };
        [planes, rows, start..end]
    }

    /// How far to walk, when a multiprocessor takes so many cells of a plane at once. Shorter walks give a small grid more blocks.
    fn short_walk(&self, region: &Region, cells_at_once: usize, longest: usize) -> usize {
        let at_once = cells_at_once as u64 * u64::from(self.limits.multiprocessors);
        ((cells(region) / at_once / 4) as usize).clamp(1, longest)
    }

    pub(super) fn quad_column_launch(&self, entry: &'static Entry, region: &Region) -> Result<SweepLaunch> {
        let (region, threads) = (self.with_rims_of_rows(region), QUAD_COLUMN_THREADS as usize);
        let at_once = quad_column_blocks(self.rule) as usize * threads * QUAD;
        let walk = self.short_walk(&region, at_once, quad_column_walk(self.rule));
        let with_rows = |rows: usize| zone(&region, [walk, rows, QUAD_COLUMN_WIDTH], 2 * QUAD);
        let quads = with_rows(1).quads_across();
        let zone = with_rows(threads / quads as usize);
        launch(self.limits, entry, &[zone], ((zone.tile[1] * quads) as u32).next_multiple_of(WARP), 0)
    }

    pub(super) fn column_launch(&self, entry: &'static Entry, region: &Region) -> Result<SweepLaunch> {
        let (region, [longest, threads, width]) = (self.with_rims_of_rows(region), column_tile(self.rule));
        let at_once = (column_blocks(self.rule) * COLUMN_THREADS) as usize;
        let walk = self.short_walk(&region, at_once, longest).next_multiple_of(shared_cells(self.rule));
        let columns = region[2].len().min(width);
        let most = if self.rule.axes == 3 { [walk, threads / columns, columns] } else { [1, walk, threads] };
        let zone = zone(&region, most, columns.min(WARP as usize));
        let threads = zone.tile[2] * if self.rule.axes == 3 { zone.tile[1] } else { 1 };
        launch(self.limits, entry, &[zone], (threads as u32).next_multiple_of(WARP), 0)
    }

    fn required(&self, schedule: Schedule) -> Result<&'static Entry> {
        let log = || "is not in this build, and no other kernel of the rule fits the device".into();
        self.kernel(schedule).ok_or_else(|| Error::Kernel { kernel: format!("{schedule:?}"), log: log() })
    }

    pub(super) fn stream_launch(&self, entry: &'static Entry, inner: &Region, depth: usize) -> Result<SweepLaunch> {
        let halo = depth * self.rule.radius;
        let quads = if self.rule.axes == 1 { line_quads(self.rule) } else { 1 };
        let columns = WARP as usize * quads * QUAD - 2 * halo.next_multiple_of(QUAD);
        let full = self.kernel(Schedule::sheet).is_none_or(|sheet| sheet.name != entry.name);
        let warps = if self.rule.axes == 1 { 1 } else { sheet_block_warps(self.rule, full) as usize };
        // A user's rule may wait for its own results, however small it is.
        let (resident, least_waves) = match full {
            true if entry.ptx.is_none() && one_warp_fills_a_scheduler(self.rule) => (SCHEDULERS, 2),
            true => (SHEET_WARPS, 1),
            false => (2 * SHEET_WARPS, 1),
        };
        let at_once = (resident * self.limits.multiprocessors) as usize / warps;
        let (len, across) = (inner[1].len(), inner[2].len().div_ceil(warps * columns));
        // Each walk has its halo and start-up, and the last wave of blocks takes as long as a full one.
        let time =
            |walk: &usize| (across * len.div_ceil(*walk)).div_ceil(at_once).max(least_waves) * (walk + 2 * halo + 4);
        let rows = (1..=len.min(sheet_walk(self.rule, full)[1])).min_by_key(time).unwrap_or(1);
        let zone = zone(inner, [1, rows, warps * columns], if warps > 1 { columns } else { QUAD });
        launch(self.limits, entry, &[zone], (zone.tile[2] as usize).div_ceil(columns) as u32 * WARP, 0)
    }

    pub(super) fn slab_launch(&self, entry: &'static Entry, region: &Region, depth: usize) -> Result<SweepLaunch> {
        let [rows, columns] = [slab_rows(self.rule), SLAB_COLUMNS].map(|size| size as usize - 2 * depth);
        let most = [slab_walk(self.rule)[1], rows, columns];
        let zones = walks_in_waves(region, most, 2 * depth + 2, self.limits.multiprocessors as usize);
        launch(self.limits, entry, &zones, slab_threads(self.rule), self.slab_bytes())
    }

    pub(super) fn tile_launch(&self, regions: &[Region], depth: usize) -> Result<SweepLaunch> {
        let (room, halos) = (self.tile_room(), self.spans.map(|span| 2 * depth * span.radius as usize));
        // A small grid is spread over all the multiprocessors, with a little to spare for uneven tiles.
        let share = regions.iter().map(cells).sum::<u64>() * 9 / 8 / u64::from(self.limits.multiprocessors);
        let share = (share as usize).max(SMALLEST_TILE);
        // The most cells that a tile stages along an axis of a region, if it owns so many.
        let staged = |region: &Region, axis: usize, owned: usize| {
            (owned + halos[axis]).min(self.spans[axis].with_halo(&region[axis], depth as i32).len())
        };
        let cut = |region: &Region| {
            // The most cells along one axis, beside so many along the other.
            let beside = |axis: usize, other: usize| {
                let (room, len) = (room / staged(region, 3 - axis, other), region[axis].len());
                let fitting = if staged(region, axis, len) <= room { len } else { room.saturating_sub(halos[axis]) };
                fitting.min(share.div_ceil(other)).clamp(1, len)
            };
            let rows = (share.isqrt() + 1).min(room.isqrt().saturating_sub(halos[1])).clamp(1, region[1].len());
            let columns = beside(2, rows);
            zone(region, [1, beside(1, columns), columns], 1)
        };
        let zones: Vec<Zone> = regions.iter().map(cut).collect();
        let tile_cells = |(region, zone): (&Region, &Zone)| {
            staged(region, 1, zone.tile[1] as usize) * staged(region, 2, zone.tile[2] as usize)
        };
        let (entry, most) =
            (self.required(Schedule::tile)?, regions.iter().zip(&zones).map(tile_cells).max().unwrap_or(1));
        if most > room {
            return Err(Error::Kernel {
                kernel: entry.name.into(),
                log: format!("needs {most} cells, and has room for {room}"),
            });
        }
        launch(
            self.limits,
            entry,
            &zones,
            (most as u32).next_multiple_of(WARP).min(TILE_THREADS),
            2 * most * self.cell_bytes(),
        )
    }
}

/// A launch with a thread for each cell of up to [`ZONES`] regions, none of them empty.
pub(crate) fn cell_launch(entry: &'static Entry, regions: &[Region], limits: &Limits) -> Result<SweepLaunch> {
    let cut = |region: &Region| {
        let widest = if region[1].len() == 1 { DIRECT_THREADS } else { WARP };
        let columns = region[2].len().div_ceil(region[2].len().div_ceil(widest as usize));
        zone(region, [1, DIRECT_THREADS as usize / columns, columns], 1)
    };
    launch(limits, entry, &Vec::from_iter(regions.iter().map(cut)), DIRECT_THREADS, 0)
}

fn launch(
    limits: &Limits,
    entry: &'static Entry,
    used: &[Zone],
    threads: u32,
    shared_bytes: usize,
) -> Result<SweepLaunch> {
    let (mut zones, mut blocks) = ([Zone { first_block: u32::MAX, ..Zone::default() }; ZONES], 0);
    for (zone, used) in zones.iter_mut().zip(used) {
        *zone = Zone { first_block: blocks as u32, ..*used };
        blocks += used.tiles.iter().map(|&tiles| i64::from(tiles)).product::<i64>();
    }
    let log = || format!("needs {blocks} blocks and {shared_bytes} shared bytes, which is beyond {limits:?}");
    let grid = limits.tiled(blocks, threads, shared_bytes);
    Ok(SweepLaunch {
        entry,
        zones,
        grid: grid.map_err(|_| Error::Kernel { kernel: entry.name.into(), log: log() })?,
        stage: 0,
    })
}
