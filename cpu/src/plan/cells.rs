//! Picks the kernel for element-wise work.

use super::{CellJob, Fit, Launch, Limits, Slot, Slots, require, source_for};
use crate::{DType, Result};
use rustencil_gpu::args::{CellArgs, CellAxis, RowArgs, Settings, TransposeArgs};
use rustencil_gpu::entry::{CELLS, Family, Kernel, ROWS, TRANSPOSE};
use rustencil_gpu::formula::{Operation, Sink};
use rustencil_gpu::layout::Divisor;
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;
use rustencil_gpu::with_dtype;

/// Orders axes by the output's strides, and joins those that continue one another in all three arrays.
pub(crate) fn merged(mut axes: Vec<CellAxis>) -> Vec<CellAxis> {
    axes.retain(|axis| axis.len != 1);
    axes.sort_by_key(|axis| axis.strides[2].abs());
    axes.dedup_by(|slow, fast| {
        let joins = slow.strides == fast.strides.map(|stride| stride * fast.len);
        fast.len *= if joins { slow.len } else { 1 };
        joins
    });
    if axes.is_empty() { vec![CellAxis { len: 1, strides: [1; 3] }] } else { axes }
}

/// A copy from one layout to another.
pub(super) fn copy(dtype: DType, axes: Vec<CellAxis>, input: Slot, output: Slot, limits: &Limits) -> Result<Launch> {
    let (sources, scalar) = ([source_for(dtype, None); 2], Some(Default::default()));
    let job = CellJob {
        operation: Operation::Copy,
        sources,
        sink: Sink::plain(dtype),
        scalar,
        axes: merged(axes),
        next: None,
    };
    launch(&job, Slots { input, output, ..Slots::default() }, limits)
}

/// Whether an operand has a faster axis than the output's fastest, which comes first.
pub(super) fn is_in_another_order(axes: &[CellAxis], operand: usize) -> bool {
    axes.iter().any(|axis| (1..axes[0].strides[operand].abs()).contains(&axis.strides[operand].abs()))
}

pub(super) fn launch(job: &CellJob, slots: Slots, limits: &Limits) -> Result<Launch> {
    let reason = match rows(job, slots, limits).or_else(|reason| transpose(job, slots, limits).ok_or(reason)) {
        Ok(launch) => return Ok(launch),
        Err(reason) => reason,
    };
    let cells = job.axes.iter().map(|axis| axis.len as u64).product();
    let args = CellArgs {
        operation: job.operation,
        sources: job.sources,
        sink: job.sink,
        scalar: job.scalar.unwrap_or_default(),
        axes: padded(&job.axes),
        rank: job.axes.len() as u32,
        cells,
    };
    Ok(Launch { slow: Some(reason), ..Launch::new(kernel(&CELLS, job.sink.dtype), limits.general(cells), slots, args) })
}

/// Whether a job gets the one kernel that takes a next operation.
pub(crate) fn takes_next_operation(job: &CellJob, limits: &Limits) -> bool {
    job.axes.iter().all(|axis| axis.len > 0) && rows(job, Slots::default(), limits).is_ok()
}

fn kernel<A>(family: &Family<A>, dtype: DType) -> Kernel<A> {
    with_dtype!(dtype, T => family.of::<T>()).expect("the family has every type")
}

fn padded<const N: usize>(axes: &[CellAxis]) -> [CellAxis; N] {
    std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or_default())
}

fn rows(job: &CellJob, slots: Slots, limits: &Limits) -> Fit<Launch> {
    let (dtype, [left, right], (&columns, rows)) =
        (job.sink.dtype, job.sources, job.axes.split_first().ok_or("it has no axes")?);
    require(!(0..2).any(|operand| is_in_another_order(&job.axes, operand)), "an operand is in another order")?;
    require(rows.is_empty() || columns.len >= SHORTEST_LINE, "the rows are too short to fill a block")?;
    require(job.has_tuned_operation(), "exact division of integers takes 128 bits")?;

    let second_bytes = if job.scalar.is_some() { 0 } else { right.dtype.bytes() };
    let lanes = 16 / dtype.bytes().max(left.dtype.bytes()).max(second_bytes);
    let per_thread = (ROW_VECTORS * lanes) as u64;
    let threads = (columns.len as u64).div_ceil(per_thread).next_multiple_of(WARP.into()).min(ROW_THREADS.into());
    let tiles = (columns.len as u64).div_ceil(threads * per_thread) as i64;
    let grid =
        limits.tiled(rows.iter().fold(tiles, |blocks, axis| blocks.saturating_mul(axis.len)), threads as u32, 0)?;
    let args = RowArgs {
        sources: job.sources,
        sink: job.sink,
        scalar: job.scalar.unwrap_or_default(),
        columns,
        rows: padded(rows),
        lens: std::array::from_fn(|axis| Divisor::new(rows.get(axis).map_or(1, |axis| axis.len as u32))),
        tiles: Divisor::new(tiles as u32),
        next: job.next.map_or(Default::default(), |next| [next.scalar.unwrap_or_default(), next.limit]),
    };
    let is_cheap_on_one_array = job.scalar.is_some()
        && job.next.is_none()
        && lanes < 16
        && !(left.has_nodata || job.sink.has_nodata)
        && !matches!(job.operation, Operation::Div | Operation::Sqrt | Operation::Hypot);
    let settings = Settings {
        input: Some(left.dtype),
        input_nodata: Some(left.has_nodata),
        input_bytes: Some(left.dtype.bytes() as u32),
        second: Some(right.dtype),
        second_nodata: Some(right.has_nodata),
        second_bytes: Some(second_bytes as u32),
        output_nodata: Some(job.sink.has_nodata),
        batch_axes: Some(rows.len() as u32),
        operation: Some(job.operation),
        next_operation: Some(job.next.map_or(Operation::Copy, |next| next.operation)),
        next_array: Some(job.next.is_some_and(|next| next.scalar.is_none())),
        next_is_left: Some(job.next.is_some_and(|next| next.is_left)),
        lanes: Some(lanes as u32),
        ..Settings::default().bounded(ROW_THREADS, row_blocks(is_cheap_on_one_array))
    };
    Ok(Launch::new(kernel(&ROWS, dtype), grid, slots, args).with(settings))
}

/// For a copy that changes no cell.
fn transpose(job: &CellJob, slots: Slots, limits: &Limits) -> Option<Launch> {
    let (bytes, source) = (job.sink.dtype.bytes(), job.sources[0]);
    let is_copy = job.operation == Operation::Copy && job.scalar.is_some();
    if !is_copy || source.dtype != job.sink.dtype || source.has_nodata || job.axes.len() < 2 {
        return None;
    }
    let cells = |axes: &[CellAxis]| axes.iter().map(|axis| axis.len as u64).product::<u64>();
    // The output's fastest axes make one group, up to a few tiles, but it leaves the other a warp of the input's fastest.
    let (mut stored, mut loaded) = (job.axes[..1].to_vec(), job.axes[1..].to_vec());
    loaded.sort_by_key(|axis| axis.strides[0].abs());
    for next in &job.axes[1..] {
        let place = loaded.iter().position(|axis| axis == next)?;
        if cells(&stored) >= u64::from(4 * TRANSPOSE_SIDE) || cells(&loaded[..place]) < WARP.into() {
            break;
        }
        stored.push(loaded.remove(place));
    }
    let lens = [cells(&loaded), cells(&stored)];
    let [slow, fast] = lens.map(|len| len.div_ceil(TRANSPOSE_SIDE.into()) as i64);
    let side = TRANSPOSE_SIDE as usize;
    let shared_bytes = 2 * side * size_of::<[i64; 2]>() + side * (side + 1) * bytes.max(4);
    let grid = limits.tiled(slow.saturating_mul(fast), TRANSPOSE_THREADS, shared_bytes).ok()?;
    let (axes, ranks) = ([padded(&loaded), padded(&stored)], [loaded.len() as u32, stored.len() as u32]);
    let unsigned = *DType::ALL.iter().find(|dtype| !dtype.is_signed() && dtype.bytes() == bytes)?;
    let args = TransposeArgs { axes, ranks, lens, tiles: Divisor::new(fast as u32) };
    let settings = Settings::default().bounded(TRANSPOSE_THREADS, TRANSPOSE_BLOCKS);
    Some(Launch::new(kernel(&TRANSPOSE, unsigned), grid, slots, args).with(settings))
}
