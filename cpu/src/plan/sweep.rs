//! Picks the kernels of a sweep.

use super::regions::{Region, cells, frame};
use super::sweep_launches::{SweepLaunch, SweepPlanner};
use crate::Result;
use rustencil_gpu::args::{QUAD, Span, ZONES};
use rustencil_gpu::entry::{Entry, Schedule};
use rustencil_gpu::tuning::*;
use std::array::from_fn;
use std::slice::from_ref;

impl SweepPlanner<'_> {
    /// Whether the rule has a `tile` kernel, whose tiles can be three times as wide as their halo.
    fn tiles(&self) -> bool {
        let side = |halo: usize| halo.max(self.rule.radius).saturating_mul(3).saturating_pow(self.rule.axes as u32);
        self.rule.stages == 1
            && self.kernel(Schedule::tile).is_some()
            && side(TILE_HALO[self.rule.axes - 1]) <= self.tile_room()
    }

    fn slab(&self) -> Option<&'static Entry> {
        self.kernel(Schedule::slab).filter(|_| (1..=self.limits.shared_bytes as usize).contains(&self.slab_bytes()))
    }

    /// Whether a region has enough cells for every multiprocessor to stream some.
    fn is_large(&self, region: &Region) -> bool {
        cells(region) >= STREAM_CELLS * u64::from(self.limits.multiprocessors)
    }

    /// Whether a neighbour past a side lies within one turn of the axis.
    fn has_long_axes(&self) -> bool {
        self.spans.iter().all(|span| span.radius <= span.len)
    }

    fn quad_column(&self) -> Option<&'static Entry> {
        let fits = suits_quad_column(self.rule) && self.has_long_axes() && self.spans[2].len >= 2 * QUAD as i32;
        self.kernel(Schedule::quad_column).filter(|_| fits)
    }

    fn column(&self) -> Option<&'static Entry> {
        self.kernel(Schedule::column).filter(|_| self.has_long_axes() && self.array_cells <= i32::MAX as usize)
    }

    /// That kernel, for a rule that keeps no cells in registers, unless tiles save launches or fuse steps around a mask.
    fn column_alone(&self, region: &Region) -> Option<&'static Entry> {
        let has_better = self.stream(usize::MAX).is_some()
            || self.slab().or(self.quad_column()).is_some()
            || (self.tiles() && (self.masked || !self.is_large(region)));
        self.column().filter(|_| !has_better)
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

    /// The cells that `slab` and `quad_column` can take for one step: those that are a radius from any side which flips or
    /// holds some fields.
    fn away_from_odd_sides(&self, region: &Region) -> Region {
        from_fn(|axis| {
            let (span, own) = (&self.spans[axis], &region[axis]);
            let depth = |end: usize| if span.flips[end] | span.holds[end] == 0 { 0 } else { span.radius };
            own.start.max(depth(0))..own.end.min(span.len - depth(1))
        })
    }

    /// How many of `steps` one sweep of `region` can take.
    pub fn depth(&self, region: &Region, steps: usize) -> usize {
        let most = match self.stream(steps) {
            _ if self.column_alone(region).is_some() => 1,
            Some((_, depth)) if self.inner(region, depth).is_some() => depth,
            _ if self.slab().is_some() && self.spans.iter().all(Span::is_plain) => slab_depth(self.rule),
            _ if self.tiles() => {
                ((TILE_HALO[self.rule.axes - 1] >> u32::from(self.is_large(region))) / self.rule.radius.max(1)).max(1)
            }
            _ => 1,
        };
        most.min(steps)
    }

    /// The depth, up to `most`, at which many steps go fastest. A shallower sweep of a small image has larger tiles, which
    /// may save the busiest multiprocessor a whole block.
    pub fn fastest_depth(&self, region: &Region, most: usize) -> usize {
        let turns = |depth: usize| {
            let blocks = self.tile_launch(from_ref(region), depth).map_or(u32::MAX, |launch| launch.grid.blocks[0]);
            blocks.div_ceil(self.limits.multiprocessors) as usize
        };
        if most < 3 || self.rule.axes != 2 || self.is_large(region) || cells(region) == 0 || turns(most) == 1 {
            return most;
        }
        let step_time = |depth| (TILE_LAUNCH_STEPS + turns(depth) * (depth + TILE_MOVING_STEPS)) as f64 / depth as f64;
        let times = (most / 2 + 1..=most).map(|depth| (step_time(depth), depth));
        times.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(most, |fastest| fastest.1)
    }

    /// The launches that advance `regions` by `depth` steps, which is at most what [`Self::depth`] allows.
    pub fn launches(&self, regions: &[Region], depth: usize) -> Result<Vec<SweepLaunch>> {
        let (mut launches, mut tiled) = (Vec::new(), Vec::new());
        for region in regions.iter().filter(|region| cells(region) > 0) {
            let stream = self.stream(depth).filter(|stream| depth == stream.1).zip(self.inner(region, depth));
            if let Some(entry) = self.column_alone(region).filter(|_| depth == 1) {
                let launch = |region: &Region| Ok(vec![self.column_launch(entry, region)?]);
                launches.extend(self.in_stages(region, column_passes(self.rule), launch)?);
            } else if let Some(((entry, _), inner)) = stream {
                launches.push(self.stream_launch(entry, &inner, depth)?);
                tiled.extend(frame(region, &inner));
            } else if let Some(entry) = self.slab() {
                launches.extend(self.with_odd_sides(region, |inner| self.slab_launch(entry, inner, depth))?);
            } else if let Some(entry) = self.quad_column() {
                let launch =
                    |region: &Region| self.with_odd_sides(region, |inner| self.quad_column_launch(entry, inner));
                launches.extend(self.in_stages(region, self.rule.stages, launch)?);
            } else if self.tiles() {
                tiled.push(region.clone());
            } else {
                let launch = |region: &Region| Ok(vec![self.direct_launch(region)?]);
                launches.extend(self.in_stages(region, self.rule.stages, launch)?);
            }
        }
        for regions in tiled.chunks(ZONES) {
            launches.push(self.tile_launch(regions, depth)?);
        }
        Ok(launches)
    }

    /// A launch for the cells away from odd sides, and one for each of those sides.
    fn with_odd_sides(
        &self,
        region: &Region,
        launch: impl Fn(&Region) -> Result<SweepLaunch>,
    ) -> Result<Vec<SweepLaunch>> {
        let inner = self.away_from_odd_sides(region);
        let along_side = |side: Region| match self.column() {
            Some(entry) => self.column_launch(entry, &side),
            None => self.direct_launch(&side),
        };
        let sides = frame(region, &inner).into_iter().map(along_side);
        (cells(&inner) > 0).then(|| launch(&inner)).into_iter().chain(sides).collect()
    }

    /// The launches of each stage in turn. They also take the cells around the region that the later stages look at.
    fn in_stages(
        &self,
        region: &Region,
        stages: usize,
        launches: impl Fn(&Region) -> Result<Vec<SweepLaunch>>,
    ) -> Result<Vec<SweepLaunch>> {
        let mut all = Vec::new();
        for stage in 0..stages {
            let widened: Region = from_fn(|axis| {
                let margin = (stages - 1 - stage) as i32 * self.spans[axis].radius;
                (region[axis].start - margin).max(0)..(region[axis].end + margin).min(self.spans[axis].len)
            });
            all.extend(launches(&widened)?.into_iter().map(|launch| SweepLaunch { stage: stage as u32, ..launch }));
        }
        Ok(all)
    }
}
