//! Fits a pass to the tuned image kernels, if its rows are contiguous and no cell is ever left out.

use super::pass::{Pass, holds_all};
use super::{Footprint, Launch, Limits, Program, Slots};
use rustencil_gpu::args::{DENSE_STRETCHES, DenseArgs, PlaneArgs, SEPARABLE_TAPS, SeparableArgs, Stretch, VolumeArgs};
use rustencil_gpu::entry::{DENSE, MEDIAN, SEPARABLE, Table, VOLUME};
use rustencil_gpu::formula::Rank;
use rustencil_gpu::layout::{Axis, Divisor, ShortAxis};
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;
use std::any::Any;

/// A short window along one axis of a pass.
pub(super) struct Span {
    position: usize,
    weights: Vec<f64>,
}

impl Span {
    pub fn new(position: usize, size: i64, weights: Option<&[f64]>) -> Self {
        Self { position, weights: weights.map_or_else(|| vec![1.0; size as usize], <[f64]>::to_vec) }
    }
}

/// A pass, seen as images. Lists run over columns, rows and planes.
struct Planes<'a> {
    pass: &'a Pass,
    /// The columns, rows, planes and batch.
    axes: [ShortAxis; 4],
    single: bool,
    channels: u32,
    size: [u32; 3],
}

/// How a kernel cuts the images.
struct Cut {
    tile: [u32; 3],
    threads: u32,
    /// Cells of shared memory per column, and the number of columns.
    pitch: u32,
    staged_columns: u32,
    /// How far ahead it prefetches.
    ahead: u32,
}

impl<'a> Planes<'a> {
    /// `window` gives the position and size of the columns, rows and planes, where the window spans them.
    fn new(pass: &'a Pass, window: [Option<(usize, usize)>; 3]) -> Option<Self> {
        let unspanned = (0..2)
            .rev()
            .find(|&position| pass.channels(position).is_some() && window[1].is_some_and(|rows| rows.0 > position));
        let columns = window[0].map(|columns| columns.0).or(unspanned)?;
        let (channels, spanned) = (pass.channels(columns)?, window.map(|axis| axis.map(|axis| axis.0)));
        let mut rest = (columns + 1..pass.axes.len()).filter(|&position| !spanned.contains(&Some(position)));
        let positions = [Some(columns), Some(spanned[1]?), spanned[2].or_else(|| rest.next()), rest.next()];
        let axes = positions.map(|position| position.map_or(Axis::batch(1, 0, 0), |position| pass.axes[position]));
        let size = window.map(|axis| axis.map_or(1, |axis| axis.1 as i64));
        let short = |i: usize| ShortAxis::new(&axes[i], size.get(i).copied().unwrap_or(1));
        let single = size[2] == 1 && axes[2..].iter().all(|axis| axis.len == 1 && holds_all(axis));
        let fits = rest.next().is_none()
            && spanned[1..].iter().flatten().all(|&position| position > columns)
            && i32::try_from(axes[1].input_stride).is_ok()
            && axes[0].len * channels >= NARROWEST_PLANE
            && window.iter().flatten().all(|axis| axis.1 < 1 << 16)
            && pass.cval_cell.is_some()
            && !(pass.source.has_nodata || pass.source.cval_is_missing);
        let axes = [short(0)?, short(1)?, short(2)?, short(3)?];
        fits.then_some(Self { pass, axes, single, channels: channels as u32, size: size.map(|size| size as u32) })
    }

    /// The taps of a footprint run through planes, columns and rows.
    fn of_footprint(pass: &'a Pass, footprint: &Footprint) -> Option<Self> {
        let axis = |from_end: usize| {
            footprint.axes.iter().rev().nth(from_end).map(|&(axis, size)| (pass.position(axis), size))
        };
        Self::new(pass, [Some(axis(1)?), axis(0), axis(2)])
    }

    fn columns(&self) -> u32 {
        self.axes[0].len * self.channels
    }

    fn halo(&self) -> u32 {
        (self.size[0] - 1) * self.channels
    }

    /// Cells in a 16-byte vector of folds.
    fn lanes(&self) -> u32 {
        (16 / self.pass.formula.fold_bytes() as u32).max(1)
    }

    /// Equal tiles of at most `most` columns, in multiples of `unit`.
    fn tile_columns(&self, most: u32, unit: u32) -> Option<u32> {
        let most = Some(most / unit * unit).filter(|&most| most > 0)?;
        Some(self.columns().div_ceil(self.columns().div_ceil(most)).next_multiple_of(unit))
    }

    fn tiles(&self, tile: [u32; 3]) -> [u32; 3] {
        [self.columns().div_ceil(tile[0]), self.axes[1].len.div_ceil(tile[1]), self.axes[2].len.div_ceil(tile[2])]
    }

    fn blocks(&self, tile: [u32; 3]) -> i64 {
        self.tiles(tile).iter().fold(self.axes[3].len.into(), |blocks: i64, &tiles| blocks.saturating_mul(tiles.into()))
    }

    /// Sets how far a block walks along an axis: equal stretches of at most `most`, shorter if the GPU would idle.
    fn walk(&self, mut tile: [u32; 3], axis: usize, most: u32, unit: u32) -> [u32; 3] {
        tile[axis] = most;
        while tile[axis] > unit.max(2 * self.size[axis]) && self.blocks(tile) < ENOUGH_BLOCKS {
            tile[axis] /= 2;
        }
        tile[axis] = self.axes[axis].len.div_ceil(self.tiles(tile)[axis]).next_multiple_of(unit);
        tile
    }

    /// An odd number of vectors per column keeps neighbouring threads out of one another's banks.
    fn pitch(&self, rows: u32) -> u32 {
        (rows.div_ceil(self.lanes()) | 1) * self.lanes()
    }

    /// The tile of the dense and median kernels.
    fn staged(&self, limits: &Limits) -> Option<Cut> {
        let (columns, rows) = (self.tile_columns(DENSE_COLUMNS, WARP)?, DENSE_VECTORS as u32 * self.lanes());
        let threads = (columns + self.halo()).next_multiple_of(WARP).min(DENSE_THREADS);
        let row_bytes = u64::from(self.columns()) * u64::from(16 / self.lanes());
        let ahead = (u64::from(limits.cache_bytes / PREFETCH_CACHE_FRACTION) / row_bytes) as u32 / rows * rows;
        let taps: u64 = self.size.iter().map(|&size| u64::from(size)).product();
        let ahead =
            if taps <= DENSE_PREFETCH_TAPS && self.size[2] == 1 && ahead < self.axes[1].len { ahead } else { 0 };
        Some(Cut {
            tile: [columns, rows, 1],
            threads,
            pitch: self.pitch(rows + self.size[1] - 1),
            staged_columns: columns + self.halo(),
            ahead,
        })
    }

    fn weight_bits(&self, weight: f64) -> u64 {
        self.pass.formula.accumulator.bits((weight + 0.0).into()).get()
    }

    fn launch<A: Any + Send + Sync>(
        &self,
        table: &Table<A>,
        schedule: &str,
        cut: &Cut,
        limits: &Limits,
        args: impl FnOnce(PlaneArgs) -> (A, Slots),
    ) -> Option<Launch> {
        let kernel = table.find(&self.pass.tuned_name(schedule, true)?)?;
        let shared_bytes = cut.staged_columns as usize * cut.pitch as usize * self.pass.formula.fold_bytes();
        let grid = limits.tiled(self.blocks(cut.tile), cut.threads, shared_bytes)?;
        let ([columns, rows, planes, batch], mut tiles) = (self.axes, self.tiles(cut.tile));
        let planes_first = planes.output_stride.abs() < rows.output_stride.abs();
        if planes_first {
            tiles.swap(1, 2);
        }
        let (args, slots) = args(PlaneArgs {
            source: self.pass.source,
            sink: self.pass.sink,
            cval: self.pass.cval_cell?,
            columns,
            rows,
            planes,
            batch,
            channels: Divisor::new(self.channels),
            tile: cut.tile,
            tiles: tiles.map(Divisor::new),
            planes_first,
            single: self.single,
            ahead: cut.ahead,
            size: self.size,
            lead: (-columns.first).clamp(0, self.size[0] as i32 - 1) as u32 * self.channels,
            pitch: cut.pitch,
        });
        Some(Launch::new(kernel, grid, slots, args))
    }

    /// `weights` run through planes, columns and rows.
    fn dense(&self, program: &mut Program, weights: &[f64], limits: &Limits) -> Option<Launch> {
        let (cut, [columns, rows, _]) = (self.staged(limits)?, self.size.map(|size| size as usize));
        let (mut stretches, mut padded) = (Vec::new(), Vec::new());
        for (column, weights) in weights.chunks(rows).enumerate() {
            for (row, weights) in (0..).step_by(DENSE_TAPS).zip(weights.chunks(DENSE_TAPS)) {
                let offset = column % columns * self.channels as usize * cut.pitch as usize + row;
                let mask = (0..).zip(weights).map(|(tap, &weight)| u32::from(weight != 0.0) << tap).sum();
                stretches.push(Stretch { offset_bytes: (offset * self.pass.formula.fold_bytes()) as u32, mask });
                padded.extend((1..=DENSE_TAPS).map(|tap| weights.get(tap % DENSE_TAPS).copied().unwrap_or(0.0)));
            }
        }
        let stretches_per_plane =
            Some(stretches.len()).filter(|&count| count <= DENSE_STRETCHES)? as u32 / self.size[2];
        let stretches = std::array::from_fn(|i| stretches.get(i).copied().unwrap_or_default());
        self.launch(&DENSE, if self.size[2] > 1 { "dense3d" } else { "dense2d" }, &cut, limits, |plane| {
            let weights = program.constant(&self.pass.formula.accumulator.bytes_of(&padded));
            (DenseArgs { plane, stretches_per_plane, stretches }, Slots { weights, ..self.pass.slots })
        })
    }
}

pub(super) fn dense(program: &mut Program, pass: &Pass, footprint: &Footprint, limits: &Limits) -> Option<Launch> {
    Planes::of_footprint(pass, footprint)?.dense(program, &footprint.weights, limits)
}

/// A window down the columns that is too long for the separable kernel.
pub(super) fn column(program: &mut Program, pass: &Pass, down: &Span, limits: &Limits) -> Option<Launch> {
    Planes::new(pass, [None, Some((down.position, down.weights.len())), None])?.dense(program, &down.weights, limits)
}

pub(super) fn median(pass: &Pass, footprint: &Footprint, rank: Rank, limits: &Limits) -> Option<Launch> {
    let planes = Planes::of_footprint(pass, footprint)?;
    let [side, rows, depth] = planes.size;
    let cells = side * side;
    // Under `omit` a NaN would change the number of cells.
    let full = !(footprint.weights.contains(&0.0) || (pass.source.omit && pass.source.dtype.is_float()));
    let plain = full && (rows, depth) == (side, 1) && rank.places(cells) == [cells / 2; 2] && !rank.outliers;
    planes.launch(&MEDIAN, &format!("median{side}"), &planes.staged(limits).filter(|_| plain)?, limits, |plane| {
        (plane, pass.slots)
    })
}

pub(super) fn volume(pass: &Pass, footprint: &Footprint, limits: &Limits) -> Option<Launch> {
    let mut planes =
        Planes::of_footprint(pass, footprint).filter(|planes| planes.size.iter().all(|size| (2..=3).contains(size)))?;
    planes.size = [3; 3];
    let (columns, rows) = (planes.tile_columns(DENSE_COLUMNS, WARP)?, VOLUME_VECTORS as u32 * planes.lanes());
    let threads = (columns + planes.halo()).next_multiple_of(WARP);
    let tile = planes.walk([columns, rows, 0], 2, VOLUME_PLANES, 1);
    let cut = Cut { tile, threads, pitch: planes.pitch(rows + 2), staged_columns: 2 * threads, ahead: 0 };
    let mut weights = [0; 27];
    footprint
        .taps()
        .for_each(|([plane, column, row], weight)| weights[plane * 9 + column * 3 + row] = planes.weight_bits(weight));
    planes.launch(&VOLUME, "volume", &cut, limits, |plane| (VolumeArgs { plane, weights }, pass.slots))
}

/// A window down the columns, and then one along the rows if there is one.
pub(super) fn separable(pass: &Pass, down: &Span, across: Option<&Span>, limits: &Limits) -> Option<Launch> {
    let axis = |span: &Span| (span.position, span.weights.len());
    let planes = Planes::new(pass, [across.map(axis), Some(axis(down)), None])?;
    let (batch, longest) = (SEPARABLE_BATCH as u32, planes.size[0].max(planes.size[1]) as usize);
    [17, 33, SEPARABLE_TAPS].into_iter().filter(|&taps| taps >= longest).find_map(|taps| {
        let wide = separable_most_threads(pass.formula.fold_bytes());
        // A wide block also pays where it takes a whole row, which a narrow one would have to halve.
        let pays = 8 * planes.halo() > SEPARABLE_THREADS || planes.columns() + planes.halo() <= wide;
        let most = if pays { wide } else { SEPARABLE_THREADS };
        // Each thread takes a batch of one channel along a row. Under a wide halo there are threads for ragged ones.
        let unit = if planes.halo() >= batch * planes.channels { batch } else { batch * planes.channels };
        let columns = planes.tile_columns(most.checked_sub(planes.halo())?, unit)?;
        let threads = (columns + planes.halo()).next_multiple_of(WARP);
        let tile = planes.walk([columns, 0, 1], 1, SEPARABLE_ROWS, batch);
        let cut = Cut {
            tile,
            threads,
            pitch: batch + 1,
            staged_columns: if across.is_some() { 2 * threads + SEPARABLE_SLACK } else { 0 },
            ahead: 0,
        };
        let bits = |weights: &[f64], skip: usize| {
            std::array::from_fn(|tap| {
                tap.checked_sub(skip).and_then(|tap| weights.get(tap)).map_or(0, |&weight| planes.weight_bits(weight))
            })
        };
        let (both, across) = (across.is_some(), bits(across.map_or(&[], |span| &span.weights), 0));
        let down = bits(&down.weights, taps - down.weights.len());
        let full = |groups: &[u64]| {
            (0..)
                .zip(groups.chunks_exact(SEPARABLE_GROUP))
                .map(|(bit, group)| u32::from(!group.contains(&0)) << bit)
                .sum()
        };
        let full = [full(&down[..]), full(&across[1..])];
        planes.launch(&SEPARABLE, &format!("separable{taps}"), &cut, limits, |plane| {
            (SeparableArgs { plane, down, across, full, both }, pass.slots)
        })
    })
}
