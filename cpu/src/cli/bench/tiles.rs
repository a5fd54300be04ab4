//! Times host arrays that stream through the device in tiles, beside a copy there and one back at the same time.

use super::data::{self, Storage};
use super::measure::{Timing, check};
use crate::array::Rows;
use crate::cli::Failure;
use crate::reference::FilterReference;
use crate::{Array, DType, Device, Filter, Result, Tiles, ViewMut};
use std::time::Instant;

/// 16 GiB of f32, under a limit of an eighth of that.
const CELLS: usize = 1 << 32;
const ARRAY_TO_LIMIT: usize = 8;
/// Samples after a first run that loads the kernels, of which the median counts.
const SAMPLES: usize = 3;

pub struct Row {
    pub name: &'static str,
    pub shape: Vec<usize>,
    filter: Filter,
    is_pinned: bool,
    pub target: Option<f64>,
}

pub fn all(shrink: usize) -> Vec<Row> {
    let side = CELLS.isqrt() / shrink;
    let edge = ((side * side) as f64).cbrt() as usize;
    let pinned =
        |name, shape: &[usize], filter| Row { name, shape: shape.into(), filter, is_pinned: true, target: Some(0.8) };
    vec![
        pinned("tiles/mean-r3", &[side * side], Filter::mean(7)),
        pinned("tiles/gaussian-s2", &[side; 2], Filter::gaussian(2.0)),
        pinned("tiles/mean-3x3x3", &[edge; 3], Filter::mean(3)),
        Row { is_pinned: false, target: None, ..pinned("tiles/pageable", &[side; 2], Filter::gaussian(2.0)) },
    ]
}

/// The host's memory for a pinned input and output, and for a pageable pair.
pub fn host_bytes(shrink: usize) -> u64 {
    (4 * size_of::<f32>() * (CELLS.isqrt() / shrink).pow(2)) as u64
}

/// A seeded input and an output, both flat, that serve all the rows.
pub struct Arrays {
    device: Device,
    pinned: [Array; 2],
    limit_bytes: usize,
}

fn seeded([mut input, output]: [Array; 2]) -> Result<[Array; 2]> {
    data::fill::<f32>(0, input.as_mut_slice()?);
    Ok([input, output])
}

fn median_ms(mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    let sample = |_| {
        let start = Instant::now();
        run().map(|()| start.elapsed().as_secs_f64() * 1e3)
    };
    let mut samples = (0..=SAMPLES).map(sample).collect::<Result<Vec<f64>>>()?.split_off(1);
    samples.sort_by(f64::total_cmp);
    Ok(samples[SAMPLES / 2])
}

impl Arrays {
    pub fn new(device: &Device, shrink: usize) -> Result<Self> {
        let cells = (CELLS.isqrt() / shrink).pow(2);
        let pinned = seeded([device.pinned(&[cells], DType::F32)?, device.pinned(&[cells], DType::F32)?])?;
        Ok(Self { device: device.clone(), pinned, limit_bytes: cells * size_of::<f32>() / ARRAY_TO_LIMIT })
    }

    /// Uploads so many cells of the input while it downloads as many zeros to the output.
    fn copy_ms(&mut self, cells: usize) -> Result<f64> {
        let piece = self.limit_bytes / 2 / size_of::<f32>();
        let buffer = || self.device.sibling()?.zeros(&[piece], DType::F32);
        let (mut up, down, [input, output]) = (buffer()?, buffer()?, &mut self.pinned);
        let (input, output) = (&input.as_slice::<f32>()?[..cells], &mut output.as_mut_slice::<f32>()?[..cells]);
        median_ms(|| {
            let mut upload =
                || input.chunks(piece).try_for_each(|cells| up.view_mut().slice(0, 0..cells.len())?.write(cells));
            std::thread::scope(|scope| {
                let uploading = scope.spawn(&mut upload);
                let downloaded = output.chunks_mut(piece).try_for_each(|cells| {
                    let rows = Rows::flat(size_of_val(cells));
                    // SAFETY: the buffer is at least as large as the cells, which are borrowed alone.
                    unsafe { down.device().engine().download(down.view().address, rows, cells.as_mut_ptr().cast()) }
                });
                downloaded.and(uploading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        })
    }

    pub fn measure(&mut self, row: &Row) -> Result<Timing, Failure> {
        let cells = row.shape.iter().product();
        let copy_ms = self.copy_ms(cells)?;
        let zeros = || Device::cpu().zeros(&[cells], DType::F32);
        let pageable = (!row.is_pinned).then(|| seeded([zeros()?, zeros()?])).transpose()?;
        let [input, output] = pageable.as_ref().unwrap_or(&self.pinned);
        let (input, output) = (Storage::Dense.view(input, &row.shape)?, Storage::Dense.view(output, &row.shape)?);

        let tiles = Tiles::new(&self.device).memory_limit(self.limit_bytes as u64);
        let ms = median_ms(|| tiles.apply_into(std::slice::from_ref(&row.filter), input, ViewMut(output)).map(drop))?;
        let reference = FilterReference::new(&row.filter, Storage::Dense.grid(0, &row.shape, DType::F32));
        check(row.name, &reference, output, 1)?;
        let copy_gb_per_s = (2 * cells * size_of::<f32>()) as f64 / copy_ms / 1e6;
        Ok(Timing { ms, copy_gb_per_s, share_of_copy: copy_ms / ms })
    }
}
