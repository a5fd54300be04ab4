//! The order in which a box window is merged. It decides the rounding, so these numbers are part of the results and
//! not tuning: every schedule and engine follows them.
//!
//! A short window is merged from left to right. For a long one the axis is cut into chunks, starting at global index
//! 0. The window is then `(suffix + middle) + prefix`: the end of its first chunk, merged from right to left; the
//! whole chunks between; and the start of its last chunk. The middle is itself a window over the chunks' totals, and
//! is found in the same way. Each level has 17 times fewer cells, so the cost per cell does not grow with the window.

/// Odd, so that threads which each walk one chunk of shared memory never meet in a bank.
pub const CHUNK: usize = 17;

/// The longest window of cells that is merged from left to right.
pub const DIRECT_CELLS: i64 = 32;

/// The same for a window of totals. Its cost is shared by a chunk's cells, so it may be longer.
pub const DIRECT_TOTALS: i64 = 128;

/// How a long window falls on the chunks.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Split {
    /// A window that starts on a chunk's first cell ends this many chunks later...
    pub reach: i64,
    /// ...on this cell of that chunk.
    pub rest: u32,
    /// The first window starts on this cell of its chunk.
    pub phase: u32,
    /// The global index of that chunk.
    pub first_chunk: i64,
}

impl Split {
    /// For windows of `size` cells, the first of which starts at the global index `first`.
    pub fn new(size: i64, first: i64) -> Self {
        let chunk = CHUNK as i64;
        let (rest, phase) = ((size - 1) % chunk, first.rem_euclid(chunk));
        Self { reach: (size - 1) / chunk, rest: rest as u32, phase: phase as u32, first_chunk: first.div_euclid(chunk) }
    }

    /// In how many chunks `len` successive windows start.
    pub fn chunks(&self, len: i64) -> i64 {
        (i64::from(self.phase) + len - 1) / CHUNK as i64 + 1
    }

    /// How many whole chunks lie inside every window. Those that start late in their chunk hold one more, which
    /// joins the middle last.
    #[inline(always)]
    pub fn middle(&self) -> i64 {
        self.reach - 1
    }
}
