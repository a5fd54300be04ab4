//! Filters, a tile at a time: stage it with its halo, take each step in cache, and store it.

use super::rows::{self, Row};
use super::{Totals, add, widen, windows};
use crate::Result;
use crate::engine::host;
use crate::plan::{FilterJob, Step};
use rayon::prelude::*;
use rustencil_gpu::boundary::Place;
use rustencil_gpu::formula::{DIRECT_CELLS, Fold};
use rustencil_gpu::layout::Axis;
use rustencil_gpu::number::Number;

/// Cells in a tile with its halo, unless the window forces more. Two buffers of them stay in a 1 MiB cache.
const TILE_CELLS: usize = 64 << 10;
/// A tile's rows are this long before it grows along other axes: long enough for the prefetcher.
const ROW_CELLS: usize = 1024;
/// An axis shorter than this, such as a colour axis, would make rows too short to vectorise.
const SHORTEST_ROW: i64 = 16;

/// One axis of the tiling.
#[derive(Clone, Copy)]
struct Cut {
    /// In the job.
    index: usize,
    axis: Axis,
    halo: usize,
    tile: usize,
}

/// The job's axes in the order of a tile's memory, fastest first, each with its tile length.
fn cuts(job: &FilterJob) -> Vec<Cut> {
    let cut = |(index, &axis): (usize, &Axis)| {
        let halo = job.size(index) as usize - 1;
        // With tiles of at least two halos, the halos cost a constant per cell.
        Cut { index, axis, halo, tile: (2 * halo).clamp(1, axis.len as usize) }
    };
    let mut cuts: Vec<Cut> = job.axes.iter().enumerate().map(cut).collect();
    cuts.sort_by_key(|cut| cut.axis.output_stride.abs());
    let short = cuts.iter().position(|cut| cut.axis.len >= SHORTEST_ROW).unwrap_or(0);
    cuts[..=short].rotate_right(1);
    // Under a long window on other axes, short rows keep the tile small.
    let rows = cuts[1..].iter().map(|cut| cut.tile + cut.halo).fold(1, usize::saturating_mul);
    let row = (4 * TILE_CELLS / rows).clamp(SHORTEST_ROW as usize, ROW_CELLS);
    cuts[0].tile = row.clamp(cuts[0].tile, cuts[0].axis.len as usize);
    for axis in (1..cuts.len()).chain([0]) {
        let staged = |cut: &Cut| cut.tile + cut.halo;
        let others = cuts.iter().map(staged).fold(1, usize::saturating_mul) / staged(&cuts[axis]);
        let room = (TILE_CELLS / others.max(1)).saturating_sub(cuts[axis].halo);
        cuts[axis].tile = room.clamp(cuts[axis].tile, cuts[axis].axis.len as usize);
    }
    cuts
}

/// # Safety
/// The addresses are those of the job's arrays, and no other thread is using the output.
pub unsafe fn run<F: Fold>(job: &FilterJob, input: u64, output: u64) -> Result<Totals> {
    let cuts = cuts(job);
    let tiles: usize = cuts.iter().map(|cut| (cut.axis.len as usize).div_ceil(cut.tile)).product();
    let staged =
        cuts.iter().fold(size_of::<F>() as u128, |bytes, cut| bytes.saturating_mul((cut.tile + cut.halo) as u128));
    host::check_fits(staged.saturating_mul(2 * tiles.min(rayon::current_num_threads()) as u128))?;

    let work = |buffers: &mut [Vec<F>; 2], mut number: usize| {
        let place = |cut: &Cut| {
            let count = (cut.axis.len as usize).div_ceil(cut.tile);
            let start = number % count * cut.tile;
            number /= count;
            let len = cut.tile.min(cut.axis.len as usize - start);
            Span { cut: *cut, start: start as i64, len, extent: len + cut.halo }
        };
        let mut tile = Tile { spans: cuts.iter().map(place).collect(), buffers };
        // SAFETY: passed on to the caller; tiles do not share outputs.
        unsafe {
            tile.stage(job, input)?;
            job.steps.iter().try_for_each(|step| tile.take(step))?;
            Ok(tile.store(job, output))
        }
    };
    (0..tiles).into_par_iter().map_init(Default::default, work).try_reduce(Totals::default, |a, b| Ok(add(a, b)))
}

/// A tile's reach along one axis.
struct Span {
    cut: Cut,
    /// The first output, and their number.
    start: i64,
    len: usize,
    /// The cells that the tile holds now: the halo goes when the axis's step is taken.
    extent: usize,
}

struct Tile<'a, F> {
    spans: Vec<Span>,
    /// The cells, and room for the next step's.
    buffers: &'a mut [Vec<F>; 2],
}

fn cells(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.extent).product()
}

/// The indices of a row along each axis but the first.
fn indices(spans: &[Span], mut row: usize) -> impl Iterator<Item = (&Axis, i64)> {
    spans[1..].iter().map(move |span| {
        let index = row % span.extent;
        row /= span.extent;
        (&span.cut.axis, span.start + index as i64)
    })
}

/// The first `len` cells of a buffer, which only ever grows.
fn room<F: Fold>(buffer: &mut Vec<F>, len: usize) -> Result<&mut [F]> {
    if let Some(more) = len.checked_sub(buffer.len()) {
        buffer.try_reserve_exact(more).map_err(|_| host::out_of_memory(len as u128 * size_of::<F>() as u128))?;
        buffer.resize(len, F::EMPTY);
    }
    Ok(&mut buffer[..len])
}

impl<F: Fold> Tile<'_, F> {
    /// # Safety
    /// `address` is that of the job's input.
    unsafe fn stage(&mut self, job: &FilterJob, address: u64) -> Result<()> {
        let Span { cut: Cut { axis, .. }, start, extent, .. } = self.spans[0];
        let held_at = |cell: i64| (axis.edge.held_start + cell - axis.first - start).clamp(0, extent as i64) as usize;
        for (row, folds) in room(&mut self.buffers[0], cells(&self.spans))?.chunks_mut(extent).enumerate() {
            let line = indices(&self.spans, row).fold(Place::At(0), |line, (axis, index)| line.and(axis.place(index)));
            let held = held_at(0)..held_at(axis.edge.held_len);
            // The cells that the input holds move as one run, and the others one by one.
            let runs = (0..held.start).chain(held.end..extent).map(|cell| cell..cell + 1).chain([held]);
            for run in runs.filter(|run| !run.is_empty()) {
                match line.and(axis.place(start + run.start as i64)) {
                    // SAFETY: `place` gives only offsets that the input holds, and it holds the whole run.
                    Place::At(offset) => unsafe {
                        rows::load(&job.source, Row { address, offset, stride: axis.input_stride }, &mut folds[run]);
                    },
                    Place::Constant => folds[run].fill(job.source.constant()),
                    Place::LeftOut => folds[run].fill(F::EMPTY),
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, step: &Step) -> Result<()> {
        let along = self.spans.iter().position(|span| span.cut.index == step.axis).expect("a step's axis is the job's");
        let (width, staged, span) = (cells(&self.spans[..along]), cells(&self.spans), &mut self.spans[along]);
        let (first, before, after) = (span.cut.axis.first + span.start, span.extent * width, span.len * width);
        span.extent = span.len;
        let [input, output] = self.buffers;
        let lines = input[..staged].chunks_mut(before).zip(room(output, cells(&self.spans))?.chunks_mut(after));
        let taps = match &step.weights {
            Some(weights) => Some(
                (0..).step_by(width).zip(weights).filter(|tap| *tap.1 != 0.0).map(|(at, w)| (at, w.cast())).collect(),
            ),
            None => (step.size <= DIRECT_CELLS).then(|| windows::box_taps::<F>(step.size as usize, width)),
        };
        for (input, output) in lines {
            match &taps {
                Some(taps) => windows::direct(input, taps, output),
                None => windows::scan(input, width, first, step.size as usize, output),
            }
        }
        self.buffers.swap(0, 1);
        Ok(())
    }

    /// # Safety
    /// `address` is that of the job's output, and no other thread is using this tile of it.
    unsafe fn store(&self, job: &FilterJob, address: u64) -> Totals {
        let (span, stride) = (&self.spans[0], self.spans[0].cut.axis.output_stride);
        let rows = self.buffers[0][..cells(&self.spans)].chunks(span.len).enumerate();
        rows.fold(Totals::default(), |totals, (row, folds)| {
            let offset = span.start * stride
                + indices(&self.spans, row).map(|(axis, index)| index * axis.output_stride).sum::<i64>();
            // SAFETY: the row is inside the tile.
            add(totals, widen(unsafe { rows::store(&job.sink, folds, Row { address, offset, stride }) }))
        })
    }
}
