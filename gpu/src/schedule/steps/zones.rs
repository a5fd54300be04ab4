//! Which cells of a launch's zones a block or a thread has.

use crate::args::{Sweep, SweepArgs, ZONES, Zone};
use crate::simt::{argument, thread};
use core::mem::offset_of;

impl<R> SweepArgs<R> {
    /// # Safety
    /// These are the kernel's last parameter.
    #[inline(always)]
    pub(crate) unsafe fn zone_of_block(&self) -> Zone {
        let zone = (1..ZONES).map(|zone| u32::from(thread::block_idx_x() >= self.sweep.zones[zone].first_block)).sum();
        // SAFETY: there are that many zones, at this place.
        unsafe { argument(self, offset_of!(Sweep, zones), zone) }
    }
}

impl Zone {
    /// In a launch with a thread for each cell.
    #[inline(always)]
    pub(crate) fn index_of_thread(&self) -> Option<[i32; 3]> {
        let [planes, rows, columns] = self.owned::<3>(thread::block_idx_x());
        let (width, id) = (self.tile[2].max(1), thread::thread_idx_x() as i32);
        let [y, x] = [rows.start + id / width, columns.start + id % width];
        ((y < rows.end) & (x < columns.end)).then_some([planes.start, y, x])
    }
}
