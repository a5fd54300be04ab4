//! How much moves at once. Changing a number here may change speed, never results.

/// Threads in a block of a general kernel.
pub const GENERAL_THREADS: u32 = 128;

/// The most threads in a block of the element-wise kernel.
pub const ROW_THREADS: u32 = 256;
/// 16-byte vectors per thread. One would leave a multiprocessor short of the 32 KiB of loads that it needs in flight.
pub const ROW_VECTORS: usize = 2;

/// The most threads in a block of the short-window line kernel.
pub const LINE_THREADS: u32 = 128;
/// Vectors of outputs per thread, which share the cost of finding the tile.
pub const LINE_VECTORS: usize = 4;

/// How many of those advance together, sharing each weight. Four of 64-bit sums took 103 registers, and ran at 0.79.
pub const fn line_vectors_together(vector_bytes: usize) -> usize {
    if vector_bytes > 16 { 2 } else { 4 }
}

/// Threads in a block of the long-window line kernels, each of which owns a chunk: as few as keep the halo small.
pub const SCAN_THREADS: [u32; 3] = [128, 256, 512];
/// Vectors that a thread of those kernels has in flight: enough for its chunk, at four cells each.
pub const SCAN_LOADS: usize = 5;

/// Below this many cells, a line or row leaves most of a block idle and the general kernel is faster.
pub const SHORTEST_LINE: i64 = 48;
/// The most interleaved channels that the line kernels take. Their taps grow as far apart.
pub const MOST_CHANNELS: i64 = 4;

/// Cells per vector in the line kernels: 16 bytes, but no more than four cells, which bounds the registers.
pub const fn line_lanes(cell_bytes: usize) -> usize {
    if cell_bytes > 4 { 2 } else { 4 }
}

/// The textbook stencil's shape.
pub const LESSON_RADIUS: u32 = 3;
pub const LESSON_THREADS: u32 = 32;
