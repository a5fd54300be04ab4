//! Boxes of a simulation's cells.

use std::array::from_fn;
use std::ops::Range;

/// Some cells of a grid.
pub(crate) type Region = [Range<i32>; 3];

pub(crate) fn cells(region: &Region) -> u64 {
    region.iter().map(|range| range.len() as u64).product()
}

/// The boxes that make up `outer` less `inner`, which is empty or lies inside it.
pub(crate) fn frame(outer: &Region, inner: &Region) -> Vec<Region> {
    if cells(inner) == 0 {
        return vec![outer.clone()];
    }
    let sides = (0..3).flat_map(|axis| {
        [outer[axis].start..inner[axis].start, inner[axis].end..outer[axis].end].map(|side| {
            from_fn(|other| {
                if other == axis { &side } else { &[outer, inner][usize::from(other < axis)][other] }.clone()
            })
        })
    });
    sides.filter(|side| cells(side) > 0).collect()
}
