//! Times one row, and checks what it computed.

use super::data::{Pool, WITH_GAPS, uniform};
use super::rows::{Row, Work};
use crate::cli::Failure;
use crate::reference::{ArithmeticReference, FilterReference, Grid, MagnitudeReference, Reference, index_of};
use crate::{Arithmetic, Device, Filter, Result, Scalar, View, ViewMut};
use rustencil_gpu::with_dtype;
use std::collections::HashMap;
use std::sync::Arc;

/// Samples, of which the median counts.
const SAMPLES: usize = 9;
/// A sample is as many runs as take about this long, so that the timer's own cost does not count.
const SAMPLE_MS: f64 = 4.0;
const SEEDED_CELLS: usize = 10_000;
/// Cells checked at each end of each axis.
const EDGE_CELLS: usize = 1100;
/// The reference would take minutes to sort so many larger windows, so it takes fewer in proportion.
const FULLY_CHECKED_WINDOW: usize = 4096;

pub struct Timing {
    pub ms: f64,
    pub copy_gb_per_s: f64,
    pub share_of_copy: f64,
}

pub fn measure(row: &Row, pool: &mut Pool) -> Result<Timing, Failure> {
    let (device, shape, cells) = (pool.device.clone(), &row.shape, row.storage.cells(&row.shape));
    let first = if row.gaps { WITH_GAPS } else { 0 };
    let buffers =
        pool.buffers(first..first + if matches!(row.work, Work::AddArray) { 2 } else { 1 }, cells, row.dtype)?;
    let inputs = buffers.iter().map(|buffer| row.storage.view(buffer, shape)).collect::<Result<Vec<_>>>()?;
    let target = device.zeros(&[cells], if let Work::Convert(dtype) = row.work { dtype } else { row.dtype })?;
    let output = row.storage.view(&target, shape)?;

    let (add, grid) = (Arithmetic::add(), |seed| row.storage.grid(first + seed, shape, row.dtype));
    let convert = Arithmetic::copy().dtype(output.dtype());
    let sum = |right| Box::new(ArithmeticReference { arithmetic: &add, left: grid(0), right });
    let (mut plan, reference): (_, Box<dyn Reference>) = match &row.work {
        Work::Filter(filter) => (filter.prepare(inputs[0], output)?, Box::new(FilterReference::new(filter, grid(0)))),
        &Work::GradientMagnitude(sigma) => {
            let plan = Filter::gradient_magnitude(sigma).prepare(inputs[0], output)?;
            (plan, Box::new(MagnitudeReference::new(sigma, &grid(0))))
        }
        Work::AddArray => (add.prepare(inputs[0], inputs[1], output)?, sum(Ok(grid(1)))),
        Work::AddScalar => (add.prepare(inputs[0], 2, output)?, sum(Err(2.into()))),
        Work::Convert(_) => {
            let reference = ArithmeticReference { arithmetic: &convert, left: grid(0), right: Err(0.into()) };
            (convert.prepare(inputs[0], 0, output)?, Box::new(reference))
        }
    };

    // The copy goes first, so a cell that the work fails to write holds a wrong value.
    let bytes = output.layout.bytes().min(inputs[0].layout.bytes());
    // SAFETY: both buffers hold at least that many bytes, and `target` is this function's alone.
    let copy_ms = median_ms(&device, || unsafe {
        device.engine().copy_within(buffers[0].view().address, target.view().address, bytes)
    })?;
    let ms = median_ms(&device, || plan.run(&inputs, ViewMut(output)))?;
    plan.finish()?;
    let sorted_cells = match &row.work {
        Work::Filter(filter) if filter.kind.is_rank() => filter.windows(shape)?.iter().map(|axis| axis.0).product(),
        _ => 1,
    };
    check(&row.name, &*reference, output, sorted_cells.div_ceil(FULLY_CHECKED_WINDOW))?;

    let arrays = inputs.iter().chain([&output]).map(|array| array.layout.bytes()).sum::<usize>() as f64 / bytes as f64;
    Ok(Timing { ms, copy_gb_per_s: 2.0 * bytes as f64 / copy_ms / 1e6, share_of_copy: copy_ms * arrays / 2.0 / ms })
}

fn median_ms(device: &Device, mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut sample = |runs: u32| {
        // An untimed run keeps a GPU busy while the timed ones are enqueued.
        if device.gpu().is_some() {
            run()?;
        }
        let time = device.engine().time(&mut || (0..runs).try_for_each(|_| run()))?;
        Ok(time.as_secs_f64() * 1e3 / f64::from(runs))
    };
    let runs = (SAMPLE_MS / sample(1)?).clamp(1.0, 100.0) as u32;
    let mut samples = (0..SAMPLES).map(|_| sample(runs)).collect::<Result<Vec<f64>>>()?;
    samples.sort_by(f64::total_cmp);
    Ok(samples[SAMPLES / 2])
}

/// Compares the corners, and one in so many of the seeded cells and those near the edges. Only those are downloaded.
pub fn check(name: &str, reference: &dyn Reference, output: View, one_in: usize) -> Result<(), Failure> {
    let (shape, len) = (output.shape(), output.layout.len());
    let seeded = |seed, i| (uniform(seed, i) * len as f64) as usize;
    let mut indices: Vec<Vec<usize>> = (0..SEEDED_CELLS).map(|i| index_of(seeded(11, i), shape)).collect();
    for (axis, i) in (0..shape.len()).flat_map(|axis| (0..2 * EDGE_CELLS).map(move |i| (axis, i))) {
        let (mut index, depth) =
            (index_of(seeded(12, i), shape), i / 2 % shape[axis].min(if shape.len() == 1 { len } else { 40 }));
        index[axis] = if i % 2 == 0 { depth } else { shape[axis] - 1 - depth };
        indices.push(index);
    }

    let mut cells = HashMap::new();
    let corner = |bits: usize| shape.iter().enumerate().map(|(axis, len)| (bits >> axis & 1) * (len - 1)).collect();
    // An odd step takes both ends of an axis.
    for index in indices.into_iter().step_by(one_in | 1).chain((0..1 << shape.len()).map(corner)) {
        let cell = index.iter().enumerate().try_fold(output, |view, (axis, &i)| view.slice(axis, i..i + 1))?;
        let position = index.iter().zip(shape).fold(0, |position, (i, len)| position * len + i);
        cells.insert(position, with_dtype!(output.dtype(), T => Scalar::from(cell.to_vec::<T>()?[0])));
    }
    let positions: Vec<usize> = cells.keys().copied().collect();
    let grid = Grid { shape: shape.into(), dtype: output.dtype(), cell: Arc::new(|position| cells[&position]) };
    reference.check(&grid, &positions).map_err(|wrong| Failure::Failed(format!("{name} is wrong: {wrong}")))
}
