//! Exchanges inside a warp. Blocks that use them are one-dimensional and a whole number of warps.

pub use super::backend::{any, shuffle};
use super::{WARP, thread};

#[inline(always)]
pub fn lane_id() -> u32 {
    thread::thread_idx_x() % WARP
}

/// The sum of every lane's `value`.
///
/// # Safety
/// Every lane of the warp calls this.
#[inline(always)]
pub unsafe fn sum(mut value: u32) -> u32 {
    for bit in 0..WARP.ilog2() {
        // SAFETY: the caller brings every lane here.
        value += unsafe { shuffle(value, lane_id() ^ (1 << bit)) };
    }
    value
}
