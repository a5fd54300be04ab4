//! Sees a pass as three axes that hold the window's, and cuts those into cuboids.

use super::pass::Pass;
use super::{Fit, Footprint, Limits, Reason, Slots, require};
use rustencil_gpu::args::{CuboidArgs, Settings};
use rustencil_gpu::formula::{Sink, Source};
use rustencil_gpu::layout::{Axis, Divisor, ShortAxis};
use rustencil_gpu::simt::WARP;

/// A value for each of the three axes, in memory order.
pub(super) type Point = [u32; 3];

pub(super) fn cells(lens: Point) -> u64 {
    lens.into_iter().fold(1, |cells, len| cells.saturating_mul(len.into()))
}

pub(super) fn position(at: Point, strides: Point) -> u32 {
    (0..3).map(|axis| at[axis] * strides[axis]).sum()
}

pub(super) fn dense_strides([first, second, _]: Point) -> Point {
    [1, first, first * second]
}

/// `value` on one axis, and 1 on the others.
pub(super) fn along(axis: usize, value: u32) -> Point {
    std::array::from_fn(|other| if other == axis { value } else { 1 })
}

/// Every box of `total` cells, which is a power of two. Those with longer rows come first.
pub(super) fn shapes(total: u32) -> impl Iterator<Item = Point> {
    let bits = total.ilog2();
    (0..=bits).rev().flat_map(move |a| (0..=bits - a).rev().map(move |b| [1 << a, 1 << b, 1 << (bits - a - b)]))
}

#[derive(Clone)]
pub(super) struct Cuboids<'a> {
    pub source: Source,
    pub sink: Sink,
    pub slots: Slots,
    pub fold_bytes: usize,
    /// The window's axes and the fastest others, up to three, and then the rest.
    pub axes: Vec<Axis>,
    /// The three, if their edge rules are that simple.
    pub short: Option<[ShortAxis; 3]>,
    footprint: &'a Footprint,
    /// Which of the footprint's axes each of the three is.
    spanned: [Option<usize>; 3],
}

/// How a kernel cuts them.
#[derive(Clone, Copy)]
pub(super) struct CuboidSplit {
    pub outputs: Point,
    pub outputs_per_job: Point,
    pub extent: Point,
    pub strides: Point,
    /// The axis along which a job loads several cells, and the most that it takes.
    pub walk: usize,
    pub loads: usize,
}

impl CuboidSplit {
    /// For cells that are staged with no gaps. It walks along the axis that takes the fewest jobs, as long as a warp's
    /// loads still lie side by side.
    pub fn dense(outputs: Point, outputs_per_job: Point, extent: Point, loads: usize) -> Self {
        let gap = |axis: usize| extent[axis].div_ceil(loads as u32);
        let jobs = |&axis: &usize| cells(extent) / u64::from(extent[axis]) * u64::from(gap(axis));
        let walk = (0..3).rev().filter(|&axis| axis > 0 || gap(0) >= WARP).min_by_key(jobs).unwrap_or(1);
        Self { outputs, outputs_per_job, extent, strides: dense_strides(extent), walk, loads }
    }

    /// How far apart the cells of one job lie.
    fn gap(&self) -> u32 {
        self.extent[self.walk].div_ceil(self.loads as u32)
    }

    pub fn jobs(&self) -> Point {
        std::array::from_fn(|axis| self.outputs[axis] / self.outputs_per_job[axis])
    }
}

impl<'a> Cuboids<'a> {
    pub fn new(pass: &Pass, footprint: &'a Footprint) -> Self {
        let mut axes = pass.axes.clone();
        axes.resize(axes.len().max(3), Axis::batch(1, 0, 0));
        let spanned = |position: usize| footprint.axes.iter().position(|axis| pass.position(axis.0) == position);
        let mut order: Vec<usize> = (0..axes.len()).collect();
        order.sort_by_key(|&position| spanned(position).is_none());
        order[..3].sort_unstable();
        let mut cuboids = Self {
            short: None,
            source: pass.source,
            sink: pass.sink,
            slots: pass.slots,
            fold_bytes: pass.formula.fold_bytes(),
            axes: order.iter().map(|&position| axes[position]).collect(),
            footprint,
            spanned: std::array::from_fn(|axis| spanned(order[axis])),
        };
        cuboids.find_short_axes();
        cuboids
    }

    pub fn find_short_axes(&mut self) {
        let [a, b, c] = [0, 1, 2].map(|axis| ShortAxis::new(&self.axes[axis], self.size()[axis].into()));
        self.short = a.zip(b).zip(c).map(|((a, b), c)| [a, b, c]);
    }

    /// From the footprint's axes to the three.
    pub fn arrange(&self, value: impl Fn(usize) -> usize, otherwise: u32) -> Point {
        self.spanned.map(|axis| axis.map_or(otherwise, |axis| value(axis) as u32))
    }

    pub fn size(&self) -> Point {
        self.arrange(|axis| self.footprint.axes[axis].1, 1)
    }

    pub fn centre(&self) -> Point {
        self.arrange(|axis| self.footprint.centre[axis], 0)
    }

    pub fn taps(&self) -> impl Iterator<Item = Point> {
        self.footprint.taps().map(|tap| self.arrange(|axis| tap.0[axis], 0))
    }

    /// What every tuned kernel asks.
    pub fn check(&self) -> Fit<()> {
        require(self.axes.iter().all(|axis| axis.edge.held_len > 0), "the input is empty")?;
        require(self.size().iter().all(|&size| size < 1 << 30), Limits::TOO_LARGE)
    }

    /// Why a kernel would move single cells of scattered rows, if it would. It still runs.
    pub fn scattered(&self) -> Option<Reason> {
        let Axis { input_stride, output_stride, .. } = self.axes[0];
        let is_scattered = self.axes[0].len > 1 && (input_stride.abs() > 1 || output_stride.abs() > 1);
        is_scattered.then_some("none of the window's axes, or of those beside it, is contiguous in both arrays")
    }

    /// A shape of jobs as one of outputs, with no job that lies wholly past the array.
    pub fn clipped(&self, jobs: Point, outputs_per_job: Point) -> Point {
        let most = |axis: usize| (self.axes[axis].len as u64).div_ceil(outputs_per_job[axis].into());
        std::array::from_fn(|axis| most(axis).min(jobs[axis].into()) as u32 * outputs_per_job[axis])
    }

    /// The cells that the windows of so many outputs hold.
    pub fn extent(&self, outputs: Point) -> Point {
        let size = self.size();
        std::array::from_fn(|axis| outputs[axis] + size[axis] - 1)
    }

    /// How many cuboids lie along each axis.
    pub fn counts(&self, outputs: Point) -> impl Iterator<Item = u64> {
        let lens = outputs.into_iter().chain(std::iter::repeat(1));
        self.axes.iter().zip(lens).map(|(axis, len)| (axis.len as u64).div_ceil(len.into()))
    }

    pub fn count(&self, outputs: Point) -> u64 {
        self.counts(outputs).fold(1, u64::saturating_mul)
    }

    /// What it costs to load or store a box, in cells. Memory moves in sectors, so each row wastes some.
    pub fn moved_cells(&self, lens: Point) -> f64 {
        const WASTED_BYTES: usize = 32;
        let [first, second] = [self.axes[0], self.axes[1]];
        let is_joined = i64::from(lens[0]) >= first.len && second.output_stride.abs() == first.len;
        let row = f64::from(lens[0]) * if is_joined { lens[1].into() } else { 1.0 };
        cells(lens) as f64 * (1.0 + (WASTED_BYTES / self.source.dtype.bytes().max(2)) as f64 / row)
    }

    pub fn settings(&self, split: &CuboidSplit) -> Settings {
        Settings {
            walk: Some(split.walk as u32),
            loads: Some(split.extent[split.walk].div_ceil(split.gap())),
            long_axis: Some(self.short.is_none()),
            batch_axes: Some(self.axes.len() as u32 - 3),
            ..Settings::of_types(&self.source, &self.sink, self.fold_bytes)
        }
    }

    /// The arguments of each launch, if one may take `most` cuboids.
    pub fn launches(&self, split: &CuboidSplit, most: u64) -> Fit<impl Iterator<Item = CuboidArgs> + use<>> {
        let CuboidSplit { outputs, outputs_per_job, extent, strides, walk, .. } = *split;
        let (counts, count) = (Vec::from_iter(self.counts(outputs)), self.count(outputs));
        require(count < Divisor::LIMIT.into(), Limits::TOO_MANY_TILES)?;
        let mut loads = extent;
        loads[walk] = split.gap();
        let mut args = CuboidArgs {
            source: self.source,
            sink: self.sink,
            axes: std::array::from_fn(|axis| self.axes.get(axis).copied().unwrap_or_default()),
            counts: std::array::from_fn(|axis| Divisor::new(counts.get(axis).map_or(1, |&count| count as u32))),
            short: self.short.unwrap_or_default(),
            first: 0,
            count: 0,
            outputs,
            extent: extent.map(Divisor::new),
            strides,
            loads: loads.map(Divisor::new),
            jobs: split.jobs().map(Divisor::new),
            outputs_per_job,
        };
        Ok(equal_shares(count, most).map(move |[first, end]| {
            (args.first, args.count) = (first as u32, (end - first) as u32);
            args
        }))
    }
}

/// Cuts `0..count` into the fewest ranges of at most `most`. Only the last is shorter than the first.
pub(super) fn equal_shares(count: u64, most: u64) -> impl Iterator<Item = [u64; 2]> {
    let share = count.div_ceil(count.div_ceil(most));
    (0..count).step_by(share as usize).map(move |first| [first, count.min(first + share)])
}

/// The candidate of the least cost, and the first of equal ones.
pub(super) fn cheapest<T>(candidates: impl Iterator<Item = (f64, T)>) -> Option<T> {
    candidates.min_by(|a, b| a.0.total_cmp(&b.0)).map(|candidate| candidate.1)
}
