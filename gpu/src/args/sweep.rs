//! The arguments of a sweep: one pass over memory that advances some cells by one or more steps.
//!
//! A grid has three axes here, of which a smaller one uses the last. All its arrays share one layout. Rows are
//! contiguous, start on a [`QUAD`], and can be read from one quad before their first to one after their last. Coefficient arrays are also padded
//! on every side by the rule's radius, along rows in whole quads, with the cells that the boundaries put there.

use core::ops::Range;

/// The cells that move together along a row.
pub const QUAD: usize = 4;
/// The most zones in one launch: the sides of a frame.
pub const ZONES: usize = 4;
pub const MOST_COEFFICIENTS: usize = 8;

/// One axis of the cells at hand, which may be a part of a larger grid. Indices count from the first at hand.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub stride: i64,
    pub len: i32,
    /// Whether the ends join. Otherwise they reflect, which at a fixed side or behind a halo changes no result.
    pub wraps: bool,
    /// The start and the end of the cells that no side holds fixed.
    pub free: [i32; 2],
    /// The first cell's index in the whole grid. A halo may reach past a periodic grid's ends.
    pub origin: i32,
    pub global_len: i32,
    /// How far the rule looks along this axis.
    pub radius: i32,
    /// At each end, a bit for each field whose mirror image has the opposite sign.
    pub flips: [u32; 2],
    /// At each end, a bit for each field that keeps a rim, where others are free.
    pub holds: [u32; 2],
}

impl Span {
    /// The cell that stands at any index.
    #[inline(always)]
    pub fn source(&self, index: i32) -> i32 {
        self.signed_source(index).0
    }

    /// The same, and the fields whose signs are flipped there. Only a radius longer than the axis takes a second turn.
    #[inline(always)]
    pub fn signed_source(&self, mut index: i32) -> (i32, u32) {
        let mut flips = 0;
        while index as u32 >= self.len as u32 {
            let (image, own) = self.image(index);
            (index, flips) = (image, flips ^ own);
        }
        (index, flips)
    }

    /// The same with no branch, for an index that is at most the axis's length past its ends.
    #[inline(always)]
    pub fn near_source(&self, index: i32) -> (i32, u32) {
        let outside = self.image(index);
        if (index as u32) < self.len as u32 { (index, 0) } else { outside }
    }

    /// Where the nearer end takes an index that lies past it.
    #[inline(always)]
    fn image(&self, index: i32) -> (i32, u32) {
        let [low, high] = self.flips;
        let (past, flips) = if index < 0 { (index + self.len, low) } else { (index - self.len, high) };
        (if self.wraps { past } else { self.len - 1 - past }, flips)
    }

    /// The cells that a tile needs to advance `owned` by so many steps. Past a reflecting end, one radius of mirror images
    /// is enough for any number.
    #[inline(always)]
    pub fn with_halo(&self, owned: &Range<i32>, steps: i32) -> Range<i32> {
        let halo = steps * self.radius;
        let beyond = if self.wraps { halo } else { self.radius };
        (owned.start - halo).max(-beyond)..(owned.end + halo).min(self.len + beyond)
    }

    /// Whether its ends treat all fields alike, and flip no sign.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.flips[0] | self.flips[1] | self.holds[0] | self.holds[1] == 0
    }

    /// The fields that keep their values at a free cell.
    #[inline(always)]
    pub fn held_fields(&self, index: i32) -> u32 {
        let [low, high] = self.holds;
        (if index < self.radius { low } else { 0 }) | if index >= self.len - self.radius { high } else { 0 }
    }

    #[inline(always)]
    pub fn is_free(&self, index: i32) -> bool {
        self.free[0] <= index && index < self.free[1]
    }

    /// A cell's index in the whole grid.
    #[inline(always)]
    pub fn position(&self, index: i32) -> i32 {
        match self.origin + index {
            before if before < 0 => before + self.global_len,
            after if after >= self.global_len => after - self.global_len,
            inside => inside,
        }
    }
}

/// A box of cells to advance, cut into one tile per block.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Zone {
    pub start: [i32; 3],
    pub end: [i32; 3],
    pub tile: [i32; 3],
    /// Tiles along each axis.
    pub tiles: [u32; 3],
    /// `u32::MAX` in a zone that is not used.
    pub first_block: u32,
}

impl Zone {
    /// The cells whose results a block writes.
    #[inline(always)]
    pub fn owned<const AXES: usize>(&self, block: u32) -> [Range<i32>; 3] {
        let (mut rest, mut owned) = (block - self.first_block, [0..1, 0..1, 0..1]);
        for axis in (3 - AXES..3).rev() {
            let tiles = self.tiles[axis].max(1);
            let (index, more) = if axis == 3 - AXES { (rest, 0) } else { (rest % tiles, rest / tiles) };
            let start = self.start[axis] + index as i32 * self.tile[axis];
            (owned[axis], rest) = (start..self.end[axis].min(start + self.tile[axis]), more);
        }
        owned
    }

    /// The quads that a row of a tile touches, if the tiles are a whole number of quads wide.
    #[inline(always)]
    pub fn quads_across(&self) -> i32 {
        self.tile[2] / QUAD as i32 + i32::from(self.start[2] % QUAD as i32 != 0)
    }
}

/// The addresses of the arrays' first cells. Each time level is a bank of one array per field.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Banks {
    pub current: u64,
    /// One step before `current`, for a rule of two levels.
    pub previous: u64,
    pub next: u64,
    /// One step before `next`.
    pub before_next: u64,
    /// Cells from one field of a bank to the next.
    pub field_stride: i64,
    pub coefficients: [u64; MOST_COEFFICIENTS],
    /// Bytes that are 1 where a cell is held, and otherwise 0.
    pub mask: u64,
    pub table: u64,
    /// The index of the table's last item.
    pub table_last: u64,
    /// Whether `before_next` and `mask` exist.
    pub writes_before: bool,
    pub masked: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    pub banks: Banks,
    pub spans: [Span; 3],
    pub zones: [Zone; ZONES],
    /// The steps before this sweep.
    pub step: u64,
    /// The steps in it.
    pub depth: i32,
    /// The stage that a launch of a single one takes. It finds the fields of the earlier stages in the bank `next`.
    pub stage: u32,
}

impl Sweep {
    /// Where a cell lies in every array.
    #[inline(always)]
    pub fn offset(&self, [z, y, x]: [i32; 3]) -> i64 {
        i64::from(z) * self.spans[0].stride + i64::from(y) * self.spans[1].stride + i64::from(x)
    }

    /// Whether no side holds a cell fixed.
    #[inline(always)]
    pub fn is_free(&self, [z, y, x]: [i32; 3]) -> bool {
        self.spans[0].is_free(z) & self.spans[1].is_free(y) & self.spans[2].is_free(x)
    }

    #[inline(always)]
    pub fn position(&self, [z, y, x]: [i32; 3]) -> [i32; 3] {
        [self.spans[0].position(z), self.spans[1].position(y), self.spans[2].position(x)]
    }
}

/// The rule comes last, so that the host can pass any rule's bytes in its place.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SweepArgs<R> {
    pub sweep: Sweep,
    pub rule: R,
}
