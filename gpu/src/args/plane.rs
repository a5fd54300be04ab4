//! The arguments of kernels whose windows span more than one axis.

use crate::formula::{Rank, Sink, Source};
use crate::layout::{Axis, Divisor, MAX_AXES, ShortAxis};

/// A window of any shape, for any layout and type. The three axes of a tile are in memory order, fastest first.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TapsArgs {
    pub source: Source,
    pub sink: Sink,
    pub rank: Rank,
    /// The tile's three axes, and then the others.
    pub axes: [Axis; MAX_AXES],
    pub axis_count: u32,
    /// A tile's outputs, and if it is staged its cells with the halo.
    pub tile: [Divisor; 3],
    pub extent: [Divisor; 3],
    /// The tiles along each of the three axes.
    pub counts: [u64; 3],
    /// This launch takes the tiles from the first number up to the second.
    pub tiles: [u64; 2],
    /// The tile and its halo fit in shared memory. If not, every tap is fetched from global memory.
    pub staged: bool,
    /// The number of [`Run`]s in the second buffer, and the step from one cell of a run to the next.
    pub runs: u32,
    pub direction: [u32; 3],
    /// Where in its window an output's own cell is.
    pub centre: [u32; 3],
}

/// Adjacent cells of a footprint. Their weights, if there are any, follow one another in the weight buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub start: [u32; 3],
    pub len: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MedianArgs {
    pub plane: PlaneArgs,
    pub rank: Rank,
    /// A window that lacks more cells has no result.
    pub most_absent: u32,
}

/// An image with contiguous rows, which may interleave channels. Lists run over columns, rows and planes.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PlaneArgs {
    pub source: Source,
    pub sink: Sink,
    pub columns: ShortAxis,
    pub rows: ShortAxis,
    pub planes: ShortAxis,
    pub batch: ShortAxis,
    /// A block's outputs. Columns count each channel.
    pub tile: [u32; 3],
    pub tiles: [Divisor; 3],
    /// Successive blocks go through the planes before the rows, because that is their order in memory.
    pub planes_first: bool,
    /// There is one plane and no batch, at the arrays' first cells, so those axes need not be read.
    pub single: bool,
    /// How many rows ahead a staged tile prefetches, or 0 for none.
    pub ahead: u32,
    pub size: [u32; 3],
    /// The columns of the halo that come before the outputs.
    pub lead: u32,
    /// The cells of shared memory for each column.
    pub pitch: u32,
}

/// The longest window of the separable kernel.
pub const SEPARABLE_TAPS: usize = 65;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SeparableArgs {
    pub plane: PlaneArgs,
    /// The bits of the weights down a column, and of those along a row. Each list ends on the last tap.
    pub down: [u64; SEPARABLE_TAPS],
    pub across: [u64; SEPARABLE_TAPS],
}

/// The most stretches of the dense kernel. A kernel's arguments have room for no more.
pub const DENSE_STRETCHES: usize = 850;

/// Up to [`DENSE_TAPS`](crate::tuning::DENSE_TAPS) adjacent taps of one column of a window. The weight buffer holds that
/// many weights for each stretch, with the first moved to the end.
#[repr(C, align(4))]
#[derive(Clone, Copy, Debug, Default)]
pub struct Stretch {
    /// The taps whose weights are not zero.
    pub mask: u16,
    /// Of its first cell in shared memory, from the window's corner, in vectors of 16 bytes.
    pub offset: u16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct DenseArgs {
    pub plane: PlaneArgs,
    pub stretches_per_plane: u32,
    pub stretches: [Stretch; DENSE_STRETCHES],
}

/// The longest side of the volume kernel's window.
pub const VOLUME_SIDE: usize = 7;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct VolumeArgs {
    pub plane: PlaneArgs,
    /// The bits of the weights, by column, plane and row. The window's last plane is the last here.
    pub weights: [[[u64; VOLUME_SIDE]; VOLUME_SIDE]; VOLUME_SIDE],
}

impl VolumeArgs {
    /// The bit of the setting `mask` for a tap of a window of 3x3x3.
    #[inline(always)]
    pub fn bit([plane, column, row]: [u32; 3]) -> u32 {
        9 * plane + 3 * column + row
    }
}

const _: () = assert!(size_of::<super::Buffers>() + size_of::<DenseArgs>() <= 4096);
