//! Where a thread of `slab` has its cells, in every plane.

use crate::args::Sweep;
use crate::rule::Traits;
use crate::simt::thread;
use crate::tuning::{SLAB_COLUMNS, SLAB_MOST_PLANES, SLAB_PATCH, slab_depth, slab_rows};
use core::ops::Range;

/// The most rows that a thread looks at: its own, and a radius above and below.
pub const MOST_SEEN: usize = SLAB_PATCH + SLAB_MOST_PLANES;

pub struct Seat {
    /// Its first cell in the tile.
    pub slot: u32,
    /// The cells at hand that its own stand for, and their offsets in a plane, in bytes.
    pub x: i32,
    pub y: [i32; SLAB_PATCH],
    pub offsets: [u32; SLAB_PATCH],
    /// The one of those that it prefetches. Its neighbours take the other rows, and share its sectors.
    pub scout: u32,
    /// The places in the tile of the column that it looks at, from one radius above its own cells.
    pub seen: [u32; MOST_SEEN],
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
        let (radius, rows, id) = (rule.radius as i32, slab_rows(rule), thread::thread_idx_x() as i32);
        let (top, column) = (id / SLAB_COLUMNS * SLAB_PATCH as i32, id % SLAB_COLUMNS);
        // The cell at hand that a place in the tile stands for, and the place where its neighbours are.
        let locate = |axis: usize, place: i32| {
            let (span, first) = (&sweep.spans[axis], owned[axis].start - halo);
            let wanted = (first + place).min(owned[axis].end + halo - 1);
            let index = span.source(wanted);
            (index, if span.wraps { wanted } else { index } - first)
        };
        let (x, seen_column) = locate(2, column);
        let seen_column = seen_column.min(SLAB_COLUMNS - 1 - radius).max(radius);
        let (slot, y, offsets, seen) = ((top * SLAB_COLUMNS + column) as u32, [0; _], [0; _], [0; _]);
        let mut seat = Self { slot, x, y, offsets, scout: 0, seen, images: 0, free: 0, owned: 0 };

        for i in 0..SLAB_PATCH + 2 * rule.radius {
            // A row outside the tile is needed only by stale cells, and any other will do.
            let (above, below) = (i as i32, i as i32 - radius - SLAB_PATCH as i32);
            let (base, row) = match (above < radius, below >= 0) {
                (true, _) => ((top - radius).max(0), above),
                (_, true) => ((top + SLAB_PATCH as i32).min(rows - radius), below),
                _ => (top, above - radius),
            };
            // Rows at fixed distances share a register. A single stage sees only loaded cells, which need no images.
            seat.seen[i] = match slab_depth(rule) == 1 || (above >= radius && below < 0) {
                true => (base * SLAB_COLUMNS + seen_column) as u32 + (row * SLAB_COLUMNS) as u32,
                false => (locate(1, base + row).1 * SLAB_COLUMNS + seen_column) as u32,
            };
        }
        for i in 0..SLAB_PATCH {
            let (row, (y, seen_row)) = (top + i as i32, locate(1, top + i as i32));
            let is_owned = |axis: usize, place: i32| owned[axis].contains(&(owned[axis].start - halo + place));
            seat.y[i] = y;
            seat.offsets[i] = thread::opaque((y * sweep.spans[1].stride as i32 + x) as u32 * rule.dtype.bytes() as u32);
            seat.scout = if column as usize % SLAB_PATCH == i { seat.offsets[i] } else { seat.scout };
            seat.images |= u32::from((seen_row - row) as u8) << (8 * i);
            seat.free |= u32::from(sweep.spans[1].is_free(y) && sweep.spans[2].is_free(x)) << i;
            seat.owned |= u32::from(is_owned(1, row) && is_owned(2, column)) << i;
        }
        seat
    }
}
