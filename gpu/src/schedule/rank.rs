//! What the tuned rank kernels share: which sorted cells a window wants, and what becomes of them.

use crate::args::{CuboidArgs, KeyRange, NO_PLACE, RankArgs, setting};
use crate::formula::{Fold, Max, Outcome, Rank, Sink};
use crate::number::Number;
use crate::simt::Global;

/// Whether a key can stand for a cell that spoils its window.
#[inline(always)]
pub fn can_spoil<A: Number>() -> bool {
    (A::IS_FLOAT || setting::marks()) && !setting::omit()
}

/// The first wanted place of a window that lacks so many cells, and whether the next is wanted too.
///
/// # Safety
/// `table` is the table of places, and the window has at least `absent` cells.
#[inline(always)]
pub unsafe fn place_without(table: Global<u32>, absent: u32) -> Option<(u32, bool)> {
    // SAFETY: passed on to the caller.
    let entry = unsafe { table.offset(absent.into()).read_constant() };
    (entry != NO_PLACE).then_some((entry & 0xFFFF, entry >> 16 != 0))
}

/// The result of a window that has one, from the keys at its places. `centre` gives the output's own cell.
#[inline(always)]
pub fn outcome<A: Number>(
    (cuboid, args): (&CuboidArgs, &RankArgs),
    keys: [A::Key; 2],
    centre: impl FnOnce() -> Max<A>,
) -> Outcome<A> {
    if !setting::two_places() && !setting::outliers() {
        return Outcome::Number(A::from_key(Max::<A>(keys[0]).as_unsigned(setting::unsigned()).0));
    }
    let (rank, sink) =
        (Rank { outliers: setting::outliers(), ..args.rank }, Sink { dtype: setting::output(), ..cuboid.sink });
    rank.outcome(keys, args.cells, if rank.outliers { centre() } else { Max(keys[0]) }, &sink)
}

impl KeyRange {
    /// A key's distance from the lowest, as the bits of an unsigned number. The marks of missing cells go to the ends.
    #[inline(always)]
    pub(super) fn distance<K: Number>(&self, key: K) -> K {
        key.greater(self.lowest.get()).lesser(self.highest.get()).minus(self.lowest.get())
    }
}
