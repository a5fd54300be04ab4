//! The kernels of everything but sweeps: one for each schedule and fold.
//!
//! The cells' types and the window's sizes are [`Settings`], so they add no kernels here.

use super::{Entry, Family};
use crate::args::*;
use crate::formula::beside_rules::{Hold, MatchedLayers, PointSums};
use crate::formula::*;
#[cfg(any(shipped, all(feature = "emulator", not(target_arch = "nvptx64"))))]
use crate::{schedule::*, tuning::*};
use core::any::TypeId;
use core::marker::PhantomData;

/// The folds, by the words for them in the kernels' names.
macro_rules! folds {
    ($($name:ident $fold:ty,)*) => {$(
        #[allow(non_camel_case_types, reason = "it is part of a kernel's name")]
        type $name = $fold;
    )*};
}
folds! {
    sum_f32 Sum<f32>, sum_f64 Sum<f64>, sum_i32 Sum<i32>, sum_i64 Sum<i64>, sum_i128 Sum<i128>,
    counted_sum_f32 Counted<sum_f32>, counted_sum_f64 Counted<sum_f64>,
    counted_sum_i32 Counted<sum_i32>, counted_sum_i64 Counted<sum_i64>, counted_sum_i128 Counted<sum_i128>,
    max_f32 Max<f32>, max_f64 Max<f64>, max_i32 Max<i32>, max_i64 Max<i64>, max_i128 Max<i128>,
    counted_max_f64 Counted<max_f64>, counted_max_i128 Counted<max_i128>,
    normalised_f32 Normalised<f32>, normalised_f64 Normalised<f64>,
    counted_normalised_f32 Counted<normalised_f32>, counted_normalised_f64 Counted<normalised_f64>,
    raised_f32 Raised<f32>, raised_f64 Raised<f64>, spread_f64 Spread, any_u32 Any,
    summary_f64 Summary<f64>, summary_i128 Summary<i128>,
}

/// Each family is compiled in one of several parts, side by side. In each body, `F` stands for the fold and `BYTES` for its size.
macro_rules! families {
    ($($family:ident $prefix:literal in $part:literal: $args:ty, tuned = $tuned:literal, $body:expr, for $($fold:ident)*;)*) => {
        $(pub static $family: Family<$args> = Family(&[$({
            type F = $fold;
            #[allow(dead_code, reason = "some schedules are the same for every size")]
            const BYTES: usize = size_of::<F>();

            #[cfg(shipped = $part)]
            #[unsafe(export_name = concat!($prefix, "_", stringify!($fold)))]
            unsafe extern "ptx-kernel" fn kernel(buffers: Buffers, args: $args) {
                // SAFETY: the one function that launches kernels takes its arguments from a plan.
                unsafe { $body(&buffers, &args) }
            }

            let entry = Entry {
                name: concat!($prefix, "_", stringify!($fold)),
                tuned: $tuned,
                args_bytes: size_of::<$args>(),
                args_alignment: align_of::<$args>(),
                ptx: None,
                emulate: cfg_select! {
                    all(feature = "emulator", not(target_arch = "nvptx64")) => {
                        // SAFETY: a `Kernel` ties the entry to its argument type.
                        Some(|buffers, args| unsafe { $body(buffers, &*args.cast::<$args>()) })
                    }
                    _ => { None }
                },
            };
            (TypeId::of::<F>(), entry)
        }),*], PhantomData);)*

        pub(super) fn all() -> impl Iterator<Item = &'static Entry> {
            [$($family.0),*].into_iter().flatten().map(|kernel| &kernel.1)
        }
    };
}

families! {
    STRIP_DIRECT "strip_direct" in "lines": StripArgs, tuned = true, strip_direct::run::<F, { stretch_cells(BYTES) }>,
        for sum_f32 sum_f64 sum_i32 sum_i64 sum_i128 max_f32 max_f64 max_i32 max_i64 max_i128 spread_f64
            counted_sum_f32 counted_sum_f64 counted_sum_i32 counted_sum_i64 counted_sum_i128
            counted_max_f64 counted_max_i128
            normalised_f32 normalised_f64 counted_normalised_f32 counted_normalised_f64;
    STRIP_SCAN "strip_scan" in "lines": StripArgs, tuned = true, strip_scan::run::<F>,
        for sum_f32 sum_f64 sum_i32 sum_i64 sum_i128 max_f32 max_f64 max_i32 max_i64 max_i128 spread_f64
            counted_sum_f32 counted_sum_f64 counted_sum_i32 counted_sum_i64 counted_sum_i128
            counted_max_f64 counted_max_i128;
    LINE_DIRECT "line_direct" in "lines": LineArgs, tuned = true, line_direct::run::<F>,
        for sum_f32 sum_f64 sum_i32 sum_i64 sum_i128 max_f32 max_f64 max_i32 max_i64 max_i128 spread_f64
            counted_sum_f32 counted_sum_f64 counted_sum_i32 counted_sum_i64 counted_sum_i128
            counted_max_f64 counted_max_i128 normalised_f32 normalised_f64;
    LINE_SCAN "line_scan" in "lines": LineArgs, tuned = true,
        line_scan::run::<F, { scan_lanes(BYTES) }, { CHUNK.div_ceil(scan_lanes(BYTES)) }>,
        for sum_f32 sum_f64 sum_i32 sum_i64 sum_i128 max_f32 max_f64 max_i32 max_i64 max_i128 spread_f64
            counted_sum_f32 counted_sum_f64 counted_sum_i32 counted_sum_i64 counted_sum_i128
            counted_max_f64 counted_max_i128;
    SEPARABLE "separable" in "images": SeparableArgs, tuned = true,
        plane_separable::run::<F, { stretch_cells(BYTES) }, { stretch_cells(BYTES) + separable_taps(BYTES) - 1 }>,
        for sum_f32 sum_f64 sum_i32 sum_i64 sum_i128 max_f32 max_f64 max_i32 max_i64 max_i128 spread_f64
            counted_sum_f32 counted_sum_f64 counted_sum_i32 counted_sum_i64 normalised_f32 normalised_f64;
    DENSE "dense" in "images": DenseArgs, tuned = true, plane_dense::run::<F, { 16 / BYTES }, { DENSE_VECTORS * 16 / BYTES }>,
        for sum_f32 sum_f64 sum_i32 sum_i64 max_f32 max_f64 max_i32 max_i64
            counted_sum_f32 counted_sum_f64 counted_sum_i32 raised_f32 raised_f64;
    VOLUME "volume" in "images": VolumeArgs, tuned = true,
        volume::run::<F, { 16 / BYTES }, { VOLUME_VECTORS * 16 / BYTES }, { VOLUME_VECTORS * 16 / BYTES + VOLUME_SIDE - 1 }>,
        for sum_f32 sum_f64 counted_sum_f32 max_f32 max_f64 max_i32 max_i64;
    MEDIAN3 "median3" in "ranks": MedianArgs, tuned = true,
        plane_median::run::<<F as Fold>::Number, 3, { 64 / BYTES }, { 16 / BYTES }, { DENSE_VECTORS * 16 / BYTES }>,
        for max_f32 max_f64 max_i32 max_i64;
    MEDIAN5 "median5" in "ranks": MedianArgs, tuned = true,
        plane_median::run::<<F as Fold>::Number, 5, { 64 / BYTES }, { 16 / BYTES }, { DENSE_VECTORS * 16 / BYTES }>,
        for max_f32 max_f64 max_i32 max_i64;
    MEDIAN7 "median7" in "ranks": MedianArgs, tuned = true, plane_median::run::<<F as Fold>::Number, 7, 8, 4, { DENSE_VECTORS * 4 }>,
        for max_f32 max_i32;
    NETWORK "network" in "ranks": NetworkArgs, tuned = true, rank_network::run::<<F as Fold>::Number>,
        for max_f32 max_f64 max_i32 max_i64;
    SORT "sort" in "ranks": SortArgs, tuned = true, rank_sort::run::<<F as Fold>::Number, SORT_ITEMS>,
        for max_f32 max_f64 max_i32 max_i64 max_i128;
    LONG_SORT "long_sort" in "ranks": SortArgs, tuned = false, rank_sort::run::<<F as Fold>::Number, LONG_SORT_ITEMS>,
        for max_f32 max_f64 max_i32 max_i64 max_i128;
    SELECT "select" in "ranks": SelectArgs, tuned = true, rank_select::run::<<F as Fold>::Number>,
        for max_f32 max_f64 max_i32 max_i64 max_i128;
    WAVELET_KEYS "wavelet_keys" in "ranks": WaveletArgs, tuned = true, wavelet::keys::<<F as Fold>::Number>,
        for max_f32 max_f64 max_i32 max_i64 max_i128;
    WAVELET_COUNT "wavelet_count" in "ranks": LevelArgs, tuned = true, wavelet::count::<<F as Fold>::Number>,
        for max_i32 max_i64 max_i128;
    WAVELET_SPLIT "wavelet_split" in "ranks": LevelArgs, tuned = true, wavelet::split::<<F as Fold>::Number>,
        for max_i32 max_i64 max_i128;
    WAVELET_SELECT "wavelet_select" in "ranks": WaveletArgs, tuned = true, wavelet::select::<<F as Fold>::Number>,
        for max_f32 max_f64 max_i32 max_i64 max_i128;
    RUNS "runs" in "ranks": RunsArgs, tuned = true,
        runs::run::<F, { run_outputs(BYTES) }, { 2 * run_outputs(BYTES) }, { run_outputs(BYTES) / 2 }>,
        for max_f32 max_f64 max_i32 max_i64 max_i128 any_u32;
    PACK "pack" in "ranks": MaskArgs, tuned = true, mask::pack, for any_u32;
    UNPACK "unpack" in "ranks": MaskArgs, tuned = true, mask::unpack, for any_u32;
    MASK_BYTES "mask_bytes" in "ranks": MaskBytesArgs, tuned = true, mask_bytes::run, for any_u32;
    TAPS "taps" in "images": TapsArgs, tuned = false, taps::fold::<F>,
        for sum_f32 sum_f64 sum_i32 sum_i64 sum_i128 max_f32 max_f64 max_i32 max_i64 max_i128 spread_f64
            counted_sum_f32 counted_sum_f64 counted_sum_i32 counted_sum_i64 counted_sum_i128
            counted_max_f64 counted_max_i128 raised_f32 raised_f64;
    RANK "rank" in "ranks": TapsArgs, tuned = false, taps::rank::<<F as Fold>::Number>, for max_f32 max_f64 max_i32 max_i64 max_i128;
    REDUCE "reduce" in "lines": ReduceArgs, tuned = false, reduce::run::<F>, for summary_f64 summary_i128;
    ROWS "rows" in "lines": RowArgs, tuned = true, rows::run::<F, { 16 / BYTES }>, for u8 i8 u16 i16 u32 i32 u64 i64 f32 f64;
    CELLS "cells" in "lines": CellArgs, tuned = false, cells::run::<F>, for u8 i8 u16 i16 u32 i32 u64 i64 f32 f64;
    TRANSPOSE "transpose" in "lines": TransposeArgs, tuned = true, transpose::run::<F>, for u8 u16 u32 u64;
    HOLD "hold" in "sweeps": SweepArgs<Hold>, tuned = true, crate::schedule::beside_rules::run::<F, Hold>, for f32 f64;
    LAYERS "layers" in "sweeps": SweepArgs<MatchedLayers>, tuned = true,
        crate::schedule::beside_rules::run::<F, MatchedLayers>, for f32 f64;
    POINTS "points" in "sweeps": SweepArgs<PointSums>, tuned = true,
        crate::schedule::beside_rules::run::<F, PointSums>, for f32 f64;
    MULTIGRID "multigrid" in "sweeps": MultigridArgs, tuned = true, crate::schedule::multigrid::run, for f64;
}
