//! The numbers of the kernels for ranks and for extremes over footprints.

use crate::simt::WARP;

/// The shared memory that a multiprocessor keeps for itself, for each block.
pub const BLOCK_RESERVED_BYTES: u32 = 1024;

// A plan compares the shapes of cuboids by these costs. They are counted from the kernels' instructions, in units of
// one thread's access to shared memory.

/// Loading or storing one cell of an array.
pub const STAGING_COST: f64 = 4.0;
/// Sorting a cell, for each bit of its key.
pub const SORT_COST_PER_BIT: f64 = 2.5;
/// Counting a cell, in a warp that on average stops two thirds of the way through its list.
pub const SELECT_COST: f64 = 22.0;
/// The counting hides so many lanes in one bank.
pub const SELECT_FREE_CONFLICTS: f64 = 1.6;
/// Fetching a window's cell once it is found.
pub const SELECT_COST_PER_OUTPUT: f64 = 80.0;
/// The factor for a block that has a multiprocessor to itself, and so cannot load while another computes.
pub const LONE_BLOCK_COST: f64 = 1.3;

/// The cells that a job of the network and sorting kernels loads at once.
pub const CUBOID_LOADS: usize = 8;

/// Of every so many exchanges of a network, so many take one comparison and two multiplications in place of two
/// comparisons. That keeps both kinds of unit busy.
pub const EXCHANGE_PERIOD: usize = 3;
pub const EXCHANGES_BY_SUMS: usize = 2;

/// The threads and the outputs of a block of the network kernel. Each thread then has 8 pairs of windows, which spreads
/// the cost of finding the cuboid.
pub const NETWORK_THREADS: u32 = 128;
pub const NETWORK_OUTPUTS: u32 = 2048;
/// The most cells under which a network takes fewer instructions than sorting a cuboid does. An exchange of wide keys
/// takes six, and one of narrow keys two.
pub const fn network_most_cells(key_bytes: usize) -> usize {
    if key_bytes <= 4 { 64 } else { 36 }
}
/// As many of its blocks to a multiprocessor as leave registers for so many bytes of keys.
pub const fn network_blocks(key_bytes: usize) -> u32 {
    match key_bytes {
        ..=64 => 8,
        65..=128 => 6,
        129..=256 => 4,
        _ => 2,
    }
}

/// As many blocks of a square median to a multiprocessor as leave registers for a row of so many bytes of keys.
pub const fn median_blocks(row_bytes: usize, is_plain: bool) -> u32 {
    match (row_bytes, is_plain) {
        (..=12, _) | (..=24, true) => 4,
        (..=24, false) | (..=28, true) => 3,
        _ => 2,
    }
}

/// The most cells that a thread of the sorting kernel keeps in registers, and the most threads, which then
/// have 96 registers each.
pub const SORT_ITEMS: usize = 31;
pub const SORT_THREADS: u32 = 640;
/// For a larger cuboid it keeps up to so many in local memory.
pub const LONG_SORT_ITEMS: usize = 127;
pub const LONG_SORT_THREADS: u32 = 1024;
/// The bits that it sorts at once. A thread counts each digit in half a word of shared memory.
pub const SORT_DIGIT_BITS: u32 = 4;
/// A word for each warp, the counters, and the items.
pub const fn sort_shared_bytes(threads: u32, items: u32) -> usize {
    4 * (WARP + threads * ((1 << (SORT_DIGIT_BITS - 1)) + items)) as usize
}
/// The sorted lists take at most this much workspace for each multiprocessor, which gives each of its warps one of the longest.
pub const SORTED_LIST_BYTES: u64 = 2 << 20;

/// As many threads of the selecting kernel to a multiprocessor as leave each enough registers.
pub const fn select_threads(two_places: bool) -> u32 {
    if two_places { 384 } else { 512 }
}
/// They make as many blocks as have room for a table each, up to this number.
pub const SELECT_BLOCKS: u32 = 4;

/// Along a line, a wavelet matrix takes fewer accesses to memory than sorting cuboids does from this many cells on.
pub const WAVELET_SHORTEST: u32 = 10_000;
/// Each block of a level adds up the counts of all the others, which limits the keys.
pub const WAVELET_LONGEST: u32 = 1 << 24;
pub const WAVELET_THREADS: u32 = 128;
/// The keys in one matrix, for each multiprocessor. With fewer, a level would end before the next is launched.
/// Keys of 16 bytes are half as many, which bounds the workspace.
pub const WAVELET_KEYS_EACH: u32 = 1 << 16;

/// The outputs of a thread of the runs kernel. It has registers for those, and for twice as many cells.
pub const fn run_outputs(fold_bytes: usize) -> usize {
    128 / fold_bytes
}
pub const RUNS_THREADS: u32 = 256;
pub const RUNS_BLOCKS: u32 = 2;
/// The cells that one of its jobs loads at once. It has few threads, so each needs many loads in flight.
pub const RUNS_LOADS: usize = 16;
/// It tests whether a run needs more cells once for so many.
pub const RUNS_GRAIN: usize = 4;
/// A plan tries so many sizes of the pieces in which a window is staged, from the largest that fits.
pub const RUNS_PIECE_TRIES: u32 = 3;
/// Up to this many cells, the extreme over a footprint is bound by memory in the dense or the volume kernel.
pub const DENSE_EXTREME_CELLS: usize = 32;

/// Threads in a block of the kernels for masks, each of which has one word or one vector.
pub const MASK_THREADS: u32 = 256;
/// In shorter rows, too many vectors of bytes lie near an edge.
pub const MASK_SHORTEST_ROW: u32 = 200;

/// A launch gives a multiprocessor about this many instructions of one thread, which take 50 ms at 64 a cycle and
/// 1.35 GHz. A GPU that drives a display ends a kernel after about two seconds.
pub const LAUNCH_INSTRUCTIONS: u64 = 1 << 32;
