//! Fits a window that is visited cell by cell to the image kernels, if its rows are contiguous.

use super::images::{ColumnStrips, ImageTiles, Planes};
use super::pass::Pass;
use super::{Accumulator, Fit, FoldKind, Footprint, Launch, Limits, Program, Slots, require};
use crate::DType;
use rustencil_gpu::args::*;
use rustencil_gpu::entry::{DENSE, MEDIAN3, MEDIAN5, MEDIAN7, VOLUME};
use rustencil_gpu::formula::Rank;
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;

pub(super) fn dense(program: &mut Program, pass: &Pass, footprint: &Footprint, limits: &Limits) -> Fit<Launch> {
    let (planes, formula) = (Planes::of_footprint(pass, footprint)?, pass.formula);
    let (kernel, tiles) = (formula.kernel(&DENSE)?, planes.staged(limits)?);
    let [columns, rows, depth] = planes.size.map(|size| size as usize);
    let count = columns * rows.div_ceil(DENSE_TAPS) * depth;
    require(count <= DENSE_STRETCHES, "the window has more cells than the dense kernel takes")?;
    let (mut stretches, mut padded) = (Vec::new(), Vec::new());
    for (column, weights) in footprint.weights.chunks(rows).enumerate() {
        for (row, weights) in (0..).step_by(DENSE_TAPS).zip(weights.chunks(DENSE_TAPS)) {
            let factors = &footprint.factors()[column * rows + row..][..weights.len()];
            let offset = column % columns * planes.channels as usize * tiles.pitch as usize + row;
            let offset = u16::try_from(offset / planes.lanes() as usize).map_err(|_| Limits::TOO_LARGE)?;
            let mask = (0..16).zip(weights).map(|(tap, &weight)| u16::from(weight != 0.0) << tap).sum();
            stretches.push(Stretch { mask, offset });
            padded.extend((1..=DENSE_TAPS).map(|tap| factors.get(tap % DENSE_TAPS).copied().unwrap_or(0.0)));
        }
    }
    let is_shared = stretches.iter().all(|stretch| stretch.mask == stretches[0].mask);
    let plain_f32 = (formula.fold, formula.accumulator, formula.counted) == (FoldKind::Sum, Accumulator::F32, false);
    let is_plain_image = tiles.ahead > 0 && planes.channels == 1 && pass.source.dtype == DType::F32;
    let blocks = dense_blocks(plain_f32, is_shared, is_plain_image, planes.size);
    let settings = Settings {
        mask: Some(if is_shared { stretches[0].mask.into() } else { 0 }),
        planes: Some(planes.size[2].min(2)),
        ..planes.staged_settings().bounded(DENSE_THREADS, blocks)
    };
    let (plane, grid) = planes.args(&tiles, limits)?;
    let stretches = std::array::from_fn(|i| stretches.get(i).copied().unwrap_or_default());
    let slots = Slots { weights: program.constant(&formula.accumulator.bytes_of(&padded)), ..pass.slots };
    let args = DenseArgs { plane, stretches_per_plane: (count / depth) as u32, stretches };
    Ok(Launch::new(kernel, grid, slots, args).with(settings))
}

/// Square medians of 3, 5 and 7 cells a side, if their keys have a kernel.
pub(super) fn median(pass: &Pass, footprint: &Footprint, rank: Rank, limits: &Limits) -> Option<Launch> {
    let family = match footprint.axes[..] {
        [(_, 3), (_, 3)] => &MEDIAN3,
        [(_, 5), (_, 5)] => &MEDIAN5,
        [(_, 7), (_, 7)] => &MEDIAN7,
        _ => return None,
    };
    let cells = footprint.weights.len() as u32;
    if footprint.weights.contains(&0.0)
        || rank.places(cells) != [cells / 2; 2]
        || (pass.lacks && !rank.median && rank.percentile != 50.0)
    {
        return None;
    }
    // The kernel compares a median with its window's middle cell.
    if rank.outliers && footprint.centre != [footprint.axes[0].1 / 2; 2] {
        return None;
    }
    let (kernel, planes) = (pass.formula.kernel(family).ok()?, Planes::of_footprint(pass, footprint).ok()?);
    let (plane, grid) = planes.args(&planes.staged(limits).ok()?, limits).ok()?;
    let args = MedianArgs { plane, rank, most_absent: cells - pass.least_cells() };
    let blocks = median_blocks(footprint.axes[0].1 * pass.formula.fold_bytes(), !pass.lacks && !rank.outliers);
    let settings = Settings {
        lacks: Some(pass.lacks),
        outliers: Some(rank.outliers),
        two_places: Some(rank.median),
        ..planes.staged_settings()
    };
    Some(Launch::new(kernel, grid, pass.slots, args).with(settings.bounded(DENSE_THREADS, blocks)))
}

pub(super) fn volume(pass: &Pass, footprint: &Footprint, limits: &Limits) -> Fit<Launch> {
    let (kernel, planes) = (pass.formula.kernel(&VOLUME)?, Planes::of_footprint(pass, footprint)?);
    let [_, height, depth] = planes.size;
    require(
        depth > 1 && planes.size.iter().all(|&size| size as usize <= VOLUME_SIDE),
        "the window is no small volume",
    )?;
    // Cells that are narrower than their folds take less time to move than to add.
    let (is_small, fold_bytes) = (depth.max(height) <= 3, pass.formula.fold_bytes());
    let (choices, walk) = match (is_small, pass.source.dtype.bytes() < fold_bytes) {
        (true, false) => (VOLUME_BOUNDS[0], VOLUME_PLANES),
        (true, true) if fold_bytes == 4 => (VOLUME_BOUNDS[1], VOLUME_BUSY_PLANES),
        _ => (VOLUME_BOUNDS[2], VOLUME_BUSY_PLANES),
    };
    let strips = choices.iter().filter_map(|&(most, blocks)| {
        let unit = if most > DENSE_COLUMNS { WARP } else { 1 };
        Some((planes.strips(DENSE_COLUMNS.min(most - planes.halo()), unit)?, most, blocks))
    });
    let least_idle = strips.min_by_key(|(strips, ..)| u64::from(strips.count) * u64::from(strips.threads));
    let (ColumnStrips { columns, threads, .. }, most, blocks) = least_idle.ok_or(Limits::TOO_LARGE)?;
    let rows = VOLUME_VECTORS as u32 * planes.lanes();
    let tile = planes.walk([columns, rows, 0], 2, walk, 1);
    let pitch = planes.pitch(rows + height - 1);
    let shared_bytes = 2 * threads * pitch * fold_bytes as u32;
    let mut weights = [[[0; VOLUME_SIDE]; VOLUME_SIDE]; VOLUME_SIDE];
    for ([plane, column, row], weight) in footprint.taps() {
        weights[column][VOLUME_SIDE - depth as usize + plane][row] = planes.weight_bits(weight);
    }
    let taps = footprint.taps().filter(|tap| planes.size == [3; 3] && planes.weight_bits(tap.1) != 0);
    let mask: u32 = taps.map(|(place, _)| 1 << VolumeArgs::bit(place.map(|index| index as u32))).sum();
    let mask = if mask.count_ones() <= VOLUME_FIXED_TAPS { mask } else { 0 };
    let sparse = Some(mask == 0 && footprint.weights.contains(&0.0));
    let settings = Settings { rows: Some(height), planes: Some(depth), mask: Some(mask), sparse, ..planes.settings() };
    let (plane, grid) =
        planes.args(&ImageTiles { tile, threads, pitch, shared_bytes: shared_bytes.into(), ahead: 0 }, limits)?;
    let settings = settings.bounded(most, blocks);
    Ok(Launch::new(kernel, grid, pass.slots, VolumeArgs { plane, weights }).with(settings))
}
