//! Who a thread is, and the block's barrier.

pub use super::backend::{
    block_dim_x, block_dim_y, block_idx_x, block_idx_y, grid_dim_x, launch_bounds_of, opaque, sync_threads,
    thread_idx_x, thread_idx_y,
};

/// A kernel's block size, where it depends on a type.
pub trait Bounds {
    const THREADS: u32;
    const BLOCKS: u32;
}

/// Promises blocks of at most `THREADS`, and asks for few enough registers that `BLOCKS` fit a multiprocessor.
#[inline(always)]
pub fn launch_bounds<const THREADS: u32, const BLOCKS: u32>() {
    struct Given<const THREADS: u32, const BLOCKS: u32>;
    impl<const THREADS: u32, const BLOCKS: u32> Bounds for Given<THREADS, BLOCKS> {
        const THREADS: u32 = THREADS;
        const BLOCKS: u32 = BLOCKS;
    }
    launch_bounds_of::<Given<THREADS, BLOCKS>>();
}

/// This thread's index in a one-dimensional grid.
#[inline(always)]
pub fn index_1d() -> u64 {
    u64::from(block_idx_x()) * u64::from(block_dim_x()) + u64::from(thread_idx_x())
}

/// Calls `job` for this thread's share of `0..jobs`. Any grid covers any number of jobs.
#[inline(always)]
pub fn grid_stride(jobs: u64, mut job: impl FnMut(u64)) {
    let mut index = index_1d();
    while index < jobs {
        job(index);
        index += u64::from(grid_dim_x()) * u64::from(block_dim_x());
    }
}

/// Calls `job` for this thread's share of `0..jobs`, which the threads of a one-dimensional block divide.
#[inline(always)]
pub fn block_stride(jobs: u32, mut job: impl FnMut(u32)) {
    let mut index = thread_idx_x();
    while index < jobs {
        job(index);
        index += block_dim_x();
    }
}
