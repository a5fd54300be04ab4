//! Work beside a rule, row by row.

use multiversion::multiversion;
use rayon::prelude::*;
use rustencil_gpu::args::{Sweep, SweepArgs, Zone};
use rustencil_gpu::formula::beside_rules::{CellWork, Memory};
use rustencil_gpu::rule::Real;

/// Fewer cells are not worth waking a thread for.
const JOB_CELLS: usize = 4096;

struct Host;

impl Memory for Host {
    #[inline(always)]
    unsafe fn read<T: Copy>(address: u64, offset: i64) -> T {
        // SAFETY: passed on to the caller.
        unsafe { (address as *const T).offset(offset as isize).read() }
    }

    #[inline(always)]
    unsafe fn write<T: Copy>(address: u64, offset: i64, value: T) {
        // SAFETY: passed on to the caller.
        unsafe { (address as *mut T).offset(offset as isize).write(value) }
    }
}

/// # Safety
/// The arrays are host memory as the arguments describe it, and no other thread is using them.
pub unsafe fn run<T: Real, W: CellWork>(args: &SweepArgs<W>) {
    for zone in args.sweep.zones.iter().filter(|zone| zone.first_block != u32::MAX) {
        let [planes, rows, columns] = [0, 1, 2].map(|axis| (zone.end[axis] - zone.start[axis]) as usize);
        (0..planes * rows).into_par_iter().with_min_len(JOB_CELLS.div_ceil(columns)).for_each(|number| {
            let [z, y] = [zone.start[0] + (number / rows) as i32, zone.start[1] + (number % rows) as i32];
            // SAFETY: passed on to the caller. The row is this job's alone.
            unsafe { row::<T, W>(&args.rule, &args.sweep, zone, z, y) }
        });
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
unsafe fn row<T: Real, W: CellWork>(work: &W, sweep: &Sweep, zone: &Zone, z: i32, y: i32) {
    for x in zone.start[2]..zone.end[2] {
        // SAFETY: passed on to the caller.
        unsafe { work.apply::<T, Host>(sweep, zone, [z, y, x]) }
    }
}
