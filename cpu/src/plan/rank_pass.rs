//! What every kernel for ranks needs to know of its pass.

use super::cuboids::Cuboids;
use super::pass::Pass;
use super::with_accumulator;
use crate::scalar::range;
use rustencil_gpu::args::{KeyRange, NO_PLACE, RankArgs, Settings};
use rustencil_gpu::number::{Bits, Number};

/// A pass that takes a rank.
pub(super) struct RankPass<'a> {
    pub pass: Pass,
    pub cuboids: Cuboids<'a>,
    pub args: RankArgs,
    pub two_places: bool,
}

impl RankPass<'_> {
    pub fn settings(&self, others: Settings) -> Settings {
        Settings { two_places: Some(self.two_places), outliers: Some(self.args.rank.outliers), ..others }
    }

    /// The table that [`RankArgs`] describes. It is empty if no cell can be left out.
    pub fn places(&self) -> impl Iterator<Item = u32> {
        let (RankArgs { rank, cells, .. }, sink, least) = (self.args, self.pass.sink, self.pass.least_cells());
        (0..if sink.marks { cells + 1 } else { 0 }).map(move |absent| {
            let [first, second] = rank.places(cells - absent);
            if cells - absent < least { NO_PLACE } else { (absent + first) | (second - first) << 16 }
        })
    }

    /// The keys that can occur, with one more at each end for the marks of missing cells.
    pub fn keys(&self) -> KeyRange {
        let (source, marks) = (self.pass.source, i128::from(self.pass.sink.marks));
        let (lowest, highest) = with_accumulator!(self.pass.formula.accumulator, A => if A::IS_FLOAT {
            (<A as Number>::Key::LOWEST.cast::<i128>(), <A as Number>::Key::HIGHEST.cast::<i128>())
        } else {
            let (cells, cval) = (range(source.dtype), source.cval.get::<A>().cast::<i128>());
            (cval.min(*cells.start()) - marks, cval.max(*cells.end()) + marks)
        });
        KeyRange { lowest: Bits::new(lowest), highest: Bits::new(highest), bits: (highest - lowest).ilog2() + 1 }
    }
}
