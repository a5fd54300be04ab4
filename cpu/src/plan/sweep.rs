//! Picks the kernels of a sweep, and cuts its cells into tiles.

use super::{Grid, Limits};
use crate::{Error, Result};
use rustencil_gpu::args::{QUAD, Span, ZONES, Zone};
use rustencil_gpu::entry::{Entry, Schedule};
use rustencil_gpu::rule::Traits;
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;
use std::array::from_fn;
use std::ops::Range;
use std::slice::from_ref;

/// Some cells of a grid.
pub(crate) type Region = [Range<i32>; 3];

pub(crate) fn cells(region: &Region) -> u64 {
    region.iter().map(|range| range.len() as u64).product()
}

/// The boxes that make up `outer` less `inner`, which is empty or lies inside it.
pub(crate) fn frame(outer: &Region, inner: &Region) -> Vec<Region> {
    if cells(inner) == 0 {
        return vec![outer.clone()];
    }
    let sides = (0..3).flat_map(|axis| {
        [outer[axis].start..inner[axis].start, inner[axis].end..outer[axis].end].map(|side| {
            from_fn(|other| {
                if other == axis { &side } else { &[outer, inner][usize::from(other < axis)][other] }.clone()
            })
        })
    });
    sides.filter(|side| cells(side) > 0).collect()
}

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

/// Tiles of at most `most` cells a side, as even as multiples of `step` along rows allow.
fn zone(region: &Region, most: [usize; 3], step: usize) -> Zone {
    let tiles: [usize; 3] = from_fn(|axis| region[axis].len().div_ceil(most[axis]));
    let tile: [usize; 3] =
        from_fn(|axis| region[axis].len().div_ceil(tiles[axis]).next_multiple_of([1, 1, step][axis]));
    Zone {
        start: from_fn(|axis| region[axis].start),
        end: from_fn(|axis| region[axis].end),
        tile: tile.map(|len| len as i32),
        tiles: from_fn(|axis| region[axis].len().div_ceil(tile[axis]) as u32),
        first_block: 0,
    }
}

/// How far a block should walk along `len` cells, when `across` blocks lie side by side and `at_once` run together.
/// Each walk has `lead` cells of halo and start-up, and the last wave of blocks takes as long as a full one.
fn walk(len: usize, lead: usize, across: usize, at_once: usize, longest: usize) -> usize {
    let time = |walk: &usize| (across * len.div_ceil(*walk)).div_ceil(at_once) * (walk + lead);
    (1..=len.min(longest)).min_by_key(time).unwrap_or(1)
}

impl SweepPlanner<'_> {
    fn kernel(&self, schedule: Schedule) -> Option<&'static Entry> {
        self.kernels.iter().find(|kernel| kernel.0 == schedule).map(|kernel| &kernel.1)
    }

    fn cell_bytes(&self) -> usize {
        self.rule.fields * self.rule.dtype.bytes()
    }

    /// The cells of a tile of `tile`, halo included.
    fn tile_room(&self) -> usize {
        (TILE_THREADS as usize * TILE_CELLS).min(self.limits.shared_bytes as usize / (2 * self.cell_bytes()))
    }

    /// Whether the rule has a `tile` kernel, whose tiles can be three times as wide as their halo.
    fn tiles(&self) -> bool {
        let side = |halo: usize| halo.max(self.rule.radius).saturating_mul(3).saturating_pow(self.rule.axes as u32);
        self.rule.stages == 1
            && self.kernel(Schedule::tile).is_some()
            && side(TILE_HALO[self.rule.axes - 1]) <= self.tile_room()
    }

    fn slab_bytes(&self) -> usize {
        slab_bytes(self.rule) * slab_copies(self.rule) as usize
    }

    fn slab(&self) -> Option<&'static Entry> {
        self.kernel(Schedule::slab).filter(|_| (1..=self.limits.shared_bytes as usize).contains(&self.slab_bytes()))
    }

    /// Whether a region has enough cells for every multiprocessor to stream some.
    fn is_large(&self, region: &Region) -> bool {
        cells(region) >= STREAM_CELLS * u64::from(self.limits.multiprocessors)
    }

    /// The kernel for a rule that keeps no cells in registers, unless tiles save launches or fuse steps around a mask.
    fn column(&self, region: &Region) -> Option<&'static Entry> {
        let fits = self.spans.iter().all(|span| span.radius <= span.len) && self.array_cells <= i32::MAX as usize;
        let has_better = self.stream(usize::MAX).is_some()
            || self.slab().is_some()
            || (self.tiles() && (self.masked || !self.is_large(region)));
        self.kernel(Schedule::column).filter(|_| fits && !has_better)
    }

    /// The kernel that keeps cells in registers, for as many of `steps` as one can take, and how many that is.
    fn stream(&self, steps: usize) -> Option<(&'static Entry, usize)> {
        let full = Some(sheet_depth(self.rule, true)).filter(|&depth| depth <= steps).unwrap_or(0);
        let depths = [
            (Schedule::full_sheet, full),
            (Schedule::sheet, sheet_depth(self.rule, false).min(steps)),
            (Schedule::line, line_depth(self.rule).min(steps)),
        ];
        let suits = |schedule| !self.masked || (schedule == Schedule::sheet && !self.rule.by_rows);
        let mut possible = depths.into_iter().filter(|&(schedule, depth)| depth > 0 && suits(schedule) && self.tiles());
        possible.find_map(|(schedule, depth)| Some((self.kernel(schedule)?, depth)))
    }

    /// The whole quads of `region` whose results owe nothing to an edge, if they are enough to keep the device busy.
    fn inner(&self, region: &Region, depth: usize) -> Option<Region> {
        let mut inner: Region = from_fn(|axis| {
            let (span, halo) = (&self.spans[axis], depth as i32 * self.spans[axis].radius);
            region[axis].start.max(span.free[0].saturating_add(halo))..region[axis].end.min(span.free[1] - halo)
        });
        let down = |x: i32| x & !(QUAD as i32 - 1);
        inner[2] = down(inner[2].start.saturating_add(QUAD as i32 - 1))..down(inner[2].end);
        let wide = inner[2].len() >= NARROWEST_STREAM;
        (wide && self.is_large(&inner)).then_some(inner)
    }

    /// The cells that `slab` can take for one step: those that are a radius from any side which flips or holds some fields.
    fn away_from_odd_sides(&self, region: &Region) -> Region {
        from_fn(|axis| {
            let (span, own) = (&self.spans[axis], &region[axis]);
            let depth = |end: usize| if span.flips[end] | span.holds[end] == 0 { 0 } else { span.radius };
            own.start.max(depth(0))..own.end.min(span.len - depth(1))
        })
    }

    /// How many of `steps` one sweep of `region` should take.
    pub fn depth(&self, region: &Region, steps: usize) -> usize {
        let most = match self.stream(steps) {
            _ if self.column(region).is_some() => 1,
            Some((_, depth)) if self.inner(region, depth).is_some() => depth,
            _ if self.slab().is_some() => {
                let is_plain = self.spans.iter().all(|span| (span.flips, span.holds) == ([0; 2], [0; 2]));
                if is_plain { slab_depth(self.rule) } else { 1 }
            }
            _ if self.tiles() => {
                ((TILE_HALO[self.rule.axes - 1] >> u32::from(self.is_large(region))) / self.rule.radius.max(1)).max(1)
            }
            _ => 1,
        };
        most.min(steps)
    }

    /// The launches that advance `regions` by `depth` steps, which is at most what [`Self::depth`] allows.
    pub fn launches(&self, regions: &[Region], depth: usize) -> Result<Vec<SweepLaunch>> {
        let (mut launches, mut tiled, mut direct) = (Vec::new(), Vec::new(), Vec::new());
        for region in regions.iter().filter(|region| cells(region) > 0) {
            let stream = self.stream(depth).filter(|stream| depth == stream.1).zip(self.inner(region, depth));
            if let Some(entry) = self.column(region).filter(|_| depth == 1) {
                let launch = |region: &Region| self.column_launch(entry, region);
                launches.extend(self.in_stages(region, column_passes(self.rule), launch)?);
            } else if let Some(((entry, _), inner)) = stream {
                launches.push(self.stream_launch(entry, &inner, depth)?);
                tiled.extend(frame(region, &inner));
            } else if let Some(entry) = self.slab() {
                let inner = self.away_from_odd_sides(region);
                launches.extend((cells(&inner) > 0).then(|| self.slab_launch(entry, &inner, depth)).transpose()?);
                direct.extend(frame(region, &inner));
            } else if self.tiles() {
                tiled.push(region.clone());
            } else {
                direct.push(region.clone());
            }
        }
        for region in direct {
            let launch = |region: &Region| cell_launch(self.required(Schedule::direct)?, from_ref(region), self.limits);
            launches.extend(self.in_stages(&region, self.rule.stages, launch)?);
        }
        for regions in tiled.chunks(ZONES) {
            launches.push(self.tile_launch(regions, depth)?);
        }
        Ok(launches)
    }

    /// A launch for each stage. It also takes the cells around the region that the later stages look at.
    fn in_stages(
        &self,
        region: &Region,
        stages: usize,
        launch: impl Fn(&Region) -> Result<SweepLaunch>,
    ) -> Result<Vec<SweepLaunch>> {
        let stage = |stage: usize| {
            let widened: Region = from_fn(|axis| {
                let margin = (stages - 1 - stage) as i32 * self.spans[axis].radius;
                (region[axis].start - margin).max(0)..(region[axis].end + margin).min(self.spans[axis].len)
            });
            Ok(SweepLaunch { stage: stage as u32, ..launch(&widened)? })
        };
        (0..stages).map(stage).collect()
    }

    fn column_launch(&self, entry: &'static Entry, region: &Region) -> Result<SweepLaunch> {
        let (mut region, span, [longest, threads]) = (region.clone(), &self.spans[2], column_tile(self.rule));
        // Rows take their fixed rim too, so that each warp starts on a cache line.
        if span.origin == 0 && region[2].start == span.free[0] {
            region[2].start = 0;
        }
        // Shorter walks give a small grid more blocks.
        let at_once = u64::from(column_blocks(self.rule) * COLUMN_THREADS) * u64::from(self.limits.multiprocessors);
        let walk =
            ((cells(&region) / at_once / 4) as usize).clamp(1, longest).next_multiple_of(shared_cells(self.rule));
        let columns = region[2].len().min(WARP as usize);
        let most = if self.rule.axes == 3 { [walk, threads / columns, columns] } else { [1, walk, threads] };
        let zone = zone(&region, most, columns);
        let threads = zone.tile[2] * if self.rule.axes == 3 { zone.tile[1] } else { 1 };
        launch(self.limits, entry, &[zone], (threads as u32).next_multiple_of(WARP), 0)
    }

    fn required(&self, schedule: Schedule) -> Result<&'static Entry> {
        let log = || "is not in this build, and no other kernel of the rule fits the device".into();
        self.kernel(schedule).ok_or_else(|| Error::Kernel { kernel: format!("{schedule:?}"), log: log() })
    }

    fn stream_launch(&self, entry: &'static Entry, inner: &Region, depth: usize) -> Result<SweepLaunch> {
        let halo = depth * self.rule.radius;
        let quads = if self.rule.axes == 1 { line_quads(self.rule) } else { 1 };
        let columns = WARP as usize * quads * QUAD - 2 * halo.next_multiple_of(QUAD);
        // The kernel that takes any number of steps has about half the registers, and waits for memory: short walks even that out.
        let is_sheet = self.kernel(Schedule::sheet).is_some_and(|sheet| sheet.name == entry.name);
        let (resident, longest, warps) = match is_sheet {
            true => (2 * SHEET_WARPS, SHEET_LONGEST_WALK / 8, SHEET_BLOCK_WARPS as usize),
            false => (SHEET_WARPS, SHEET_LONGEST_WALK, 1),
        };
        let at_once = (resident * self.limits.multiprocessors) as usize / warps;
        let rows = walk(inner[1].len(), 2 * halo + 4, inner[2].len().div_ceil(warps * columns), at_once, longest);
        let zone = zone(inner, [1, rows, warps * columns], if is_sheet { columns } else { QUAD });
        launch(self.limits, entry, &[zone], (zone.tile[2] as usize).div_ceil(columns) as u32 * WARP, 0)
    }

    fn slab_launch(&self, entry: &'static Entry, region: &Region, depth: usize) -> Result<SweepLaunch> {
        let halos = 2 * depth * self.rule.radius;
        let [rows, columns] = [slab_rows(self.rule), SLAB_COLUMNS].map(|size| size as usize - halos);
        let across = region[1].len().div_ceil(rows) * region[2].len().div_ceil(columns);
        let planes = walk(region[0].len(), halos + 2, across, self.limits.multiprocessors as usize, SLAB_LONGEST_WALK);
        launch(
            self.limits,
            entry,
            &[zone(region, [planes, rows, columns], 1)],
            slab_threads(self.rule),
            self.slab_bytes(),
        )
    }

    fn tile_launch(&self, regions: &[Region], depth: usize) -> Result<SweepLaunch> {
        let (room, halos) = (self.tile_room(), self.spans.map(|span| 2 * depth * span.radius as usize));
        // A small grid is spread over all the multiprocessors, with a little to spare for uneven tiles.
        let share = regions.iter().map(cells).sum::<u64>() * 9 / 8 / u64::from(self.limits.multiprocessors);
        let share = (share as usize).max(SMALLEST_TILE);
        let cut = |region: &Region| {
            // The most cells along one axis, beside so many along the other.
            let beside = |axis: usize, other: usize| {
                let fitting = (room / (other + halos[3 - axis])).saturating_sub(halos[axis]);
                fitting.min(share.div_ceil(other)).clamp(1, region[axis].len())
            };
            let rows = (share.isqrt() + 1).min(room.isqrt().saturating_sub(halos[1])).clamp(1, region[1].len());
            let columns = beside(2, rows);
            zone(region, [1, beside(1, columns), columns], 1)
        };
        let zones: Vec<Zone> = regions.iter().map(cut).collect();
        let staged = |zone: &Zone| (zone.tile[1] as usize + halos[1]) * (zone.tile[2] as usize + halos[2]);
        let (entry, most) = (self.required(Schedule::tile)?, zones.iter().map(staged).max().unwrap_or(1));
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
        let widest = if region[1].len() == 1 { DIRECT_THREADS } else { 2 * WARP };
        let columns = region[2].len().next_power_of_two().min(widest as usize);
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
