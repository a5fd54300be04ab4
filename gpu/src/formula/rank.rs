//! Medians and percentiles, on the keys of [`Max`]: a cell that is left out sorts first, and a spoiling one last.

use super::{Fold, Max, Outcome, Sink};
use crate::number::Number;

/// A window's keys, which can be visited any number of times.
pub trait Keys<K> {
    fn each(&self, visit: impl FnMut(K));
}

/// Which cell of the sorted window is wanted.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Rank {
    /// From 0 to 100. A median ignores it.
    pub percentile: f64,
    /// With `outliers`, a cell is kept unless it is further than this from its median.
    pub tolerance: f64,
    pub median: bool,
    pub outliers: bool,
}

/// Of floats, even where their sum is too large.
#[inline(always)]
fn halfway<A: Number>(low: A, high: A) -> A {
    let (sum, two) = (low.plus(high), A::ONE.plus(A::ONE));
    if (A::LOWEST < sum) & (sum < A::HIGHEST) { sum.over(two) } else { low.over(two).plus(high.over(two)) }
}

#[inline(always)]
fn mean<A: Number>(keys: [A::Key; 2], sink: &Sink) -> Outcome<A> {
    let [low, high] = keys.map(A::from_key);
    if A::IS_FLOAT {
        Outcome::Number(halfway(low, high))
    } else if keys[0] == keys[1] || !sink.dtype.is_float() {
        // Half of an odd sum goes to the even neighbour.
        let (sum, one) = (low.plus(high).to_raw(), A::ONE.to_raw());
        let floor = A::from_key(low.plus(high).key() >> 1);
        Outcome::Number(floor.plus(A::from_raw(sum & floor.to_raw() & one)))
    } else {
        Outcome::Real(low.plus(high).cast::<f64>() / 2.0)
    }
}

/// The two keys whose mean is a window's result. The lowest key stands for none.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Middle<A: Number>(pub [A::Key; 2]);

impl<A: Number> Fold for Middle<A> {
    type Number = A;
    const EMPTY: Self = Self([A::Key::LOWEST; 2]);

    #[inline(always)]
    fn of(cell: A) -> Self {
        Self([cell.key(); 2])
    }

    /// A middle does not follow from those of a window's parts, so a fold is one whole window's.
    #[inline(always)]
    fn merge(self, later: Self) -> Self {
        if later.0[0] == A::Key::LOWEST { self } else { later }
    }

    #[inline(always)]
    fn outcome(self, _: Option<A>, sink: &Sink) -> Outcome<A> {
        if self.0[0] == A::Key::LOWEST { Outcome::Missing } else { mean(self.0, sink) }
    }
}

impl Rank {
    /// The places, among `present` sorted cells, of the two whose mean is the result. They are usually the same.
    #[inline(always)]
    pub fn places(&self, present: u32) -> [u32; 2] {
        let last = present.saturating_sub(1);
        if self.median {
            [last / 2, present / 2]
        } else {
            [((f64::from(present) * self.percentile / 100.0) as u32).min(last); 2]
        }
    }

    /// The result, from the keys at those places. `centre` is the output's own cell.
    #[inline(always)]
    pub fn outcome<A: Number>(&self, keys: [A::Key; 2], present: u32, centre: Max<A>, sink: &Sink) -> Outcome<A> {
        if present.cast::<A>() < sink.min_count.get() {
            return Outcome::Missing;
        }
        if self.keeps(keys, centre) { Outcome::Number(A::from_key(centre.0)) } else { mean(keys, sink) }
    }

    /// Whether the output's own cell stays, because it is no outlier.
    #[inline(always)]
    pub fn keeps<A: Number>(&self, keys: [A::Key; 2], centre: Max<A>) -> bool {
        let ([low, high], own) = (keys.map(A::from_key), A::from_key(centre.0));
        let distance = match A::IS_FLOAT {
            true => own.cast::<f64>() - halfway(low, high).cast::<f64>(),
            false => own.plus(own).minus(low.plus(high)).cast::<f64>() / 2.0,
        };
        self.outliers && centre.0 != Max::<A>::EMPTY.0 && distance.abs() <= self.tolerance
    }

    /// The keys at [`Self::places`] and the cells that are present, unless none is or one spoils the window. It stores and
    /// sorts nothing, and bisects the range of the keys.
    ///
    /// Each pass moves an end of the range onto a key of the window. So there are about log2(cells) passes for
    /// ordinary data, and never more than a key has bits.
    #[inline(always)]
    pub fn bisect<K: Number>(&self, keys: &impl Keys<K>) -> Option<([K; 2], u32)> {
        let (lowest, highest) = (K::LOWEST, K::HIGHEST);
        let (mut absent, mut present, mut low, mut high) = (0u32, 0u32, highest, lowest);
        keys.each(
            #[inline(always)]
            |key| {
                (absent, present) = (absent + u32::from(key == lowest), present + u32::from(key != lowest));
                (low, high) = (low.lesser(if key == lowest { highest } else { key }), high.greater(key));
            },
        );
        if high == highest || present == 0 {
            return None;
        }
        let [first, second] = self.places(present).map(|place| place + absent);
        // The key after the range, and how many lie up to the range's end.
        let (mut next, mut through) = (high, absent + present);
        while low < high {
            let pivot = ((low.cast::<i128>() + high.cast::<i128>()) >> 1).cast::<K>();
            let (mut count, mut below, mut above) = (0u32, lowest, highest);
            keys.each(
                #[inline(always)]
                |key| match key <= pivot {
                    true => (count, below) = (count + 1, below.greater(key)),
                    false => above = above.lesser(key),
                },
            );
            if count > first { (high, next, through) = (below, above, count) } else { low = above }
        }
        Some(([low, if second < through { low } else { next }], present))
    }
}
