//! What a cell becomes. Nothing here knows of threads or memory, and the CPU engine runs the same code.

mod any;
mod arithmetic;
pub mod beside_rules;
mod counted;
mod counters;
mod max;
pub mod multigrid;
mod network;
mod normalised;
mod order;
mod raised;
mod rank;
mod round;
mod rule_filter;
mod sink;
mod source;
mod spread;
mod sum;
mod summary;
mod windows;

pub use any::Any;
pub use arithmetic::{Operation, operand};
pub use counted::Counted;
pub use counters::{COUNTER_BITS, Counters, GROUP, Search};
pub use max::Max;
pub use network::{MOST_WIRES, Network, middles, places_of_two, shared_rows, sorted_first, sorted_row};
pub use normalised::Normalised;
pub use order::{CHUNK, DIRECT_CELLS, DIRECT_TOTALS, Split};
pub use raised::Raised;
pub use rank::{Keys, Middle, Rank};
pub use round::{InRange, Losses, convert};
pub use rule_filter::inner_outputs;
pub use sink::{Outcome, Quotient, Sink};
pub use source::Source;
pub use spread::Spread;
pub use sum::{Sum, largest_quick_mean};
pub use summary::Summary;

use crate::number::Number;

/// A summary of some cells, such as their sum. Two summaries merge into one, so windows can share the work on the
/// cells that they have in common without ever subtracting.
pub trait Fold: Copy + Send + Sync + 'static {
    /// The type in which the arithmetic is done.
    type Number: Number;
    /// The summary of no cells. Merging with it changes nothing.
    const EMPTY: Self;
    /// The summary of a missing cell that spoils its window, if the fold keeps track of missing cells.
    const SPOILED: Option<Self> = None;
    /// Merging rounds nothing, so any order gives the same bits.
    const EXACT: bool = false;

    /// The summary of one cell.
    fn of(cell: Self::Number) -> Self;

    /// For a fold that compares cells, reverses their order if `reverse` is set.
    #[inline(always)]
    fn reversed(self, _reverse: bool) -> Self {
        self
    }

    /// For a fold that compares integers, takes their bits as unsigned if `unsigned` is set. Twice undoes it.
    #[inline(always)]
    fn as_unsigned(self, _unsigned: bool) -> Self {
        self
    }

    fn merge(self, later: Self) -> Self;

    /// Merges cells that have a weight. Except in [`Raised`], that is not zero, and one gives the bits of [`Self::merge`].
    #[inline(always)]
    fn weigh(self, later: Self, _weight: Self::Number) -> Self {
        self.merge(later)
    }

    /// The folds of `N` successive boxes of `size` cells. The last box ends on the last cell, and earlier cells than the
    /// first box's are ignored. The bits are those of merging each box from left to right.
    #[inline(always)]
    fn boxes<const N: usize, const SPAN: usize>(cells: &[Self; SPAN], size: u32) -> [Self; N] {
        if Self::EXACT { windows::shared(cells, size) } else { windows::in_order(cells, size) }
    }

    /// The result for a window of `count` cells, or for a full one.
    fn outcome(self, count: Option<Self::Number>, sink: &Sink) -> Outcome<Self::Number>;
}
