//! Where a thread of `slab` has its cells, in every plane.

use crate::args::Sweep;
use crate::rule::Traits;
use crate::simt::thread;
use crate::tuning::{SLAB_COLUMNS, SLAB_PATCH, slab_rows};
use core::ops::Range;

/// The rows that a thread looks at: its own, and one above and below.
pub const SEEN: usize = SLAB_PATCH + 2;

pub struct Seat {
    /// Its first cell in the tile.
    pub slot: u32,
    /// The cells at hand that its own stand for, and their offsets in a plane, in bytes.
    pub x: i32,
    pub y: [i32; SLAB_PATCH],
    pub offsets: [u32; SLAB_PATCH],
    /// The one of those that it prefetches. Its neighbours take the other rows, and share its sectors.
    pub scout: u32,
    /// The places in the tile of the column that it looks at, from the row above its own cells.
    pub seen: [u32; SEEN],
    /// Its rows beyond a reflecting edge go stale, and their images are read instead. A signed byte for each row says
    /// how far away that is.
    pub images: u32,
    /// One bit for each row.
    pub free: u32,
    pub owned: u32,
}

impl Seat {
    #[inline(always)]
    pub fn new(rule: Traits, sweep: &Sweep, owned: &[Range<i32>; 3], halo: i32) -> Self {
        let (rows, id) = (slab_rows(rule), thread::thread_idx_x() as i32);
        let (top, column) = (id / SLAB_COLUMNS * SLAB_PATCH as i32, id % SLAB_COLUMNS);
        // The cell at hand that a place in the tile stands for, and the place where its neighbours are.
        let locate = |axis: usize, place: i32| {
            let (span, first) = (&sweep.spans[axis], owned[axis].start - halo);
            let wanted = (first + place).min(owned[axis].end + halo - 1);
            let index = span.source(wanted);
            (index, if span.wraps { wanted } else { index } - first)
        };
        let (x, seen_column) = locate(2, column);
        let seen_column = seen_column.clamp(1, SLAB_COLUMNS - 2);
        let (slot, y, offsets, seen) = ((top * SLAB_COLUMNS + column) as u32, [0; _], [0; _], [0; _]);
        let mut seat = Self { slot, x, y, offsets, scout: 0, seen, images: 0, free: 0, owned: 0 };

        // Rows at fixed distances from this share its register.
        let own = thread::opaque((top * SLAB_COLUMNS + seen_column) as u32);
        // A row outside the tile is needed only by stale cells, and any other will do.
        for (i, row) in [(0, (top - 1).max(0)), (SEEN - 1, (top + SLAB_PATCH as i32).min(rows - 1))] {
            seat.seen[i] = (locate(1, row).1 * SLAB_COLUMNS + seen_column) as u32;
        }
        for i in 0..SLAB_PATCH {
            let (row, (y, seen_row)) = (top + i as i32, locate(1, top + i as i32));
            let is_owned = |axis: usize, place: i32| owned[axis].contains(&(owned[axis].start - halo + place));
            seat.y[i] = y;
            seat.seen[i + 1] = own + i as u32 * SLAB_COLUMNS as u32;
            seat.offsets[i] = thread::opaque((y * sweep.spans[1].stride as i32 + x) as u32 * rule.dtype.bytes() as u32);
            seat.scout = if column as usize % SLAB_PATCH == i { seat.offsets[i] } else { seat.scout };
            seat.images |= u32::from((seen_row - row) as u8) << (8 * i);
            seat.free |= u32::from(sweep.spans[1].is_free(y) && sweep.spans[2].is_free(x)) << i;
            seat.owned |= u32::from(is_owned(1, row) && is_owned(2, column)) << i;
        }
        seat
    }
}
