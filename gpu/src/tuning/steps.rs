//! The numbers of the sweeps. Most follow from the registers that a rule needs, so any rule gets its own.

use crate::args::QUAD;
use crate::rule::Traits;

const fn clamped(value: usize, least: usize, most: usize) -> usize {
    if value < least {
        least
    } else if value > most {
        most
    } else {
        value
    }
}

/// The registers that hold one cell of every coefficient array.
const fn coefficient_words(rule: Traits) -> usize {
    rule.coefficients * rule.words() / rule.fields
}

/// Threads in a block of `direct`, and of the work beside a rule.
pub const DIRECT_THREADS: u32 = 128;

/// The most threads in a block of `column`.
pub const COLUMN_THREADS: u32 = 256;

/// The most planes or rows that a block of it walks through, its threads, and the width of its tile in a volume.
pub const fn column_tile(rule: Traits) -> [usize; 3] {
    match rule.stages {
        // Such a rule mostly moves cells, which is fastest if the blocks keep close to the order of memory.
        1 if has_many_fields(rule) => [4, COLUMN_THREADS as usize / 2, 64],
        1 if rule.axes == 3 => [128 / rule.words(), COLUMN_THREADS as usize, 32],
        _ => [32, COLUMN_THREADS as usize, 32],
    }
}

/// Its blocks that fit a multiprocessor. Each thread waits for its loads, so there are as many as the registers allow.
pub const fn column_blocks(rule: Traits) -> u32 {
    match column_passes(rule) {
        _ if rule.stages == 1 || rule.words() > 12 || rule.dtype.bytes() > 4 => 2,
        1 => 3,
        _ => 4,
    }
}

/// How many planes or rows ahead it prefetches.
pub const fn column_prefetch(rule: Traits) -> i32 {
    2 * shared_cells(rule) as i32
}

/// Whether a rule has too many fields to gain by keeping a volume's planes in registers.
pub const fn has_many_fields(rule: Traits) -> bool {
    rule.words() > 4
}

/// The launches in which `column` takes a step.
pub const fn column_passes(rule: Traits) -> usize {
    if rule.stages == 2 && rule.radius <= 1 && !rule.is_box() { 1 } else { rule.stages }
}

pub const MOST_SHARED_CELLS: usize = 4;

/// How many cells a thread of `column`, or of a rule's filter, works out at once, so that they share their loads.
pub const fn shared_cells(rule: Traits) -> usize {
    let is_large = rule.radius > if rule.is_box() { [QUAD, 3, 1][rule.axes - 1] } else { QUAD };
    match rule.words() {
        _ if is_large => 1,
        0..=2 => MOST_SHARED_CELLS,
        3..=4 => 2,
        _ => 1,
    }
}

/// The most threads in a block of `quad_column`, and the most cells in a row of its tile. Tiles that are wider than this are
/// less square, and load more cells of their neighbours.
pub const QUAD_COLUMN_THREADS: u32 = 128;
pub const QUAD_COLUMN_WIDTH: usize = 32;

/// Whether a rule on a volume may fit it, and no other kernel makes fewer passes.
pub const fn suits_quad_column(rule: Traits) -> bool {
    let widest = match rule.is_box() {
        true => rule.by_rows as usize,
        false => QUAD,
    };
    let has_better = slab_depth(rule) > 0 || column_passes(rule) < rule.stages;
    rule.axes == 3 && 1 <= rule.radius && rule.radius <= widest && rule.words() <= 12 && !has_better
}

/// The most loads in its kernel for a user's rule. Only they tell which cells the rule uses. With more, a thread would run
/// out of registers.
pub const fn quad_column_loads(rule: Traits) -> usize {
    if suits_quad_column(rule) { 112 * rule.stages } else { 0 }
}

/// As many of its blocks to a multiprocessor as leave each thread enough registers.
pub const fn quad_column_blocks(rule: Traits) -> u32 {
    match (rule.words(), rule.radius) {
        (1, 1) if rule.by_rows => 6,
        (1, _) if rule.coefficients <= 1 => 4,
        (1, _) => 3,
        (2, 1) if rule.by_rows => 4,
        _ => 2,
    }
}

/// The most planes that one of them walks through. On a short walk, neighbours keep abreast and share their halos in the
/// cache. A longer one pays less for the planes that it takes in first.
pub const fn quad_column_walk(rule: Traits) -> usize {
    if rule.by_rows || rule.radius > 2 && rule.words() > 1 { 16 } else { 8 }
}

/// How many planes ahead it prefetches. Without that, a wave is a fifth slower. Planes from further ahead would leave the
/// cache before their turn.
pub const fn quad_column_prefetch(rule: Traits) -> i32 {
    match rule.by_rows {
        _ if has_many_fields(rule) => 1,
        true => 3,
        false => 2,
    }
}

/// The most threads in a block of `tile`, and the cells of each.
pub const TILE_THREADS: u32 = 512;
pub const TILE_CELLS: usize = 4;

/// Its blocks to a multiprocessor. A small linear rule gets by with the 64 registers that leave room for a second.
pub const fn tile_blocks(rule: Traits) -> u32 {
    if rule.by_rows && rule.radius <= 2 && rule.fields == 1 { 2 } else { 1 }
}

/// The halo of `tile` where it works alone, by the number of axes. Deeper, most of a tile would be halo.
pub const TILE_HALO: [usize; 2] = [64, 8];

/// How many of a block's steps take as long as launching it, and as loading and storing a tile.
pub const TILE_LAUNCH_STEPS: usize = 8;
pub const TILE_MOVING_STEPS: usize = 4;

/// The fewest cells that a block of it is given.
pub const SMALLEST_TILE: usize = 128;

/// `line` and `sheet` take over where there are this many cells for each multiprocessor, in rows at least this long.
pub const STREAM_CELLS: u64 = 4096;
pub const NARROWEST_STREAM: usize = 48;

pub const LINE_MOST_QUADS: usize = 8;

/// The quads that a lane of `line` keeps.
pub const fn line_quads(rule: Traits) -> usize {
    let words = rule.words() * rule.levels + coefficient_words(rule);
    clamped(if rule.levels > 1 { 32 } else { 64 } / QUAD / words, 1, LINE_MOST_QUADS)
}

/// The most steps that `line` fuses, with a halo of a tenth of a warp's cells, or 0 for a rule that does not fit it.
pub const fn line_depth(rule: Traits) -> usize {
    if rule.radius > QUAD || rule.stages > 1 {
        return 0;
    }
    clamped(6 * line_quads(rule) / clamped(rule.radius, 1, QUAD), 1, 48)
}

/// Warps of `sheet` on a multiprocessor. So few may have all the 255 registers that a thread can name.
pub const SHEET_WARPS: u32 = 8;
/// The rows that all its stages keep, which is also twice its deepest halo.
pub const SHEET_MOST_ROWS: usize = 24;
/// A multiprocessor's schedulers, each of which has its own warps.
pub const SCHEDULERS: u32 = 4;

/// Whether a lone warp of `full_sheet` runs about as fast as two. The waves of blocks are then half as large, and fit a grid
/// more closely. Any other rule would lose a quarter in a last wave that is half empty.
pub const fn one_warp_fills_a_scheduler(rule: Traits) -> bool {
    rule.fields == 1 && rule.levels == 1 && rule.radius == 1
}

/// The warps side by side in a block. They share cache lines, so where there are many arrays they keep abreast.
pub const fn sheet_block_warps(rule: Traits, full: bool) -> u32 {
    if full && rule.levels == 1 { 1 } else { SCHEDULERS }
}

/// How many rows ahead it prefetches, and the most that a warp walks down. `full_sheet` has too few warps to keep enough
/// loads in flight. `sheet` has twice as many and waits for memory, which short walks even out. With more warps or more
/// arrays, rows from further ahead would leave the cache before their turn.
pub const fn sheet_walk(rule: Traits, full: bool) -> [usize; 2] {
    match (full, rule.levels) {
        (true, 1) => [6, 1024],
        (true, _) => [3, 256],
        (false, _) => [2, 128],
    }
}

/// The most steps that `sheet` fuses, or 0 for a rule that does not fit it.
///
/// The `full` kernel takes exactly so many. The other takes any number, and its branches cost registers.
pub const fn sheet_depth(rule: Traits, full: bool) -> usize {
    if rule.radius == 0 || rule.radius > QUAD || rule.stages > 1 {
        return 0;
    }
    let columns = if rule.is_box() && !rule.by_rows { QUAD + 2 * rule.radius } else { QUAD };
    // The other registers are for the loads in flight and the rule's own work.
    let (registers, rows) = match full && rule.coefficients == 0 {
        _ if rule.levels > 1 && !full => (64, 2 * QUAD),
        // With two levels, the full kernel gains only where it has the registers to go deeper.
        _ if rule.levels > 1 && (rule.words() > 1 || rule.coefficients > 1 || rule.is_box()) => return 0,
        _ if rule.levels > 1 => (64, if rule.radius == 1 { 3 * QUAD } else { 4 * QUAD }),
        false => (96, SHEET_MOST_ROWS / 2),
        true if rule.by_rows && !rule.is_box() && rule.radius == 1 => (192, SHEET_MOST_ROWS),
        // These are bound by their arithmetic, of which a deeper halo would waste more.
        true if rule.by_rows && rule.is_box() && rule.radius > 1 => (160, 4 * QUAD),
        true => (160, SHEET_MOST_ROWS),
    };
    let depth = clamped(registers / (columns * rule.words()), 0, rows) / (2 * rule.radius);
    clamped(
        depth,
        0,
        if sheet_keeps_coefficients(rule) { sheet_coefficient_rows(rule) / rule.radius - 1 } else { depth },
    )
}

/// The rows of all a rule's coefficients that `sheet` has registers for.
const fn sheet_coefficient_rows(rule: Traits) -> usize {
    match 96usize.checked_div(QUAD * coefficient_words(rule)) {
        Some(rows) => rows,
        None => 0,
    }
}

/// Whether `sheet` loads a row of coefficients once for all its stages. Otherwise each stage waits for the cache.
pub const fn sheet_keeps_coefficients(rule: Traits) -> bool {
    !rule.is_box() && sheet_coefficient_rows(rule) >= 3 * rule.radius && rule.radius > 0
}

/// The width of a tile of `slab`, and the rows of it that a thread has.
pub const SLAB_COLUMNS: i32 = 64;
pub const SLAB_PATCH: usize = 4;
/// The most steps that it fuses, and the most planes ahead that it prefetches.
pub const SLAB_MOST_STAGES: usize = 3;
pub const SLAB_MOST_PREFETCH: usize = 3;

/// The steps that `slab` fuses, or 0 for a rule that does not fit it twice. With a wider halo, its tiles would waste too much.
pub const fn slab_depth(rule: Traits) -> usize {
    let fitting = if rule.coefficients == 0 { 6 } else { 4 } / rule.words();
    if rule.is_box() || rule.stages > 1 || rule.radius != 1 || fitting < 2 {
        return 0;
    }
    clamped(fitting, 2, if rule.levels > 1 { 2 } else { SLAB_MOST_STAGES })
}

/// How many planes ahead it prefetches, and the most that a block walks through. The planes of many arrays soon fill the
/// cache, so blocks share their halos there only while they keep abreast.
pub const fn slab_walk(rule: Traits) -> [usize; 2] {
    match rule.levels * rule.words() + coefficient_words(rule) {
        ..=2 => [SLAB_MOST_PREFETCH, 256],
        3..=5 => [2, 48],
        _ => [1, 32],
    }
}

/// Whether it has a second loop for full sweeps with no mask, which takes a tenth fewer instructions. A rule with more
/// arrays is bound by memory, and a wave ran a tenth slower in that loop.
pub const fn slab_has_plain_walk(rule: Traits) -> bool {
    rule.levels == 1 && rule.coefficients == 0
}

/// Whether it has the registers to load a plane, and its mask, one turn before it needs them.
pub const fn slab_loads_early(rule: Traits) -> bool {
    rule.levels * rule.words() + coefficient_words(rule) == 1
}

/// A smaller block leaves each thread more registers.
pub const fn slab_threads(rule: Traits) -> u32 {
    // What a thread keeps of each cell: its planes, those in flight, and the coefficients.
    let planes = 2 * slab_depth(rule) + 2 * rule.levels;
    match planes * rule.words() + coefficient_words(rule) {
        0..=16 => 512,
        17..=20 => 384,
        _ => 256,
    }
}

/// The height of its tile.
pub const fn slab_rows(rule: Traits) -> i32 {
    slab_threads(rule) as i32 / SLAB_COLUMNS * SLAB_PATCH as i32
}

/// Its shared planes, for all stages and fields.
pub const fn slab_bytes(rule: Traits) -> usize {
    slab_depth(rule) * (slab_rows(rule) * SLAB_COLUMNS) as usize * rule.fields * rule.dtype.bytes()
}

/// With two copies of those, which take turns, a plane needs one barrier and not two. Any GPU has room for 64 KiB.
pub const fn slab_copies(rule: Traits) -> u32 {
    if slab_bytes(rule) <= 32 << 10 { 2 } else { 1 }
}

/// The most steps that the kernels which keep cells in registers take in one pass: without and with `full_sheet`.
pub const fn fused_steps(rule: Traits) -> [usize; 2] {
    match rule.axes {
        1 => [line_depth(rule); 2],
        2 => [sheet_depth(rule, false), sheet_depth(rule, true)],
        _ => [slab_depth(rule); 2],
    }
}
