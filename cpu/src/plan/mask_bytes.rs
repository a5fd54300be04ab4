//! Fits an extreme of a mask over a small footprint to the kernel that takes 16 bytes at a time.

use super::cuboids::{Cuboids, cells, dense_strides, position};
use super::{Fit, Launch, Limits, require};
use rustencil_gpu::args::{MASK_BYTES_TAPS, MASK_VECTOR, MaskBytesArgs, MaskTap, Settings};
use rustencil_gpu::entry::MASK_BYTES;
use rustencil_gpu::formula::Any;
use rustencil_gpu::layout::{Axis, Divisor};
use rustencil_gpu::tuning::{MASK_SHORTEST_ROW, MASK_THREADS, PREFETCH_CACHE_FRACTION};

pub(super) fn launch(cuboids: &Cuboids, limits: &Limits) -> Fit<Launch> {
    let (axes, size) = (cuboids.short.ok_or("an axis is too short or too long")?, cuboids.size());
    let (lens, taps) = (axes.map(|axis| axis.len), Vec::from_iter(cuboids.taps().take(MASK_BYTES_TAPS + 1)));
    require(taps.len() <= MASK_BYTES_TAPS, "the footprint has too many cells")?;
    require(cuboids.axes.len() == 3 && lens[0] >= MASK_SHORTEST_ROW, "the array is not one of long rows")?;
    // Indices, with the distances of the taps, then fit an `i32`.
    require(cells(lens) < 1 << 30 && (0..3).all(|axis| size[axis] <= lens[axis]), Limits::TOO_LARGE)?;
    let (strides, len) = (dense_strides(lens), cells(lens) as i32);
    let is_dense = |(axis, stride): (&Axis, u32)| {
        axis.len == axis.edge.held_len
            && (axis.len == 1 || [axis.input_stride, axis.output_stride] == [i64::from(stride); 2])
    };
    require(cuboids.axes.iter().zip(strides).all(is_dense), "the arrays have gaps, or differ in shape")?;
    let is_bytes = cuboids.source.dtype.bytes() == 1 && cuboids.sink.dtype.bytes() == 1 && !cuboids.sink.derived;
    require(is_bytes && !cuboids.sink.has_nodata, "the cells are not bytes")?;

    let corner: i32 = (0..3).map(|axis| axes[axis].first * strides[axis] as i32).sum();
    let tap = |&place: &[u32; 3]| MaskTap { place, distance: corner + position(place, strides) as i32 };
    let (vector, reach) = (MASK_VECTOR as i32, position(size.map(|size| size - 1), strides) as i32);
    let args = MaskBytesArgs {
        axes,
        lens: [lens[0], lens[1]].map(Divisor::new),
        cells: len as u32,
        inner: std::array::from_fn(|axis| {
            let (before, after) = (-axes[axis].first, axes[axis].first + size[axis] as i32 - 1);
            [before, lens[axis] as i32 - after.max(0) - if axis == 0 { vector - 1 } else { 0 }]
        }),
        loadable: [vector - corner.min(0), len - (corner + reach).max(0) - 2 * vector],
        constant: cuboids.source.cval.get::<i32>() as u32,
        ahead: (limits.cache_bytes / PREFETCH_CACHE_FRACTION) as i32,
        taps: std::array::from_fn(|number| taps.get(number).map(tap).unwrap_or_default()),
    };
    let blocks = (len as u32 + MASK_VECTOR).div_ceil(MASK_VECTOR * MASK_THREADS);
    let kernel = MASK_BYTES.of::<Any>().ok_or("this build has no kernels for masks")?;
    let (loads, input_reversed) = (Some(taps.len() as u32), Some(cuboids.source.reverse));
    let launch = Launch::new(kernel, limits.tiled(blocks.into(), MASK_THREADS, 0)?, cuboids.slots, args);
    Ok(launch.with(Settings { loads, input_reversed, ..Settings::default() }))
}
