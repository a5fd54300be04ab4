//! The arguments of the kernels for ranks and for extremes over footprints.

use crate::formula::{Rank, Sink, Source};
use crate::layout::{Axis, Divisor, MAX_AXES, ShortAxis};
use crate::number::Bits;
use core::mem::offset_of;

/// How a pass is cut into *cuboids*: boxes of outputs over three axes, which hold the window's. Lists run over those
/// three in memory order, fastest first. It is the first field of a kernel's arguments.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CuboidArgs {
    pub source: Source,
    pub sink: Sink,
    /// The three axes and then the others, and the number of cuboids along each.
    pub axes: [Axis; MAX_AXES],
    pub counts: [Divisor; MAX_AXES],
    /// Where the three find their cells in the input, unless the setting `long_axis` is on.
    pub short: [ShortAxis; 3],
    /// The number of this launch's first cuboid, and how many it takes.
    pub first: u32,
    pub count: u32,
    pub outputs: [u32; 3],
    /// The cells that are staged, and how far apart those lie in shared memory.
    pub extent: [Divisor; 3],
    pub strides: [u32; 3],
    /// The box of jobs that load those cells. Along the axis of the setting `walk` it is shorter than the extent, and
    /// each job takes several cells that lie that length apart.
    pub loads: [Divisor; 3],
    /// The box of jobs that work out the outputs, and how many of those each has.
    pub jobs: [Divisor; 3],
    pub outputs_per_job: [u32; 3],
}

/// In a table of places, the entry of a window that has too few cells for a result.
pub const NO_PLACE: u32 = u32::MAX;

/// Which of a window's sorted cells are wanted.
///
/// If cells can be left out, the weight buffer holds a table of places: for each number of them, the place of the
/// first wanted cell in the low half of a word, and 1 in the high half if the next cell is wanted too. Cells that are
/// left out sort first, and count towards the place.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct RankArgs {
    pub rank: Rank,
    /// The cells of a full window, and the places for it.
    pub cells: u32,
    pub places: [u32; 2],
    /// Where in its window an output's own cell is.
    pub centre: [u32; 3],
}

/// The most cells that two neighbouring windows of the network kernel share, and the most that each has alone.
pub const SHARED_WIRES: usize = 48;
pub const OWN_WIRES: usize = 16;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NetworkArgs {
    pub cuboid: CuboidArgs,
    pub rank: RankArgs,
    /// Each cell's distance from the corner of the first window, in bytes of shared memory.
    pub shared: [u32; SHARED_WIRES],
    pub own: [[u32; OWN_WIRES]; 2],
    /// From the first output to the second.
    pub second_output: i64,
}

/// A cuboid's *sorted list* has an entry of 16 bits for each staged cell: its position in the extent. This many entries
/// come before those, of which the first two count the cells that are left out and those that spoil their windows.
pub const LIST_HEADER: u32 = 16;

/// Maps keys onto the integers from 0, in as few bits as their type needs.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct KeyRange {
    pub lowest: Bits,
    pub highest: Bits,
    pub bits: u32,
}

/// The sorted lists go to the second buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SortArgs {
    pub cuboid: CuboidArgs,
    pub keys: KeyRange,
    /// The entries from one list to the next.
    pub list_pitch: u32,
    /// The cells that each thread sorts, where no setting says so.
    pub items: u32,
}

/// The sorted lists come from the second buffer. The weight buffer holds the table of windows before that of places.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SelectArgs {
    pub cuboid: CuboidArgs,
    pub rank: RankArgs,
    pub list_pitch: u32,
    /// The words in the table of windows, which fill whole vectors of 16 bytes.
    pub table_words: u32,
    /// The position in the extent of the last lane's first window.
    pub last_lane: u32,
}

/// The first and the last launch of a wavelet matrix. The cuboids are stretches of the fastest axis.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WaveletArgs {
    pub cuboid: CuboidArgs,
    pub rank: RankArgs,
    pub keys: KeyRange,
    /// For each cuboid.
    pub blocks: Divisor,
    /// The entries from one level to the next.
    pub level_pitch: u32,
    /// The fewest cells that give a result.
    pub least_cells: u32,
}

/// One level of a wavelet matrix. Its entries are the second buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct LevelArgs {
    pub keys: u32,
    pub bit: u32,
}

/// The second buffer holds the [`RunLevel`]s, and the weight buffer their [`RunStep`]s.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct RunsArgs {
    pub cuboid: CuboidArgs,
    pub levels: u32,
}

/// Work on the runs that are at least so long, while each staged cell holds the extreme of that many.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RunLevel {
    /// Where in the window the staged piece of it starts.
    pub corner: [u32; 3],
    /// The cells that each staged one stands for, before this level and during it. If that was 0, the piece is staged.
    pub span_before: u32,
    pub span: u32,
    pub steps: u32,
    pub padding: [u32; 2],
}

/// In a step that takes no run.
pub const NO_RUN: u32 = u32::MAX;

/// Takes in a run, and then lengthens all those that were taken.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RunStep {
    /// Of the run's first cell from the piece's corner, in shared memory.
    pub offset: u32,
    /// By how much the run is longer than the level's span.
    pub extra: u16,
    /// 0, 1, 2, 4 or 8 cells.
    pub lengthen: u16,
}

/// A mask is cut into 32 slices along the axis of the setting `walk`, and each slice is one bit of an array of words.
/// The cuboids are of that array.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MaskArgs {
    pub cuboid: CuboidArgs,
    /// The cells from one slice to the next, and in all.
    pub slice: Divisor,
    pub len: u32,
}

/// The most cells of a footprint that the kernel for a mask's bytes takes, and the bytes that a thread has.
pub const MASK_BYTES_TAPS: usize = 32;
pub const MASK_VECTOR: u32 = 16;

/// One of those cells.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MaskTap {
    /// In the window.
    pub place: [u32; 3],
    /// From the output's own cell, in memory.
    pub distance: i32,
}

/// For two arrays of three axes, in memory order, with the same shape and no gaps. The setting `loads` counts the taps.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MaskBytesArgs {
    pub axes: [ShortAxis; 3],
    /// Of the first two axes, and of all.
    pub lens: [Divisor; 2],
    pub cells: u32,
    /// The start and the end of the places at which a vector's windows cross no edge: along each axis, and in memory.
    pub inner: [[i32; 2]; 3],
    pub loadable: [i32; 2],
    /// The cell past a `constant` edge.
    pub constant: u32,
    /// From a thread's own cells to those that it prefetches.
    pub ahead: i32,
    pub taps: [MaskTap; MASK_BYTES_TAPS],
}

// A kernel finds the axes of its cuboids by their offsets from the start of its arguments.
const _: () = assert!(
    offset_of!(NetworkArgs, cuboid)
        | offset_of!(SortArgs, cuboid)
        | offset_of!(SelectArgs, cuboid)
        | offset_of!(WaveletArgs, cuboid)
        | offset_of!(RunsArgs, cuboid)
        | offset_of!(MaskArgs, cuboid)
        == 0
);
