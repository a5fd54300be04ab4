//! Sorting networks, and the small medians that are built from them.
//!
//! A network is a fixed list of exchanges, so it has no branches and its wires are registers. The compiler removes
//! every exchange whose result is not used, and every one that a neighbour has already made.
//!
//! Comparisons limit a network on a GPU, while its multipliers idle. Most exchanges therefore compare only once, and get
//! the other key from the sum of the two. That takes multiplications by a `one` which the compiler does not know to be 1.

use crate::number::Number;
use crate::tuning::{EXCHANGE_PERIOD, EXCHANGES_BY_SUMS};

/// The widest network.
pub const MOST_WIRES: usize = 64;

/// Batcher's odd-even merge sort. Each pair of wires is put in order, the lower value on the first.
pub struct Network {
    pairs: [(u8, u8); 543],
    len: usize,
}

impl Network {
    /// Sorts `wires` values of which each successive `sorted` are in order already. `sorted` is a power of two.
    pub const fn new(wires: usize, sorted: usize) -> Self {
        let mut network = Self { pairs: [(0, 0); 543], len: 0 };
        let mut run = sorted;
        while run < wires {
            let mut gap = run;
            while gap > 0 {
                let mut wire = gap % run;
                while wire + gap < wires {
                    if (wire - gap % run) % (2 * gap) < gap && wire / (2 * run) == (wire + gap) / (2 * run) {
                        network.pairs[network.len] = (wire as u8, (wire + gap) as u8);
                        network.len += 1;
                    }
                    wire += 1;
                }
                gap /= 2;
            }
            run *= 2;
        }
        network
    }

    #[inline(always)]
    pub fn pairs(&self) -> &[(u8, u8)] {
        &self.pairs[..self.len]
    }

    /// Only the wires with a bit in `present` hold keys, and the others the highest key. The bits are constants.
    #[inline(always)]
    fn apply<K: Number, const WIRES: usize>(&self, mut wires: [K; WIRES], mut present: u64, one: K) -> [K; WIRES] {
        let (middle, mut exchanges) = (present.count_ones() as usize / 2, 0);
        for pair in 0..self.len {
            let (a, b) = (self.pairs[pair].0 as usize % WIRES, self.pairs[pair].1 as usize % WIRES);
            if present >> a & present >> b & 1 != 0 {
                // A median may use only the result nearer to the middle, so that is the one to find by comparing.
                [wires[a], wires[b]] = in_order([wires[a], wires[b]], exchanges, a < middle, one);
                exchanges += 1;
            } else if present >> b & 1 != 0 {
                (wires[a], wires[b], present) = (wires[b], wires[a], present ^ 1 << a ^ 1 << b);
            }
        }
        wires
    }
}

/// A network's `number`-th exchange. If it compares only once, `finds_high` says for which of the results.
#[inline(always)]
fn in_order<K: Number>([a, b]: [K; 2], number: usize, finds_high: bool, one: K) -> [K; 2] {
    let (low, high) = (a.lesser(b), a.greater(b));
    let other = |found: K| match size_of::<K>() {
        ..=4 if number % EXCHANGE_PERIOD < EXCHANGES_BY_SUMS => Some(a.minus(found).fused(one, b)),
        ..=4 => None,
        // A second comparison of wide keys would take four instructions, and this takes two.
        _ => Some(K::from_raw(a.to_raw() ^ b.to_raw() ^ found.to_raw())),
    };
    if finds_high { [other(high).unwrap_or(low), high] } else { [low, other(low).unwrap_or(high)] }
}

/// The first `count` keys in order. The others stay where they are.
#[inline(always)]
pub fn sorted_first<K: Number, const WIRES: usize>(mut keys: [K; WIRES], count: u32, one: K) -> [K; WIRES] {
    let network = const { &Network::new(WIRES, 1) };
    for pair in 0..network.len {
        let (a, b) = (network.pairs[pair].0 as usize % WIRES, network.pairs[pair].1 as usize % WIRES);
        if (b as u32) < count {
            [keys[a], keys[b]] = in_order([keys[a], keys[b]], pair, false, one);
        }
    }
    keys
}

/// The keys at the place `first + place` and at the next, in the order of two sorted lists together. Both lists are padded
/// with the highest key. `short` has `count` keys before that, `first` is a constant, and `place` is at most `last`.
#[inline(always)]
pub fn places_of_two<K: Number, const LONG: usize, const SHORT: usize>(
    long: &[K; LONG],
    (short, count): (&[K; SHORT], u32),
    first: usize,
    place: u32,
    last: u32,
) -> [K; 2] {
    // Registers cannot be indexed, so the long list moves down by each bit of the place.
    let mut moved: [K; 2 * MOST_WIRES] = core::array::from_fn(|i| match (first + i).checked_sub(SHORT) {
        None => K::LOWEST,
        Some(i) => *long.get(i).unwrap_or(&K::HIGHEST),
    });
    for bit in (0..MOST_WIRES.ilog2()).rev() {
        let moves = (1 << bit <= last) & (place >> bit & 1 != 0);
        for i in 0..SHORT + 1 + (1 << bit) {
            moved[i] = if moves { moved[i + (1 << bit)] } else { moved[i] };
        }
    }
    // A place holds the least of the largest keys of every way to take so many from the two lists' starts.
    let mut found = [moved[SHORT], moved[SHORT + 1]];
    for taken in 1..SHORT + 1 {
        for next in 0..2 {
            if taken as u32 <= count {
                found[next] = found[next].lesser(moved[SHORT + next - taken].greater(short[taken - 1]));
            }
        }
    }
    found
}

/// Up to 8 keys in order, padded with the highest.
#[inline]
pub fn sorted_row<K: Number, const SIZE: usize>(keys: [K; SIZE], one: K) -> [K; 8] {
    let mut wires = [K::HIGHEST; 8];
    wires[..SIZE].copy_from_slice(&keys);
    const { &Network::new(8, 1) }.apply(wires, (1 << SIZE) - 1, one)
}

/// Two sorted lists as one.
#[inline(always)]
fn merged<K: Number, const WIRES: usize>(first: &[K], second: &[K], one: K) -> [K; WIRES] {
    let mut wires = [K::HIGHEST; WIRES];
    wires[..first.len()].copy_from_slice(first);
    wires[WIRES / 2..][..second.len()].copy_from_slice(second);
    let present = ((1 << first.len()) - 1) | ((1 << second.len()) - 1) << (WIRES / 2);
    const { &Network::new(WIRES, WIRES / 2) }.apply(wires, present, one)
}

/// The `SIZE - 1` sorted rows that two square windows of `SIZE` (3, 5 or 7) share, if one lies a row below the other, as
/// one sorted list.
#[inline]
pub fn shared_rows<K: Number, const SIZE: usize>(rows: &[[K; 8]; 6], one: K) -> [K; MOST_WIRES] {
    let two = |first: usize| merged::<K, 16>(&rows[first][..SIZE], &rows[first + 1][..SIZE], one);
    let four = || merged::<K, 32>(&two(0)[..2 * SIZE], &two(2)[..2 * SIZE], one);
    match SIZE {
        3 => merged(&two(0)[..2 * SIZE], &[], one),
        5 => merged(&four()[..4 * SIZE], &[], one),
        _ => merged(&four()[..4 * SIZE], &two(4)[..2 * SIZE], one),
    }
}

/// Of those rows and one more: the first middle cell of the cells that are present, and the next. The absent ones sort
/// first.
#[inline]
pub fn middles<K: Number, const SIZE: usize>(shared: &[K; MOST_WIRES], own: &[K; 8], absent: u32) -> [K; 2] {
    let middle = SIZE * SIZE / 2;
    places_of_two(shared, (own, SIZE as u32), middle, absent / 2, middle as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that sorts every list of zeros and ones sorts every list.
    #[test]
    fn networks_sort() {
        for wires in 1..=13 {
            let network = Network::new(wires, 1);
            for bits in 0..1u32 << wires {
                let list: [u32; 16] = core::array::from_fn(|wire| if wire < wires { bits >> wire & 1 } else { 1 });
                assert!(network.apply(list, (1 << wires) - 1, 1).is_sorted(), "{list:?}");
            }
        }
        for count in 0..=12 {
            for bits in 0..1u32 << count {
                let list: [u32; 48] = core::array::from_fn(|wire| if wire < count { bits >> wire & 1 } else { 1 });
                assert!(sorted_first(list, count as u32, 1).is_sorted(), "{list:?}");
            }
        }
        assert_eq!(Network::new(MOST_WIRES, 1).pairs().len(), 543);
    }
}
