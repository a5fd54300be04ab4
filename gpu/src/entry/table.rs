//! Every kernel. The plan finds one by its name, which reads `schedule_fold_accumulator_input_output`; a general
//! kernel's name stops at the accumulator. Adding a line is all it takes for the plan to use a tuned kernel.

use crate::Vector;
use crate::args::*;
#[cfg(any(shipped, all(feature = "emulator", not(target_arch = "nvptx64"))))]
use crate::{formula::*, schedule::*};

super::kernels! {
    AXIS: AxisArgs, tuned = false {
        axis_direct_sum_f32 = axis::direct::<Sum<f32>>;
        axis_direct_sum_f64 = axis::direct::<Sum<f64>>;
        axis_direct_sum_i32 = axis::direct::<Sum<i32>>;
        axis_direct_sum_i64 = axis::direct::<Sum<i64>>;
        axis_direct_sum_i128 = axis::direct::<Sum<i128>>;
        axis_direct_counted_sum_f32 = axis::direct::<Counted<Sum<f32>>>;
        axis_direct_counted_sum_f64 = axis::direct::<Counted<Sum<f64>>>;
        axis_direct_counted_sum_i64 = axis::direct::<Counted<Sum<i64>>>;
        axis_direct_counted_sum_i128 = axis::direct::<Counted<Sum<i128>>>;
        axis_scan_sum_f32 = axis::scan::<Sum<f32>>;
        axis_scan_sum_f64 = axis::scan::<Sum<f64>>;
        axis_scan_sum_i32 = axis::scan::<Sum<i32>>;
        axis_scan_sum_i64 = axis::scan::<Sum<i64>>;
        axis_scan_sum_i128 = axis::scan::<Sum<i128>>;
        axis_scan_counted_sum_f32 = axis::scan::<Counted<Sum<f32>>>;
        axis_scan_counted_sum_f64 = axis::scan::<Counted<Sum<f64>>>;
        axis_scan_counted_sum_i64 = axis::scan::<Counted<Sum<i64>>>;
        axis_scan_counted_sum_i128 = axis::scan::<Counted<Sum<i128>>>;
        axis_direct_max_f32 = axis::direct::<Max<f32>>;
        axis_direct_max_f64 = axis::direct::<Max<f64>>;
        axis_direct_max_i32 = axis::direct::<Max<i32>>;
        axis_direct_max_i64 = axis::direct::<Max<i64>>;
        axis_direct_max_i128 = axis::direct::<Max<i128>>;
        axis_direct_counted_max_f64 = axis::direct::<Counted<Max<f64>>>;
        axis_direct_counted_max_i128 = axis::direct::<Counted<Max<i128>>>;
        axis_direct_counted_spread_f64 = axis::direct::<Counted<Spread>>;
        axis_scan_max_f32 = axis::scan::<Max<f32>>;
        axis_scan_max_f64 = axis::scan::<Max<f64>>;
        axis_scan_max_i32 = axis::scan::<Max<i32>>;
        axis_scan_max_i64 = axis::scan::<Max<i64>>;
        axis_scan_max_i128 = axis::scan::<Max<i128>>;
        axis_scan_counted_max_f64 = axis::scan::<Counted<Max<f64>>>;
        axis_scan_counted_max_i128 = axis::scan::<Counted<Max<i128>>>;
        axis_scan_counted_spread_f64 = axis::scan::<Counted<Spread>>;
        axis_direct_counted_normalised_f32 = axis::direct::<Counted<Normalised<f32>>>;
        axis_direct_counted_normalised_f64 = axis::direct::<Counted<Normalised<f64>>>;
        axis_direct_summary_f64 = axis::direct::<Summary<f64>>;
        axis_direct_summary_i128 = axis::direct::<Summary<i128>>;
    }
    LINE: LineArgs, tuned = true {
        line_direct_sum_f32_f32_f32 = line_direct::run::<f32, Sum<f32>, Sum<f32>, f32, 4>;
        line_direct_sum_f64_f64_f64 = line_direct::run::<f64, Sum<f64>, Sum<f64>, f64, 2>;
        line_direct_counted_sum_f32_f32_f32 = line_direct::run::<f32, Counted<Sum<f32>>, Counted<Sum<f32>>, f32, 4>;
        line_direct_counted_sum_f64_f64_f64 = line_direct::run::<f64, Counted<Sum<f64>>, Counted<Sum<f64>>, f64, 2>;
        line_direct_sum_i32_u8_u8 = line_direct::run::<u8, Sum<i32>, Sum<i32>, u8, 4>;
        line_direct_sum_i32_u8_u64 = line_direct::run::<u8, Sum<i32>, Sum<i32>, u64, 4>;
        line_direct_sum_i32_u16_u16 = line_direct::run::<u16, Sum<i32>, Sum<i32>, u16, 4>;
        line_direct_sum_i32_u16_u64 = line_direct::run::<u16, Sum<i32>, Sum<i32>, u64, 4>;
        line_direct_sum_i64_u32_u32 = line_direct::run::<u32, Sum<u32>, Sum<i64>, u32, 4>;
        line_direct_sum_i64_u32_u64 = line_direct::run::<u32, Sum<u32>, Sum<i64>, u64, 4>;
        line_direct_sum_i64_i32_i32 = line_direct::run::<i32, Sum<i32>, Sum<i64>, i32, 4>;
        line_direct_sum_i64_i32_i64 = line_direct::run::<i32, Sum<i32>, Sum<i64>, i64, 4>;
        line_direct_sum_f32_u8_u8 = line_direct::run::<u8, Sum<f32>, Sum<f32>, u8, 4>;
        line_direct_sum_f32_u8_f32 = line_direct::run::<u8, Sum<f32>, Sum<f32>, f32, 4>;
        line_direct_sum_f32_u16_u16 = line_direct::run::<u16, Sum<f32>, Sum<f32>, u16, 4>;
        line_direct_sum_f32_u16_f32 = line_direct::run::<u16, Sum<f32>, Sum<f32>, f32, 4>;
        line_direct_sum_f64_u32_u32 = line_direct::run::<u32, Sum<f64>, Sum<f64>, u32, 4>;
        line_direct_sum_f64_i32_i32 = line_direct::run::<i32, Sum<f64>, Sum<f64>, i32, 4>;
        line_scan_sum_f32_f32_f32 = line_scan::scan::<f32, Sum<f32>, f32, 4>;
        line_scan_sum_f64_f64_f64 = line_scan::scan::<f64, Sum<f64>, f64, 2>;
        line_scan_counted_sum_f32_f32_f32 = line_scan::scan::<f32, Counted<Sum<f32>>, f32, 4>;
        line_scan_counted_sum_f64_f64_f64 = line_scan::scan::<f64, Counted<Sum<f64>>, f64, 2>;
        line_scan_sum_i32_u8_u8 = line_scan::scan::<u8, Sum<i32>, u8, 4>;
        line_scan_sum_i32_u8_u64 = line_scan::scan::<u8, Sum<i32>, u64, 4>;
        line_scan_sum_i32_u16_u16 = line_scan::scan::<u16, Sum<i32>, u16, 4>;
        line_scan_sum_i32_u16_u64 = line_scan::scan::<u16, Sum<i32>, u64, 4>;
        line_scan_sum_i64_u32_u32 = line_scan::scan::<u32, Sum<i64>, u32, 4>;
        line_scan_sum_i64_u32_u64 = line_scan::scan::<u32, Sum<i64>, u64, 4>;
        line_scan_sum_i64_i32_i32 = line_scan::scan::<i32, Sum<i64>, i32, 4>;
        line_scan_sum_i64_i32_i64 = line_scan::scan::<i32, Sum<i64>, i64, 4>;
        line_totals_sum_f32_f32 = line_scan::totals::<f32, Sum<f32>, 4>;
        line_totals_sum_f64_f64 = line_scan::totals::<f64, Sum<f64>, 2>;
        line_totals_counted_sum_f32_f32 = line_scan::totals::<f32, Counted<Sum<f32>>, 4>;
        line_totals_counted_sum_f64_f64 = line_scan::totals::<f64, Counted<Sum<f64>>, 2>;
        line_totals_sum_i32_u8 = line_scan::totals::<u8, Sum<i32>, 4>;
        line_totals_sum_i32_u16 = line_scan::totals::<u16, Sum<i32>, 4>;
        line_totals_sum_i64_u32 = line_scan::totals::<u32, Sum<i64>, 4>;
        line_totals_sum_i64_i32 = line_scan::totals::<i32, Sum<i64>, 4>;
        line_direct_max_f32_f32_f32 = line_direct::run::<f32, Max<f32>, Max<f32>, f32, 4>;
        line_direct_max_f64_f64_f64 = line_direct::run::<f64, Max<f64>, Max<f64>, f64, 2>;
        line_direct_max_i32_u8_u8 = line_direct::run::<u8, Max<i32>, Max<i32>, u8, 4>;
        line_direct_max_i32_u16_u16 = line_direct::run::<u16, Max<i32>, Max<i32>, u16, 4>;
        line_direct_max_f32_f32_u8 = line_direct::run::<f32, Max<f32>, Max<f32>, u8, 4>;
        line_direct_max_i32_u16_u8 = line_direct::run::<u16, Max<i32>, Max<i32>, u8, 4>;
        line_scan_max_f32_f32_f32 = line_scan::scan::<f32, Max<f32>, f32, 4>;
        line_scan_max_f64_f64_f64 = line_scan::scan::<f64, Max<f64>, f64, 2>;
        line_scan_max_i32_u8_u8 = line_scan::scan::<u8, Max<i32>, u8, 4>;
        line_scan_max_i32_u16_u16 = line_scan::scan::<u16, Max<i32>, u16, 4>;
    }
    TAPS: TapsArgs, tuned = false {
        taps_sum_f32 = taps::fold::<Sum<f32>>;
        taps_sum_f64 = taps::fold::<Sum<f64>>;
        taps_sum_i32 = taps::fold::<Sum<i32>>;
        taps_sum_i64 = taps::fold::<Sum<i64>>;
        taps_sum_i128 = taps::fold::<Sum<i128>>;
        taps_counted_sum_f32 = taps::fold::<Counted<Sum<f32>>>;
        taps_counted_sum_f64 = taps::fold::<Counted<Sum<f64>>>;
        taps_counted_sum_i64 = taps::fold::<Counted<Sum<i64>>>;
        taps_counted_sum_i128 = taps::fold::<Counted<Sum<i128>>>;
        taps_max_f32 = taps::fold::<Max<f32>>;
        taps_max_f64 = taps::fold::<Max<f64>>;
        taps_max_i32 = taps::fold::<Max<i32>>;
        taps_max_i64 = taps::fold::<Max<i64>>;
        taps_max_i128 = taps::fold::<Max<i128>>;
        taps_counted_max_f64 = taps::fold::<Counted<Max<f64>>>;
        taps_counted_max_i128 = taps::fold::<Counted<Max<i128>>>;
        taps_counted_spread_f64 = taps::fold::<Counted<Spread>>;
        taps_rank_f32 = taps::rank::<f32>;
        taps_rank_f64 = taps::rank::<f64>;
        taps_rank_i32 = taps::rank::<i32>;
        taps_rank_i64 = taps::rank::<i64>;
        taps_rank_i128 = taps::rank::<i128>;
    }
    SEPARABLE: SeparableArgs, tuned = true {
        separable17_sum_f32_f32_f32 = plane_separable::run::<f32, Sum<f32>, f32, 32>;
        separable17_sum_f32_u8_u8 = plane_separable::run::<u8, Sum<f32>, u8, 32>;
        separable17_sum_f32_u8_f32 = plane_separable::run::<u8, Sum<f32>, f32, 32>;
        separable17_sum_f32_u16_u16 = plane_separable::run::<u16, Sum<f32>, u16, 32>;
        separable17_sum_f32_u16_f32 = plane_separable::run::<u16, Sum<f32>, f32, 32>;
        separable17_sum_f64_f64_f64 = plane_separable::run::<f64, Sum<f64>, f64, 32>;
        separable17_max_f32_f32_f32 = plane_separable::run::<f32, Max<f32>, f32, 32>;
        separable17_max_f64_f64_f64 = plane_separable::run::<f64, Max<f64>, f64, 32>;
        separable17_max_i32_u8_u8 = plane_separable::run::<u8, Max<i32>, u8, 32>;
        separable17_max_i32_u16_u16 = plane_separable::run::<u16, Max<i32>, u16, 32>;
        separable33_sum_f32_f32_f32 = plane_separable::run::<f32, Sum<f32>, f32, 48>;
        separable33_sum_f64_f64_f64 = plane_separable::run::<f64, Sum<f64>, f64, 48>;
        separable33_sum_i32_u8_u8 = plane_separable::run::<u8, Sum<i32>, u8, 48>;
        separable33_sum_i32_u16_u16 = plane_separable::run::<u16, Sum<i32>, u16, 48>;
        separable33_sum_f32_f32_u8 = plane_separable::run::<f32, Sum<f32>, u8, 48>;
        separable33_sum_f32_f32_u16 = plane_separable::run::<f32, Sum<f32>, u16, 48>;
        separable65_sum_f32_f32_f32 = plane_separable::run::<f32, Sum<f32>, f32, 80>;
        separable65_sum_f32_u8_u8 = plane_separable::run::<u8, Sum<f32>, u8, 80>;
        separable65_sum_f32_u16_u16 = plane_separable::run::<u16, Sum<f32>, u16, 80>;
        separable65_max_f32_f32_f32 = plane_separable::run::<f32, Max<f32>, f32, 80>;
        separable65_max_i32_u8_u8 = plane_separable::run::<u8, Max<i32>, u8, 80>;
        separable65_max_i32_u16_u16 = plane_separable::run::<u16, Max<i32>, u16, 80>;
    }
    DENSE: DenseArgs, tuned = true {
        dense2d_sum_f32_f32_f32 = plane_dense::run::<f32, Sum<f32>, f32, 4, 32, false>;
        dense2d_sum_f32_u8_u8 = plane_dense::run::<u8, Sum<f32>, u8, 4, 32, false>;
        dense2d_sum_f32_u8_f32 = plane_dense::run::<u8, Sum<f32>, f32, 4, 32, false>;
        dense2d_sum_f32_u16_u16 = plane_dense::run::<u16, Sum<f32>, u16, 4, 32, false>;
        dense2d_sum_f32_u16_f32 = plane_dense::run::<u16, Sum<f32>, f32, 4, 32, false>;
        dense2d_sum_f64_f64_f64 = plane_dense::run::<f64, Sum<f64>, f64, 2, 16, false>;
        dense2d_sum_i32_u8_u8 = plane_dense::run::<u8, Sum<i32>, u8, 4, 32, false>;
        dense2d_sum_i32_u16_u16 = plane_dense::run::<u16, Sum<i32>, u16, 4, 32, false>;
        dense2d_max_f32_f32_f32 = plane_dense::run::<f32, Max<f32>, f32, 4, 32, false>;
        dense2d_max_f64_f64_f64 = plane_dense::run::<f64, Max<f64>, f64, 2, 16, false>;
        dense2d_max_i32_u8_u8 = plane_dense::run::<u8, Max<i32>, u8, 4, 32, false>;
        dense2d_max_i32_u16_u16 = plane_dense::run::<u16, Max<i32>, u16, 4, 32, false>;
        dense3d_sum_f32_f32_f32 = plane_dense::run::<f32, Sum<f32>, f32, 4, 32, true>;
        dense3d_sum_f32_u16_f32 = plane_dense::run::<u16, Sum<f32>, f32, 4, 32, true>;
        dense3d_sum_f64_f64_f64 = plane_dense::run::<f64, Sum<f64>, f64, 2, 16, true>;
        dense3d_max_f32_f32_f32 = plane_dense::run::<f32, Max<f32>, f32, 4, 32, true>;
        dense3d_max_i32_u8_u8 = plane_dense::run::<u8, Max<i32>, u8, 4, 32, true>;
        dense3d_max_i32_u16_u16 = plane_dense::run::<u16, Max<i32>, u16, 4, 32, true>;
    }
    VOLUME: VolumeArgs, tuned = true {
        volume_sum_f32_f32_f32 = volume::run::<f32, Sum<f32>, f32, 4, 16, 18>;
        volume_sum_f32_u8_u8 = volume::run::<u8, Sum<f32>, u8, 4, 16, 18>;
        volume_sum_f32_u8_f32 = volume::run::<u8, Sum<f32>, f32, 4, 16, 18>;
        volume_sum_f32_u16_u16 = volume::run::<u16, Sum<f32>, u16, 4, 16, 18>;
        volume_sum_f32_u16_f32 = volume::run::<u16, Sum<f32>, f32, 4, 16, 18>;
        volume_sum_f64_f64_f64 = volume::run::<f64, Sum<f64>, f64, 2, 8, 10>;
    }
    MEDIAN: PlaneArgs, tuned = true {
        median3_max_f32_f32_f32 = plane_median::run::<f32, f32, 3, 16>;
        median3_max_i32_u8_u8 = plane_median::run::<u8, i32, 3, 16>;
        median3_max_i32_u16_u16 = plane_median::run::<u16, i32, 3, 16>;
        median5_max_f32_f32_f32 = plane_median::run::<f32, f32, 5, 16>;
        median5_max_i32_u8_u8 = plane_median::run::<u8, i32, 5, 16>;
        median5_max_i32_u16_u16 = plane_median::run::<u16, i32, 5, 16>;
        median7_max_f32_f32_f32 = plane_median::run::<f32, f32, 7, 8>;
        median7_max_i32_u8_u8 = plane_median::run::<u8, i32, 7, 8>;
        median7_max_i32_u16_u16 = plane_median::run::<u16, i32, 7, 8>;
    }
    CELLS: CellArgs, tuned = false {
        cells_u8 = cells::run::<u8>;
        cells_i8 = cells::run::<i8>;
        cells_u16 = cells::run::<u16>;
        cells_i16 = cells::run::<i16>;
        cells_u32 = cells::run::<u32>;
        cells_i32 = cells::run::<i32>;
        cells_u64 = cells::run::<u64>;
        cells_i64 = cells::run::<i64>;
        cells_f32 = cells::run::<f32>;
        cells_f64 = cells::run::<f64>;
    }
    ROWS: RowArgs, tuned = true {
        rows_u8 = rows::run::<u8, 16>;
        rows_u16 = rows::run::<u16, 8>;
        rows_u32 = rows::run::<u32, 4>;
        rows_i32 = rows::run::<i32, 4>;
        rows_f32 = rows::run::<f32, 4>;
        rows_f64 = rows::run::<f64, 2>;
    }
    MULTIGRID: MultigridArgs, tuned = true {
        multigrid_f64 = crate::schedule::multigrid::run;
    }
    LESSON_STENCIL: StencilLesson, tuned = true {
        lesson_stencil = lessons::stencil;
    }
    LESSON_ADD2D: Add2dLesson, tuned = true {
        lesson_add2d_flat = lessons::add2d_flat;
        lesson_add2d_pitched = lessons::add2d_pitched;
    }
    LESSON_ADD: u32, tuned = true {
        lesson_add_f64 = lessons::add::<f64>;
        lesson_add_i32 = lessons::add::<i32>;
        lesson_add_u32 = lessons::add::<u32>;
    }
    LESSON_LANES_2: LanesLesson<Vector<u32, 2>>, tuned = true {
        lesson_lanes_2 = lessons::add_lanes::<_, 2>;
    }
    LESSON_LANES_4: LanesLesson<Vector<u32, 4>>, tuned = true {
        lesson_lanes_4 = lessons::add_lanes::<_, 4>;
    }
    LESSON_LANES_8: LanesLesson<Vector<u32, 8>>, tuned = true {
        lesson_lanes_8 = lessons::add_lanes::<_, 8>;
    }
    LESSON_LANES_16: LanesLesson<Vector<u32, 16>>, tuned = true {
        lesson_lanes_16 = lessons::add_lanes::<_, 16>;
    }
}
