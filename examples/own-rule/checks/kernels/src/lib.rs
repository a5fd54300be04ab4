//! A free-form kernel, with shared memory and a barrier.

#![no_std]
#![cfg(target_arch = "nvptx64")]
#![feature(abi_ptx)]

use rustencil_gpu::shared_array;
use rustencil_gpu::simt::{Global, thread};

/// Reverses each block's 64 cells, and scales them.
///
/// # Safety
/// Blocks have 64 threads, and there is a cell for each thread.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn reverse(cells: Global<f32>, factor: f32) {
    thread::launch_bounds::<64, 1>();
    let (tile, own, id) = (shared_array![f32; 64], cells.offset(thread::index_1d() as i64), thread::thread_idx_x());
    // SAFETY: each thread writes only its own cell and place, and the barrier parts the writes from the reads.
    unsafe {
        tile.offset(id).write(own.read());
        thread::sync_threads();
        own.write(factor * tile.offset(63 - id).read());
    }
}
