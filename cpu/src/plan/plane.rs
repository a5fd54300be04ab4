//! Fits a pass to the tuned image kernels, if its rows are contiguous and no cell is ever left out.

use super::images::{Cut, Planes};
use super::pass::Pass;
use super::{Footprint, Launch, Limits, Program, Slots};
use rustencil_gpu::args::{DENSE_STRETCHES, DenseArgs, SEPARABLE_TAPS, SeparableArgs, Stretch, VolumeArgs};
use rustencil_gpu::entry::{DENSE, MEDIAN, SEPARABLE, VOLUME};
use rustencil_gpu::formula::Rank;
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;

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

impl Planes<'_> {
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
