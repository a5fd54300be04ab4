//! Everything that crosses to the device. Each kernel takes [`Buffers`] and one of the other structs.
//!
//! Only `Buffers` holds addresses, so a plan fixes the rest once and can then run on any arrays of the same layout.

mod cuboid;
mod line;
mod multigrid;
mod plane;
mod rule_filter;
mod settings;
mod sweep;

pub use cuboid::*;
pub use line::*;
pub use multigrid::*;
pub use plane::*;
pub use rule_filter::*;
pub use settings::*;
pub use sweep::*;

use crate::formula::{Operation, Sink, Source};
use crate::layout::{Divisor, MAX_AXES};
use crate::number::Bits;

/// Device addresses; zero where there is none. An array's address is that of its first cell.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Buffers {
    pub input: u64,
    /// The right operand, the middles of long windows, the runs of a footprint, or sorted lists.
    pub second: u64,
    pub output: u64,
    /// In the accumulator's type. Or else the other operand of a second element-wise operation.
    pub weights: u64,
    /// [`LOSS_SLOTS`] times [`LOSS_SLOT_WORDS`] `u64` counters.
    pub losses: u64,
}

/// Blocks take turns over this many sets of loss counters, because atomic additions to one address queue up.
pub const LOSS_SLOTS: usize = 32;
/// One cache line, of which the first three words are used.
pub const LOSS_SLOT_WORDS: usize = 16;

/// Element-wise work, for any layout and type.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CellArgs {
    pub operation: Operation,
    pub sources: [Source; 2],
    pub sink: Sink,
    /// The right operand if there is no second buffer, in the result type.
    pub scalar: Bits,
    /// Fastest first.
    pub axes: [CellAxis; MAX_AXES],
    pub rank: u32,
    pub cells: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CellAxis {
    pub len: i64,
    /// Of the left operand, the right one and the output.
    pub strides: [i64; 3],
}

/// Element-wise work on rows.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct RowArgs {
    pub sources: [Source; 2],
    pub sink: Sink,
    pub scalar: Bits,
    pub columns: CellAxis,
    /// The axes that number the rows, fastest first, and their lengths again.
    pub rows: [CellAxis; MAX_AXES - 1],
    pub lens: [Divisor; MAX_AXES - 1],
    /// Blocks per row.
    pub tiles: Divisor,
    /// If a second operation follows: its number, and its limit.
    pub next: [Bits; 2],
}

/// A copy between two layouts. The axes are in two groups, each of which is numbered as one long axis.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TransposeArgs {
    /// First the group that holds the input's fastest axes, and then the one that holds the output's. Fastest first.
    pub axes: [[CellAxis; MAX_AXES - 1]; 2],
    pub ranks: [u32; 2],
    pub lens: [u64; 2],
    /// Tiles along the second group.
    pub tiles: Divisor,
}

/// One level of a reduction: lane `i` merges the values `i`, `i + lanes`, and so on.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ReduceArgs {
    pub source: Source,
    pub cells: u64,
    pub lanes: u64,
}
