//! Hands each thread's count of losses to the host.

use crate::args::{Buffers, LOSS_SLOT_WORDS, LOSS_SLOTS};
use crate::formula::Losses;
use crate::simt::{Global, thread, warp};

/// # Safety
/// Every lane of the warp calls this.
#[inline(always)]
pub unsafe fn report(buffers: &Buffers, losses: Losses) {
    // SAFETY: the caller brings every lane, and the tests are the same in all of them. A buffer that is not null
    // holds all the slots.
    unsafe {
        if buffers.losses == 0 || !warp::any(losses.nan | losses.clipped | losses.wrapped != 0) {
            return;
        }
        let slot = thread::block_idx_x() as usize % LOSS_SLOTS * LOSS_SLOT_WORDS;
        for (word, count) in losses.to_array().into_iter().enumerate() {
            let total = warp::sum(count);
            if warp::lane_id() == 0 && total != 0 {
                Global::<u64>::at(buffers.losses).offset((slot + word) as i64).atomic_add(total.into());
            }
        }
    }
}
