//! The numbers of the filters and the element-wise kernels.

/// Threads in a block of a general kernel.
pub const GENERAL_THREADS: u32 = 128;

/// How far apart values of so many bytes lie in shared memory. At an odd number of 16-byte vectors, neighbouring
/// threads never meet in a bank.
pub const fn spaced_bytes(bytes: usize) -> u32 {
    (if bytes > 16 { bytes | 16 } else { bytes }) as u32
}

/// The outputs that a thread of the strip and separable kernels advances together. Wide folds need more registers each.
pub const fn stretch_cells(fold_bytes: usize) -> usize {
    match fold_bytes {
        ..=8 => 16,
        9..=16 => 8,
        _ => 4,
    }
}

/// The most threads in a block of the element-wise kernel.
pub const ROW_THREADS: u32 = 256;
/// Its blocks to a multiprocessor. The bound keeps the path for misaligned cells from taking more registers. A cheap
/// operation on one array has half as many loads in flight, and the registers for a fifth block.
pub const fn row_blocks(is_cheap_on_one_array: bool) -> u32 {
    if is_cheap_on_one_array { 5 } else { 4 }
}
/// 16-byte vectors per thread. One would leave a multiprocessor short of the 32 KiB of loads that it needs in flight.
pub const ROW_VECTORS: usize = 2;

/// The side of the square that a block of the transposing kernel moves, its threads, and its blocks to a multiprocessor.
pub const TRANSPOSE_SIDE: u32 = 64;
pub const TRANSPOSE_THREADS: u32 = 256;
pub const TRANSPOSE_BLOCKS: u32 = 4;

/// The most threads in a block of the short-window line kernel. Wide folds would take too much shared memory.
pub const fn line_threads(fold_bytes: usize) -> u32 {
    if fold_bytes <= 8 { 128 } else { 64 }
}
/// Its blocks to a multiprocessor. With no bound, folds of 8 bytes would take more registers than they need.
pub const fn line_blocks(fold_bytes: usize) -> u32 {
    if fold_bytes == 8 { 6 } else { 1 }
}
/// Cells per vector. With two, long weights in f64 would wait for shared memory.
pub const LINE_LANES: usize = 4;
/// Vectors of outputs per thread, which share the cost of finding the tile.
pub const LINE_VECTORS: usize = 4;

/// How many of those advance together, sharing each weight. Four of 64-bit sums took 103 registers, and ran at 0.79.
pub const fn line_vectors_together(fold_bytes: usize) -> usize {
    16usize.div_ceil(fold_bytes)
}

/// Threads in a block of the long-window line kernel, each of which owns a chunk: as few as keep the halo small.
pub const SCAN_THREADS: [u32; 3] = [128, 256, 512];
/// The most that the registers allow. For folds of four bytes that is a last resort before a second pass, since it
/// leaves a multiprocessor with a single block.
pub const fn scan_most_threads(fold_bytes: usize) -> u32 {
    match fold_bytes {
        ..=4 => 1024,
        5..=8 => 512,
        _ => 256,
    }
}
/// Such a block prefetches this fraction of the cache ahead, which is about one tile for each multiprocessor.
pub const SCAN_CACHE_FRACTION: u32 = 8;
/// Cells per vector in that kernel. Wider vectors of folds would meet in the banks of shared memory.
pub const fn scan_lanes(fold_bytes: usize) -> usize {
    16usize.div_ceil(fold_bytes)
}

/// The most threads in a block of the strip kernel for weights, and as many blocks to a multiprocessor as leave each
/// thread enough registers.
pub const fn strip_direct_bounds(fold_bytes: usize, size: i64) -> (u32, u32) {
    match (fold_bytes, size) {
        (..=4, ..=13) => (256, 2),
        (..=4, ..=16) => (128, 5),
        (..=4, _) => (128, 4),
        (5..=8, _) => (128, 3),
        _ => (128, 2),
    }
}
/// The same for long boxes. The more threads, the smaller the share of a block's halo.
pub const fn strip_scan_bounds(fold_bytes: usize) -> (u32, u32) {
    match fold_bytes {
        ..=4 => (448, 2),
        5..=8 => (256, 2),
        _ => (256, 1),
    }
}
/// The lines of a strip. A window within one stretch takes a whole block of them, which moves long pieces of rows. A
/// long one takes half as many, which leaves the threads for a segment twice as long.
pub const STRIP_LINES: u64 = 64;
/// Blocks finish at least this many neighbouring lines before they start on others, so that their halos are still in the
/// cache.
pub const STRIP_BAND_LINES: u64 = 4096;
/// The halos of a window up to this size leave room for many more lines, and memory is then read in longer pieces.
pub const STRIP_SHORT_WINDOW: i64 = 64;
/// A box that is longer than this many segments takes earlier passes, which read the input once more.
pub const STRIP_SCAN_SEGMENTS: i64 = 2;

/// Below this many cells, a line or row leaves most of a block idle and other kernels are faster.
pub const SHORTEST_LINE: i64 = 48;
/// The most interleaved channels that the line kernels take. Their taps grow as far apart.
pub const MOST_CHANNELS: i64 = 4;

/// The most threads in a block of the general kernel for footprints.
pub const TAPS_THREADS: u32 = 256;
/// The blocks of it that a multiprocessor holds, where they use no shared memory.
pub const TAPS_UNSTAGED_BLOCKS: u32 = 3;
/// Its tile grows past one output a thread, which spreads the cost of finding the tile and of its halo. It stops at
/// this many outputs, or bytes of shared memory, or when fewer than this many tiles are left for a multiprocessor.
pub const TAPS_OUTPUTS: u32 = 2048;
pub const TAPS_BYTES: u32 = 28 << 10;
pub const TAPS_TILES: u32 = 16;
/// About how many instructions a cell of a window takes, from global and from shared memory.
pub const TAPS_INSTRUCTIONS: [u64; 2] = [60, 6];
/// A plan holds at most so many of its launches, which together run for an hour.
pub const TAPS_LAUNCHES: u64 = 1 << 16;

/// Below this many columns, an image leaves most of a block idle and the general kernels are faster.
pub const NARROWEST_PLANE: i64 = 24;

/// Columns of outputs in a block of the dense and median kernels, one per thread.
pub const DENSE_COLUMNS: u32 = 128;
/// One more warp stages the halo's columns, so that a tile takes one round of loads and not two.
pub const DENSE_THREADS: u32 = DENSE_COLUMNS + 32;
/// Rows of outputs per thread, in 16-byte vectors. Each weight that is fetched and tested serves them all.
pub const DENSE_VECTORS: usize = 8;
/// As many of its blocks to a multiprocessor as leave each thread enough registers. A plain sum in f32 needs the fewest,
/// above all if every column has the same taps.
///
/// A window that keeps up with memory gains nothing from more blocks, and on misaligned rows it would lose a tenth. From
/// 5x5 to 7x7, a window keeps up only on a plain image, which is prefetched and has one channel of f32.
pub const fn dense_blocks(is_f32_sum: bool, has_one_mask: bool, is_plain_image: bool, size: [u32; 3]) -> u32 {
    match size[0] as u64 * size[1] as u64 {
        _ if size[2] > 1 => 2,
        _ if !is_f32_sum => 3,
        taps if !has_one_mask || size[1] == 1 => 3 + (taps > DENSE_PREFETCH_TAPS) as u32,
        ..25 => 3,
        25..=49 if is_plain_image => 3,
        _ => 5,
    }
}
/// The most taps under which its blocks prefetch. A larger window is bound by its arithmetic.
pub const DENSE_PREFETCH_TAPS: u64 = 100;
/// The taps of a column that one mask covers, and that are unrolled together.
pub const DENSE_TAPS: usize = 16;

/// The longest window of the separable kernel whose cells fit in the registers.
pub const fn separable_taps(fold_bytes: usize) -> usize {
    match fold_bytes {
        ..=4 => crate::args::SEPARABLE_TAPS,
        5..=8 => 49,
        _ => 17,
    }
}
/// While those cells take no more bytes than this, there are also registers for loading the next rows.
pub const SEPARABLE_WINDOW_BYTES: u32 = 192;
/// As many of its threads to a multiprocessor as leave each enough registers. `side` is the window's longest.
pub const fn separable_threads(fold_bytes: usize, side: u32) -> u32 {
    match (fold_bytes, side) {
        (..=4, _) | (5..=8, ..=21) => 512,
        (5..=8, _) | (17.., ..=9) => 384,
        _ => 256,
    }
}
/// The blocks that they can make, each with a thread's cost in per cent: a single block idles at its barriers, and small
/// ones move short pieces of rows.
pub const SEPARABLE_BLOCKS: [(u32, u32); 4] = [(1, 110), (2, 100), (3, 104), (4, 104)];
/// A block's warps divide evenly among a multiprocessor's schedulers. With 192 threads, a 7x7 variance is a tenth slower.
pub const SEPARABLE_THREAD_UNIT: u32 = 128;

/// The most rows that one of its blocks walks down. More would read less halo, but leave the last wave emptier.
pub const SEPARABLE_ROWS: u32 = 256;

/// Rows of outputs per thread of the volume kernel, in 16-byte vectors. Its columns are the dense kernel's.
pub const VOLUME_VECTORS: usize = 4;
/// Under a window of up to so many planes, it has registers for loading the next.
pub const VOLUME_EARLY_DEPTH: u32 = 5;
/// It is compiled for the very taps of a window of 3x3x3 that has at most so many. Skipping each zero would take longer than
/// adding those.
pub const VOLUME_FIXED_TAPS: u32 = 9;
/// The most planes that one of its blocks walks through, if it is bound by memory. With 32, neighbours drift too far apart
/// to share their halos in the cache, and a 7-point star falls from 0.95 of a copy's speed to 0.87.
pub const VOLUME_PLANES: u32 = 8;
/// The same if it is bound by its arithmetic, and gains from fewer starts.
pub const VOLUME_BUSY_PLANES: u32 = 16;
/// The most threads in one of its blocks, with its blocks to a multiprocessor: for a window of 3 cells a side that is
/// bound by memory, for one that is not, and the choices for a larger one. Only the first has a warp just for the halo.
pub const VOLUME_BOUNDS: [&[(u32, u32)]; 3] = [&[(DENSE_THREADS, 3)], &[(128, 4)], &[(128, 3), (96, 4)]];

/// Blocks prefetch the cells that lie this fraction of the cache ahead. That lifts 7x7 weights from 0.73 of a copy's
/// speed to over 0.8, and a sum of 7 cells in 64 bits from 0.92 to 1. At a quarter of the cache, the cells are evicted
/// before they are used.
pub const PREFETCH_CACHE_FRACTION: u32 = 12;

/// Kernels that walk take shorter walks on small arrays, until there are this many blocks.
pub const ENOUGH_BLOCKS: i64 = 1024;
