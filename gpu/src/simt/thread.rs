//! Who a thread is, and the block's barrier.

use super::backend;
#[doc(hidden)]
pub use backend::{launch_bounds_of, opaque, opaque_one};

macro_rules! registers {
    ($($name:ident $doc:literal;)*) => {$(
        #[doc = $doc]
        #[inline(always)]
        pub fn $name() -> u32 {
            backend::$name()
        }
    )*};
}
registers! {
    thread_idx_x "CUDA's `threadIdx.x`.";
    thread_idx_y "CUDA's `threadIdx.y`.";
    block_idx_x "CUDA's `blockIdx.x`.";
    block_idx_y "CUDA's `blockIdx.y`.";
    block_dim_x "CUDA's `blockDim.x`.";
    block_dim_y "CUDA's `blockDim.y`.";
    grid_dim_x "CUDA's `gridDim.x`.";
}

/// Waits for the whole block, and makes its earlier writes visible.
///
/// # Safety
/// Every thread of the block reaches this same call.
#[inline(always)]
#[track_caller]
pub unsafe fn sync_threads() {
    // SAFETY: passed on to the caller.
    unsafe { backend::sync_threads() }
}

/// A kernel's block size, where it depends on a type.
#[doc(hidden)]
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
