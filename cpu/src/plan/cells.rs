//! Picks the kernel for element-wise work.

use super::{CellJob, Launch, Limits, Slot, Slots};
use crate::Result;
use rustencil_gpu::args::{CellArgs, CellAxis, RowArgs};
use rustencil_gpu::entry::{CELLS, ROWS};
use rustencil_gpu::formula::Operation;
use rustencil_gpu::layout::Divisor;
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::{ROW_THREADS, ROW_VECTORS, SHORTEST_LINE};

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

pub(super) fn launch(job: &CellJob, limits: &Limits) -> Result<Launch> {
    let second = if job.scalar.is_some() { Slot::None } else { Slot::Input(1) };
    let slots = Slots { input: Slot::Input(0), second, output: Slot::Output, weights: Slot::None };
    if let Some(launch) = tuned(job, slots, limits) {
        return Ok(launch);
    }
    let cells = job.axes.iter().map(|axis| axis.len as u64).product();
    let args = CellArgs {
        operation: job.operation,
        sources: job.sources,
        sink: job.sink,
        scalar: job.scalar.unwrap_or_default(),
        axes: std::array::from_fn(|axis| job.axes.get(axis).copied().unwrap_or_default()),
        rank: job.axes.len() as u32,
        cells,
    };
    Launch::required(&CELLS, &format!("cells_{}", job.sink.dtype), limits.general(cells), slots, args)
}

fn tuned(job: &CellJob, slots: Slots, limits: &Limits) -> Option<Launch> {
    let dtype = job.sink.dtype;
    let (columns, rows) = match job.axes[..] {
        [columns] => (columns, CellAxis { len: 1, strides: [0; 3] }),
        [columns, rows] => (columns, rows),
        _ => return None,
    };
    let plain = job.sources.iter().all(|source| source.dtype == dtype && !source.has_nodata);
    let exact_division = job.operation == Operation::Div && !dtype.is_float();
    if !plain || exact_division || columns.strides != [1; 3] || columns.len < SHORTEST_LINE {
        return None;
    }
    let per_thread = (ROW_VECTORS * 16 / dtype.bytes()) as u64;
    let threads = (columns.len as u64).div_ceil(per_thread).next_multiple_of(WARP.into()).min(ROW_THREADS.into());
    let tiles = (columns.len as u64).div_ceil(threads * per_thread) as i64;
    let grid = limits.tiled(tiles * rows.len, threads as u32, 0)?;
    let (operation, scalar) = (job.operation, job.scalar.unwrap_or_default());
    let args =
        RowArgs { operation, scalar, columns: columns.len, pitches: rows.strides, tiles: Divisor::new(tiles as u32) };
    Some(Launch::new(ROWS.find(&format!("rows_{dtype}"))?, grid, slots, args))
}
